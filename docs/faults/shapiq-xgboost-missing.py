"""shapiq's Tree takes XGBoost's `missing` value for a number."""

import numpy as np
import shapiq
from xgboost import XGBRegressor

X = np.repeat([-999.0, 1.0, 2.0], 50)[:, None]
model = XGBRegressor(n_estimators=5, learning_rate=1, missing=-999).fit(
    X, np.repeat([5.0, 1.0, 5.0], 50)
)
x = np.array([[-999.0]])
# The base value and the scores must add up to the output.
explanation = shapiq.TreeExplainer(model, index="SV", max_order=1).explain(x[0])

given = explanation[(0,)] + explanation.baseline_value
right = model.predict(x)[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
