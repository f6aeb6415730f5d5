"""How wrong the scores are, in two pictures: against the truth, and against the tolerance."""

import numpy as np
from matplotlib.ticker import NullLocator

from faithprop.judging.accuracy import Accuracy
from faithprop.render.chart import BLUE, DASHED, MUTED, ORANGE, Chart, Picture, drawable_name
from faithprop.render.figures import SIZES, percent
from faithprop.results.report import Overview

_AXES = {
    "slope": ("true slope, per feature scale", "score, per feature scale"),
    "share": ("true value", "score"),
    "sum": ("the output's change", "the scores' sum"),
}
_FARTHEST = 1e150  # Matplotlib's own arithmetic overflows on an axis much longer.
_UNEVEN = 2  # a ratio of weights from which the dots would mislead about how many are wrong
_MARGIN = 2  # a factor; it keeps the curve's first and last step off the frame
_FINEST = 1e-6  # the least tolerance drawn; float32 has about that many digits


def error_pictures(overview: Overview | None) -> list[Picture]:
    if overview is None or (accuracy := overview.accuracy) is None:
        return []
    unit = overview.coverage.unit
    found = [_against_truth(accuracy, unit)]
    if accuracy.errors.any():
        found.append(_against_tolerance(accuracy, unit, overview.claim.tolerance))
    return found


def _against_truth(accuracy: Accuracy, unit: str) -> Picture:
    truths, scores = np.clip([accuracy.truths, accuracy.scores], -_FARTHEST, _FARTHEST)
    across, up = _AXES[accuracy.truth]
    chart, ends = Chart(across, up), [truths.min(), truths.max()]
    dots = {"marker": "o", "linestyle": "", "markersize": 3.2, "markeredgewidth": 0, "alpha": 0.6}
    errors, names = list(accuracy.by_feature.values()), list(accuracy.by_feature)
    if any(errors) and len(errors) > 1:
        worst = int(np.argmax(errors))
        own = accuracy.features == worst
        chart.plot(truths[~own], scores[~own], "other features", BLUE, **dots)
        looks = dots | {"marker": "D", "alpha": 0.8}
        chart.plot(truths[own], scores[own], drawable_name(names[worst], worst), ORANGE, **looks)
    else:
        chart.plot(truths, scores, "a sampled score", BLUE, **dots)
    chart.plot(ends, ends, "equal to the truth", MUTED, linestyle=DASHED, linewidth=1, zorder=1)
    caption = f"The scores of {len(accuracy.errors):,} sampled {unit}. Right ones lie on the line."
    if accuracy.weights.max() > _UNEVEN * accuracy.weights.min() and not accuracy.errors.all():
        caption += " The sample favours rows that failed."
    if accuracy.resolution:
        caption += " The true values are estimates, which scatter too."
    return chart.picture(f"Each {up} against the {across}.", caption)


def _against_tolerance(accuracy: Accuracy, unit: str, tolerance: float) -> Picture:
    """The errors' distribution as what each tolerance would fail, so that a thin tail shows."""
    errors = accuracy.errors
    least = max(min(errors[errors > 0].min(), tolerance or 1) / _MARGIN, _FINEST)
    steps = np.unique([least, *errors[errors > least], max(errors.max() * _MARGIN, 1)])
    beyond = (errors > steps[:, None]) @ accuracy.weights
    top = beyond[0] or 1
    limits = {"xlim": steps[[0, -1]], "ylim": (-0.04 * top, 1.04 * top)}
    chart = Chart("tolerance", f"{unit} with a larger error", xscale="log", **limits)
    chart.axes.xaxis.set_minor_locator(NullLocator())
    chart.axes.yaxis.set_major_formatter(lambda share, _: percent(round(share, 12)))
    chart.plot(steps, beyond, f"share of {unit}", BLUE, drawstyle="steps-post", linewidth=2.2)
    if tolerance >= least:
        chart.plot(
            [tolerance] * 2, [0, top], f"this run's, {tolerance:g}", ORANGE, linestyle=DASHED
        )
    caption = (
        f"A {unit[:-1]}'s error is its largest miss beyond rounding and error bars, over its "
        f"{SIZES[accuracy.truth]}. The tolerance allows that much"
        + (", but never a wrong sign." if accuracy.truth == "slope" else ".")
    )
    if hopeless := accuracy.weights[errors >= 1].sum():
        chart.shade(1, steps[-1], "beyond any tolerance", MUTED)
        caption += f" {percent(hopeless)} of the {unit} are beyond any tolerance."
    return chart.picture(f"The share of {unit} whose error exceeds each tolerance.", caption)
