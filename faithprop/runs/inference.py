"""What scores claim where the user has not said: which output, which class, and which game.

It is inferred once for a run, from a sample of the rows, and never overrides what was stated.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases.quantities import QUANTITIES
from faithprop.data.dataset import Dataset, spaced_indices
from faithprop.data.score_layouts import Reading
from faithprop.errors import FaithpropError
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Claim
from faithprop.runs.candidates import DIVIDED_ROWS, Candidate, Sample
from faithprop.settings import Settings
from faithprop.truth.shapley.divisions import Divisions

_OWN_BACKGROUND = (
    "the scores have a background of their own, which is neither the data nor the trees' training "
    "weights. Pass its rows as background= (--background), or pass the shap explainer itself"
)
_NO_KNOWN_BASELINE = (
    "the scores' baseline is not the data. If they have a background, pass its rows as background= "
    "(--background), or pass the shap explainer itself"
)
_NOTHING_FITS = (
    "the scores add up to none of the model's outputs. Are they of this model, and of these rows "
    "in this order? To see what is wrong, state output= and background= or game="
)
_ONLY_THE_SUM = (
    "only the scores' sum is right: they are neither Shapley values nor Integrated Gradients. "
    "If that is all they claim, select `completeness` alone"
)


@np.errstate(invalid="ignore")  # A saturated model has infinite log-odds, which fit nothing.
def inferred(
    given: Candidate, others: Sequence[Reading], settings: Settings, divisions: Divisions
) -> Candidate:
    """`given` has the defaults, and `others` are further ways to read the same scores."""
    samples = [Sample(each, divisions) for each in _outputs(given, others, settings)]
    has_bases = given.reading[-1].bases is not None and settings.top_k is None
    claimed = None
    if has_bases:
        # Base values say which output is meant, and need no background for it.
        chosen = max(samples, key=lambda sample: sample.agreement_with_bases)
        if chosen.agreement_with_bases[0] < len(chosen.rows) / 2:
            # Where the sums are off, the base values alone may still show the output and the game.
            claims = ((sample, sample.game_of_the_bases(settings)) for sample in samples)
            chosen, claimed = next((each for each in claims if each[1]), (chosen, None))
        samples = [chosen]
    fits = [fit for sample in samples for fit in sample.fits(settings)]
    best = max(fits, key=lambda fit: fit.rank, default=None)
    stated = settings.background is not None or settings.game is not None
    if best and (best.divided or best.summed):
        if best.divided or given.claim.suite.only_shapley:
            return replace(best.candidate, confirmed=best.divided > 0)
        return _doubting(best.candidate, _ONLY_THE_SUM, best.candidate.claim.game)
    if claimed:
        return claimed

    steady = max(samples, key=lambda sample: sample.steadiness)
    own_background = has_bases or steady.steadiness > 0.5
    known_output = own_background or settings.output is not None or len(samples) == 1
    nearest = [fit.candidate for fit in fits if fit.candidate.dataset.output == steady.output]
    if nearest and (stated or (known_output and not own_background)):
        if known_output:
            return nearest[0]
        # No output fits the stated baseline, so the scores are wrong for the nearest too.
        return min(fits, key=lambda fit: fit.miss).candidate
    doubt = _OWN_BACKGROUND if own_background else _NOTHING_FITS
    if steady.unreadable and given.dataset.domain.piecewise_constant:
        beyond = f"The tree-paths game is out of reach: {steady.unreadable}"
        doubt = f"{_NO_KNOWN_BASELINE if own_background else doubt}. {beyond}"
    return _doubting(steady.candidate, doubt, None)


def _doubting(candidate: Candidate, doubt: str, game: str | None) -> Candidate:
    return replace(candidate, claim=replace(candidate.claim, doubt=doubt, game=game))


def _outputs(
    given: Candidate, others: Sequence[Reading], settings: Settings
) -> Iterator[Candidate]:
    """Each output and class that the scores could explain, the default first."""
    dataset, labels = given.dataset, [given.dataset.label]
    if dataset.label is None and given.reading[-1].label is None:
        labels += range(dataset.n_outputs)
    elif settings.label is None and dataset.n_outputs == 2 and _shows_its_class(given.reading):
        labels.append(0)
    seen: list[Floats] = []
    for output in (
        [settings.output] if settings.output else dict.fromkeys([dataset.output, *QUANTITIES])
    ):
        with suppress(FaithpropError):
            explained = dataset.explaining(output)
            # A binary model's margin is often its logit, and a regressor's its prediction.
            values = explained.quantity.values(dataset.model, dataset.sample, dataset.n_outputs - 1)
            if not any(
                np.allclose(values, each, rtol=1e-5, atol=1e-5 * each.std()) for each in seen
            ):
                seen.append(values)
                claim = replace(given.claim, output=output)
                for reading, label in product([given.reading, *others], labels):
                    yield Candidate(replace(explained, label=label), claim, reading)


def _shows_its_class(reading: Reading) -> bool:
    """Without base values, the first of two classes cannot be told from lost signs."""
    return len(reading) == 1 and reading[0].bases is not None


def output_explained(dataset: Dataset, claim: Claim, explainer: Runner) -> Dataset:
    """For an explainer that takes our background but keeps to its own output, as TreeSHAP does."""
    rows, hits = spaced_indices(len(dataset.rows), DIVIDED_ROWS), {}
    for output in dict.fromkeys([dataset.output, *QUANTITIES]):
        with suppress(FaithpropError):
            explained, count = dataset.explaining(output), 0
            for row in rows.tolist():
                scores = explainer.explain(dataset.case_at(row))
                miss = abs(scores.sum() - explained.case_at(row).change_from_background)
                count += bool(miss < claim.tolerance * np.abs(scores).max())
            hits[output] = count
    best = max(hits, key=hits.__getitem__, default=dataset.output)
    return dataset.explaining(best) if hits.get(best, 0) > len(rows) / 2 else dataset
