"""Making a failing example small by editing it, where each try costs one fit."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from .example import Example
from .traits import traits


def reduced(
    example: Example, fails: Callable[[Example], bool], budget: int
) -> tuple[Example, bool]:
    """A smaller example that still fails, and whether `budget` calls of `fails` were enough."""
    tried = {example.key}
    while True:
        before = example
        for edits in (_fewer_trees, _fewer_columns, _fewer_background_rows, _plainer, _fewer_rows):
            candidates = edits(example)
            while (candidate := next(candidates, None)) is not None:
                if candidate.key in tried:
                    continue
                tried.add(candidate.key)
                if not candidate.worth_checking:
                    continue
                if budget == 0:
                    return example, False
                budget -= 1
                if fails(candidate):
                    example, candidates = candidate, edits(candidate)
        if example is before:
            return example, True


def _fewer_trees(example: Example) -> Iterator[Example]:
    for trees in range(1, example.recipe.trees):
        yield example.with_recipe(trees=trees)
    for depth in range(1, example.recipe.depth):
        yield example.with_recipe(depth=depth)


def _fewer_columns(example: Example) -> Iterator[Example]:
    return map(example.keeping_columns, _parts(len(example.x)))


def _fewer_background_rows(example: Example) -> Iterator[Example]:
    for kept in _parts(len(example.background)):
        yield replace(example, background=example.background[kept])


def _plainer(example: Example) -> Iterator[Example]:
    yield example.with_recipe(options={})
    yield from (trait.without for trait in traits(example) if trait.simplifies)


def _fewer_rows(example: Example) -> Iterator[Example]:
    return map(example.keeping_rows, _parts(len(example.recipe.rows)))


def _parts(count: int) -> Iterator[list[int]]:
    """The positions that are left when a half is cut out, then a quarter, and so on to one."""
    size = count // 2
    while size:
        for start in range(0, count, size):
            yield [at for at in range(count) if not start <= at < start + size]
        size //= 2
