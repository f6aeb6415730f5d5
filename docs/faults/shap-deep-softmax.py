"""shap's Deep treats a Softmax as if each output depended on one logit."""

import numpy as np
import shap
import torch

linear = torch.nn.Linear(1, 2, bias=False)
linear.weight.data = torch.tensor([[2.0], [0.0]])
model = torch.nn.Sequential(linear, torch.nn.Softmax(dim=1))
# With one feature, its score must be the change in the output.
x, background = torch.ones(1, 1), torch.zeros(1, 1)

given = shap.DeepExplainer(model, background).shap_values(x, check_additivity=False)[0, 0, 1]
right = (model(x) - model(background))[0, 1].item()
print("given", given, "right", right)
raise SystemExit(not np.allclose(given, right, rtol=1e-3))
