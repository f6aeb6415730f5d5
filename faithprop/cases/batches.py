"""Explainers that take many rows in a call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import wraps
from typing import Any, Self

import numpy as np

from faithprop.cases.query import Explainer, Query
from faithprop.errors import Unsupported


@dataclass(frozen=True, eq=False)
class Queries(Query):
    """As a query, but `x` has shape `(n, …)` and `label` has shape `(n,)`."""

    rows: Sequence[Query] = field(default=(), repr=False)

    @classmethod
    def together(cls, rows: Sequence[Query]) -> Self:
        """They share all but their input and their class."""
        shared = {each.name: vars(rows[0])[each.name] for each in fields(Query)}
        shared |= {name: np.array([vars(row)[name] for row in rows]) for name in ("x", "label")}
        return cls(**shared, rows=rows)

    @property
    def negates_margin(self) -> bool:
        if len(answers := {row.negates_margin for row in self.rows}) > 1:
            raise Unsupported("one logit cannot be the margin of both classes in one batch")
        return answers.pop()


class _OneRow:
    """A batch of one around a script's stand-in for a query, which has only some of its fields."""

    def __init__(self, query: Any) -> None:
        self.rows = [query]

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.rows[0], name)
        return np.array([value]) if name in ("x", "label") else value


def batched(explainer: Callable[..., Any]) -> Explainer:
    """Declare that `explainer` takes `q.x` of shape `(n, …)` and `q.label` of shape `(n,)`.

    It returns scores for each row. Audits call it in batches, and `batch-invariance` asks that a
    row's scores do not depend on the others.
    """

    @wraps(explainer)
    def explain(q: Query, **options: Any) -> Any:
        batch: Any = q
        if not isinstance(q, Queries):
            batch = Queries.together([q]) if isinstance(q, Query) else _OneRow(q)
        scores = explainer(batch, **options)
        if len(scores) != len(batch.rows):
            raise ValueError(f"there are scores for {len(scores)} rows, not {len(batch.rows)}")
        return scores if batch is q else scores[0]

    vars(explain)["takes_batches"] = True
    return explain


def takes_batches(explainer: object) -> bool:
    """Also with options bound by `functools.partial`."""
    return getattr(getattr(explainer, "func", explainer), "takes_batches", False) is True
