"""LightGBM reads NaN as 0 if training had none. shapiq's Tree sends it left."""

import numpy as np
import shapiq
from lightgbm import LGBMRegressor

X = np.repeat([-2.0, -1.0], 50)[:, None]
model = LGBMRegressor(n_estimators=5, verbose=-1).fit(X, np.repeat([1.0, 5.0], 50))
x = np.array([[np.nan]])
# The base value and the scores must add up to the output.
explanation = shapiq.TreeExplainer(model, index="SV", max_order=1).explain(x[0])

given = explanation[(0,)] + explanation.baseline_value
right = model.predict(x)[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
