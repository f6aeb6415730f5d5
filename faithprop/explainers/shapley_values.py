"""Shapley values: exact, and as the shap library computes them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from threading import Lock
from typing import Any, Literal, get_args

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases.query import Query, on_flat_rows
from faithprop.errors import Unsupported, UsageError, quoted
from faithprop.models.trees import LIBRARIES, tree_model
from faithprop.randomness import global_generators_seeded
from faithprop.truth.shapley.coalitions import MOST_PLAYERS, coalition_values, shapley_values

Algorithm = Literal["kernel", "exact", "permutation", "tree"]

# The library samples from the global generator, which threads would otherwise share.
_GLOBAL_GENERATOR = Lock()
# Those whose trees for several classes the library can read. Its C code trusts what it has read.
_MULTICLASS_LIBRARIES = tuple(LIBRARIES[name] for name in ("XGBoost", "LightGBM", "scikit-learn"))
_REFUSED = "TreeExplainer explains only tree models, and does not take this one"


@on_flat_rows
def shapley(q: Query) -> Floats:
    """Exact interventional Shapley values, by enumerating every coalition of the features."""
    return shapley_values(coalition_values(q.predict, q.x, q.background))


@on_flat_rows
def shap(q: Query, /, *, algorithm: Algorithm = "kernel", **options: Any) -> Floats:
    """SHAP (Lundberg and Lee, 2017) through the shap library, on the whole background.

    `options` go to the explainer's call: `nsamples` and `l1_reg` for `"kernel"`, `max_evals` for
    `"permutation"`. Unlike the library's default, `l1_reg=False` keeps every feature. `"tree"`
    reads `q.estimator`, and gives the margin for boosted models as the library does.
    """
    import shap as library

    if algorithm not in get_args(Algorithm):
        raise UsageError(f"algorithm must be one of {get_args(Algorithm)}, not {algorithm!r}")
    if algorithm == "tree":
        return _tree_shap(q, options)
    if algorithm == "exact" and len(q.x) > MOST_PLAYERS:
        raise Unsupported(f"the exact algorithm is limited to {MOST_PLAYERS} features")
    # Left alone, a masker keeps only 100 rows.
    masker = library.maskers.Independent(q.background, max_samples=len(q.background))
    with _GLOBAL_GENERATOR, global_generators_seeded(q.seed):
        if algorithm == "kernel":
            with _library_advice_muted():
                kernel = library.KernelExplainer(q.predict, q.background)
            return np.asarray(kernel.shap_values(q.x, silent=True, **{"l1_reg": False, **options}))
        if algorithm == "exact":
            explainer = library.ExactExplainer(q.predict, masker)
        else:
            # It reseeds the global generator from its own seed, even if that is None.
            explainer = library.PermutationExplainer(q.predict, masker, seed=q.seed)
        return np.asarray(explainer(q.x[None], silent=True, **options).values[0])


def _tree_shap(q: Query, options: dict[str, Any]) -> Floats:
    import shap as library

    estimator = q.estimator
    trees = tree_model(estimator)
    if trees and trees.task == "multiclass" and not isinstance(trees, _MULTICLASS_LIBRARIES):
        raise Unsupported("with a background, TreeExplainer takes only one output of this library")
    if not all(isinstance(level, Real) for each in q.schema.levels.values() for level in each):
        raise Unsupported("with a background, TreeExplainer takes only columns of numbers")
    background = q.background_frame if q.schema.framed or q.schema.levels else q.background
    masker = library.maskers.Independent(background, max_samples=len(background))
    try:
        explainer = library.TreeExplainer(estimator, masker)
    except (ValueError, NotImplementedError) as error:
        raise Unsupported(f"{_REFUSED}: {quoted(error)}") from error
    row = q.schema.table(q.x[None])
    try:
        values = explainer.shap_values(row, **{"check_additivity": False, **options})[0]
    except NotImplementedError as error:
        raise Unsupported(f"{_REFUSED}: {quoted(error)}") from error
    if values.ndim == 2:
        return np.asarray(values[:, q.label])
    # A binary boosted model has one output, the margin of class 1.
    return np.asarray(-values if q.label == 0 and q.quantity.classes else values)


@contextmanager
def _library_advice_muted() -> Iterator[None]:
    """shap logs a warning for every background of over 100 rows."""
    logger = logging.getLogger("shap")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
