"""Captum's LRP multiplies by a tensor twice when it goes both into a layer and past it.

The layer's rule hooks the tensor itself, and so also meets the relevance that bypassed the layer.
"""

import numpy as np
import torch
from captum.attr import LRP
from torch import nn


class Dense(nn.Module):
    """The layer's output joins its input, as in a DenseNet."""

    def __init__(self):
        super().__init__()
        self.layer, self.head = nn.Linear(1, 1, bias=False), nn.Linear(2, 1, bias=False)
        self.layer.weight.data, self.head.weight.data = torch.ones(1, 1), torch.ones(1, 2)

    def forward(self, x):
        return self.head(torch.cat([x, self.layer(x)], dim=1))


# With one feature and no bias, its relevance must be the output.
model, x = Dense(), torch.tensor([[3.0]])

given = LRP(model).attribute(x, target=0).item()
right = model(x).item()
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
