"""Proofs about a JAX model's slopes, from its values alone and never from autodiff.

`lowering` turns the model's jaxpr into a graph of scalar operations on real numbers. `expansion`
evaluates that graph along a line as a Taylor series of balls, and `restriction` simplifies it there
with exact rationals. `germs` and `certificates` draw the conclusions.
"""

from faithprop.truth.prover.germs import Germ
from faithprop.truth.prover.prover import Prover

__all__ = ["Germ", "Prover"]
