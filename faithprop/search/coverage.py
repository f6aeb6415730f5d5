"""What a pass says nothing about, because no such case was drawn."""

from collections.abc import Callable, Iterable

import numpy as np

from faithprop.cases import Case
from faithprop.models import Architecture

_KINDS: dict[tuple[str, str], Callable[[Case], object]] = {
    ("regressors", "output='prediction'"): lambda case: not case.quantity.classes,
    ("missing values", "cases='fitted'"): lambda case: np.isnan(case.x).any(),
    ("categories", "cases='fitted'"): lambda case: case.domain.levels,
    ("libraries' trees", "cases='fitted'"): lambda case: case.recipe,
    ("networks", "cases='networks'"): lambda case: isinstance(case.model, Architecture),
    ("integer backgrounds", "cases='awkward'"): lambda case: case.background.dtype.kind == "i",
}
"""Each with the option that draws it."""


def never_drawn(cases: Iterable[Case]) -> list[str]:
    """A note, if any kind was not."""
    drawn, by_option = list(cases), dict[str, list[str]]()
    for (kind, option), is_one in _KINDS.items():
        if not any(map(is_one, drawn)):
            by_option.setdefault(option, []).append(kind)
    listed = "; ".join(f"{', '.join(kinds)} ({option})" for option, kinds in by_option.items())
    return [f"Never drawn: {listed}."] if listed else []
