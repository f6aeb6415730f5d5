"""LightGBM reads NaN as 0 if training had none. shap's Tree, with a background, sends it left."""

import numpy as np
import shap
from lightgbm import LGBMRegressor

X = np.repeat([-2.0, -1.0], 50)[:, None]
model = LGBMRegressor(n_estimators=5, verbose=-1).fit(X, np.repeat([1.0, 5.0], 50))
# With one feature, its Shapley value is the change in the output.
x, background = np.array([[np.nan]]), np.array([[-2.0]])

given = shap.TreeExplainer(model, background).shap_values(x, check_additivity=False)[0, 0]
right = model.predict(x)[0] - model.predict(background)[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
