"""Holding scores to what their baseline claimed, and noticing when they claim something else.

Wrong scores fit no claim, so inferring one anew would excuse them as not understood.
"""

from dataclasses import replace

from faithprop.data.dataset import spaced_indices
from faithprop.errors import UsageError
from faithprop.judging.trial import Claim
from faithprop.results.gate import Change
from faithprop.runs.gate.subject import Subject
from faithprop.search.source import Source
from faithprop.storage.baseline import StoredClaim
from faithprop.suites.contribution import COMPLETENESS, KNOWN_DIVISION

_DECISIVE_ROWS = 8  # Two claims that differ at all do so on nearly every row.
_NO_GAME = "the scores' background was not known when the baseline was recorded"


def claim_of(source: Source) -> StoredClaim | None:
    claim, dataset = source.claim, source.dataset
    if dataset is None and not source.has_inferred_claim:
        return None
    taken = dataset and dataset.background_rows is not None and dataset.background is dataset.rows
    return StoredClaim(
        output=claim.output,
        label=dataset.label if dataset else source.label,
        game=claim.stated["game"],
        against_all_rows=bool(taken),
        along_paths=claim.along_paths,
        variant=claim.variant,
        on_fitted_cases=dataset is None,
    )


def held_to(stored: StoredClaim | None, source: Source) -> Source | None:
    """None if the model no longer has the output or the class."""
    if stored and stored.on_fitted_cases:
        return (
            source if source.dataset else source.held_to(stored.output, stored.game, stored.variant)
        )
    if stored is None or (dataset := source.dataset) is None:
        return source
    try:
        dataset = dataset.explaining(stored.output)
    except UsageError:
        return None
    if stored.label is not None and stored.label >= dataset.n_outputs:
        return None
    dataset = replace(dataset, label=stored.label)
    if stored.against_all_rows and dataset.background_rows is not None:
        dataset = replace(dataset, background=dataset.rows, background_rows=dataset.positions)
    return Source.near(dataset, claimed(stored, source.claim))


def claimed(stored: StoredClaim, claim: Claim) -> Claim:
    claim = replace(
        claim, output=stored.output, along_paths=stored.along_paths, variant=stored.variant
    )
    if claim.suite.against_background:
        return replace(claim, game=stored.game, doubt="" if stored.game else _NO_GAME)
    return claim


def moved_from(stored: StoredClaim | None, subject: Subject) -> list[Change]:
    """A tie, as between a binary model's margin and its logit, is no change."""
    if stored and stored.on_fitted_cases:
        return []  # Held to the old claim, scores that make another are simply wrong.
    if stored is None or (now := claim_of(subject.inferred)) is None or now == stored:
        return []
    old, new = (held_to(each, subject.stated) for each in (stored, now))
    if old and new and not (now.game and _misses(new, subject) < _misses(old, subject)):
        return []
    before, after = _parts(stored), _parts(now)
    return [
        Change(name, "worse", f"{before[name]} → {after[name]}")
        for name in before
        if before[name] != after[name]
    ]


def _misses(source: Source, subject: Subject) -> int:
    dataset, evaluator = source.dataset, subject.on(source).evaluator
    assert dataset is not None
    rows = spaced_indices(len(dataset.rows), _DECISIVE_ROWS)
    trials = [evaluator.trial(dataset.case_at(int(row))) for row in rows]
    props = COMPLETENESS, KNOWN_DIVISION
    return sum(prop(trial).status == "violated" for trial in trials for prop in props)


def described(stored: StoredClaim) -> str:
    game = f", in the {stored.game} game" if stored.game else ""
    label = "the predicted class" if stored.label is None else f"class {stored.label}"
    return f"the {stored.output}{f' of {label}' * (stored.output != 'prediction')}{game}"


def _parts(stored: StoredClaim) -> dict[str, str]:
    game = "the data as its own background" if stored.against_all_rows else stored.game
    return {
        "output": stored.output,
        "class": "the predicted" if stored.label is None else str(stored.label),
        "game": game or "unknown",
        "division": "Integrated Gradients" if stored.along_paths else "Shapley values",
    }
