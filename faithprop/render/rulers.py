"""Axes whose tick labels stay short, whatever a feature's offset and scale."""

from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Self

import numpy as np

from faithprop.arrays import Floats

_TICKS = 6
_ROOM = 40  # characters along an axis
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Ruler:
    title: str
    low: float
    high: float
    ticks: dict[float, str]
    origin: float = 0.0
    """Subtracted from all that is drawn. The limits and ticks already have it subtracted."""
    logarithmic: bool = False

    @classmethod
    def linear(cls, title: str, low: float, high: float) -> Self:
        """Far from zero, a round number moves from the labels to the title: `x − 500000`."""
        origin, span = 0.0, high - low
        if abs(low) > 200 * span:
            origin = round(float(low + high) / 2, -ceil(log10(span)))
            title += f" {'−' if origin > 0 else '+'} {abs(origin):.15g}"
        low, high = low - origin, high - origin
        decade = 10.0 ** floor(log10(span / _TICKS))
        step = next(n * decade for n in (1, 2, 5, 10) if span <= _TICKS * n * decade)
        multiples = range(ceil(low / step), floor(high / step) + 1)
        ticks = {n * step: number(n * step, ".5g") for n in multiples}
        if sum(map(len, ticks.values())) > _ROOM:
            ticks = dict(list(ticks.items())[::2])
        return cls(title, low, high, ticks, origin)

    @classmethod
    def decades(cls, title: str, values: Floats) -> Self:
        """A log axis from one power of ten to another, around positive `values`."""
        first = floor(log10(np.nanmin(values)) + 1e-3)
        last = max(ceil(log10(np.nanmax(values)) - 1e-3), first + 1)
        powers = range(last, first - 1, -ceil((last - first) / _TICKS))
        ticks = {10.0**power: "10" + str(power).translate(_RAISED) for power in powers}
        margin = 10 ** (0.04 * (last - first))
        return cls(title, 10.0**first / margin, 10.0**last * margin, ticks, logarithmic=True)


def number(value: float, style: str = "+.4g") -> str:
    return f"{value + 0:{style}}".replace("e-0", "e-").replace("e+0", "e").replace("-", "−")
