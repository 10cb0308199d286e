"""Figures for transformer, seq2seq and keras_translation."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from docs.figures.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    Point,
    arrow,
    box,
    canvas,
    figure,
    grid,
    label,
)

CORE, SEQ2SEQ, LAB = (f"a7_transformer/{name}" for name in ("transformer", "seq2seq", "keras_translation"))


def matrix(axes: Axes, corner: Point, colours: np.ndarray, name: str, shape: str = "") -> None:
    """A matrix without numbers, with its name above and its shape below."""
    rows, columns = colours.shape
    grid(axes, corner, np.full(colours.shape, ""), colours)
    label(axes, (corner[0] + columns / 2, corner[1] - 0.7), name)
    label(axes, (corner[0] + columns / 2, corner[1] + rows + 0.7), shape, GREY)


def shaded(rows: int, columns: int, colour: str, where: Any = ...) -> np.ndarray:
    colours = np.full((rows, columns), INK)
    colours[where] = colour
    return colours


def path(axes: Axes, *points: Point, colour: str = INK) -> None:
    """An arrow with corners."""
    axes.plot(*np.transpose(points[:-1]), color=colour, linewidth=1)
    arrow(axes, points[-2], points[-1], colour)


@figure(
    CORE,
    """Q, of shape T by d, times K transposed, d by S, gives T by S scores. A softmax along each row gives the
    weights A. A times V, of shape S by e, gives the output, T by e. One query's row is shaded in each.""",
)
def qkv() -> Figure:
    sheet, axes = canvas(31, 14.4)
    matrix(axes, (1, 8), shaded(4, 3, BLUE, 1), "Q: the queries", "(T, d)")
    matrix(axes, (5.5, 3), shaded(3, 5, GREEN), r"$K^\top$: a key in each column")
    label(axes, (11.8, 4.5), "(d, S)", GREY)
    matrix(axes, (5.5, 8), shaded(4, 5, BLUE, 1), r"$QK^\top$", "(T, S)")
    arrow(axes, (11, 10), (16, 10))
    label(axes, (13.5, 8.9), "divide by $\\sqrt{d}$,\nmask")
    label(axes, (13.5, 11.1), "softmax along\neach row")
    matrix(axes, (16.5, 8), shaded(4, 5, BLUE, 1), "A: the weights", "(T, S)")
    matrix(axes, (23, 1.4), shaded(5, 2, PURPLE), "V: a value in each row")
    label(axes, (26.3, 3.9), "(S, e)", GREY)
    matrix(axes, (23, 8), shaded(4, 2, BLUE, 1), "out = AV", "(T, e)")
    label(axes, (25.5, 9.5), "one query's\nblend of the\nS values", BLUE, ha="left")
    label(axes, (15.5, 13.8), "Each product stands beside its left factor and below its right one.", GREY)
    return sheet


@figure(
    CORE,
    """Three positions hold a b c d, e f g h and i j k l. Head 0 gets the left half of each: a b, e f, i j.
    Head 1 gets the right half: c d, g h, k l.""",
)
def split_heads() -> Figure:
    sheet, axes = canvas(21, 5.6)
    letters = np.reshape(list("abcdefghijkl"), (3, 4))
    grid(axes, (3.4, 1.3), letters, [BLUE, BLUE, ORANGE, ORANGE])
    for t in range(3):
        label(axes, (3.1, 1.8 + t), f"position {t}", ha="right")
    label(axes, (5.4, 0.7), "x[n]")
    label(axes, (5.4, 4.9), "(T, H·d)", GREY)
    arrow(axes, (8.2, 2.3), (12.2, 2.3))
    arrow(axes, (12.2, 3.3), (8.2, 3.3))
    label(axes, (10.2, 1.8), "split")
    label(axes, (10.2, 3.8), "merge")
    for head, colour in enumerate((BLUE, ORANGE)):
        grid(axes, (13 + 3.2 * head, 1.3), letters[:, 2 * head : 2 * head + 2], colour)
        label(axes, (14 + 3.2 * head, 0.7), f"head {head}")
    label(axes, (15.6, 4.9), "(H, T, d)", GREY)
    return sheet


@figure(
    CORE,
    """x is multiplied by Wq and split into the queries. The source is multiplied by Wk and by Wv and split
    into keys and values. All three enter attention, whose heads are merged and multiplied by Wo.""",
)
def multihead() -> Figure:
    sheet, axes = canvas(32, 9.6)
    for y, name, length in ((1.8, "Q", "T"), (4.9, "K", "S"), (8, "V", "S")):
        box(axes, (7, y), (2, 1.5), f"W{name.lower()}", GREEN)
        arrow(axes, (8, y), (9, y))
        box(axes, (10.2, y), (2.4, 1.5), "split")
        arrow(axes, (11.4, y), (16.6, y))
        label(axes, (14, y - 0.6), f"{name} (N, H, {length}, d)")
    box(axes, (2.2, 1.8), (3.8, 2.2), "x\n(N, T, D)", BLUE)
    box(axes, (2.2, 6.45), (3.8, 2.2), "source\n(N, S, Ds)", PURPLE)
    for start, end in ((1.8, 1.8), (6.2, 4.9), (6.7, 8)):
        arrow(axes, (4.1, start), (6, end))
    box(axes, (18.4, 4.9), (3.6, 8), "attention,\nin each\nhead")
    box(axes, (22.6, 4.9), (2.8, 1.5), "merge")
    box(axes, (26, 4.9), (2, 1.5), "Wo", GREEN)
    box(axes, (29.9, 4.9), (3.8, 2.2), "out\n(N, T, D)", BLUE)
    for x in (20.2, 24, 27):
        arrow(axes, (x, 4.9), (x + 1, 4.9))
    label(axes, (24.5, 6.5), "(N, T, H·d)", GREY)
    return sheet


@figure(
    CORE,
    """Two sequences of three positions, with a row of five features for each position. Batch norm takes its
    statistics down one column, through both sequences. Layer norm takes them along one row.""",
)
def norm_axes_in_a_sequence() -> Figure:
    sheet, axes = canvas(30, 10.6)
    kinds: list[tuple[float, str, list]] = [
        (5.5, "Batch norm: one feature, everywhere", [(..., 1), (..., 1)]),
        (20, "Layer norm: one position's features", [1, slice(0)]),
    ]
    for x, title, chosen in kinds:
        label(axes, (x + 1.5, 0.7), title, weight="bold")
        label(axes, (x + 2.5, 1.9), "D features", GREY)
        for n in range(2):
            matrix(axes, (x, 2.5 + 3.4 * n), shaded(3, 5, BLUE, chosen[n]), "")
            label(axes, (x - 0.4, 4 + 3.4 * n), f"sequence {n}:\nT positions", GREY, ha="right")
    label(axes, (15, 9.9), "The shaded numbers share one mean and one variance.")
    return sheet


def stream(axes: Axes, y: float, branches: list[tuple[str, str]], names: list[str]) -> None:
    """A residual stream across a canvas 32 wide. Each branch is a norm and a layer."""
    arrow(axes, (1.4, y), (30, y), BLUE, linewidth=3)
    span = 27 / len(branches)
    for i, (norm, layer) in enumerate(branches):
        fork, join = 2.4 + span * i, 1.2 + span * (i + 1)
        first, second = fork + 0.24 * (join - fork), fork + 0.66 * (join - fork)
        small, large = 0.13 * (join - fork), 0.22 * (join - fork)
        path(axes, (fork, y), (fork, y + 3), (first - small, y + 3))
        box(axes, (first, y + 3), (2 * small, 2), norm)
        arrow(axes, (first + small, y + 3), (second - large, y + 3))
        box(axes, (second, y + 3), (2 * large, 2), layer, GREEN, fontsize=9)
        path(axes, (second + large, y + 3), (join, y + 3), (join, y + 0.55))
        axes.plot(join, y, "o", markersize=18, markerfacecolor="white", markeredgecolor=INK, zorder=4)
        label(axes, (join, y), "+", zorder=5)
        if i:
            label(axes, (fork, y - 0.9), names[i], style="italic")
    label(axes, (0.8, y), names[0], style="italic")
    label(axes, (31, y), names[-1])


@figure(
    CORE,
    """The residual stream runs from x through h to out. Two branches leave it and are added back: layer norm
    1 and self-attention, then layer norm 2 and the feed-forward layer.""",
)
def residual_stream() -> Figure:
    sheet, axes = canvas(32, 8)
    stream(
        axes, 2, [("layer\nnorm 1", "self-attention"), ("layer\nnorm 2", "feed-forward")], ["x", "h", "out"]
    )
    label(axes, (8, 1.1), "the residual stream, (N, T, D)", BLUE)
    label(axes, (10.5, 6.8), "between positions", GREY)
    label(axes, (24, 6.8), "within each position", GREY)
    return sheet


@figure(
    LAB,
    """A decoder block has three branches on its residual stream: causal self-attention, cross-attention and
    feed-forward. Cross-attention takes its queries from the stream, and its keys and values from the
    encoder's memory.""",
)
def cross_attention() -> Figure:
    sheet, axes = canvas(32, 11.6)
    branches = [("LN", "causal self-\nattention"), ("LN", "cross-\nattention"), ("LN", "feed-\nforward")]
    stream(axes, 2, branches, ["y", "a", "b", "out"])
    label(axes, (5.6, 1.1), "the prefix: T positions", BLUE)
    label(axes, (14.2, 3.4), "queries", BLUE)
    box(axes, (3, 10), (4, 1.6), "source", PURPLE)
    arrow(axes, (5, 10), (6.5, 10))
    box(axes, (8.7, 10), (4.4, 1.6), "encoder", GREEN)
    arrow(axes, (10.9, 10), (12.5, 10))
    box(axes, (16.5, 10), (8, 1.6), "memory: S positions", PURPLE)
    arrow(axes, (16.5, 9.2), (16.5, 6), PURPLE, linewidth=2)
    label(axes, (17, 7.6), "keys and values", ha="left")
    return sheet


@figure(
    LAB,
    """Two stacks, each an embedding under two LSTMs. Each encoder LSTM hands its final h and c to the decoder
    LSTM at its own level. A dense layer on top of the decoder gives the logits.""",
)
def stacked_translator() -> Figure:
    sheet, axes = canvas(32, 14)
    stacks = {
        8: ["source (N, S)", "Embedding", "encoder LSTM 1", "encoder LSTM 2"],
        24: ["prefix (N, T)", "Embedding", "decoder LSTM 1", "decoder LSTM 2", "Dense", "logits (N, T, C)"],
    }
    for x, names in stacks.items():
        for level, name in enumerate(names):
            y = 12.9 - 2.35 * level
            box(axes, (x, y), (7, 1.4), name, BLUE if "(" in name else GREEN)
            if level:
                arrow(axes, (x, y + 1.65), (x, y + 0.7))
    for y in (8.2, 5.85):
        arrow(axes, (11.5, y), (20.5, y), PURPLE, linewidth=2)
        label(axes, (16, y - 0.6), "its final h and c")
    return sheet


@figure(
    SEQ2SEQ,
    """The encoder reads c, a, t from a state of zeros, and hands its last state, the context, to the decoder.
    The decoder reads START, K, AE, T, and its labels are K, AE, T, END.""",
)
def encoder_decoder() -> Figure:
    sheet, axes = canvas(32, 9)
    places = [4.5, 8, 11.5, 17.5, 21, 24.5, 28]
    inputs, labels = ["c", "a", "t", "START", "K", "AE", "T"], ["", "", "", "K", "AE", "T", "END"]
    for x, before, read, written in zip(places, [1.4, *places], inputs, labels, strict=False):
        box(axes, (x, 4), (2.3, 1.6), "LSTM", GREEN if written else BLUE)
        arrow(axes, (before + 1.15, 4), (x - 1.15, 4))
        arrow(axes, (x, 6.2), (x, 4.8))
        label(axes, (x, 6.8), read)
        if written:
            arrow(axes, (x, 3.2), (x, 1.8))
            label(axes, (x, 1.2), written)
    label(axes, (1.4, 4), "zeros")
    label(axes, (14.5, 3.3), "context")
    label(axes, (30.8, 1.2), "labels", GREY)
    label(axes, (30.8, 6.8), "inputs", GREY)
    label(axes, (8, 8.2), "the encoder reads the letters", BLUE)
    label(axes, (22.7, 8.2), "the decoder writes the sounds", GREEN)
    return sheet


@figure(
    SEQ2SEQ,
    """From START, A has probability 0.6 and B 0.4. After A come END with 0.4, and A and B with 0.3 each.
    After B come END with 0.9, and A and B with 0.05 each.
    Greedy decoding reaches 0.24, and the best is 0.36.""",
)
def beam_tree() -> Figure:
    sheet, axes = canvas(32, 11)
    box(axes, (3, 5.5), (3.2, 1.3), "START")
    branches = [
        (2.8, "A", 0.6, (0.4, 0.3, 0.3), ORANGE, "greedy"),
        (8.2, "B", 0.4, (0.9, 0.05, 0.05), BLUE, "the best"),
    ]
    for y, token, chance, following, colour, name in branches:
        arrow(axes, (4.6, 5.5), (9, y), colour, linewidth=2)
        label(axes, (6.5, (y + 5.5) / 2 + np.sign(y - 5.5) * 0.6), str(chance))
        box(axes, (10, y), (2, 1.3), token, colour)
        for i, (then, p) in enumerate(zip(("END", "A", "B"), following, strict=True)):
            row = y + 1.6 * (i - 1)
            arrow(axes, (11, y), (17, row), GREY if i else colour, linewidth=1 if i else 2)
            label(axes, (15.4, row - (0.1, 0.45, -0.15)[i]), str(p))
            box(axes, (18.2, row), (2.4, 1.3), then, GREY if i else colour)
        label(
            axes, (20, y - 1.6), f"{name}: {chance} × {following[0]} = {chance * following[0]:.2f}", ha="left"
        )
    return sheet
