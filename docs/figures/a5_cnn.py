"""Figures for a5_cnn's cnn, inside_convnets and keras_transfer."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from numpy.lib.stride_tricks import sliding_window_view

from docs.figures.style import (
    DATA,
    FILL,
    GRADIENT,
    GREY,
    INK,
    PURPLE,
    WEIGHTS,
    Point,
    arrow,
    box,
    canvas,
    figure,
    grid,
    label,
)

IMAGE = np.arange(1, 10).reshape(3, 3)
FILTER = np.array([[2, 0], [1, -1]])


def marked(shape: tuple[int, ...], where: object, colour: str, rest: str = INK) -> np.ndarray:
    colours = np.full(shape, rest, dtype=object)
    colours[where] = colour  # type: ignore[call-overload]
    return colours


@figure(
    "a5_cnn/cnn",
    """One filter on an image of two channels. Each channel's window is multiplied by that channel's slice of
    the filter, giving 4 and 2. With the bias of 1 they add up to 7, one entry of one activation map.""",
)
def conv_channels() -> Figure:
    sheet, axes = canvas(22, 9)
    x = np.array([[[1, 2, 0], [0, 3, 1], [2, 1, 1]], [[0, 1, 2], [2, 1, 0], [1, 0, 3]]])
    w = np.array([[[1, 0], [-1, 1]], [[2, -1], [1, 1]]])
    parts = np.einsum("crsij,cij->crs", sliding_window_view(x, (2, 2), axis=(1, 2)), w)
    for c, top in enumerate((1.6, 5.4)):
        label(axes, (1.3, top + 1.5), f"channel {c}")
        grid(axes, (2.8, top), x[c], marked((3, 3), np.s_[:2, :2], DATA))
        label(axes, (6.6, top + 1.5), "×", size=14)
        grid(axes, (7.4, top + 0.5), w[c], WEIGHTS)
        label(axes, (10.7, top + 1.5), f"sum: {parts[c, 0, 0]}")
        arrow(axes, (11.7, top + 1.5), (13, 4.4 + 1.2 * c))
    box(axes, (14.4, 5), (2.8, 1.6), "add, with\nthe bias 1")
    arrow(axes, (15.8, 5), (17.6, 4.5))
    for shift in (0.6, 0.3):
        grid(axes, (17.6 + shift, 4 - shift), np.full((2, 2), ""), GREY)
    grid(axes, (17.6, 4), parts.sum(axis=0) + 1, marked((2, 2), (0, 0), PURPLE))
    for at, text in [
        (4.3, "input\n(H, W, C)"),
        (8.4, "one filter\n(KH, KW, C)"),
        (18.9, "output\n(OH, OW, F)"),
    ]:
        label(axes, (at, 0.8), text)
    label(axes, (18.9, 7.1), "this filter's map, in front\nof the other filters' maps", GREY, size=9)
    return sheet


@figure(
    "a5_cnn/cnn",
    """A 3 by 3 filter on a 6 by 6 image, four times: plain; with a border of padding; with stride 2, so that
    the next window is two pixels on; and with dilation 2, so that a window's pixels are two apart.""",
)
def conv_sliding() -> Figure:
    sheet, axes = canvas(36, 10.2)
    for k, (stride, pad, dilation) in enumerate([(1, 0, 1), (1, 1, 1), (2, 1, 1), (1, 1, 2)]):
        colours = np.pad(np.full((6, 6), INK), pad, constant_values=GREY)
        span = 2 * dilation + 1
        colours[:span:dilation, :span:dilation] = DATA
        left, top = 9 * k + 1.5 - pad, 2.8 - pad
        grid(axes, (left, top), np.full(colours.shape, ""), colours)
        down, across = np.indices((3, 3)) * dilation + 0.5
        axes.scatter(left + across + stride, top + down, s=22, color=GRADIENT, zorder=3)
        label(axes, (9 * k + 4.5, 0.9), f"S = {stride}, P = {pad}, d = {dilation}")
    return sheet


@figure(
    "a5_cnn/cnn",
    """im2col. The image 1 to 9 becomes the rows 1 2 4 5, 2 3 5 6, 4 5 7 8 and 5 6 8 9. Times the flattened
    filter 2 0 1 -1, they give 1, 3, 7 and 9, which are reshaped to a 2 by 2 output.""",
)
def im2col() -> Figure:
    sheet, axes = canvas(22, 6.2)
    rows = sliding_window_view(IMAGE, (2, 2)).reshape(4, 4)
    out = rows @ FILTER.reshape(4, 1)
    grid(axes, (0.5, 2.2), IMAGE, marked((3, 3), np.s_[:2, :2], DATA))
    grid(axes, (6.2, 1.7), rows, marked((4, 4), 0, DATA))
    grid(axes, (11.8, 1.7), FILTER.reshape(4, 1), WEIGHTS)
    grid(axes, (14.8, 1.7), out, marked((4, 1), 0, PURPLE))
    grid(axes, (19, 2.7), out.reshape(2, 2), marked((2, 2), (0, 0), PURPLE))
    for start, text in [(3.8, "im2col"), (16.3, "reshape")]:
        arrow(axes, (start, 3.7), (start + 2.1, 3.7))
        label(axes, (start + 1, 3.2), text, size=9)
    label(axes, (11, 3.7), "@", size=13)
    label(axes, (13.8, 3.7), "=", size=13)
    for at, text in [
        (2, "image"),
        (8.2, "a window\nin each row"),
        (12.3, "a filter in\neach column"),
        (20, "output"),
    ]:
        label(axes, (at, 0.85), text)
    return sheet


@figure(
    "a5_cnn/cnn",
    """The scatter-add. Each of four rows of gradients is folded back into its 2 by 2 window of the 3 by 3
    image, and the four are added. The middle pixel lies in all four, and gets -1 + 2 + 0 + 6 = 7.""",
)
def scatter_add() -> Figure:
    sheet, axes = canvas(28, 7.2)
    rows = np.array([[1], [2], [-1], [3]]) * FILTER.ravel()
    grid(axes, (0.5, 1.9), rows, np.where(np.eye(4)[::-1], GRADIENT, INK))
    label(axes, (2.5, 0.9), r"$\partial L / \partial X$", size=11)
    arrow(axes, (4.8, 3.9), (6.3, 3.9), GRADIENT)
    total = np.zeros((3, 3), int)
    for k, (r, s) in enumerate(np.ndindex(2, 2)):
        window = np.s_[r : r + 2, s : s + 2]
        values, colours = np.full((3, 3), "", dtype=object), marked((3, 3), window, INK, GREY)
        values[window], colours[1, 1] = rows[k].reshape(2, 2), GRADIENT
        total[window] += rows[k].reshape(2, 2)
        grid(axes, (6.6 + 4.4 * k, 2.4), values, colours)
        label(axes, (8.1 + 4.4 * k, 1.7), f"row {k}")
        label(axes, (10.3 + 4.4 * k, 3.9), "+++="[k], size=13)
    grid(axes, (24.2, 2.4), total, marked((3, 3), (1, 1), GRADIENT))
    label(axes, (25.7, 1.6), r"$\partial L / \partial x$", size=11)
    label(axes, (17, 6.4), "The middle pixel was copied four times, so four gradients add up there.", GREY)
    return sheet


@figure(
    "a5_cnn/cnn",
    """Max pooling of 1 5 0 2 over 3 3 2 0 gives 5 and 2. Backward, the gradients 7 and -4 go to the 5 and
    to the first of the two tied 2s. Every other pixel gets 0.""",
)
def max_pool_routing() -> Figure:
    sheet, axes = canvas(20, 6.4)
    winners = np.s_[0, 1::2]
    grid(axes, (3.5, 0.5), [[1, 5, 0, 2], [3, 3, 2, 0]], marked((2, 4), winners, DATA))
    grid(axes, (3.5, 3.9), [[0, 7, 0, -4], [0, 0, 0, 0]], marked((2, 4), winners, GRADIENT))
    grid(axes, (13, 1), [5, 2], DATA)
    grid(axes, (13, 4.4), [7, -4], GRADIENT)
    for top in (0.5, 3.9):
        axes.plot([5.5, 5.5], [top, top + 2], color=INK, linewidth=2)
    arrow(axes, (8, 1.5), (12.5, 1.5), DATA)
    arrow(axes, (12.5, 4.9), (8, 4.9), GRADIENT)
    label(axes, (10.25, 1), "2 × 2, stride 2")
    label(axes, (10.25, 4.4), "to the first maximum")
    label(axes, (6.5, 2.9), "a tie", GREY, size=9)
    names = ["$x$", "out", r"$\partial L / \partial x$", r"$\partial L / \partial \mathrm{out}$"]
    for at, text in zip([(2.2, 1.5), (16.5, 1.5), (2.2, 4.9), (16.5, 4.9)], names, strict=True):
        label(axes, at, text, size=11)
    return sheet


def volume(axes: Axes, centre: Point, side: float, depth: float) -> None:
    """A stack of maps, seen from the side: `depth` is the channels."""
    slant = np.array([0.35, -0.3]) * side
    corner = np.array(centre) - (depth / 2, side / 2) - slant / 2
    a, b, c, d = corner + np.array([(0, 0), (depth, 0), (depth, side), (0, side)])
    for face in ([a, b, c, d], [a, b, b + slant, a + slant], [b, c, c + slant, b + slant]):
        axes.add_patch(Polygon(face, facecolor=FILL[DATA], edgecolor=DATA))


@figure(
    "a5_cnn/cnn",
    """The volumes: 28 by 28 by 1, then 14 by 14 by 16, 7 by 7 by 32, 3 by 3 by 64, and 10 logits. The
    three blocks have 416, 4,640 and 18,496 parameters, and the affine layer 5,770.""",
)
def convnet_volumes() -> Figure:
    sheet, axes = canvas(26, 9.4)
    for at, (side, C) in zip((2, 7.3, 12.7, 18.5), [(28, 1), (14, 16), (7, 32), (3, 64)], strict=True):
        volume(axes, (at, 4.2), side / 6.5, 0.08 + C / 20)
        label(axes, (at, 0.7), f"{side} × {side} × {C}")
    grid(axes, (23.8, 2.2), np.full((10, 1), ""), DATA, 0.4)
    label(axes, (24, 0.7), "10 logits")
    steps = [
        (4.6, "16 filters of 5 × 5", 416),
        (10, "32 filters of 3 × 3", 4640),
        (15.3, "64 filters of 3 × 3", 18496),
        (22, "flatten, affine", 5770),
    ]
    for at, text, count in steps:
        arrow(axes, (at - 0.8, 4.2), (at + 0.8, 4.2))
        axes.plot([at, at], [4.6, 7.3], ":", color=GREY)
        box(axes, (at, 8.1), (5, 1.7), f"{text}\n{count:,} parameters", WEIGHTS, fontsize=9)
    return sheet


@figure(
    "a5_cnn/inside_convnets",
    """One unit followed down through three layers with windows of three. It reads 3 units, which read 7,
    since their layer has stride 2, and those read 9 input pixels.""",
)
def receptive_field() -> Figure:
    sheet, axes = canvas(19, 6)
    levels = [np.arange(4, 11, 2), np.arange(2, 13, 2), np.arange(1, 14), np.arange(15)]
    names = ["stride 1", "stride 2", "stride 1", "input"]
    reached = {6}
    for level, (units, name, gap) in enumerate(zip(levels, names, (2, 1, 1, 0), strict=True)):
        y = 0.7 + 1.5 * level
        label(axes, (1.5, y), name)
        axes.scatter(
            units + 4, [y] * len(units), c=[DATA if u in reached else "#cccccc" for u in units], zorder=3
        )
        links = [(unit, unit + side) for unit in sorted(reached) for side in (-gap, 0, gap) if gap]
        for link in links:
            axes.plot(np.add(link, 4), (y, y + 1.5), color=DATA, linewidth=0.8)
        reached = {below for _, below in links}
    return sheet


@figure(
    "a5_cnn/keras_transfer",
    """Three steps. 1: base and head learn on the source, at an ordinary rate. 2: the base is frozen and a new
    head learns on the target. 3: the head and the base's top convolutions learn at a small rate, while batch
    norm stays frozen.""",
)
def freeze_and_fine_tune() -> Figure:
    sheet, axes = canvas(26, 9.6)
    steps = [
        ("1. Train on the source", "ordinary rate", (0, 1, 2, 3, 4), "head"),
        ("2. Put on a new head", "ordinary rate", (4,), "new head"),
        ("3. Fine-tune", "small rate", (1, 2, 4), "new head"),
    ]
    for row, (title, rate, learning, head) in enumerate(steps):
        y = 2.6 + 2.7 * row
        label(axes, (0.3, y - 0.35), title, ha="left")
        label(axes, (1.05, y + 0.45), rate, GREY, ha="left")
        for k, name in enumerate(["conv", "conv", "conv", "batch norm", head]):
            state, colour = ("learns", WEIGHTS) if k in learning else ("frozen", GREY)
            box(axes, (8.6 + 3.8 * k, y), (3.1, 1.8), f"{name}\n{state}", colour, fontsize=9)
            if k:
                arrow(axes, (6.35 + 3.8 * k, y), (7.05 + 3.8 * k, y))
    axes.plot([7.05, 21.55], [1.2, 1.2], color=GREY)
    label(axes, (14.3, 0.7), "the base, from the input to its top")
    return sheet
