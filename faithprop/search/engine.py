"""Driving Hypothesis: a stream of distinct cases, any of which can later be shrunk.

Cases come in short rounds, each a Hypothesis run with its own seed. In a long run most examples
are mutations of the one before, and the budget would buy few independent models. To shrink a
case, its round is run again and made to fail there.
"""

import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from weakref import WeakKeyDictionary

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis.errors import Flaky, Unsatisfiable
from hypothesis.strategies import SearchStrategy

from faithprop.cases import Case
from faithprop.errors import UsageError

_ROUND = 10  # Hypothesis starts to mutate its examples after about as many.
_BARREN_ROUNDS = 10  # with no new case, after which a strategy counts as exhausted
_SHRINK_ATTEMPTS = 5_000  # Attempts that cost no explainer call still cost a draw.
_KEPT_ROUNDS = 400  # about 30 MB

_NAMES = WeakKeyDictionary[SearchStrategy[Case], str]()
_KEPT: dict[tuple[str, int], bytes] = {}


@dataclass(frozen=True)
class Drawn:
    case: Case
    strategy: SearchStrategy[Case]
    round_seed: int


class _Fails(Exception):
    pass


class _Stop(BaseException):
    """Not an `Exception`, so Hypothesis lets it through and does not try to shrink it."""


def _run(
    strategy: SearchStrategy[Case], round_seed: int, visit: Callable[[Case], None], *phases: Phase
) -> None:
    # Every field is set, because unset ones come from the user's profile, or from CI's.
    @settings(
        backend="hypothesis",
        database=None,
        deadline=None,
        derandomize=False,
        max_examples=_ROUND,
        phases=phases,
        print_blob=False,
        report_multiple_bugs=False,
        stateful_step_count=1,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @seed(round_seed)
    @given(strategy)
    def faithprop_search(case: Case) -> None:
        visit(case)

    faithprop_search()


def remembered(strategy: SearchStrategy[Case], name: str) -> SearchStrategy[Case]:
    """Strategies of one name must draw alike. They share their rounds, from run to run."""
    _NAMES[strategy] = name
    return strategy


def _round(strategy: SearchStrategy[Case], round_seed: int) -> list[Case]:
    name, cases = _NAMES.get(strategy), list[Case]()
    if name and (kept := _KEPT.get((name, round_seed))):
        return list(pickle.loads(kept))
    with suppress(Unsatisfiable):
        _run(strategy, round_seed, cases.append, Phase.generate)
    if name:
        if len(_KEPT) >= _KEPT_ROUNDS:
            _KEPT.clear()
        # Pickled, so that no run meets an object that an earlier one gave to its explainer.
        _KEPT[name, round_seed] = pickle.dumps(cases, pickle.HIGHEST_PROTOCOL)
    return cases


def stream(strategy: SearchStrategy[Case], run_seed: int) -> Iterator[Drawn]:
    """Distinct cases, until the strategy has no new ones to give."""
    seen: set[object] = set()
    barren = 0
    for index in count():
        round_seed = (run_seed << 32) + index
        barren += 1
        for case in _round(strategy, round_seed):
            if not isinstance(case, Case):
                raise UsageError(f"cases= must draw faithprop.Case, not {type(case).__name__}")
            if case.key not in seen:
                seen.add(case.key)
                barren = 0
                yield Drawn(case, strategy, round_seed)
        if barren >= _BARREN_ROUNDS:
            return


def cases_of(strategy: SearchStrategy[Case], run_seed: int) -> Iterator[Case]:
    """For cases that will never be shrunk."""
    return (drawn.case for drawn in stream(strategy, run_seed))


def shrink(
    start: Drawn,
    fails: Callable[[Case], bool],
    affordable: Callable[[], bool],
) -> tuple[list[Case], bool]:
    """Ever simpler cases that still fail, from `start` on, and whether shrinking ran to its end."""
    steps: list[Case] = []
    verdicts = {start.case.key: True}
    attempts = count()

    def visit(case: Case) -> None:
        if not steps and case.digest != start.case.digest:
            return
        if steps and case.key not in verdicts:
            if not affordable():
                raise _Stop
            verdicts[case.key] = fails(case)
        if not steps or verdicts[case.key]:
            steps.append(case)
            raise _Fails
        if next(attempts) > _SHRINK_ATTEMPTS:
            raise _Stop

    try:
        _run(start.strategy, start.round_seed, visit, Phase.generate, Phase.shrink)
    except _Fails:
        return steps, True
    except (_Stop, Flaky):
        pass
    return steps or [start.case], False
