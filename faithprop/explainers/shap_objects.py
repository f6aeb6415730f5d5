"""An explainer object of the shap library, which is bound to its own model and says what it is."""

import inspect
from fractions import Fraction
from functools import partial
from math import lcm
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases.query import Query
from faithprop.errors import UsageError
from faithprop.models import Model
from faithprop.models.trees.base import made_by

_MOST_REPEATED = 20_000  # rows; a weight is then right to a fortieth of the default tolerance
_PARTITION_EVALUATIONS = 500  # the default of `max_evals`
_METHODS = ("__call__", "shap_values", "shap_interaction_values")
_PROBABILITIES = ("probability", "predict_proba", "probability_doubled")


def is_explanation(thing: object) -> bool:
    return hasattr(thing, "values") and hasattr(thing, "base_values")


def suite_of_explanation(explanation: Any) -> Any:
    """An explainer that follows a clustering leaves it with each row. One for a plot is for all."""
    clusterings = np.asarray(getattr(explanation, "clustering", None))
    of_one_row = np.ndim(getattr(explanation, "data", 0)) == 1
    followed = clusterings.ndim == 3 - of_one_row
    hierarchical = getattr(explanation, "hierarchical_values", None) is not None
    if not (followed or hierarchical):
        return "shapley"
    lacking = "its partition"
    linkage = clusterings[0] if followed and not of_one_row else clusterings
    if followed and (clusterings == linkage).all():
        if not hierarchical or _evaluations(linkage) <= _PARTITION_EVALUATIONS:
            return {"name": "owen", "partition": linkage}
        lacking = "whether shap ran out of evaluations"
    raise UsageError(
        f"the Explanation holds Owen values, and does not say {lacking}. Pass the explainer "
        "itself, or suite=fp.suites.owen(partition)"
    )


def is_shap_explainer(thing: object) -> bool:
    """Also its `shap_values`, and one that `functools.partial` has given options for its call."""
    return made_by(ShapObject(thing).explainer, "shap", "Explainer")


class ShapObject:
    """Calls the object as its user would, but leaves checking the sums to faithprop."""

    def __init__(self, given: Any) -> None:
        self.given = given
        self._called: Any = given.func if isinstance(given, partial) else given
        self._options: dict[str, Any] = given.keywords if isinstance(given, partial) else {}
        self._method = None
        self.explainer: Any = self._called
        if inspect.ismethod(self._called) and self._called.__name__ in _METHODS:
            self._method, self.explainer = self._called.__name__, self._called.__self__
        self.__name__ = type(self.explainer).__name__

    def _is(self, *kinds: str) -> bool:
        return made_by(self.explainer, "shap", *kinds)

    @property
    def _of_pairs(self) -> bool:
        order = self._options.get("interactions", self._method == "shap_interaction_values")
        # To the Exact explainer, a number is the order, and so 1 is not True.
        return bool(order) and (order is True or order != 1 or not self._is("ExactExplainer"))

    @property
    def _network_inputs(self) -> Any:
        """The background of an explainer of networks, in its framework's type. Else None."""
        if not self._is("DeepExplainer", "GradientExplainer"):
            return None
        inputs = self.explainer.explainer.data
        return inputs[0] if isinstance(inputs, list) else inputs

    def settings(self) -> dict[str, Any]:
        """What its own options state. Refuses a claim that cannot be judged."""
        if unknown := self._unknown_claim():
            raise UsageError(f"the explainer {unknown}")
        if getattr(self.explainer, "feature_perturbation", "") == "tree_path_dependent":
            return {"suite": self._suite(), "game": "tree-paths"}
        said = {"suite": self._suite(), "background": self._background()}
        return said | {"properties": ["completeness"]} if self._is("DeepExplainer") else said

    def _suite(self) -> Any:
        if self._is("DeepExplainer", "GradientExplainer"):
            return "contribution" if self._is("DeepExplainer") else "integrated-gradients"
        if self._options.get("approximate") or self._of_pairs:
            return "saabas" if self._options.get("approximate") else "interactions"
        partition = self._partition()
        return "shapley" if partition is None else {"name": "owen", "partition": partition}

    def _partition(self) -> Any:
        if self.reads_the_model:
            return None
        if self._is("CoalitionExplainer"):
            return _as_coalitions(self.explainer.partition_tree)
        return getattr(getattr(self.explainer, "masker", None), "clustering", None)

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
        if self._options.get("approximate") and self._background() is not None:
            return "weighs its Saabas values by a background, which faithprop cannot judge"
        if getattr(getattr(self.explainer, "explainer", None), "local_smoothing", 0):
            return "smooths its gradients, so its scores are not Integrated Gradients"
        if isinstance(masker, shap.maskers.Masker) and not isinstance(
            masker, shap.maskers.Independent | shap.maskers.Partition
        ):
            return f"masks with {type(masker).__name__}, which faithprop cannot judge"
        if self._is("ExactExplainer") and self._of_pairs:
            return (
                "gives Shapley-Taylor interactions, which faithprop cannot judge. They are not "
                "the interaction values of TreeExplainer"
            )
        if self._options.get("fixed_context") in (0, 1):
            return "has a fixed context, so its scores are not Owen values"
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
    def bias(self) -> str:
        """How its result departs from its definition by design, under every seed, if it does."""
        if self._output in _PROBABILITIES and self.explainer.model.tree_output != "probability":
            return "shap rescales the margin's values to add up to the probability"
        budget = self._options.get("max_evals", _PARTITION_EVALUATIONS)
        if self._is("PartitionExplainer") and (needed := _evaluations(self._partition())) > budget:
            return f"shap stops after {budget:,} of the {needed:,} evaluations that it needs"
        return ""

    @property
    def notes(self) -> list[str]:
        if self._is("DeepExplainer"):
            return ["DeepSHAP has no definition in the model's values, and promises only its sum."]
        if self._is("PermutationExplainer", "SamplingExplainer", "GradientExplainer"):
            return ["The scores are an approximation by sampling, so their mean is what is judged."]
        return [f"The scores are an approximation: {self.bias}."] if self.bias else []

    def _background(self) -> Any:
        """The rows that it really uses, which may be a sample of those that it was given."""
        if (rows := self._network_inputs) is not None:
            return rows.detach().cpu().numpy() if hasattr(rows, "detach") else rows
        for holder in (getattr(self.explainer, "masker", None), self.explainer):
            if (data := getattr(holder, "data", None)) is not None:
                return _repeated(data.data, data.weights) if _is_summary(data) else data
        return None

    @property
    def reads_the_model(self) -> bool:
        """Whether it works from an estimator's parameters, and so cannot be a whole pipeline's."""
        return self._is("TreeExplainer", "LinearExplainer")

    def explain_all(self, table: Any) -> Any:
        import shap

        accepted = inspect.signature(self._called).parameters
        quiet = {"silent": True, "check_additivity": False}
        if (like := self._network_inputs) is not None:
            table = np.array(table)
            table = like.new_tensor(table) if hasattr(like, "new_tensor") else table
        if self._is("DeepExplainer"):  # Its call has no way to leave the sums unchecked.
            values = self.explainer.shap_values(table, check_additivity=False)
            return shap.Explanation(values, np.tile(self.explainer.expected_value, (len(table), 1)))
        found = self.given(table, **{key: quiet[key] for key in quiet if key in accepted})
        return found if is_explanation(found) else shap.Explanation(found)

    def __call__(self, q: Query) -> Any:
        return self.explain_all(q.schema.table(q.x[None]))


def _as_coalitions(tree: Any) -> list[Any]:
    """shap's reading of a `partition_tree`: a dict within a list adds its groups to that list."""
    if isinstance(tree, dict):
        return [_as_coalitions(group) if group else name for name, group in tree.items()]
    return [
        part
        for each in tree
        for part in (_as_coalitions(each) if isinstance(each, dict) else [each])
    ]


def _evaluations(linkage: Floats) -> int:
    """A cluster is split in each context of its ancestors' siblings, at two evaluations a split."""
    splits = [0] * (len(linkage) + 1)
    for left, right in linkage[:, :2].astype(int):
        splits.append(1 + 2 * (splits[left] + splits[right]))
    return 2 + 2 * splits[-1]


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
