"""An explainer object of the shap library, which is bound to its own model and background."""

import inspect
import sys
from dataclasses import dataclass
from typing import Any

from faithprop.cases.query import Query


def is_explanation(thing: object) -> bool:
    return hasattr(thing, "values") and hasattr(thing, "base_values")


def is_shap_explainer(thing: object) -> bool:
    return "shap" in sys.modules and isinstance(thing, sys.modules["shap"].Explainer)


@dataclass(frozen=True)
class ShapObject:
    """Calls the object as its user would, but leaves checking the sums to faithprop."""

    explainer: Any

    @property
    def __name__(self) -> str:
        return type(self.explainer).__name__

    @property
    def background(self) -> Any:
        """The rows that it really uses, which may be a sample of those that it was given."""
        for holder in (getattr(self.explainer, "masker", None), self.explainer):
            if (data := getattr(holder, "data", None)) is not None:
                return data if hasattr(data, "shape") else getattr(data, "data", None)
        return None

    def explain_all(self, table: Any) -> Any:
        accepted = inspect.signature(self.explainer.__call__).parameters
        quiet = {"silent": True, "check_additivity": False}
        return self.explainer(table, **{key: quiet[key] for key in quiet if key in accepted})

    def __call__(self, q: Query) -> Any:
        return self.explain_all(q.schema.table(q.x[None]))
