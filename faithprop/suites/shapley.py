"""The shapley suite: the contribution suite, and each score equals its Shapley value."""

from faithprop.properties.basic import FINITE, REPEATABLE
from faithprop.properties.history import STATELESS
from faithprop.suites.contribution import AXIOMS, SHAPLEY, Contribution


class Shapley(Contribution):
    name, only_shapley = "shapley", True
    properties = (SHAPLEY, *AXIOMS, FINITE, REPEATABLE, STATELESS)
