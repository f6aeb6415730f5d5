"""Drawing a library, a task, options and data. Each pick is among under 100, simplest first."""

from collections.abc import Sequence
from importlib import import_module
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar, get_args

import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from faithprop.cases import Case
from faithprop.models.fitted import ESTIMATORS, FAMILIES, Family, Recipe

from .columns import KINDS, MISSING, PATTERNS, PLACES, ROWS, THEMES, Column, Theme
from .example import Example
from .options import MENUS, Choice, Task

T = TypeVar("T")

MOST_FEATURES = 12
"""Exact Shapley values by enumeration stay quick."""
_MOST_ROWS = 40
# The fewest columns and rows. The first of each admits every size, so any case can shrink into it.
_FEWEST_COLUMNS = (1, 2, 2, 2, 3, 3, 9)
_FEWEST_ROWS = (2, 8, 12, 12, 16, 24)
_FEW_COLUMNS = 4

# Targets are noise, which trees fit as readily as signal, and which needs no column to stay.
_TARGETS, _WEIGHT_PICKS = np.random.RandomState(1).randint(2520, size=(2, ROWS))
_CLASSES = {"binary": (0, 1, 1, 0, 0), "multiclass": (0, 1, 2, 0, 1, 2, 0)}
# Tenths suit every objective: they are positive, and can be probabilities.
_TENTHS = tuple(step / 10 for step in range(1, 10))
_VALUES = (
    *[_TENTHS] * 5,
    tuple(range(-4, 5)),
    tuple(float(f"{step}e-7") for step in range(1, 10)),
    tuple(step * 100_000 for step in range(1, 10)),
)
_WEIGHTS = (*[()] * 6, (1, 2, 5), (0.1, 0.5, 1), (1, 1, 2, 0))

# The boosters have the most ways to predict, so they are drawn more often.
_SHARES = {"HistGradientBoosting": 2, "XGB": 4, "LGBM": 4, "CatBoost": 3}


class _Kind(NamedTuple):
    family: Family
    task: Task

    @property
    def estimator(self) -> str:
        return self.family.stem + ("Regressor" if self.task == "regression" else "Classifier")


class _Picks(NamedTuple):
    """Those of fixed number come first, so they keep their place when a list shrinks."""

    kind: _Kind
    trees: int
    depth: int
    label: int
    seed: int
    values: Sequence[float]
    weights: Sequence[float]
    theme: Theme
    awkward_background: bool
    predicting: list[int]
    growing: list[int]
    background: list[int]
    columns: list[tuple[Any, ...]]
    rows: list[int]


def fitted_cases(
    *,
    libraries: Sequence[str] | None = None,
    estimators: Sequence[str] = tuple(ESTIMATORS),
    tasks: Sequence[Task] = get_args(Task),
    max_features: int = MOST_FEATURES,
) -> st.SearchStrategy[Case]:
    """Small tree models that a real library fitted, with drawn options, to awkward data.

    By default they come from all installed `libraries`, of "sklearn", "xgboost", "lightgbm" and
    "catboost". `estimators` names classes, and `tasks` "regression", "binary" or "multiclass".
    """
    if max_features < 1:
        raise InvalidArgument(f"{max_features=} must be at least 1")
    row, choice = st.integers(0, ROWS - 1), st.integers(0, 98)
    column = st.tuples(
        st.sampled_from(KINDS),
        st.sampled_from(MISSING),
        st.integers(0, len(PLACES) - 1),
        st.integers(0, PATTERNS - 1),
    )
    widths = [
        (fewest, _FEW_COLUMNS if 1 < fewest < _FEW_COLUMNS else max_features)
        for fewest in _FEWEST_COLUMNS
    ]
    picks = st.tuples(
        st.sampled_from(_kinds(libraries, estimators, tasks)),
        st.sampled_from([1, 2, 3, 3, 4]),
        st.sampled_from([1, 2, 3, 3, 3, 4, 6]),
        st.sampled_from([1, 0, 2]),
        choice,
        st.sampled_from(_VALUES),
        st.sampled_from(_WEIGHTS),
        st.sampled_from(THEMES),
        st.booleans(),
        st.lists(choice, max_size=2),
        st.lists(choice, max_size=2),
        st.lists(row, min_size=1, max_size=8),
        _lists(column, [(low, min(high, max_features)) for low, high in widths]),
        _lists(row, [(fewest, _MOST_ROWS) for fewest in _FEWEST_ROWS]),
    )
    examples = picks.map(_Picks._make).map(_example)
    return examples.filter(attrgetter("worth_checking")).map(attrgetter("case"))


def _kinds(
    libraries: Sequence[str] | None, estimators: Sequence[str], tasks: Sequence[Task]
) -> list[_Kind]:
    installed = list(dict.fromkeys(family.library for family in FAMILIES if family.installed))
    libraries = installed if libraries is None else libraries
    for name, given, known in (
        ("libraries", libraries, installed),
        ("estimators", estimators, list(ESTIMATORS)),
        ("tasks", tasks, get_args(Task)),
    ):
        if not given or not set(given) <= set(known):
            raise InvalidArgument(f"{name}={given!r} must be some of {known}")
    every = (_Kind(family, task) for family in FAMILIES for task in tasks)
    kinds = [k for k in every if k.family.library in libraries and k.estimator in estimators]
    if not kinds:
        raise InvalidArgument(f"none of {estimators=} is in {libraries=} and does {tasks=}")
    for kind in kinds:
        # Here and not in a draw: an import may use `random`, which Hypothesis warns about.
        import_module(kind.family.module)
    return [kind for kind in kinds for _ in range(_SHARES.get(kind.family.stem, 1))]


def _lists(
    element: st.SearchStrategy[T], sizes: Sequence[tuple[int, int]]
) -> st.SearchStrategy[list[T]]:
    lists = [st.lists(element, min_size=low, max_size=high) for low, high in sizes if low <= high]
    # Not `one_of`, which would redraw the elements when the shrinker changes the size class.
    return st.sampled_from(lists).flatmap(lambda chosen: chosen)


def _example(picks: _Picks) -> Example:
    family, regression = picks.kind.family, picks.kind.task == "regression"
    columns = [Column(*column).suited_to(family, picks.theme) for column in picks.columns]
    values = np.array(picks.values if regression else _CLASSES[picks.kind.task], dtype=float)
    weights = np.array(picks.weights, dtype=float)
    recipe = Recipe(
        estimator=picks.kind.estimator,
        rows=np.column_stack([column.training(picks.rows) for column in columns]),
        targets=values[_TARGETS[picks.rows] % len(values)],
        levels=tuple(column.kind.levels for column in columns),
        trees=picks.trees if family.trees else 1,
        depth=picks.depth,
        options=_options(picks),
        weights=weights[_WEIGHT_PICKS[picks.rows] % len(weights)] if picks.weights else None,
    )
    x = np.array([column.input for column in columns], dtype=float)
    background = np.column_stack(
        [column.background(picks.background, picks.awkward_background) for column in columns]
    )
    label = picks.label % max(recipe.n_classes, 1)
    return Example(recipe, x, background, label, picks.seed).with_classes_counted()


def _options(picks: _Picks) -> Choice:
    menu = MENUS[picks.kind.family.stem]
    lists = (menu.growing, picks.growing), (menu.predicting_for(picks.kind.task), picks.predicting)
    chosen = [choices[pick % len(choices)] for choices, drawn in lists for pick in drawn]
    return {name: value for choice in chosen for name, value in choice.items()}
