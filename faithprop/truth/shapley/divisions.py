"""The known ways to divide a prediction among the features, behind one interface."""

from abc import ABC, abstractmethod
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.cases import Case
from faithprop.errors import Unsupported
from faithprop.models.trees import Ensemble, agreement
from faithprop.truth.shapley.paths import path_integrals
from faithprop.truth.shapley.sampling import estimate
from faithprop.truth.shapley.trees import TreeTruth

GAMES = ("background", "tree-paths")
_WORTH_SCREENING = 256  # rows; for fewer, the screen's tables cost more than all the values
_REMEMBERED = 64  # divisions: one for each class and output that an inference tries


class Shares(NamedTuple):
    values: Floats
    errors: Floats
    """The true values lie within these of `values`, apart from rounding."""
    resolution: Floats
    """For each row, the smallest error in a score that would have been noticed."""


class Division(ABC):
    """Of one model's quantity for one class, against one baseline."""

    base: float
    rounding: float = 0.0
    """What the model's own arithmetic may add to a value."""

    @abstractmethod
    def shares(self, rows: Floats, scores: Floats, tolerance: float, allowance: float) -> Shares:
        """`scores` only say where sampling should look harder. NaN stands for none given."""

    def clears(self, rows: Floats, scores: Floats, margins: Floats) -> Flags:
        """Rows whose scores are all within their margin, as far as a cheap test can tell."""
        return np.zeros(len(rows), dtype=bool)

    def exact(self, row: Floats, feature: int) -> Fraction | None:
        return None


class OfValues(Division):
    """Shapley values of any model: enumerated, or sampled with error bars."""

    def __init__(self, case: Case, rows_in_run: int) -> None:
        self._case, self._rows_in_run = case, rows_in_run
        with np.errstate(invalid="ignore"):  # log-odds can be infinite
            self.base = float(case.background_values.mean())

    def shares(self, rows: Floats, scores: Floats, tolerance: float, allowance: float) -> Shares:
        model, background, found = self._case.values, self._case.background, []
        for x, given in zip(rows, scores, strict=True):
            if (absent := np.isnan(given)).any():
                first = estimate(model, x, background, np.nan_to_num(given), budget=0)
                given = np.where(absent, first.values, given)
            found.append(
                estimate(
                    model,
                    x,
                    background,
                    given,
                    tolerance=tolerance,
                    allowance=allowance,
                    rows_in_run=self._rows_in_run,
                )
            )
        values, errors = np.array([(each.values, each.errors) for each in found]).swapaxes(0, 1)
        # Sampling stops at the first wrong score, and then says nothing of the others.
        reached = [np.inf if each.wrong.any() else each.resolution for each in found]
        return Shares(values, errors, np.where(errors.any(axis=1), reached, 0))


class OfTrees(Division):
    """Shapley values from the model's trees, which give its own values wherever that was tried."""

    def __init__(self, case: Case, trees: Ensemble, rounding: float, game: str, rows: int) -> None:
        self._case, self._trees, self.rounding = case, trees, rounding
        self._truth = TreeTruth(trees, case.background if game == "background" else None)
        self._fallback = OfValues(case, rows) if game == "background" else None
        self.base = float(self._truth.base)

    def clears(self, rows: Floats, scores: Floats, margins: Floats) -> Flags:
        if len(rows) < _WORTH_SCREENING:
            return super().clears(rows, scores, margins)
        return np.asarray(self._truth.misses(rows, scores) <= margins)

    def shares(self, rows: Floats, scores: Floats, tolerance: float, allowance: float) -> Shares:
        values = self._truth.values(rows)
        shares = Shares(values, np.zeros_like(values), np.zeros(len(rows)))
        # No row is accused on the word of trees that miss the model's own value there.
        misread = np.abs(self._trees(rows)[:, 0] - self._case.values(rows)) > allowance
        if misread.any() and self._fallback:
            others = self._fallback.shares(rows[misread], scores[misread], tolerance, allowance)
            for whole, part in zip(shares, others, strict=True):
                whole[misread] = part
        elif misread.any():
            shares.errors[misread] = shares.resolution[misread] = np.inf
        return shares

    def exact(self, row: Floats, feature: int) -> Fraction | None:
        read = abs(self._trees(row[None])[0, 0] - self._case.values(row[None])[0]) <= self.rounding
        return self._truth.exact(row, feature) if read else None


class AlongPaths(OfValues):
    """Integrated Gradients."""

    def shares(self, rows: Floats, scores: Floats, tolerance: float, allowance: float) -> Shares:
        values, errors = np.array([path_integrals(self._case, x) for x in rows]).swapaxes(0, 1)
        return Shares(values, errors, errors.max(axis=1))


class Divisions:
    """The divisions of one run. Trees are read, confirmed and tabulated once."""

    def __init__(self, sample: Floats | None = None, rows_in_run: int = 1_000) -> None:
        """Trees are confirmed on `sample`. Error bars widen with the rows that could err."""
        self._sample, self._rows_in_run = sample, rows_in_run
        self._known: dict[tuple[object, ...], Division | Unsupported] = {}

    def of(self, case: Case, game: str, *, along_paths: bool = False) -> Division:
        """Raises `Unsupported` if the model has no such division."""
        background = case.background.tobytes() if game == "background" else None
        key = case.model, case.output, case.label, background, along_paths
        if key not in self._known:
            if len(self._known) == _REMEMBERED:
                del self._known[next(iter(self._known))]
            try:
                self._known[key] = self._built(case, game, along_paths)
            except Unsupported as reason:
                self._known[key] = reason
        if isinstance(known := self._known[key], Unsupported):
            raise known.with_traceback(None)
        return known

    def rounding(self, case: Case, game: str | None) -> float:
        """The model's own. It is the same for every background, so any division tells it."""
        for (model, output, label, *_), known in self._known.items():
            if (model, output, label) == (case.model, case.output, case.label) and isinstance(
                known, OfTrees
            ):
                return known.rounding
        return self.of(case, game or "tree-paths").rounding

    def _built(self, case: Case, game: str, along_paths: bool) -> Division:
        if along_paths:
            return AlongPaths(case, self._rows_in_run)
        if game == "tree-paths":
            return self._of_trees(case, game)
        # A generated model is small enough to enumerate, which needs no reading.
        with suppress(Unsupported):
            if not case.generated:
                return self._of_trees(case, game)
        return OfValues(case, self._rows_in_run)

    def _of_trees(self, case: Case, game: str) -> Division:
        trees = _of_class(case.model.ensemble(case.domain.levels), case)
        rows = np.vstack([case.x, case.background if self._sample is None else self._sample])
        try:
            (rounding,) = agreement(
                trees, lambda at: case.values(at)[:, None], rows, case.background
            )
        except Unsupported as reason:
            raise Unsupported(
                f"the trees as read do not add up to {case.title}: {reason}"
            ) from None
        return OfTrees(case, trees, float(rounding), game, self._rows_in_run)


def _of_class(trees: Ensemble, case: Case) -> Ensemble:
    """Two classes may share one sum, which is then the second's."""
    if trees.outputs > 1:
        return trees.of_output(case.label)
    return (
        trees.negated()
        if case.label == 0 and case.model.outputs(case.x[None]).shape[1] == 2
        else trees
    )
