"""Judging a stream of cases, with one explainer call for all the properties that share a case."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import numpy as np

from faithprop.cases import Case
from faithprop.errors import Unsupported
from faithprop.judging.answers import MalformedScores
from faithprop.judging.outcome import Outcome
from faithprop.judging.property import evidential
from faithprop.judging.trial import Trial
from faithprop.models import Architecture
from faithprop.properties.basic import FINITE
from faithprop.search.engine import Drawn
from faithprop.search.faults import FAULTS, Fault, Faults
from faithprop.search.tally import Tally

LEAST_SHARE = 0.5
"""A pass needs a verdict on this share of the examples that were asked for."""
_REPLACEMENTS = 10
"""Cases that come to no verdict are replaced, up to this many for each example."""
_FEWEST_DRAWS = 200
"""Enough to meet a form of model that only one family in twenty has."""
_FEWEST_EXAMPLES = 12
"""Judged even if everything is violated at once, so that the other verdicts rest on something."""
_MOST_CRASHES = 8
"""Each costs a new process, and further ones would add nothing to the finding."""
_RAISED = Outcome.skipped("the case ended in an exception; see `no-exception`")
_KINDS: dict[tuple[str, str], Callable[[Case], object]] = {
    ("regressors", "output='prediction'"): lambda case: not case.quantity.classes,
    ("missing values", "cases='fitted'"): lambda case: np.isnan(case.x).any(),
    ("categories", "cases='fitted'"): lambda case: case.domain.levels,
    ("libraries' trees", "cases='fitted'"): lambda case: case.recipe,
    ("networks", "cases='networks'"): lambda case: isinstance(case.model, Architecture),
    ("integer backgrounds", "cases='awkward'"): lambda case: case.background.dtype.kind == "i",
}
"""Each with the option that draws it."""


def scan(
    tallies: Sequence[Tally],
    cases: Iterable[Drawn],
    trial_on: Callable[[Case], Trial],
    examples: int,
    advance: Callable[[], None],
    faults: Faults,
    explained: list[Trial],
    *,
    to_the_end: bool,
) -> None:
    """Fill in the tallies and `faults`, and add the trials with valid scores to `explained`.

    A property is judged until it is clearly violated, or `to_the_end`.
    """
    decisive = [tally for tally in tallies if tally.prop.faithfulness] or tallies
    supported = crashes = 0
    for drawn in islice(cases, examples + max(_REPLACEMENTS * examples, _FEWEST_DRAWS)):
        active = [tally for tally in tallies if to_the_end or not tally.settled]
        trial = trial_on(drawn.case)
        try:
            trial.explainer.explain(trial.case)
            explained.append(trial)
        except Unsupported as reason:
            for tally in active:
                tally.count(Outcome.skipped(str(reason) or "the explainer does not support it"))
            continue
        except MalformedScores:
            pass  # Each property meets it again, and knows what to make of it.
        except FAULTS as error:
            faults.add(fault := Fault.of(error, FINITE, trial), FINITE, drawn)
            crashes += fault.crash
            for tally in active:
                tally.count(_RAISED)
            active = []
        for tally in active:
            if supported % tally.prop.every == 0 and tally.judge(trial, drawn) is None:
                assert tally.fault
                faults.add(tally.fault, tally.prop, drawn)
                tally.fault = None
                tally.count(_RAISED)
        supported += 1
        advance()
        settled = supported >= _FEWEST_EXAMPLES and all(tally.settled for tally in decisive)
        if (settled and not to_the_end) or crashes == _MOST_CRASHES:
            break
        if supported >= examples and not _needs_more(decisive, examples):
            break


def _needs_more(tallies: Sequence[Tally], examples: int) -> bool:
    """Whether a premise that is seldom met stands between these cases and a pass."""
    props = [tally.prop for tally in tallies]
    informative = evidential(props) or props
    decided = max(tally.decided for tally in tallies if tally.prop in informative)
    return 0 < decided < LEAST_SHARE * examples and not any(tally.best for tally in tallies)


def never_drawn(cases: Iterable[Case]) -> list[str]:
    """A note on what a pass says nothing about, because no such case was drawn."""
    drawn, by_option = list(cases), dict[str, list[str]]()
    for (kind, option), is_one in _KINDS.items():
        if not any(map(is_one, drawn)):
            by_option.setdefault(option, []).append(kind)
    listed = "; ".join(f"{', '.join(kinds)} ({option})" for option, kinds in by_option.items())
    return [f"Never drawn: {listed}."] if listed else []
