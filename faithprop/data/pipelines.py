"""A pipeline seen from inside: the columns that its last step gets, and where each comes from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import numpy as np

from faithprop.arrays import Floats, Ints, same, strided
from faithprop.cases import Case
from faithprop.cases.domain import Domain
from faithprop.data import columns, features
from faithprop.errors import ModelError, Unsupported, UsageError
from faithprop.models import Model

_MIXTURES = 256  # rows; a step that combines two columns shows it on nearly any
_TRACED_ROWS = 128  # of the sample, enough to see most columns move

Encoder = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Inside:
    """The last step as a model of its own, on rows of its own."""

    pipeline: Model
    model: Model
    domain: Domain
    traced: Floats
    """The pipeline's rows on which its columns are followed."""
    names: tuple[str, ...]
    """Of the pipeline's own features."""

    def rows(self, outer: Floats) -> Floats:
        table = self.domain.coded(self.pipeline.transformed(outer))
        return columns.values(table, "what the pipeline gives its last step", None)

    def sources(self) -> Ints:
        """For each inner column, the one outer column that it is made from.

        That is found by trying, so it holds for any step. Only a column that stays constant on
        the rows, like the one-hot column of an absent level, has to be traced by its name.
        """
        rows, names = self.traced, self.names
        inner, others = self.rows(rows), np.roll(rows, 1, axis=0)
        moves = np.zeros((len(names), inner.shape[1]), dtype=bool)
        for column in range(len(names)):
            changed = np.where(np.arange(len(names)) == column, others, rows)
            moves[column] = ~same(self.rows(changed), inner).all(axis=0)
        sources = moves.argmax(axis=0)
        for column in np.flatnonzero(~moves.any(axis=0)).tolist():
            sources[column] = _named_after(self.domain.names[column], names)

        random = np.random.default_rng(0)
        these, those = random.integers(len(rows), size=(2, _MIXTURES))
        taken = random.random((_MIXTURES, len(names))) < 0.5
        mixed = self.rows(np.where(taken, rows[these], rows[those]))
        expected = np.where(taken[:, sources], inner[these], inner[those])
        if (moves.sum(axis=0) > 1).any() or not same(mixed, expected).all():
            raise Unsupported("the pipeline makes one column from several")
        return np.asarray(sources)


@contextmanager
def steps_apart(case: Case, sample: Floats) -> Iterator[Inside | None]:
    """None if the model is no pipeline. What goes wrong inside one is `Unsupported`."""
    if not case.model.is_pipeline:
        yield None
        return
    # From the least values to the greatest, even a product of rare indicators moves.
    ends = np.array([np.fmin.reduce(sample), np.fmax.reduce(sample)])
    few = np.vstack([case.x, strided(sample, _TRACED_ROWS), ends])
    try:
        rows = _with_every_kind_of_value(case.model, few, case.domain)
        table, last, outer = case.model.transformed(rows), case.model.last_step, case.domain
        domain = features.described(last, [table], features.feature_names(last, table), [])
        domain = replace(
            domain, output_scale=outer.output_scale, piecewise_constant=outer.piecewise_constant
        )
        yield Inside(case.model, last.fed_by(domain), domain, rows, outer.names)
    except (ModelError, UsageError) as error:
        raise Unsupported(f"the pipeline's steps cannot be run apart: {error}") from error


def _with_every_kind_of_value(pipeline: Model, rows: Floats, domain: Domain) -> Floats:
    """`rows`, and after them some with the levels and the missing values that they lack."""
    wanted = {
        column: np.arange(len(levels), dtype=float) for column, levels in domain.levels.items()
    }
    wanted |= {column: np.r_[wanted.get(column, []), np.nan] for column in domain.with_missing}
    parts = [rows]
    for column, values in wanted.items():
        absent = values[~np.isin(values, rows[:, column])]
        part = np.tile(rows[0], (len(absent), 1))
        part[:, column] = absent
        with suppress(ModelError):  # A level that is declared and never used may be refused.
            if len(part):
                pipeline.transformed(part)
                parts.append(part)
    return np.vstack(parts)


def _named_after(inner: str, outer: tuple[str, ...]) -> int:
    """As in `encoder__town_Ely` and `missingindicator_age`."""
    words = f"_{inner.split('__', 1)[-1]}_".replace(" ", "_")
    found = [
        (words.find(word), -len(word), column)
        for column, name in enumerate(outer)
        if (word := f"_{name}_".replace(" ", "_")) in words
    ]
    if not found:
        raise Unsupported(f"nothing shows which column the pipeline makes {inner} from")
    return min(found)[2]
