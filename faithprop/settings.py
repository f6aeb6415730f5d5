"""Every option, declared once for Python, the config file, the command line and pytest.

This imports nothing numerical, so that `--help` answers at once.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from faithprop.errors import UsageError, unknown

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    """What a setting means, and how it is written on the command line."""

    meaning: str
    flag: Any = None
    """The type of its flag's value. Without one, the setting is for Python alone."""
    metavar: str | None = None
    names: tuple[str, ...] = ()
    commands: tuple[str, ...] = ("check", "audit")


_CHECK, _AUDIT, _ALL = ("check",), ("audit",), ("check", "audit", "replay")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    suite: Annotated[str, Option("What the scores claim to be.", str, "NAME")] = "slope"
    properties: Annotated[
        Any, Option("Check only this property.", list[str], "NAME", ("--property", "-p"))
    ] = None
    seed: Annotated[int, Field(ge=0), Option("The same seed gives the same report.", int)] = 0
    tolerance: Annotated[
        float, Field(ge=0, lt=1), Option("Relative; never loosens a check of signs.", float)
    ] = 1e-3
    radius: Annotated[
        float | None, Field(gt=0), Option("Ask that signs hold over this many scales.", float)
    ] = None
    output: Annotated[str, Option("What the scores explain.", str, "NAME")] = "probability"
    model: Annotated[
        Any, Option("Your model: file.py:name, or its file.", str, "MODEL", ("--model",), _ALL)
    ] = None
    data: Annotated[Any, Option("Its rows, as CSV or Parquet.", Path, "FILE", (), _ALL)] = None
    background: Annotated[
        Any, Option("Reference rows; by default 100 of the data.", Path, "FILE", (), _ALL)
    ] = None
    label: Annotated[
        int | str | None,
        Option("The class to explain; by default 1 of two, else the predicted.", str, "CLASS"),
    ] = None
    bounds: Annotated[
        Any, Option("Never probe beyond these; one may be empty.", list[str], "COLUMN=LOW:HIGH")
    ] = None
    categorical: Annotated[Any, Option("Hold a column fixed.", list[str], "COLUMN")] = None
    drop: Annotated[Any, Option("Leave a column out.", list[str], "COLUMN")] = None
    include_data: Annotated[
        bool,
        Option(
            "Let written files hold your rows.", bool, None, ("--include-data",), (*_ALL, "gate")
        ),
    ] = False
    name: Annotated[str | None, Option("What the report calls the explainer.")] = None
    progress: Annotated[Any, Option("Told what is being done, and how much of it.")] = None

    examples: Annotated[
        int, Field(ge=1), Option("Cases for each property.", int, commands=_CHECK)
    ] = 100
    cases: Annotated[
        Any, Option("A strategy: kinks, forests, …, or file.py:name.", str, "NAME", (), _CHECK)
    ] = None
    shrink_budget: Annotated[
        int, Field(ge=0), Option("Cases tried in shrinking each one.", int, commands=_CHECK)
    ] = 300
    case_dir: Annotated[Any, Option("Where cases are saved.", Path, "DIR", (), _CHECK)] = None

    jobs: Annotated[int, Option("Worker processes; -1 for all cores.", int, commands=_AUDIT)] = 1
    max_violations: Annotated[
        float,
        Field(ge=0, lt=1),
        Option(
            "The share, not a number of rows, that may be violated.", float, "SHARE", (), _AUDIT
        ),
    ] = 0.0
    min_coverage: Annotated[
        float,
        Field(ge=0, le=1),
        Option("The share of rows that a pass must rest on.", float, "SHARE", (), _AUDIT),
    ] = 0.8

    @classmethod
    def options(cls, command: str | None = None) -> dict[str, Option]:
        """Those of one command, or all."""
        every = {name: field.metadata[-1] for name, field in cls.model_fields.items()}
        return {name: each for name, each in every.items() if command in (None, *each.commands)}

    @classmethod
    def parse(cls, given: Mapping[str, Any], command: str | None = None, where: str = "") -> Self:
        """`where` stands before a setting's name in an error."""
        options = cls.options(command)
        for name in given.keys() - options.keys():
            raise unknown("argument", name, options)
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            problem = f"{first['msg'].replace('Input', name)}, not {given[name]!r}"
            raise UsageError(f"{where}{problem}. {options[name].meaning}") from error


def takes_settings(command: str) -> Callable[[F], F]:
    """Spell a function's `**options` out in its signature, for `help` and for editors."""

    def spelt_out(function: F) -> F:
        own = signature(function)
        *named, _ = own.parameters.values()
        named += [
            Parameter(name, Parameter.KEYWORD_ONLY, default=Settings.model_fields[name].default)
            for name in Settings.options(command)
            if name not in own.parameters
        ]
        vars(function)["__signature__"] = own.replace(parameters=named)
        return function

    return spelt_out
