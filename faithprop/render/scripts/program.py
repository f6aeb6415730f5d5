"""The whole program: each call that a property made, and the given values beside the right ones."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.cases.players import Players
from faithprop.judging.property import Property
from faithprop.judging.trial import Trial
from faithprop.render.scripts import explainers
from faithprop.render.scripts.models import add_model
from faithprop.render.scripts.script import Script, literal
from faithprop.storage.targets import Target

_SHAPLEY = '''def shapley_values(predict, x, background):
    """The weighted mean of what a feature adds to each set of the others."""
    k = len(x)
    sets = np.arange(2**k)[:, None] >> np.arange(k) & 1 == 1
    mixed = np.where(sets[:, None], x, background).reshape(-1, k)
    worth = predict(mixed).reshape(2**k, -1).mean(axis=1)
    weights = np.array([1 / (k * math.comb(k - 1, size)) for size in range(k)])
    sizes = sets.sum(axis=1)
    return np.array([weights[sizes[~has]] @ (worth[has] - worth[~has]) for has in sets.T])'''

_ENUMERABLE = 14  # features; the script holds all their coalitions in memory
_STEP = 1e-4  # scales; a central difference then has about eight right digits

_RELATED = {
    "linearity": ("the mean of the separate models' scores", "np.mean(others, axis=0)"),
    "order-invariance": ("with the first feature moved last, and back", "np.roll(others[0], 1)"),
    "unit-invariance": ("in other units", "others[0]"),
    "consistency": ("the bound: with the last model made constant", "others[0]"),
    "demand-monotonicity": ("with the feature raised", "others[0]"),
    "repeatable": ("the same query before", "others[0]"),
}
"""The properties that compare answers with each other: what `given` is compared with."""


class Call(NamedTuple):
    case: Case
    read: Collection[str]
    """The fields of its query that the explainer read, with dots for those of a field."""
    answer: Any
    """As it was returned, or None if the explainer raised."""
    scores: Floats | None
    """As they were read from it."""


def program(trial: Trial, prop: Property, calls: Sequence[Call], target: Target, root: Path) -> str:
    """`calls[0]` is on the trial's case, and the rest are what `prop` compares it with."""
    script, (main, *others) = Script(), calls
    players = trial.claim.players
    if not all(explainers.spelt_out(target, call.case) for call in calls):
        explainers.add_import(script, target, root)
    related = _RELATED.get(prop.name) if others and main.answer is not None else None
    if related:
        script.add("others = []")
        for call in others:
            _add_call(script, call, target, players)
            script.add("others.append(given)")
    _add_call(script, main, target, players)
    script.add('print("given", given)')
    if related:
        script.add(f'print("right", {related[1]})  # {related[0]}')
    elif main.answer is not None:
        _add_truth(script, trial, prop, main)
    return str(script)


def _add_call(script: Script, call: Call, target: Target, players: Players) -> None:
    case, answer = call.case, call.answer
    count = players.count(case.n_features)
    add_model(script, case)
    script.add(f"x = {literal(case.x)}", f"background = {literal(case.background)}")
    if explainers.spelt_out(target, case):
        script.add(f"given = {explainers.add_built_in(script, target, case)}")
        return
    asked = explainers.add_query(script, target, case, call.read)
    if hasattr(answer, "base_values"):
        columns = max(np.size(answer.values) // count, 1)
        column = min(case.label, columns - 1)
        own = np.reshape(answer.values, (-1, columns))[:, column]
        # A binary model's lone column may be the other class's.
        sign = "" if call.scores is None or np.array_equal(own, call.scores) else "-"
        script.add(f"answer = {asked}")
        script.add(f"given = {sign}np.reshape(answer.values, ({count}, -1))[:, {column}]")
        if players.pairs:
            script.add(f"given = given.reshape({players.side(case.n_features)}, -1)")
        script.add(f"base = {sign}np.ravel(answer.base_values)[{column}]")
    elif hasattr(answer, "loc") and set(answer.index) == set(case.domain.names):
        script.add(f"given = {asked}.loc[{literal(list(case.domain.names))}].to_numpy()")
    else:
        detach = ".detach()" if hasattr(answer, "detach") else ""
        flat = ".ravel()" if case.domain.shape else ""
        script.add(f"given = np.asarray({asked}{detach}){flat}")


def _add_truth(script: Script, trial: Trial, prop: Property, call: Call) -> None:
    claim = trial.claim
    if claim.suite.name == "slope":
        script.add(
            f"steps = np.diag({literal(_STEP * call.case.domain.scale)})",
            "right = (predict(x + steps) - predict(x - steps)) / (2 * steps.diagonal())",
            'print("right", right)  # the slopes',
        )
        return
    if prop.name == "symmetry":
        script.add('print("right", given[[1, 0, *range(2, len(x))]])  # x0 and x1 interchanged')
        return
    # Where the scores need not be Shapley's, those still show a right sum and every right zero.
    method = claim.definition
    enumerable = call.case.n_features <= _ENUMERABLE and not claim.players.groups
    if method.name == "shapley" and enumerable and claim.game == "background":
        script.imports.add("import math")
        script.definitions[_SHAPLEY] = None
        script.add("right = shapley_values(predict, x, background)")
        script.add('print("right", right)  # the Shapley values')
    else:
        values = trial.reference().rough_estimate(call.case.x)[0]
        if claim.players.pairs:
            values = values.reshape(claim.players.side(call.case.n_features), -1)
        elif getattr(call.answer, "shape", None) == call.case.x.shape != values.shape:
            values = values[claim.players.seats(call.case.n_features)]  # each group's, repeated
        script.add(f"right = {literal(values)}")
        script.add(f'print("right", right)  # the {method.noun}s, from their definition')
    if prop.about == "sum":
        script.add('print("sum: given", given.sum(), "right", right.sum())')
        if hasattr(call.answer, "base_values"):
            script.add(
                'print("with the base: given", base + given.sum(), "right", predict(x[None])[0])'
            )
