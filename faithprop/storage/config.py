"""`[tool.faithprop]` in pyproject.toml."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from os.path import relpath
from pathlib import Path
from typing import Any, Self

from faithprop.cases.query import Explainer
from faithprop.errors import UsageError, unknown
from faithprop.judging.runner import name_of
from faithprop.settings import Settings
from faithprop.storage.targets import Target, load_model, named_object

_TOP = {"explainers": dict, "baseline": str}
_ENTRY = {"target": str, "options": dict}


@dataclass(frozen=True)
class Config:
    root: Path = Path()
    """The folder from which its paths start."""
    shared: Mapping[str, Any] = field(default_factory=dict)
    explainers: Mapping[str, Target] = field(default_factory=dict)
    own: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Each explainer's settings."""
    baseline: str = "faithprop-baseline"
    flags: tuple[str, ...] = ()
    """What another command has to be told to find it."""

    @classmethod
    def find(cls, path: Path | None = None) -> Self:
        """The config in `path`, or in the nearest pyproject.toml."""
        flags = ("--config", str(path)) if path else ()
        above = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
        if not (path := path or next((file for file in above if file.is_file()), None)):
            return cls()
        try:
            document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise UsageError(f"{path} cannot be read: {error.strerror}") from error
        except ValueError as error:
            raise UsageError(f"{path} is not valid TOML: {error}") from error
        if (table := document.get("tool", {}).get("faithprop")) is None:
            return cls()
        where = f"{path.name}, tool.faithprop"
        shared, explainers, own = _settings_in(table, _TOP, where), {}, {}
        for name, entry in table.get("explainers", {}).items():
            entry = entry if isinstance(entry, dict) else {"target": entry}
            own[name] = _settings_in({"target": None} | entry, _ENTRY, f"{where}.explainers.{name}")
            explainers[name] = Target(entry["target"], entry.get("options", {}))
        baseline = table.get("baseline", cls.baseline)
        return cls(Path(relpath(path.parent)), shared, explainers, own, baseline, flags)

    def load(self, word: str, keywords: Mapping[str, Any]) -> tuple[str, Target, Explainer]:
        """The name, target and function of an explainer in the config, or else of a target."""
        entry = self.explainers.get(word)
        target = (
            Target(entry.name, {**entry.options, **keywords}) if entry else Target(word, keywords)
        )
        explainer = target.load(self.root if entry else Path())
        return word if entry else name_of(explainer, word.rpartition(":")[2]), target, explainer

    def given_for(self, name: str) -> dict[str, Any]:
        """The table's own settings, overridden by those of the explainer called `name`."""
        return {**self.shared, **self.own.get(name, {})}

    def options_for(
        self, name: str, command: str, flags: Mapping[str, Any], allow_pickle: bool
    ) -> dict[str, Any]:
        """What `command` takes, with the named objects loaded. Flags win over the config."""
        wanted = Settings.options(command).keys() - flags.keys()
        configured = {key: value for key, value in self.given_for(name).items() if key in wanted}
        return _loaded(configured, self.root, allow_pickle) | _loaded(flags, Path(), allow_pickle)


def _settings_in(table: dict[str, Any], others: Mapping[str, type], where: str) -> dict[str, Any]:
    """The table's settings, checked, and under their names in Python."""
    keys = {name.replace("_", "-"): name for name, each in Settings.options().items() if each.flag}
    for key, value in table.items():
        if key not in {*keys, *others}:
            raise UsageError(f"{where}: {unknown('key', key, [*keys, *others])}")
        if not isinstance(value, others.get(key, object)):
            raise UsageError(
                f"{where}.{key} must be a {'table' if others[key] is dict else 'string'}"
            )
    given = {keys[key]: value for key, value in table.items() if key in keys}
    Settings.parse(given, where=f"{where}.")
    return given


def _loaded(given: Mapping[str, Any], root: Path, allow_pickle: bool) -> dict[str, Any]:
    options = dict(given)
    for name, value in given.items():
        if name == "model" and isinstance(value, str):
            options[name] = load_model(value, root, allow_pickle=allow_pickle)
        elif name in ("cases", "suite", "reference"):
            options[name] = named_object(name, value, root)
        elif Settings.options()[name].flag is Path and isinstance(value, str):
            options[name] = root / value
    return options
