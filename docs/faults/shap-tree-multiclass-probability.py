"""shap's Tree gives each of LightGBM's three classes a sigmoid, where the model has a softmax."""

import numpy as np
import shap
from lightgbm import LGBMClassifier

X = np.repeat([1.0, 2.0, 3.0], 50)[:, None]
y = np.repeat([0, 1, 2], 50)
model = LGBMClassifier(n_estimators=5, verbose=-1).fit(X, y)
# With one feature, its Shapley value is the change in the output.
x, background = np.array([[2.0]]), np.array([[1.0]])
explainer = shap.TreeExplainer(model, background, model_output="probability")

given = explainer.shap_values(x)[0, 0]
right = model.predict_proba(x)[0] - model.predict_proba(background)[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
