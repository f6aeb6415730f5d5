"""The text of a program, built up in order. Data enters it only through `literal`."""

import inspect
import keyword
import re
import textwrap
from typing import Any

import numpy as np

_WIDTH = 96


class Code(str):
    """An expression among data, which `literal` leaves as it is."""


class Script:
    def __init__(self) -> None:
        self.imports = {"import numpy as np"}
        self.definitions: dict[str, None] = {}  # functions and classes that cases share, each once
        self.statements: list[str] = []

    def add(self, *statements: str) -> None:
        self.statements += statements

    def function(self, signature: str, *body: str) -> None:
        self.add("\n".join([f"def {signature}:", textwrap.indent("\n".join(body), "    ")]))

    def define(self, definition: Any) -> str:
        """Copies a function or class of faithprop's, less its annotations. Gives its name."""
        for parent in getattr(definition, "__bases__", ()):
            if parent.__module__.startswith("faithprop."):
                self.define(parent)
        text = inspect.getsource(definition)
        self.definitions[re.sub(r": Any| -> \w+|  # type: .*", "", text)] = None
        return str(definition.__name__)

    def __str__(self) -> str:
        imports = sorted(self.imports, key=lambda line: (line.startswith("from"), line))
        text, blank_lines = "\n".join(imports) + "\n", 1
        for statement in (*self.definitions, *self.statements):
            around = 2 if statement.startswith(("def ", "class ")) else 0
            text += "\n" * max(blank_lines, around) + statement.strip("\n") + "\n"
            blank_lines = around
        return text


def literal(value: Any) -> str:
    """An expression for plain data, exact to the last bit."""
    if isinstance(value, Code):
        return value
    if isinstance(value, np.ndarray):
        return f"np.array({literal(value.tolist())})"
    if isinstance(value, np.generic):
        return literal(value.item())
    if isinstance(value, float) and not np.isfinite(value):
        return "np.nan" if np.isnan(value) else "-np.inf" if value < 0 else "np.inf"
    if isinstance(value, list):
        return _listed("[", list(map(literal, value)), "]")
    if isinstance(value, tuple):
        return _listed("(", list(map(literal, value)), ",)" if len(value) == 1 else ")")
    if isinstance(value, dict):
        return _listed("{", [f"{literal(k)}: {literal(v)}" for k, v in value.items()], "}")
    if value is None or isinstance(value, bool | int | float | str):
        return repr(value)
    raise TypeError(f"{type(value).__name__} is not plain data")


def call(function: str, /, *arguments: Any, **keywords: Any) -> Code:
    """A keyword that is not a plain word is passed as text, so that it cannot become code."""
    given = [*map(literal, arguments)]
    for name, value in keywords.items():
        is_word = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
        given.append(f"{name}={literal(value)}" if is_word else f"**{literal({name: value})}")
    return Code(_listed(f"{function}(", given, ")"))


def _listed(opening: str, items: list[str], closing: str) -> str:
    """On one line if that fits, and otherwise on as few indented lines as it takes."""
    text = ", ".join(items)
    if len(opening + text) < _WIDTH - 16 and "\n" not in text:
        return opening + text + closing
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1] + item) > _WIDTH - 16:
            lines.append("")
        lines[-1] += f"{item}, "
    body = textwrap.indent("\n".join(line.rstrip() for line in lines), "    ")
    return f"{opening}\n{body}\n{closing.lstrip(',')}"
