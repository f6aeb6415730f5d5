"""shap's Tree, with a background, sends NaN left although CatBoost has `nan_mode="Max"`."""

import numpy as np
import shap
from catboost import CatBoostRegressor

X = np.repeat([1.0, np.nan], 50)[:, None]
model = CatBoostRegressor(n_estimators=5, nan_mode="Max", silent=True, allow_writing_files=False)
model.fit(X, np.repeat([1.0, 5.0], 50))
# With one feature, its Shapley value is the change in the output.
x, background = np.array([[np.nan]]), np.array([[1.0]])

given = shap.TreeExplainer(model, background).shap_values(x, check_additivity=False)[0, 0]
right = model.predict(x)[0] - model.predict(background)[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
