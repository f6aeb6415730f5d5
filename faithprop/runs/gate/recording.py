"""What an update writes down about one explainer."""

from dataclasses import replace

from faithprop.errors import ExplainerError, UsageError
from faithprop.judging.property import evidential
from faithprop.runs.gate.claims import claim_of, held_to, moved_from
from faithprop.runs.gate.comparing import decided
from faithprop.runs.gate.metrics import Measures, median, relative_size
from faithprop.runs.gate.subject import Subject
from faithprop.runs.terms import Terms
from faithprop.storage.baseline import Arrays, Summary
from faithprop.storage.contents import Digests


def recorded(subject: Subject, last: Summary | None) -> tuple[Summary, bytes]:
    settings, name = subject.settings, subject.name
    with subject.running("was not recorded, and the baseline is unchanged"):
        terms = _terms(subject, last)
        # The gate is the very place for a method that is inexact by design.
        terms = replace(
            terms, claim=replace(terms.claim, open=terms.claim.open - {"approximation"})
        )
        props = replace(terms, bound=subject.inferred.bound).properties
        snapshot = subject.on(terms).fresh(props)
        if snapshot.malformed:
            terms.runner.explain(snapshot.malformed)  # It raises again, and says what is wrong.
        if any(each.scores is None for each in snapshot.observations):
            raise ExplainerError("it gives valid scores under some seeds only")
    main, claim = evidential(props), terms.claim
    if claim.open and any(p(t).reason == claim.doubt for t in snapshot.trials for p in main):
        raise UsageError(f"{name} was not recorded: {claim.doubt}. See `faithprop check {name}`.")
    if not any(decided(snapshot.states(prop)) for prop in main):
        reason = "no faithfulness property came to a verdict on any case"
        raise UsageError(f"{name} was not recorded: {reason}. See `faithprop check {name}`.")
    arrays = Arrays.of(snapshot.observations, terms.dataset, include_data=settings.include_data)
    (content, digest), measures = arrays.packed(), Measures.stacked(snapshot.measures.values())
    summary = Summary(
        target=subject.target.name,
        options=dict(subject.target.options),
        settings=subject.deciding,
        claim=claim_of(terms),
        digests=Digests.of(subject.stated.dataset) if subject.stated.dataset else None,
        cases=len(snapshot.trials),
        refused=snapshot.refused,
        properties={prop.name: dict(sorted(snapshot.states(prop).items())) for prop in props},
        median_noise=median(measures.noise),
        median_error=median(measures.error),
        median_size=median(relative_size(measures)),
        median_angle=median(measures.angle),
        sha256=digest,
    )
    return summary, content


def _terms(subject: Subject, last: Summary | None) -> Terms:
    """The last claim stands until the config or the scores make another."""
    if not (last and last.claim and last.claim.game) or moved_from(last.claim, subject):
        return subject.inferred
    same_settings = subject.as_recorded(last.settings) is subject
    return (same_settings and held_to(last.claim, subject.stated)) or subject.inferred
