"""What gets a score: each feature, each group of features, or each ordered pair of those."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from faithprop.arrays import Floats, Ints, same
from faithprop.errors import UsageError

_NAMED_MEMBERS = 3  # A larger group goes by its number.


@dataclass(frozen=True)
class Players:
    groups: tuple[int, ...] | None = None
    """For each feature, its group, counted from 0."""
    pairs: bool = False
    titles: tuple[str, ...] = field(default=(), compare=False)
    """The groups' names, where they are pixels or tokens."""

    @classmethod
    def of(cls, groups: Any, *, pairs: bool) -> Self:
        """Groups are in the order of their numbers, which need not start at 0."""
        if groups is None:
            return cls(None, pairs)
        try:
            numbers = np.ravel(groups)
        except ValueError:  # as for lists of each group's members
            numbers = np.zeros(0)
        if numbers.dtype.kind not in "iu" or not numbers.size:
            raise UsageError("groups must give a whole number for each feature, as in [0, 0, 1]")
        return cls(tuple(np.unique(numbers, return_inverse=True)[1].tolist()), pairs)

    @property
    def are_features(self) -> bool:
        return self.groups is None and not self.pairs

    def seats(self, features: int) -> Ints:
        """Each feature's group, or else itself."""
        return np.arange(features) if self.groups is None else self._seats

    def side(self, features: int) -> int:
        """The number of groups, or else of features."""
        return features if self.groups is None else int(self._seats.max()) + 1

    def count(self, features: int) -> int:
        """The number of scores."""
        return self.side(features) ** 2 if self.pairs else self.side(features)

    def names(self, features: Sequence[str]) -> Sequence[str]:
        names = self.titles or features
        if self.groups is not None and not self.titles:
            members: list[list[str]] = [[] for _ in range(self.side(len(features)))]
            for name, group in zip(features, self.groups, strict=True):
                members[group].append(name)
            names = [
                " + ".join(each) if len(each) <= _NAMED_MEMBERS else f"group {group}"
                for group, each in enumerate(members)
            ]
        return [f"{a} × {b}" for a, b in product(names, names)] if self.pairs else names

    def features_of(self, score: int, features: int) -> list[int]:
        groups = divmod(score, self.side(features)) if self.pairs else score
        return np.flatnonzero(np.isin(self.seats(features), groups)).tolist()

    def summed(self, values: Floats) -> Floats:
        """From a column for each feature to one for each group."""
        if self.groups is None:
            return values
        return np.array([np.bincount(self._seats, row) for row in values])

    @cached_property
    def _seats(self) -> Ints:
        return np.array(self.groups)

    def once_each(self, scores: Floats) -> Floats:
        """Captum repeats a group's score for each of its features. Others are left as they are."""
        if self.groups is None or self.pairs or scores.shape[-1:] != (len(self.groups),):
            return scores
        firsts = scores[..., np.unique(self._seats, return_index=True)[1]]
        repeated = firsts.shape != scores.shape and same(firsts[..., self._seats], scores).all()
        return firsts if repeated else scores
