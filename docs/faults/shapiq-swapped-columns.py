"""shapiq's Tree swaps the scores of a tree that splits on columns 3 and 8."""

import numpy as np
import shapiq
from sklearn.tree import DecisionTreeRegressor

X = np.zeros((4, 9))
X[:, 3], X[:, 8] = [0, 0, 1, 1], [0, 1, 0, 1]
model = DecisionTreeRegressor().fit(X, 10 * X[:, 3] + X[:, 8])
# The model is additive, so each Shapley value is the weight times the distance from the mean.
explanation = shapiq.TreeExplainer(model, index="SV", max_order=1).explain(X[3])

given = np.array([explanation[(3,)], explanation[(8,)]])
right = np.array([5.0, 0.5])
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
