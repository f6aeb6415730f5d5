"""Which pictures a counterexample gets, and what their captions say."""

from base64 import b64encode
from dataclasses import dataclass

from faithprop.render.accounts import Account
from faithprop.render.chart import SIZE, Chart
from faithprop.render.curves import curve_approaching, curve_around
from faithprop.render.plots import curve_plot, error_plot, ranking_plot
from faithprop.results.counterexample import Counterexample

_EPSILONS_SHOWN = 4  # enough to show where the neighbourhood ends


@dataclass(frozen=True, eq=False)
class Picture:
    chart: Chart
    alt: str
    caption: str
    size = SIZE

    @property
    def uri(self) -> str:
        return f"data:image/png;base64,{b64encode(self.chart.png()).decode()}"


def pictures_of(account: Account, radius: float | None = None) -> list[Picture]:
    """The key picture comes first. There is none unless the scores claim to be slopes."""
    example, about = account.example, account.result.prop.about
    if example.feature is None or about in (None, "sum", "shares"):
        return []
    if about == "order":
        found = [_ranking(example), _error(example, _farther_off(example))]
    elif about == "radius":
        found = [_over_radius(example, example.feature, radius)]
    else:
        found = [_near_input(example, example.feature), _error(example, example.feature)]
    return [picture for picture in found if picture]


def _near_input(example: Counterexample, feature: int) -> Picture | None:
    witness, scale = example.witness, example.case.domain.scale[feature]
    reach = _EPSILONS_SHOWN * witness.epsilon / scale if witness else 1
    if not (curve := curve_around(example, feature, reach)):
        return None
    caption = "A faithful score's dashed line would follow the curve at the input."
    if witness:
        extent = "is proved for every point" if witness.certified else "was seen at sampled points"
        caption += f" In the shaded ε-neighbourhood, the disagreement {extent}."
    return Picture(curve_plot(curve, witness), _along(example, feature), caption)


def _over_radius(example: Counterexample, feature: int, radius: float | None) -> Picture | None:
    """A gate's report does not record the radius, and gets one feature scale instead."""
    if not (curve := curve_around(example, feature, radius or 1)):
        return None
    caption = "Within the radius, the model must not move against the dashed line's direction."
    chart = curve_plot(curve, None, mark_contrary=radius is not None)
    return Picture(chart, _along(example, feature), caption)


def _ranking(example: Counterexample) -> Picture | None:
    first, second = example.features[:2]
    curves = [curve for i in (first, second) if (curve := curve_around(example, i, 1))]
    if len(curves) < 2:
        return None
    caption = "The slopes of the model (solid) and the scores (dashed) are in opposite orders."
    return Picture(ranking_plot(curves), _along(example, first, second), caption)


def _error(example: Counterexample, feature: int) -> Picture | None:
    curve = curve_approaching(example, feature)
    if not curve or not (chart := error_plot(curve)):
        return None
    return Picture(
        chart,
        f"Error against step length along {example.case.domain.names[feature]}, on log axes.",
        "With a faithful score, the error per unit of step vanishes as the step h shrinks.",
    )


def _farther_off(example: Counterexample) -> int:
    """Of two features in the wrong order, the one whose score misses its slope by more."""
    assert example.scores is not None
    assert example.slopes is not None
    misses = abs(example.scores - example.slopes) * example.case.domain.scale
    return max(example.features[:2], key=lambda feature: misses[feature])


def _along(example: Counterexample, *features: int) -> str:
    names = " and along ".join(example.case.domain.names[feature] for feature in features)
    return f"{example.case.title} along {names}, with the line that the score claims."
