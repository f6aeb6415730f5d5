"""The paper's definitions, taken literally, on a model's values at 100 digits.

Models are evaluated from their parameters alone, with none of faithprop's arithmetic; an
architecture's own operations run on mpmath's numbers. Steps are in feature scales and scores are
per feature scale, so that one threshold suits all units.
"""

from types import SimpleNamespace

import mpmath
import numpy as np

from faithprop.models import Architecture, Polynomial

mp = mpmath.mp.clone()
mp.dps = 100

TINY = mp.mpf(10) ** -25
"""A step that stands for 'sufficiently close'. Its cube still shows at 100 digits."""
ROUNDING = 1e-12
"""What float64 may cost a JAX gradient of a generated model."""

_NOISE = mp.mpf(10) ** -95
_ACTIVATIONS = {
    "relu": lambda value: max(value, 0),
    "softplus": lambda value: mp.log1p(mp.exp(value)),
    "tanh": mp.tanh,
}
_ARRAYS = SimpleNamespace(
    **vars(np) | {name: np.frompyfunc(getattr(mp, name), 1, 1) for name in ("exp", "sqrt", "tanh")}
)


def probability(case, h=0):
    """C(x + h)."""
    model, steps = case.model, np.broadcast_to(h, case.n_features).tolist()
    columns = zip(case.x.tolist(), model.offset.tolist(), model.scale.tolist(), steps, strict=True)
    z = [(mp.mpf(x) - offset) / scale + step for x, offset, scale, step in columns]
    odds = [mp.exp(logit) for logit in _logits(model, z)]
    return odds[case.label] / mp.fsum(odds)


def _logits(model, z):
    if not isinstance(model, Architecture):
        return [0, *_logits_against_class_0(model, z)]
    values = np.array([z]) * model.scale + model.offset
    for step in model.steps:
        # Adding a zero of mpmath's keeps a layer from computing on plain floats.
        values = step.apply(_ARRAYS, values + mp.zero)
    return values[0]


def _logits_against_class_0(model, z):
    if isinstance(model, Polynomial):
        monomials = [mp.fprod(z[i] for i in term if i >= 0) for term in model.factors]
        return [mp.fdot(model.coefficients.tolist(), monomials) + model.bias]
    for weights, biases in model.layers[:-1]:
        z = [_ACTIVATIONS[model.activation](value) for value in _affine(z, weights, biases)]
    return _affine(z, *model.layers[-1])


def _affine(z, weights, biases):
    units = zip(weights.T.tolist(), biases.tolist(), strict=True)
    return [mp.fdot(column, z) + bias for column, bias in units]


def change(case, feature, step):
    """C(x + step·eᵢ) − C(x)."""
    h = [step if index == feature else 0 for index in range(case.n_features)]
    return probability(case, h) - probability(case)


def slopes(case):
    """The partial derivatives, as difference quotients."""
    return np.array([float(change(case, i, TINY) / TINY) for i in range(case.n_features)])


def sign(difference):
    """The sign of a difference of values, which is 0 where only the last digits differ."""
    return int(mp.sign(difference)) if abs(difference) > _NOISE else 0


def trend(case, feature, step):
    """+1 if C rises with the feature between x and x + step·eᵢ, −1 if it falls, otherwise 0."""
    return sign(change(case, feature, step)) * int(mp.sign(step))


def qualitatively_faithful(case, scores, distances=(TINY,), *, strongly=False):
    """Definition 1, or with `strongly` Definition 2, at these distances on both sides of x."""
    return all(
        trend(case, feature, side * distance) == np.sign(score)
        for feature, score in enumerate(scores)
        if score or strongly
        for distance in distances
        for side in (-1, 1)
    )


def error(case, scores, h):
    """The paper's e(h) = C(x + h) − C(x) − h·s."""
    return probability(case, h) - probability(case) - mp.fdot(list(h), scores.tolist())


def axis_steps(case):
    """A tiny step each way along each feature."""
    axes = np.eye(case.n_features)
    return [*(axes * TINY), *(axes * -TINY)]


def quantitatively_faithful(case, scores, steps):
    """Definition 4: e(h)/‖h‖ is nothing but rounding at each of these tiny steps."""
    return all(abs(error(case, scores, h)) / mp.norm(list(h)) < ROUNDING for h in steps)
