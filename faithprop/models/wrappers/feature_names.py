"""Where fitted estimators keep the names and the levels of the columns they were fitted on."""

from collections.abc import Iterator
from typing import Any

from faithprop.models.trees.base import made_by
from faithprop.models.wrappers.scikit_steps import is_pipeline, steps_of

# The attributes of scikit-learn, CatBoost and LightGBM, with the names that the last two put in
# them when they are fitted on an array.
_NAMES = {"feature_names_in_": "Column_{}", "feature_names_": "{}", "feature_name_": "Column_{}"}
# Searches, calibrators, ensembles and the like hand their input on to these.
_WRAPPED = ("best_estimator_", "calibrated_classifiers_", "estimators_", "estimator_", "estimator")
# Deep enough for a list of steps in a search in a wrapper, and an end to cycles.
_DEPTH = 9


def input_names(estimator: Any) -> list[str] | None:
    """The columns that `estimator` takes, in order, if it or what first gets its input knows."""
    return _own_names(estimator) or next(filter(None, map(input_names, _fed(estimator))), None)


def names_within(estimator: Any) -> Iterator[list[str]]:
    """The names known to any part of an estimator, which may be those of transformed columns."""
    return filter(None, map(_own_names, parts_of(estimator)))


def levels_within(estimator: Any) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """The columns that some part encodes, by name, with the levels that it has seen."""
    for part in parts_of(estimator):
        # An encoder behind an imputer has no names of its own.
        for step in [step for _, step in part.steps] if is_pipeline(part) else [part]:
            levels = getattr(step, "categories_", None)
            if isinstance(levels, list):
                names = _own_names(step) or input_names(part) or ()
                if len(names) == len(levels):
                    yield from zip(names, map(tuple, levels), strict=True)


def parts_of(thing: Any, depth: int = _DEPTH) -> Iterator[Any]:
    if isinstance(thing, list | tuple):
        parts = list(thing)
    elif hasattr(thing, "fit") or hasattr(thing, "predict_proba"):
        yield thing
        parts = list(getattr(thing, "__dict__", {}).values())
    else:
        return
    for part in parts if depth else ():
        yield from parts_of(part, depth - 1)


def _own_names(estimator: Any) -> list[str] | None:
    for attribute, made_up in _NAMES.items():
        if (found := getattr(estimator, attribute, None)) is not None:
            names = [str(name) for name in found]
            if names != [made_up.format(at) for at in range(len(names))]:
                return names
    return None


def _fed(estimator: Any) -> list[Any]:
    """The parts that get the estimator's input as it is."""
    if is_pipeline(estimator):
        return steps_of(estimator)[:1]
    if made_by(estimator, "sklearn", "FeatureUnion"):
        return [part for _, part in estimator.transformer_list]
    for attribute in _WRAPPED:
        if (inner := getattr(estimator, attribute, None)) is not None:
            return inner if isinstance(inner, list) else [inner]
    return []
