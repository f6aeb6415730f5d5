"""One claim that scores could make, and how well a sample of the rows bears it out."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.data.dataset import Dataset, spaced_indices
from faithprop.data.score_layouts import Layer, Reading
from faithprop.errors import Unsupported
from faithprop.judging.equations import absolute_tolerance
from faithprop.judging.runner import Runner
from faithprop.judging.shares import Owed
from faithprop.judging.trial import Claim, Trial
from faithprop.settings import Settings
from faithprop.truth.shapley.divisions import Divisions

SAMPLE_ROWS = 64
"""Enough to see a claim that only one row in ten meets."""
DIVIDED_ROWS = 6  # whose true values are worked out for each candidate
_LARGEST_IMPLIED_BACKGROUND = 5_000  # Each row's truth costs a pass over its background.


@dataclass(frozen=True)
class Candidate:
    dataset: Dataset
    claim: Claim
    reading: Reading
    confirmed: bool = False
    """Whether some rows' scores were found to be its true values."""


@dataclass(frozen=True)
class Fit:
    """How well a candidate accounts for the sample. Counts are of rows."""

    candidate: Candidate
    divided: int
    summed: int
    miss: float
    """The median error of a row's worst score, as a share of its largest."""

    @property
    def rank(self) -> tuple[int, int, float]:
        return self.divided, self.summed, -self.miss


class Sample:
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
        self.rounding = absolute_tolerance(
            self._trial(replace(candidate, claim=replace(candidate.claim, game=None)), 0)
        )
        self.margins = self.rounding + candidate.claim.tolerance * self.largest
        if not np.isfinite(self.rounding):
            self.margins = np.full(len(self.rows), -1.0)  # Nothing fits infinite log-odds.
        self.unreadable = ""

    def _trial(self, candidate: Candidate, index: int) -> Trial:
        case = candidate.dataset.case_at(int(self.rows[index]), label=int(self.labels[index]))
        return Trial(case, Runner(None), candidate.claim, divisions=self.divisions)

    @property
    def agreement_with_bases(self) -> tuple[int, float]:
        assert self.layer.bases is not None
        misses = np.fmin(np.abs(self.offsets - self.layer.bases), np.inf)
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

    def fits(self, settings: Settings) -> Iterator[Fit]:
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
            if fit.summed and not fit.divided and not candidate.claim.suite.only_shapley:
                paths = replace(candidate.claim, along_paths=True)
                if candidate.claim.game == "background":
                    trials = [replace(trial, claim=paths) for trial in trials]
                    yield self._fit(
                        replace(candidate, claim=paths),
                        trials,
                        np.abs(misses) <= self.margins,
                        misses,
                    )

    def _games(self, settings: Settings) -> Iterator[Candidate]:
        dataset, claim = self.candidate.dataset, self.candidate.claim
        game = settings.game or ("background" if settings.background is not None else None)
        if game != "background":
            yield replace(self.candidate, claim=replace(claim, game="tree-paths"))
        if game != "tree-paths" and dataset.background_rows is None:
            yield self.candidate
        elif game != "tree-paths" and len(dataset.rows) <= _LARGEST_IMPLIED_BACKGROUND:
            itself = replace(dataset, background=dataset.rows, background_rows=dataset.positions)
            yield replace(self.candidate, dataset=itself)

    def _variants(self, candidate: Candidate) -> Iterator[Candidate]:
        claim = candidate.claim
        for variant in self.divisions.variants(self._trial(candidate, 0).case, claim.game or ""):
            yield replace(candidate, claim=replace(claim, variant=variant))

    def _fit(self, candidate: Candidate, trials: list[Trial], summed: Flags, misses: Floats) -> Fit:
        claim, relative = candidate.claim, np.abs(misses) / (self.largest + self.rounding)
        if not (summed.any() or claim.top_k):
            return Fit(candidate, 0, 0, float(np.fmin(np.median(relative), np.inf)))
        errors, divided = [], 0
        chosen = np.arange(len(trials)) if claim.top_k else np.flatnonzero(summed)
        with suppress(Unsupported):
            for index in chosen[spaced_indices(len(chosen), DIVIDED_ROWS)]:
                trial, scores = trials[index], self.layer.scores[[index]]
                limits = claim.top_k, claim.tolerance, self.rounding
                owed = Owed.of(trial.division(any_kind=True), trial.case.x[None], scores, *limits)
                excess = np.abs(scores - owed.values) - owed.errors
                informative = self.largest[index] > self.margins[index] and not owed.coarse[0]
                divided += int(informative and excess.max() <= self.margins[index])
                # Scores on the wrong features still show which game they are from.
                error = min(excess.max(), np.abs(np.sort(scores) - np.sort(owed.values)).max())
                errors.append(error / (self.largest[index] + self.rounding))
        # Another background's mean may lie within the tolerance by chance, but not within rounding.
        near = misses[summed] if summed.any() else np.array([np.inf])
        centre = np.median(near)
        identical = abs(centre) <= self.rounding + 3 * np.median(np.abs(near - centre))
        count = int(summed.sum()) if (divided or (identical and summed.mean() > 0.5)) else 0
        if not claim.suite.only_shapley and divided <= len(errors) / 2:
            divided = 0  # On simple rows every fair division gives the same scores.
        return Fit(candidate, divided, count, float(np.median(errors or [np.inf])))
