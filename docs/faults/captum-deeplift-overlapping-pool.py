"""Captum's DeepLift credits an input only once when it is the largest in two windows of a pool.

Its rule goes back through `max_unpool`, which overwrites where it would have to add.
"""

import numpy as np
import torch
from captum.attr import DeepLift
from torch import nn

linear = nn.Linear(2, 1, bias=False)
linear.weight.data = torch.ones(1, 2)
model = nn.Sequential(nn.MaxPool1d(3, stride=2, padding=1), nn.Flatten(), linear)
# Only one feature moves, so its score must be the change in the output.
x, baseline = torch.tensor([[[0.0, 1.0, 0.0, 0.0]]]), torch.zeros(1, 1, 4)

given = DeepLift(model).attribute(x, baseline, target=0)[0, 0, 1].item()
right = (model(x) - model(baseline)).item()
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
