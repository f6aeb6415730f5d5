"""One call of an explainer: from a case to its scores, or to what went wrong, as a value."""

import traceback
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

import numpy as np

from faithprop.arrays import Floats, Ints, frozen
from faithprop.cases import Case
from faithprop.cases.players import Players
from faithprop.cases.query import Explainer, Query
from faithprop.data.columns import opened
from faithprop.data.score_layouts import flattened, from_shapiq, is_shapiqs
from faithprop.errors import (
    ExplainerError,
    FaithpropError,
    ModelError,
    Unsupported,
    UsageError,
    described,
    quoted,
)
from faithprop.randomness import global_generators_seeded

_SAME_OUTPUT = 1e-4  # of its size; a float32 base value and sum are surer than that
_END_FRAMES = 4  # shown from each end of a traceback: the user's call, and where it went wrong
_GLOBAL_GENERATORS = RLock()  # A cluster's threads would otherwise draw each other's numbers.
_WITHOUT_DIGITS = str.maketrans("", "", "0123456789")


class Answer(NamedTuple):
    scores: Floats
    base: float = np.nan
    """The base value that came with the scores, if any did."""
    ranks: Ints | None = None
    """Of reason codes: from 1, and 0 for a feature that is not named."""


class MalformedScores(FaithpropError):
    """The explainer returned something other than one finite number for each feature."""

    shape: tuple[int, ...] = ()
    """That of its result, if only the shape is wrong."""


class Trace(NamedTuple):
    """Where an error came from, in a form that outlives its process."""

    kind: object
    """Equal where the same call ends in the same exception at the same line."""
    frames: str

    @classmethod
    def of(cls, error: FaithpropError) -> "Trace":
        if trace := vars(error).get("trace"):
            return cls(*trace)
        if (cause := error.__cause__) is None:
            return cls(str(error).translate(_WITHOUT_DIGITS), "")
        # The first frame is the harness's, which caught it. Folders differ between machines.
        frames = traceback.extract_tb(cause.__traceback__)[1:]
        lines = [f"{Path(f.filename).name}:{f.lineno} in {f.name}: {f.line or '…'}" for f in frames]
        kind = type(cause).__qualname__, *lines[:1], *lines[-1:]
        if len(lines) > 2 * _END_FRAMES + 1:
            lines[_END_FRAMES:-_END_FRAMES] = [f"… {len(lines) - 2 * _END_FRAMES} more frames"]
        return cls(kind, "\n".join(lines))


def asked(
    explainer: Explainer, case: Case, seed: int, players: Players
) -> tuple[Answer | FaithpropError, set[str]]:
    """The answer or the failure, and the fields of the query that the explainer read."""
    query = Query.of(case)
    fields = dict(vars(query))
    try:
        with _GLOBAL_GENERATORS, global_generators_seeded(seed):
            returned = _called(explainer, query)
        for name in ("x", "background"):
            given = case.domain.shaped(getattr(case, name))
            if not np.array_equal(fields[name], given, equal_nan=True):
                raise ExplainerError(
                    f"the explainer changed q.{name} in place, which would corrupt its caller's "
                    f"data. Work on q.{name}.copy()."
                )
        returned, base = _unpacked(returned, case, players)
        return Answer(_as_scores(returned, case, players), base), fields["_read"]
    except FaithpropError as failure:
        vars(failure)["trace"] = Trace.of(failure)
        return failure, fields["_read"]


def _called(explainer: Explainer, query: Query) -> Any:
    import jax

    try:
        with jax.enable_x64(True):
            return explainer(query)
    except ModelError:
        raise
    except Unsupported as reason:
        source = Path(traceback.extract_tb(reason.__traceback__)[-1].filename)
        if source.is_relative_to(Path(__file__).parents[1]) or not str(reason):
            raise
        raise Unsupported(quoted(reason)) from None  # The user's own words may hold a row's values.
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"in {frame.name}, {Path(frame.filename).name} line {frame.lineno}"
        raise ExplainerError(f"the explainer raised {described(error)} ({where})") from error


def _unpacked(returned: Any, case: Case, players: Players) -> tuple[Any, float]:
    """The scores and the base value of one row, for the case's class, from a library's object."""
    count, bases = players.count(case.n_features), None
    if is_shapiqs(returned):
        returned, bases = from_shapiq(returned)
    elif hasattr(returned, "base_values"):
        returned, bases = np.asarray(returned.values), returned.base_values
        classes = returned.size // count or 1
        bases = np.full(classes, np.nan) if bases is None else bases
    elif players.pairs:
        try:
            side = players.side(case.n_features)
            returned, bases = flattened(np.asarray(returned)[None], side, one_row=True)
        except (UsageError, ValueError) as error:
            raise MalformedScores(str(error)) from None
        bases = np.full(returned.shape[-1], np.nan) if bases is None else bases
    if bases is None or np.size(bases) * count != returned.size:
        return returned, np.nan
    bases = np.ravel(bases).astype(float)
    column = min(case.label, bases.size - 1)
    scores, base = returned.reshape(count, -1)[:, column], float(bases[column])
    lone = bases.size == 1 and np.isfinite(base) and case.label == 0 and case.quantity.classes
    return (-scores, np.nan) if lone and _is_of_class_1(scores, base, case) else (scores, base)


def _is_of_class_1(scores: Floats, base: float, case: Case) -> bool:
    """A binary model's one column is class 1's, but that of `q.predict` is the asked class's."""
    if case.n_outputs > 2:
        return False
    other, rounding = replace(case, label=1), _SAME_OUTPUT * case.output_size
    for stated, own, others in (
        (base + scores.sum(), case.value, other.value),
        (base, case.background_mean, other.background_mean),
    ):
        if not abs(own - others) <= rounding:
            return not abs(stated - own) < abs(stated - others) / 2
    raise Unsupported("its one column of scores could be that of either class")


def _as_scores(returned: Any, case: Case, players: Players) -> Floats:
    names = list(players.names(case.domain.names))
    wanted = case.domain.shape if case.domain.shape and players.are_features else (len(names),)
    if hasattr(returned, "detach"):
        returned = opened(returned)
    elif hasattr(returned, "loc") and set(returned.index) == set(names):
        returned = returned.loc[names]
    try:
        scores = np.asarray(returned)
    except (TypeError, ValueError) as error:
        raise MalformedScores(
            f"the explainer's result is not an array: {described(error)}"
        ) from error
    if not np.can_cast(scores.dtype, np.float64):
        kind = type(returned).__name__
        raise MalformedScores(f"the explainer returned {kind}, not real numbers of shape {wanted}")
    in_its_shape = case.domain.shape and players.titles and scores.size == len(names)
    if scores.shape == case.domain.shape or in_its_shape:
        scores = scores.ravel()
    if (scores := players.once_each(scores)).shape != (len(names),):
        problem = f"the explainer returned shape {scores.shape}, not {wanted}"
        if players.groups and not players.pairs and scores.shape == case.x.shape:
            problem += ". Give one score for each group, or that score for each of its features"
        elif scores.shape == wanted * 2:
            problem += ". For interaction values, pass suite='interactions'"
        misshapen = MalformedScores(problem)
        misshapen.shape = scores.shape
        raise misshapen
    if players.are_features:  # A gradient has nothing to say of a missing value.
        scores = np.where(np.isnan(scores) & np.isnan(case.x), 0, scores)
    if not np.isfinite(scores).all():
        first = int(np.argmin(np.isfinite(scores)))
        raise MalformedScores(f"the score of {names[first]} is {scores[first]}, not finite")
    return frozen(np.array(scores))
