"""Shapley values as a truth: exact for trees, and with error bars for any other model."""

from faithprop.truth.shapley.sampling import Estimate, estimate
from faithprop.truth.shapley.trees import TreeTruth

__all__ = ["Estimate", "TreeTruth", "estimate"]
