"""Right and wrong slopes on models as users have them: none accused, and none let through.

Each configuration is a small network in one library, with one way of rounding and one kind of
data and output. The right slopes are worked out by hand in NumPy, in float64 and in float32.
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import expit

import faithprop as fp

ROWS, FEATURES, UNITS = 40, 4, 8
PROPERTIES = ("qualitative", "strong-qualitative", "quantitative", "ranking")
ACTIVATIONS = ("identity", "tanh", "relu")


@dataclass(frozen=True)
class Setting:
    mean: tuple = (0, 0, 0, 0)
    scale: tuple = (1, 1, 1, 1)
    bias: float = 0
    spread: float | None = None
    """Of a regressor's predictions. A classifier has none."""
    gaps: float = 0
    """The share of cells that are missing. The model fills in the column's mean."""


RAW = Setting((2010, 5e4, 40, 0), (5, 2e4, 12, 1e-2))
CLASSIFIERS = {
    "standard": Setting(),
    "year and income": RAW,
    "rare class": Setting(bias=-21),
    "near certainty": Setting(bias=7),
}
OTHERS = {
    "prices near 1e6": replace(RAW, bias=1e6, spread=1e5),
    "1e6 give or take 1": Setting(bias=1e6, spread=1),
    "rates near 1e-6": Setting(bias=1e-6, spread=1e-7),
    "classes, with gaps": Setting(gaps=0.2),
    "prices, with gaps": Setting(bias=1e6, spread=1e5, gaps=0.2),
}
SETTINGS = CLASSIFIERS | OTHERS


@dataclass(frozen=True)
class Net:
    activation: str
    setting: Setting
    mean: np.ndarray
    scale: np.ndarray
    first: np.ndarray
    biases: np.ndarray
    last: np.ndarray
    bias: np.ndarray

    @classmethod
    def drawn(cls, activation, setting, random):
        given = setting.mean, setting.scale, setting.bias
        mean, scale, bias = map(np.float64, given)
        first, biases, last = (
            0.6 * random.normal(size=shape) for shape in ((FEATURES, UNITS), UNITS, UNITS)
        )
        return cls(
            activation, setting, mean, scale, first, biases, last * (setting.spread or 1), bias
        )

    def converted(self, convert):
        return Net(self.activation, self.setting, *map(convert, list(vars(self).values())[2:]))

    @property
    def classifier(self):
        return self.setting.spread is None

    def hidden(self, rows, library=np):
        claim = (rows - self.mean) / self.scale
        if self.setting.gaps:
            claim = library.where(library.isnan(claim), 0, claim)
        inputs = claim @ self.first + self.biases
        if self.activation == "tanh":
            return library.tanh(inputs)
        return inputs * (inputs > 0) if self.activation == "relu" else inputs

    def logit(self, rows, library=np):
        return self.hidden(rows, library) @ self.last + self.bias

    def output(self, rows, dtype=float):
        logit = self.converted(lambda a: a.astype(dtype)).logit(rows.astype(dtype))
        return expit(logit) if self.classifier else logit

    def slopes(self, rows, dtype):
        net = self.converted(lambda a: a.astype(dtype))
        hidden, chance = net.hidden(rows.astype(dtype)), self.output(rows, dtype)[:, None]
        gains = {"identity": hidden**0, "tanh": 1 - hidden**2, "relu": hidden > 0}
        link = chance * (1 - chance) if self.classifier else 1
        return link * ((gains[net.activation] * net.last) @ net.first.T) / net.scale


def black_box(output):
    def build(net):
        def predict(rows):
            positive = output(net, rows)
            return np.column_stack([1 - positive, positive]) if net.classifier else positive

        return fp.Model.from_predict(predict)

    return build


def in_jax(dtype):
    def build(net):
        import jax.numpy as jnp

        cast = net.converted(lambda a: a.astype(dtype))
        return fp.Model.from_jax(lambda x: cast.logit(x.astype(dtype), jnp), logits=net.classifier)

    return build


def in_torch(dtype):
    def build(net):
        import torch

        cast = net.converted(lambda a: torch.tensor(a.astype(dtype)))

        class Module(torch.nn.Module):
            def forward(self, rows):
                return cast.logit(rows.to(cast.last.dtype), torch)

        return fp.Model.from_torch(Module(), logits=net.classifier)

    return build


def in_sklearn(dtype):
    def build(net):
        from sklearn.impute import SimpleImputer
        from sklearn.neural_network import MLPClassifier, MLPRegressor
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import FunctionTransformer, StandardScaler

        rows, cast = (
            net.mean + np.outer([-1, 1], net.scale),
            net.converted(lambda a: a.astype(dtype)),
        )
        kind, classes = (
            (MLPClassifier, {"classes": [0, 1]}) if net.classifier else (MLPRegressor, {})
        )
        mlp = kind(hidden_layer_sizes=(UNITS,), activation=net.activation).partial_fit(
            rows, [0, 1], **classes
        )
        mlp.coefs_, mlp.intercepts_ = (
            [cast.first, cast.last[:, None]],
            [cast.biases, cast.bias[None]],
        )
        narrowing = [] if dtype is float else [FunctionTransformer(dtype).fit(rows)]
        filling = [SimpleImputer().fit(rows)] if net.setting.gaps else []
        return make_pipeline(*filling, *narrowing, StandardScaler().fit(rows), mlp)

    return build


def inputs_in_half_precision(net, rows):
    # Standardised first, as an income would overflow.
    return net.output(net.mean + net.scale * ((rows - net.mean) / net.scale).astype(np.float16))


def first_column_rounded(net, rows):
    return net.output(np.column_stack([rows[:, 0].round(3), rows[:, 1:]]))


def shifted_in_float64(net, rows):
    """As when a float32 network was fitted to a centred target."""
    logit = replace(net, bias=np.zeros(())).converted(np.float32).logit(rows.astype(np.float32))
    shifted = logit.astype(float) + net.bias
    return expit(shifted) if net.classifier else shifted


MODELS = {
    "JAX, float64": in_jax(float),
    "JAX, float32": in_jax(np.float32),
    "PyTorch, float64": in_torch(float),
    "PyTorch, float32": in_torch(np.float32),
    "scikit-learn, float64": in_sklearn(float),
    "scikit-learn, float32": in_sklearn(np.float32),
    "black box, float64": black_box(Net.output),
    "black box, float32": black_box(lambda net, x: net.output(x, np.float32)),
    "half of it in float32": black_box(lambda net, x: (net.output(x) + net.output(x, "f4")) / 2),
    "1% of it in float32": black_box(
        lambda net, x: 0.99 * net.output(x) + 0.01 * net.output(x, "f4").astype(float)
    ),
    "float32, then a shift": black_box(shifted_in_float64),
    "inputs to float32": black_box(lambda net, x: net.output(x.astype(np.float32))),
    "inputs to float16": black_box(inputs_in_half_precision),
    "inputs to 5 decimals": black_box(lambda net, x: net.output(x.round(5))),
    "one input to 3 decimals": black_box(first_column_rounded),
    "outputs to float32": black_box(lambda net, x: net.output(x).astype(np.float32)),
    "outputs to float16": black_box(lambda net, x: net.output(x).astype(np.float16)),
    "outputs to 10 decimals": black_box(lambda net, x: net.output(x).round(10)),
    "outputs to 6 decimals": black_box(lambda net, x: net.output(x).round(6)),
    "outputs to 4 decimals": black_box(lambda net, x: net.output(x).round(4)),
}
# Float16 overflows on a price, and decimals mean something else at each size.
FOR_ANY_OUTPUT = [name for name in MODELS if "float32" in name or "float64" in name]
CONFIGURATIONS = [
    *product(MODELS, ACTIVATIONS, CLASSIFIERS),
    *product(FOR_ANY_OUTPUT, ACTIVATIONS[1:], OTHERS),
]


def tally(kind, activation, setting, seed=0):
    """Counts of rows in one configuration, from audits of right scores and of wrong ones."""
    random = np.random.default_rng([seed, *f"{kind}{activation}{setting}".encode()])
    net = Net.drawn(activation, SETTINGS[setting], random)
    model, rows = MODELS[kind](net), net.mean + net.scale * random.normal(size=(ROWS, FEATURES))
    rows[random.random(rows.shape) < net.setting.gaps] = np.nan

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
    for configuration in CONFIGURATIONS:
        counts = tally(*configuration, seed)
        if counts["accused"] or counts["passed"]:
            print("wrong verdicts:", *configuration, dict(counts), flush=True)
        for name in (configuration[0], configuration[2], "all"):
            totals[name].update(
                counts, configurations=1, open=int(not counts["signs"] + counts["sizes"])
            )
    print(f"{'':26}configurations  none decided  accused  signs  sizes  wrong caught  wrong held")
    for name in (*MODELS, *SETTINGS, "all"):
        n = totals[name]
        decided = f"{n['signs'] / n['rows']:7.0%}{n['sizes'] / n['rows']:7.0%}"
        caught = f"{n['caught'] / max(n['signs'] + n['sizes'], 1):14.1%}{n['passed']:12}"
        print(f"{name:26}{n['configurations']:14}{n['open']:14}{n['accused']:9}{decided}{caught}")
    raise SystemExit(bool(totals["all"]["accused"] or totals["all"]["passed"]))
