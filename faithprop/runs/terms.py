"""From what the user gave to what is judged: the explainer, the model, the rows and the scores.

All four commands start here, so that they take the same things and agree about them.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from faithprop.cases.players import Players
from faithprop.data import columns, given_scores, inputs
from faithprop.data.dataset import IN_TRAINING, Dataset, spaced_indices
from faithprop.data.reason_codes import spread_out
from faithprop.data.score_layouts import Reading, is_shapiqs, shapiqs_suite
from faithprop.errors import FaithpropError, ModelError, UsageError
from faithprop.explainers.shap_objects import (
    ShapObject,
    is_explanation,
    is_shap_explainer,
    suite_of_explanation,
)
from faithprop.judging.claim import Claim
from faithprop.judging.property import Need, Property
from faithprop.judging.reasons import strongest_only
from faithprop.judging.runner import Runner
from faithprop.judging.trial import Trial
from faithprop.models.base import as_model
from faithprop.properties.axioms import BASE_VALUE, COMPLETENESS, KNOWN_DIVISION, REASON_ORDER
from faithprop.properties.basic import BATCH_INVARIANCE
from faithprop.randomness import global_generators_seeded
from faithprop.settings import Settings
from faithprop.storage.targets import named_object
from faithprop.suites import select, stated_claim
from faithprop.truth.references import References
from faithprop.words import listed

_RESEEDED_ROWS, _RESEEDINGS = 4, 3  # One that tosses a coin repeats itself so often once in 4,096.
_LISTED_COLUMNS = 8


@dataclass(frozen=True)
class Terms:
    runner: Runner
    settings: Settings
    """With what a shap object says of itself."""
    claim: Claim
    dataset: Dataset | None = None
    references: References = field(default_factory=References)
    reading: Reading = field(default_factory=list)
    """The scores, if they were given."""
    bound: bool = False
    """Whether the scores take no notice of a query's background, so no premise can be built."""
    outer: Dataset | None = None
    """The pipeline, without its rows, if the scores are of the columns that it makes."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, given: Any, settings: Settings, *, all_targets: bool = False) -> "Terms":
        """As stated, with nothing inferred. Without a model and its rows, there is no dataset."""
        given, settings, outer = unwrapped(given, settings)
        settings = settings.model_copy(update={"groups": columns.opened(settings.groups)})
        claim = stated_claim(settings)
        runner = Runner(given if callable(given) else None, settings, claim)
        data = settings.background if settings.data is None else settings.data
        if settings.model is None or data is None:
            return cls(runner, settings, claim)
        scores = None if callable(given) else given
        dataset = Dataset.load(settings.model_copy(update={"data": data}), scores).behind(outer)
        if callable(given) and not all_targets:
            dataset.require_one_target()
        if dataset.domain.shape:
            claim = replace(claim, players=_shaped_players(given, dataset, claim, settings))
            runner.players = claim.players
        if claim.width not in (None, width := len(dataset.domain.names)):
            raise UsageError(f"the groups are of {claim.width} features, and the model has {width}")
        row = tuple(dataset.background[0].tolist()) if len(dataset.background) == 1 else None
        fixed = row if dataset.background_rows is None else None
        claim = replace(claim, output=dataset.output, label=dataset.label, background=fixed)
        references = References(dataset.sample, len(dataset.rows))
        bound = not callable(given) or isinstance(given, ShapObject)
        return cls(runner, settings, claim, dataset, references, [], bound, outer)

    @property
    def data(self) -> Dataset:
        """The dataset, for code that runs only on the user's own model."""
        assert self.dataset
        return self.dataset

    @property
    def in_words(self) -> str:
        return self.claim.in_words(self.dataset, each_class=len(self.reading) > 1)

    def claiming(self, claim: Claim) -> "Terms":
        return replace(self, claim=claim, dataset=self.dataset and claim.on(self.dataset))

    def trial(self, row: int, label: int | None = None) -> Trial:
        case = self.data.case_at(row, label=label)
        return Trial(
            case, self.runner, self.claim, references=self.references, dataset=self.dataset
        )

    def spaced_trials(self, count: int) -> Iterator[Trial]:
        return map(self.trial, spaced_indices(len(self.data.rows), count).tolist())

    @property
    def properties(self) -> list[Property]:
        chosen, suite = select(self.settings.properties, self.claim), self.claim.suite
        has_bases = any(layer.bases is not None for layer in self.reading)
        if (
            has_bases
            and self.settings.properties is None
            and (self.claim.top_k or not suite.adds_up)
        ):
            chosen.insert(1, BASE_VALUE)
        ranked = any(layer.ranks is not None for layer in self.reading)
        if ranked and self.settings.properties is None and not self.claim.names_only:
            chosen.insert(1, REASON_ORDER)
        if self.runner.batches and self.settings.properties is None:
            chosen.append(BATCH_INVARIANCE)
        if not (self.bound and suite.games):
            return chosen
        if self.settings.properties is None:
            # Equal to their definition, scores meet every axiom.
            chosen = [p for p in chosen if not suite.reference or p.statement or not p.faithfulness]
            chosen = [prop for prop in chosen if Need.EXPLAINER not in prop.needs]
        of_faithfulness = [prop for prop in chosen if prop.faithfulness]
        on_the_sum_alone = all(prop.about != "attributions" for prop in of_faithfulness)
        if COMPLETENESS in of_faithfulness and len(of_faithfulness) > 1 and on_the_sum_alone:
            chosen.insert(len(of_faithfulness), KNOWN_DIVISION)
        return chosen

    @property
    def all_notes(self) -> list[str]:
        if (dataset := self.dataset) is None:
            return []
        notes, names = [*dataset.notes], dataset.domain.names
        if self.outer:
            made = listed(names, _LISTED_COLUMNS)
            notes.append(
                f"The scores are of the {len(names)} columns that the pipeline makes: {made}."
            )
        notes += self.notes
        if self.claim.inferred and not self.claim.open - {"method", "approximation"}:
            notes.append(f"Inferred: the scores are {self.in_words}.")
        slopeless = dataset.slopeless_note if self.claim.suite.per_unit else []
        return [*notes, *slopeless, *dataset.missing_note]

    def varies(self) -> bool:
        """Whether other seeds give other scores. If they never do, no row is run again."""
        for trial in self.spaced_trials(_RESEEDED_ROWS):
            with suppress(FaithpropError):
                for attempt in range(1, _RESEEDINGS + 1):
                    if (trial.reseeded(attempt).scores != trial.scores).any():
                        return True
        return False


def unwrapped(given: Any, settings: Settings) -> tuple[Any, Settings, Dataset | None]:
    """shap's own objects say what they are, and its explainers become functions of a query."""
    named = ("cases", "suite", "reference")
    settings = settings.model_copy(
        update={key: named_object(key, getattr(settings, key)) for key in named}
    )
    if is_explanation(given) or is_shapiqs(given):
        own = shapiqs_suite(given) if is_shapiqs(given) else None
        suite = settings.suite or own or suite_of_explanation(given)
        return given, settings.model_copy(update={"suite": suite}), None
    if not (is_shap_explainer(given) or isinstance(given, ShapObject)):
        return given, settings, None
    given = given if isinstance(given, ShapObject) else ShapObject(given)
    said = given.settings()
    if settings.background is not None or settings.game is not None:
        said.pop("game", None)
    if settings.suite is not None:
        said.pop("properties", None)
    unstated = {key: value for key, value in said.items() if getattr(settings, key) is None}
    settings = settings.model_copy(update=unstated)
    if given.reads_the_model and settings.data is not None and settings.model is not None:
        model = as_model(settings.model)
        settings = settings.model_copy(update={"model": model})
        if model.is_pipeline:
            return given, *_inside(settings, made_already="background" in unstated)
    return given, settings, None


def _shaped_players(given: Any, dataset: Dataset, claim: Claim, settings: Settings) -> Players:
    """The elements of an input, its pixels or tokens, or groups."""
    shape, pairs, slopes = dataset.domain.shape or (), claim.players.pairs, claim.suite.per_unit
    if settings.groups is not None:
        return Players.of(inputs.groups_in(shape, settings.groups), pairs=pairs)
    if pairs:
        return claim.players
    if callable(given) and not slopes:
        own = getattr(Runner(given, settings, claim).answer(dataset.case_at(0)), "shape", ())
    else:
        own = np.shape(getattr(given, "values", given))[1:]
    return inputs.summed_players(dataset.model, own, slopes=slopes)


def _inside(settings: Settings, *, made_already: bool = False) -> tuple[Settings, Dataset]:
    """For a pipeline's last step, on the columns that the other steps make."""
    outer = Dataset.load(settings.model_copy(update={"background": None}))
    background = settings.background
    if background is not None and not made_already:
        # A background that the pipeline does not take is one that it has already transformed.
        with suppress(FaithpropError):
            outer = Dataset.load(settings)
            background = outer.model.transformed(outer.background)
    table = outer.model.transformed(outer.rows)
    changes = {"model": outer.model.last_step, "data": table, "background": background}
    changes |= {"offset": outer.offset, "drop": None, "categorical": None, "bounds": None}
    if outer.row_labels is not None:
        changes["label"] = outer.row_labels[outer.positions]
    return settings.model_copy(update=changes), replace(outer, rows=outer.rows[:0].copy())


def for_an_audit(given: Any, settings: Settings) -> list[Terms]:
    """Every way to line the scores up with the model.

    A pipeline's may be of its input columns or of those that its last step gets, and the axes of
    an array cannot always be told apart.
    """
    if is_shapiqs(given) and not isinstance(given, list):
        given = [given]
    if callable(given):
        return explained_at_once(Terms.of(given, settings, all_targets=True))
    own = columns.header(given) or getattr(given, "feature_names", None) or ()
    named = columns.matches([str(name) for name in own], columns.header(settings.data) or ())
    # Scores under the data's own names claim to be of those columns, whatever else they fit.
    if not settings.model.is_pipeline or 0 < len(own) == len(named):
        return _readings(given, settings)
    try:
        outside = _readings(given, settings)
    except UsageError as error:
        try:
            return _readings(given, settings, inside=True)
        except FaithpropError as inner:
            if str(inner) == str(error):
                raise
            second = f"Nor are they of the columns that the pipeline makes: {inner}"
            raise UsageError(f"{error}\n{second}") from None
    with suppress(FaithpropError):
        dataset = outside[0].data
        as_wide = dataset.model.transformed(dataset.rows[:1]).shape[1] == dataset.rows.shape[1]
        if as_wide and outside[0].claim.suite.games:
            return outside + _readings(given, settings, inside=True)
    return outside


def _readings(scores: Any, settings: Settings, *, inside: bool = False) -> list[Terms]:
    table, outer = settings.data, None
    if inside:
        settings, outer = _inside(settings)
        table = given_scores.with_made_columns(table, settings.data, outer.positions)
    terms, notes = Terms.of(scores, settings), []
    terms = replace(terms, dataset=terms.data.behind(outer), outer=outer)
    if IN_TRAINING in terms.data.notes:  # An explainer gets a copy that is not.
        raise ModelError(IN_TRAINING)
    if hasattr(scores, "base_values"):
        notes = given_scores.require_same_rows(scores, terms.data, terms.claim.players)
    return with_scores(replace(terms, notes=tuple(notes)), scores, table)


def with_scores(terms: Terms, scores: Any, table: Any) -> list[Terms]:
    """Each way to read the scores of the dataset's rows, which were made from `table`."""
    dataset, claim = terms.data, terms.claim
    names, contributions = dataset.domain.names, not claim.suite.per_unit
    ranked = contributions and not claim.players.pairs
    codes = spread_out(scores, claim.players.names(names)) if ranked else None
    if codes is None:
        readings = given_scores.read_scores(
            scores, table, dataset, claim.players, contributions=contributions
        )
        return [_with(reading, terms) for reading in readings]
    ((layer,),), ((ranks,),) = (
        given_scores.read_scores(each, table, dataset, claim.players, contributions=True)
        for each in (codes.scores, codes.ranks)
    )
    if (codes.names_only or not ranks.scores.all()) and codes.reasons > (claim.top_k or 0):
        claim = replace(claim, top_k=codes.reasons, inferred=True)
    claim = replace(claim, names_only=codes.names_only)
    layer = replace(layer, ranks=ranks.scores.astype(np.int64))
    return [replace(terms, claim=claim, reading=[layer])]


def explained_at_once(terms: Terms) -> list[Terms]:
    """A shap explainer is far quicker on a whole table. If it raises there, rows go one by one."""
    explainer, dataset = terms.runner.function, terms.data
    if not isinstance(explainer, ShapObject) or terms.settings.isolated:
        dataset.require_one_target()
        return [terms]
    try:
        with global_generators_seeded(dataset.seed):
            explanation = explainer.explain_all(dataset.domain.table(dataset.rows.copy()))
    except Exception:
        dataset.require_one_target()
        return [terms]
    readings = given_scores.read_scores(
        explanation, None, dataset, terms.claim.players, contributions=True
    )
    return [_with(reading, terms) for reading in readings]


def _with(reading: Reading, terms: Terms) -> Terms:
    top_k, rank_by = terms.claim.top_k, terms.claim.rank_by
    if len(reading) == 1:
        terms.data.require_one_target()
    stated = terms.settings.label is not None and terms.claim.label is not None
    if stated and len(reading) > 1:
        reading = [layer for layer in reading if layer.label == terms.claim.label]
    if top_k and top_k >= np.shape(reading[0].scores)[1]:
        raise UsageError(f"top_k = {top_k} is all of the features; leave it out")
    layers = [
        replace(layer, scores=strongest_only(layer.scores, top_k, rank_by)) for layer in reading
    ]
    return replace(terms, reading=layers)
