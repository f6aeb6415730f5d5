"""A counterexample's picture: the model's curve, beside the line that the score claims."""

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.render.accounts import Account
from faithprop.render.chart import BLUE, DASHED, DOTTED, INK, ORANGE, Chart, Picture, drawable_name
from faithprop.results.counterexample import Counterexample

_EPSILONS_SHOWN = 4  # enough to show where the neighbourhood ends
_POINTS = 200  # on each side of the input


@np.errstate(over="ignore")  # A huge score's line may overflow.
def pictures_of(account: Account, radius: float | None = None) -> list[Picture]:
    """There is none unless the scores claim to be slopes."""
    example, about = account.example, account.result.prop.about
    if not example.features or example.scores is None or about in (None, "sum", "attributions"):
        return []
    if about == "order":
        return _ranking(example, example.scores)
    return _one_feature(example, example.scores, radius if about == "radius" else None)


def _one_feature(example: Counterexample, scores: Floats, radius: float | None) -> list[Picture]:
    case, feature, witness = example.case, example.features[0], example.witness
    reach = _EPSILONS_SHOWN * witness.epsilon / case.domain.scale[feature] if witness else 1
    if (curve := _curve(example, feature, radius or reach)) is None:
        return []
    moves, values = curve
    x, score, name = example.x[feature], scores[feature], _name(case, feature)
    origin, across = (0, f"change in {name}") if example.private else (x, name)
    xs, claimed = origin + moves, case.value + score * moves
    chart = Chart(across, case.title, xlim=xs[[0, -1]], ylim=_range(case, values, claimed))
    chart.plot(xs, values, "the model", INK, linewidth=2.2)
    chart.plot(xs, claimed, f"score {_number(score)}", ORANGE, linestyle=DASHED)
    if example.slopes is not None and np.isfinite(slope := example.slopes[feature]):
        tangent = case.value + slope * moves
        chart.plot(xs, tangent, f"true slope {_number(slope)}", BLUE, linestyle=DOTTED)
    chart.plot([origin], [case.value], "the input", INK, marker="o", linestyle="")
    caption = "A faithful score's dashed line would follow the curve at the input."
    if witness:
        label = f"ε = {witness.epsilon:g}, {'certified' if witness.certified else 'not certified'}"
        low, *_, high = np.subtract(witness.positions, x - origin)
        chart.shade(low, high, label, BLUE)
        extent = "is proved for every point" if witness.certified else "was seen at sampled points"
        caption += f" In the shaded ε-neighbourhood, the disagreement {extent}."
    if radius:
        caption = "Within the radius, the model must not move against the dashed line's direction."
        against = np.nan_to_num(np.sign(score) * np.sign(moves) * (case.value - values))
        if against.max() > 0:
            point = xs[[against.argmax()]], values[[against.argmax()]]
            chart.plot(*point, "against the score", ORANGE, marker="D", linestyle="", clip_on=False)
    return [chart.picture(_alt(case, feature), caption)]


def _ranking(example: Counterexample, scores: Floats) -> list[Picture]:
    """Features are ranked per feature scale, so that is the only axis that they can share."""
    case, pair = example.case, example.features[:2]
    curves = {i: curve for i in pair if (curve := _curve(example, i, 1))}
    if len(curves) < 2:
        return []
    claims = {i: case.value + scores[i] * moves for i, (moves, _) in curves.items()}
    every_value = np.hstack([values for _, values in curves.values()])
    ylim = _range(case, every_value, np.hstack([*claims.values()]))
    across = "move from the input, in feature scales"
    chart = Chart(across, case.title, xmargin=0, ylim=ylim)
    for (i, (moves, values)), colour in zip(curves.items(), (ORANGE, BLUE), strict=True):
        scale = case.domain.scale[i]
        xs, label = moves / scale, f"its score {_number(scores[i] * scale)}"
        # Pale and wide, so that a score that is right still shows on top of it.
        chart.plot(xs, values, _name(case, i), colour, linewidth=3.5, alpha=0.45)
        chart.plot(xs, claims[i], label, colour, linestyle=DASHED)
    caption = "The slopes of the model (solid) and the scores (dashed) are in opposite orders."
    return [chart.picture(_alt(case, *pair), caption)]


def _curve(example: Counterexample, feature: int, reach: float) -> tuple[Floats, Floats] | None:
    """Moves to `reach` scales on each side or a nearer bound, and the values there, or NaN."""
    case, domain, x = example.case, example.case.domain, example.x[feature]
    if domain.fixed[feature] or case.model.large:
        return None
    lower, upper = domain.lower[feature], domain.upper[feature]
    room = np.array([x - lower, upper - x])
    if example.private:  # The exact distance to a bound would give the input away.
        room = np.where(room > 0, 2 ** np.floor(np.log2(np.maximum(room, 1e-300))), 0)
    below, above = np.minimum(room, reach * domain.scale[feature])
    sides = np.linspace(x - below, x, _POINTS), np.linspace(x, x + above, _POINTS)
    # A step that ends on a bound may be rounded past it.
    positions = np.unique(np.clip(sides, lower, upper))
    try:
        values, at_input = case.values_along(feature, positions), case.value
    except Exception:  # The verdict did not need these points, so it must outlive their failure.
        return None
    finite = np.isfinite(values)
    if finite.sum() < 2 or not np.isfinite(at_input):
        return None
    return positions - x, np.where(finite, values, np.nan)


def _range(case: Case, values: Floats, claims: Floats) -> tuple[float, float]:
    """Fits the model. A far steeper claim leaves the picture, and does not flatten the curve."""
    low, high = np.nanmin(values), np.nanmax(values)
    rounding = 16 * case.domain.input_epsilon * max(abs(case.value), 1e-200)
    room = (high - low) / 2 if high - low > rounding else 1.0
    low, high = np.clip(claims.min(), low - room, low), np.clip(claims.max(), high, high + room)
    margin = 0.06 * (high - low) if high - low > rounding else 0.1 * max(abs(case.value), 1)
    return low - margin, high + margin


def _number(value: float) -> str:
    return f"{value + 0:+.4g}".replace("-", "−")


def _name(case: Case, feature: int) -> str:
    return drawable_name(case.domain.names[feature], feature)


def _alt(case: Case, *features: int) -> str:
    names = " and along ".join(case.domain.names[feature] for feature in features)
    return f"{case.title} along {names}, with the line that the score claims."
