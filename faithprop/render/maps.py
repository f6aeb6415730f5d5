"""The scores of an image, a sequence or a text: as given, as they should be, and the difference."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from faithprop.arrays import Floats
from faithprop.render.chart import BLUE, INK, MUTED, ORANGE, SIZE, Picture
from faithprop.results.counterexample import Counterexample

_DPI = 300  # Three stand side by side, and so are shown smaller than other pictures.
_SIGNED = LinearSegmentedColormap.from_list("signed", [BLUE, "white", ORANGE])
_LEAST_BLOCK, _MOST_BLOCKS = 4, 16  # pixels, and blocks a side, in which no image can be made out
_BRIGHTEST = 0.995  # a quantile; a few pixels of a gradient are far larger than the rest


class Shaded(NamedTuple):
    text: str
    value: float
    strength: float
    """From 0 to 1."""
    at_fault: bool


def _layers(example: Counterexample) -> dict[str, Floats]:
    """In the input's shape. Each element of a group has the group's score."""
    case, scores, truths = example.case, example.scores, example.truths
    if not case.model.is_network or scores is None or example.players.pairs:
        return {}
    layers = {"Given": scores}
    if truths is not None:
        layers |= {"True": truths, "Given − true": scores - truths}
    seats = example.players.seats(case.n_features)
    return {name: case.domain.shaped(np.nan_to_num(each[seats])) for name, each in layers.items()}


def _worst(example: Counterexample) -> int | None:
    """The element at fault, or the one nearest to a group's centre."""
    if example.feature is None:
        return None
    members = example.players.features_of(example.feature, example.case.n_features)
    shape = example.case.domain.shape or (example.case.n_features,)
    places = np.transpose(np.unravel_index(members, shape))
    return members[int(np.square(places - places.mean(axis=0)).sum(axis=1).argmin())]


def maps_of(example: Counterexample) -> list[Picture]:
    """The plane of the two longest axes, through the element at fault."""
    case, layers, worst = example.case, _layers(example), _worst(example)
    if not layers or case.model.token_ids is not None:
        return []
    shape = np.atleast_2d(layers["Given"]).shape
    place = np.unravel_index(np.abs(layers["Given"]).argmax() if worst is None else worst, shape)
    axes = sorted(np.argsort(shape, kind="stable")[-2:])
    plane = tuple(slice(None) if axis in axes else at for axis, at in enumerate(place))
    where = ",".join(":" if axis in axes else str(at) for axis, at in enumerate(place))
    where = f" x[{where}]" if len(shape) > 2 and example.players.are_features else ""
    mark = [] if worst is None else [int(place[axis]) for axis in axes]
    # Unlike a slope, a contribution is nearly a multiple of its pixel.
    coarse = example.redacted and example.slopes is None
    pictures, extent = [], (shape[axes[0]], shape[axes[1]])
    for name, each in layers.items():
        values = each.reshape(shape)[plane]
        values = _in_blocks(values) if coarse else values
        sizes = np.abs(values)
        limit = sizes.max() if "−" in name else np.quantile(sizes, _BRIGHTEST) or sizes.max()
        caption = name + where + (", in blocks; --include-data shows more" if coarse else "")
        pictures.append(Picture(_map(values, extent, limit or 1, mark), caption, caption))
    if not example.private:
        own = _map(case.x.reshape(shape)[plane], extent, None, mark)
        pictures.append(Picture(own, f"The input{where}", f"The input{where}"))
    return pictures


def _map(values: Floats, extent: Sequence[int], limit: float | None, mark: Sequence[int]) -> Figure:
    """`limit` is the value that gets the full colour, or None for the input itself."""
    figure = Figure(np.divide(SIZE, _DPI).tolist(), _DPI, layout="constrained")
    axes, (height, width) = figure.add_subplot(), extent
    image = axes.imshow(
        values,
        "gray" if limit is None else _SIGNED,
        aspect="equal" if max(extent) <= 2 * min(extent) else "auto",
        interpolation="nearest",
        extent=(-0.5, width - 0.5, height - 0.5, -0.5),
        clim=limit and (-limit, limit),
    )
    if mark:
        axes.plot(*mark[::-1], "o", color=INK, fillstyle="none", markersize=13, clip_on=False)
    axes.locator_params(nbins=5, integer=True, min_n_ticks=1)
    key = figure.colorbar(image, shrink=0.9).ax
    key.ticklabel_format(scilimits=(-2, 3))
    for each in (axes, key):
        each.tick_params(length=0, labelsize=9, labelcolor=MUTED)
        each.spines[:].set_color(MUTED)
    return figure


def _in_blocks(values: Floats) -> Floats:
    for axis, length in enumerate(values.shape):
        count = int(np.clip(length // _LEAST_BLOCK, 1, _MOST_BLOCKS))
        means = [block.mean(axis) for block in np.array_split(values, count, axis)]
        values = np.stack(means, axis)
    return values


def tokens_of(example: Counterexample) -> dict[str, list[Shaded]]:
    """Each token's largest entry, all on one scale. Without its text, it shows its position."""
    if example.case.model.token_ids is None or not (layers := _layers(example)):
        return {}
    width, worst = layers["Given"].shape[-1], _worst(example)
    largest = {}
    for name, each in layers.items():
        table = each.reshape(-1, width)
        largest[name] = table[np.arange(len(table)), np.abs(table).argmax(axis=1)]
    limit = np.abs([*largest.values()]).max() or 1
    texts = example.tokens or [str(at) for at in range(len(largest["Given"]))]
    return {
        name: [
            Shaded(text, value, abs(value) / limit, worst is not None and at == worst // width)
            for at, (text, value) in enumerate(zip(texts, values, strict=True))
        ]
        for name, values in largest.items()
    }
