"""One configured explainer, and the claim that the gate holds it to.

That is its baseline's. Wrong scores fit no claim, so inferring one anew would excuse them as not
understood.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from faithprop.errors import ExplainerError, ModelError, UsageError
from faithprop.judging.answers import MalformedScores
from faithprop.judging.claim import GAMES
from faithprop.judging.property import Property
from faithprop.properties.axioms import KNOWN_DIVISION
from faithprop.results.gate import Change
from faithprop.runs.evaluator import Evaluator
from faithprop.runs.gate.snapshot import Snapshot
from faithprop.runs.settling import settled
from faithprop.runs.terms import Terms, unwrapped
from faithprop.search.source import Source
from faithprop.settings import Settings
from faithprop.storage.claims import StoredClaim
from faithprop.storage.config import Config

# These change no case and no verdict.
_INCIDENTAL = {"include_data", "shrink_budget", "case_dir", "isolate", "timeout"}
_LOCATING = {"model", "data", "background", "drop"}  # What they lead to is compared instead.
_JUDGING = {
    *("suite", "reference", "output", "game", "label", "groups"),
    *("tolerance", "radius", "top_k", "rank_by"),
}
_COMPARED_ROWS = 8  # Two claims that differ at all do so on nearly every row.


class Subject:
    def __init__(self, name: str, config: Config, options: dict[str, Any]) -> None:
        self.name, self.config, self.options = name, config, options
        self.target = config.explainers[name]
        self.explainer = self.target.load(config.root)
        self.settings = Settings.parse(options)

    @cached_property
    def deciding(self) -> dict[str, Any]:
        """Its settings, without defaults: a release that changes one makes no baseline stale."""
        given = self.config.given_for(self.name)
        chosen = {key: given[key] for key in given if key in self.options.keys() - _INCIDENTAL}
        said = unwrapped(self.explainer, Settings())[1].suite
        if "suite" not in chosen and isinstance(said, str):
            chosen["suite"] = said
        return comparable(json.loads(json.dumps(chosen).replace("Infinity", "1e308")))

    def as_recorded(self, settings: Mapping[str, Any]) -> "Subject | None":
        """Judged as its baseline was, so that a new setting cannot hide a regression.

        None if that would take code which only the baseline names.
        """
        old = {k: settings.get(k) for k in _JUDGING if settings.get(k) != self.deciding.get(k)}
        if old.get("reference") or (isinstance(suite := old.get("suite"), str) and ":" in suite):
            return None
        return Subject(self.name, self.config, self.options | old) if old else self

    @cached_property
    def stated(self) -> Terms:
        terms = Terms.of(self.explainer, self.settings)
        if terms.dataset:
            terms.runner.varies = terms.varies()
        return terms

    @cached_property
    def inferred(self) -> Terms:
        terms = settled([self.stated])
        source = Source.of(terms.claim, terms.settings, terms.dataset).suited_to(terms.runner)
        return replace(terms, claim=source.claim)

    def held_to(self, stored: StoredClaim | None) -> Terms | None:
        """None if the model no longer has the output or the class."""
        stated = self.stated
        if stored is None or stored.on_fitted_cases != (stated.dataset is None):
            return stated
        if stated.dataset and (stored.label or 0) >= stated.dataset.n_outputs:
            return None
        claim = stored.restored(stated.claim)
        if stored.on_fitted_cases and stated.settings.output is None:
            claim = replace(claim, other_outputs=("probability", "prediction"))
        try:
            return stated.claiming(claim)
        except UsageError:
            return None

    def moved_from(self, stored: StoredClaim | None) -> list[Change]:
        """A tie, as between a binary model's margin and its logit, is no change."""
        if stored is None or stored.on_fitted_cases:
            return []  # On fitted cases, scores that make another claim are simply wrong.
        if (now := claim_of(self.inferred)) is None or now == stored:
            return []
        old, new = self.held_to(stored), self.held_to(now)
        unsettled = self.inferred.claim.open - {"method", "approximation"}
        if old and new and (unsettled or not now.game or _misses(new) >= _misses(old)):
            return []
        before, after = _parts(stored), _parts(now)
        moved = (name for name in before if before[name] != after[name])
        return [Change(name, "worse", f"{before[name]} → {after[name]}") for name in moved]

    def snapshot(
        self, terms: Terms, props: Sequence[Property], source: Source | None = None
    ) -> Snapshot:
        source = source or Source.of(terms.claim, terms.settings, terms.dataset)
        return Snapshot(Evaluator(self.name, replace(terms, claim=source.claim)), source, props)

    @contextmanager
    def running(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except (ExplainerError, MalformedScores, ModelError) as error:
            hint = f"For a shrunk case, run `faithprop check {self.name}`."
            raise UsageError(f"{self.name} {consequence}: {error}\n{hint}") from error


def comparable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Without the paths to the user's own model and data."""
    located = "model" in settings and settings.keys() & {"data", "background"}
    return {key: value for key, value in settings.items() if not (located and key in _LOCATING)}


def claim_of(terms: Terms) -> StoredClaim | None:
    if terms.dataset is None and not terms.claim.inferred:
        return None
    return StoredClaim.of(terms.claim, on_fitted_cases=terms.dataset is None)


def _misses(terms: Terms) -> int:
    trials = terms.spaced_trials(_COMPARED_ROWS)
    props = [KNOWN_DIVISION, *(each for each in terms.claim.suite.axioms if each.about == "sum")]
    return sum(prop(trial).status == "violated" for trial in trials for prop in props)


def described(stored: StoredClaim) -> str:
    words = f"the {stored.output}"
    if (stored.output, stored.label) == ("margin", 0):  # which may be a regressor's
        words += " of output 0"
    elif stored.output != "prediction":
        words += " of the predicted class" if stored.label is None else f" of class {stored.label}"
    return f"{words}, in the {GAMES[stored.game]} game" if stored.game else words


def _parts(stored: StoredClaim) -> dict[str, str]:
    game = "the data as its own background" if stored.against_all_rows else stored.game
    return {
        "output": stored.output,
        "class": "the predicted" if stored.label is None else str(stored.label),
        "game": game or "unknown",
        "division": "Integrated Gradients" if stored.along_paths else "Shapley values",
    }
