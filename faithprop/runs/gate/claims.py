"""Holding scores to what their baseline claimed, and noticing when they claim something else.

Wrong scores fit no claim, so inferring one anew would excuse them as not understood.
"""

from dataclasses import replace

from faithprop.data.dataset import spaced_indices
from faithprop.errors import UsageError
from faithprop.judging.trial import Standard
from faithprop.results.gate import Change
from faithprop.runs.gate.subject import Subject
from faithprop.search.source import Source
from faithprop.storage.baseline import Claim
from faithprop.suites.contribution import COMPLETENESS, KNOWN_DIVISION

_TELLING_ROWS = 8  # Two claims that differ at all do so on nearly every row.
_NO_GAME = "the scores' background was not known when the baseline was recorded"


def claim_of(source: Source) -> Claim | None:
    standard, dataset = source.standard, source.dataset
    if dataset is None and not source.has_inferred_claim:
        return None
    taken = dataset and dataset.background_rows is not None and dataset.background is dataset.rows
    return Claim(
        output=standard.output,
        label=dataset.label if dataset else source.label,
        game=standard.stated["game"],
        against_all_rows=bool(taken),
        along_paths=standard.along_paths,
        variant=standard.variant,
        on_fitted_cases=dataset is None,
    )


def held_to(claim: Claim | None, source: Source) -> Source | None:
    """None if the model no longer has the output or the class."""
    if claim and claim.on_fitted_cases:
        return source if source.dataset else source.held_to(claim.output, claim.game, claim.variant)
    if claim is None or (dataset := source.dataset) is None:
        return source
    try:
        dataset = dataset.explaining(claim.output)
    except UsageError:
        return None
    if claim.label is not None and claim.label >= dataset.n_outputs:
        return None
    dataset = replace(dataset, label=claim.label)
    if claim.against_all_rows and dataset.background_rows is not None:
        dataset = replace(dataset, background=dataset.rows, background_rows=dataset.positions)
    return Source.near(dataset, claimed(claim, source.standard))


def claimed(claim: Claim, standard: Standard) -> Standard:
    standard = replace(
        standard, output=claim.output, along_paths=claim.along_paths, variant=claim.variant
    )
    if standard.suite.against_background:
        return replace(standard, game=claim.game, doubt="" if claim.game else _NO_GAME)
    return standard


def moved_from(claim: Claim | None, subject: Subject) -> list[Change]:
    """A tie, as between a binary model's margin and its logit, is no change."""
    if claim and claim.on_fitted_cases:
        return []  # Held to the old claim, scores that make another are simply wrong.
    if claim is None or (now := claim_of(subject.inferred)) is None or now == claim:
        return []
    old, new = (held_to(each, subject.stated) for each in (claim, now))
    if old and new and not (now.game and _misses(new, subject) < _misses(old, subject)):
        return []
    before, after = _parts(claim), _parts(now)
    return [
        Change(name, "worse", f"{before[name]} → {after[name]}")
        for name in before
        if before[name] != after[name]
    ]


def _misses(source: Source, subject: Subject) -> int:
    dataset, examiner = source.dataset, subject.on(source).examiner
    assert dataset is not None
    rows = spaced_indices(len(dataset.rows), _TELLING_ROWS)
    trials = [examiner.trial(dataset.case_at(int(row))) for row in rows]
    props = COMPLETENESS, KNOWN_DIVISION
    return sum(prop(trial).status == "violated" for trial in trials for prop in props)


def described(claim: Claim) -> str:
    game = f", in the {claim.game} game" if claim.game else ""
    label = "the predicted class" if claim.label is None else f"class {claim.label}"
    return f"the {claim.output}{f' of {label}' * (claim.output != 'prediction')}{game}"


def _parts(claim: Claim) -> dict[str, str]:
    game = "the data as its own background" if claim.against_all_rows else claim.game
    return {
        "output": claim.output,
        "class": "the predicted" if claim.label is None else str(claim.label),
        "game": game or "unknown",
        "division": "Integrated Gradients" if claim.along_paths else "Shapley values",
    }
