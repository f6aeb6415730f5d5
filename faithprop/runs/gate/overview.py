"""What a gate's verdict on one explainer rests on."""

from collections.abc import Sequence
from dataclasses import replace

from faithprop.judging.accuracy import accuracy_of, first_of
from faithprop.judging.property import Property
from faithprop.results.provenance import Input
from faithprop.results.report import Coverage, Overview
from faithprop.runs.gate.comparing import decided, violations
from faithprop.runs.gate.snapshot import Snapshot
from faithprop.runs.gate.subject import Measurer
from faithprop.runs.provenance import subject_of
from faithprop.storage.baseline import Summary


def overview_of(
    measurer: Measurer, now: Snapshot, props: Sequence[Property], summary: Summary
) -> Overview:
    source, settings = measurer.source, measurer.subject.settings
    judged = [prop for prop in props if prop.faithfulness and decided(now.states(prop))]
    states = [{seen.states.get(prop.name, "open") for prop in judged} for seen in now.observations]
    # A gate asks for no share of its own: it fails where the share falls.
    coverage = Coverage(sum(bool(each - {"open"}) for each in states), len(states), least=0)
    pairs = zip(now.trials, now.observations, strict=True)
    scored = [trial for trial, seen in pairs if seen.scores is not None]
    sample = first_of(scored, wrong=any(violations(now.states(prop)) for prop in judged))
    subject = subject_of(measurer.terms)
    inputs = dict(subject.inputs)
    if source.dataset is None and settings.model is not None:
        inputs = {"data": Input("the rows that the baseline holds")}
    inputs["baseline"] = Input(f"{summary.cases:,} cases", f"sha256:{summary.sha256}")
    accuracy = accuracy_of(judged, sample)
    return Overview(
        source.claim, source.seed, coverage, {}, accuracy, replace(subject, inputs=inputs)
    )
