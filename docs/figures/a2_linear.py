"""The figures of assignment 2."""

import numpy as np
from matplotlib.figure import Figure

from docs.figures.style import (
    BLUE,
    DATA,
    FILL,
    GREEN,
    GREY,
    INK,
    ORANGE,
    WEIGHTS,
    arrow,
    box,
    canvas,
    figure,
    grid,
    label,
    panels,
)


@figure(
    "a2_linear/linear",
    """X, of shape (N, D), times W, of shape (D, K), gives the scores, of shape (N, K). Row i of X and column
    k of W make one score. The last column of X holds ones, and the last row of W the biases.""",
)
def linear_shapes() -> Figure:
    sheet, axes = canvas(22, 8)
    rows, columns = np.arange(4)[:, None], np.arange(3)
    grid(axes, (2.6, 2), [["", "", "", "", 1]] * 4, np.where(rows == 1, DATA, INK))
    grid(
        axes, (9.8, 1.5), [[""] * 3] * 4 + [["$b_0$", "$b_1$", "$b_2$"]], np.where(columns == 2, WEIGHTS, INK)
    )
    scores = np.where((rows == 1) & (columns == 2), "$s_{ik}$", "")
    grid(axes, (15.6, 2), scores, np.where(scores == "", INK, ORANGE))
    for at, text in [((5.1, 7.3), "X  (N, D)"), ((11.3, 7.3), "W  (D, K)"), ((17.1, 7.3), "scores  (N, K)")]:
        label(axes, at, text)
    label(axes, (8.7, 4), "×", size=15)
    label(axes, (14.2, 4), "=", size=15)
    label(axes, (2.4, 3.5), "example $i$", DATA, ha="right")
    label(axes, (12.3, 0.9), "class $k$", WEIGHTS)
    return sheet


@figure(
    "a2_linear/linear",
    """The scores of four classes: 3 for the true class, then 3.5, 2.4 and 0.8. A line lies one margin below
    the true score, at 2. The wrong classes stand above it by 1.5 and 0.4, and the last stays below.""",
)
def hinge_margin() -> Figure:
    sheet, axes = panels(1, 2.7)
    names = ["class 0 (true)", "class 1", "class 2", "class 3"]
    colours = [GREEN, GREY, GREY, GREY]
    axes.bar(names, [3, 3.5, 2.4, 0.8], 0.6, color=[FILL[each] for each in colours], edgecolor=colours)
    charged = axes.bar([1, 2], [1.5, 0.4], 0.6, bottom=2, color=FILL[ORANGE], edgecolor=ORANGE)
    axes.bar_label(charged, ["violation 1.5", "violation 0.4"], label_type="center")
    axes.axhline(2, color=INK, linestyle="--", linewidth=1)
    label(axes, (3, 2.2), "true score − Δ")
    arrow(axes, (0, 2), (0, 3), arrowstyle="<|-|>")
    label(axes, (0.05, 2.5), "Δ = 1", ha="left")
    axes.set(ylabel="score", yticks=range(4))
    return sheet


@figure(
    "a2_linear/linear",
    """From logits to a loss. The logits 2, 1 and 0 become 7.39, 2.72 and 1 by the exponential, and the
    probabilities 0.67, 0.24 and 0.09 on dividing by their sum. The second is true: the loss is 1.41.""",
)
def logits_to_loss() -> Figure:
    sheet, axes = canvas(22, 6.2)
    logits = np.array([2.0, 1.0, 0.0])
    p = np.exp(logits) / np.exp(logits).sum()
    stages = {"logits $s$": logits, "positive": np.exp(logits), "probabilities $p$": p}
    for left, (name, values) in zip((2.8, 7.6, 12.8), stages.items(), strict=True):
        grid(axes, (left, 1.4), [[f"{value:.2f}"] for value in values], [[BLUE], [GREEN], [BLUE]], 1.45)
        label(axes, (left + 0.72, 0.7), name)
    label(axes, (2.6, 3.6), "true class", GREEN, ha="right")
    for start, end, text in [(4.5, 7.3, "exp"), (9.3, 12.5, "÷ their sum"), (14.5, 18.4, r"$-\log p_y$")]:
        arrow(axes, (start, 3.6), (end, 3.6))
        label(axes, ((start + end) / 2, 3), text)
    box(axes, (19.8, 3.6), (2.3, 1.45), f"{-np.log(p[1]):.2f}", ORANGE)
    label(axes, (19.8, 0.7), "loss $L$")
    return sheet


@figure(
    "a2_linear/many_labels",
    """The same four logits, two of them high, through a softmax and through four sigmoids. The softmax shares
    a total of 1 between coat and bag. The sigmoids give each of the two a probability above 0.9.""",
)
def softmax_or_sigmoids() -> Figure:
    sheet, plots = panels(3, 2.2)
    logits = np.array([3.0, -2.0, 2.8, -3.0])
    heights = {
        "logits": logits,
        "one softmax": np.exp(logits) / np.exp(logits).sum(),
        "a sigmoid for each": 1 / (1 + np.exp(-logits)),
    }
    for axes, (title, values) in zip(plots, heights.items(), strict=True):
        axes.bar(["coat", "dress", "bag", "boot"], values, color=FILL[BLUE], edgecolor=BLUE)
        axes.set(title=title, ylim=(-3.5, 3.5) if title == "logits" else (0, 1))
    return sheet


@figure(
    "a2_linear/many_labels",
    """A tree with three classes. Node 0 leads left to class 0 and right to node 1, which leads left to
    class 1 and right to class 2. In its two tables, the row of class 0 is padded with a 0.""",
)
def path_through_a_tree() -> Figure:
    sheet, axes = canvas(22, 7.4)
    places = {"node 0": (4.5, 1), "class 0": (1.8, 3.7), "node 1": (7.2, 3.7)}
    places |= {"class 1": (4.5, 6.4), "class 2": (9.9, 6.4)}
    for name, place in places.items():
        box(axes, place, (2.2, 1), name, GREY if "node" in name else BLUE)
    turns = [(0, -1, GREY), (0, 1, ORANGE), (1, -1, ORANGE), (1, 1, GREY)]
    for node, turn, colour in turns:
        x, y = places[f"node {node}"]
        arrow(axes, (x + 0.5 * turn, y + 0.5), (x + 2.2 * turn, y + 2.2), colour)
        label(axes, (x + 2.5 * turn, y + 1.1), rf"$\sigma({'-' * (turn < 0)}s_{node})$", colour)
    colours = [[INK, GREY], [ORANGE, ORANGE], [INK, INK]]
    tables = {"nodes": [[0, 0], [0, 1], [0, 1]], "turns": [["−1", 0], ["+1", "−1"], ["+1", "+1"]]}
    for left, (name, table) in zip((15, 18.4), tables.items(), strict=True):
        grid(axes, (left, 1.5), table, colours, 1.1)
        label(axes, (left + 1.1, 0.9), name)
    for k in range(3):
        label(axes, (14.7, 2.05 + 1.1 * k), f"class {k}", ha="right")
    label(axes, (17.2, 6), r"$p_1 = \sigma(s_0)\,\sigma(-s_1)$;  grey is padding")
    return sheet
