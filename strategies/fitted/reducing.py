"""Making a failing example small by editing it, where each try costs one fit."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from faithprop.cases import Case

from .example import Example
from .traits import traits


def reduced(
    case: Case, fails: Callable[[Case], bool], affordable: Callable[[], bool]
) -> tuple[list[Case], bool]:
    """Ever smaller cases that still fail, from `case` on, and whether no edit is left to try."""
    steps, tried = [case], {Example.of(case).key}
    while True:
        before = len(steps)
        for edits in _EDITS:
            candidates = edits(Example.of(steps[-1]))
            while (candidate := next(candidates, None)) is not None:
                if candidate.key in tried or not candidate.worth_checking:
                    continue
                if not affordable():
                    return steps, False
                tried.add(candidate.key)
                if fails(candidate.case):
                    steps.append(candidate.case)
                    candidates = edits(candidate)
        if len(steps) == before:
            return steps, True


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


_EDITS = (_fewer_trees, _fewer_columns, _fewer_background_rows, _plainer, _fewer_rows)
