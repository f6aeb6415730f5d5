"""Proofs about a JAX model's slopes, from its values alone and never from autodiff.

`lowering` turns the model's jaxpr into a graph of scalar operations on real numbers. `expansion`
evaluates that graph along a line as a Taylor series of balls, and `line` simplifies it there with
exact rationals. `trends` draws the conclusions.
"""

from faithprop.truth.prover.prover import Prover
from faithprop.truth.prover.trends import Germ

__all__ = ["Germ", "Prover"]
