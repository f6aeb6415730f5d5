"""Shapley values of a model."""
