"""What is notable about an example, each with the same example less that one thing.

A trait is present exactly when removing it changes the example, so there is no separate test for
it that could disagree.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case

from .example import Example

_FAR = 1e3  # a factor that no plain column's size, or distance from zero in spans, comes near
_FEW_COLUMNS = 3
_SHOWN_DIGITS = 10
_BESIDE = 1e-3  # of the step between two training values: more than float32 rounds them by
_CLEAR = 0.3  # of that step: away from its ends and its middle


class Trait(NamedTuple):
    name: str
    without: Example
    simplifies: bool = True
    """Whether a reader would prefer the example without it."""
    named: bool = True
    """False where a removal mostly grows other trees, and so says nothing about the trait."""


def traits(example: Example) -> list[Trait]:
    return [trait for trait in _candidates(example) if trait.without.key != example.key]


def names(case: Case) -> set[str]:
    return {trait.name for trait in traits(Example.of(case)) if trait.named}


def without(case: Case, name: str) -> Case | None:
    """The case less one of its traits, if that leaves something to explain."""
    rest = next(trait.without for trait in traits(Example.of(case)) if trait.name == name)
    return rest.case if rest.worth_checking else None


def removals(case: Case) -> Iterator[tuple[str, Case]]:
    """Each trait's name, with the case less that trait, if the library will fit it."""
    for trait in traits(Example.of(case)):
        if trait.named and (rest := _with_something_to_explain(trait.without)).worth_checking:
            yield trait.name, rest.case


def _with_something_to_explain(example: Example) -> Example:
    """A removal can put the input in the background's leaf. Training rows reach the others."""
    if example.worth_checking:
        return example
    return replace(example, background=np.vstack([example.background, example.recipe.rows]))


def _candidates(example: Example) -> Iterator[Trait]:
    recipe, asked = example.recipe, len(example.asked)
    for name, value in recipe.options.items():
        others = {other: kept for other, kept in recipe.options.items() if other != name}
        yield Trait(f"{name}={value!r}", example.with_recipe(options=others))
    yield Trait("several trees", example.with_recipe(trees=1))
    yield Trait("sample weights", example.with_recipe(weights=None))
    if recipe.weights is not None:
        positive = np.where(recipe.weights == 0, 1, recipe.weights)
        yield Trait("a sample weight of zero", example.with_recipe(weights=positive))
    yield from _of_targets(example)
    places = {"input": slice(1), "background": slice(1, asked), "training rows": slice(asked, None)}
    for place, rows in places.items():
        yield Trait(f"a missing value in the {place}", _filled(example, rows))
    yield from _of_categories(example)
    yield Trait("a large offset", example.with_numbers(_centred))
    yield Trait("very small or large values", example.with_numbers(_rescaled))
    rounded = example.with_numbers(lambda cells, trained: _tidy(cells, _SHOWN_DIGITS))
    yield Trait("more digits than are shown", rounded, named=False)
    yield Trait("a zero", example.with_numbers(partial(_off_zero, asked=asked)), simplifies=False)
    for name, midway in {
        "at a training value": False,
        "midway between two in training": True,
    }.items():
        moved = example.with_numbers(partial(_moved_off, midway=midway, asked=asked))
        yield Trait(f"a value {name}", moved, simplifies=False)
    yield from _of_repeats(example)


def _of_targets(example: Example) -> Iterator[Trait]:
    targets, n_classes = example.recipe.targets, example.recipe.n_classes
    if not n_classes:
        plain = _rescaled(targets, np.unique(targets))
        yield Trait("very small or large targets", example.with_recipe(targets=plain))
    elif n_classes > 2:
        against_the_rest = example.with_recipe(targets=targets == example.label)
        yield Trait("a third class", replace(against_the_rest, label=1))
    else:
        yield Trait("explaining class 0", replace(example, label=1))


def _of_categories(example: Example) -> Iterator[Trait]:
    recipe = example.recipe
    yield Trait("a categorical column", example.with_recipe(levels=[()] * len(recipe.levels)))
    codes = [range(len(levels)) for levels in recipe.levels]
    yield Trait("categories that differ from their codes", example.with_recipe(levels=codes))
    seen, packed, levels = example.cells, example.cells, list(recipe.levels)
    for column in recipe.categorical:
        cells, trained = example.cells[:, column], recipe.rows[:, column]
        known = ~np.isnan(cells)
        seen[known & ~np.isin(cells, trained), column] = _typical(trained)
        used, packed[known, column] = np.unique(cells[known], return_inverse=True)
        labels = recipe.levels[column]
        are_codes = labels == tuple(codes[column])
        levels[column] = labels[: len(used)] if are_codes else tuple(labels[int(i)] for i in used)
    yield Trait("a category unseen in training", example.with_cells(seen))
    yield Trait(
        "categories that no row has", example.with_cells(packed, levels=levels), named=False
    )


def _of_repeats(example: Example) -> Iterator[Trait]:
    recipe, background = example.recipe, example.background
    yield Trait("several background rows", replace(example, background=background[:1]))
    distinct = replace(example, background=background[_firsts(background)])
    yield Trait("duplicate background rows", distinct)
    yield Trait("duplicate training rows", example.keeping_rows(_firsts(recipe.rows)), named=False)
    untied = example.with_numbers(partial(_untied, asked=len(example.asked)))
    yield Trait("a tie between the input and the background", untied, simplifies=False)
    yield Trait("duplicate columns", example.keeping_columns(_firsts(recipe.rows.T)))
    varying = [at for at, cells in enumerate(recipe.rows.T) if len(np.unique(cells)) > 1]
    yield Trait("a constant column", example.keeping_columns(varying or [0]))
    few = range(min(len(example.x), _FEW_COLUMNS))
    yield Trait("more than three columns", example.keeping_columns(few))


def _firsts(rows: Floats) -> list[int]:
    """The position of each distinct row's first occurrence. Missing values count as equal."""
    keys = [row.tobytes() for row in rows]
    return [at for at, key in enumerate(keys) if key not in keys[:at]]


def _typical(cells: Floats) -> float:
    known = np.sort(cells[~np.isnan(cells)])
    return float(known[len(known) // 2]) if len(known) else 0.0


def _filled(example: Example, rows: slice) -> Example:
    cells, typical = example.cells, list(map(_typical, example.recipe.rows.T))
    cells[rows] = np.where(np.isnan(cells[rows]), typical, cells[rows])
    return example.with_cells(cells)


def _tidy(values: Floats, digits: int = 12) -> Floats:
    """Without the digits that arithmetic on decimals leaves behind."""
    return np.array([float(f"{value:.{digits}g}") for value in values])


def _step(trained: Floats) -> float:
    return float(np.diff(trained).min()) if len(trained) > 1 else 1.0


def _is_offset(trained: Floats) -> bool:
    return bool(abs(trained[0]) > _FAR * (np.ptp(trained) or 1))


def _centred(cells: Floats, trained: Floats) -> Floats:
    return _tidy(cells - trained[0] + _step(trained)) if _is_offset(trained) else cells


def _rescaled(cells: Floats, trained: Floats) -> Floats:
    span = np.ptp(trained) or 1
    if 1 / _FAR < span < _FAR or _is_offset(trained):
        return cells
    return _tidy(cells / 10 ** np.ceil(np.log10(span)))


def _off_zero(cells: Floats, trained: Floats, asked: int) -> Floats:
    """The training rows stay, and with them the thresholds."""
    zero = (cells == 0) & (np.arange(len(cells)) < asked)
    return np.where(zero, _BESIDE / 2 * _step(np.union1d(trained, [0])), cells)


def _untied(cells: Floats, trained: Floats, asked: int) -> Floats:
    tied = (cells == cells[0]) & np.isin(np.arange(len(cells)), range(1, asked))
    return np.where(tied, cells + _BESIDE / 2 * _step(trained), cells)


def _moved_off(cells: Floats, trained: Floats, midway: bool, asked: int) -> Floats:
    """Asked values at or beside a likely threshold move clear of it, on the side they were on."""
    marks = [(low + high) / 2 for low, high in combinations(trained, 2)] if midway else trained
    moved, step = cells.copy(), _step(trained)
    for mark in marks:
        distance = cells[:asked] - mark
        # XGBoost sends a value at its threshold up, and the others send it down.
        up = distance > 0 if midway else distance >= 0
        beside = np.abs(distance) <= _BESIDE * step
        moved[:asked][beside] = _tidy(mark + np.where(up, _CLEAR, -_CLEAR)[beside] * step)
    return moved
