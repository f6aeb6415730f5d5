"""HistGradientBoosting moves categories first. shapiq undoes that only if one is split on."""

import numpy as np
import pandas as pd
import shapiq
from sklearn.ensemble import HistGradientBoostingRegressor

X = pd.DataFrame({"size": np.repeat([1.0, 2.0], 50), "kind": pd.Categorical([0, 1] * 50)})
model = HistGradientBoostingRegressor(max_iter=5).fit(X, np.repeat([1.0, 5.0], 50))
# No tree splits on the second column, so its score must be 0.
explanation = shapiq.TreeExplainer(model, index="SV", max_order=1).explain(np.array([2.0, 1.0]))

given = explanation[(1,)]
right = 0.0
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, atol=1e-9))
