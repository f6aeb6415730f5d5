"""The claims that scores on the user's model could make, and the rows on which to try them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.cases.quantities import QUANTITIES
from faithprop.data.dataset import Dataset, spaced_indices
from faithprop.errors import FaithpropError, Unsupported
from faithprop.explainers.shap_objects import ShapObject
from faithprop.judging.claim import GAMES
from faithprop.judging.compare import Batch
from faithprop.judging.tolerance import last_digit
from faithprop.runs.terms import Terms

_LARGEST_IMPLIED_BACKGROUND = 5_000  # Each row's true values cost a pass over its background.
_SAMPLED_CLASSES, _MOST_CLASSES = 3, 20


def unstated_parts(terms: Terms) -> set[str]:
    """The parts that nobody stated, and of which the model has more than one."""
    settings, suite, dataset = terms.settings, terms.claim.suite, terms.data
    classes = dataset.quantity.classes
    told = len(terms.reading) > 1 or settings.label is not None or not terms.reading
    game_told = settings.game == "tree-paths" or "background" not in suite.games
    # Trees add up to one output, and only that has a path-dependent game.
    output_told = settings.output or _said_output(terms) or terms.claim.game == "tree-paths"
    parts = {
        "output": not output_told and (classes or len(_outputs(terms)) > 1),
        "class": classes and not told,
        "game": terms.bound and settings.background is None and not game_told,
        "method": bool(suite.methods)
        and (
            not dataset.model.large
            or any(each.about == "attributions" for each in terms.properties)
        ),
    }
    return {part for part, is_open in parts.items() if is_open}


def _said_output(terms: Terms) -> str | None:
    explainer, dataset = terms.runner.function, terms.data
    if isinstance(explainer, ShapObject):
        for output in explainer.outputs(dataset.model):
            with suppress(FaithpropError):
                said = dataset.explaining(output).output
                # Most regressors' margin is their prediction, and goes by that name.
                same = _alike(values_of(dataset, said), values_of(dataset, dataset.output))
                return dataset.output if same else said
    return None


def values_of(dataset: Dataset, output: str) -> Floats:
    explained = dataset if output == dataset.output else dataset.explaining(output)
    return explained.quantity.values(dataset.model, dataset.sample, dataset.n_outputs - 1)


def _outputs(terms: Terms) -> dict[str, Floats]:
    """The default first. A binary model's margin is often its logit, and counts once."""
    found: dict[str, Floats] = {}
    for output in dict.fromkeys([terms.data.output, *QUANTITIES]):
        with suppress(FaithpropError):
            values = values_of(terms.data, output)
            if not any(_alike(values, each) for each in found.values()):
                found[output] = values
    return found


@np.errstate(invalid="ignore")  # log-odds can be infinite
def _alike(values: Floats, others: Floats) -> bool:
    return np.allclose(values, others, rtol=1e-5, atol=1e-5 * others.std())


def rivals_of(terms: Terms) -> Iterator[Terms]:
    settings, claim, dataset = terms.settings, terms.claim, terms.data
    said = settings.output or _said_output(terms)
    games = [claim.game]
    if terms.bound and settings.game is None and settings.background is None:
        games = [game for game in reversed(GAMES) if game in claim.suite.games] or games
    itself = terms.bound and len(dataset.rows) <= _LARGEST_IMPLIED_BACKGROUND
    itself &= dataset.background_rows is not None
    for output, game in product([said] if said else _outputs(terms), games):
        own = itself and game == "background" and bool(claim.suite.games)
        rival = terms.claiming(replace(claim, output=output, game=game, against_all_rows=own))
        variants = [claim.variant]
        with suppress(Unsupported):
            if "tree-paths" in claim.suite.games and dataset.domain.piecewise_constant:
                variants = terms.references.trees(rival.trial(0).case).variants(game)
                variants = variants if terms.bound else variants[:1]
        for variant in variants:
            inferred = claim.inferred or bool(variant)
            yield replace(rival, claim=replace(rival.claim, variant=variant, inferred=inferred))


def in_turn(rivals: Sequence[Terms], unstated: set[str]) -> Iterator[list[Terms]]:
    """Each known method, and then the other classes."""
    claim, dataset = rivals[0].claim, rivals[0].data
    if not claim.suite.methods:
        yield list(rivals)
    for method in claim.suite.methods:
        if playing := [each for each in rivals if each.claim.game in method.games]:
            yield [replace(each, claim=replace(each.claim, method=method)) for each in playing]
    if "class" in unstated and not dataset.model.large:
        labels = [label for label in range(dataset.n_outputs) if label != claim.label]
        pairs = product(labels[:_MOST_CLASSES], rivals)
        yield [each.claiming(replace(each.claim, label=label)) for label, each in pairs]


def sampled(stated: Terms, rival: Terms, size: int) -> Iterator[Batch]:
    dataset = rival.data
    rows = _spread_rows(dataset, size)
    if not rival.reading:
        for row in rows.tolist():
            try:
                batch = Batch.of(stated.trial(row))
            except FaithpropError:
                continue
            yield replace(batch, trial=rival.trial(row, batch.trial.case.label))
    for layer in (rival.reading[i] for i in spaced_indices(len(rival.reading), _SAMPLED_CLASSES)):
        scored = rows[np.isfinite(layer.scores[rows]).all(axis=1)]
        if not len(scored):
            continue
        labels = replace(dataset.part(scored), models=dataset.models).labels()
        labels = labels if layer.label is None else np.full_like(labels, layer.label)
        stored_to = 0 if rival.claim.names_only else last_digit(layer.scores[scored])
        batches = np.arange(len(scored)) if dataset.models else labels
        for batch in np.unique(batches):
            own, label = scored[batches == batch], int(labels[batches == batch][0])
            trial, bases = rival.trial(int(own[0]), label), np.full(len(own), np.nan)
            given = layer.of_rows(own)
            yield Batch(trial, dataset.rows[own], given.scores, bases, stored_to, given.ranks)


def _spread_rows(dataset: Dataset, size: int) -> Ints:
    """With a row of each predicted class, where one class for all would differ from that."""
    rows = spaced_indices(len(dataset.rows), size)
    if dataset.n_outputs <= 2 or dataset.model.large:
        return rows
    pool = spaced_indices(len(dataset.rows), _LARGEST_IMPLIED_BACKGROUND)
    predicted = dataset.model.outputs(dataset.rows[pool]).argmax(axis=1)
    _, firsts = np.unique(predicted, return_index=True)
    return np.union1d(rows, pool[firsts[:_SAMPLED_CLASSES]])
