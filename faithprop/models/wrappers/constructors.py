"""Wrapping a user's model. Each library is imported only once one of its models is given."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from faithprop.errors import UsageError
from faithprop.models.base import Model
from faithprop.models.wrappers.black_box import BlackBox

Names = Sequence[str] | None


def from_jax(fn: Callable[..., Any], *, logits: bool = False, feature_names: Names = None) -> Model:
    """A traceable function from one row `(k,)` to `(classes,)`, or for a regressor to a number.

    Pass `logits=True` if it returns logits; a single logit is then that of class 1. The
    function runs in 64-bit mode if that leaves its values as they are.
    """
    from faithprop.models.wrappers.jax_model import wrap

    return wrap(fn, logits=logits, feature_names=feature_names)


def from_torch(module: Any, *, logits: bool = False, feature_names: Names = None) -> Model:
    """From `(n, k)` to `(n, classes)` or `(n,)`. It is copied, if safe in float64."""
    from faithprop.models.wrappers.torch_model import wrap

    return wrap(module, logits=logits, feature_names=feature_names)


def from_predict(
    predict_proba: Callable[..., Any], *, logits: bool = False, feature_names: Names = None
) -> Model:
    """A black box from NumPy `(n, k)` to `(n, classes)` or `(n,)`. Findings on it are measured."""
    return BlackBox(predict_proba, logits=logits, feature_names=feature_names)


def from_sklearn(estimator: Any) -> Model:
    """An estimator or a booster. Linear models and MLPs, also behind scalers, become provable."""
    from faithprop.models.wrappers.scikit import wrap

    return wrap(estimator)


def as_model(model: Any) -> Model:
    if isinstance(model, Model):
        return model
    if hasattr(model, "predict_proba") or hasattr(model, "predict") or hasattr(model, "fit"):
        return from_sklearn(model)
    if "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
        return from_torch(model)
    raise UsageError(
        f"the model is a {type(model).__name__}. Pass a fitted estimator or booster, or wrap it "
        "with faithprop.Model.from_jax, .from_torch or .from_predict."
    )
