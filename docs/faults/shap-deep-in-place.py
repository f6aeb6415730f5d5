"""shap's Deep crashes on an activation that works in place, which its backward hooks forbid."""

import numpy as np
import shap
import torch
from torch import nn

linear = nn.Linear(1, 1, bias=False)
linear.weight.data = torch.ones(1, 1)
model = nn.Sequential(linear, nn.ReLU(inplace=True))
x, background = torch.ones(1, 1), torch.zeros(1, 1)

right = (model(x) - model(background)).item()
try:
    given = shap.DeepExplainer(model, background).shap_values(x).item()
except RuntimeError as error:
    print("given", repr(error), "right", right)
    raise SystemExit(1) from error
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
