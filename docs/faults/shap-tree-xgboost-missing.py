"""shap's Tree, with a background, takes XGBoost's `missing` value for a number."""

import numpy as np
import shap
from xgboost import XGBRegressor

X = np.repeat([-999.0, 1.0, 2.0], 50)[:, None]
model = XGBRegressor(n_estimators=5, missing=-999).fit(X, np.repeat([5.0, 1.0, 5.0], 50))
# With one feature, its Shapley value is the change in the output.
x, background = np.array([[-999.0]]), np.array([[1.0]])

given = shap.TreeExplainer(model, background).shap_values(x, check_additivity=False)[0, 0]
right = model.predict(x)[0] - model.predict(background)[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
