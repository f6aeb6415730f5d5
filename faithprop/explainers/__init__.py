"""Ready explainers. Set their options with `functools.partial`."""

from faithprop.explainers.gradients import gradient, integrated_gradients
from faithprop.explainers.shapley_values import shap, shapley
from faithprop.explainers.surrogates import lime, silo

__all__ = ["gradient", "integrated_gradients", "lime", "shap", "shapley", "silo"]
