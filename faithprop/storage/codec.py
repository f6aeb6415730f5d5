"""A case as JSON data, and back. A user's model is named and fingerprinted, never stored."""

from collections.abc import Callable
from dataclasses import fields, replace
from datetime import date, datetime, time
from decimal import Decimal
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
_MODEL_CHANGED = "the model has changed since it was stored"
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

    @classmethod
    def of(cls, domain: Domain, *, abridged: bool) -> Self:
        lists = {
            "scale": domain.scale.tolist(),
            "lower": plain(domain.lower),
            "upper": plain(domain.upper),
            "fixed": domain.fixed.tolist(),
        }
        if abridged:
            lists |= {name: each[:1] for name, each in lists.items() if len(set(each)) == 1}
        return cls(
            names=[] if abridged else list(domain.names),
            **lists,
            epsilon=domain.epsilon,
            stepwise=domain.piecewise_constant,
            output_scale=domain.output_scale,
            shape=domain.shape,
        )

    def restored(self) -> dict[str, Any]:
        """As the fields of a `Domain`."""
        names = tuple(self.names)
        lists: list[list[Any]] = [self.scale, self.lower, self.upper, self.fixed]
        count = prod(self.shape) if self.shape else len(names)
        if self.shape and not names and count <= MOST_IN_A_NETWORK:
            names = coordinates(self.shape)
            lists = [each * count if len(each) == 1 else each for each in lists]
        if {len(names), *map(len, lists)} != {count} or min(self.scale) <= 0:
            raise ValueError("its domain does not describe its features")
        scale, lower, upper, fixed = np.array(lists, dtype=float)
        return {
            "names": names,
            "scale": scale,
            "lower": np.fmax(lower, -np.inf),
            "upper": np.fmin(upper, np.inf),
            "fixed": fixed.astype(bool),
            "epsilon": self.epsilon,
            "piecewise_constant": self.stepwise,
            "output_scale": self.output_scale,
        }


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

    @classmethod
    def of(cls, case: Case, *, private: bool) -> Self:
        levels = {} if private else case.domain.levels
        arguments = {} if private else case.model.arguments
        return cls(
            description=case.description[0],
            outputs=_fingerprint(case).tolist(),
            categories={at: [*map(_as_python, each)] for at, each in levels.items()},
            dtypes=case.domain.dtype_names,
            level_types={
                at: kind
                for kind in _READERS
                for at, each in levels.items()
                if {type(level).__name__ for level in each} == {kind}
            },
            blanks=dict(case.domain.blanks),
            framed=case.domain.framed,
            arguments={name: np.array(each).tolist() for name, each in arguments.items()},
        )

    def restored(self, model: Model, domain: Domain) -> tuple[Model, Domain]:
        """The two as they were when the user's data described them."""
        levels = self.categories | {
            at: [_READERS[kind](str(level)) for level in self.categories[at]]
            for at, kind in self.level_types.items()
        }
        table = self.model_dump(include={"dtypes", "blanks", "framed"})
        domain = replace(domain, levels=levels, **table)
        if domain.shape:
            given = {name: np.array(v) for name, v in self.arguments.items() if v is not None}
            model = model.taking(domain.shape, self.arguments | given)
        return model.fed_by(domain), domain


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
        rows = RowReference.of(case, case.origin, private) if private and case.origin else None
        model: dict[str, Any]
        if case.origin or not case.synthetic:
            model = {"users_model": UsersModel.of(case, private=rows is not None)}
        elif case.recipe:
            outputs = _fingerprint(case).tolist()
            model = {"fitted_model": FittedModel(recipe=case.recipe.as_data(), outputs=outputs)}
        else:
            model = {"generated_model": _encoded(case.model)}
        return cls(
            **model,
            rows=rows,
            x=[] if rows else _cells(case.x),
            label=case.label,
            seed=case.seed,
            output=case.output,
            domain=StoredDomain.of(case.domain, abridged=case.model.is_network),
            integer_background=case.background.dtype.kind == "i",
            background=[] if rows else _cells(case.background),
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
        settings = Settings(
            model=model,
            data=features,
            background=background,
            categorical=np.flatnonzero(self.domain.fixed).tolist(),
            output=self.output,
            label=self.label,
        )
        return Dataset.load(settings)

    def restored(self, model: Model | None = None, dataset: Dataset | None = None) -> Case:
        """The case again. One on a user's model needs that model, and its data, unchanged."""
        if self.fitted_model:
            return self._refitted(self.fitted_model)
        if self.users_model is None:
            return self._on(None, None)
        if model is None:
            raise UsageError(f"the case needs its model: {self.users_model.description}")
        model = dataset.model if self.rows and dataset else model
        if model.n_features not in (None, prod(self.domain.shape or [len(self.domain.names)])):
            raise Changed(f"{_MODEL_CHANGED}: its shape is another")
        case = self._on(model, dataset)
        try:
            return self._unchanged(case, self.users_model.outputs)
        except ModelError as error:
            raise Changed(f"{_MODEL_CHANGED}: {error}") from error

    def _refitted(self, stored: FittedModel) -> Case:
        recipe = Recipe.from_data(stored.recipe)
        try:
            x, background = np.array(self.x, dtype=float), np.array(self.background, dtype=float)
            case = Example(recipe, x, background, self.label, self.seed, self.output).case
            case.values(x[None])
        except Refused as error:
            raise Changed(f"{_MODEL_CHANGED}: {error}") from error
        except (FaithpropError, LookupError, ValueError) as error:
            cause = "the stored case is damaged: " if recipe.family.installed else ""
            raise UsageError(f"{cause}{error}") from error
        return self._unchanged(case, stored.outputs)

    def _unchanged(self, case: Case, outputs: list[list[float]]) -> Case:
        now, then = _fingerprint(case), np.array(outputs)
        if now.shape != then.shape:
            raise Changed(f"{_MODEL_CHANGED}: its shape is another")
        if not same_outputs(now, then, self.domain.epsilon, self.domain.output_scale):
            raise Changed(f"{_MODEL_CHANGED}: its outputs differ by {np.abs(now - then).max():.2g}")
        return case

    def _on(self, model: Model | None, dataset: Dataset | None) -> Case:
        try:
            features = self.domain.restored()
            if self.rows and dataset:
                dataset = replace(dataset, domain=replace(dataset.domain, **features))
                case = self.rows.read_from(dataset)
                return replace(case, label=self.label, seed=self.seed, output=self.output)
            domain = Domain(**features, shape=self.domain.shape)
            if len(self.x) != len(domain.names):
                raise ValueError("its domain does not describe its input")
            x = np.array(self.x, dtype=float)
            if model and self.users_model:
                model, domain = self.users_model.restored(model, domain)
            else:
                model = _decoded(self.generated_model)
                outputs = model.outputs(x[None])  # Damaged parameters show only in use.
                if not domain.output_scale:
                    checked_probabilities(outputs)
                outputs[0, self.label]
            background = np.array(self.background, dtype=int if self.integer_background else float)
            return Case(model, x, self.label, background, self.seed, self.output, domain)
        except Changed:
            raise
        except (FaithpropError, ArithmeticError, LookupError, TypeError, ValueError) as error:
            cause = error if isinstance(error, FaithpropError) else quoted(error)
            raise UsageError(f"the stored case is damaged: {cause}") from error


def _as_python(level: Any) -> Any:
    return level.item() if hasattr(level, "item") else level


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
