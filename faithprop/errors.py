"""The exceptions that faithprop raises."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from faithprop.words import listed

_LONGEST_QUOTE = 500  # characters; some libraries put a whole table into a message
_LONGEST_MESSAGE = 2_000
# The second kind is an exception's message that should have been quoted and was not.
_FOREIGN = re.compile(r"“[^”]*”?|(?:(?<=Error: )|(?<=Exception: )|(?<=Exit: ))[^“].*", re.DOTALL)


class FaithpropError(Exception):
    """A check could not run. The message names the cause."""

    case: Any = None
    """The case that the explainer was asked about, if this came of that."""

    def __str__(self) -> str:
        return shortened(super().__str__())


class UsageError(FaithpropError, ValueError):
    """An argument, a setting or a file is not what it has to be."""


class ModelError(FaithpropError, ValueError):
    """The model raised, or its outputs are not class probabilities."""


class ExplainerError(FaithpropError):
    """The explainer raised, or changed its input."""


class Unsupported(FaithpropError):
    """The explainer cannot explain this kind of case, which is then skipped and replaced."""


def unknown(kind: str, name: object, known: Iterable[str]) -> UsageError:
    """The error for a name that is not one of `known`, with the nearest one that is."""
    choices = list(known)
    nearest = get_close_matches(str(name), choices, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return UsageError(f"unknown {kind} {name!r}.{hint} Choose from: {listed(choices, 30)}.")


def quoted(text: object) -> str:
    """Text that may hold values of the user's rows. Written files leave out what is so quoted."""
    inner = str(text).replace("“", '"').replace("”", '"')
    return f"“{inner[:_LONGEST_QUOTE]}…”" if len(inner) > _LONGEST_QUOTE else f"“{inner}”"


def described(error: BaseException) -> str:
    """An exception from code that was given the user's rows, as in `ValueError: “bad row”`."""
    return f"{type(error).__name__}: {quoted(error)}"


def unquoted(message: str) -> str:
    """Without the text that may hold values of the user's rows."""
    return _FOREIGN.sub("“…”", message)


def shortened(message: str) -> str:
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[: _LONGEST_MESSAGE - 1]}…"


class Unprovable(Exception):
    """The prover cannot handle this model or input. The message is a short reason for users."""
