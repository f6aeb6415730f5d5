from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import softmax

ACTIVATIONS = {"linear": lambda z: z, "tanh": np.tanh, "relu": lambda z: np.maximum(z, 0)}


@dataclass
class Network:
    """A random classifier whose features have very different scales."""

    kind: str
    seed: int

    def __post_init__(self):
        rng = np.random.default_rng(self.seed)
        k, classes = rng.integers(2, 9), rng.integers(2, 4)
        self.scales = 10 ** rng.uniform(-3, 3, k)
        self.data = rng.normal(size=(200, k)) * self.scales
        self.bounds = self.data.min(axis=0), self.data.max(axis=0)
        self.first = rng.normal(size=(k, 12)) * 1.5 / np.sqrt(k)
        self.bias, self.second = rng.normal(size=12), rng.normal(size=(12, classes))
        self.centre = self.logits(self.data).mean(axis=0)

    def logits(self, rows):
        return ACTIVATIONS[self.kind](rows / self.scales @ self.first + self.bias) @ self.second

    def neuron(self, rows):
        return self.logits(rows)[:, 0]

    def predict_proba(self, rows):
        return softmax(self.logits(rows) - self.centre, axis=1)


@pytest.fixture(params=ACTIVATIONS)
def networks(request):
    return [Network(request.param, seed) for seed in range(10)]
