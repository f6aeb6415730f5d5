"""One explainer to run, as the command line and the config file describe it together."""

from dataclasses import dataclass
from typing import Any, Self

from faithprop.cases.query import Explainer
from faithprop.judging.explainer import name_of
from faithprop.storage.config import Config
from faithprop.storage.targets import Target


@dataclass(frozen=True)
class Job:
    name: str
    target: Target
    explainer: Explainer

    @classmethod
    def of(cls, word: str, keywords: dict[str, Any], config: Config) -> Self:
        """`word` is an explainer's name in the config, or else a target."""
        if entry := config.explainers.get(word):
            target = Target(entry.name, {**entry.options, **keywords})
            return cls(word, target, target.load(config.root))
        target = Target(word, keywords)
        explainer = target.load()
        return cls(name_of(explainer, word.rpartition(":")[2]), target, explainer)
