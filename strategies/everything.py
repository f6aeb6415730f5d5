"""One strategy for all that can be drawn."""

from hypothesis import strategies as st

from faithprop.cases import Case

from .fitted import fitted_cases
from .generated_cases import awkward_cases, cases, contribution_cases, regression_cases
from .networks import network_cases


def all_cases() -> st.SearchStrategy[Case]:
    """Both suites' defaults, awkward backgrounds, regressors, networks and fitted trees.

    The fitted trees bring categories and missing values. A property skips what it cannot judge.
    """
    networks, fitted = network_cases(), fitted_cases()
    kinds = [cases(), contribution_cases(), awkward_cases(), regression_cases()]
    # Not `one_of`, which takes the simplest kinds far more often in a short run.
    return st.sampled_from([*kinds, *[networks] * 2, *[fitted] * 2]).flatmap(lambda kind: kind)
