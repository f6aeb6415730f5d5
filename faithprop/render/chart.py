"""One pair of axes. It states its whole style, so it neither needs nor changes `rcParams`."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import get_data_path
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from numpy.typing import ArrayLike

from faithprop.render.rulers import Ruler

INK, MUTED, GRID = "#1f2933", "#5b6673", "#e6e9ed"
SIZE = 1000, 760  # pixels, shown at about half that so that they are sharp on dense screens

_DPI = 200
_FONT = Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
_LONGEST_NAME = 24


def drawable_name(name: str, feature: int) -> str:
    """A name that fits in a picture. One that the font cannot draw gives way to its position."""
    short = name if len(name) <= _LONGEST_NAME else f"{name[:15]}…{name[-8:]}"
    glyphs = FT2Font(str(_FONT)).get_charmap()
    drawable = short.isprintable() and all(ord(letter) in glyphs for letter in short)
    return short if drawable and short.strip() else f"feature {feature}"


def _lettering(colour: str) -> dict[str, Any]:
    """Neither mathtext nor TeX may read a feature's name."""
    font = FontProperties(fname=_FONT, size=9.5)
    return {"fontproperties": font, "color": colour, "parse_math": False, "usetex": False}


class Chart:
    """Takes values in their own units. Whatever has a label is listed in a legend on top."""

    def __init__(self, across: Ruler, up: Ruler) -> None:
        self.across, self.up = across, up
        self.figure = Figure(np.divide(SIZE, _DPI).tolist(), _DPI, facecolor="white")
        self.figure.set_layout_engine("none")
        self.axes = axes = self.figure.add_axes((0.19, 0.135, 0.74, 0.66), facecolor="white")
        if across.logarithmic:
            axes.set(xscale="log", yscale="log")
        for axis, ruler in ((axes.xaxis, across), (axes.yaxis, up)):
            axis.set_ticks(list(ruler.ticks), list(ruler.ticks.values()), **_lettering(MUTED))
            axis.set_ticks([], minor=True)
            axis.set_label_text(ruler.title, **_lettering(INK))
        axes.set(xlim=(across.low, across.high), ylim=(up.low, up.high), axisbelow=True)
        axes.tick_params(length=0, pad=5)
        axes.grid(color=GRID, linewidth=0.7, linestyle="-", alpha=1)
        axes.spines[:].set_visible(False)

    def plot(self, xs: ArrayLike, ys: ArrayLike, label: str, colour: str, **style: Any) -> None:
        shifted = np.subtract(xs, self.across.origin), np.subtract(ys, self.up.origin)
        style = {"linewidth": 1.7, "linestyle": "-", "marker": "", "markersize": 6, **style}
        self.axes.plot(*shifted, label=label, color=colour, **style)

    def shade(self, low: float, high: float, label: str, colour: str) -> None:
        origin = self.across.origin
        self.axes.axvspan(low - origin, high - origin, label=label, color=colour, alpha=0.13, lw=0)

    def png(self) -> bytes:
        # The labels are set afterwards, because a legend drops those that start with `_`.
        marks = [*self.axes.lines, *self.axes.patches]
        legend = self.figure.legend(
            marks,
            [""] * len(marks),
            loc="upper center",
            ncols=2,
            frameon=False,
            prop=_lettering(INK)["fontproperties"],
            columnspacing=1.4,
        )
        for text, mark in zip(legend.get_texts(), marks, strict=True):
            text.set(text=mark.get_label(), **_lettering(INK))
        written = BytesIO()
        FigureCanvasAgg(self.figure).print_png(written, metadata={"Software": None})  # type: ignore[no-untyped-call]
        return written.getvalue()
