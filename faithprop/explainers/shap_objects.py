"""An explainer object of the shap library, which is bound to its own model and background."""

import inspect
import sys
from dataclasses import dataclass
from fractions import Fraction
from math import lcm
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases.query import Query
from faithprop.errors import UsageError

_MOST_REPEATED = 20_000  # rows; a weight is then right to a fortieth of the default tolerance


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
        link = getattr(self.explainer, "link", None)
        if float(getattr(link, "f", link or float)(0.25)) != 0.25:
            raise UsageError(
                "the explainer applies its link after averaging, so its scores are the Shapley "
                "values of no output. Explain the log-odds themselves, with the identity link"
            )
        for holder in (getattr(self.explainer, "masker", None), self.explainer):
            if (data := getattr(holder, "data", None)) is not None:
                return _repeated(data.data, data.weights) if _is_summary(data) else data
        return None

    @property
    def reads_the_model(self) -> bool:
        """Whether it works from an estimator's parameters, and so cannot be a whole pipeline's."""
        shap = sys.modules["shap"]
        return isinstance(self.explainer, shap.TreeExplainer | shap.LinearExplainer)

    def explain_all(self, table: Any) -> Any:
        accepted = inspect.signature(self.explainer.__call__).parameters
        quiet = {"silent": True, "check_additivity": False}
        return self.explainer(table, **{key: quiet[key] for key in quiet if key in accepted})

    def __call__(self, q: Query) -> Any:
        return self.explain_all(q.schema.table(q.x[None]))


def _is_summary(data: Any) -> bool:
    return hasattr(data, "weights") and not hasattr(data, "columns")


def _repeated(rows: Any, weights: Floats) -> Any:
    """A weighted background, as from k-means, with each row as often as its weight says."""
    shares = weights / weights.sum()
    total = lcm(
        *(Fraction(share).limit_denominator(_MOST_REPEATED).denominator for share in shares)
    )
    counts = np.rint(shares * min(total, _MOST_REPEATED)).astype(int)
    return rows[np.repeat(np.arange(len(counts)), counts)]
