"""A row's scores do not depend on the rest of its batch."""

from dataclasses import replace

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.judging.outcome import Outcome
from faithprop.judging.property import Need, Property
from faithprop.judging.trial import Trial
from faithprop.truth.slopes.tolerance import FLOOR

_OTHER_KERNELS = 0.05  # of the largest score; a batch of another size rounds in another order


def batch_invariance(trial: Trial) -> Outcome:
    """A row's scores are the same whatever other rows and classes its batch holds."""
    case, ask = trial.case, trial.explainer.explain_between
    # Batches of one size give a seeded sampler the same noise, and a network the same rounding.
    among_copies, among_others = ask(case, case, case), ask(_moved(case, 1), case, _moved(case, -1))
    outcome = _alike(trial, among_copies, among_others, "among other rows", trial.claim.tolerance)
    alone = trial.explainer.explain_afresh(case)
    if outcome.status == "held" and np.array_equal(alone, trial.reseeded(1).scores):
        room = max(trial.claim.tolerance, _OTHER_KERNELS)
        return _alike(trial, among_copies, alone, "on its own", room)
    return outcome


def _moved(case: Case, side: int) -> Case:
    domain, classes = case.domain, case.model.outputs(case.x[None]).shape[1]
    move = side * np.cos(np.arange(case.n_features)) * domain.scale * ~domain.fixed
    x = np.clip(case.x + move, domain.lower, domain.upper)
    return replace(case, x=x, label=(case.label + side) % classes)


def _alike(trial: Trial, usual: Floats, other: Floats, where: str, room: float) -> Outcome:
    gaps, size = np.abs(usual - other) * trial.unit, (np.abs([usual, other]) * trial.unit).max()
    if gaps.max() <= room * size + FLOOR * trial.case.output_size:
        return Outcome.held()
    at = int(gaps.argmax())
    reason = (
        f"{trial.names[at]} scores {usual[at]:+.4g} in a batch of three copies of the row, but "
        f"{other[at]:+.4g} {where}"
    )
    return Outcome.violated(reason, at, severity=gaps[at] / size)


BATCH_INVARIANCE = Property(
    "batch-invariance",
    batch_invariance,
    "independence of the batch",
    faithfulness=False,
    across_seeds=True,
    every=4,
    needs=Need.EXPLAINER,
)
