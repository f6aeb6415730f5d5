"""What is particular about a case, each with the same case without it.

A trait may be listed several times, with several ways to remove it. It then counts as a trigger
only if the failure survives none of them, since any one may mend a case by accident.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.models import Architecture, Forest, Generated, Layer, Mixture, Network, Polynomial
from faithprop.models.generated.layers import ACTIVATIONS, BRANCHES, KINDS

from . import fitted

_MANY_ROWS = 100  # what libraries keep of a background
_FEW_FEATURES = 3  # what a reader takes in at a glance
_UNTIE = 0.137  # scales; beyond any tolerance, and no distance between two drawn values
_ACTIVATIONS, _AFFINE = ("relu", "leaky_relu", "tanh"), ("linear", "batch_norm", "dropout")


class Trait(NamedTuple):
    name: str
    without: Case


def traits(case: Case) -> list[Trait]:
    if case.recipe:
        return list(map(Trait._make, fitted.removals(case)))
    found: list[Trait] = []
    if model := _own_model(case):
        for kind in (_of_units, _of_classes, _of_features, _of_structure, _of_the_module, _of_ties):
            found += kind(case, model)
    found += [*_of_the_background(case), *_of_missing_values(case)]
    return [trait for trait in found if trait.without.key != case.key]


def trait_names(case: Case) -> set[str]:
    """Removing a fitted case's traits costs a fit each, and naming them does not."""
    return fitted.names(case) if case.recipe else {trait.name for trait in traits(case)}


def _own_model(case: Case) -> Generated | None:
    """The model, if it may be changed: one that came with a user's rows stays as it is."""
    return case.generated if case.origin is None else None


def _recast(case: Case, model: Generated, x: Floats, background: Floats) -> Case:
    """An integer background stays one if it can, so that only one trait goes at a time."""
    if case.background.dtype.kind == "i" and (background == background.round()).all():
        background = background.astype(np.int64)
    return case.recast(model, x, background)


def _edited(model: Generated, edit: Callable[..., Generated], *arguments: Any) -> Generated:
    """An edit applies to each part of a mixture, and leaves a model of another family as it is."""
    if isinstance(model, Mixture):
        return Mixture.of(*(_edited(part, edit, *arguments) for part in model.parts))
    return edit(model, *arguments)


def _of_units(case: Case, model: Generated) -> Iterator[Trait]:
    def in_units(offset: Floats, scale: Floats) -> Case:
        x, rows = (offset + scale * model.standardised(r) for r in (case.x, case.background))
        return _recast(case, model.in_units(offset, scale), x, rows)

    if model.offset.any():
        yield Trait("an offset", in_units(0 * model.offset, model.scale))
    if (model.scale != 1).any():
        yield Trait("a scale", in_units(model.offset / model.scale, np.ones(case.n_features)))
    # One step may put the input at 1, or a background row at 0, which mends other faults too.
    for steps in (1, -3) if (case.x == 0).any() else ():
        moved = model.offset + steps * model.scale * (case.x == 0)
        yield Trait("a zero in the input", in_units(moved, model.scale))


def _of_classes(case: Case, model: Generated) -> Iterator[Trait]:
    if model.regression:
        return
    others = [each for each in range(model.n_classes) if each != case.label]
    for other in others if len(others) > 1 else ():
        pair = _edited(model, _with_classes, [other, case.label] if case.label else [0, other])
        yield Trait("a third class", replace(case, model=pair, label=min(case.label, 1)))
    if case.label != 1:
        renumbered = _edited(model, _with_classes, [others[0], case.label, *others[1:]])
        yield Trait("a class other than 1", replace(case, model=renumbered, label=1))


def _with_classes(model: Generated, classes: Sequence[int]) -> Generated:
    """The classifier whose class `j` is this one's `classes[j]`, and that has no others."""
    match model:
        case Network():
            last = np.insert(np.vstack(model.layers[-1]), 0, 0, axis=1)[:, classes]
            last = last[:, 1:] - last[:, :1]
            return model.with_layers([*model.layers[:-1], (last[:-1], last[-1])])
        case Architecture():
            return replace(model, classes=tuple(model.classes[each] for each in classes))
        case Polynomial() if classes[0]:
            return replace(model, coefficients=-model.coefficients, bias=-model.bias)
        case Forest():
            kept = [tree.probabilities[:, classes] for tree in model.trees]
            trees = (
                replace(tree, probabilities=p + (1 - p.sum(axis=1, keepdims=True)) / len(classes))
                for tree, p in zip(model.trees, kept, strict=True)
            )
            return replace(model, trees=tuple(trees))
    return model


def of_features(case: Case, features: list[int]) -> Case:
    """The case without its other features, or the same case if its model needs them."""
    model = _own_model(case)
    narrow = model and model.of_features(np.array(features))
    if not narrow or not narrow.n_features == len(features) < case.n_features:
        return case
    return _recast(case, narrow, case.x[features], case.background[:, features])


def _of_features(case: Case, model: Generated) -> Iterator[Trait]:
    every, keeping = list(range(case.n_features)), partial(of_features, case)
    if len(every) > _FEW_FEATURES:
        for start in (0, (len(every) - _FEW_FEATURES) // 2, len(every) - _FEW_FEATURES):
            yield Trait("many features", keeping(every[start : start + _FEW_FEATURES]))
    else:
        yield from (Trait("several features", keeping([feature])) for feature in every)
    if model.ignored is not None and 0 < model.ignored.sum() < len(every):
        yield Trait("an ignored feature", keeping(np.flatnonzero(~model.ignored).tolist()))


def _of_structure(case: Case, model: Generated) -> Iterator[Trait]:
    for name, edited in (
        ("a kink", _edited(model, _restyled, "activation", "relu", "softplus")),
        ("a hidden layer", _edited(model, _without_hidden_layers)),
        ("a nonlinear term", _edited(model, _without_products)),
        *(("several trees", _edited(model, _with_one_tree, index)) for index in (0, -1)),
    ):
        yield Trait(name, replace(case, model=edited))
    first = model.parts[0] if isinstance(model, Mixture) else model
    if isinstance(first, Architecture):
        yield from _of_layers(case, model, first)


def _without_hidden_layers(model: Generated) -> Generated:
    if not isinstance(model, Network) or len(model.weights) == 1:
        return model
    weights = reduce(np.matmul, model.weights)
    return replace(model, weights=(weights,), biases=model.biases[-1:], activation="identity")


def _without_products(model: Generated) -> Generated:
    """Each monomial keeps its first factor."""
    if not isinstance(model, Polynomial):
        return model
    return replace(model, factors=np.where([True, False, False], model.factors, -1))


def _with_one_tree(model: Generated, index: int) -> Generated:
    return replace(model, trees=(model.trees[index],)) if isinstance(model, Forest) else model


def _restyled(model: Generated, part: str, old: str, new: str) -> Generated:
    changes: dict[str, Any] = {part: new}
    return replace(model, **changes) if getattr(model, part, None) == old else model


def _rebuilt(model: Generated, changes: dict[str, Any]) -> Generated:
    return replace(model, **changes) if isinstance(model, Architecture) else model


def _of_layers(case: Case, model: Generated, first: Architecture) -> Iterator[Trait]:
    def changed(**changes: Any) -> Case:
        return _recast(case, _edited(model, _rebuilt, changes), case.x, case.background)

    layers, styled = first.layers, first.activations != "separate"
    for name in dict.fromkeys(layer.name for layer in layers):
        title, others = KINDS[name].title, [layer for layer in layers if layer.name != name]
        one = f"{'an' if title.startswith(('A', 'O', 'LSTM')) else 'a'} {title} layer"
        places = [at for at, layer in enumerate(layers) if layer.name == name]
        # Dropping these layers would take their branch or style too, and swapping them does not.
        carries = (styled and name in ACTIVATIONS) or any(layers[at].branch for at in places)
        swaps = [
            changed(layers=[replace(e, name=new) if e.name == name else e for e in layers])
            for new in (_stand_ins(name) if carries else ())
        ]
        yield from (Trait(one, each) for each in (changed(layers=others), *swaps))
        if len(places) > 1:
            singles = (
                changed(layers=[e for at, e in enumerate(layers) if at == kept or at not in places])
                for kept in places
            )
            yield from (Trait(f"several {title} layers", each) for each in (*singles, *swaps))
    for branch in BRANCHES:
        plain = [Layer(each.name, each.seed) if each.branch == branch else each for each in layers]
        yield Trait(f"a {branch} branch", changed(layers=plain))
    yield Trait("a padding mask", changed(padded=False))
    flat = (case.n_features,)
    if not first.padded and all(layer.takes(flat) for layer in layers):
        yield Trait("an input with several axes", changed(shape=flat))


def _stand_ins(name: str) -> list[str]:
    """Other layers that fit wherever this one does."""
    return [each for each in (_ACTIVATIONS if name in ACTIVATIONS else _AFFINE) if each != name]


def _of_the_module(case: Case, model: Generated) -> Iterator[Trait]:
    binary = model.n_classes == 2
    for name, change in (
        ("a Softmax head", ("head", "softmax", "sigmoid" if binary else "logits")),
        ("a Sigmoid head", ("head", "sigmoid", "softmax")),
        ("a softmax in forward()", ("head", "logits", "sigmoid" if binary else "softmax")),
        ("a shared activation", ("activations", "shared", "separate")),
        ("an in-place activation", ("activations", "in-place", "separate")),
        ("a functional activation", ("activations", "functional", "separate")),
    ):
        yield Trait(name, replace(case, model=_edited(model, _restyled, *change)))


def _of_ties(case: Case, model: Generated) -> Iterator[Trait]:
    rows = case.background
    step = 1 if rows.dtype.kind == "i" else _UNTIE * case.domain.scale
    untied = rows + step * (rows == case.x)
    yield Trait("a tie between the input and the background", replace(case, background=untied))
    distinct, places = np.unique(rows, axis=0, return_inverse=True)
    tied = (np.diff(np.sort(distinct, axis=0), axis=0) == 0).any(axis=0)
    spread = rows + tied * places[:, None] * (1 if rows.dtype.kind == "i" else step / len(distinct))
    yield Trait("a tie within a background column", replace(case, background=spread))


def _of_the_background(case: Case) -> Iterator[Trait]:
    rows = case.background
    firsts = np.sort(np.unique(rows, axis=0, return_index=True)[1])
    yield Trait("duplicate background rows", replace(case, background=rows[firsts]))
    if _own_model(case) and len(firsts) < len(rows):
        apart = ~np.isin(range(len(rows)), firsts) * np.arange(len(rows))
        step = 1 if rows.dtype.kind == "i" else _UNTIE * case.domain.scale / len(rows)
        moved = replace(case, background=rows + apart[:, None] * step)
        yield Trait("duplicate background rows", moved)
    yield Trait("an integer background", replace(case, background=rows.astype(np.float64)))
    if len(rows) > _MANY_ROWS:
        for fewer in (rows[: _MANY_ROWS // 2], rows[-_MANY_ROWS // 2 :]):
            yield Trait("many background rows", replace(case, background=fewer))
    elif len(firsts) == len(rows):
        central = np.sort(rows, axis=0)[len(rows) // 2]
        for row in (central, rows[0], rows[-1]):
            yield Trait("several background rows", replace(case, background=row[None]))


def _of_missing_values(case: Case) -> Iterator[Trait]:
    rows = np.vstack([case.x, case.background])
    known = rows[np.isnan(rows).argmin(axis=0), range(case.n_features)]
    x, *background = np.where(np.isnan(rows), known, rows)
    if np.isnan(case.x).any():
        yield Trait("a missing value in the input", replace(case, x=x))
    if np.isnan(case.background).any():
        yield Trait(
            "a missing value in the background", replace(case, background=np.array(background))
        )
