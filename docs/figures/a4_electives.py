"""The figures of assignment 4's electives."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from docs.figures.style import (
    BLUE,
    DATA,
    FILL,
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
    panels,
)


@figure(
    "a4_training/data",
    """A shift as padding and cropping. A 3 by 3 image is surrounded by zeros, and a 3 by 3 window is cut out
    one row above it. In the result the picture has moved one row down, with zeros in the top row.""",
)
def shift_by_cropping() -> Figure:
    sheet, axes = canvas(22, 6.8)
    image = np.arange(1, 10).reshape(3, 3)
    padded = np.pad(image, 1)
    for x, y, values, name in [(1, 2.3, image, "image"), (8.5, 1.3, padded, "padded, with a window"),
                               (18, 2.3, padded[:3, 1:4], "moved one row down")]:  # fmt: skip
        grid(axes, (x, y), values, np.where(values > 0, DATA, GREY))
        label(axes, (x + len(values) / 2, 0.6), name)
    axes.add_patch(Rectangle((9.5, 1.3), 3, 3, fill=False, edgecolor=ORANGE, linewidth=2.5))
    for start, text in [(4.6, "pad"), (14.1, "crop")]:
        arrow(axes, (start, 3.8), (start + 3.3, 3.8))
        label(axes, (start + 1.6, 3.3), text)
    return sheet


@figure(
    "a4_training/data",
    """Warping backwards. An output pixel q is traced back to a point of the input that lies between four
    pixel centres. Its value is a blend of those four, in which the nearer ones count more.""",
)
def warping_backwards() -> Figure:
    sheet, axes = canvas(20, 7.2)
    blank = np.full((4, 4), "")
    near, chosen = np.full((4, 4), INK), np.full((4, 4), INK)
    near[1:3, 1:3], chosen[1, 2] = DATA, ORANGE
    grid(axes, (2, 1), blank, near, cell=1.3)
    grid(axes, (12.8, 1), blank, chosen, cell=1.3)
    source = (2 + 1.3 * 2, 1 + 1.3 * 1.75)
    for row, size in [(1, 8), (2, 4.6)]:
        for column in (1, 2):
            centre = (2 + 1.3 * (column + 0.5), 1 + 1.3 * (row + 0.5))
            axes.plot(*zip(source, centre, strict=True), color=DATA, linewidth=0.8)
            axes.plot(*centre, "o", color=DATA, markersize=size)
    axes.plot(*source, "o", color=ORANGE)
    label(axes, (16.2, 2.95), "q", ORANGE, size=13)
    arrow(axes, (15.8, 2.8), (source[0] + 0.05, source[1] - 0.1), ORANGE, bend=0.22)
    label(axes, (10, 2.6), "where did it\ncome from?", ORANGE)
    label(axes, (4.6, 0.5), "input")
    label(axes, (15.4, 0.5), "output")
    label(axes, (4.6, 6.7), "blend the four pixels around source(q)", DATA)
    label(axes, (15.4, 6.7), "every pixel gets exactly one value")
    return sheet


@figure(
    "a4_training/generalization",
    """Left: the L2 penalty is a parabola that is flat at zero, and the L1 penalty is a V. Right: L2's pull on
    a weight fades to nothing near zero, while L1's keeps its size and only changes sign.""",
)
def l1_against_l2() -> Figure:
    sheet, (left, right) = panels(2, 2.4)
    w = np.linspace(-1.3, 1.3, 261)
    left.plot(w, w**2, color=BLUE, label="L2")
    left.plot(w, np.abs(w), color=ORANGE, label="L1")
    right.plot(w, 2 * w, color=BLUE)
    right.plot(w, np.where(np.abs(w) > 1e-3, np.sign(w), np.nan), color=ORANGE)
    right.axhline(0, color=GREY, linewidth=0.6)
    left.set(title="the penalty", xlabel="weight", xticks=[-1, 0, 1], yticks=[0, 1])
    right.set(title="its gradient: the pull towards zero", xlabel="weight", xticks=[-1, 0, 1])
    left.legend()
    return sheet


@figure(
    "a4_training/generalization",
    """Four inputs joined to three outputs. Dropout removes one input with all three of its weights.
    DropConnect removes scattered single weights, and keeps every input.""",
)
def units_or_weights_dropped() -> Figure:
    sheet, axes = canvas(20, 6)
    masks = {
        "dropout drops units": [[1, 1, 1], [0, 0, 0], [1, 1, 1], [1, 1, 1]],
        "DropConnect drops weights": [[1, 0, 1], [1, 1, 1], [0, 1, 1], [1, 1, 0]],
    }
    for x, (name, mask) in zip((1, 11), masks.items(), strict=True):
        label(axes, (x + 4, 0.5), name)
        for (d, k), kept in np.ndenumerate(mask):
            style = {"color": WEIGHTS} if kept else {"color": GREY, "linestyle": ":", "linewidth": 0.8}
            axes.plot([x, x + 3.6], [1.6 + 1.2 * d, 2.2 + 1.2 * k], **style)
        for d, row in enumerate(mask):
            axes.plot(x, 1.6 + 1.2 * d, "o", color=DATA, mfc=FILL[DATA if any(row) else INK], markersize=14)
        axes.plot([x + 3.6] * 3, 2.2 + 1.2 * np.arange(3), "o", color=DATA, mfc=FILL[DATA], markersize=14)
        grid(axes, (x + 5, 1.4), mask, np.where(mask, WEIGHTS, INK), cell=0.9)
        label(axes, (x + 6.35, 5.5), "mask")
    return sheet


@figure(
    "a4_training/second_order",
    """A loss with two valleys, and the parabola that matches it at one point. Where the loss curves up, the
    parabola's flat point is near the minimum. Where it curves down, the flat point is a peak, and Newton's
    step goes uphill.""",
)
def newtons_parabola() -> Figure:
    sheet, pair = panels(2, 2.6, sharey=True)
    loss = np.polynomial.Polynomial([1, 0, -2, 0, 1])
    w = np.linspace(-0.8, 1.7, 200)
    titles = ("positive curvature: towards the minimum", "negative curvature: uphill")
    for axes, at, title in zip(pair, (1.45, 0.4), titles, strict=True):
        model = np.polynomial.Polynomial([loss(at), loss.deriv()(at), loss.deriv(2)(at) / 2])
        step = -loss.deriv()(at) / loss.deriv(2)(at)
        axes.plot(w, loss(w), color=BLUE, label="the loss")
        axes.plot(w, model(w - at), "--", color=GREEN, label="its quadratic model")
        axes.plot([at, at + step], [loss(at), model(step)], "o", color=INK)
        arrow(axes, (at, loss(at)), (at + step, model(step)), ORANGE, bend=0.5, shrinkA=4, shrinkB=4)
        axes.set(ylim=(-0.2, 2.4), xticks=[], yticks=[], xlabel="w")
        axes.set_title(title, size=10)
    pair[0].legend(loc="upper left")
    return sheet


@figure(
    "a4_training/keras_training",
    """Where each trick acts in fit. The initializer acts once. Then for every batch: the forward pass, with
    augmentation, batch norm and dropout; the loss, with regularizers; the update, with the schedule; and
    constraints. After every epoch come validation and the callbacks.""",
)
def where_tricks_act() -> Figure:
    sheet, axes = canvas(24, 6.8)
    stages = [
        ("build", "initializer", GREY),
        ("forward", "augmentation,\nbatch norm,\ndropout", DATA),
        ("loss", "regularizer", DATA),
        ("update", "schedule", DATA),
        ("repair", "constraint", DATA),
        ("validate", "callbacks", PURPLE),
    ]
    for index, (stage, trick, colour) in enumerate(stages):
        x = 2 + 4 * index
        box(axes, (x, 3.6), (2.9, 1.3), stage, colour)
        label(axes, (x, 4.6), trick, GREEN, va="top")
        if index:
            arrow(axes, (x - 2.55, 3.6), (x - 1.45, 3.6))
    for end, start, height, text, colour in [
        (6.4, 18, 2, "every batch", DATA),
        (5.6, 22, 0.9, "every epoch", PURPLE),
    ]:
        axes.plot([start, start, end], [2.95, height, height], color=colour, linewidth=1)
        arrow(axes, (end, height), (end, 2.95), colour)
        label(axes, (12, height - 0.4), text, colour)
    return sheet
