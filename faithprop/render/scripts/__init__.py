"""A counterexample as a short program that needs no faithprop."""

from faithprop.render.scripts.program import Call, program

__all__ = ["Call", "program"]
