"""Captum's trapezoid rule has n nodes but steps of 1/n, so scores are short by one part in n."""

import numpy as np
import torch
from captum.attr import IntegratedGradients

# On a linear function the rule is exact, with any number of steps.
paths = IntegratedGradients(lambda x: 3 * x[:, 0])

given = paths.attribute(torch.ones(1, 1), method="riemann_trapezoid").item()
right = 3.0
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
