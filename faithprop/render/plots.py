"""The three plots: a feature's curve, two ranked features, and the error of a linear claim."""

import numpy as np

from faithprop.arrays import Floats
from faithprop.render.chart import BLUE, DASHED, DOTTED, INK, ORANGE, Chart, drawable_name
from faithprop.render.curves import Curve
from faithprop.truth.slopes.witness import Witness


def curve_plot(curve: Curve, witness: Witness | None, *, mark_contrary: bool = False) -> Chart:
    origin = curve.origin or 0.0
    xs, claimed = curve.positions - origin, curve.line(curve.score)
    across = _name(curve) if curve.origin is None else f"change in {_name(curve)}"
    chart = Chart(across, curve.case.title, xlim=xs[[0, -1]], ylim=_output_range([curve]))
    chart.plot(xs, curve.values, "the model", INK, linewidth=2.2)
    chart.plot(xs, claimed, f"score {number(curve.score)}", ORANGE, linestyle=DASHED)
    if curve.slope is not None:
        label = f"true slope {number(curve.slope)}"
        chart.plot(xs, curve.line(curve.slope), label, BLUE, linestyle=DOTTED)
    chart.plot([curve.x - origin], [curve.case.value], "the input", INK, marker="o", linestyle="")
    if witness:
        evidence = "certified" if witness.certified else "not certified"
        label = f"ε = {number(witness.epsilon, 'g')}, {evidence}"
        chart.shade(witness.positions[0] - origin, witness.positions[-1] - origin, label, BLUE)
    if mark_contrary and (worst := curve.most_contrary()) is not None:
        point = [xs[worst]], [curve.values[worst]]
        chart.plot(*point, "against the score", ORANGE, marker="D", linestyle="", clip_on=False)
    return chart


def ranking_plot(curves: list[Curve]) -> Chart:
    """Features are ranked per feature scale, so that is the only axis that they can share."""
    moves = [(curve.positions - curve.x) / curve.scale for curve in curves]
    reached = np.concatenate(moves)
    limits = {"xlim": (reached.min(), reached.max()), "ylim": _output_range(curves)}
    chart = Chart("move from the input, in feature scales", curves[0].case.title, **limits)
    for curve, move, colour in zip(curves, moves, (ORANGE, BLUE), strict=True):
        # Pale and wide, so that a score that is right still shows on top of it.
        chart.plot(move, curve.values, _name(curve), colour, linewidth=3.5, alpha=0.45)
        label = f"its score {number(curve.score * curve.scale)}"
        chart.plot(move, curve.line(curve.score), label, colour, linestyle=DASHED)
    return chart


def error_plot(curve: Curve) -> Chart | None:
    if curve.slope is None:
        return None
    steps = np.abs(curve.positions - curve.x)
    # A log axis has no place for an error of exactly zero, or for one near overflow.
    errors = np.array([curve.error(curve.score), curve.error(curve.slope)])
    errors[(errors < 1e-200) | (errors > 1e200)] = np.nan
    if np.isnan(errors).all():
        return None
    chart = Chart(
        f"‖h‖, along {_name(curve)}", "|C(x+h) − C(x) − h·s| / ‖h‖", xscale="log", yscale="log"
    )
    lines = ("s = the score", ORANGE, DASHED), ("s = the true slope", BLUE, DOTTED)
    for error, (label, colour, dashes) in zip(errors, lines, strict=True):
        remark = " (no error)" if np.isnan(error).all() else ""
        chart.plot(steps, error, label + remark, colour, linestyle=dashes, linewidth=2.2)
    return chart


def number(value: float, style: str = "+.4g") -> str:
    return f"{value + 0:{style}}".replace("-", "−")


def _name(curve: Curve) -> str:
    return drawable_name(curve.case.domain.names[curve.feature], curve.feature)


def _output_range(curves: list[Curve]) -> tuple[float, float]:
    """Fits the model. A far steeper claim leaves the picture, and does not flatten the curve."""
    case = curves[0].case
    values: Floats = np.concatenate([[case.value], *(curve.values for curve in curves)])
    claims: Floats = np.concatenate([curve.line(curve.score) for curve in curves])
    low, high = np.nanmin(values), np.nanmax(values)
    rounding = 16 * case.domain.input_epsilon * max(abs(case.value), 1e-200)
    room = (high - low) / 2 if high - low > rounding else 1.0
    low, high = np.clip(claims.min(), low - room, low), np.clip(claims.max(), high, high + room)
    margin = 0.06 * (high - low) if high - low > rounding else 0.1 * max(abs(case.value), 1)
    return low - margin, high + margin
