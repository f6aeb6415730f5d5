"""shapiq's Tree does not round rows to float32 as scikit-learn's trees do."""

import numpy as np
import shapiq
from sklearn.tree import DecisionTreeRegressor

X = 1_700_000_000 + np.array([[0.0], [256.0]])
model = DecisionTreeRegressor().fit(X, [0.0, 1.0])
x = np.array([[1_700_000_150.0]])
# The base value and the scores must add up to the output.
explanation = shapiq.TreeExplainer(model, index="SV", max_order=1).explain(x[0])

given = explanation[(0,)] + explanation.baseline_value
right = model.predict(x)[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
