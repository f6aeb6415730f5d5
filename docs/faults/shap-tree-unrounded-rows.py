"""shap's Tree does not round rows to float32 as XGBoost does, which matters for timestamps."""

import numpy as np
import shap
from xgboost import XGBRegressor

X = 1_700_000_000 + np.repeat([0.0, 100.0], 50)[:, None]
model = XGBRegressor(n_estimators=5).fit(X, np.repeat([1.0, 5.0], 50))
# With one feature, its Shapley value is the change in the output.
x, background = np.array([[1_700_000_500.0]]), np.array([[1_700_000_050.0]])

given = shap.TreeExplainer(model, background).shap_values(x, check_additivity=False)[0, 0]
right = model.predict(x)[0] - model.predict(background)[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
