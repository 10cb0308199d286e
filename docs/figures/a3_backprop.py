"""The figures of assignment 3."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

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

Nodes = dict[str, tuple[float, float, str]]
RADIUS = 0.6


def graph(axes: Axes, nodes: Nodes, edges: list[str]) -> None:
    """`nodes` gives each key a place and a text. An edge is "from to", or "from to|above|below"."""
    for x, y, text in nodes.values():
        colour = DATA if text in "abcwxyzfL" else GREY
        axes.add_patch(Circle((x, y), RADIUS, facecolor=FILL[colour], edgecolor=colour))
        label(axes, (x, y), text)
    for edge in edges:
        ends, *texts = edge.split("|")
        start, end = (np.array(nodes[key][:2]) for key in ends.split())
        step = RADIUS * (end - start) / np.linalg.norm(end - start)
        arrow(axes, tuple(start + step), tuple(end - step))
        slant = -np.degrees(np.arctan2(step[1], step[0]))
        for text, side, colour in zip(texts, (0.7, -0.7), (DATA, GRADIENT), strict=False):
            place = (start + end) / 2 + side * np.array([step[1], -step[0]])
            label(axes, tuple(place), text, colour, rotation=slant)


def chain(axes: Axes, y: float, boxes: dict[float, tuple[str, str]], size: Point) -> None:
    """Boxes in a row, by their x, with an arrow from each to the next."""
    for x, (text, colour) in boxes.items():
        box(axes, (x, y), size, text, colour)
    for left, right in itertools.pairwise(boxes):
        arrow(axes, (left + size[0] / 2, y), (right - size[0] / 2, y))


@figure(
    "a3_backprop/backprop",
    """The graph of f = (x + y) z at x = 3, y = 1 and z = -2. Forward, q is 4 and f is -8. Backward, df is 1,
    dq is -2, dz is 4, and dx and dy are both -2.""",
)
def chain_rule_graph() -> Figure:
    sheet, axes = canvas(20, 7)
    nodes: Nodes = {"x": (2, 1, "x"), "y": (2, 4, "y"), "z": (7, 6, "z"), "+": (7, 2.5, "+")}
    nodes |= {"*": (12.5, 4.2, "×"), "f": (18, 4.2, "f")}
    edges = ["x +|3|dx = −2", "y +|1|dy = −2", "+ *|q = 4|dq = −2", "z *|−2|dz = 4", "* f|−8|df = 1"]
    graph(axes, nodes, edges)
    return sheet


@figure(
    "a3_backprop/backprop",
    """The exercise's graph. x and y enter a product, which is added to z. y and z also enter a maximum. The
    sum and the maximum are multiplied to give f.""",
)
def exercise_graph() -> Figure:
    sheet, axes = canvas(20, 6.4)
    nodes: Nodes = {"x": (2, 0.9, "x"), "y": (2, 3.2, "y"), "z": (2, 5.5, "z"), "p": (6, 0.9, "×")}
    nodes |= {"+": (10, 1.6, "+"), "m": (10, 5.2, "max"), "*": (14, 3.4, "×"), "f": (18, 3.4, "f")}
    graph(axes, nodes, ["x p", "y p", "p +", "z +", "y m", "z m", "+ *", "m *", "* f"])
    return sheet


@figure(
    "a3_backprop/backprop",
    """An affine layer's shapes. x is (N, D), W is (D, M), b is (M,) and out is (N, M). Below each is its
    gradient, of the same shape. The backward function gets dout, and returns dx, dW and db.""",
)
def affine_shapes() -> Figure:
    sheet, axes = canvas(22, 9.4)
    arrays = [("x", "(N, D)", 3.6, 3, 5), ("W", "(D, M)", 8.6, 5, 2), ("b", "(M,)", 12.8, 1, 2)]
    for name, shape, x, rows, columns in [*arrays, ("out", "(N, M)", 19, 3, 2)]:
        own = WEIGHTS if name in "Wb" else DATA
        for y, prefix, colour in [(2.7, "", own), (7.4, "d", GRADIENT)]:
            grid(axes, (x - 0.3 * columns, y - 0.3 * rows), np.full((rows, columns), ""), colour, 0.6)
            label(axes, (x, y - 2.1), f"{prefix}{name}  {shape}")
    label(axes, (6.6, 2.7), "×", size=15)
    label(axes, (10.7, 2.7), "+", size=15)
    arrow(axes, (14.3, 2.7), (17.6, 2.7))
    label(axes, (16, 2.2), "forward")
    arrow(axes, (17.6, 7.4), (14.3, 7.4), GRADIENT)
    label(axes, (16, 6.9), "backward", GRADIENT)
    return sheet


@figure(
    "a3_backprop/backprop",
    """A vector-Jacobian product. The row dout, of M entries, times the M by D Jacobian gives the row dx, of D
    entries. One column of the Jacobian makes one entry of dx. An activation's Jacobian is diagonal.""",
)
def jacobian_product() -> Figure:
    sheet, axes = canvas(24, 6.4)
    second = np.arange(4) == 1
    grid(axes, (0.5, 2.6), [""] * 3, GRADIENT, 0.9)
    grid(axes, (4.8, 1.7), np.full((3, 4), ""), np.where(second, PURPLE, INK), 0.9)
    grid(axes, (10, 2.6), [""] * 4, np.where(second, GRADIENT, INK), 0.9)
    label(axes, (4, 3.05), "×", size=15)
    label(axes, (9.2, 3.05), "=", size=15)
    for x, text in [(1.85, "dout  (M,)"), (6.6, "$J$  (M, D)"), (11.8, "dx  (D,)")]:
        label(axes, (x, 5.6), text)
    label(axes, (6.15, 0.9), "how input $d$ moves each output")
    diagonal = np.eye(4, dtype=bool)
    grid(axes, (18, 1.25), np.where(diagonal, r"$\phi'$", "0"), np.where(diagonal, PURPLE, INK), 0.9)
    label(axes, (19.8, 5.6), "$J$ of an activation")
    return sheet


@figure(
    "a3_backprop/backprop",
    """An MLP with the sizes 4, 6, 5 and 3, with a line from every circle to every circle of the next layer.
    W1 is (4, 6), W2 is (6, 5) and W3 is (5, 3). The biases have 6, 5 and 3 entries.""",
)
def mlp_layers() -> Figure:
    sheet, axes = canvas(20, 9)
    sizes, names = [4, 6, 5, 3], ["input", "hidden", "hidden", "logits"]
    heights = [4.2 + 1.05 * (np.arange(size) - (size - 1) / 2) for size in sizes]
    for layer, name in enumerate(names):
        x, colour = 2.5 + 5 * layer, GREY if name == "hidden" else DATA
        label(axes, (x, 0.5), name)
        for y in heights[layer]:
            axes.add_patch(Circle((x, y), 0.38, facecolor=FILL[colour], edgecolor=colour, zorder=3))
        if layer:
            ends = np.reshape(np.meshgrid(heights[layer - 1], heights[layer]), (2, -1))
            axes.plot([x - 5, x], ends, color=WEIGHTS, linewidth=0.5)
            D, M = sizes[layer - 1 : layer + 1]
            label(axes, (x - 2.5, 8.1), f"W{layer}  ({D}, {M})\nb{layer}  ({M},)")
    return sheet


@figure(
    "a3_backprop/backprop",
    """The chain of caches. Forward, X passes through an affine layer, a ReLU and an affine layer to the loss.
    Each leaves a cache for its own backward function, and those run in the opposite order.""",
)
def chain_of_caches() -> Figure:
    sheet, axes = canvas(22, 8.2)
    for x, name, weights in [(4, "affine", "1"), (9.2, "relu", ""), (14.4, "affine", "2")]:
        box(axes, (x, 2), (3.6, 1.1), f"{name}_forward", DATA, fontsize=9)
        box(axes, (x, 4.1), (1.8, 0.8), "cache", fontsize=9)
        box(axes, (x, 6.2), (3.6, 1.1), f"{name}_backward", GRADIENT, fontsize=9)
        arrow(axes, (x, 2.55), (x, 3.7), GREY)
        arrow(axes, (x, 4.5), (x, 5.65), GREY)
        gap = 2.2 if weights == "2" else 1.6
        arrow(axes, (x + 1.8, 2), (x + 1.8 + gap, 2))
        arrow(axes, (x + 1.8 + gap, 6.2), (x + 1.8, 6.2), GRADIENT)
        if weights:
            label(axes, (x, 0.4), f"W{weights}, b{weights}", WEIGHTS)
            arrow(axes, (x, 0.75), (x, 1.45), WEIGHTS)
            label(axes, (x, 7.8), f"dW{weights}, db{weights}", GRADIENT)
            arrow(axes, (x, 6.75), (x, 7.45), GRADIENT)
    label(axes, (0.7, 2), "X")
    arrow(axes, (1.1, 2), (2.2, 2))
    box(axes, (20, 4.1), (3.2, 5.3), "softmax_loss", fontsize=9)
    label(axes, (17.3, 1.5), "scores", fontsize=9)
    label(axes, (17.3, 6.7), "dscores", GRADIENT, fontsize=9)
    return sheet


@figure(
    "a3_backprop/keras_mlp",
    """The softmax must be applied exactly once. Either the model ends in logits and the loss has from_logits
    set to True, or the model ends in a softmax and from_logits is False.""",
)
def from_logits() -> Figure:
    sheet, axes = canvas(22, 6)
    for y, border, setting in [(1.8, 6.2, True), (4.7, 11, False)]:
        steps = {3.8: ("Dense(K)", WEIGHTS), 8.6: ("softmax", PURPLE), 13.4: (r"$-\log p_y$", GRADIENT)}
        chain(axes, y, steps, (3, 1.1))
        axes.plot([border, border], [y - 1.3, y + 0.8], color=GREY, linestyle="--", linewidth=1)
        label(axes, (border - 0.3, y - 1.05), "the model", GREY, ha="right")
        label(axes, (border + 0.3, y - 1.05), "the loss", GREY, ha="left")
        label(axes, (16, y), f"from_logits={setting}", ha="left", family="monospace")
    return sheet


@figure(
    "a3_backprop/keras_mlp",
    """One training step. On the tape, the model and the loss function run. After it, the tape gives the
    gradients, and the optimizer changes the model's weights.""",
)
def training_step() -> Figure:
    sheet, axes = canvas(22, 5.6)
    box(axes, (5.7, 2), (10, 3.2))
    label(axes, (5.7, 1), "recorded on the tape", GREY)
    steps = {3.2: ("model", DATA), 8.2: ("loss", DATA), 13.8: ("gradients", GRADIENT)}
    chain(axes, 2.4, steps | {19: ("optimizer", WEIGHTS)}, (3.4, 1.2))
    axes.plot([19, 19, 3.2], [3, 4.5, 4.5], color=WEIGHTS, linewidth=1)
    arrow(axes, (3.2, 4.5), (3.2, 3), WEIGHTS)
    label(axes, (11, 5), "new weights", WEIGHTS)
    return sheet


@figure(
    "a3_backprop/autodiff",
    """A column of shape (3, 1) is broadcast to the shape (2, 3, 4). Its axis of size 1 is stretched to 4, and
    a new axis of size 2 is put in front. Its gradient has to come back to the shape (3, 1).""",
)
def stretched_input() -> Figure:
    sheet, axes = canvas(22, 6.6)
    letters, colours = np.array([["p"], ["q"], ["r"]]), [[DATA], [WEIGHTS], [PURPLE]]
    for left, width in [(1, 1), (5.6, 4), (13.6, 4), (17.6, 4)]:
        grid(axes, (left, 1.3), letters.repeat(width, axis=1), colours, 0.9)
    for x, shape in [(1.45, "(3, 1)"), (7.4, "(3, 4)"), (17.4, "(2, 3, 4)")]:
        label(axes, (x, 0.7), shape)
    for start, end, text in [(2.3, 5.2, "stretch"), (9.6, 13.2, "a new axis")]:
        arrow(axes, (start, 2.65), (end, 2.65))
        label(axes, ((start + end) / 2, 2.1), text)
    arrow(axes, (14, 5.4), (4.8, 5.4), GRADIENT)
    label(axes, (9.4, 4.9), "?", GRADIENT, size=13)
    label(axes, (17.4, 5.4), "a gradient of (2, 3, 4)", GRADIENT)
    label(axes, (2.2, 5.4), "one of (3, 1)", GRADIENT)
    return sheet


@figure(
    "a3_backprop/autodiff",
    """The record of a small loss. The loss is a sum, and points to its parent, a product. That points twice
    to another product, whose parents are the parameter w and a constant. Both of those are leaves.""",
)
def recorded_graph() -> Figure:
    sheet, axes = canvas(22, 7)
    code = "product = w * X;  loss = (product * product).sum()"
    label(axes, (13.5, 0.8), code, family="monospace", fontsize=9)
    box(axes, (2.2, 1.9), (3.6, 1.7), "w\nrequires a gradient", WEIGHTS, fontsize=8.5)
    box(axes, (2.2, 5.3), (3.6, 1.7), "X\na constant", fontsize=8.5)
    for x, name, op in [(8, "product", "multiply"), (13.8, "(no name)", "multiply"), (19.6, "loss", "sum")]:
        box(axes, (x, 3.6), (3.6, 2.1), f"{name}\nwith the backward\nof {op}_op", DATA, fontsize=8.5)
    for start, end in [((6.2, 3.2), (4, 2.1)), ((6.2, 4), (4, 5.1)), ((17.8, 3.6), (15.6, 3.6))]:
        arrow(axes, start, end)
    for y in (3.2, 4):
        arrow(axes, (12, y), (9.8, y))
    label(axes, (13.5, 6.2), "Each arrow leads from a tensor to one of its parents.", GREY)
    return sheet


@figure(
    "a3_backprop/autodiff",
    """A fork. x makes a, a makes b, and c is made from both a and b. The only topological order is x, a, b,
    c, L. Going back from c, a is met at once, but has to wait for the gradient that comes through b.""",
)
def waiting_at_a_fork() -> Figure:
    sheet, axes = canvas(20, 5.6)
    nodes: Nodes = {"x": (1.5, 3.6, "x"), "a": (5.5, 3.6, "a"), "b": (10, 1, "b")}
    nodes |= {"c": (14.5, 3.6, "c"), "L": (18.5, 3.6, "L")}
    graph(axes, nodes, ["x a", "a b||one share", "b c", "a c||another share", "c L"])
    label(axes, (5.5, 5), "waits for both", GRADIENT)
    return sheet
