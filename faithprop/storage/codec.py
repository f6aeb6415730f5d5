"""A case as JSON data, and back. A user's model is named and fingerprinted, never stored."""

from collections.abc import Callable
from dataclasses import fields, replace
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from math import prod
from typing import Any, Literal, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.cases.domain import Domain
from faithprop.cases.schema import coordinates
from faithprop.data import columns
from faithprop.data.columns import Table
from faithprop.data.dataset import Dataset
from faithprop.data.inputs import MOST_IN_A_NETWORK
from faithprop.errors import FaithpropError, ModelError, UsageError, quoted
from faithprop.models import FAMILIES, Generated, Layer, Model, Tree
from faithprop.models.fitted import Recipe, Refused
from faithprop.models.probabilities import checked_probabilities
from faithprop.results.counterexample import plain
from faithprop.settings import Settings
from faithprop.storage.contents import FINGERPRINT_CLASSES, same_outputs
from faithprop.storage.files import Stored
from faithprop.storage.row_references import Changed, RowReference
from faithprop.strategies import Example

_KINDS: dict[str, Any] = {**FAMILIES, "tree": Tree, "layer": Layer}
_FINGERPRINT_ROWS = 8  # Retraining moves nearly every output, so a few show it.
_READERS: dict[str, Callable[[str], Any]] = {
    "Decimal": Decimal,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "datetime": datetime.fromisoformat,
}
"""For the levels that JSON holds as text, by the name of their type."""

Cell = float | Literal["inf", "-inf"] | None


class StoredDomain(Stored):
    names: list[str]
    scale: list[float]
    lower: list[float | None]
    upper: list[float | None]
    fixed: list[bool]
    epsilon: float
    stepwise: bool
    """Whether the model is piecewise constant."""
    output_scale: float | None = None
    shape: tuple[PositiveInt, ...] | None = None
    """With a shape, no names stand for coordinates, and one value for that of every feature."""

    @property
    def abridged(self) -> Self:
        lists = {name: each for name, each in vars(self).items() if isinstance(each, list)}
        alike = {name: each[:1] for name, each in lists.items() if len(set(each)) == 1}
        return self.model_copy(update=alike | {"names": []})

    @property
    def in_full(self) -> Self:
        if self.names or not self.shape or prod(self.shape) > MOST_IN_A_NETWORK:
            return self
        lists = {name: each for name, each in vars(self).items() if isinstance(each, list)}
        alike = {name: each * prod(self.shape) for name, each in lists.items() if len(each) == 1}
        return self.model_copy(update=alike | {"names": coordinates(self.shape)})


class UsersModel(Stored):
    description: str
    outputs: list[list[float]]
    """Its outputs at the input and at the first background rows."""
    categories: dict[int, list[Any]] = {}  # noqa: RUF012
    dtypes: list[str] = []  # noqa: RUF012
    level_types: dict[int, str] = {}  # noqa: RUF012
    blanks: dict[int, str] = {}  # noqa: RUF012
    framed: bool = False
    arguments: dict[str, Any] = {}  # noqa: RUF012
    """The row's tokens and mask, where its values are stored."""

    @property
    def arrays(self) -> dict[str, Any]:
        return {
            name: each if each is None else np.array(each) for name, each in self.arguments.items()
        }

    @property
    def levels(self) -> dict[int, list[Any]]:
        return self.categories | {
            at: [_READERS[kind](str(level)) for level in self.categories[at]]
            for at, kind in self.level_types.items()
        }


class FittedModel(Stored):
    recipe: dict[str, Any]
    outputs: list[list[float]]
    """As a user's model's: another release of its library may grow other trees."""


class StoredCase(Stored):
    generated_model: dict[str, Any] | None = None
    fitted_model: FittedModel | None = None
    users_model: UsersModel | None = None
    rows: RowReference | None = None
    """In place of `x` and `background`, where those are the user's."""
    x: list[Cell] = []  # noqa: RUF012
    label: NonNegativeInt
    seed: NonNegativeInt
    output: str
    domain: StoredDomain
    integer_background: bool
    background: list[list[Cell]] = []  # noqa: RUF012

    @classmethod
    def of(cls, case: Case, private: Dataset | None = None) -> Self:
        """With `private`, the data that the case comes from, none of its values are stored."""
        model, domain = case.model, case.domain
        stored: dict[str, Any] = {"x": _cells(case.x), "background": _cells(case.background)}
        levels, arguments = domain.levels, model.arguments
        if private and case.origin:
            stored, levels, arguments = (
                {"rows": RowReference.of(case, case.origin, private)},
                {},
                {},
            )
        if case.recipe and not case.origin:
            outputs = _fingerprint(case).tolist()
            stored["fitted_model"] = FittedModel(recipe=case.recipe.as_data(), outputs=outputs)
        elif isinstance(model, Generated) and not case.origin:
            stored["generated_model"] = _encoded(model)
        else:
            users = UsersModel(
                description=case.description[0],
                dtypes=domain.dtype_names,
                level_types={
                    at: kind
                    for kind in _READERS
                    for at, names in levels.items()
                    if {type(name).__name__ for name in names} == {kind}
                },
                blanks=dict(domain.blanks),
                framed=domain.framed,
                outputs=_fingerprint(case).tolist(),
                arguments={name: np.array(each).tolist() for name, each in arguments.items()},
                categories={
                    at: [getattr(name, "item", lambda name=name: name)() for name in names]
                    for at, names in levels.items()
                },
            )
            stored["users_model"] = users
        features = StoredDomain(
            names=list(domain.names),
            scale=domain.scale.tolist(),
            lower=plain(domain.lower),
            upper=plain(domain.upper),
            fixed=domain.fixed.tolist(),
            epsilon=domain.epsilon,
            stepwise=domain.piecewise_constant,
            output_scale=domain.output_scale,
            shape=domain.shape,
        )
        return cls(
            **stored,
            label=case.label,
            seed=case.seed,
            output=case.output,
            domain=features.abridged if model.is_network else features,
            integer_background=case.background.dtype.kind == "i",
        )

    def dataset(self, model: Model, data: Table | None, background: Table | None) -> Dataset | None:
        """The tables that the case refers to, lined up as they were when it was stored."""
        if self.rows is None:
            return None
        if background is None and self.rows.background_rows is None:
            raise UsageError("the case refers to rows of a background: pass it with --background")
        if data is None and background is None:
            raise UsageError("the case refers to rows of your data: pass it with --data")
        table = columns.opened(background if data is None else data)
        features = columns.selected(table, self.domain.names, "the data")
        fixed = np.flatnonzero(self.domain.fixed).tolist()
        return Dataset.load(
            Settings(
                model=model,
                data=features,
                background=background,
                categorical=fixed,
                output=self.output,
                label=self.label,
            )
        )

    def restored(self, users_model: Model | None = None, dataset: Dataset | None = None) -> Case:
        """The case again. One on a user's model needs that model, and its data, unchanged."""
        if self.fitted_model:
            return self._refitted(self.fitted_model)
        if self.users_model is None:
            return self._on(None, None)
        if users_model is None:
            raise UsageError(f"the case needs its model: {self.users_model.description}")
        if self.rows and dataset:
            users_model = dataset.model
        stored, now = np.array(self.users_model.outputs), None
        if users_model.n_features in (None, len(self.domain.in_full.names)):
            case = self._on(users_model, dataset)
            try:
                now = _fingerprint(case)
            except ModelError as error:
                raise Changed(f"the model has changed since it was stored: {error}") from error
        self._require_same(stored, now)
        return case

    def _refitted(self, stored: FittedModel) -> Case:
        recipe = Recipe.from_data(stored.recipe)
        try:
            x, background = np.array(self.x, dtype=float), np.array(self.background, dtype=float)
            case = Example(recipe, x, background, self.label, self.seed, self.output).case
            case.values(x[None])
        except Refused as error:
            raise Changed(f"the model has changed since it was stored: {error}") from error
        except (FaithpropError, LookupError, ValueError) as error:
            cause = "the stored case is damaged: " if recipe.family.installed else ""
            raise UsageError(f"{cause}{error}") from error
        self._require_same(np.array(stored.outputs), _fingerprint(case))
        return case

    def _require_same(self, stored: Floats, now: Floats | None) -> None:
        if now is None or now.shape != stored.shape:
            raise Changed("the model has changed since it was stored: its shape is another")
        if not same_outputs(now, stored, self.domain.epsilon, self.domain.output_scale):
            gap = np.abs(now - stored).max()
            raise Changed(
                f"the model has changed since it was stored: its outputs differ by {gap:.2g}"
            )

    def _on(self, users_model: Model | None, dataset: Dataset | None) -> Case:
        stored = self.domain.in_full
        try:
            lengths = {len(part) for part in vars(stored).values() if isinstance(part, list)}
            if stored.shape:
                lengths.add(prod(stored.shape))
            if len(lengths) > 1 or min(stored.scale) <= 0:
                raise ValueError("its domain does not describe its features")
            domain = Domain(
                tuple(stored.names),
                np.array(stored.scale),
                np.array([-np.inf if edge is None else edge for edge in stored.lower]),
                np.array([np.inf if edge is None else edge for edge in stored.upper]),
                np.array(stored.fixed),
                stored.epsilon,
                stored.stepwise,
                stored.output_scale,
                dtypes=self.users_model.dtypes if self.users_model else (),
                blanks=self.users_model.blanks if self.users_model else {},
                framed=bool(self.users_model and self.users_model.framed),
                levels=self.users_model.levels if self.users_model else {},
                shape=stored.shape,
            )
            if self.rows and dataset:
                own = {
                    field.name: getattr(domain, field.name)
                    for field in fields(domain)
                    if not field.kw_only
                }
                case = self.rows.read_from(replace(dataset, domain=replace(dataset.domain, **own)))
                return replace(case, label=self.label, seed=self.seed, output=self.output)
            if lengths != {len(self.x)}:
                raise ValueError("its domain does not describe its input")
            background = np.array(self.background, dtype=int if self.integer_background else float)
            model = users_model or _decoded(self.generated_model)
            if self.users_model and stored.shape:
                model = model.taking(stored.shape, self.users_model.arrays)
            model = model.fed_by(domain) if users_model else model
            case = Case(
                model,
                np.array(self.x, dtype=float),
                self.label,
                background,
                self.seed,
                self.output,
                domain,
            )
            if users_model is None:
                (model.outputs if domain.output_scale else partial(checked_probabilities, model))(
                    case.x[None]
                )[0, case.label]
        except Changed:
            raise
        except (FaithpropError, ArithmeticError, LookupError, TypeError, ValueError) as error:
            cause = error if isinstance(error, FaithpropError) else quoted(error)
            raise UsageError(f"the stored case is damaged: {cause}") from error
        return case


def _cells(values: Floats) -> Any:
    """Nested lists, with null for a missing value."""
    cells = np.where(np.isnan(values), None, values)  # type: ignore[call-overload]
    cells[np.isposinf(values)], cells[np.isneginf(values)] = "inf", "-inf"
    return cells.tolist()


def _fingerprint(case: Case) -> Floats:
    outputs = case.model.outputs(np.vstack([case.x, case.background[:_FINGERPRINT_ROWS]]))
    return outputs[:, :FINGERPRINT_CLASSES] if case.model.is_network else outputs


def _encoded(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_encoded(item) for item in value]
    if isinstance(value, Generated | Tree | Layer):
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
