"""Hypothesis strategies for classifiers, inputs and cases. Import as `faithprop.strategies`.

Everything shrinks toward one feature and small round numbers.
"""

from hypothesis import strategies as st

from faithprop.cases import Case

from .families import (
    forest_models,
    logistic_models,
    mlp_models,
    models,
    monotonic_models,
    polynomial_models,
    softmax_models,
)
from .fitted import Example, fitted_cases, reduced, without
from .generated_cases import (
    awkward_cases,
    cases,
    contribution_cases,
    forest_cases,
    kink_cases,
    mild_cases,
    monotonic_cases,
    monotonic_contribution_cases,
    regression_cases,
    tied_cases,
)
from .networks import network_cases
from .points import Neighbourhood, awkward_backgrounds, backgrounds, inputs, labels, neighbourhoods
from .real_rows import cases_near, unusual_rows
from .traits import Trait, of_features, trait_names, traits


def all_cases() -> st.SearchStrategy[Case]:
    """Both suites' defaults, awkward backgrounds, regressors, networks and fitted trees.

    The fitted trees bring categories and missing values. A property skips what it cannot judge.
    """
    networks, fitted = network_cases(), fitted_cases()
    kinds = [cases(), contribution_cases(), awkward_cases(), regression_cases()]
    # Not `one_of`, which takes the simplest kinds far more often in a short run.
    return st.sampled_from([*kinds, *[networks] * 2, *[fitted] * 2]).flatmap(lambda kind: kind)


NAMED = {
    "default": cases,
    "mild": mild_cases,
    "monotonic": monotonic_cases,
    "kinks": kink_cases,
    "contribution": contribution_cases,
    "forests": forest_cases,
    "fitted": fitted_cases,
    "awkward": awkward_cases,
    "tied": tied_cases,
    "networks": network_cases,
    "all": all_cases,
}
"""The case strategies that `--cases` and the config file can name."""

__all__ = [
    "NAMED",
    "Example",
    "Neighbourhood",
    "Trait",
    "all_cases",
    "awkward_backgrounds",
    "awkward_cases",
    "backgrounds",
    "cases",
    "cases_near",
    "contribution_cases",
    "fitted_cases",
    "forest_cases",
    "forest_models",
    "inputs",
    "kink_cases",
    "labels",
    "logistic_models",
    "mild_cases",
    "mlp_models",
    "models",
    "monotonic_cases",
    "monotonic_contribution_cases",
    "monotonic_models",
    "neighbourhoods",
    "network_cases",
    "of_features",
    "polynomial_models",
    "reduced",
    "regression_cases",
    "softmax_models",
    "tied_cases",
    "trait_names",
    "traits",
    "unusual_rows",
    "without",
]
