"""An answer does not depend on what was asked before.

A stale cache shows when two queries differ only in what its key leaves out. Since a cache cannot be
emptied from outside, the same query cannot be asked both first and second. Twins can: queries that
are too close for their right answers to differ much, and too far apart to share a key.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.errors import FaithpropError
from faithprop.judging.outcome import Outcome
from faithprop.judging.property import Need, Property
from faithprop.judging.trial import Trial

_TWINS = 0.01  # scales, within which all twins lie
_ANOTHER = 0.3  # scales; far enough for other scores
_NOTICEABLE = 0.02  # of the largest score; more than twins differ by on a smooth model
_APART = 4  # times the scatter among twins that were asked in the same order
_ROUNDS, _SURE_ROUNDS = 3, 12  # A coin falls by the order for 12 rounds once in eight million.


def stateless(trial: Trial) -> Outcome:
    """The scores are the same after a query that differs in only one respect."""
    compared = False
    for changed in _respects(trial):
        with suppress(FaithpropError):
            if (outcome := _by_order(trial, changed)) is not None:
                return outcome
            compared = True
    return Outcome.held() if compared else Outcome.skipped("it takes no changed query")


def _by_order(trial: Trial, changed: str) -> Outcome | None:
    def ask(case: Case) -> Floats:
        return trial.explainer.explain_afresh(trial.claim.pinned(case))

    case = trial.case
    twins, first, second = _twins(case, changed), list[Floats](), list[Floats]()
    for _ in range(_SURE_ROUNDS if trial.thorough else _ROUNDS):
        first.append(ask(next(twins)) * trial.unit)
        twin = next(twins)
        ask(_with_another(twin, changed))
        second.append(ask(twin) * trial.unit)
        size = max(np.abs([first, second]).max(), _NOTICEABLE * case.output_size)
        scatter = max(np.ptp(first, axis=0).max(), np.ptp(second, axis=0).max())
        gaps = np.abs(first[0] - second[0])
        if gaps.max() <= _NOTICEABLE * size + _APART * scatter:
            return None
    at = int(gaps.argmax())
    reason = (
        f"{trial.names[at]} scores about {first[0][at] / trial.unit[at]:+.3g}, but "
        f"{second[0][at] / trial.unit[at]:+.3g} after the same query with another {changed}. "
        f"Look for a cache whose key leaves out the {changed}."
    )
    return Outcome.violated(reason, at, severity=gaps[at] / size)


def _respects(trial: Trial) -> list[str]:
    case = trial.case
    may_change = {
        "class": case.model.outputs(case.x[None]).shape[1] > 1,
        "input": True,
        "background": trial.claim.background is None,
        "model": case.generated,
    }
    return [respect for respect, may in may_change.items() if may]


def _with_another(case: Case, changed: str) -> Case:
    if changed == "class":
        return replace(case, label=(case.label + 1) % case.model.outputs(case.x[None]).shape[1])
    if changed == "input":
        return replace(case, x=_moved(case, case.x, _ANOTHER))
    if changed == "background":
        return replace(case, background=_moved(case, case.background, _ANOTHER))
    return _with_moved_model(case, _ANOTHER)


def _twins(case: Case, changed: str) -> Iterator[Case]:
    """They differ in all that a key may hold, and from the twins of any other comparison."""
    random = np.random.default_rng([int(case.digest, 16), *changed.encode()])
    while True:
        by_x, by_background, by_model = random.uniform(0, _TWINS, 3)
        twin = replace(
            case,
            x=_moved(case, case.x, by_x),
            background=_moved(case, case.background, by_background),
        )
        yield _with_moved_model(twin, by_model)


def _moved(case: Case, rows: Floats, distance: float) -> Floats:
    """Upwards unless that passes a bound, and unevenly, so that the effects do not cancel."""
    domain = case.domain
    step = distance * domain.scale * ~domain.fixed * np.linspace(1, 0.5, case.n_features)
    return np.where(rows + step <= domain.upper, rows + step, np.maximum(rows - step, domain.lower))


def _with_moved_model(case: Case, distance: float) -> Case:
    if not (model := case.generated):
        return case
    return replace(case, model=model.in_units(_moved(case, model.offset, -distance), model.scale))


STATELESS = Property(
    "stateless",
    stateless,
    "independence of earlier calls",
    faithfulness=False,
    across_seeds=True,
    every=10,
    needs=Need.EXPLAINER | Need.WHOLE_DOMAIN,
)
