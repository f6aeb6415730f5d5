"""CatBoost's own ShapValues miss the output when its trees are not symmetric."""

import numpy as np
from catboost import CatBoostClassifier, Pool

X = np.array([[2.0], [1.0], [3.0]])
model = CatBoostClassifier(
    n_estimators=1, max_depth=3, grow_policy="Depthwise", silent=True, allow_writing_files=False
)
model.fit(X, [0, 1, 0])
# The base value and the scores must add up to the output.

given = model.get_feature_importance(Pool(X), type="ShapValues").sum(axis=1)
right = model.predict(X, prediction_type="RawFormulaVal")
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
