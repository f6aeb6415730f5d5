"""Whether an explainer needs a tree model, and what its scores on fitted trees claim.

Both are learnt once for a run, from its answers on a few cases. A tree explainer seldom follows
`q.output`: it explains what the trees add up to, which is a booster's margin and a forest's
probability. That is one claim, and it is held to it on every case.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product, tee

from faithprop.cases import Case
from faithprop.errors import FaithpropError, Unsupported
from faithprop.judging.answers import Answer, MalformedScores, Trace
from faithprop.judging.claim import Claim
from faithprop.judging.compare import Batch
from faithprop.judging.property import Need, Property
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.models.fitted import ESTIMATORS
from faithprop.search.engine import cases_of
from faithprop.search.inference import infer
from faithprop.search.outputs import explaining
from faithprop.strategies import fitted_cases
from faithprop.truth.references import References
from faithprop.truth.shapley.of_models import UPSIDE_DOWN

_GENERATED_DRAWS = 60  # enough for an explainer that supports one kind of model in ten
_TRIES = 6  # for each estimator, since an explainer may refuse categories or a third class
_SAMPLES, _MOST_DRAWS = (8, 16), 100  # Half of all cases tell two claims apart.


def estimators_needed(
    runner: Runner, claim: Claim, generated: Iterable[Case], seed: int
) -> tuple[list[str], str]:
    """If it answers on no model but trees, the installed estimators that it takes, and a note.

    The way in which it refused all other models also counts as refusing an estimator. Any other
    exception is a finding, so that estimator stays.
    """
    refusals: dict[object, str] = {}
    for case in islice(generated, _GENERATED_DRAWS) if claim.suite.games else ():
        if not case.domain.piecewise_constant:
            if isinstance(answer := runner.answer(case), Answer | MalformedScores):
                return [], ""
            refusals.setdefault(Trace.of(answer).kind, str(answer))

    def refuses(answer: Answer | FaithpropError) -> bool:
        if isinstance(answer, Answer):
            return False
        return isinstance(answer, Unsupported) or Trace.of(answer).kind in refusals

    def takes(estimator: str) -> bool:
        cases = cases_of(fitted_cases(estimators=[estimator], max_features=2), seed)
        answers = map(runner.answer, _asking(claim, islice(cases, _TRIES)))
        return not all(map(refuses, answers))

    installed = [name for name, family in ESTIMATORS.items() if refusals and family.installed]
    taken = list(filter(takes, installed))
    note = "The explainer takes only tree models, so the cases are fitted ones."
    if left_out := [name for name in installed if name not in taken]:
        note += f" It refused {', '.join(left_out)}, which are left out."
    raised = [message for kind, message in refusals.items() if isinstance(kind, tuple)]
    return taken, " ".join([note, *(f"On other models, {message}." for message in raised[:1])])


def applies(prop: Property, claim: Claim) -> bool:
    """Whether fitted cases can meet its premise. The others keep their generated forests."""
    whole_model = prop.needs & (Need.NEW_MODEL | Need.WHOLE_DOMAIN)
    return not whole_model and prop.cases in (None, claim.suite.cases)


def inferred(runner: Runner, claim: Claim, unstated: Sequence[str], cases: Iterable[Case]) -> Claim:
    """The claim that the most cases meet, or else the nearest. A tie goes to the defaults."""
    references, (drawn,) = References(), tee(islice(cases, _MOST_DRAWS), 1)

    def batches(rival: Claim, symmetric: bool) -> Iterator[Batch]:
        nonlocal drawn
        drawn, again = tee(drawn)
        for case in _asking(rival, again):
            wanted = not symmetric or has_symmetric_trees(case)
            if wanted and isinstance(runner.answer(case), Answer):
                yield Batch.of(Trial(case, runner, rival, references=references))

    def has_symmetric_trees(case: Case) -> bool:
        with suppress(Unsupported):
            return references.trees(case).ensemble.symmetric
        return False

    outputs = [claim.output, "margin"] if "output" in unstated else [claim.output]
    games = claim.suite.games if "game" in unstated else [claim.game]
    rivals = [replace(claim, output=output, game=game) for output, game in product(outputs, games)]
    best = infer(rivals, lambda rival, size: islice(batches(rival, False), size), _SAMPLES).rival
    if best.game == "tree-paths":
        # Libraries differ on which level of a symmetric tree is its root, and few cases have one.
        rivals = [best, replace(best, variant=(UPSIDE_DOWN,))]
        best = infer(rivals, lambda rival, size: islice(batches(rival, True), size), _SAMPLES).rival
    return replace(best, inferred=True)


def _asking(claim: Claim, cases: Iterable[Case]) -> Iterator[Case]:
    return map(claim.pinned, filter(None, (explaining(claim, case) for case in cases)))
