"""shapiq's Tree gives XGBoost's parallel trees to the wrong classes."""

import numpy as np
import shapiq
from xgboost import XGBClassifier

X = np.repeat([1.0, 2.0, 3.0], 50)[:, None]
y = np.repeat([0, 1, 2], 50)
model = XGBClassifier(n_estimators=5, learning_rate=1, num_parallel_tree=2).fit(X, y)
x = np.array([[2.0]])
# The base value and the scores must add up to the output.
explanation = shapiq.TreeExplainer(model, index="SV", max_order=1, class_index=1).explain(x[0])

given = explanation[(0,)] + explanation.baseline_value
right = model.predict(x, output_margin=True)[0, 1]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
