"""The text of a program, built up in order. Data enters it only through `literal`."""

import keyword
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

_WIDTH = 96


@dataclass
class Script:
    imports: set[str] = field(default_factory=lambda: {"import numpy as np"})
    definitions: dict[str, None] = field(default_factory=dict)
    """Functions and classes that every case shares, each once."""
    statements: list[str] = field(default_factory=list)

    def add(self, *statements: str) -> None:
        self.statements += statements

    def function(self, signature: str, *body: str) -> None:
        self.add("\n".join([f"def {signature}:", textwrap.indent("\n".join(body), "    ")]))

    def named(self, kind: type) -> str:
        """The class's name, imported from its public module."""
        module = ".".join(part for part in kind.__module__.split(".") if not part.startswith("_"))
        self.imports.add(f"from {module} import {kind.__name__}")
        return kind.__name__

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
    if isinstance(value, np.ndarray):
        return f"np.array({literal(value.tolist())})"
    if isinstance(value, np.generic):
        return literal(value.item())
    if isinstance(value, float) and not np.isfinite(value):
        return "np.nan" if np.isnan(value) else "-np.inf" if value < 0 else "np.inf"
    if isinstance(value, list):
        return listed("[", list(map(literal, value)), "]")
    if isinstance(value, tuple):
        return listed("(", list(map(literal, value)), ",)" if len(value) == 1 else ")")
    if isinstance(value, dict):
        return listed("{", [f"{literal(k)}: {literal(v)}" for k, v in value.items()], "}")
    if value is None or isinstance(value, bool | int | float | str):
        return repr(value)
    raise TypeError(f"{type(value).__name__} is not plain data")


def keywords(expressions: Mapping[str, str]) -> list[str]:
    """A name that is not a plain word is passed as text, so that it cannot become code."""
    return [
        f"{name}={value}"
        if name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
        else f"**{{{name!r}: {value}}}"
        for name, value in expressions.items()
    ]


def listed(opening: str, items: list[str], closing: str) -> str:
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
