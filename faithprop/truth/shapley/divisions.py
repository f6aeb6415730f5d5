"""The known ways to divide a prediction among the features, behind one interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.cases import Case
from faithprop.data import digests
from faithprop.errors import Unsupported
from faithprop.truth.shapley.of_models import Trees, Variant
from faithprop.truth.shapley.paths import path_integrals
from faithprop.truth.shapley.sampling import estimate, rough_estimate

T = TypeVar("T")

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
    def shares(self, rows: Floats, scores: Floats, tolerance: float, atol: float) -> Shares:
        """`scores` only say where sampling should look harder. NaN stands for none given."""

    def rough_estimate(self, x: Floats) -> tuple[Floats, Floats]:
        """One row's values and how far off they may well be, at the least cost. For diagnoses."""
        shares = self.shares(x[None], np.full((1, len(x)), np.nan), 0, 0)
        return shares.values[0], shares.errors[0]

    def clears(self, rows: Floats, scores: Floats, margins: Floats) -> Flags:
        """Rows whose scores are all within their margin, as far as a cheap test can tell."""
        return np.zeros(len(rows), dtype=bool)

    def exact(self, row: Floats, feature: int) -> Fraction | None:
        return None


class OfValues(Division):
    """Shapley values of any model: enumerated, or sampled with error bars."""

    def __init__(self, case: Case, rows_in_run: int) -> None:
        self._case, self._rows_in_run = case, rows_in_run
        self._estimated: dict[bytes, tuple[Floats, Floats]] = {}
        with np.errstate(invalid="ignore"):  # log-odds can be infinite
            self.base = float(case.background_values.mean())

    def shares(self, rows: Floats, scores: Floats, tolerance: float, atol: float) -> Shares:
        model, background, found = self._case.values, self._case.background, []
        for x, given in zip(rows, scores, strict=True):
            if (absent := np.isnan(given)).any():
                given = np.where(absent, self.rough_estimate(x)[0], given)
            found.append(
                estimate(
                    model,
                    x,
                    background,
                    given,
                    tolerance=tolerance,
                    atol=atol,
                    rows_in_run=self._rows_in_run,
                )
            )
        values, errors = np.array([(each.values, each.errors) for each in found]).swapaxes(0, 1)
        # Sampling stops at the first wrong score, and then says nothing of the others.
        reached = [np.inf if each.wrong.any() else each.resolution for each in found]
        return Shares(values, errors, np.where(errors.any(axis=1), reached, 0))

    def rough_estimate(self, x: Floats) -> tuple[Floats, Floats]:
        if (key := x.tobytes()) not in self._estimated:
            if len(self._estimated) == _REMEMBERED:
                self._estimated.clear()
            self._estimated[key] = rough_estimate(self._case.values, x, self._case.background)
        return self._estimated[key]


class OfTrees(Division):
    """Shapley values from the model's trees, which give its own values wherever that was tried."""

    def __init__(self, case: Case, trees: Trees, game: str, variant: Variant, rows: int) -> None:
        self._case, self.trees, self._game, self._variant = case, trees, game, variant
        background = case.background if game == "background" else None
        self._truth = trees.truth(background, variant, case.n_features)
        self._rows_in_run = rows
        self.base, self.rounding = float(self._truth.base), trees.rounding

    def changed(self, trees: Trees | None = None, background: Floats | None = None) -> "OfTrees":
        """For a diagnosis, the same with other trees or against other rows."""
        case, game = self._case, self._game if background is None else "background"
        case = case if background is None else replace(case, background=background)
        return OfTrees(case, trees or self.trees, game, self._variant, 1)

    def values(self, rows: Floats) -> Floats:
        return self._truth.values(self.trees.encoded(rows))

    def rough_estimate(self, x: Floats) -> tuple[Floats, Floats]:
        return self.values(x[None])[0], np.zeros(len(x))

    def clears(self, rows: Floats, scores: Floats, margins: Floats) -> Flags:
        if len(rows) < _WORTH_SCREENING:
            return super().clears(rows, scores, margins)
        return np.asarray(self._truth.misses(self.trees.encoded(rows), scores) <= margins)

    def shares(self, rows: Floats, scores: Floats, tolerance: float, atol: float) -> Shares:
        values = self.values(rows)
        shares = Shares(values, np.zeros_like(values), np.zeros(len(rows)))
        # No row is accused on the word of trees that miss the model's own value there.
        misses = np.abs(self.base + values.sum(axis=1) - self._case.values(rows))
        misread = misses > max(atol, self.rounding)
        if misread.any() and self._game == "background" and not self._variant:
            fallback = OfValues(self._case, self._rows_in_run)
            others = fallback.shares(rows[misread], scores[misread], tolerance, atol)
            for whole, part in zip(shares, others, strict=True):
                whole[misread] = part
        elif misread.any():
            shares.errors[misread] = shares.resolution[misread] = np.inf
        return shares

    def exact(self, row: Floats, feature: int) -> Fraction | None:
        inner = self.trees.encoded(row[None])
        miss = self.trees.ensemble(inner)[0, 0] - self._case.values(row[None])[0]
        return self._truth.exact(inner[0], feature) if abs(miss) <= self.rounding else None


class AlongPaths(OfValues):
    """Integrated Gradients."""

    rough_estimate = Division.rough_estimate

    def shares(self, rows: Floats, scores: Floats, tolerance: float, atol: float) -> Shares:
        values, errors = np.array([path_integrals(self._case, x) for x in rows]).swapaxes(0, 1)
        return Shares(values, errors, errors.max(axis=1))


class Divisions:
    """The divisions of one run. Trees are read, confirmed and tabulated once."""

    def __init__(self, sample: Floats | None = None, rows_in_run: int = 1_000) -> None:
        """Trees are confirmed on `sample`. Error bars widen with the rows that could err."""
        self._sample, self._rows_in_run = sample, rows_in_run
        self._known: dict[tuple[object, ...], Division | Unsupported] = {}
        self._trees: dict[tuple[object, ...], Trees | Unsupported] = {}

    def of(
        self, case: Case, game: str, *, along_paths: bool = False, variant: Variant = ()
    ) -> Division:
        """Raises `Unsupported` if the model has no such division."""
        background = digests.of_numbers(case.background) if game == "background" else None
        key = case.model, case.output, case.label, background, along_paths, variant
        return _remembered(self._known, key, lambda: self._built(case, game, along_paths, variant))

    def trees(self, case: Case) -> Trees:
        """They are confirmed once, with the first background. Each accused row is tried again."""
        sample = case.background if self._sample is None else self._sample
        key = case.model, case.output, case.label
        return _remembered(self._trees, key, lambda: Trees.of(case, sample))

    def variants(self, case: Case, game: str) -> list[Variant]:
        with suppress(Unsupported):
            return self.trees(case).variants(game)
        return [()]

    def rounding(self, case: Case) -> float:
        """What the model's sum of trees may be off by. Raises `Unsupported` if it is none."""
        return self.trees(case).rounding

    def _built(self, case: Case, game: str, along_paths: bool, variant: Variant) -> Division:
        if along_paths:
            return AlongPaths(case, self._rows_in_run)
        try:
            # A generated model is small enough to enumerate, which needs no reading.
            if game == "tree-paths" or not case.generated:
                return OfTrees(case, self.trees(case), game, variant, self._rows_in_run)
        except Unsupported:
            if game == "tree-paths" or variant:
                raise
        return OfValues(case, self._rows_in_run)


def _remembered(known: dict[Any, T | Unsupported], key: object, build: Callable[[], T]) -> T:
    if key not in known:
        if len(known) == _REMEMBERED:
            del known[next(iter(known))]
        try:
            known[key] = build()
        except Unsupported as reason:
            known[key] = Unsupported(str(reason))  # without the frames, and the rows in them
    if isinstance(found := known[key], Unsupported):
        raise Unsupported(str(found))
    return found
