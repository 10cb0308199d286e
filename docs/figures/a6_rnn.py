"""The figures of rnn.ipynb, text.ipynb and keras_text.ipynb."""

import itertools

import numpy as np
from matplotlib.figure import Figure

from docs.figures.style import (
    DATA,
    GRADIENT,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    WEIGHTS,
    arrow,
    box,
    canvas,
    figure,
    grid,
    label,
)

RNN = "a6_rnn/rnn"


@figure(
    RNN,
    """An RNN unrolled over the letters P, e, r, s. Each state is made from its input through Wx and from the
    previous state through Wh, and goes on to the next state and up to a loss on the next letter.""",
)
def unrolled_rnn() -> Figure:
    sheet, axes = canvas(20, 6.6)
    box(axes, (1.3, 3.3), (1.6, 1.2), "$h_0$")
    for t, (seen, target) in enumerate(zip("Pers", "ersu", strict=True), 1):
        x = 1.3 + 4.2 * t
        box(axes, (x, 3.3), (1.6, 1.2), f"$h_{t}$", DATA)
        label(axes, (x, 6), f"$x_{t}$: '{seen}'")
        label(axes, (x, 0.6), f"loss on '{target}'")
        arrow(axes, (x, 5.5), (x, 3.9))
        arrow(axes, (x, 2.7), (x, 1.1))
        arrow(axes, (x - 3.4, 3.3), (x - 0.8, 3.3))
        label(axes, (x - 2.1, 2.85), "$W_h$", WEIGHTS, size=11)
        label(axes, (x - 0.6, 4.8), "$W_x$", WEIGHTS, size=11)
    return sheet


def _lstm_step(backward: bool) -> Figure:
    sheet, axes = canvas(20, 8.4)
    gates = {"keep": (5.5, 1.2, "×"), "add": (10.5, 1.2, "+"), "write": (10.5, 3.1, "×")}
    gates |= {"squash": (15.5, 3.1, "tanh"), "show": (15.5, 5, "×")}
    blocks = {
        "f": (5.5, 5, "f"),
        "i": (8, 5, "i"),
        "g": (10.5, 5, "g"),
        "o": (13, 5, "o"),
        "a": (9.25, 7.5, "a"),
    }
    names = (
        ("dc", "dc_next", "dh_next", "dx, dh")
        if backward
        else ("$c_{t-1}$", "$c_t$", "$h_t$", "$x_t, h_{t-1}$")
    )
    ends = dict(zip(("old", "new", "h", "in"), [(1.4, 1.2), (18.7, 1.2), (18.7, 5), (1.4, 7.5)], strict=True))
    at = {name: place[:2] for name, place in (gates | blocks).items()} | ends | {"fork": (15.5, 1.2)}
    for name, (x, y, text) in (gates | blocks).items():
        box(axes, (x, y), (1.3, 0.9), text, DATA if name in blocks else GREY)
    for place, text in zip(ends.values(), names, strict=True):
        label(axes, place, text, GRADIENT if backward else INK, size=10 if backward else 12)
    cell_path = "old-keep-add-fork-new"
    for route in [cell_path, "in-a-f-keep", "a-i-write", "a-g-write-add", "a-o-show", "fork-squash-show-h"]:
        colour = GRADIENT if backward else GREEN if route == cell_path else INK
        for pair in itertools.pairwise(route.split("-")):
            start, end = pair[::-1] if backward else pair
            upright, level = np.equal(at[start], at[end])
            gaps = [
                2 if name == "fork" else 30 if name in ends else 14 if upright else 19 if level else 23
                for name in (start, end)
            ]
            width = 2.4 if route == cell_path else 1
            arrow(axes, at[start], at[end], colour, shrinkA=gaps[0], shrinkB=gaps[1], linewidth=width)
    axes.plot(*at["fork"], "o", color=GRADIENT if backward else GREEN)
    if backward:
        label(axes, (15.5, 0.4), "two gradients meet", GRADIENT)
        label(axes, (14.3, 7.5), "four blocks, joined in\nthe order i, f, g, o", GRADIENT)
    else:
        label(axes, (8, 0.35), "the cell's path: one product and one sum", GREEN)
    return sheet


@figure(
    RNN,
    """One LSTM step. The input and the old state give a, which is cut into f, i, g and o. The old cell is
    multiplied by f, and i times g is added, which gives the new cell. Its tanh, times o, is the new
    state.""",
)
def lstm_step_forward() -> Figure:
    return _lstm_step(backward=False)


@figure(
    RNN,
    """The same LSTM step with every arrow reversed. dc_next and the gradient from dh_next meet at the new
    cell. From there the gradient goes to the old cell and to f, i and g. That of o comes from dh_next. The
    four are joined into the gradient of a, which gives dx and dh.""",
)
def lstm_step_backward() -> Figure:
    return _lstm_step(backward=True)


@figure(
    RNN,
    """A batch of three sequences, of lengths 5, 3 and 2, padded to 5 steps. Flipping the time axis puts the
    padding first. Reversing within each length leaves the padding at the end.""",
)
def reversing_padded_sequences() -> Figure:
    sheet, axes = canvas(21, 5.4)
    rows = ["abcde", "fgh", "ij"]
    versions = {
        "a padded batch": [row.ljust(5, "·") for row in rows],
        "flipped: wrong": [row[::-1].rjust(5, "·") for row in rows],
        "reversed within each length": [row[::-1].ljust(5, "·") for row in rows],
    }
    for index, (name, version) in enumerate(versions.items()):
        x, letters = 1 + 7 * index, np.array([list(row) for row in version])
        grid(axes, (x, 1.1), letters, np.where(letters == "·", GREY, ORANGE if "wrong" in name else DATA))
        label(axes, (x + 2.5, 0.55), name)
        arrow(axes, (x, 4.5), (x + 5, 4.5), GREY)
        label(axes, (x + 2.5, 4.95), "the LSTM reads this way", GREY)
    return sheet


@figure(
    RNN,
    """Three windows of text, in two ways. In truncated backpropagation the state runs on from window to
    window while the gradient stops at each border. With independent windows the state starts from zero in
    each, and both stop at the borders.""",
)
def windows_against_truncation() -> Figure:
    sheet, axes = canvas(21, 6)
    for y, name, carried in [
        (1.5, "truncated\nbackpropagation", True),
        (4.5, "independent\nwindows (ours)", False),
    ]:
        label(axes, (2.1, y), name)
        texts = ["Anne ", "was n", "ot in"] if carried else ["Anne ", "ptain", "e roo"]
        for index, text in enumerate(texts):
            x = 4.8 + 5 * index
            grid(axes, (x, y - 0.4), list(text), GREY, cell=0.8)
            arrow(axes, (x + 4, y + 0.75), (x, y + 0.75), GRADIENT)
            if not carried:
                arrow(axes, (x + 0.3, y - 0.75), (x + 4, y - 0.75), DATA)
            if not (carried and index):
                label(axes, (x, y - 0.75), "0", DATA)
        if carried:
            arrow(axes, (5.1, y - 0.75), (18.8, y - 0.75), DATA)
        label(axes, (19, y - 0.75), "state", DATA, ha="left")
        label(axes, (19, y + 0.75), "gradient", GRADIENT, ha="left")
    return sheet


@figure(
    "a6_rnn/text",
    """Two rounds of byte-pair encoding on the words sing, seen 5 times, ring, 3 times, and tin, twice. The
    pair i, n occurs 10 times and is merged first. Then the pair in, g occurs 8 times and is merged.""",
)
def two_merges() -> Figure:
    sheet, axes = canvas(22, 5.2)
    rounds = [
        ("i + n occurs 10 times", ["s i n g", "r i n g", "t i n"], {"i", "n"}),
        ("in + g occurs 8 times", ["s in g", "r in g", "t in"], {"in", "g"}),
        ("after two merges", ["s ing", "r ing", "t in"], set()),
    ]
    for row, count in enumerate((5, 3, 2)):
        label(axes, (1.2, 1.8 + 1.25 * row), f"{count} ×")
    for index, (title, words, pair) in enumerate(rounds):
        x = 2.4 + 7.2 * index
        label(axes, (x, 0.6), title, ORANGE if pair else INK, ha="left")
        for row, symbols in enumerate(map(str.split, words)):
            colours = [ORANGE if symbol in pair and pair <= set(symbols) else DATA for symbol in symbols]
            grid(axes, (x, 1.25 + 1.25 * row), symbols, colours, cell=1.1)
        if index:
            arrow(axes, (x - 2.4, 3.05), (x - 0.5, 3.05))
    return sheet


@figure(
    "a6_rnn/text",
    """The document "the plot, the end" as four one-hot rows over a vocabulary of five tokens. Summing them
    gives its bag of words, with a 2 for the and a 1 each for plot and end.""",
)
def summing_one_hot_rows() -> Figure:
    sheet, axes = canvas(24, 6.6)
    vocabulary, document = ["<unk>", "the", "film", "plot", "end"], ["the", "plot", "the", "end"]
    rows = np.array([[int(token == entry) for entry in vocabulary] for token in document])
    for x, y, values in [(3, 1, rows), (15.5, 3, rows.sum(axis=0, keepdims=True))]:
        grid(axes, (x, y), values, np.where(values > 0, DATA, INK), cell=1.3)
        for column, entry in enumerate(vocabulary):
            label(axes, (x + 1.3 * column + 0.65, y - 0.45), entry, size=8)
    for row, token in enumerate(document):
        label(axes, (2.7, 1.65 + 1.3 * row), token, ha="right")
    arrow(axes, (10.2, 3.65), (14.8, 3.65))
    label(axes, (12.5, 3.1), "sum the rows")
    label(axes, (18.75, 5), "the bag of words: (V,)")
    return sheet


@figure(
    "a6_rnn/keras_text",
    """A sentence of three words and two padding ids is embedded. One LSTM reads the words from left to right
    and another from right to left, both skipping the padding. Their final states, at the last and at the
    first word, are joined and go to the dense layer.""",
)
def masked_bidirectional_lstm() -> Figure:
    sheet, axes = canvas(22, 7.4)
    for y, name in [(6.7, "tokens"), (5.2, "Embedding"), (3.7, "left to right"), (2.2, "right to left")]:
        label(axes, (0.3, y), name, GREY, ha="left")
    for t, word in enumerate(["not", "very", "funny", "id 0", "id 0"]):
        x, real = 5 + 2.6 * t, t < 3
        label(axes, (x, 6.7), word, INK if real else GREY)
        arrow(axes, (x, 6.3), (x, 5.65), INK if real else GREY)
        box(axes, (x, 5.2), (1.6, 0.9), "D", WEIGHTS if real else GREY)
        for y, last in [(3.7, 2), (2.2, 0)]:
            box(
                axes,
                (x, y),
                (1.6, 0.9),
                "H" if real else "skip",
                PURPLE if t == last else DATA if real else INK,
            )
        if t < 2:
            arrow(axes, (x + 0.8, 3.7), (x + 1.8, 3.7), DATA)
            arrow(axes, (x + 1.8, 2.2), (x + 0.8, 2.2), DATA)
    axes.plot([5, 5, 19.5], [1.75, 0.9, 0.9], color=PURPLE)
    arrow(axes, (19.5, 0.9), (19.5, 2.35), PURPLE)
    axes.plot([10.6, 10.6, 17], [3.25, 2.95, 2.95], color=PURPLE)
    arrow(axes, (17, 2.95), (17.7, 2.95), PURPLE)
    box(axes, (19.5, 2.95), (3.6, 1.2), "final states: 2H", PURPLE)
    arrow(axes, (19.5, 3.55), (19.5, 4.7))
    box(axes, (19.5, 5.2), (3.6, 1), "Dense: 2", WEIGHTS)
    return sheet
