"""The options that commands share. Those of settings are made from the settings record."""

import json
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from faithprop.errors import UsageError
from faithprop.settings import Settings

Command = Callable[..., int]
_SPELLINGS = {"properties": ["--property", "-p"]}


def _file(meaning: str, *names: str) -> Any:
    return Option(*names, help=meaning, metavar="FILE")


Keywords = Annotated[
    list[str] | None,
    Option("--option", "-o", help="A keyword for the explainer. Repeatable.", metavar="KEY=VALUE"),
]
AllowPickle = Annotated[
    bool, Option("--allow-pickle", help="Trust the model file. Loading a pickle runs its code.")
]
ConfigFile = Annotated[Path | None, _file("[default: the nearest pyproject.toml]", "--config")]
REPORT_FILES = {
    name: Annotated[Path | None, _file(meaning, f"--{name}")]
    for name, meaning in {
        "json": "Write the report as JSON.",
        "html": "Write the report as one HTML page.",
        "junit": "Write JUnit XML.",
        "markdown": 'Append Markdown, as to "$GITHUB_STEP_SUMMARY".',
    }.items()
}


def flags_of(command: str) -> dict[str, Any]:
    """None stands for a flag that was not given, so that the config can still set it."""
    flags = {}
    for name, each in Settings.options(command).items():
        if each.flag:
            default = Settings.model_fields[name].default
            meaning = each.meaning
            if each.flag == list[str]:
                meaning += " Repeatable."
            if default is not None and each.flag is not bool:
                meaning += f" [default: {default}]"
            option = Option(
                *_SPELLINGS.get(name, [f"--{name.replace('_', '-')}"]),
                help=meaning,
                metavar=each.metavar,
                show_default=False,
            )
            flags[name] = Annotated[each.flag | None, option]
    return flags


def gathering(**groups: Mapping[str, Any]) -> Callable[[Command], Command]:
    """Show Typer each group's flags, and hand the command one dict a group, of those given."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**arguments: Any) -> int:
            for group, flags in groups.items():
                given = {name: arguments.pop(name) for name in flags}
                arguments[group] = {
                    name: _READERS.get(name, lambda value: value)(value)
                    for name, value in given.items()
                    if value not in (None, [])
                }
            return command(**arguments)

        own = [each for each in signature(command).parameters.values() if each.name not in groups]
        added = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for flags in groups.values()
            for name, annotation in flags.items()
        ]
        vars(gathered)["__signature__"] = signature(command).replace(parameters=own + added)
        gathered.__annotations__ = {each.name: each.annotation for each in own + added}
        return gathered

    return decorate


def keywords_from(options: list[str] | None) -> dict[str, Any]:
    return dict(map(_keyword, options or ()))


def _keyword(option: str) -> tuple[str, Any]:
    key, equals, text = option.partition("=")
    if not equals:
        raise UsageError(f"--option takes KEY=VALUE, not {option!r}")
    # Python's spelling too: as text, "False" would be true.
    with suppress(ValueError):
        return key, json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    return key, text


def _bound(option: str) -> tuple[str, tuple[float, float]]:
    column, _, edges = option.rpartition("=")
    try:
        low, high = edges.split(":")
        return column, (float(low or "-inf"), float(high or "inf"))
    except ValueError:
        raise UsageError(f"--bounds takes COLUMN=LOW:HIGH, not {option!r}") from None


def _suite(text: str) -> Any:
    """One with parameters is written as in the config."""
    try:
        return tomllib.loads(f"suite = {text}")["suite"] if text.startswith("{") else text
    except ValueError:
        example = '{ name = "smoothgrad", noise = 0.1 }'
        raise UsageError(f"--suite takes a name or a table such as {example}") from None


def _groups(text: str) -> list[int]:
    try:
        return [int(number) for number in text.split(",")]
    except ValueError:
        raise UsageError(f"--groups takes a number for each feature, not {text!r}") from None


def _background(path: Path) -> Path | float:
    with suppress(ValueError):
        return path if path.exists() else float(str(path))
    return path


_READERS: dict[str, Callable[[Any], Any]] = {
    "label": lambda label: int(label) if label.isdecimal() else label,
    "suite": _suite,
    "groups": _groups,
    "background": _background,
    "bounds": lambda bounds: dict(map(_bound, bounds)),
}
