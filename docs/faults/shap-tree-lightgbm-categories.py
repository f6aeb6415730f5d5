"""shap's Tree, with a background, misreads LightGBM's categorical splits."""

import numpy as np
import pandas as pd
import shap
from lightgbm import LGBMRegressor

X = pd.DataFrame({"kind": pd.Categorical(np.repeat([0, 1, 2], 200))})
y = np.repeat([1.0, 5.0, 1.0], 200)
model = LGBMRegressor(n_estimators=5, verbose=-1).fit(X, y)
# With one feature, its Shapley value is the change in the output.
x, background = X.iloc[[200]], X.iloc[[0]]

given = shap.TreeExplainer(model, background).shap_values(x, check_additivity=False)[0, 0]
right = model.predict(x)[0] - model.predict(background)[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
