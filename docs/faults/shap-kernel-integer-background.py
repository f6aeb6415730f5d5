"""shap's Kernel cuts off the input's fractions if the background holds integers."""

import numpy as np
import shap


def model(rows):
    return rows[:, 0]


# The model is linear, so each Shapley value is the weight times the move.
x, background = np.array([0.5, 1.0]), np.array([[0, 0]])

given = shap.KernelExplainer(model, background).shap_values(x, silent=True)
right = np.array([0.5, 0.0])
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
