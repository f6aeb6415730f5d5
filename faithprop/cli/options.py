"""The options that commands share. Those of settings are made from the settings record."""

import json
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from faithprop.errors import UsageError
from faithprop.settings import Settings

if TYPE_CHECKING:
    from faithprop.storage.config import Config

Keywords = Annotated[
    list[str] | None,
    Option("--option", "-o", help="A keyword for the explainer. Repeatable.", metavar="KEY=VALUE"),
]
_REPORT_FILES = {
    "json": "Write the report as JSON.",
    "html": "Write the report as one HTML page.",
    "junit": "Write JUnit XML.",
    "markdown": 'Append Markdown, as to "$GITHUB_STEP_SUMMARY".',
}
_SPELLINGS = {"properties": ["--property", "-p"]}


@dataclass
class Given:
    """The shared options that were given. The config may still set the others."""

    flags: dict[str, Any]
    files: dict[str, Path]
    """Where to write the report, by the flag's name."""
    allow_pickle: bool
    config_file: Path | None

    @cached_property
    def config(self) -> "Config":
        from faithprop.storage.config import Config

        return Config.find(self.config_file)


def with_shared_options(command: Callable[..., int], *, reports: bool) -> Callable[..., int]:
    """Show Typer the shared options, in place of the first parameter, which then gets them."""
    _, *own = signature(command).parameters.values()
    shared = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option])
        for name, kind, option in _shared_options(command.__name__, reports)
    ]

    @wraps(command)
    def gathered(allow_pickle: bool | None, config: Path | None, **arguments: Any) -> int:
        its_own = {each.name: arguments.pop(each.name) for each in own}
        flags = {name: value for name, value in arguments.items() if value not in (None, [])}
        files = {name: flags.pop(name) for name in _REPORT_FILES if name in flags}
        flags |= {name: read(flags[name]) for name, read in _READERS.items() if name in flags}
        return command(Given(flags, files, bool(allow_pickle), config), **its_own)

    vars(gathered)["__signature__"] = signature(command).replace(parameters=own + shared)
    gathered.__annotations__ = {each.name: each.annotation for each in own + shared}
    return gathered


def _shared_options(command: str, reports: bool) -> Iterator[tuple[str, Any, Any]]:
    trust = "Trust the model file. Loading a pickle runs its code."
    yield "allow_pickle", bool, Option("--allow-pickle", help=trust)
    yield "config", Path, Option(help="[default: the nearest pyproject.toml]", metavar="FILE")
    for name, each in Settings.options(command).items():
        if each.flag:
            meaning, default = each.meaning, Settings.model_fields[name].default
            if each.flag == list[str]:
                meaning += " Repeatable."
            if default is not None and each.flag is not bool:
                meaning += f" [default: {default}]"
            spellings = _SPELLINGS.get(name, [f"--{name.replace('_', '-')}"])
            yield name, each.flag, Option(*spellings, help=meaning, metavar=each.metavar)
    for name, meaning in _REPORT_FILES.items() if reports else ():
        yield name, Path, Option(help=meaning, metavar="FILE")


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
