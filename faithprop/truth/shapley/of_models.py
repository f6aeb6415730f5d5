"""From a case to the trees that give its quantity: the model's own, or its last step's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.cases import Case
from faithprop.data.pipelines import Inside, with_every_kind_of_value
from faithprop.errors import ModelError, Unsupported, UsageError
from faithprop.models.trees import Ensemble, agreement
from faithprop.models.trees.symmetric import upside_down
from faithprop.truth.shapley.games import Index
from faithprop.truth.shapley.trees import TreeTruth

SUMMED = "summed over the columns that the pipeline makes of each feature"
UPSIDE_DOWN = "with each symmetric tree's first split at its root"
Variant = tuple[str, ...]
"""Where libraries and their users differ on what the Shapley values of trees are."""

_TRACED_ROWS = 128  # of the sample, enough to see most columns move


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees that agreed with the model wherever that was tried."""

    ensemble: Ensemble
    rounding: float
    encoded: Callable[[Floats], Floats] = np.asarray
    """From the model's rows to the trees'."""
    sources: Ints | None = None
    """In a pipeline, the feature that each of the trees' columns is made from."""

    @classmethod
    def of(cls, case: Case, sample: Floats) -> Self:
        rows = np.vstack([case.x, sample])
        if not (case.model.is_pipeline and case.model.has_trees):
            return cls(*_confirmed(case, rows))
        few = np.vstack([case.x, sample[:: max(1, len(sample) // _TRACED_ROWS)]])
        few = with_every_kind_of_value(case.model, few, case.domain)
        try:
            inside = Inside.of(case.model, few, case.domain)
            x, background = inside.rows(case.x[None])[0], inside.rows(case.background)
            inner = Case(inside.model, x, case.label, background, 0, case.output, inside.domain)
            return cls(
                *_confirmed(inner, inside.rows(rows)),
                inside.rows,
                inside.sources(few, case.domain.names),
            )
        except (ModelError, UsageError) as error:
            raise Unsupported(f"the pipeline's steps cannot be run apart: {error}") from error

    def variants(self, game: str) -> list[Variant]:
        """The usual one first."""
        variants: list[Variant] = [()]
        if self.sources is not None and np.bincount(self.sources).max() > 1:
            variants += [(SUMMED,)]
        if self.ensemble.symmetric and game == "tree-paths":
            variants += [(*each, UPSIDE_DOWN) for each in variants]
        return variants

    def truth(
        self, background: Floats | None, variant: Variant, seats: Ints, index: Index
    ) -> TreeTruth:
        """`seats` gives the player of each of the model's own features."""
        turned = UPSIDE_DOWN in variant and self.ensemble.symmetric
        return TreeTruth(
            upside_down(self.ensemble) if turned else self.ensemble,
            None if background is None else self.encoded(background),
            seats if self.sources is None else seats[self.sources],
            index=index,
            summed=SUMMED in variant,
            count=int(seats.max()) + 1,
        )

    def part(self, which: slice) -> Self:
        whole = self.ensemble
        part = replace(whole, roots=whole.roots[which], first_output=whole.first_output[which])
        return replace(self, ensemble=part)


def _confirmed(case: Case, rows: Floats) -> tuple[Ensemble, float]:
    trees = _of_class(case.model.ensemble(case.domain.levels), case)
    try:
        (rounding,) = agreement(trees, lambda at: case.values(at)[:, None], rows, case.background)
    except Unsupported as reason:
        raise Unsupported(f"the trees as read do not add up to {case.title}: {reason}") from None
    return trees, float(rounding)


def _of_class(trees: Ensemble, case: Case) -> Ensemble:
    """Two classes may share one sum, which is then the second's."""
    if trees.outputs > 1:
        return trees.of_output(case.label)
    first_of_two = case.label == 0 and case.model.outputs(case.x[None]).shape[1] == 2
    return trees.negated() if first_of_two else trees
