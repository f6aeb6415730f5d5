"""shapiq's Tree ignores the weights that DART gives its trees."""

import numpy as np
import shapiq
from xgboost import XGBRegressor

X = np.repeat([1.0, 2.0], 50)[:, None]
y = np.repeat([1.0, 5.0], 50)
model = XGBRegressor(n_estimators=5, learning_rate=1, booster="dart", one_drop=1).fit(X, y)
x = np.array([[2.0]])
# The base value and the scores must add up to the output.
explanation = shapiq.TreeExplainer(model, index="SV", max_order=1).explain(x[0])

given = explanation[(0,)] + explanation.baseline_value
right = model.predict(x)[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
