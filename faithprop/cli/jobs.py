"""One explainer to run, as the command line and the config file describe it together."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from faithprop.config import Config, loaded
from faithprop.query import Explainer
from faithprop.subject import name_of
from faithprop.targets import Target


@dataclass(frozen=True)
class Job:
    name: str
    target: Target
    explainer: Explainer

    @classmethod
    def of(cls, word: str, keywords: dict[str, Any], config: Config, root: Path) -> Self:
        """`word` is an explainer's name in the config, or else a target."""
        if entry := config.explainers.get(word):
            target = Target(entry.target, entry.options | keywords)
            return cls(word, target, target.load(root))
        target = Target(word, keywords)
        explainer = target.load()
        return cls(name_of(explainer, word.rpartition(":")[2]), target, explainer)


def arguments_for(
    word: str, flags: dict[str, Any], config: Config, root: Path, allow_pickle: bool
) -> dict[str, Any]:
    """Flags win over the config. Each names its files from its own folder."""
    configured = {
        key: value for key, value in config.settings_for(word).items() if key not in flags
    }
    return loaded(configured, root, allow_pickle=allow_pickle) | loaded(
        flags, Path(), allow_pickle=allow_pickle
    )
