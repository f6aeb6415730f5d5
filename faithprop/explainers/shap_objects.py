"""An explainer object of the shap library, which is bound to its own model and says what it is."""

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
from faithprop.models import Model

_MOST_REPEATED = 20_000  # rows; a weight is then right to a fortieth of the default tolerance
_PROBABILITIES = ("probability", "predict_proba", "probability_doubled")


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

    def _is(self, *kinds: str) -> bool:
        import shap

        return isinstance(self.explainer, tuple(getattr(shap, kind) for kind in kinds))

    def settings(self) -> dict[str, Any]:
        """What its own options state. Refuses a claim that cannot be judged."""
        if unknown := self._unknown_claim():
            raise UsageError(f"the explainer {unknown}")
        if getattr(self.explainer, "feature_perturbation", "") == "tree_path_dependent":
            return {"suite": "shapley", "game": "tree-paths"}
        return {"suite": "shapley", "background": self._background()}

    def _unknown_claim(self) -> str:
        import shap

        link, masker = (getattr(self.explainer, name, None) for name in ("link", "masker"))
        if float(getattr(link, "f", link or float)(0.25)) != 0.25:
            return (
                "applies its link after averaging, so its scores are the Shapley values of no "
                "output. Explain the log-odds themselves, with the identity link"
            )
        if isinstance(masker, shap.maskers.Impute):
            return (
                "conditions on the features that are present, which is a game that faithprop "
                "cannot judge. Give it an Independent masker"
            )
        if self._output not in ("raw", "predict", *_PROBABILITIES):
            return f"has model_output={self._output!r}, which faithprop cannot judge"
        if getattr(masker, "clustering", None) is not None and not self.reads_the_model:
            return "gives Owen values, which faithprop cannot judge"
        return ""

    @property
    def _output(self) -> str:
        return str(self.explainer.model_output) if self._is("TreeExplainer") else "raw"

    def outputs(self, model: Model) -> tuple[str, ...]:
        """It explains the first of these that the model has. Empty if it does not say."""
        if self._output in _PROBABILITIES:
            return ("probability",)
        if self._is("TreeExplainer") and self._output == "raw" and model.has_trees:
            return "margin", "probability", "prediction"
        return ()

    @property
    def approximation(self) -> str:
        """How its result departs from its definition by design, if it does."""
        rescaled = (
            self._output in _PROBABILITIES and self.explainer.model.tree_output != "probability"
        )
        return "shap rescales the margin's values to add up to the probability" if rescaled else ""

    def _background(self) -> Any:
        """The rows that it really uses, which may be a sample of those that it was given."""
        for holder in (getattr(self.explainer, "masker", None), self.explainer):
            if (data := getattr(holder, "data", None)) is not None:
                return _repeated(data.data, data.weights) if _is_summary(data) else data
        return None

    @property
    def reads_the_model(self) -> bool:
        """Whether it works from an estimator's parameters, and so cannot be a whole pipeline's."""
        return self._is("TreeExplainer", "LinearExplainer")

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
