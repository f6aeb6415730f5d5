"""A case: one model, one input, one class. Everything else is a function of it."""

import hashlib
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from faithprop.arrays import Floats, frozen
from faithprop.cases.domain import Domain
from faithprop.cases.quantities import QUANTITIES, Quantity
from faithprop.errors import UsageError, unknown
from faithprop.models import Generated, Model
from faithprop.models.fitted import Recipe


@dataclass(frozen=True)
class Origin:
    """Where an input comes from in the user's data. It reveals none of the row's values."""

    row: int
    moves: tuple[tuple[int, float], ...] = ()
    """Features, each with the distance in scales by which it was moved."""


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Case:
    """What an explainer is asked to explain. Immutable."""

    model: Model
    x: Floats
    label: int
    background: Floats
    """Reference rows `(m, k)`. An integer array stays one, since libraries trip over those."""
    seed: int
    output: str
    domain: Domain
    origin: Origin | None

    def __init__(
        self,
        model: Model,
        x: ArrayLike,
        label: int = 1,
        background: ArrayLike | None = None,
        seed: int = 0,
        output: str = "probability",
        domain: Domain | None = None,
        origin: Origin | None = None,
    ) -> None:
        """The background defaults to one row of zeros, and the domain to an unbounded one.

        Inputs that have the model's `input_shape` are flattened.
        """
        if not isinstance(model, Model):
            raise UsageError(f"a Case needs a faithprop.Model, not {type(model).__name__}")
        if output not in QUANTITIES:
            raise unknown("output", output, QUANTITIES)
        point = frozen(x)
        rows = np.zeros((1, point.size)) if background is None else background
        if isinstance(rows, np.ndarray) and rows.dtype.kind == "i":
            rows = rows.copy()
            rows.flags.writeable = False
        else:
            rows = frozen(rows)
        if shape := model.input_shape:
            point = point.ravel() if point.shape == shape else point
            rows = rows.reshape(len(rows), prod(shape)) if rows.shape[1:] == shape else rows
        count = model.n_features or point.size
        if point.shape != (count,) or rows.shape[1:] != (count,) or not len(rows):
            raise UsageError(
                f"x must have shape ({count},) and the background (m, {count}), "
                f"not {point.shape} and {rows.shape}"
            )
        vars(self).update(
            model=model,
            x=point,
            label=int(label),
            background=rows,
            seed=int(seed),
            output=output,
            domain=(domain or Domain.of(model, rows if len(rows) > 1 else point[None])).at(point),
            origin=origin,
        )

    def at(self, x: ArrayLike) -> "Case":
        """The same question about another input."""
        moved = replace(self, x=x, origin=None)  # type: ignore[arg-type]
        vars(moved)["background_values"] = self.background_values
        return moved

    def recast(self, model: Model, x: Floats, background: Floats) -> "Case":
        """On a model whose features differ, and so with that model's own domain."""
        return Case(model, x, self.label, background, self.seed, self.output)

    @staticmethod
    def evaluate(cases: "list[Case]") -> None:
        """Fill in the outputs of cases that differ only in their inputs, with one call."""
        values = cases[0].values([case.x for case in cases]).tolist()
        for case, value in zip(cases, values, strict=True):
            vars(case).update(value=value, background_values=cases[0].background_values)

    def values(self, rows: ArrayLike) -> Floats:
        """The explained output at each of `rows`."""
        return self.quantity.values(self.model, rows, self.label)

    def values_along(self, feature: int, positions: Floats) -> Floats:
        """The explained output with `feature` set to each of `positions`, and the rest at `x`."""
        rows = np.tile(self.x, (len(positions), 1))
        rows[:, feature] = positions
        return self.values(rows)

    @cached_property
    def value(self) -> float:
        """The explained output at `x`."""
        return float(self.values(self.x[None])[0])

    @cached_property
    def background_values(self) -> Floats:
        return self.values(self.background)

    @property
    def background_mean(self) -> float:
        with np.errstate(invalid="ignore"):  # log-odds can be infinite
            return float(self.background_values.mean())

    @property
    def change_from_background(self) -> float:
        return self.value - self.background_mean

    @property
    def output_size(self) -> float:
        """The output's size over the input and the background, which contributions add up to."""
        return float(self.quantity.size(np.append(self.background_values, self.value)).max())

    @property
    def output_spread(self) -> float:
        """The output's standard deviation over the background. NaN if log-odds are infinite."""
        with np.errstate(invalid="ignore"):
            return float(self.background_values.std())

    @cached_property
    def digest(self) -> str:
        """Equal for equal cases, in any process. A user's model is not part of it."""
        hasher = hashlib.blake2b(digest_size=12)
        model = self.recipe.key if self.recipe else self.generated
        _feed(hasher, (model, self.x, self.label, self.background, self.seed, self.output))
        return hasher.hexdigest()

    @property
    def key(self) -> tuple[str, Model | None]:
        """Equal for equal cases within this process, where users' models can be told apart."""
        return self.digest, None if self.synthetic else self.model

    @property
    def n_features(self) -> int:
        return len(self.x)

    @property
    def n_outputs(self) -> int:
        """Classes or targets. It takes a call of the model."""
        return int(self.model.outputs(self.x[None]).shape[1])

    @property
    def generated(self) -> Generated | None:
        """The model, if it is plain data that can be changed and written out."""
        return self.model if isinstance(self.model, Generated) else None

    @property
    def recipe(self) -> Recipe | None:
        """The data from which a library fitted the model, if faithprop drew it."""
        recipe: Recipe | None = self.model.recipe
        return recipe

    @property
    def synthetic(self) -> bool:
        """Whether the model is generated or fitted from a recipe, and so not the user's."""
        return bool(self.generated or self.recipe)

    @property
    def quantity(self) -> Quantity:
        return self.domain.quantity(self.output)

    @property
    def title(self) -> str:
        """The explained quantity's name, as in `P(class 1)`."""
        title = self.quantity.title(self.label)
        return f"{title} of target {self.label}" if self.model.targets > 1 else title

    @property
    def description(self) -> list[str]:
        """Lines that tell a reader what is explained: the formula, or the output and the model."""
        first, *rest = self.model.describe(self.label, self.domain.names)
        return [first if self.generated else f"{self.title} of {first}", *rest]

    def __repr__(self) -> str:
        formula = "; ".join(self.description)
        return f"<Case {formula} at x = {self.x.tolist()}, {len(self.background)} background rows>"


def _feed(hasher: "hashlib.blake2b", value: Any) -> None:
    if isinstance(value, np.ndarray):
        hasher.update(f"{value.dtype.kind}{value.shape}".encode() + value.tobytes())
    elif isinstance(value, tuple):
        for item in value:
            _feed(hasher, item)
    elif is_dataclass(value):
        _feed(hasher, tuple(getattr(value, field.name) for field in fields(value)))
    else:
        hasher.update(f"{value};".encode())
