"""Keeping the user's rows out of written reports. Every format is made from `redacted(report)`."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from faithprop.errors import quoted, shortened, unquoted
from faithprop.judging.outcome import Cause
from faithprop.results.counterexample import Counterexample
from faithprop.results.result import Result
from faithprop.results.row_verdicts import Verdicts
from faithprop.suites import PROPERTIES

T = TypeVar("T")


def abridged(record: T) -> T:
    """For the terminal: no message is longer than anyone would read."""
    return _mapped(record, lambda part: shortened(part) if isinstance(part, str) else part)


def redacted(record: T) -> T:
    """For files: without quoted text, and with counterexamples that disclose no input."""
    return abridged(_mapped(record, _redacted_part))


def _redacted_part(part: Any) -> Any:
    if isinstance(part, str):
        return unquoted(part)
    if isinstance(part, Counterexample):
        return replace(part, redacted=part.private, tokens=() if part.private else part.tokens)
    if isinstance(part, Result) and _is_users_own(part):
        # Its messages are the user's own words, and may hold anything.
        def hidden(each: Any) -> Any:
            has_reason = isinstance(each, Result | Counterexample) and each.reason
            return replace(each, reason=quoted("…")) if has_reason else each

        return _mapped(part, hidden)
    return part


def _is_users_own(result: Result) -> bool:
    module = getattr(result.prop.judge, "__module__", None) or ""
    return result.property not in PROPERTIES and not module.startswith("faithprop.")


def _mapped(record: T, change: Callable[[Any], Any]) -> T:
    """A copy with `change` applied to every part, so that a new field cannot be forgotten."""
    value: Any = record
    if type(value) in (tuple, list):
        value = type(value)(_mapped(item, change) for item in value)
    elif type(value) is dict:
        value = {_mapped(key, change): _mapped(item, change) for key, item in value.items()}
    elif _holds_messages(value):
        parts = {each.name: _mapped(getattr(value, each.name), change) for each in fields(value)}
        value = replace(value, **parts)
    return cast(T, change(value))


def _holds_messages(value: Any) -> bool:
    ours = any(kind.__module__.startswith(__package__) for kind in type(value).__mro__)
    is_record = is_dataclass(value) and ours and not isinstance(value, Verdicts)
    return is_record or isinstance(value, Cause)
