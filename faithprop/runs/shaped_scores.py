"""What the scores of a shaped input are of: its elements, its pixels or tokens, or groups."""

from dataclasses import replace
from typing import Any

import numpy as np

from faithprop.cases.players import Players
from faithprop.data.dataset import Dataset
from faithprop.data.inputs import groups_along, groups_in, summed_axis
from faithprop.errors import UsageError
from faithprop.judging.claim import Claim
from faithprop.judging.runner import Runner
from faithprop.settings import Settings


def players_of(given: Any, dataset: Dataset, claim: Claim, settings: Settings) -> Players:
    """Scores that lack the channels or the embedding are taken to be summed over those."""
    shape, pairs = dataset.domain.shape, claim.players.pairs
    assert shape
    if settings.groups is not None:
        return Players.of(groups_in(shape, settings.groups), pairs=pairs)
    if callable(given) and not (claim.suite.per_unit or pairs):
        own = getattr(Runner(given, settings, claim).answer(dataset.case_at(0)), "shape", ())
    else:
        own = np.shape(getattr(given, "values", given))[1:]
    if pairs or (axis := summed_axis(own, shape)) is None:
        return claim.players
    if claim.suite.per_unit:
        raise UsageError(
            f"the scores lack axis {axis} of the inputs' shape {shape}, and slopes cannot be "
            "summed. For sums, pass suite='input-x-gradient' or 'integrated-gradients' (--suite)"
        )
    return _titled(Players.of(groups_along(axis, shape), pairs=False), axis, dataset)


def _titled(players: Players, axis: int, dataset: Dataset) -> Players:
    shape = dataset.domain.shape or ()
    if axis == 1 and dataset.model.token_ids is not None:
        return replace(players, titles=tuple(f"token {at}" for at in range(shape[0])))
    others = np.ndindex(shape[:axis] + shape[axis + 1 :])
    places = ([*map(str, at[:axis]), ":", *map(str, at[axis:])] for at in others)
    return replace(players, titles=tuple(f"x[{','.join(place)}]" for place in places))
