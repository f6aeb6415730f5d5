"""Owen values: a marginal contribution, averaged over the orders that keep each group together."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from faithprop.arrays import Flags, Floats
from faithprop.data import columns
from faithprop.errors import UsageError
from faithprop.judging.claim import Suite
from faithprop.judging.trial import Trial
from faithprop.properties.axioms import COMPLETENESS
from faithprop.suites.shapley import weighted
from faithprop.truth.references import Reference
from faithprop.truth.shapley.coalitions import AllOrders

Hierarchy = Any
"""A feature, or a tuple of hierarchies."""


@dataclass(frozen=True)
class _GroupsTogether(AllOrders):
    """At each level above a player, its own branch and the siblings come in a random order."""

    hierarchy: Hierarchy
    symmetric = False

    def _siblings(self, player: int) -> Iterator[list[list[int]]]:
        level = self.hierarchy
        while isinstance(level, tuple):
            own = next(branch for branch in level if player in _leaves(branch))
            yield [_leaves(branch) for branch in level if branch is not own]
            level = own

    def chances(self, members: Flags, player: int) -> Floats:
        chances = np.ones(len(members))
        for siblings in self._siblings(player):
            joined = np.zeros((len(members), 1 + len(siblings)), dtype=bool)
            for place, sibling in enumerate(siblings, 1):
                joined[:, place] = members[:, sibling[0]]
                chances *= (members[:, sibling] == joined[:, [place]]).all(axis=1)
            chances *= super().chances(joined, 0)
        return chances

    def drawn(self, random: np.random.Generator, shape: tuple[int, int], player: int) -> Flags:
        members = np.zeros(shape, dtype=bool)
        for siblings in self._siblings(player):
            joined = super().drawn(random, (shape[0], 1 + len(siblings)), 0)
            for place, sibling in enumerate(siblings, 1):
                members[:, sibling] = joined[:, [place]]
        return members


def _leaves(hierarchy: Hierarchy) -> list[Any]:
    if not isinstance(hierarchy, tuple):
        return [hierarchy]
    return [leaf for branch in hierarchy for leaf in _leaves(branch)]


def _nested(given: Any, leaf: Any = lambda name: name) -> Hierarchy:
    if isinstance(given, np.ndarray | np.generic):
        given = given.tolist()
    if isinstance(given, str | int):
        return leaf(given)
    if not (isinstance(given, Mapping | list | tuple) and given):
        raise UsageError(f"a partition is made of lists of features, and holds {given!r}")
    return tuple(
        _nested(each, leaf) for each in (given.values() if isinstance(given, Mapping) else given)
    )


def _reference(hierarchy: Hierarchy, trial: Trial) -> Reference:
    names = trial.names
    positions = _nested(hierarchy, partial(columns.position, names=names))
    if sorted(_leaves(positions)) != list(range(len(names))):
        raise UsageError(f"the partition must hold each of the {len(names)} features once")
    return weighted(trial, _GroupsTogether(positions))


def owen(partition: Any) -> Suite:
    """`partition` lists the groups, as in `[[0, 1], [2]]`, with features by position or by name.

    Lists or dicts within it make a hierarchy. It may also be a SciPy linkage matrix, as the
    `clustering` of shap's Partition masker is, or give each feature's group, as in `[0, 0, 1]`.
    """
    if isinstance(partition, np.ndarray) and partition.dtype.kind == "f" and partition.ndim == 2:
        merged: list[Hierarchy] = list(range(len(partition) + 1))
        for left, right in partition[:, :2].astype(int):
            merged.append((merged[left], merged[right]))
        partition = merged[-1:]
    hierarchy = _nested(partition)
    leaves = _leaves(hierarchy)
    if tuple(leaves) == hierarchy and len(set(leaves)) < len(leaves):
        groups = dict.fromkeys(leaves)
        hierarchy = tuple(
            tuple(i for i, own in enumerate(leaves) if own == each) for each in groups
        )
    return Suite(
        "owen",
        "Owen value",
        partial(_reference, hierarchy),
        [COMPLETENESS],
        games=["background"],
        parameters={"partition": json.loads(json.dumps(hierarchy))},
        width=len(leaves),
    )
