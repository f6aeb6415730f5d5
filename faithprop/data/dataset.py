"""A user's model and rows, checked and lined up once, from which cases are made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from faithprop.arrays import Floats, Ints, blocks, frozen
from faithprop.cases import Case, Origin
from faithprop.cases.domain import Domain, spread
from faithprop.cases.quantities import QUANTITIES, Quantity
from faithprop.data import columns, features, options, refusals
from faithprop.data.columns import Table
from faithprop.data.file_types import retyped
from faithprop.data.inputs import Inputs, common_scale
from faithprop.errors import ModelError, Unsupported, UsageError
from faithprop.models import Model
from faithprop.models.probabilities import are_probabilities, checked_probabilities
from faithprop.settings import Settings
from faithprop.words import listed

BACKGROUND_ROWS = 100
"""Without `background=`, explainers get this many rows of the data, evenly spaced."""
IN_TRAINING = (
    "The module is in training mode, where layers such as dropout and batch normalisation change "
    "its outputs. Only the module after .eval() can be checked, so call that before explaining it."
)
SAMPLE_ROWS = 2_000  # enough to know a scale within 2%
_LARGE_ROWS = 4  # in place of both, where a row takes the model a noticeable time


@dataclass(frozen=True, eq=False)
class Dataset:
    model: Model
    rows: Floats
    """The rows that the model takes, which may have missing or infinite values."""
    positions: Ints
    """Where each of `rows` stands in the data."""
    missing: Ints
    """The positions of the other rows."""
    background: Floats
    background_rows: Ints | None
    """Where the background stands in the data, unless it was given."""
    domain: Domain
    seed: int
    notes: tuple[str, ...]
    sample: Floats
    """Rows from all over the data and the background."""
    n_outputs: int
    label: int | None = None
    """The class to explain, or None for each row's predicted class. For a regressor, the target."""
    output: str = ""
    offset: Floats | None = None
    """For each of `rows`, what is added to its margin."""
    offset_in_bases: bool = True
    """Whether the base values that come with the scores hold it."""
    row_labels: Ints | None = None
    """The class to explain at each position of the data, if those were given."""
    models: Sequence[Model] = ()
    """The model at each position, where rows come with tokens or masks of their own."""
    tokens: Any = None
    """From a position to its tokens' texts, if a tokenizer made the data."""

    @classmethod
    def load(cls, settings: Settings, scores: Any = None) -> Self:
        """The columns of `scores` name the features of a model that cannot."""
        data = columns.opened(settings.data)
        offset = options.offset_of(settings.offset, data)
        label = options.in_the_order_of(data, settings.label)
        model, table, notes = features.chosen(data, scores, settings)
        if inputs := Inputs.of(model, table):
            model, table = inputs.model, inputs.rows
        names, tables = features.feature_names(model, table), {"the data": table}
        if settings.background is not None:
            tables["the background"] = _given_background(settings, names, inputs)
            notes += inputs.token_notes(settings) if inputs else []
        declared = [columns.position(each, names) for each in columns.listed(settings.categorical)]
        tables = {key: model.as_fitted(retyped(model, t, declared)) for key, t in tables.items()}
        model, domain, coded = features.faithfully_coded(model, tables, names, declared)
        for (source, each), rows in zip(tables.items(), coded, strict=True):
            refusals.require_known_levels(model, domain, each, rows, source)

        every_row, *given = coded
        complete = np.isfinite(every_row).all(axis=1)
        most = _LARGE_ROWS if model.large else SAMPLE_ROWS
        if complete.any():
            rows = every_row if complete.all() else every_row[complete]
            tried = _evenly_spaced(rows, most)
            model = model.confirmed_on(
                tried if model.large else np.vstack([tried, _extremes(rows)])
            )
            model.original.require_independence(tried)
            notes += [IN_TRAINING] if model.original.in_training(tried) else []
        usable = refusals.answerable(model, every_row)
        if not usable.any():
            raise UsageError("every row of the data has a missing value that the model refuses")
        rows = every_row if usable.all() else frozen(every_row[usable])
        sample, taken = _evenly_spaced(rows, most), None
        if not complete.any():
            model = model.confirmed_on(sample)

        if not given:
            # Surrogates cannot fit around missing values, so complete rows are preferred.
            pool = np.flatnonzero(
                complete if complete.sum() >= min(BACKGROUND_ROWS, usable.sum() / 2) else usable
            )
            taken = pool[spaced_indices(len(pool), min(most, BACKGROUND_ROWS))]
            reference = frozen(every_row[taken])
        else:
            reference = frozen(given[0].copy())
            if not (answered := refusals.answerable(model, reference)).all():
                raise UsageError(
                    f"row {answered.argmin()} of the background has a missing value that the "
                    "model refuses"
                )
            sample = np.vstack([sample, _evenly_spaced(reference, most)])
        lower, upper = options.bounds_of(settings.bounds, names, every_row, table)
        finite = np.isfinite(rows).all(axis=0) & np.isfinite(reference).all(axis=0)
        with_missing = np.flatnonzero(~finite).tolist()
        scale = common_scale(sample) if inputs else spread(sample, private=True)
        domain = replace(domain, scale=scale, lower=lower, upper=upper, with_missing=with_missing)
        domain = replace(domain, fixed=domain.fixed | refusals.encoded(model, sample, domain))
        if model.class_names:
            numbered = (f"class {i} is {name!r}" for i, name in enumerate(model.class_names))
            notes.append(f"Classes are counted from 0: {', '.join(numbered)}.")
        outputs = model.outputs(sample)
        dataset = cls(
            model=model,
            rows=rows,
            positions=np.flatnonzero(usable),
            missing=np.flatnonzero(~usable),
            background=reference,
            background_rows=taken,
            domain=domain,
            seed=settings.seed,
            notes=tuple(notes),
            sample=sample,
            n_outputs=outputs.shape[1],
            offset=None if offset is None else offset[usable],
            models=inputs.for_each_row(model) if inputs else (),
            tokens=data.tokens if getattr(data, "encodings", None) else None,
        )
        return dataset._as_asked(label, settings, outputs)._probed()

    def _as_asked(self, label: Any, settings: Settings, outputs: Floats) -> Self:
        """With the class and the output to explain. `outputs` are those of the sample."""
        model, count = self.model, self.n_outputs
        predicts = settings.output == "prediction" and not model.class_names
        regressor = count == 1 or model.targets > 0 or (predicts and not are_probabilities(outputs))
        if (labels := options.row_labels(label)) is None:
            asked = replace(self, label=options.class_index(model, label, count, regressor))
        else:
            rows = len(self.rows) + len(self.missing)
            asked = replace(self, row_labels=options.class_indices(model, labels, count, rows))
        default = "probability"
        if regressor:
            asked = replace(asked, domain=replace(self.domain, output_scale=1.0))
            default = "prediction"
        elif model.takes_frames and not are_probabilities(outputs):
            default = "margin"  # Some objectives give scores that are no distribution.
        return asked.explaining(settings.output or (default if self.offset is None else "margin"))

    def _probed(self) -> Self:
        domain, sample = self.domain, self.sample
        if self.model.has_trees:
            return replace(self, domain=replace(domain, piecewise_constant=True))
        outside = ((sample < domain.lower) | (domain.upper < sample) | np.isinf(sample)).any(axis=1)
        rows = sample if outside.all() else sample[~outside]
        return replace(self, domain=domain.probed(self.model, rows))

    def explaining(self, output: str) -> Self:
        """The same rows for another of the model's outputs. Refuses one that it does not have."""
        regressor, kind = self.domain.output_scale is not None, QUANTITIES[output]
        if kind.of_classifiers == regressor:
            raise UsageError(
                f"the model gives one number a row, so it is a regressor and has no {output}. A "
                "binary classifier must return both [1 - p, p], or one logit with logits=True."
                if regressor
                else f"a classifier has no {output}; explain its probability, logit or margin"
            )
        if kind.of_classifiers:
            checked_probabilities(self.model.outputs(self.sample))
        try:
            values = self.domain.quantity(output).values(self.model, self.sample, self.label or 0)
        except (Unsupported, ModelError) as reason:
            raise UsageError(f"output={output!r} is out of reach: {reason}") from reason
        if not kind.of_classifiers and not np.isfinite(values).all():
            raise ModelError(f"the model's {output} is not finite on every row")
        if self.offset is not None and output != "margin":
            margin = self.explaining("margin").quantity
            if not np.allclose(values, margin.values(self.model, self.sample, self.label or 0)):
                raise UsageError(
                    f"an offset is added to the margin, so scores of the {output} cannot be "
                    "judged with one. Explain the margin"
                )
        if regressor and self.label is None:  # A large target must hide no error in a small one.
            each = (replace(self, label=target) for target in range(self.n_outputs))
            least = min((e.explaining(output) for e in each), key=lambda e: e.quantity.scale)
            return replace(least, label=None)
        scale = float(spread(values[:, None])[0]) if regressor else None
        return replace(self, output=output, domain=replace(self.domain, output_scale=scale))

    @property
    def quantity(self) -> Quantity:
        return self.domain.quantity(self.output)

    def base_moves(self, label: int | None) -> Floats:
        """What the offset adds to each row's base value."""
        if self.offset is None:
            return np.zeros(len(self.rows))
        replaced = self.model.replaced_by_an_offset()
        if replaced is None or len(replaced) == 1:
            moves = self.offset if replaced is None else self.offset - replaced[0]
            first_of_two = label == 0 and self.n_outputs == 2 and self.quantity.classes
            return -moves if first_of_two else moves
        if label is None:
            raise UsageError("with an offset, say which class the scores are of: pass label=")
        return np.asarray(self.offset - replaced[label])

    def require_one_target(self) -> None:
        if self.label is None and self.row_labels is None and not self.quantity.classes:
            raise UsageError(f"the model predicts {self.n_outputs} targets; choose one with label=")

    def part(self, indices: Any) -> Self:
        """Some of `rows`, which must share their model."""
        positions = self.positions[indices]
        model = self.models[positions[0]] if self.models else self.model
        return replace(self, model=model, models=(), rows=self.rows[indices], positions=positions)

    def renumbered(self, numbers: Ints) -> Self:
        """For a table that is part of the user's, in which its rows have these numbers."""
        taken, labels = self.background_rows, None
        if self.row_labels is not None:
            labels = np.zeros(numbers.max() + 1, dtype=np.int64)
            labels[numbers] = self.row_labels
        return replace(
            self,
            positions=numbers[self.positions],
            missing=numbers[self.missing],
            background_rows=None if taken is None else numbers[taken],
            row_labels=labels,
        )

    def behind(self, outer: "Dataset | None") -> Self:
        """If a pipeline made these rows from those of `outer`, numbered as those are."""
        if outer is None or not len(outer.missing):
            return self
        inner = self.renumbered(outer.positions)
        return replace(inner, missing=np.union1d(inner.missing, outer.missing))

    @property
    def quick_model(self) -> Model:
        """For a look at every row. A large network's copy is kept for those that are in doubt."""
        return self.model.original if self.model.large else self.model

    def outputs(self, rows: Floats) -> Floats:
        """At rows where the model has to be what it was taken for."""
        outputs = self.quick_model.outputs(rows)
        return checked_probabilities(outputs) if self.quantity.of_classifiers else outputs

    def labels(self, outputs: Floats | None = None) -> Ints:
        """The class to explain in each of `rows`. Their `outputs` spare a call of the model."""
        if self.label is not None:
            return np.full(len(self.rows), self.label)
        if self.row_labels is not None:
            return self.row_labels[self.positions]
        if self.models:
            return np.concatenate([self.part([at]).labels() for at in range(len(self.rows))])
        return np.asarray((self.outputs(self.rows) if outputs is None else outputs).argmax(axis=1))

    def case_at(
        self, index: int, moves: Sequence[tuple[int, float]] = (), label: int | None = None
    ) -> Case:
        """One of `rows`, with features moved by so many scales to round numbers in their range."""
        x = self.rows[index].copy()
        for feature, distance in moves:
            scale = self.domain.scale[feature]
            moved = round(x[feature] + distance * scale, 2 - int(np.floor(np.log10(scale))))
            x[feature] = np.clip(moved, *self._ranges[:, feature])
        if label is None:
            label = replace(self.part([index]), rows=x[None]).labels()[0]
        origin = Origin(int(self.positions[index]), tuple(moves))
        model = self.models[origin.row] if self.models else self.model
        return Case(model, x, label, self.background, self.seed, self.output, self.domain, origin)

    @cached_property
    def _ranges(self) -> Floats:
        return np.array([np.fmin.reduce(self.rows), np.fmax.reduce(self.rows)])

    @property
    def missing_note(self) -> list[str]:
        rows = listed_rows(self.missing)
        note = f"Not checked, because the model refuses their infinite or missing values: {rows}."
        return [note] if len(self.missing) else []

    @property
    def slopeless_note(self) -> list[str]:
        names, fixed = self.domain.names, np.flatnonzero(self.domain.fixed)
        holed = [names[feature] for feature in self.domain.with_missing if feature not in fixed]
        parts = [", ".join(names[feature] for feature in fixed)] if len(fixed) else []
        if holed:
            parts.append(f"{', '.join(holed)} where missing or infinite")
        return [f"Not judged, because they have no slope: {'; '.join(parts)}."] if parts else []


def listed_rows(positions: Ints) -> str:
    """As in `row 3` or `12 rows (3, 7, …)`."""
    if len(positions) == 1:
        return f"row {positions[0]}"
    return f"{len(positions):,} rows ({listed(positions, 20)})"


def _given_background(settings: Settings, names: list[str], inputs: Inputs | None) -> Table:
    row = settings.fixed_background
    if row is not None and not (inputs and inputs.are_tokens(row)):
        if len(row) not in (1, len(names)):
            raise UsageError(f"the background has {len(row)} numbers for {len(names)} features")
        return np.full((1, len(names)), row)
    background = columns.opened(settings.background)
    if inputs:
        return inputs.like(background)
    return columns.selected(background, names, "the background")


def _extremes(rows: Floats) -> Floats:
    """The rows with each feature's least and greatest value, where overflows show first."""
    step = max(SAMPLE_ROWS, 4 * rows.shape[1])
    if len(rows) > step:
        # NumPy transposes all that it searches by column, which is quick only within the cache.
        rows = np.vstack([_extremes(rows[part]) for part in blocks(len(rows), step)])
    return np.asarray(rows[np.union1d(rows.argmin(axis=0), rows.argmax(axis=0))])


def _evenly_spaced(rows: Floats, count: int) -> Floats:
    return frozen(rows[spaced_indices(len(rows), count)])


def spaced_indices(total: int, count: int) -> Ints:
    return np.linspace(0, total - 1, min(count, total)).astype(np.int64)
