"""Strategies for what goes with a model: inputs, classes, backgrounds and neighbourhoods."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.models import Generated

from .choices import POSITIONS

KINK_MARGIN = 0.03
"""In feature scales. Finite differences with any sensible step stay on one side of the kink."""
SAMPLE_ROWS = (60, 60, 60, 60, 120)
"""Enough to fit a surrogate on, and sometimes more than the 100 that libraries keep."""


def inputs(model: Generated) -> st.SearchStrategy[Floats]:
    """Points up to five scales from the background's centre, clear of the model's kinks."""
    positions = st.tuples(*[st.sampled_from(POSITIONS)] * model.n_features)
    points = positions.map(lambda z: model.offset + model.scale * np.array(z, dtype=float))
    return points.filter(lambda x: model.kink_distance(x) > KINK_MARGIN)


def labels(model: Generated) -> st.SearchStrategy[int]:
    """Any class, shrinking to class 1."""
    return st.sampled_from([1, 0, *range(2, model.n_classes)])


def backgrounds(
    model: Generated, *, rows: Sequence[int] = SAMPLE_ROWS
) -> st.SearchStrategy[Floats]:
    """Bell-shaped columns with the features' offsets as means and scales as deviations."""
    return row_counts(rows).map(lambda count: bell_background(model, count))


def row_counts(rows: Sequence[int]) -> st.SearchStrategy[int]:
    if not rows or min(rows) < 1:
        raise InvalidArgument(f"{rows=} must list the positive row counts to choose from")
    return st.sampled_from(rows)


def bell_background(model: Generated, count: int, repeats: int = 0) -> Floats:
    """The last `repeats` of the rows are the first ones again, which so weigh double."""
    columns = _bell_columns(count - repeats, model.n_features)
    return model.offset + model.scale * np.vstack([columns, columns[:repeats]])


@cache
def _bell_columns(count: int, width: int) -> Floats:
    """Shuffled normal quantiles, so that the mean is exact even with few rows."""
    quantiles = np.array([NormalDist().inv_cdf((row + 0.5) / count) for row in range(count)])
    column = (quantiles / (quantiles.std() or 1)).round(2)
    return np.column_stack([np.random.default_rng(i).permutation(column) for i in range(width)])


@st.composite
def awkward_backgrounds(draw: st.DrawFn, model: Generated) -> Floats:
    """A few rows of whole scales, with tied and constant columns, often of integer dtype."""
    as_integers = draw(st.booleans())
    varies = draw(st.tuples(*[st.sampled_from([True, True, True, False])] * model.n_features))
    row = st.tuples(*[st.sampled_from([0, -1, 1, -2])] * model.n_features)
    steps = np.array(draw(st.lists(row, min_size=1, max_size=8)))
    rows: Floats = model.offset + model.scale * np.where(varies, steps, steps[0])
    return rows.astype(np.int64) if as_integers and (rows == rows.round()).all() else rows


@dataclass(frozen=True)
class Neighbourhood:
    """The points within `radius` feature scales of `centre`, and one step that stays among them."""

    centre: Floats
    radius: float
    step: Floats
    """In the features' own units. No entry is zero."""


@st.composite
def neighbourhoods(draw: st.DrawFn, case: Case) -> Neighbourhood:
    """ε-neighbourhoods of the case's input, with ε from 1 down to 1e-6 feature scales."""
    radius = 10.0 ** -draw(st.integers(0, 6))
    fraction = st.sampled_from([0.5, -0.5, 0.9, -0.9, 0.2, -0.3, 0.7, -0.1])
    fractions = np.array(draw(st.tuples(*[fraction] * case.n_features)))
    return Neighbourhood(case.x, radius, radius * fractions * case.domain.scale)
