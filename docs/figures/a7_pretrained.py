"""Figures for gpt and llama."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from docs.figures.a7_transformer import matrix, path, shaded
from docs.figures.style import (
    BLUE,
    FILL,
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
    panels,
)

GPT, LLAMA = "a7_transformer/gpt", "a7_transformer/llama"


def chain(axes: Axes, start: Point, items: list[tuple[str, float, str]], gap: float = 0.9) -> float:
    """Boxes of (text, width, colour) in a row, each with an arrow into it. Return where the row ends."""
    x, y = start
    for text, width, colour in items:
        arrow(axes, (x, y), (x + gap, y))
        box(axes, (x + gap + width / 2, y), (width, 1.9), text, colour, fontsize=9)
        x += gap + width
    return x


@figure(
    GPT,
    """The word there is merged step by step: h and e by rank 0, r and e by rank 1, and t and he by rank 2,
    which leaves the tokens the and re. The pair t, h has rank 3, and is never merged.""",
)
def merges() -> Figure:
    sheet, axes = canvas(32, 8.6)
    label(axes, (4, 0.8), "made-up ranks", GREY)
    for rank, pair in enumerate(["h + e", "r + e", "t + he", "t + h"]):
        label(axes, (2.4, 2.2 + 1.3 * rank), f"{rank}:  {pair}", ha="left")
    steps = [
        ("t h e r e", (1, 2), "rank 0 beats t + h, which stands first"),
        ("t he r e", (2, 3), "rank 1"),
        ("t he re", (0, 1), "rank 2"),
        ("the re", (), "no known pair is left"),
    ]
    for row, (tokens, joined, note) in enumerate(steps):
        x, y = 9.0, 1.3 + 2 * row
        for i, token in enumerate(tokens.split()):
            width = 1.7 * len(token)
            box(axes, (x + width / 2, y), (width - 0.2, 1.3), token, ORANGE if i in joined else BLUE)
            x += width
        label(axes, (18.3, y), note, ha="left")
    return sheet


@figure(
    GPT,
    """A cache holds the keys and values of The, cat, sat and on. The new token, the, makes one query, one key
    and one value. Its key and value join the cache, and its query looks at all five.""",
)
def key_value_cache() -> Figure:
    sheet, axes = canvas(32, 10.4)
    for i, token in enumerate(["The", "cat", "sat", "on", "the"]):
        x, colour = 6 + 3.6 * i, ORANGE if i == 4 else BLUE
        label(axes, (x, 1), token, colour, weight="bold")
        box(axes, (x, 2.8), (2.8, 1.3), "value", colour)
        box(axes, (x, 4.4), (2.8, 1.3), "key", colour)
        arrow(axes, (20.4, 8.3), (x, 5.1), GREY)
    box(axes, (20.4, 9), (2.8, 1.3), "query", ORANGE)
    label(axes, (2.2, 3.6), "kept from\nearlier\nsteps", BLUE)
    label(axes, (22.6, 3.6), "computed now, and\nkept for later steps", ORANGE, ha="left")
    label(axes, (22.6, 9), "computed now", ORANGE, ha="left")
    label(axes, (7.5, 9), "Each head of each block has such a cache.", GREY)
    return sheet


@figure(
    GPT,
    """Eight probabilities in falling order: 0.4, 0.25, 0.12, 0.08 and smaller ones. Top-k with k = 2 keeps
    two. Top-p with p = 0.8 keeps four, since three add up to 0.77 and four to 0.85.""",
)
def top_k_and_top_p() -> Figure:
    sheet, plots = panels(2, 2.4, sharey=True)
    chances = np.array([0.4, 0.25, 0.12, 0.08, 0.06, 0.04, 0.03, 0.02])
    for axes, kept, title in zip(plots, (2, 4), ("top-k, k = 2", "top-p, p = 0.8"), strict=True):
        colours = [BLUE if i < kept else FILL[GREY] for i in range(8)]
        bars = axes.bar(range(8), chances, color=colours, edgecolor=GREY)
        axes.set(title=title, xticks=[], xlabel="tokens, likeliest first", ylim=(0, 0.48))
    plots[1].bar_label(bars, [f"{total:.2f}" for total in chances.cumsum()], fontsize=9)
    plots[1].text(7.4, 0.3, "above each bar:\nthe sum so far", ha="right", color=GREY)
    plots[0].set_ylabel("probability")
    return sheet


@figure(
    GPT,
    """In the tokens plum, oak, fern, reed, plum, oak, the last oak looks at fern, which followed the first
    oak, and predicts fern.""",
)
def induction() -> Figure:
    sheet, axes = canvas(32, 7.4)
    colours = [GREY, BLUE, ORANGE, GREY, GREY, BLUE]
    for i, token in enumerate(["plum", "oak", "fern", "reed", "plum", "oak"]):
        box(axes, (3.5 + 4 * i, 4.4), (3.2, 1.4), token, colours[i])
    arrow(axes, (23.5, 3.7), (11.5, 3.7), ORANGE, bend=0.3, linewidth=2)
    label(axes, (17.5, 1), "an induction head looks here")
    arrow(axes, (25.1, 4.4), (27, 4.4))
    label(axes, (28.4, 4.4), "fern?", ORANGE)
    for x, text in ((7.2, "the same\ntoken, earlier"), (11.7, "the target"), (23.5, "now")):
        label(axes, (x, 5.4), text, va="top")
    return sheet


@figure(
    GPT,
    """An image of 4 by 6 pixels is cut into six patches of 2 by 2, numbered in reading order. Each becomes a
    row of four numbers. Patch 1, with pixels a, b above c, d, becomes the row a, b, c, d.""",
)
def patches() -> Figure:
    sheet, axes = canvas(26, 8.4)
    colours = np.array([GREY, BLUE, GREEN, PURPLE, ORANGE, INK])
    image, rows = np.full((4, 6), ""), np.full((6, 4), "")
    image[:2, 2:4], rows[1] = [["a", "b"], ["c", "d"]], list("abcd")
    grid(axes, (3, 2.2), image, colours.reshape(2, 3).repeat(2, 0).repeat(2, 1))
    grid(axes, (17.5, 1.2), rows, colours[:, None])
    for i in range(6):
        label(axes, (4 + 2 * (i % 3), 1.7 + 5 * (i // 3)), str(i), GREY)
        label(axes, (17.1, 1.7 + i), f"patch {i}", GREY, ha="right")
    arrow(axes, (10, 4.2), (13.5, 4.2))
    label(axes, (6, 0.6), "an image with one channel")
    label(axes, (19.5, 0.6), "T = 6 tokens")
    return sheet


@figure(
    LLAMA,
    """One pair of coordinates of a query and of a key, drawn as arrows. At positions 2 and 1, and again at
    positions 5 and 4, both have turned further, but the angle between them is the same.""",
)
def rotary() -> Figure:
    sheet, plots = panels(3, 3.0)
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 100))
    titles = ["before the rotation", "query at 2, key at 1", "query at 5, key at 4"]
    for axes, title, places in zip(plots, titles, [(0, 0), (2, 1), (5, 4)], strict=True):
        angles = np.array([0.7, 0.1]) + 0.5 * np.array(places)
        axes.plot(circle.real, circle.imag, color=GREY, linewidth=0.6)
        wedge = np.append(0, 0.4 * np.exp(1j * np.linspace(angles[0], angles[1], 30)))
        axes.fill(wedge.real, wedge.imag, color=FILL[ORANGE])
        for tip, name, colour in zip(np.exp(1j * angles), "qk", (BLUE, GREEN), strict=True):
            arrow(axes, (0, 0), (tip.real, tip.imag), colour, linewidth=2)
            label(axes, (1.17 * tip.real, 1.17 * tip.imag), name, colour)
        axes.set(title=title, aspect=1, xlim=(-1.3, 1.3), ylim=(-1.3, 1.3))
        axes.set_axis_off()
    return sheet


@figure(
    LLAMA,
    """x goes through Wgate and SiLU on one path, and through Wup on another. The two results are multiplied
    entry by entry, and go through Wdown.""",
)
def swiglu() -> Figure:
    sheet, axes = canvas(32, 7)
    box(axes, (2.4, 3.5), (3.8, 2.2), "x\n(N, T, D)", BLUE)
    axes.plot([4.3, 5.3, 5.3, 5.3], [3.5, 3.5, 1.5, 5.5], color=INK, linewidth=1)
    upper = chain(axes, (5.3, 1.5), [("Wgate", 3, GREEN), ("SiLU", 3, GREY)], gap=1.7)
    lower = chain(axes, (5.3, 5.5), [("Wup", 3, GREEN)], gap=1.7)
    path(axes, (upper, 1.5), (17.5, 1.5), (17.5, 2.7))
    path(axes, (lower, 5.5), (17.5, 5.5), (17.5, 4.3))
    label(axes, (10.8, 0.9), "a", style="italic")
    label(axes, (10.8, 4.9), "u", style="italic")
    label(axes, (14.3, 6.2), "(N, T, F)", GREY)
    box(axes, (17.5, 3.5), (1.6, 1.6), "×")
    chain(axes, (18.3, 3.5), [("Wdown", 3.4, GREEN), ("out\n(N, T, D)", 3.8, BLUE)], gap=2.2)
    return sheet


@figure(
    LLAMA,
    """Six heads with six sets of keys and values, beside six heads with two sets: heads 0 to 2 share the
    first, and heads 3 to 5 the second.""",
)
def grouped_queries() -> Figure:
    sheet, axes = canvas(32, 7.6)
    for left, G, title in ((5.6, 6, "H = 6, G = 6"), (20, 2, "H = 6, G = 2")):
        label(axes, (left + 5, 0.8), title, weight="bold")
        share = 6 // G
        for head in range(6):
            group = head // share
            centre = left + 2 * (share * group + (share - 1) / 2)
            box(axes, (left + 2 * head, 2.6), (1.5, 1.4), str(head), BLUE)
            arrow(axes, (left + 2 * head, 3.3), (centre, 5.5), GREY)
            if head % share == 0:
                box(axes, (centre, 6.2), (1.5, 1.4), str(group), PURPLE)
    label(axes, (2.2, 2.6), "queries")
    label(axes, (2.2, 6.2), "keys and\nvalues")
    return sheet


@figure(
    LLAMA,
    """x goes through the large frozen matrix W, and also through the tall thin matrix A and then the flat
    matrix B, which are trained. The two results are added.""",
)
def adapter() -> Figure:
    sheet, axes = canvas(42, 18)
    matrix(axes, (16, 1.5), shaded(6, 6, GREY), "W: frozen", "(Din, Dout)")
    matrix(axes, (12, 10.5), shaded(6, 1, GREEN), "A: trained", "(Din, r)")
    matrix(axes, (20, 13), shaded(1, 6, GREEN), "B: trained", "(r, Dout)")
    box(axes, (3, 9), (2.6, 2), "x", BLUE)
    path(axes, (4.3, 9), (6, 9), (6, 4.5), (15.6, 4.5))
    path(axes, (6, 9), (6, 13.5), (11.6, 13.5))
    arrow(axes, (13.4, 13.5), (19.6, 13.5))
    path(axes, (22.4, 4.5), (31, 4.5), (31, 8))
    path(axes, (26.4, 13.5), (31, 13.5), (31, 10))
    box(axes, (31, 9), (2, 2), "+")
    chain(axes, (32, 9), [("out", 3, BLUE)], gap=3)
    return sheet


@figure(
    LLAMA,
    """x makes queries through Wq and its adapter, keys through Wk, and values through Wv and its adapter. All
    are split into heads. Queries and keys are rotated. Keys and values join the past ones. Grouped attention,
    merging and Wo give the output.""",
)
def llama_attention() -> Figure:
    sheet, axes = canvas(32, 9)
    split, rotate, join = ("split", 2, GREY), ("rotate", 2.4, GREY), ("join the\npast", 2.8, PURPLE)
    rows = {
        1.5: ("Q", [("Wq with\nAq, Bq", 3.2, GREEN), split, rotate]),
        4.5: ("K", [("Wk", 3.2, GREEN), split, rotate, join]),
        7.5: ("V", [("Wv with\nAv, Bv", 3.2, GREEN), split, join]),
    }
    box(axes, (1.1, 4.5), (1.6, 1.9), "x", BLUE)
    axes.plot([1.9, 2.6, 2.6, 2.6], [4.5, 4.5, 1.5, 7.5], color=INK, linewidth=1)
    for y, (name, items) in rows.items():
        arrow(axes, (chain(axes, (2.6, y), items), y), (18.4, y))
        label(axes, (17.4, y - 0.6), name)
    box(axes, (20.2, 4.5), (3.6, 8), "grouped\nattention")
    chain(axes, (22, 4.5), [("merge", 2.6, GREY), ("Wo", 2, GREEN), ("out", 2.2, BLUE)])
    return sheet


@figure(
    LLAMA,
    """A system turn and a user turn, each between an opening and a closing token, and followed by a line
    break. A third turn is opened for the assistant. The model writes its text and its closing token.""",
)
def chat_template() -> Figure:
    sheet, axes = canvas(32, 8.2)
    turns = [("system", "You are helpful."), ("user", "Hello."), ("assistant", "")]
    for row, (role, content) in enumerate(turns):
        y = 1.3 + 2 * row
        box(axes, (4.5, y), (5, 1.4), "OPEN_TURN", PURPLE)
        if content:
            box(axes, (14.3, y), (14, 1.4), f"{role}\\n{content}", BLUE)
            box(axes, (24.2, y), (5.2, 1.4), "CLOSE_TURN", PURPLE)
            box(axes, (28, y), (1.8, 1.4), "\\n", BLUE)
    box(axes, (9.8, 5.3), (5, 1.4), "assistant\\n", BLUE)
    box(axes, (16.95, 5.3), (8.7, 1.4), "Hello! How can I help?", ORANGE)
    box(axes, (24.2, 5.3), (5.2, 1.4), "CLOSE_TURN", ORANGE)
    label(axes, (19.7, 7), "the model writes these", ORANGE)
    return sheet
