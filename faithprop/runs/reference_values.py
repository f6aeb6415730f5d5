"""`reference_values`: the values that an audit holds scores to."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from faithprop.arrays import Floats, blocks
from faithprop.cases.players import Players
from faithprop.data.columns import Table
from faithprop.data.dataset import Dataset
from faithprop.errors import FaithpropError, Unsupported, UsageError
from faithprop.judging.claim import Suite
from faithprop.runs.terms import Terms
from faithprop.settings import Settings


def reference_values(
    model: Any,
    data: Table,
    *,
    suite: str | Suite = "shapley",
    game: str | None = None,
    background: Any = None,
    output: str | None = None,
    label: int | str | None = None,
    groups: Any = None,
    offset: Any = None,
) -> Any:
    """The right attributions of every row, as a `shap.Explanation`, so that shap's plots work.

    As in shap, trees and linear models are explained in what they add up to, and trees without a
    `background` in the path-dependent game.
    Values have the inputs' shape. Without a `label`, more than two classes or several targets are
    the last axis.
    Values that are not exact have their error bars in `lower_bounds` and `upper_bounds`. A row
    that the model refuses, and a value that is not defined, is NaN. With `groups`, a group's
    `data` is the sum of its features, or if one is a category, their values as text.
    """
    import shap

    given = {"suite": suite, "game": game, "background": background, "output": output}
    given |= {"model": model, "data": data, "label": label, "groups": groups, "offset": offset}
    terms = _with_shaps_defaults(Terms.of(None, Settings.parse(given)))
    dataset, claim = terms.data, terms.claim
    rows, labels = dataset.rows, range(dataset.n_outputs) if claim.label is None else [claim.label]
    try:
        found = [_of_class(terms, each) for each in labels]
    except Unsupported as reason:
        raise UsageError(f"there are no {claim.in_words(dataset)}: {reason}") from None

    def for_every_row(part: Any, *shape: int) -> Any:
        whole = np.full((len(rows) + len(dataset.missing), *part.shape[1:]), np.nan)
        whole[dataset.positions] = part
        return whole.reshape(len(whole), *shape, *[len(found)][: claim.label is None])

    names = list(replace(claim.players, pairs=False).names(dataset.domain.names))
    shape, shown = (len(names),) * (2 if claim.players.pairs else 1), _shown(dataset, claim.players)
    if dataset.domain.shape and claim.players.are_features:
        shape = dataset.domain.shape
        shown = shown.reshape(-1, *shape)
    values, errors, bases = (np.stack(part, axis=-1) for part in zip(*found, strict=True))
    values, bounds = np.where(np.isfinite(errors), values, np.nan), {}
    if errors.any():
        bounds = {"lower_bounds": values - errors, "upper_bounds": values + errors}
    return shap.Explanation(
        for_every_row(values, *shape),
        base_values=for_every_row(bases) if claim.suite.games else None,
        data=shown,
        feature_names=names if shown.ndim == 2 else None,
        **{name: for_every_row(part, *shape) for name, part in bounds.items()},
    )


def _of_class(terms: Terms, label: int) -> tuple[Floats, Floats, Floats]:
    """Every row's values, their error bars, and its base value."""
    dataset, found = terms.data, []
    # A row's tokens and mask make it another function of the features.
    for part in blocks(len(dataset.rows), 1 if dataset.models else len(dataset.rows)):
        reference, rows = terms.trial(part.start, label).reference(), dataset.rows[part]
        unscored = np.full((len(rows), 1), np.nan)
        values, errors, _ = reference.expected(rows, unscored, terms.claim.tolerance, 0)
        found.append((values, errors, np.full(len(rows), reference.base)))
    values, errors, bases = map(np.concatenate, zip(*found, strict=True))
    return values, errors, bases + dataset.base_moves(label)


def _with_shaps_defaults(terms: Terms) -> Terms:
    settings, claim, dataset = terms.settings, terms.claim, terms.data
    references, trees = terms.references, dataset.model.has_trees
    if not (trees or claim.suite.games):
        return terms
    unstated = settings.game is None and settings.background is None
    if trees and unstated and "tree-paths" in claim.suite.games:
        terms = replace(terms, claim=replace(claim, game="tree-paths"))
    for output in [] if settings.output else [claim.output, "margin"]:
        with suppress(FaithpropError):
            summed = terms.claiming(replace(terms.claim, output=output))
            (references.trees if trees else references.linear)(summed.trial(0).case)
            return summed
    return terms


def _shown(dataset: Dataset, players: Players) -> Any:
    """The rows as the user knows them, for the plots' labels and axes."""
    domain, width = dataset.domain, dataset.rows.shape[1]
    rows = np.full((len(dataset.rows) + len(dataset.missing), width), np.nan)
    rows[dataset.positions] = dataset.rows
    if not domain.levels:
        return players.summed(rows)
    if players.groups is None:
        return domain.frame(rows).to_numpy()
    shown = players.summed(rows).astype(object)
    for group in {players.groups[feature] for feature in domain.levels}:
        members = np.flatnonzero(players.seats(width) == group).tolist()
        shown[:, group] = [", ".join(domain.shown(at, x[at], "g") for at in members) for x in rows]
    return shown
