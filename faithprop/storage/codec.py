"""A case as JSON data, and back. A user's model is named and fingerprinted, never stored."""

from dataclasses import fields
from typing import Any, Self

import numpy as np
from pydantic import NonNegativeInt

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.domain import Domain
from faithprop.errors import FaithpropError, ModelError, UsageError
from faithprop.models import FAMILIES, Generated, Model, Tree
from faithprop.models.outputs import Output, checked_probabilities
from faithprop.storage.files import Record

_KINDS: dict[str, Any] = {**FAMILIES, "tree": Tree}
_FINGERPRINT_ROWS = 8


class ModelChanged(UsageError):
    """The user's model is not the one that a case was stored with."""


class StoredDomain(Record):
    names: list[str]
    scale: list[float]
    lower: list[float | None]
    upper: list[float | None]
    fixed: list[bool]
    epsilon: float
    stepwise: bool


class UsersModel(Record):
    description: str
    outputs: list[list[float]]
    """Its probabilities at the input and at the first background rows."""
    categories: dict[int, list[Any]] = {}  # noqa: RUF012


class StoredCase(Record):
    generated_model: dict[str, Any] | None = None
    users_model: UsersModel | None = None
    x: list[float]
    label: NonNegativeInt
    seed: NonNegativeInt
    output: Output
    domain: StoredDomain
    integer_background: bool
    background: list[list[float]]

    @classmethod
    def of(cls, case: Case) -> Self:
        model, domain = case.model, case.domain
        if isinstance(model, Generated):
            stored: dict[str, Any] = {"generated_model": _encoded(model)}
        else:
            users = UsersModel(
                description=model.describe(case.label, domain.names)[0],
                outputs=model.predict_proba(_fingerprint_rows(case)).tolist(),
                categories={at: list(names) for at, names in getattr(model, "levels", {}).items()},
            )
            stored = {"users_model": users}
        return cls(
            **stored,
            x=case.x.tolist(),
            label=case.label,
            seed=case.seed,
            output=case.output,
            domain=StoredDomain(
                names=list(domain.names),
                scale=domain.scale.tolist(),
                lower=[edge if np.isfinite(edge) else None for edge in domain.lower.tolist()],
                upper=[edge if np.isfinite(edge) else None for edge in domain.upper.tolist()],
                fixed=domain.fixed.tolist(),
                epsilon=domain.epsilon,
                stepwise=domain.stepwise,
            ),
            integer_background=case.background.dtype.kind == "i",
            background=case.background.tolist(),
        )

    def restored(self, users_model: Model | None = None) -> Case:
        """The case again. One on a user's model needs that model, unchanged."""
        if self.users_model is None:
            return self._on(None)
        if users_model is None:
            raise UsageError(f"the case needs its model: {self.users_model.description}")
        if self.users_model.categories:
            users_model = users_model.with_categories(self.users_model.categories)
        stored, now = np.array(self.users_model.outputs), None
        if users_model.n_features in (None, len(self.x)):
            case = self._on(users_model)
            try:
                now = users_model.predict_proba(_fingerprint_rows(case))
            except ModelError as error:
                raise ModelChanged(f"the model has changed since it was stored: {error}") from error
        if now is None or now.shape != stored.shape:
            raise ModelChanged("the model has changed since it was stored: its shape is another")
        if not np.allclose(now, stored, rtol=1e-5, atol=64 * self.domain.epsilon + 1e-12):
            gap = np.abs(now - stored).max()
            raise ModelChanged(
                f"the model has changed since it was stored: its probabilities differ by {gap:.2g}"
            )
        return case

    def _on(self, users_model: Model | None) -> Case:
        stored = self.domain
        try:
            columns = [part for part in vars(stored).values() if isinstance(part, list)]
            if {len(column) for column in columns} != {len(self.x)} or min(stored.scale) <= 0:
                raise ValueError("its domain does not describe its features")
            domain = Domain(
                tuple(stored.names),
                np.array(stored.scale),
                np.array([-np.inf if edge is None else edge for edge in stored.lower]),
                np.array([np.inf if edge is None else edge for edge in stored.upper]),
                np.array(stored.fixed),
                stored.epsilon,
                stored.stepwise,
            )
            background = np.array(self.background, dtype=int if self.integer_background else float)
            model = users_model or _decoded(self.generated_model)
            case = Case(model, self.x, self.label, background, self.seed, self.output, domain)
            if users_model is None:
                checked_probabilities(model, case.x[None])[0, case.label]
        except (FaithpropError, LookupError, TypeError, ValueError) as error:
            raise UsageError(f"the stored case is damaged: {error}") from error
        return case


def _fingerprint_rows(case: Case) -> Floats:
    return np.vstack([case.x, case.background[:_FINGERPRINT_ROWS]])


def _encoded(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_encoded(item) for item in value]
    if isinstance(value, Generated | Tree):
        kinds = [name for name, kind in _KINDS.items() if kind is type(value)]
        if not kinds:
            raise UsageError(f"{type(value).__name__} is not listed in faithprop.models.FAMILIES")
        parts = {field.name: _encoded(getattr(value, field.name)) for field in fields(value)}
        return {"kind": kinds[0], **parts}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _decoded(data: Any) -> Any:
    if isinstance(data, dict):
        parts = {name: _decoded(part) for name, part in data.items() if name != "kind"}
        return _KINDS[data["kind"]](**parts)
    if isinstance(data, list) and data and isinstance(data[0], dict):
        return tuple(map(_decoded, data))
    return data
