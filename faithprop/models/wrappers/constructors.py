"""Choosing the wrapper for a model that the user has not wrapped."""

import sys
from typing import Any

from faithprop.errors import UsageError
from faithprop.models.base import Model


def as_model(model: Any) -> Model:
    if isinstance(model, Model):
        return model
    if hasattr(model, "predict_proba") or hasattr(model, "predict") or hasattr(model, "fit"):
        return Model.from_sklearn(model)
    if "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
        return Model.from_torch(model)
    raise UsageError(
        f"the model is a {type(model).__name__}. Pass a fitted estimator or booster, or wrap it "
        "with faithprop.Model.from_jax, .from_torch or .from_predict."
    )
