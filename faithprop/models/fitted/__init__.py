"""Small models that a real library fits, kept as the data that fits them again."""

from faithprop.models.fitted.catalogue import ESTIMATORS, FAMILIES
from faithprop.models.fitted.family import Family, Task
from faithprop.models.fitted.recipe import Levels, Recipe, Refused

__all__ = ["ESTIMATORS", "FAMILIES", "Family", "Levels", "Recipe", "Refused", "Task"]
