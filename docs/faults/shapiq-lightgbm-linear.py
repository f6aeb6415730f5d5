"""shapiq's Tree ignores the slopes in LightGBM's linear leaves."""

import numpy as np
import shapiq
from lightgbm import LGBMRegressor

X = np.linspace(0, 1, 100)[:, None]
model = LGBMRegressor(n_estimators=5, linear_tree=True, verbose=-1).fit(X, 10 * X[:, 0])
x = np.array([[3.0]])
# The base value and the scores must add up to the output.
explanation = shapiq.TreeExplainer(model, index="SV", max_order=1).explain(x[0])

given = explanation[(0,)] + explanation.baseline_value
right = model.predict(x)[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
