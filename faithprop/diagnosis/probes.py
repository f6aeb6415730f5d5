"""A probe is one case on which the explainer's scores can be compared with a prediction."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.errors import FaithpropError
from faithprop.properties import Trial

_EXACT, _ROUGH = 1e-3, 2e-2
_PROBES, _SHOWING = 16, 5
_FEWEST_PROBES = 3
"""One score is always some multiple of its slope: a formula has to predict further cases."""


@dataclass(frozen=True)
class Cause:
    name: str
    advice: str


@dataclass(frozen=True, eq=False)
class Probe:
    trial: Trial
    got: Floats
    """What the explainer gave."""
    truth_on: Callable[[Trial], Floats]
    """What a correct explainer would give, in the same terms."""
    rounding: float
    precision: float = _EXACT

    @property
    def case(self) -> Case:
        return self.trial.case

    @cached_property
    def truth(self) -> Floats:
        return self.truth_on(self.trial)

    def truth_with(self, **changes: object) -> Floats:
        """The truth for a case that differs in the given fields."""
        return self.truth_on(self.trial.on(replace(self.case, **changes)))  # type: ignore[arg-type]

    @cached_property
    def miss(self) -> float:
        return float(np.abs(self.got - self.truth).max())

    @property
    def off(self) -> bool:
        return bool(self.miss > self.rounding + self.precision * np.abs(self.truth).max())

    def fits(self, predicted: Floats) -> bool:
        """Whether the prediction is as good as exact, or accounts for nine tenths of the miss."""
        size = np.abs(predicted).max()
        if not np.isfinite(size):
            return False
        slack = max(2 * self.precision * size, min(_ROUGH * size, self.miss / 10))
        return bool(np.abs(self.got - predicted).max() <= self.rounding + slack)


Hypothesis = Callable[[Sequence[Probe]], Cause | None]


def usable(
    probe_of: Callable[[Trial], Probe | None],
    trials: Iterable[Trial],
    shows: Callable[[Probe], bool] = lambda probe: probe.off,
) -> list[Probe]:
    """Probes of distinct cases. For a bug that is rare, it goes on until several show it."""
    probes: list[Probe] = []
    seen, showing = set(), list[bool]()
    for trial in trials:
        with suppress(FaithpropError):
            if trial.case.key not in seen and (probe := probe_of(trial)):
                showing.append(shows(probe))
                probes.append(probe)
        seen.add(trial.case.key)
        if len(probes) >= _PROBES and (not showing[0] or sum(showing) >= _SHOWING):
            break
    return probes


def all_fit(probes: Sequence[Probe], *predictions: Callable[[Probe], Floats]) -> bool:
    """Whether any one of the predictions fits every probe."""
    return any(all(probe.fits(predict(probe)) for probe in probes) for predict in predictions)


def the_one(probes: Sequence[Probe], *tiers: Sequence[Hypothesis]) -> Cause | None:
    """The cause from the first tier in which any fits. A later tier holds the vaguer hypotheses."""
    if len(probes) < _FEWEST_PROBES:
        return None
    for tier in tiers:
        if causes := [cause for hypothesis in tier if (cause := hypothesis(probes))]:
            return causes[0] if len(causes) == 1 else None
    return None
