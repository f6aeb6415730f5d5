"""From a case to the trees that give its quantity: the model's own, or its last step's."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.cases import Case
from faithprop.data.pipelines import Encoder, steps_apart
from faithprop.errors import Unsupported
from faithprop.models.trees import Ensemble, agreement
from faithprop.models.trees.symmetric import upside_down
from faithprop.truth.shapley.combinations import SharedEqually
from faithprop.truth.shapley.games import Index
from faithprop.truth.shapley.trees import TreeTruth

SUMMED = "summed over the columns that the pipeline makes of each feature"
UPSIDE_DOWN = "with each symmetric tree's first split at its root"
COMBINED = (
    "by CatBoost's convention that the categorical columns of a combination share its value equally"
)
Variant = tuple[str, ...]
"""Where libraries and their users differ on what the Shapley values of trees are."""


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees that agreed with the model wherever that was tried."""

    ensemble: Ensemble
    roundings: Floats
    """The model's, in each output."""
    encoded: Encoder = np.asarray
    """From the model's rows to the trees'."""
    sources: Ints | None = None
    """In a pipeline, the feature that each of the trees' columns is made from."""

    @classmethod
    def of(cls, case: Case, sample: Floats) -> Self:
        """For all classes at once, since the model computes them all for any row."""
        rows = np.vstack([case.x, sample])
        if not case.model.has_trees:
            return cls(*_confirmed(case, rows))
        with steps_apart(case, sample) as inside:
            if inside is None:
                return cls(*_confirmed(case, rows))
            x, background = inside.rows(case.x[None])[0], inside.rows(case.background)
            inner = Case(inside.model, x, case.label, background, 0, case.output, inside.domain)
            return cls(*_confirmed(inner, inside.rows(rows)), inside.rows, inside.sources())

    @property
    def rounding(self) -> float:
        return float(self.roundings.max())

    def of_class(self, case: Case) -> Self:
        if self.ensemble.outputs > 1:
            own = self.ensemble.of_output(case.label)
            return replace(self, ensemble=own, roundings=self.roundings[[case.label]])
        return replace(self, ensemble=self.ensemble.negated()) if _is_first_of_two(case) else self

    def variants(self, game: str) -> list[Variant]:
        """The usual one first."""
        variants: list[Variant] = [()]
        if self.sources is not None and np.bincount(self.sources).max() > 1:
            variants += [(SUMMED,)]
        if self.ensemble.symmetric and game == "tree-paths":
            variants += [(*each, UPSIDE_DOWN) for each in variants]
        if self.ensemble.combinations:
            # Against a background, the model's outputs alone define values too.
            plain = variants[:1] if game == "background" else []
            return plain + [(*each, COMBINED) for each in variants]
        return variants

    def truth(
        self, background: Floats | None, variant: Variant, seats: Ints, index: Index
    ) -> TreeTruth | SharedEqually:
        """`seats` gives the player of each of the model's own features."""
        turned = UPSIDE_DOWN in variant and self.ensemble.symmetric
        return (SharedEqually if self.ensemble.combinations else TreeTruth)(
            upside_down(self.ensemble) if turned else self.ensemble,
            None if background is None else self.encoded(background),
            seats if self.sources is None else seats[self.sources],
            index=index,
            summed=SUMMED in variant,
            count=int(seats.max()) + 1,
        )

    def first(self, count: int) -> Self:
        return replace(self, ensemble=self.ensemble.only(np.arange(count)))


def _confirmed(case: Case, rows: Floats) -> tuple[Ensemble, Floats]:
    trees = case.model.ensemble(case.domain.levels)
    count = case.n_outputs
    labels = range(count) if trees.outputs > 1 else [count - 1]

    def own(at: Floats) -> Floats:
        return np.stack([case.quantity.values(case.model, at, label) for label in labels], axis=1)

    try:
        return trees, agreement(trees, own, rows, case.background)
    except Unsupported as reason:
        raise Unsupported(f"the trees as read do not add up to {case.title}: {reason}") from None


def _is_first_of_two(case: Case) -> bool:
    """Two classes may share one sum, which is then the second's."""
    return case.label == 0 and case.n_outputs == 2
