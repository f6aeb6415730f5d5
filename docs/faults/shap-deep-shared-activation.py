"""shap's Deep keeps one input and output for each module, so a module's last use stands for all."""

import numpy as np
import shap
import torch
from torch import nn

relu, linear = nn.ReLU(), nn.Linear(1, 1)
linear.weight.data, linear.bias.data = torch.ones(1, 1), torch.ones(1)
model = nn.Sequential(relu, linear, relu)
# With one feature, its score must be the change in the output.
x, background = torch.ones(1, 1), -torch.ones(1, 1)

given = shap.DeepExplainer(model, background).shap_values(x, check_additivity=False).item()
right = (model(x) - model(background)).item()
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
