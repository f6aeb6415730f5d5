"""Captum's DeepLift loses the rule of a nonlinear layer that directly follows another.

Both hook the tensor between them, and the first reads its gradient before the second changes it.
"""

import numpy as np
import torch
from captum.attr import DeepLift
from torch import nn


class Copy(nn.Module):
    def forward(self, x):
        return x.clone()


model = nn.Sequential(nn.ReLU(), nn.MaxPool1d(2), nn.Flatten())
apart = nn.Sequential(nn.ReLU(), Copy(), nn.MaxPool1d(2), nn.Flatten())
x, baseline = torch.tensor([[[3.0, 1.0]]]), torch.tensor([[[1.0, 2.0]]])

given = DeepLift(model).attribute(x, baseline, target=0).sum().item()
right = (model(x) - model(baseline)).item()
print("the sum: given", given, "right", right)
print("with a copy between them", DeepLift(apart).attribute(x, baseline, target=0).sum().item())
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
