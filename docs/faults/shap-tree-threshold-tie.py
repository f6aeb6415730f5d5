"""shap's Tree, with a background, rounds thresholds to float32, onto the value beside them."""

import numpy as np
import shap
from sklearn.tree import DecisionTreeRegressor

X = np.array([[4.7], [4.9]])
model = DecisionTreeRegressor().fit(X, [0.0, 1.0])
# With one feature, its Shapley value is the change in the output.
x, background = np.array([[4.8]]), np.array([[4.7]])

given = shap.TreeExplainer(model, background).shap_values(x, check_additivity=False)[0, 0]
right = model.predict(x)[0] - model.predict(background)[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
