"""The options that several commands share, and turning them into arguments."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from faithprop.errors import UsageError


def _option(meaning: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=meaning, metavar=metavar, show_default=False)


Suite = Annotated[str | None, _option("What the scores claim to be.", metavar="slope|contribution")]
Properties = Annotated[
    list[str] | None,
    _option("Check only this property. Repeatable.", "--property", "-p", metavar="NAME"),
]
Seed = Annotated[int | None, _option("The same seed gives the same report. [default: 0]")]
Tolerance = Annotated[
    float | None, _option("Relative; never loosens a check of signs. [default: 0.001]")
]
Radius = Annotated[
    float | None, _option("Ask that signs hold this many feature scales from the input.")
]
Output = Annotated[str | None, _option("What the scores explain.", metavar="probability|logit")]
Options = Annotated[
    list[str] | None,
    _option("A keyword for the explainer. Repeatable.", "--option", "-o", metavar="KEY=VALUE"),
]
Model = Annotated[
    str | None, _option("Your model: file.py:name, or a .skops file.", "--model", metavar="MODEL")
]
AllowPickle = Annotated[
    bool, _option("Trust the model file. Loading a pickle runs its code.", "--allow-pickle")
]
Data = Annotated[Path | None, _option("The model's rows, as CSV or Parquet.", metavar="FILE")]
Background = Annotated[
    Path | None, _option("Reference rows. [default: 100 rows of the data]", metavar="FILE")
]
Label = Annotated[
    str | None,
    _option(
        "The class to explain. [default: 1 if binary, else the predicted one]", metavar="CLASS"
    ),
]
Drop = Annotated[list[str] | None, _option("Leave a column out. Repeatable.", metavar="COLUMN")]
Categorical = Annotated[
    list[str] | None, _option("Hold a column fixed. Repeatable.", metavar="COLUMN")
]
Bounds = Annotated[
    list[str] | None,
    _option("Never probe beyond these; one may be empty. Repeatable.", metavar="COLUMN=LOW:HIGH"),
]
IncludeData = Annotated[
    bool, _option("Let reports and stored cases hold your rows.", "--include-data")
]
ConfigFile = Annotated[
    Path | None, _option("[default: the nearest pyproject.toml]", "--config", metavar="FILE")
]
Json = Annotated[Path | None, _option("Write the report as JSON.", "--json", metavar="FILE")]
Html = Annotated[
    Path | None, _option("Write the report as one HTML page.", "--html", metavar="FILE")
]
Junit = Annotated[Path | None, _option("Write JUnit XML.", "--junit", metavar="FILE")]
Markdown = Annotated[
    Path | None,
    _option('Append Markdown, as to "$GITHUB_STEP_SUMMARY".', "--markdown", metavar="FILE"),
]


def settings_from(*, label: str | None, bounds: list[str] | None, **others: Any) -> dict[str, Any]:
    """The settings that the command line gives, in the form that the config file has them."""
    settings = others | {
        "label": int(label) if label and label.isdecimal() else label,
        "bounds": dict(map(_bound, bounds or ())),
    }
    return {key: value for key, value in settings.items() if value not in (None, [], {})}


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
