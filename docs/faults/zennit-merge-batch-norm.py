"""zennit merges a BatchNorm1d into the Linear before it, though they act on different axes.

On an input (batch, channels, length) the Linear mixes the length, and the norm scales the channels.
The merged model is another function. If the two sizes differ, the merge crashes or changes shapes.
"""

import numpy as np
import torch
from torch import nn
from zennit.attribution import Gradient
from zennit.canonizers import SequentialMergeBatchNorm
from zennit.core import Composite

linear, norm = nn.Linear(2, 2), nn.BatchNorm1d(2)
linear.weight.data, norm.weight.data = torch.eye(2), torch.tensor([1.0, 3.0])
model, x = nn.Sequential(linear, norm, nn.Flatten()).eval(), torch.ones(1, 2, 2)

_, right = Gradient(model)(x, torch.ones_like)
with Gradient(model, Composite(canonizers=[SequentialMergeBatchNorm()])) as attributor:
    _, given = attributor(x, torch.ones_like)
print("the gradient: given", given.tolist(), "right", right.tolist())
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
