"""A probe must beat its control task, a random but fixed label for each type of input."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from faithprop.arrays import Floats, Ints
from faithprop.beyond.arguments import finite, require_budget, require_share
from faithprop.beyond.judgement import Judgement
from faithprop.errors import UsageError

# (training rows, their labels, held-out rows) -> the labels predicted for the held-out rows
Probe = Callable[[Floats, Ints, Floats], ArrayLike]

_ERROR_RATE = 1e-3  # so that a suite of many checks stays quiet
_LEAST_ROWS_PER_CLASS = 10  # five on each side of the split


def check_probe(
    probe: Probe,
    representations: ArrayLike,
    labels: ArrayLike,
    *,
    types: ArrayLike,
    margin: float = 0.05,
    controls: int = 20,
    seed: int = 0,
) -> Judgement:
    """Held-out balanced accuracy must exceed the control tasks' by `margin`, beyond chance.

    `types` names what each row is an instance of, such as its word. `probe` is called
    `controls + 1` times, with the classes numbered from 0 in sorted order.
    """
    require_share("margin", margin)
    require_budget("controls", controls, 5)
    rows = finite("representations", representations, table=True)
    task, kinds = _codes("labels", labels, len(rows)), _codes("types", types, len(rows))
    classes, type_count, rarest = task.max() + 1, kinds.max() + 1, np.bincount(task).min()
    if classes < 2 or rarest < _LEAST_ROWS_PER_CLASS:
        reason = f"2 classes of {_LEAST_ROWS_PER_CLASS} rows are needed, not {classes} of {rarest}"
        return Judgement("undecided", reason)
    if type_count < 2 * classes:
        reason = f"with {type_count} types for {classes} classes, a control may be the task itself"
        return Judgement("undecided", reason)
    train, held_out = train_test_split(
        np.arange(len(rows)), test_size=0.5, stratify=task, random_state=seed
    )

    def accuracy_and_variance(truth: Ints) -> tuple[float, float]:
        predicted = np.asarray(probe(rows[train], truth[train], rows[held_out]))
        if predicted.shape != held_out.shape or not np.isin(predicted, range(classes)).all():
            raise UsageError("probe must return one of its training labels for each held-out row")
        sizes = np.bincount(truth[held_out])
        hits = np.bincount(truth[held_out], predicted == truth[held_out])[sizes > 0]
        sizes = sizes[sizes > 0]
        # Two more hits and misses (Agresti and Coull) keep a perfect score's error above 0.
        rates = (hits + 2) / (sizes + 4)
        return (hits / sizes).mean(), (rates * (1 - rates) / (sizes + 4)).mean() / len(sizes)

    # A stream of its own: labels that the caller drew from the same seed must not come back.
    rng = np.random.default_rng(seed).spawn(1)[0]
    tasks = np.array([(rng.permutation(type_count) % classes)[kinds] for _ in range(controls)])
    accuracy, variance = accuracy_and_variance(task)
    scores = np.array([accuracy_and_variance(control)[0] for control in tasks])
    control, scatter = scores.mean(), scores.var(ddof=1)
    quantile = stats.t.isf(_ERROR_RATE, controls - 1)
    found = f"the probe scores {accuracy:.3f} on the task and {control:.3f} on {controls} controls"
    # A task that means nothing is one more control, so a pass must also clear their scatter.
    luck = quantile * np.sqrt(max(variance, scatter) + scatter / controls)
    if accuracy - max(control, 1 / classes) > margin + luck:
        return Judgement("held", f"{found}, a lead above {margin:g} plus {luck:.3f} for chance")
    error = quantile * np.sqrt(variance + scatter / controls)
    if accuracy - control < margin - error:
        witness = {"train": train, "held_out": held_out, "control_labels": tasks}
        return Judgement("violated", f"{found} (± {error:.3f}), a lead below {margin:g}", witness)
    return Judgement("undecided", f"{found}, and chance alone moves that lead by {luck:.3f}")


def linear_probe(train: Floats, labels: Ints, held_out: Floats) -> Ints:
    """A ridge classifier on standardised features that weighs every class the same."""
    scaler = StandardScaler().fit(train)
    fitted = RidgeClassifier(class_weight="balanced").fit(scaler.transform(train), labels)
    return np.asarray(fitted.predict(scaler.transform(held_out)), dtype=np.int64)


def _codes(name: str, values: ArrayLike, rows: int) -> Ints:
    array = np.asarray(values)
    if array.shape != (rows,):
        raise UsageError(f"{name} must have one entry for each of {rows} rows, not {array.shape}")
    if any(value is None or value != value for value in array.tolist()):
        raise UsageError(f"{name} has missing values; leave those rows out")
    return np.unique(array, return_inverse=True)[1].astype(np.int64)
