"""`[tool.faithprop]` in pyproject.toml."""

import tomllib
from os.path import relpath
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from faithprop.errors import UsageError, unknown
from faithprop.models.outputs import Output
from faithprop.properties.trial import Suite
from faithprop.targets import Target, load_model, load_object


class _Table(BaseModel):
    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"), frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in table if isinstance(table, dict) else ():
            if key not in known:
                raise unknown("key", key, known)
        return table


class Settings(_Table):
    """The arguments of `check`. They may stand at the top of the table, or with one explainer."""

    suite: Suite | None = None
    properties: list[str] | None = None
    tolerance: float | None = None
    radius: float | None = None
    output: Output | None = None
    examples: Annotated[int, Field(ge=1, strict=True)] | None = None
    seed: Annotated[int, Field(ge=0, strict=True)] | None = None
    cases: str | None = None
    model: str | None = None
    data: str | None = None
    background: str | None = None
    label: int | str | None = None
    bounds: dict[str, tuple[float, float]] | None = None
    categorical: list[str] | None = None
    drop: list[str] | None = None

    def given(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in Settings.model_fields}
        return {name: value for name, value in values.items() if value is not None}


class Entry(Settings):
    target: str
    options: dict[str, Any] = Field(default_factory=dict)

    @property
    def located(self) -> Target:
        return Target(self.target, self.options)


def _as_table(entry: Any) -> Any:
    return {"target": entry} if isinstance(entry, str) else entry


class Config(Settings):
    explainers: dict[str, Annotated[Entry, BeforeValidator(_as_table)]] = Field(
        default_factory=dict
    )
    baseline: str = "faithprop-baseline"
    case_dir: str = "faithprop-cases"

    @classmethod
    def find(cls, path: Path | None = None) -> tuple[Self, Path]:
        """The config in `path` or in the nearest pyproject.toml, and the folder it speaks from."""
        if path is None:
            above = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
            path = next((file for file in above if file.is_file()), None)
        if path is None:
            return cls(), Path()
        try:
            table = (
                tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool", {}).get("faithprop")
            )
            return (
                (cls(), Path())
                if table is None
                else (cls.model_validate(table), Path(relpath(path.parent)))
            )
        except OSError as error:
            raise UsageError(f"{path} cannot be read: {error.strerror}") from error
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, ("tool.faithprop", *first["loc"])))
            problem = first["msg"].removeprefix("Value error, ")
            raise UsageError(f"{path.name}, {where}: {problem}") from error
        except ValueError as error:
            raise UsageError(f"{path} is not valid TOML: {error}") from error

    def settings_for(self, name: str) -> dict[str, Any]:
        """The table's own settings, overridden by those of the explainer called `name`."""
        entry = self.explainers.get(name)
        return self.given() | (entry.given() if entry else {})


def loaded(settings: dict[str, Any], root: Path, *, allow_pickle: bool = False) -> dict[str, Any]:
    """Settings as arguments of `check`, with the files that they name looked up from `root`."""
    arguments = dict(settings)
    if "model" in settings:
        arguments["model"] = load_model(settings["model"], root, allow_pickle=allow_pickle)
    if ":" in settings.get("cases", ""):
        arguments["cases"] = load_object(settings["cases"], root)
    return arguments | {
        key: root / settings[key] for key in ("data", "background") if key in settings
    }
