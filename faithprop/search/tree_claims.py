"""Whether an explainer needs a tree model, and what its scores on fitted trees claim.

Both are learnt once for a run, from its answers on a few cases. A tree explainer seldom follows
`q.output`: it explains what the trees add up to, which is a booster's margin and a forest's
probability. That is one claim, and it is held to it on every case.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product, tee

import numpy as np

from faithprop.cases import Case
from faithprop.errors import FaithpropError, Unsupported
from faithprop.judging.equations import ByEquation
from faithprop.judging.property import Need, Property
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Claim, Suite, Trial
from faithprop.models.fitted import ESTIMATORS
from faithprop.properties import contribution
from faithprop.search.engine import stream
from faithprop.search.outputs import explaining
from faithprop.strategies import fitted_cases
from faithprop.truth.shapley.divisions import GAMES, Divisions
from faithprop.truth.shapley.of_models import UPSIDE_DOWN

_GENERATED_DRAWS = 60  # enough for an explainer that supports one kind of model in ten
_TRIES = 6  # for each estimator, since an explainer may refuse gaps, categories or a third class
_DECISIVE_CASES, _MOST_DRAWS = 16, 100  # Half of all cases tell the claims apart.
_AGREEING_CASES = 3  # so that one wrong answer does not decide

_SHARES = Property("shapley", ByEquation(contribution.shapley))
_SUM = Property("completeness", ByEquation(contribution.completeness), needs=Need.ALL_SCORES)


def estimators_needed(
    explainer: Runner, claim: Claim, generated: Iterable[Case], seed: int
) -> list[str]:
    """If it answers on no model but trees, the installed estimators on which it does answer."""
    smooth = (
        case for case in islice(generated, _GENERATED_DRAWS) if not case.domain.piecewise_constant
    )
    if not claim.suite.against_background or any(_answers(explainer, case) for case in smooth):
        return []

    def takes(estimator: str) -> bool:
        drawn = islice(stream(fitted_cases(estimators=[estimator], max_features=2), seed), _TRIES)
        asked = (explaining(claim, each.case) for each in drawn)
        return any(case and _answers(explainer, case) for case in asked)

    return [name for name, family in ESTIMATORS.items() if family.installed and takes(name)]


def _answers(explainer: Runner, case: Case) -> bool:
    """Malformed scores are an answer, since they are for `finite` to report."""
    before = len(explainer.malformed)
    with suppress(FaithpropError):
        explainer.explain(case)
        return True
    malformed = len(explainer.malformed) > before
    del explainer.malformed[before:]
    return malformed


def note_on(estimators: Sequence[str]) -> str:
    left_out = [name for name, of in ESTIMATORS.items() if of.installed and name not in estimators]
    others = f" It gave no scores for {', '.join(left_out)}, so they are left out." * bool(left_out)
    return f"The explainer takes only tree models, so the cases are fitted ones.{others}"


def applies(prop: Property, fitted: Case, suite: Suite) -> bool:
    """Whether fitted cases can meet its premise. The others keep their generated forests."""
    if prop.needs & (Need.NEW_MODEL | Need.WHOLE_DOMAIN) or prop.cases not in (None, suite.cases):
        return False
    try:
        if prop.prepare:
            prop.prepare(fitted)
    except Unsupported:
        return False
    return True


def inferred(
    explainer: Runner, claim: Claim, unstated: Sequence[str], cases: Iterable[Case]
) -> Claim:
    """The claim that the most cases meet, or else the nearest. A tie goes to the defaults."""
    outputs = [claim.output, *["margin"] * ("output" in unstated)]
    games = GAMES if "game" in unstated else [claim.game]
    claims = [replace(claim, output=out, game=game) for out, game in product(outputs, games)]
    divisions, table, (first, again) = Divisions(), [], tee(cases)
    for case in islice(first, _MOST_DRAWS):
        asked = [explaining(rival, case) for rival in claims]
        trials = [
            Trial(each, explainer, rival, divisions=divisions)
            for each, rival in zip(asked, claims, strict=True)
            if each and _answers(explainer, each)
        ]
        if len(trials) == len(claims):
            table.append(list(map(_fit, trials)))
        if len(table) == _DECISIVE_CASES:
            break
    return _with_its_variant(explainer, claims[_best(table)], again, divisions)


def _with_its_variant(
    explainer: Runner, claim: Claim, cases: Iterable[Case], divisions: Divisions
) -> Claim:
    """Libraries differ on which level of a symmetric tree is its root, and few cases have one."""
    if claim.game != "tree-paths":
        return claim
    claims, table = [claim, replace(claim, variant=(UPSIDE_DOWN,))], []
    for drawn in islice(cases, _MOST_DRAWS):
        case = explaining(claim, drawn)
        if case and len(divisions.variants(case, "tree-paths")) > 1 and _answers(explainer, case):
            fits = [_fit(Trial(case, explainer, rival, divisions=divisions)) for rival in claims]
            table += [fits] * (fits[0][:2] != fits[1][:2])
        if len(table) == _AGREEING_CASES:
            break
    return claims[_best(table)]


def _best(table: Sequence[Sequence[tuple[float, ...]]]) -> int:
    """Of the claims, given each one's fit on each case."""
    totals: list[list[float]] = np.sum(table, axis=0).tolist() if table else [[]]
    return totals.index(max(totals))


def _fit(trial: Trial) -> tuple[float, ...]:
    """Whether the shares are right, whether their sum is, and how near; the telling one first."""
    malformed = len(trial.explainer.malformed)
    outcomes = []
    with suppress(FaithpropError):
        outcomes = [prop(trial) for prop in (_SHARES, _SUM)]
    del trial.explainer.malformed[malformed:]
    if not outcomes:
        return 0, 0, 0
    shares, total = (float(outcome.status == "held") for outcome in outcomes)
    nearness = -min(outcomes[0].severity, 1) if outcomes[0].status != "skipped" else -1
    first, second = (shares, total) if trial.claim.suite.only_shapley else (total, shares)
    return first, second, nearness


def told(claim: Claim) -> str:
    what = f"the {claim.output}"
    if claim.other_outputs:
        what = {
            "probability": "the probability, or a regressor's prediction",
            "margin": "what the trees add up to (a booster's margin, a forest's output)",
        }[claim.output]
    game = "against the background" if claim.game == "background" else "in the tree-paths game"
    return f"Inferred: the scores are shares of {', '.join([what, game, *claim.variant])}."
