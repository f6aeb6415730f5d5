"""shap's Tree, with a background, ignores the slopes in LightGBM's linear leaves."""

import numpy as np
import shap
from lightgbm import LGBMRegressor

X = np.linspace(0, 1, 100)[:, None]
model = LGBMRegressor(n_estimators=5, linear_tree=True, verbose=-1).fit(X, 10 * X[:, 0])
# With one feature, its Shapley value is the change in the output.
x, background = np.array([[3.0]]), np.array([[0.0]])

given = shap.TreeExplainer(model, background).shap_values(x, check_additivity=False)[0, 0]
right = model.predict(x)[0] - model.predict(background)[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
