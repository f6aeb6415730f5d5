"""shap's Tree, with a background, ignores the weights that DART gives its trees."""

import numpy as np
import shap
from xgboost import XGBRegressor

X = np.repeat([1.0, 2.0], 50)[:, None]
y = np.repeat([1.0, 5.0], 50)
model = XGBRegressor(n_estimators=5, booster="dart", one_drop=1).fit(X, y)
# With one feature, its Shapley value is the change in the output.
x, background = np.array([[2.0]]), np.array([[1.0]])

given = shap.TreeExplainer(model, background).shap_values(x, check_additivity=False)[0, 0]
right = model.predict(x)[0] - model.predict(background)[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
