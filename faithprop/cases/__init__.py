"""What an explainer is asked: a case, its features' schema, and the quantity to explain."""

from faithprop.cases.case import Case, Origin

__all__ = ["Case", "Origin"]
