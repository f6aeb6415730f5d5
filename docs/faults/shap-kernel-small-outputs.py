"""shap's Kernel, by default, selects no feature when the outputs are near 1e-7."""

import numpy as np
import shap


def model(rows):
    return 1e-7 * rows[:, 0] + 2e-7 * rows[:, 1]


# The model is linear, so each Shapley value is the weight times the move.
x, background = np.array([1.0, 0.5]), np.array([[0.0, 0.0]])

given = shap.KernelExplainer(model, background).shap_values(x, silent=True)
right = np.array([1e-7, 2e-7]) * x
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3, atol=0))
