"""The explainer under test. Every call to it goes through here, and is made once."""

import traceback
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import RLock
from typing import Any
from zlib import crc32

import numpy as np

from faithprop.arrays import Floats, frozen
from faithprop.cases import Case
from faithprop.cases.query import Explainer, Query
from faithprop.errors import ExplainerError, FaithpropError, ModelError, Unsupported, UsageError
from faithprop.models.wrappers import black_box
from faithprop.randomness import global_generators_seeded

_INFINITY_PROBES = 4096  # as many as the coalitions of the widest generated model
_SAME_OUTPUT = 1e-4  # of its size; a float32 base value and sum are surer than that
_GLOBAL_GENERATORS = RLock()  # A cluster's threads would otherwise draw each other's numbers.


class MalformedScores(FaithpropError):
    """The explainer returned something other than `k` finite numbers."""


class Runner:
    """Calls the explainer, checks what comes back, and remembers it."""

    def __init__(self, explainer: Explainer | None, *, varies: bool = True) -> None:
        """None stands for scores that were given, and are only remembered."""
        if explainer is not None and not callable(explainer):
            kind = type(explainer).__name__
            raise UsageError(f"an explainer is a function from a Query to scores, not a {kind}")
        self._explainer = explainer
        self._answers: dict[object, Floats | FaithpropError] = {}
        self.varies = varies and explainer is not None
        """Whether other seeds could give other scores."""
        self._bases: dict[object, float] = {}
        self.read: set[str] = set()
        """The fields of its queries that the explainer has looked at. They decide no verdict."""
        self.malformed: list[Case] = []
        """The cases whose scores were not `k` finite numbers."""
        self.raised_on: dict[FaithpropError, Case] = {}

    def explain(self, case: Case) -> Floats:
        """The scores for `case`. Raises `Unsupported`, `MalformedScores` or what went wrong."""
        if case.key not in self._answers:
            try:
                self._answers[case.key] = self.explain_afresh(case)
            except FaithpropError as error:
                self._answers[case.key], self.raised_on[error] = error, case
        answer = self._answers[case.key]
        if isinstance(answer, MalformedScores):
            self.malformed.append(case)
        if isinstance(answer, FaithpropError):
            raise answer.with_traceback(None)
        return answer

    def remember(self, case: Case, answer: Floats | FaithpropError, base: float) -> None:
        """Take an answer that was obtained elsewhere."""
        self._answers[case.key], self._bases[case.key] = answer, base

    def base(self, case: Case) -> float:
        """The base value that came with the scores, or NaN."""
        return self._bases.get(case.key, np.nan)

    def explain_afresh(self, case: Case, attempt: int = 0) -> Floats:
        """The global generators depend on the input, the seed and `attempt` alone.

        Not on the background, so that a sampler which ignores it can be seen to.
        """
        seed = crc32(case.x.tobytes() + f"{case.seed} {attempt}".encode())
        try:
            with _GLOBAL_GENERATORS, global_generators_seeded(seed):
                return self._call(case)
        except (ExplainerError, MalformedScores) as error:
            if _meets_infinity(case):
                raise Unsupported(f"{case.title} is infinite at or around the input") from error
            raise

    def _call(self, case: Case) -> Floats:
        import jax

        if self._explainer is None:
            raise Unsupported("it needs the explainer, and only its scores were given")
        query = Query.of(case)
        fields = dict(vars(query))
        try:
            with jax.enable_x64(True):
                returned = self._explainer(query)
        except (Unsupported, ModelError):
            raise
        except (Exception, SystemExit) as error:
            raise ExplainerError(_describe(error)) from error
        finally:
            self.read |= {"x", *fields["_read"]}
        for name in ("x", "background"):
            if not np.array_equal(fields[name], getattr(case, name), equal_nan=True):
                raise ExplainerError(
                    f"the explainer changed q.{name} in place, which would corrupt its caller's "
                    f"data. Work on q.{name}.copy()."
                )
        if hasattr(returned, "base_values"):
            returned, self._bases[case.key] = _of_an_explanation(returned, case)
        return _as_scores(returned, case)


def _meets_infinity(case: Case) -> bool:
    """Whether a certain prediction has infinite log-odds where an explainer is likely to look."""
    if case.quantity.linear:
        return False
    random = np.random.default_rng(0)
    rows = case.background[random.integers(len(case.background), size=_INFINITY_PROBES)]
    mixtures = np.where(random.random(rows.shape) < random.random((len(rows), 1)), case.x, rows)
    return bool(np.isinf(case.values(np.vstack([case.x, case.background, mixtures]))).any())


def _describe(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"in {frame.name}, {Path(frame.filename).name} line {frame.lineno}"
    return f"the explainer raised {type(error).__name__}: {error} ({where})"


def _of_an_explanation(explanation: Any, case: Case) -> tuple[Any, float]:
    """The scores and the base value of one row, for the case's class."""
    values, bases = np.asarray(explanation.values), np.asarray(explanation.base_values, dtype=float)
    if values.size % case.n_features or bases.size != values.size // case.n_features:
        return values, np.nan
    values, column = values.reshape(case.n_features, -1), min(case.label, bases.size - 1)
    scores, base = values[:, column], float(bases.ravel()[column])
    lone = bases.size == 1 and case.label == 0 and case.quantity.classes
    return (-scores, np.nan) if lone and _is_of_class_1(scores, base, case) else (scores, base)


def _is_of_class_1(scores: Floats, base: float, case: Case) -> bool:
    """A binary model's one column is class 1's, but that of `q.predict` is the asked class's."""
    if case.model.outputs(case.x[None]).shape[1] > 2:
        return False
    other, rounding = replace(case, label=1), _SAME_OUTPUT * case.output_size
    for stated, own, others in (
        (base + scores.sum(), case.value, other.value),
        (base, case.background_values.mean(), other.background_values.mean()),
    ):
        if not abs(own - others) <= rounding:
            return not abs(stated - own) < abs(stated - others) / 2
    raise Unsupported("its one column of scores could be that of either class")


def _as_scores(returned: Any, case: Case) -> Floats:
    names, wanted = list(case.domain.names), f"({case.n_features},)"
    if hasattr(returned, "detach"):
        returned = returned.detach()
    elif hasattr(returned, "loc") and set(returned.index) == set(names):
        returned = returned.loc[names]
    try:
        scores = np.asarray(returned)
    except (TypeError, ValueError) as error:
        raise MalformedScores(f"the explainer's result is not an array: {error}") from error
    if not np.can_cast(scores.dtype, np.float64):
        kind = type(returned).__name__
        raise MalformedScores(f"the explainer returned {kind}, not real numbers of shape {wanted}")
    if scores.shape != case.x.shape:
        raise MalformedScores(f"the explainer returned shape {scores.shape}, not {wanted}")
    # A gradient has nothing to say of a gap.
    scores = np.where(np.isnan(scores) & np.isnan(case.x), 0, scores)
    if not np.isfinite(scores).all():
        first = int(np.argmin(np.isfinite(scores)))
        raise MalformedScores(f"the score of {names[first]} is {scores[first]}, not finite")
    return frozen(np.array(scores))


def name_of(explainer: Explainer, called: str | None = None) -> str:
    """The function's name, or `called`, with the options that `functools.partial` gave it."""
    if isinstance(explainer, partial):
        simple = (str, int, float, type(None))
        options = [f"{k}={v!r}" for k, v in explainer.keywords.items() if isinstance(v, simple)]
        return name_of(explainer.func, called) + (f"({', '.join(options)})" if options else "")
    return called or black_box.name_of(explainer)
