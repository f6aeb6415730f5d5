"""A picture in a page, and the pair of axes on which most are drawn."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import get_data_path
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from numpy.typing import ArrayLike

INK, MUTED, GRID = "#1f2933", "#5b6673", "#e6e9ed"
ORANGE, BLUE = "#d55e00", "#0072b2"  # distinct under the common kinds of colour blindness
DASHED, DOTTED = (0, (4, 2)), (0, (1, 1.4))
SIZE = 1000, 760  # pixels, shown at about half that so that they are sharp on dense screens

_DPI = 200
# As shares of the figure. A legend's rows push the top down, and leave room for an axis's offset.
_FRAME, _TOP, _LEGEND_ROW = (0.19, 0.155, 0.74), 0.92, 0.052
_FONT = Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
_LONGEST_NAME = 24  # characters that fit a legend


class Picture(NamedTuple):
    figure: Figure
    alt: str
    caption: str

    def png(self) -> bytes:
        written = BytesIO()
        FigureCanvasAgg(self.figure).print_png(written, metadata={"Software": None})  # type: ignore[no-untyped-call]
        return written.getvalue()

    @property
    def uri(self) -> str:
        return f"data:image/png;base64,{b64encode(self.png()).decode()}"


def drawable_name(name: str, feature: int) -> str:
    """A name that fits in a picture. One that the font cannot draw gives way to its position."""
    short = name if len(name) <= _LONGEST_NAME else f"{name[:15]}…{name[-8:]}"
    glyphs = FT2Font(str(_FONT)).get_charmap()
    drawable = short.isprintable() and all(ord(letter) in glyphs for letter in short)
    return short if drawable and short.strip() else f"feature {feature}"


def _lettering() -> dict[str, Any]:
    """Neither mathtext nor TeX may read a feature's name."""
    font = FontProperties(fname=_FONT, size=9.5)
    return {"fontproperties": font, "color": INK, "parse_math": False}


class Chart:
    """Whatever has a label is listed in a legend on top."""

    def __init__(self, across: str, up: str, **settings: Any) -> None:
        """`across` and `up` are the axes' titles, and `settings` go to `Axes.set`."""
        self.figure = Figure(np.divide(SIZE, _DPI).tolist(), _DPI)
        self.axes = axes = self.figure.add_axes((0, 0, 1, 1), axisbelow=True)
        axes.locator_params(nbins=6)
        axes.ticklabel_format(scilimits=(-3, 5))  # longer ticks would push the title out
        axes.set(**settings)
        for axis, title in ((axes.xaxis, across), (axes.yaxis, up)):
            axis.set_label_text(title, **_lettering())
            axis.offsetText.set(size=9, color=INK)
        axes.tick_params(which="both", length=0, pad=5, labelsize=9, labelcolor=MUTED)
        axes.grid(color=GRID, linewidth=0.7)
        axes.spines[:].set_visible(False)

    def plot(self, xs: ArrayLike, ys: ArrayLike, label: str, colour: str, **looks: Any) -> None:
        self.axes.plot(xs, ys, label=label, color=colour, **{"linewidth": 1.7, **looks})

    def shade(self, low: float, high: float, label: str, colour: str) -> None:
        self.axes.axvspan(low, high, label=label, color=colour, alpha=0.13, lw=0)

    def picture(self, alt: str, caption: str) -> Picture:
        # The labels are set afterwards, because a legend drops those that start with `_`.
        marks = [*self.axes.lines, *self.axes.patches]
        legend = self.figure.legend(
            marks,
            [""] * len(marks),
            loc="upper center",
            ncols=2,
            frameon=False,
            prop=_lettering()["fontproperties"],
            columnspacing=1.4,
        )
        for text, mark in zip(legend.get_texts(), marks, strict=True):
            text.set(text=mark.get_label(), **_lettering())
        left, bottom, width = _FRAME
        top = _TOP - _LEGEND_ROW * -(-len(marks) // 2)
        self.axes.set_position((left, bottom, width, top - bottom))
        return Picture(self.figure, alt, caption)
