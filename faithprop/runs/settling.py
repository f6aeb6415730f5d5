"""Which of the rival claims the scores make, and what is left open if none fits.

What the user stated is never overridden, and no guess either accuses or excuses.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from faithprop.data import columns
from faithprop.diagnosis import FRESH_CASES
from faithprop.diagnosis.causes import diagnose
from faithprop.diagnosis.evidence import Evidence
from faithprop.errors import FaithpropError
from faithprop.explainers.shap_objects import ShapObject
from faithprop.judging.answers import Answer
from faithprop.judging.claim import GAMES
from faithprop.judging.outcome import Cause
from faithprop.judging.runner import Runner
from faithprop.properties.premises import ignore_the_background
from faithprop.runs.rivals import in_turn, rivals_of, sampled, unstated_parts, values_of
from faithprop.runs.terms import Terms
from faithprop.search.inference import Fit, infer
from faithprop.suites import SUITES

# Rows in each sample: for given scores of trees, of any other model, and for an explainer.
_OF_TREES, _OF_OTHERS, _OF_CALLS = (8, 64, 512, 2**16), (8, 64, 256), (8, 24, 256)
_OF_LARGE_ROWS: tuple[int, ...] = (3,)
_PROBED_ROWS = 8
_DIAGNOSED_RIVALS = 3  # beside the nearest: the other game, and the trees' other readings
_MOVED = {"permuted-features", "rows-misaligned", "missing-values-filled", "absolute-value"}
"""Causes that find a claim's own values, each of them, in the wrong place. That confirms it too."""
_PASS_THE_BACKGROUND = "Pass its rows as background= (--background), or the shap explainer itself"


def settled(layouts: Sequence[Terms]) -> Terms:
    """Of these ways to line up the same scores, the one that fits, with its claim."""
    terms = _of_the_whole(layouts)
    return _of_a_model_inside(terms) or terms


def _doubting(terms: Terms, parts: Iterable[str], doubt: str) -> Terms:
    return replace(terms, claim=replace(terms.claim, open=frozenset(parts), doubt=doubt))


def _of_a_model_inside(whole: Terms) -> Terms | None:
    """Scores that are right before a calibration or a transformation are not the whole model's."""
    dataset, claim = whole.dataset, whole.claim
    if not (dataset and claim.suite.games) or claim.suite.seeded:
        return None
    sample, sizes = partial(sampled, whole), [min(_OF_TREES[0], len(dataset.rows))]
    for model in dataset.model.inner_models:
        with suppress(FaithpropError):
            changes = {"model": model, "output": None, "drop": _left_out(whole)}
            inner = Terms.of(None, whole.settings.model_copy(update=changes))
            kept = replace(claim, output=inner.claim.output, variant=(), open=frozenset())
            inner = replace(inner, claim=kept, reading=whole.reading, bound=True)
            fit = infer(list(rivals_of(inner)), sample, sizes)
            if fit.confirmed and fit.equal > infer([whole], sample, sizes).equal:
                words = fit.rival.claim.in_words(fit.rival.dataset)
                doubt = (
                    f"the scores are right for the {model.describe(0, ())[0]} inside the model, "
                    f"and so not for the whole: they are {words}. If that is meant, pass the "
                    "model inside"
                )
                # In that game the whole model has no values, and so no miss to show the doubt.
                told = (f"Not checked: {doubt}.",) if claim.game == "tree-paths" else ()
                whole = replace(whole, notes=(*whole.notes, *told))
                return _doubting(whole, claim.open | {"output"}, doubt)
    return None


def _left_out(terms: Terms) -> Sequence[columns.Column]:
    """The columns that are no features, which only the scores may have told."""
    if (present := columns.header(terms.settings.data)) is None:
        return columns.listed(terms.settings.drop)
    features = {*columns.matches(terms.data.domain.names, present).values()}
    return [name for at, name in enumerate(present) if at not in features]


def _of_the_whole(layouts: Sequence[Terms]) -> Terms:
    stated = layouts[0]
    dataset, suite = stated.dataset, stated.claim.suite
    if dataset is None or suite.seeded or not (suite.games or suite.reference):
        return stated
    from_its_query = suite.games and not (stated.bound or stated.claim.background)
    if from_its_query and ignore_the_background(stated.spaced_trials(_PROBED_ROWS)):
        stated = replace(stated, bound=True)
        layouts = [stated]
    if not (stated.bound or suite.reference):
        return stated
    unstated = unstated_parts(stated)
    rivals = [rival for each in layouts for rival in rivals_of(each)]
    if len(rivals) == 1 and not unstated:
        return _approximately(rivals[0])

    sizes: tuple[int, ...] = _OF_TREES if dataset.domain.piecewise_constant else _OF_OTHERS
    sizes = _OF_LARGE_ROWS if dataset.model.large else sizes if stated.reading else _OF_CALLS
    needed = sorted({min(size, len(dataset.rows)) for size in sizes})
    fits: list[Fit[Terms]] = []
    for group in in_turn(rivals, unstated):
        fits.append(infer(group, partial(sampled, stated), needed))
        if fits[-1].perfect:
            break
    # The later groups count only if confirmed: as the nearest, they would be a guess too many.
    best = max((fit for fit in fits if fit.confirmed), key=lambda fit: fit.equal, default=fits[0])
    if best.confirmed:
        return _approximately(_confirmed(best.rival, rivals[0].claim.label, unstated))
    # What a function is told in its query counts as stated.
    return _approximately(_unconfirmed(best, rivals, unstated)) if stated.bound else stated


def _confirmed(terms: Terms, default_label: int | None, unstated: set[str]) -> Terms:
    claim = replace(terms.claim, inferred=terms.claim.inferred or bool(unstated))
    terms = replace(terms, claim=claim)
    words = terms.in_words
    if claim.label != default_label:
        doubt = (
            f"the scores fit only another class than the default: they are {words}. If that is "
            f"meant, pass label={claim.label} (--label)"
        )
        return _doubting(terms.claiming(replace(claim, label=default_label)), {"class"}, doubt)
    if terms.settings.output is None and (multiple := _multiple(terms)):
        factor, output = multiple
        doubt = (
            f"the scores are of the margin, which is {factor:.4g} times the {output}, as where "
            "trees are summed and not averaged. If that is meant, pass output='margin'"
        )
        return _doubting(terms.claiming(replace(claim, output=output)), {"output"}, doubt)
    if claim.names_only and (guessed := unstated - {"class"}):
        # A claim near the right one gives the same names on most rows, so none is confirmed.
        doubt = (
            f"most rows have {words}, but not all. Names alone cannot confirm that: state it with "
            "suite=, output=, and game= or background="
        )
        return _doubting(terms, guessed, doubt)
    if "method" in unstated:
        doubt = (
            f"most rows' scores are {words}, but not all. If that is what they claim to be, pass "
            f"suite={claim.definition.name!r} (--suite)"
        )
        return _doubting(terms, {"method"}, doubt)
    return terms


def _unconfirmed(best: Fit[Terms], rivals: Sequence[Terms], unstated: set[str]) -> Terms:
    terms, opened = best.rival, unstated - {"class"}
    if "game" in opened and terms.data.n_outputs > 2:
        opened = set(unstated)  # With no true values, no other class could be ruled out.
    told = not terms.reading and not isinstance(terms.runner.function, ShapObject)
    if told and "game" not in opened:
        opened -= {"output"}  # A function is told it in its query.
    causes = []
    alike = (
        each for each in rivals if each is not terms and each.claim.output == terms.claim.output
    )
    for rival in (terms, *islice(alike, _DIAGNOSED_RIVALS)) if opened - {"method"} else ():
        causes.append(_cause(rival))
        if causes[-1] and causes[-1].name in _MOVED:
            terms, opened = rival, opened & {"method"}
            break
    doubt = _nothing_fits(replace(best, rival=terms), rivals, opened) if opened else ""
    if opened and (cause := next(filter(None, causes), None)):
        doubt += f". Likely cause, {cause.name}: {cause.advice.rstrip('.')}"
    claim = replace(terms.claim, method=None, inferred=bool(unstated))
    return _doubting(replace(terms, claim=claim), opened, doubt)


def _cause(terms: Terms) -> Cause | None:
    if terms.claim.top_k:
        return None
    trials = []
    for batch in sampled(terms, replace(terms, reading=terms.reading[-1:]), FRESH_CASES):
        for x, scores in zip(batch.rows, batch.scores, strict=True):
            case = batch.trial.case.at(x)
            trials.append(replace(batch.trial, case=case, explainer=Runner(None)))
            trials[-1].explainer.remember(case, Answer(scores))
    with suppress(FaithpropError):
        wrong = (each for each in trials if (found := Evidence.of(each)) and found.off)
        if first := next(wrong, None):
            return diagnose(first, trials, [*SUITES.values()])
    return None


@np.errstate(all="ignore")
def _multiple(terms: Terms) -> tuple[float, str] | None:
    """If the explained margin is several times what the model predicts: how many, and of what."""
    if terms.claim.output != "margin":
        return None
    dataset = terms.data
    output = "logit" if dataset.quantity.classes else "prediction"
    with suppress(FaithpropError):
        margins, values = values_of(dataset, "margin"), values_of(dataset, output)
        factor = float(np.nanmedian(margins / values))
        steady = np.allclose(margins, factor * values, rtol=1e-3, atol=1e-3 * margins.std())
        if factor > 1.5 and steady:
            return factor, output
    return None


def _nothing_fits(best: Fit[Terms], rivals: Sequence[Terms], opened: set[str]) -> str:
    claim, words = best.rival.claim, best.rival.in_words
    summed, steady = best.rank[1] > 0, best.miss <= claim.tolerance
    options = {
        "output": "output=",
        "game": "background= or game=",
        "method": "suite=, or if the sum is all they claim, select `completeness` alone",
    }
    remedy = f"To settle it, state {'; '.join(options[part] for part in options if part in opened)}"
    if summed:
        problem = "only the scores' sum is right"
        if best.summed < best.rows:
            problem += f", and that on {best.summed} of {best.rows} sampled rows"
    elif claim.definition.adds_up and steady and "game" in opened:
        problem, remedy = "the scores have a background of their own", _PASS_THE_BACKGROUND
    else:
        problem = (
            "the scores fit none of the model's outputs. Are they of these rows, in this order?"
        )
    outputs = dict.fromkeys(each.claim.output for each in rivals)
    games = dict.fromkeys(GAMES[each.claim.game] for each in rivals if claim.suite.games)
    tried = f"Tried: {', '.join([*outputs, *games, *(m.name for m in claim.suite.methods)])}"
    beyond = [f"Out of reach: {best.obstacle}"] if best.obstacle else []
    return ". ".join([problem, tried, f"Nearest: {words}", *beyond, remedy]).replace("?.", "?")


def _approximately(terms: Terms) -> Terms:
    """A method that is inexact by design is not wrong for that, unless it was given a bound."""
    explainer, claim = terms.runner.function, terms.claim
    if not isinstance(explainer, ShapObject):
        return terms
    terms = replace(terms, notes=(*terms.notes, *explainer.notes))
    if not explainer.bias or "tolerance" in terms.settings.model_fields_set or claim.open:
        return terms
    doubt = "the scores are inexact by design, by the errors shown. To bound them, pass tolerance="
    return _doubting(terms, {"approximation"}, doubt)
