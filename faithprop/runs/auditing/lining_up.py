"""From an audit's arguments to its terms: which rows, columns and model the scores belong to."""

from contextlib import suppress
from typing import Any

from faithprop.data import columns, given_scores
from faithprop.data.columns import Table
from faithprop.data.dataset import Dataset
from faithprop.data.reason_codes import spread_out
from faithprop.errors import ExplainerError, FaithpropError, UsageError
from faithprop.explainers.shap_objects import ShapObject
from faithprop.judging.runner import Runner
from faithprop.models import Model
from faithprop.randomness import global_generators_seeded
from faithprop.runs.terms import Terms
from faithprop.settings import Settings
from faithprop.suites import stated_claim

LinedUp = tuple[Terms, list[str]]
"""With notes on what was inferred or left out."""


def lined_up(
    given: Any, model: Model, table: Table, settings: Settings, checked: Runner
) -> LinedUp:
    """A pipeline's scores may be of its input columns, or of those that its last step gets."""
    shares = stated_claim(settings).suite.against_background
    if model.is_pipeline and isinstance(given, ShapObject) and given.reads_the_model:
        return _inside(given, model, table, settings, checked)
    if not model.is_pipeline or callable(given) or _name_the_columns(given, table):
        return _as_given(given, model, table, settings, checked)
    try:
        outside = _as_given(given, model, table, settings, checked)
    except UsageError as error:
        try:
            return _inside(given, model, table, settings, checked)
        except FaithpropError as inner:
            if str(inner) == str(error):
                raise
            second = f"Nor are they of the columns that the pipeline makes: {inner}"
            raise UsageError(f"{error}\n{second}") from None
    if shares and not outside[0].confirmed:
        with suppress(FaithpropError):
            inside = _inside(given, model, table, settings, checked)
            return inside if inside[0].confirmed else outside
    return outside


def _as_given(
    given: Any, model: Model, table: Table, settings: Settings, checked: Runner
) -> LinedUp:
    features, notes, readings = table, list[str](), None
    if not callable(given):
        features, notes = given_scores.without_unscored_columns(table, given, model, settings.drop)
    dataset = Dataset.load(settings.model_copy(update={"model": model, "data": features}))
    shares = stated_claim(settings).suite.against_background
    if isinstance(given, ShapObject):
        explanation = _all_at_once(given, dataset)
        readings = given_scores.read_scores(explanation, None, dataset.answered, shares=shares)
    elif not callable(given):
        if shares and (codes := spread_out(given, dataset.domain.names)):
            given, count = codes
            if settings.top_k is None and count < len(dataset.domain.names):
                settings = settings.model_copy(update={"top_k": count})
                notes.append(f"Inferred: the scores are the {count} largest of each row.")
        readings = given_scores.read_scores(given, table, dataset, shares=shares)
        notes += given_scores.other_rows_note(given, dataset)
    terms = Terms.of(dataset, stated_claim(settings), settings, checked, readings)
    return terms, notes + (terms.notes(settings) if shares else dataset.slopeless_note)


def _inside(
    given: Any, pipeline: Model, table: Table, settings: Settings, checked: Runner
) -> LinedUp:
    def load(background: Table) -> Dataset:
        changes = {"model": pipeline, "data": table, "background": background}
        return Dataset.load(settings.model_copy(update=changes))

    # A background that the pipeline does not take is one that it has already transformed.
    outer, background = load(None), settings.background
    if background is not None and not isinstance(given, ShapObject):
        with suppress(FaithpropError):
            outer = load(background)
            background = outer.model.transformed(outer.background)
    table = outer.model.transformed(outer.rows)
    changes = {"background": background, "drop": None, "categorical": None, "bounds": None}
    inner = settings.model_copy(update=changes)
    terms, notes = _as_given(given, pipeline.last_step, table, inner, checked)
    names = terms.dataset.domain.names
    listed = ", ".join(names[:8]) + ", …" * (len(names) > 8)
    note = (
        f"Inferred: the scores are of the {len(names)} columns that the pipeline makes: {listed}."
    )
    return terms, [note, *notes]


def _name_the_columns(scores: Any, table: Table) -> bool:
    """Scores under the data's own names claim to be of those columns, whatever else they fit."""
    named = columns.header(scores) or getattr(scores, "feature_names", None) or ()
    found = columns.matches([str(name) for name in named], columns.header(table) or ())
    return len(named) > 0 and len(found) == len(named)


def _all_at_once(explainer: ShapObject, dataset: Dataset) -> Any:
    try:
        with global_generators_seeded(dataset.seed):
            return explainer.explain_all(dataset.domain.table(dataset.rows.copy()))
    except Exception as error:
        raise ExplainerError(f"the explainer raised {type(error).__name__}: {error}") from error
