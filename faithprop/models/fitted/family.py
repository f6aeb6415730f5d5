"""What is known about a library's estimator: how it is fitted, and the options to draw for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from typing import Literal

Task = Literal["regression", "binary", "multiclass"]
Option = bool | int | float | str | list[int] | None
Choice = dict[str, Option]
"""Options that only work together."""


@dataclass(frozen=True)
class Family:
    """A classifier and a regressor that share their options."""

    module: str
    stem: str
    """Their names, less `Classifier` or `Regressor`."""
    growing: Sequence[Choice]
    """These change only which trees are grown, and reach odd shapes: lone or empty leaves."""
    predicting: Sequence[Choice] = ()
    """These change how trees become an output: the link, the start, the trees' weights, or where a
    row goes. An explainer has to know about each, so they are drawn most. Each task adds its own.
    """
    regression: Sequence[Choice] = ()
    binary: Sequence[Choice] = ()
    multiclass: Sequence[Choice] = ()
    undrawn: str = ""
    """Further options that a recipe may set, separated by spaces."""
    defaults: Mapping[str, Option] = field(default_factory=dict)
    """One thread, no output, no files, and leaves small enough for a few rows to fill."""
    trees: str | None = "n_estimators"
    """The argument that counts trees or rounds; a lone tree has none."""
    monotone: str = "monotonic_cst"
    """The argument with a direction for each column. A recipe gives one for all the numbers."""
    monotone_as: type[list[Option] | tuple[Option, ...]] = list
    single_precision: bool = False
    """Whether it adds its trees up in float32."""
    takes_missing: bool = True
    categories: bool = False
    takes_missing_categories: bool = True
    category_switch: Mapping[str, Option] = field(default_factory=dict)
    category_positions: str | None = None
    """The argument that lists the categorical columns, if their dtype is not enough."""
    validates_on_pairs: bool = True
    """Whether `fit` takes `eval_set`, and not `eval_X` and `eval_y`."""
    quiet_validation: Mapping[str, Option] = field(default_factory=dict)
    """What `fit` needs, beside a validation set, to print nothing."""
    fatal: tuple[Mapping[str, Option], ...] = ()
    """Options that together can end the process during a fit."""

    def predicting_for(self, task: Task) -> list[Choice]:
        return [*self.predicting, *getattr(self, task)]

    @cached_property
    def options(self) -> list[str]:
        """All that a recipe may set."""
        choices = *self.growing, *self.predicting, *self.regression, *self.binary, *self.multiclass
        return sorted({"random_state", *self.undrawn.split()}.union(*choices))

    @property
    def library(self) -> str:
        return self.module.partition(".")[0]

    @property
    def installed(self) -> bool:
        return find_spec(self.library) is not None
