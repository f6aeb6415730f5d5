"""shap's Partition masks by multiplying, so NaN stays NaN where the feature is absent."""

import numpy as np
import shap


def model(rows):
    return np.isnan(rows[:, 0]) + rows[:, 1]


# The model is additive, and each term rises by 1 from the background's mean.
x, background = np.array([np.nan, 2.0]), np.array([[0.0, 0.0], [1.0, 2.0]])

given = shap.PartitionExplainer(model, background)(x[None], silent=True).values[0]
right = np.array([1.0, 1.0])
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
