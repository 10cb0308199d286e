"""The look that all figures share, and the shapes that they are made of."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Rectangle

# Okabe and Ito's colours, which colour-blind readers can tell apart, and a pale fill for each.
INK, GREY, BLUE, ORANGE, GREEN, PURPLE = "#222222", "#777777", "#0072b2", "#d55e00", "#009e73", "#cc79a7"
FILL = {
    INK: "white",
    GREY: "#eeeeee",
    BLUE: "#d6e9f5",
    ORANGE: "#fbe3d2",
    GREEN: "#d3f0e7",
    PURPLE: "#f5e1ec",
}
DATA, GRADIENT, WEIGHTS = BLUE, ORANGE, GREEN
WIDTH = 7.6  # inches: fits a notebook's column at DPI
DPI = 110
RC: dict[Any, Any] = {
    "font.size": 10,
    "text.color": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}

Point = tuple[float, float]


class Drawing(NamedTuple):
    notebook: str  # such as "a5_cnn/cnn"
    alt: str
    draw: Callable[[], Figure]


DRAWINGS: dict[str, Drawing] = {}  # by the id of the Markdown cell that shows it


def figure(notebook: str, alt: str) -> Callable[[Callable[[], Figure]], Callable[[], Figure]]:
    """Register `def max_pool()` as the picture in the notebook's cell with the id `figure-max-pool`."""

    def register(draw: Callable[[], Figure]) -> Callable[[], Figure]:
        cell_id = f"figure-{draw.__name__.replace('_', '-')}"
        if cell_id in DRAWINGS:
            raise ValueError(f"two figures are called {draw.__name__}")
        DRAWINGS[cell_id] = Drawing(notebook, " ".join(alt.split()), draw)
        return draw

    return register


def canvas(width: float, height: float) -> tuple[Figure, Axes]:
    """A blank sheet of `width` by `height` square units, with (0, 0) at the top left."""
    sheet = Figure((WIDTH, WIDTH * height / width))
    axes = sheet.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return sheet, axes


def panels(columns: int, height: float = 2.8, **options: Any) -> tuple[Figure, Any]:
    """A row of ordinary plots."""
    sheet = Figure((WIDTH, height), layout="constrained")
    return sheet, sheet.subplots(1, columns, **options)


def label(axes: Axes, at: Point, text: str, colour: str = INK, **options: Any) -> None:
    style: dict[str, Any] = {"ha": "center", "va": "center", "color": colour}
    axes.text(*at, text, **style | options)


def box(axes: Axes, centre: Point, size: Point, text: str = "", colour: str = GREY, **options: Any) -> None:
    corner = (centre[0] - size[0] / 2, centre[1] - size[1] / 2)
    style = f"round,pad=0,rounding_size={min(size) / 6}"
    axes.add_patch(FancyBboxPatch(corner, *size, boxstyle=style, facecolor=FILL[colour], edgecolor=colour))
    label(axes, centre, text, **options)


def arrow(axes: Axes, start: Point, end: Point, colour: str = INK, bend: float = 0, **options: Any) -> None:
    style = {"arrowstyle": "-|>", "color": colour, "connectionstyle": f"arc3,rad={bend}"}
    axes.annotate("", end, start, arrowprops=style | {"shrinkA": 0, "shrinkB": 0} | options)


def grid(axes: Axes, corner: Point, values: Any, colours: Any = INK, cell: float = 1, **options: Any) -> None:
    """A matrix from its top left `corner`. `colours` is one colour, or one for each entry."""
    entries = np.atleast_2d(np.asarray(values, dtype=object))
    for (row, column), colour in np.ndenumerate(np.broadcast_to(colours, entries.shape)):
        x, y = corner[0] + column * cell, corner[1] + row * cell
        axes.add_patch(Rectangle((x, y), cell, cell, facecolor=FILL[colour], edgecolor=GREY, linewidth=0.7))
        label(axes, (x + cell / 2, y + cell / 2), str(entries[row, column]), **options)
