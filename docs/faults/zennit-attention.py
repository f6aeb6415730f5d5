"""zennit's composites give MultiheadAttention the Pass rule, which crashes on its three inputs."""

import torch
from torch import nn
from zennit.attribution import Gradient
from zennit.composites import EpsilonPlus


class SelfAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(2, 1, batch_first=True)

    def forward(self, x):
        return self.attention(x, x, x)[0].flatten(1)


try:
    with Gradient(SelfAttention(), EpsilonPlus()) as attributor:
        _, relevance = attributor(torch.ones(1, 1, 2, requires_grad=True))
except RuntimeError as error:
    print("given", repr(error), "right", "a relevance for each input")
    raise SystemExit(1) from error
print("given", relevance, "right", "a relevance for each input")
raise SystemExit(0)
