"""What scores claim where the user has not said: which output, which class, and which game.

It is inferred once for a run, from a sample of the rows, and never overrides what was stated.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, product

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.cases.quantities import QUANTITIES
from faithprop.data.dataset import Dataset, spaced_indices
from faithprop.data.score_layouts import Layer, Reading
from faithprop.errors import FaithpropError, Unsupported
from faithprop.judging.claims import rounding_allowance
from faithprop.judging.explainer import CheckedExplainer
from faithprop.judging.shares import Owed
from faithprop.judging.trial import Standard, Trial
from faithprop.settings import Settings
from faithprop.truth.shapley.divisions import Divisions

SAMPLE_ROWS = 64
"""Enough to see a claim that only one row in ten meets."""
_DIVIDED_ROWS = 6  # whose true values are worked out for each candidate
_LARGEST_IMPLIED_BACKGROUND = 5_000  # Each row's truth costs a pass over its background.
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


@dataclass(frozen=True)
class Candidate:
    dataset: Dataset
    standard: Standard
    reading: Reading
    confirmed: bool = False
    """Whether some rows' scores were found to be its true values."""


@dataclass(frozen=True)
class _Fit:
    """How well a candidate accounts for the sample. Counts are of rows."""

    candidate: Candidate
    divided: int
    summed: int
    miss: float
    """The median error of a row's worst score, as a share of its largest."""

    @property
    def rank(self) -> tuple[int, int, float]:
        return self.divided, self.summed, -self.miss


def inferred(
    given: Candidate, others: Sequence[Reading], settings: Settings, divisions: Divisions
) -> Candidate:
    """`given` has the defaults, and `others` are further ways to read the same scores."""
    samples = [_Sample(each, divisions) for each in _outputs(given, others, settings)]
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
        if best.divided or given.standard.suite.only_shapley:
            return replace(best.candidate, confirmed=best.divided > 0)
        return _doubting(best.candidate, _ONLY_THE_SUM, best.candidate.standard.game)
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
    if steady.unreadable and given.dataset.domain.stepwise:
        beyond = f"The tree-paths game is out of reach: {steady.unreadable}"
        doubt = f"{_NO_KNOWN_BASELINE if own_background else doubt}. {beyond}"
    return _doubting(steady.candidate, doubt, None)


def _doubting(candidate: Candidate, doubt: str, game: str | None) -> Candidate:
    return replace(candidate, standard=replace(candidate.standard, doubt=doubt, game=game))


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
                standard = replace(given.standard, output=output)
                for reading, label in product([given.reading, *others], labels):
                    yield Candidate(replace(explained, label=label), standard, reading)


def _shows_its_class(reading: Reading) -> bool:
    """Without base values, the first of two classes cannot be told from lost signs."""
    return len(reading) == 1 and reading[0].bases is not None


def output_explained(dataset: Dataset, standard: Standard, explainer: CheckedExplainer) -> Dataset:
    """For an explainer that takes our background but keeps to its own output, as TreeSHAP does."""
    rows, hits = spaced_indices(len(dataset.rows), _DIVIDED_ROWS), {}
    for output in dict.fromkeys([dataset.output, *QUANTITIES]):
        with suppress(FaithpropError):
            explained, count = dataset.explaining(output), 0
            for row in rows.tolist():
                scores = explainer.explain(dataset.case_at(row))
                miss = abs(scores.sum() - explained.case_at(row).change_from_background)
                count += bool(miss < standard.tolerance * np.abs(scores).max())
            hits[output] = count
    best = max(hits, key=hits.__getitem__, default=dataset.output)
    return dataset.explaining(best) if hits.get(best, 0) > len(rows) / 2 else dataset


class _Sample:
    """Some rows' scores, beside one output of one class."""

    def __init__(self, candidate: Candidate, divisions: Divisions) -> None:
        dataset, layer = candidate.dataset, candidate.reading[-1]
        self.candidate, self.divisions, self.output = candidate, divisions, dataset.output
        scored = np.flatnonzero(np.isfinite(layer.scores).all(axis=1))
        self.rows = scored[spaced_indices(len(scored), SAMPLE_ROWS)]
        self.layer: Layer = layer.of_rows(self.rows)
        inputs = dataset.rows[self.rows]
        labels = dataset.labels(dataset.model.outputs(inputs))
        self.labels = labels if layer.label is None else np.full_like(labels, layer.label)
        values = dataset.quantity.values(dataset.model, inputs, self.labels)
        self.offsets = values - self.layer.scores.sum(axis=1)
        """The base value that each row implies."""
        self.largest = np.abs(self.layer.scores).max(axis=1)
        self.rounding = rounding_allowance(
            self._trial(replace(candidate, standard=replace(candidate.standard, game=None)), 0)
        )
        self.margins = self.rounding + candidate.standard.tolerance * self.largest
        if not np.isfinite(self.rounding):
            self.margins = np.full(len(self.rows), -1.0)  # Nothing fits infinite log-odds.
        self.unreadable = ""

    def _trial(self, candidate: Candidate, index: int) -> Trial:
        case = candidate.dataset.case_at(int(self.rows[index]), label=int(self.labels[index]))
        return Trial(case, CheckedExplainer(None), candidate.standard, divisions=self.divisions)

    @property
    def agreement_with_bases(self) -> tuple[int, float]:
        assert self.layer.bases is not None
        misses = np.nan_to_num(np.abs(self.offsets - self.layer.bases), nan=np.inf)
        return int((misses <= self.margins).sum()), -float(np.median(misses))

    def game_of_the_bases(self, settings: Settings) -> Candidate | None:
        assert self.layer.bases is not None
        for candidate in self._games(settings):
            if abs(self._trial(candidate, 0).base - self.layer.bases[0]) <= self.rounding < np.inf:
                return candidate
        return None

    @property
    def steadiness(self) -> float:
        """The share of rows that imply the same base as another of their class, whatever it is."""
        gaps = np.abs(self.offsets[:, None] - self.offsets)
        alike = (gaps <= self.margins[:, None]) & (self.labels[:, None] == self.labels)
        peers = (self.labels[:, None] == self.labels).sum(axis=1)
        return float(np.mean(alike.sum(axis=1) > peers / 2)) if self.largest.any() else 0.0

    def fits(self, settings: Settings) -> Iterator[_Fit]:
        for candidate in chain.from_iterable(map(self._variants, self._games(settings))):
            try:
                trials = [self._trial(candidate, index) for index in range(len(self.rows))]
                bases = {trial.case.label: trial for trial in trials}
                bases_of = {label: trial.division().base for label, trial in bases.items()}
            except Unsupported as reason:
                self.unreadable = str(reason)
                continue
            misses = self.offsets - [bases_of[label] for label in self.labels]
            fit = self._fit(candidate, trials, np.abs(misses) <= self.margins, misses)
            yield fit
            if fit.summed and not fit.divided and not candidate.standard.suite.only_shapley:
                paths = replace(candidate.standard, along_paths=True)
                if candidate.standard.game == "background":
                    trials = [replace(trial, standard=paths) for trial in trials]
                    yield self._fit(
                        replace(candidate, standard=paths),
                        trials,
                        np.abs(misses) <= self.margins,
                        misses,
                    )

    def _games(self, settings: Settings) -> Iterator[Candidate]:
        dataset, standard = self.candidate.dataset, self.candidate.standard
        game = settings.game or ("background" if settings.background is not None else None)
        if game != "background":
            yield replace(self.candidate, standard=replace(standard, game="tree-paths"))
        if game != "tree-paths" and dataset.background_rows is None:
            yield self.candidate
        elif game != "tree-paths" and len(dataset.rows) <= _LARGEST_IMPLIED_BACKGROUND:
            itself = replace(dataset, background=dataset.rows, background_rows=dataset.positions)
            yield replace(self.candidate, dataset=itself)

    def _variants(self, candidate: Candidate) -> Iterator[Candidate]:
        standard = candidate.standard
        for variant in self.divisions.variants(self._trial(candidate, 0).case, standard.game or ""):
            yield replace(candidate, standard=replace(standard, variant=variant))

    def _fit(
        self, candidate: Candidate, trials: list[Trial], summed: Flags, misses: Floats
    ) -> _Fit:
        standard, relative = candidate.standard, np.abs(misses) / (self.largest + self.rounding)
        if not (summed.any() or standard.top_k):
            return _Fit(candidate, 0, 0, float(np.nan_to_num(np.median(relative), nan=np.inf)))
        errors, divided = [], 0
        chosen = np.arange(len(trials)) if standard.top_k else np.flatnonzero(summed)
        with suppress(Unsupported):
            for index in chosen[spaced_indices(len(chosen), _DIVIDED_ROWS)]:
                trial, scores = trials[index], self.layer.scores[[index]]
                limits = standard.top_k, standard.tolerance, self.rounding
                owed = Owed.of(trial.division(any_kind=True), trial.case.x[None], scores, *limits)
                excess = np.abs(scores - owed.values) - owed.errors
                telling = self.largest[index] > self.margins[index] and not owed.coarse[0]
                divided += int(telling and excess.max() <= self.margins[index])
                # Scores on the wrong features still show which game they are from.
                error = min(excess.max(), np.abs(np.sort(scores) - np.sort(owed.values)).max())
                errors.append(error / (self.largest[index] + self.rounding))
        # Another background's mean may lie within the tolerance by chance, but not within rounding.
        near = misses[summed] if summed.any() else np.array([np.inf])
        with np.errstate(invalid="ignore"):
            centre = np.median(near)
            identical = abs(centre) <= self.rounding + 3 * np.median(np.abs(near - centre))
        count = int(summed.sum()) if (divided or (identical and summed.mean() > 0.5)) else 0
        if not standard.suite.only_shapley and divided <= len(errors) / 2:
            divided = 0  # On simple rows every fair division gives the same scores.
        return _Fit(candidate, divided, count, float(np.median(errors or [np.inf])))
