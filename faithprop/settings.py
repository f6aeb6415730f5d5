"""Every option, declared once for Python, the config file, the command line and pytest.

This imports nothing numerical, so that `--help` answers at once.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from inspect import Parameter, cleandoc, signature
from numbers import Real
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from faithprop.errors import UsageError, unknown
from faithprop.hooks import Progress

F = TypeVar("F", bound=Callable[..., Any])
CASE_DIR = "faithprop-cases"
"""Where the command line saves cases by default, beside the config."""
RankBy = Literal["size", "positive", "negative"]


@dataclass(frozen=True)
class Option:
    """What a setting means, and how it is written on the command line."""

    meaning: str
    flag: Any
    """The type of its flag's value. Without one, the setting is for Python alone."""
    metavar: str | None
    commands: tuple[str, ...]


def _option(
    default: Any, meaning: str, flag: Any = None, metavar: str = "", of: str = "", **limits: Any
) -> Any:
    """`of` lists the commands that take it, by default check and audit."""
    field = Field(default, **limits)
    field.metadata.append(Option(meaning, flag, metavar or None, (*(of or "check audit").split(),)))
    return field


_NAMES, _ALL = list[str], "check audit replay"
_EVERY = f"{_ALL} gate"


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    suite: Any = _option(None, "What the scores claim to be; else slope.", str, "NAME", _ALL)
    reference: Any = _option(None, "An explainer that is the definition.", str, "TARGET", _ALL)
    properties: Any = _option(None, "Check only this property.", _NAMES, "NAME")
    seed: int = _option(0, "The same seed gives the same report.", int, ge=0)
    tolerance: float = _option(1e-3, "Relative; never loosens a check of signs.", float, ge=0, lt=1)
    radius: float | None = _option(None, "Ask that signs hold over this many scales.", float, gt=0)
    output: str | None = _option(None, "probability, logit, margin or prediction.", str, "NAME")
    game: str | None = _option(None, "What an absent feature means.", str, "background|tree-paths")
    top_k: int | None = _option(None, "Only so many scores are given, the strongest.", int, ge=1)
    rank_by: RankBy = _option(
        "size", "Which scores are the strongest.", str, "size|positive|negative"
    )
    groups: Any = _option(None, "Each feature's group; a group has one score.", str, "0,0,1")
    model: Any = _option(None, "Your model: file.py:name, or its file.", str, "MODEL", _ALL)
    data: Any = _option(None, "Its rows: CSV, Parquet (or a folder), .npy.", Path, "PATH", _ALL)
    background: Any = _option(
        None, "Baseline rows, or a number; else 100 rows.", Path, "FILE|0", _ALL
    )
    label: Any = _option(
        None, "The class or target; else 1 of two, or the predicted.", str, "CLASS"
    )
    offset: Any = _option(None, "For each row, what is added to the margin.", str, "COLUMN")
    bounds: Any = _option(None, "Probe only within; one may be empty.", _NAMES, "COLUMN=LOW:HIGH")
    categorical: Any = _option(None, "Hold a column fixed.", _NAMES, "COLUMN")
    drop: Any = _option(None, "Leave a column out.", _NAMES, "COLUMN")
    include_data: bool = _option(False, "Let files hold your rows.", bool, of=_EVERY)
    isolate: bool = _option(False, "Call the explainer in its own process.", bool, of=_EVERY)
    timeout: float | None = _option(
        None, "For one call; implies --isolate.", float, "SECONDS", _EVERY, gt=0
    )
    name: str | None = _option(None, "What the report calls the explainer.")
    progress: Any = _option(None, "Told what is being done, and how much of it.")

    examples: int = _option(100, "Cases for each property.", int, of="check", ge=1)
    cases: Any = _option(None, "A strategy: kinks, forests, …, file.py:name.", str, "NAME", "check")
    shrink_budget: int = _option(300, "Cases tried in shrinking each one.", int, of="check", ge=0)
    case_dir: Any = _option(None, "Where cases are saved.", Path, "DIR", "check")

    id: str | None = _option(None, "Names the rows, and joins scores.", str, "COLUMN", "audit")
    jobs: int = _option(1, "Worker processes; -1 for all cores.", int, of="audit")
    max_violations: float = _option(
        0.0, "The share, not a number of rows, that may fail.", float, "SHARE", "audit", ge=0, lt=1
    )
    min_coverage: float = _option(
        0.8, "The share of rows that a pass must rest on.", float, "SHARE", "audit", ge=0, le=1
    )

    @property
    def fixed_background(self) -> tuple[float, ...] | None:
        """If the background is one number for all features, or a flat row of them."""
        if getattr(given := self.background, "ndim", 0) > 1:
            return None
        numbers = (
            given.tolist() if hasattr(given, "tolist") and not hasattr(given, "index") else given
        )
        numbers = numbers if isinstance(numbers, list | tuple) else [numbers]
        flat = numbers and all(isinstance(each, Real) for each in numbers)
        return tuple(map(float, numbers)) if flat else None

    @property
    def isolated(self) -> bool:
        return self.isolate or self.timeout is not None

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


class ClaimOptions(TypedDict, total=False):
    """With the next three, the options' types for editors. `Settings` has the rest."""

    suite: str | Any
    reference: Callable[..., Any] | str | None
    groups: Sequence[int] | Any
    tolerance: float
    radius: float | None
    game: Literal["background", "tree-paths"] | None
    top_k: int | None
    rank_by: RankBy


class _RunOptions(ClaimOptions, total=False):
    properties: str | Callable[..., Any] | Iterable[Any] | None
    seed: int
    output: Literal["probability", "logit", "margin", "prediction"] | None
    background: Any
    offset: Any
    label: int | str | Sequence[int] | Any
    bounds: Mapping[Any, tuple[float, float]] | Sequence[Any] | None
    categorical: str | int | Sequence[str | int] | None
    drop: str | Sequence[str] | None
    include_data: bool
    isolate: bool
    timeout: float | None
    name: str | None
    progress: Progress | None


class CheckOptions(_RunOptions, total=False):
    model: Any
    data: Any
    examples: int
    cases: Any
    shrink_budget: int
    case_dir: str | Path | None


class AuditOptions(_RunOptions, total=False):
    id: str | None
    jobs: int
    max_violations: float
    min_coverage: float


def takes_settings(function: F) -> F:
    """Spell a function's `**options` out in its signature and its docstring, for `help`."""
    own, fields = signature(function), Settings.model_fields
    *named, options = own.parameters.values()
    types = get_args(options.annotation)[0].__annotations__
    named += [
        Parameter(name, Parameter.KEYWORD_ONLY, default=fields[name].default, annotation=kind)
        for name, kind in types.items()
    ]
    vars(function)["__signature__"] = own.replace(parameters=named)
    meanings = (f"{name}: {Settings.options()[name].meaning}" for name in types)
    function.__doc__ = "\n".join([cleandoc(function.__doc__ or ""), "", *meanings])
    return function
