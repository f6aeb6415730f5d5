"""Captum's DeepLift misses the change in the output of a Softmax."""

import numpy as np
import torch
from captum.attr import DeepLift

linear = torch.nn.Linear(1, 2, bias=False)
linear.weight.data = torch.tensor([[2.0], [0.0]])
model = torch.nn.Sequential(linear, torch.nn.Softmax(dim=1))
# With one feature, its score must be the change in the output.
x, background = torch.ones(1, 1), torch.zeros(1, 1)

given = DeepLift(model).attribute(x, background, target=1).item()
right = (model(x) - model(background))[0, 1].item()
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
