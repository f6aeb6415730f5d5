"""shap's Tree, with a background, leaves CatBoost's bias out of the base value."""

import numpy as np
import shap
from catboost import CatBoostRegressor

X = np.repeat([1.0, 2.0], 50)[:, None]
y = np.repeat([1.0, 5.0], 50)
model = CatBoostRegressor(n_estimators=5, silent=True, allow_writing_files=False).fit(X, y)
# The base value and the scores must add up to the output.
explanation = shap.TreeExplainer(model, X)(X[:1])

given = explanation.base_values[0] + explanation.values[0].sum()
right = model.predict(X[:1])[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
