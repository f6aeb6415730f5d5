"""Does this explainer tell the truth about the model? If not, a small case where it does not."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faithprop import beyond, explainers, strategies
    from faithprop.cases import Case
    from faithprop.cases.query import Query
    from faithprop.errors import FaithpropError, Unsupported
    from faithprop.judging.outcome import Outcome
    from faithprop.judging.property import Property
    from faithprop.judging.trial import Trial
    from faithprop.models import Model
    from faithprop.pytest_plugin.parametrizing import parametrize
    from faithprop.runs.auditing import audit
    from faithprop.runs.checking import assert_faithful, check, check_case
    from faithprop.runs.replaying import replay
    from faithprop.runs.reports import Report

# Imported on first use: pytest loads this package for its plugin in every project.
_HOMES = {
    "Case": "cases",
    "FaithpropError": "errors",
    "Model": "models",
    "Outcome": "judging.outcome",
    "Property": "judging.property",
    "Query": "cases.query",
    "Report": "runs.reports",
    "Trial": "judging.trial",
    "Unsupported": "errors",
    "assert_faithful": "runs.checking",
    "audit": "runs.auditing",
    "check": "runs.checking",
    "check_case": "runs.checking",
    "parametrize": "pytest_plugin.parametrizing",
    "replay": "runs.replaying",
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
