"""Does this explainer tell the truth about the model? If not, a small case where it does not."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faithprop import beyond, explainers, strategies
    from faithprop.auditing import audit
    from faithprop.cases import Case
    from faithprop.checking import assert_faithful, check, check_case
    from faithprop.errors import FaithpropError, Unsupported
    from faithprop.models import Model
    from faithprop.parametrizing import parametrize
    from faithprop.properties import Outcome, Property, Trial
    from faithprop.query import Query
    from faithprop.replaying import replay
    from faithprop.report import Report

# Imported on first use: pytest loads this package for its plugin in every project.
_HOMES = {
    "Case": "cases",
    "FaithpropError": "errors",
    "Model": "models",
    "Outcome": "properties",
    "Property": "properties",
    "Query": "query",
    "Report": "report",
    "Trial": "properties",
    "Unsupported": "errors",
    "assert_faithful": "checking",
    "audit": "auditing",
    "check": "checking",
    "check_case": "checking",
    "parametrize": "parametrizing",
    "replay": "replaying",
}

__all__ = [
    "Case",
    "FaithpropError",
    "Model",
    "Outcome",
    "Property",
    "Query",
    "Report",
    "Trial",
    "Unsupported",
    "assert_faithful",
    "audit",
    "beyond",
    "check",
    "check_case",
    "explainers",
    "parametrize",
    "replay",
    "strategies",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"faithprop.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"faithprop.{name}")
    raise AttributeError(f"module 'faithprop' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
