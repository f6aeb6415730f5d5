"""shap's Tree doubles the starting score of GradientBoosting with the exponential loss."""

import numpy as np
import shap
from sklearn.ensemble import GradientBoostingClassifier

X = np.repeat([1.0, 2.0], [80, 20])[:, None]
model = GradientBoostingClassifier(n_estimators=5, loss="exponential").fit(X, X[:, 0] > 1)
# The base value and the scores must add up to the output.
explanation = shap.TreeExplainer(model)(X[:1])

given = explanation.base_values[0] + explanation.values[0].sum()
right = model.decision_function(X[:1])[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
