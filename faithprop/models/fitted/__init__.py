"""Small models that a real library fits, kept as the data that fits them again."""

from faithprop.models.fitted.catalogue import ESTIMATORS, FAMILIES, Family, Option
from faithprop.models.fitted.recipe import Levels, Recipe, Refused

__all__ = [
    "ESTIMATORS",
    "FAMILIES",
    "Family",
    "Levels",
    "Option",
    "Recipe",
    "Refused",
]
