"""From what the user gave to what it will be held to, for a run on the user's own model."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from faithprop.data.dataset import Dataset, spaced_indices
from faithprop.data.score_layouts import Layer, Reading
from faithprop.errors import FaithpropError, UsageError
from faithprop.explainers.shap_objects import ShapObject, is_explanation, is_shap_explainer
from faithprop.judging.property import Need, Property
from faithprop.judging.runner import Runner
from faithprop.judging.shares import largest_only
from faithprop.judging.trial import Claim, Trial
from faithprop.runs.candidates import Candidate
from faithprop.runs.inference import inferred, output_explained
from faithprop.settings import Settings
from faithprop.suites import select
from faithprop.suites.contribution import COMPLETENESS, KNOWN_DIVISION
from faithprop.truth.shapley.divisions import Divisions

_EXPLAINED_ROWS = 12  # that an explainer is asked about, to learn what it claims
_RESEEDED_ROWS, _RESEEDINGS = 4, 3  # One that tosses a coin repeats itself so often once in 4,096.


def with_what_it_says(thing: Any, settings: Settings) -> tuple[Any, Settings]:
    """shap's own objects say what they are. Their explainers become functions of a query."""
    if is_shap_explainer(thing):
        thing = ShapObject(thing)
    elif not is_explanation(thing):
        return thing, settings
    said = {"suite": settings.suite or "shapley"}
    if isinstance(thing, ShapObject) and settings.background is None:
        said["background"] = thing.background
    return thing, settings.model_copy(update=said)


@dataclass(frozen=True)
class Terms:
    dataset: Dataset
    claim: Claim
    reading: Reading
    """The scores, if they were given."""
    bound: bool
    """Whether the scores are fixed, so that no premise can be built for them."""
    divisions: Divisions
    confirmed: bool = False
    """Whether some rows' scores were found to be the true values."""

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        claim: Claim,
        settings: Settings,
        explainer: Runner,
        readings: list[Reading] | None = None,
    ) -> "Terms":
        claim = replace(claim, output=dataset.output)
        divisions = Divisions(dataset.sample, len(dataset.rows))
        if not claim.suite.against_background:
            return cls(dataset, claim, readings[0] if readings else [], False, divisions)
        if readings:
            readings = [_as_stated(reading, dataset, settings) for reading in readings]
        given = readings or _of_a_bound_explainer(dataset, claim, explainer)
        if not given and claim.suite.only_shapley and settings.output is None:
            dataset = output_explained(dataset, claim, explainer)
            claim = replace(claim, output=dataset.output)
        if not given or not np.isfinite(given[0][-1].scores).all(axis=1).any():
            return cls(dataset, claim, readings[0] if readings else [], bool(given), divisions)
        found = inferred(Candidate(dataset, claim, given[0]), given[1:], settings, divisions)
        reading = found.reading if readings else []
        return cls(found.dataset, found.claim, reading, True, divisions, found.confirmed)

    def properties(self, settings: Settings) -> list[Property]:
        chosen = select(settings.properties, self.claim)
        if not self.bound:
            return chosen
        if settings.properties is None:
            # Equal to the Shapley values, scores meet every axiom.
            implied = self.claim.suite.only_shapley
            chosen = [p for p in chosen if not implied or p.about or not p.faithfulness]
            chosen = [prop for prop in chosen if Need.EXPLAINER not in prop.needs]
        informative = [prop for prop in chosen if prop.faithfulness]
        if (
            COMPLETENESS in informative
            and len(informative) > 1
            and all(p.about != "shares" for p in informative)
        ):
            chosen.insert(len(informative), KNOWN_DIVISION)
        return chosen

    def notes(self, settings: Settings) -> list[str]:
        """What was inferred."""
        dataset, claim = self.dataset, self.claim
        if not (self.bound or claim.suite.only_shapley) or claim.game is None:
            return []
        stated = settings.background is not None or settings.game is not None
        named = settings.output and (settings.label is not None or dataset.n_outputs <= 2)
        if (stated or not self.bound) and named and not claim.variant:
            return []
        label = "the predicted class" if dataset.label is None else dataset.label
        title = dataset.quantity.title("each class" if len(self.reading) > 1 else label)
        game = "in the tree-paths game"
        if claim.game == "background":
            rows = f"{len(dataset.background):,} background rows"
            itself = dataset.background is dataset.rows
            game = f"against {'the data itself' if itself else rows}"
        kind = "Integrated Gradients" if claim.along_paths else "shares"
        return [f"Inferred: the scores are {kind} of {', '.join([title, game, *claim.variant])}."]


def varies(dataset: Dataset, claim: Claim, explainer: Runner) -> bool:
    """Whether other seeds give other scores. If they never do, no row needs to be run again."""
    for row in spaced_indices(len(dataset.rows), _RESEEDED_ROWS):
        trial = Trial(dataset.case_at(int(row)), explainer, claim)
        with suppress(FaithpropError):
            for attempt in range(1, _RESEEDINGS + 1):
                if (trial.reseeded(attempt).scores != trial.scores).any():
                    return True
    return False


def _as_stated(reading: Reading, dataset: Dataset, settings: Settings) -> Reading:
    if settings.label is not None and len(reading) > 1:
        reading = [layer for layer in reading if layer.label == dataset.label]
    if settings.top_k and settings.top_k >= len(dataset.domain.names):
        raise UsageError(f"top_k = {settings.top_k} is all of the features; leave it out")
    return [replace(layer, scores=largest_only(layer.scores, settings.top_k)) for layer in reading]


def _of_a_bound_explainer(dataset: Dataset, claim: Claim, explainer: Runner) -> list[Reading]:
    """Some rows' scores, with NaN for the rest, if the explainer has a background of its own."""
    scores = np.full(dataset.rows.shape, np.nan)
    bases, bound = np.full(len(scores), np.nan), None
    for row in spaced_indices(len(scores), _EXPLAINED_ROWS):
        trial = Trial(dataset.case_at(int(row)), explainer, claim)
        with suppress(FaithpropError):
            if bound is None and trial.scores.any() and not (bound := trial.has_own_background):
                return []
            scores[row], bases[row] = trial.scores, explainer.base(trial.case)
    return [[Layer(scores, bases if np.isfinite(bases).any() else None)]] if bound else []
