"""Naming the bug behind a violation, by testing hypotheses against the explainer.

A wrong diagnosis is worse than none, so where no cause fits, or several do, there is none.
"""

FRESH_CASES = 80
"""The most that a diagnosis uses. For a bug that shows often, a dozen will do."""
