"""The layer at fault: the smallest submodules of a user's network on which an explainer fails."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.cases.domain import Domain
from faithprop.data.inputs import common_scale
from faithprop.errors import FaithpropError
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial

_FORMS = {"torch_module", "torch_logits"}


class _NoLayer(Exception):
    """The explainer fails on a linear head alone."""


def layers_at_fault(prop: Property, trial: Trial) -> list[str]:
    """A block that fails while all its children pass is at fault itself."""
    case, explainer = trial.case, trial.explainer
    if not (case.model.differentiable and explainer.function and explainer.read & _FORMS):
        return []
    if not trial.claim.players.are_features:
        return []
    others = [row for row in case.background if (row != case.x).any()]
    pair = np.array([case.x, others[0] if others else case.x + case.domain.scale])
    with suppress(_NoLayer, FaithpropError):
        return [*_within("", prop, trial, pair, set())]
    return []


def _within(
    parent: str, prop: Property, trial: Trial, pair: Floats, seen: set[str]
) -> Iterator[str]:
    for part in trial.case.model.submodules(parent, pair):
        if part.kind in seen and trial.case.model.large:
            continue
        seen.add(part.kind)
        if (status := _status(part, prop, trial, bare=False)) == "held":
            continue
        failed = status == "violated"
        if failed and _status(part, prop, trial, bare=True) == "violated":
            raise _NoLayer
        yield from [*_within(part.name, prop, trial, pair, seen)] or ([part.name] if failed else [])


def _status(part: Any, prop: Property, trial: Trial, *, bare: bool) -> str:
    case, claim, (x, start) = trial.case, trial.claim, part.rows
    if "background" not in trial.explainer.read and not np.ptp(case.background):
        start = np.full_like(x, case.background[0, 0])  # Its own baseline is that on any layer.
    with suppress(FaithpropError):
        model = case.model.alone(part, classes=case.quantity.classes, bare=bare)
        domain = Domain.unbounded(common_scale(part.rows), model.input_shape)
        domain = replace(
            domain, epsilon=case.domain.epsilon, output_scale=case.domain.output_scale and 1.0
        )
        label = int(case.quantity.classes)
        inner = Case(model, x, label, start[None], case.seed, case.output, domain)
        plain = replace(claim, background=None, label=label, sizes=None)
        return prop(Trial(inner, trial.explainer.fresh(), plain)).status
    return "skipped"
