"""Right and wrong slopes on models as users have them: none accused, and none let through.

Each configuration is a small network in one library, with one way of rounding and one kind of
units. The right slopes are worked out by hand in NumPy, in float64 and in float32.
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import expit

import faithprop as fp

ROWS, FEATURES, UNITS = 40, 4, 8
PROPERTIES = ("qualitative", "strong-qualitative", "quantitative", "ranking")
ACTIVATIONS = ("identity", "tanh", "relu")
# Each column's mean and deviation, and the bias of the logit.
SETTINGS = {
    "standard": ([0, 0, 0, 0], [1, 1, 1, 1], 0),
    "year and income": ([2010, 5e4, 40, 0], [5, 2e4, 12, 1e-2], 0),
    "rare class": ([0, 0, 0, 0], [1, 1, 1, 1], -21),
    "near certainty": ([0, 0, 0, 0], [1, 1, 1, 1], 7),
}


@dataclass(frozen=True)
class Net:
    activation: str
    mean: np.ndarray
    scale: np.ndarray
    first: np.ndarray
    biases: np.ndarray
    last: np.ndarray
    bias: np.ndarray

    @classmethod
    def drawn(cls, activation, setting, random):
        mean, scale, bias = (np.array(part, dtype=float) for part in SETTINGS[setting])
        first, biases, last = (
            0.6 * random.normal(size=shape) for shape in ((FEATURES, UNITS), UNITS, UNITS)
        )
        return cls(activation, mean, scale, first, biases, last, bias)

    def converted(self, convert):
        return Net(self.activation, *map(convert, list(vars(self).values())[1:]))

    def hidden(self, rows, library=np):
        inputs = (rows - self.mean) / self.scale @ self.first + self.biases
        if self.activation == "tanh":
            return library.tanh(inputs)
        return inputs * (inputs > 0) if self.activation == "relu" else inputs

    def logit(self, rows, library=np):
        return self.hidden(rows, library) @ self.last + self.bias

    def chance(self, rows, dtype=float):
        return expit(self.converted(lambda a: a.astype(dtype)).logit(rows.astype(dtype)))

    def slopes(self, rows, dtype):
        net = self.converted(lambda a: a.astype(dtype))
        hidden, chance = net.hidden(rows.astype(dtype)), self.chance(rows, dtype)[:, None]
        gains = {"identity": hidden**0, "tanh": 1 - hidden**2, "relu": hidden > 0}
        return (
            chance * (1 - chance) * ((gains[net.activation] * net.last) @ net.first.T) / net.scale
        )


def black_box(chance):
    def build(net):
        def predict(rows):
            positive = chance(net, rows)
            return np.column_stack([1 - positive, positive])

        return fp.Model.from_predict(predict)

    return build


def in_jax(dtype):
    def build(net):
        import jax.numpy as jnp

        cast = net.converted(lambda a: a.astype(dtype))
        return fp.Model.from_jax(lambda x: cast.logit(x.astype(dtype), jnp), logits=True)

    return build


def in_torch(dtype):
    def build(net):
        import torch

        cast = net.converted(lambda a: torch.tensor(a.astype(dtype)))

        class Module(torch.nn.Module):
            def forward(self, rows):
                return cast.logit(rows.to(cast.last.dtype), torch)

        return fp.Model.from_torch(Module(), logits=True)

    return build


def in_sklearn(dtype):
    def build(net):
        from sklearn.neural_network import MLPClassifier
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import FunctionTransformer, StandardScaler

        rows, cast = (
            net.mean + np.outer([-1, 1], net.scale),
            net.converted(lambda a: a.astype(dtype)),
        )
        mlp = MLPClassifier((UNITS,), activation=net.activation).partial_fit(
            rows, [0, 1], classes=[0, 1]
        )
        mlp.coefs_, mlp.intercepts_ = (
            [cast.first, cast.last[:, None]],
            [cast.biases, cast.bias[None]],
        )
        narrowing = [] if dtype is float else [FunctionTransformer(dtype).fit(rows)]
        return make_pipeline(*narrowing, StandardScaler().fit(rows), mlp)

    return build


def inputs_in_half_precision(net, rows):
    # Standardised first, as an income would overflow.
    return net.chance(net.mean + net.scale * ((rows - net.mean) / net.scale).astype(np.float16))


def first_column_rounded(net, rows):
    return net.chance(np.column_stack([rows[:, 0].round(3), rows[:, 1:]]))


MODELS = {
    "JAX, float64": in_jax(float),
    "JAX, float32": in_jax(np.float32),
    "PyTorch, float64": in_torch(float),
    "PyTorch, float32": in_torch(np.float32),
    "scikit-learn, float64": in_sklearn(float),
    "scikit-learn, float32": in_sklearn(np.float32),
    "black box, float64": black_box(Net.chance),
    "black box, float32": black_box(lambda net, x: net.chance(x, np.float32)),
    "half of it in float32": black_box(lambda net, x: (net.chance(x) + net.chance(x, "f4")) / 2),
    "1% of it in float32": black_box(
        lambda net, x: 0.99 * net.chance(x) + 0.01 * net.chance(x, "f4").astype(float)
    ),
    "inputs to float32": black_box(lambda net, x: net.chance(x.astype(np.float32))),
    "inputs to float16": black_box(inputs_in_half_precision),
    "inputs to 5 decimals": black_box(lambda net, x: net.chance(x.round(5))),
    "one input to 3 decimals": black_box(first_column_rounded),
    "outputs to float32": black_box(lambda net, x: net.chance(x).astype(np.float32)),
    "outputs to float16": black_box(lambda net, x: net.chance(x).astype(np.float16)),
    "outputs to 10 decimals": black_box(lambda net, x: net.chance(x).round(10)),
    "outputs to 6 decimals": black_box(lambda net, x: net.chance(x).round(6)),
    "outputs to 4 decimals": black_box(lambda net, x: net.chance(x).round(4)),
}


def tally(kind, activation, setting, seed=0):
    """Counts of rows in one configuration, from audits of right scores and of wrong ones."""
    random = np.random.default_rng([seed, *f"{kind}{activation}{setting}".encode()])
    net = Net.drawn(activation, setting, random)
    model, rows = MODELS[kind](net), net.mean + net.scale * random.normal(size=(ROWS, FEATURES))

    def statuses(scores, properties=PROPERTIES):
        return fp.audit(scores, model, rows, properties=properties).to_frame()[list(properties)]

    slopes = net.slopes(rows, float)
    right, narrow = statuses(slopes), statuses(net.slopes(rows, np.float32))
    signs, sizes = (right[name] == "held" for name in ("qualitative", "quantitative"))
    negated = statuses(-slopes, ["qualitative"])["qualitative"]
    tripled = statuses(3 * slopes, ["quantitative"])["quantitative"]
    return Counter(
        rows=ROWS,
        accused=int(((right == "violated") | (narrow == "violated")).any(axis=1).sum()),
        signs=int(signs.sum()),
        sizes=int(sizes.sum()),
        caught=int(
            (signs & (negated == "violated")).sum() + (sizes & (tripled == "violated")).sum()
        ),
        passed=int((negated == "held").sum() + (tripled == "held").sum()),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed, totals = parser.parse_args().seed, defaultdict(Counter)
    for configuration in product(MODELS, ACTIVATIONS, SETTINGS):
        counts = tally(*configuration, seed)
        if counts["accused"] or counts["passed"]:
            print("wrong verdicts:", *configuration, dict(counts), flush=True)
        for name in (configuration[0], "all"):
            totals[name].update(
                counts, configurations=1, open=int(not counts["signs"] + counts["sizes"])
            )
    print(f"{'':26}configurations  none decided  accused  signs  sizes  wrong caught  wrong held")
    for name in (*MODELS, "all"):
        n = totals[name]
        decided = f"{n['signs'] / n['rows']:7.0%}{n['sizes'] / n['rows']:7.0%}"
        caught = f"{n['caught'] / max(n['signs'] + n['sizes'], 1):14.1%}{n['passed']:12}"
        print(f"{name:26}{n['configurations']:14}{n['open']:14}{n['accused']:9}{decided}{caught}")
    raise SystemExit(bool(totals["all"]["accused"] or totals["all"]["passed"]))
