"""shap's maskers, and so Exact and Permutation, skip a move that is small beside the feature."""

import numpy as np
import shap


def model(rows):
    return rows[:, 0] + rows[:, 1]


# The model is linear, so each Shapley value is the weight times the move.
x, background = np.array([1_000_003.0, 1.0]), np.array([[1_000_000.0, 0.0]])

given = shap.ExactExplainer(model, background)(x[None], silent=True).values[0]
right = x - background[0]
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
