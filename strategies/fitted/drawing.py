"""Drawing a library, a task, options and data. Each pick is among under 100, simplest first."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from itertools import product
from operator import attrgetter
from typing import Any, TypeVar, get_args

import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from faithprop.cases import Case
from faithprop.models.fitted import ESTIMATORS, FAMILIES, Family, Recipe, Task

from ..choices import sized
from .columns import KINDS, MISSING, PATTERNS, PLACES, ROWS, THEMES, Column
from .example import Example

T = TypeVar("T")

MOST_FEATURES = 12
"""Exact Shapley values by enumeration stay quick."""
_MOST_ROWS = 40
_WIDTHS = ((1, None), (2, 4), (2, 4), (2, 4), (3, 4), (3, 4), (9, None))
_FEWEST_ROWS = (2, 8, 12, 12, 16, 24)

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

_row = st.integers(0, ROWS - 1)
_rows = sized(_row, [(fewest, _MOST_ROWS) for fewest in _FEWEST_ROWS])
_choice = st.integers(0, 98)
_column = st.tuples(
    st.sampled_from(KINDS),
    st.sampled_from(MISSING),
    st.integers(0, len(PLACES) - 1),
    st.integers(0, PATTERNS - 1),
)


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
    widths = [(fewest, min(most or max_features, max_features)) for fewest, most in _WIDTHS]
    kinds = st.sampled_from(_kinds(libraries, estimators, tasks))
    examples = _examples(kinds, sized(_column, widths))
    return examples.filter(attrgetter("worth_checking")).map(attrgetter("case"))


def _kinds(
    libraries: Sequence[str] | None, estimators: Sequence[str], tasks: Sequence[Task]
) -> list[tuple[Family, Task]]:
    installed = list(dict.fromkeys(family.library for family in FAMILIES if family.installed))
    libraries = installed if libraries is None else libraries
    for name, given, known in (
        ("libraries", libraries, installed),
        ("estimators", estimators, list(ESTIMATORS)),
        ("tasks", tasks, get_args(Task)),
    ):
        if not given or not set(given) <= set(known):
            raise InvalidArgument(f"{name}={given!r} must be some of {known}")
    families = [family for family in FAMILIES if family.library in libraries]
    kinds = [kind for kind in product(families, tasks) if _estimator(*kind) in estimators]
    if not kinds:
        raise InvalidArgument(f"none of {estimators=} is in {libraries=} and does {tasks=}")
    for family, _ in kinds:
        # Here and not in a draw: an import may use `random`, which Hypothesis warns about.
        import_module(family.module)
    return [(family, task) for family, task in kinds for _ in range(_SHARES.get(family.stem, 1))]


def _estimator(family: Family, task: Task) -> str:
    return family.stem + ("Regressor" if task == "regression" else "Classifier")


@st.composite
def _examples(
    draw: st.DrawFn,
    kinds: st.SearchStrategy[tuple[Family, Task]],
    tables: st.SearchStrategy[list[Any]],
) -> Example:
    # The picks of fixed number come first, so they keep their place when a list shrinks.
    family, task = draw(kinds)
    trees = draw(st.sampled_from([1, 2, 3, 3, 4]))
    depth = draw(st.sampled_from([1, 2, 3, 3, 3, 4, 6]))
    label = draw(st.sampled_from([1, 0, 2]))
    seed = draw(_choice)
    values = draw(st.sampled_from(_VALUES))
    weights = draw(st.sampled_from(_WEIGHTS))
    theme = draw(st.sampled_from(THEMES))
    awkward = draw(st.booleans())
    predicting = _picked(family.predicting_for(task), draw(st.lists(_choice, max_size=2)))
    growing = _picked(family.growing, draw(st.lists(_choice, max_size=2)))
    background_rows = draw(st.lists(_row, min_size=1, max_size=8))
    columns = [Column(*picks).suited_to(family, theme) for picks in draw(tables)]
    rows = draw(_rows)
    recipe = Recipe(
        estimator=_estimator(family, task),
        rows=np.column_stack([column.training(rows) for column in columns]),
        targets=np.array(_picked(_CLASSES.get(task, values), _TARGETS[rows])),
        levels=tuple(column.kind.levels for column in columns),
        trees=trees if family.trees else 1,
        depth=depth,
        options={name: value for choice in growing + predicting for name, value in choice.items()},
        weights=np.array(_picked(weights, _WEIGHT_PICKS[rows])) if weights else None,
    )
    x = np.array([column.input for column in columns], dtype=float)
    background = np.column_stack([each.background(background_rows, awkward) for each in columns])
    label %= max(recipe.n_classes, 1)
    return Example(recipe, x, background, label, seed).with_classes_counted()


def _picked(menu: Sequence[T], picks: Iterable[int]) -> list[T]:
    return [menu[pick % len(menu)] for pick in picks]
