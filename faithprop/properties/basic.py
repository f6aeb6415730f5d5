"""What every explainer owes, whatever its scores mean: numbers that depend on the query alone."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.errors import FaithpropError
from faithprop.judging.answers import MalformedScores
from faithprop.judging.outcome import Outcome
from faithprop.judging.property import Need, Property
from faithprop.judging.trial import Trial
from faithprop.truth.slopes.tolerance import FLOOR

_OTHER_KERNELS = 0.05  # of the largest score; a batch of another size rounds in another order
_TWINS = 0.01  # scales, within which all twins lie
_FAR = 0.3  # scales; far enough for other scores
_NOTICEABLE = 0.02  # of the largest score; more than twins differ by on a smooth model
_APART = 4  # times the scatter among twins that were asked in the same order
_ROUNDS, _SURE_ROUNDS = 3, 12  # A coin falls by the order for 12 rounds once in eight million.


def finite(trial: Trial) -> Outcome:
    """Each feature gets one score, which is a finite number."""
    try:
        trial.explainer.explain(trial.case)
    except MalformedScores as fault:
        return Outcome.violated(str(fault))
    return Outcome.held()


def repeatable(trial: Trial, attempt: int = 1) -> Outcome:
    """The same query gives the same scores, up to the order of a floating-point sum."""
    # An audit's scores may be those of a whole batch, which was another query.
    first = trial.explainer.explain_afresh(trial.case) if trial.explainer.batches else trial.scores
    try:
        second = trial.explainer.explain_afresh(trial.case, attempt)
    except MalformedScores as fault:
        return Outcome.violated(f"the same query gave scores, and then {fault}")
    gaps = np.abs(first - second) * trial.unit
    if gaps.max() <= FLOOR * np.abs(first * trial.unit).max() + 1e-12 * trial.case.output_size:
        return Outcome.held()
    feature = int(gaps.argmax())
    return Outcome.violated(
        f"the same query scored {trial.names[feature]} {first[feature]:+.9g} and then "
        f"{second[feature]:+.9g}. Draw all randomness from q.seed.",
        feature,
    )


def batch_invariance(trial: Trial) -> Outcome:
    """A row's scores are the same whatever other rows and classes its batch holds."""
    case, ask = trial.case, trial.explainer.explain_between
    # Batches of one size give a seeded sampler the same noise, and a network the same rounding.
    among_copies = ask(case, case, case)
    among_others = ask(_neighbour(case, 1), case, _neighbour(case, -1))
    outcome = _alike(trial, among_copies, among_others, "among other rows", trial.claim.tolerance)
    alone = trial.explainer.explain_afresh(case)
    if outcome.status == "held" and np.array_equal(alone, trial.reseeded(1).scores):
        room = max(trial.claim.tolerance, _OTHER_KERNELS)
        return _alike(trial, among_copies, alone, "on its own", room)
    return outcome


def _neighbour(case: Case, side: int) -> Case:
    domain, classes = case.domain, case.n_outputs
    move = side * np.cos(np.arange(case.n_features)) * domain.free_scale
    x = np.clip(case.x + move, domain.lower, domain.upper)
    return replace(case, x=x, label=(case.label + side) % classes)


def _alike(trial: Trial, usual: Floats, other: Floats, where: str, room: float) -> Outcome:
    gaps, size = np.abs(usual - other) * trial.unit, (np.abs([usual, other]) * trial.unit).max()
    if gaps.max() <= room * size + FLOOR * trial.case.output_size:
        return Outcome.held()
    at = int(gaps.argmax())
    reason = (
        f"{trial.names[at]} scores {usual[at]:+.4g} in a batch of three copies of the row, but "
        f"{other[at]:+.4g} {where}"
    )
    return Outcome.violated(reason, at, severity=gaps[at] / size)


def stateless(trial: Trial) -> Outcome:
    """The scores are the same after a query that differs in only one respect.

    A stale cache shows when two queries differ only in what its key leaves out. Since a cache
    cannot be emptied from outside, the same query cannot be asked both first and second. Twins can:
    queries too close for their right answers to differ much, and too far apart to share a key.
    """
    compared = False
    for changed, change in _changes(trial):
        with suppress(FaithpropError):
            if (outcome := _by_order(trial, changed, change)) is not None:
                return outcome
            compared = True
    return Outcome.held() if compared else Outcome.skipped("it takes no changed query")


def _changes(trial: Trial) -> Iterator[tuple[str, Callable[[Case], Case]]]:
    """Each respect in which the query may differ, and how to change that alone."""
    if (classes := trial.case.n_outputs) > 1:
        yield "class", lambda case: replace(case, label=(case.label + 1) % classes)
    yield "input", lambda case: replace(case, x=_moved(case, case.x, _FAR))
    if trial.claim.background is None:
        yield (
            "background",
            lambda case: replace(case, background=_moved(case, case.background, _FAR)),
        )
    if trial.case.generated:
        yield "model", lambda case: _with_moved_model(case, _FAR)


def _by_order(trial: Trial, changed: str, change: Callable[[Case], Case]) -> Outcome | None:
    def ask(case: Case) -> Floats:
        return trial.explainer.explain_afresh(trial.claim.pinned(case))

    case = trial.case
    twins, first, second = _twins(case, changed), list[Floats](), list[Floats]()
    for _ in range(_SURE_ROUNDS if trial.thorough else _ROUNDS):
        first.append(ask(next(twins)) * trial.unit)
        twin = next(twins)
        ask(change(twin))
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
    step = distance * domain.free_scale * np.linspace(1, 0.5, case.n_features)
    return np.where(rows + step <= domain.upper, rows + step, np.maximum(rows - step, domain.lower))


def _with_moved_model(case: Case, distance: float) -> Case:
    if not (model := case.generated):
        return case
    return replace(case, model=model.in_units(_moved(case, model.offset, -distance), model.scale))


_owed = partial(Property, faithfulness=False, across_seeds=True)
NO_EXCEPTION = _owed("no-exception", finite, meaning="No query ends in an exception.")
FINITE = _owed("finite", finite, "finiteness")
REPEATABLE = _owed("repeatable", repeatable, "repeatability", every=4, needs=Need.EXPLAINER)
BATCH_INVARIANCE = _owed(
    "batch-invariance", batch_invariance, "independence of the batch", every=4, needs=Need.EXPLAINER
)
STATELESS = _owed(
    "stateless",
    stateless,
    "independence of earlier calls",
    every=10,
    needs=Need.EXPLAINER | Need.WHOLE_DOMAIN,
)
