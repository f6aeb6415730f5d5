"""shap's Deep credits an input only once when it is the largest in two windows of a pool.

Its rule goes back through `max_unpool`, which overwrites where it would have to add.
"""

import numpy as np
import shap
import torch
from torch import nn

linear = nn.Linear(2, 1, bias=False)
linear.weight.data = torch.ones(1, 2)
model = nn.Sequential(nn.MaxPool1d(3, stride=2, padding=1), nn.Flatten(), linear)
# Only one feature moves, so its score must be the change in the output.
x, background = torch.tensor([[[0.0, 1.0, 0.0, 0.0]]]), torch.zeros(1, 1, 4)

given = shap.DeepExplainer(model, background).shap_values(x, check_additivity=False)[0, 0, 1, 0]
right = (model(x) - model(background)).item()
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
