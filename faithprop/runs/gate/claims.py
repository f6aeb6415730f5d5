"""Holding scores to what their baseline claimed, and noticing when they claim something else.

Wrong scores fit no claim, so inferring one anew would excuse them as not understood.
"""

from dataclasses import replace

from faithprop.data.dataset import spaced_indices
from faithprop.errors import UsageError
from faithprop.judging.claim import GAMES
from faithprop.properties.axioms import KNOWN_DIVISION
from faithprop.results.gate import Change
from faithprop.runs.gate.subject import Subject
from faithprop.runs.terms import Terms
from faithprop.storage.claims import StoredClaim

_COMPARED_ROWS = 8  # Two claims that differ at all do so on nearly every row.


def claim_of(terms: Terms) -> StoredClaim | None:
    if terms.dataset is None and not terms.claim.inferred:
        return None
    return StoredClaim.of(terms.claim, on_fitted_cases=terms.dataset is None)


def held_to(stored: StoredClaim | None, stated: Terms) -> Terms | None:
    """None if the model no longer has the output or the class."""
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


def moved_from(stored: StoredClaim | None, subject: Subject) -> list[Change]:
    """A tie, as between a binary model's margin and its logit, is no change."""
    if stored is None or stored.on_fitted_cases:
        return []  # On fitted cases, scores that make another claim are simply wrong.
    if (now := claim_of(subject.inferred)) is None or now == stored:
        return []
    old, new = (held_to(each, subject.stated) for each in (stored, now))
    unsettled = subject.inferred.claim.open - {"method", "approximation"}
    if old and new and (unsettled or not now.game or _misses(new) >= _misses(old)):
        return []
    before, after = _parts(stored), _parts(now)
    return [
        Change(name, "worse", f"{before[name]} → {after[name]}")
        for name in before
        if before[name] != after[name]
    ]


def _misses(terms: Terms) -> int:
    assert terms.dataset
    trials = map(terms.trial, spaced_indices(len(terms.dataset.rows), _COMPARED_ROWS).tolist())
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
