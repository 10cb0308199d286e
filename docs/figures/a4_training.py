"""The figures of assignment 4's core notebook and its clinic."""

import numpy as np
from matplotlib.figure import Figure

from docs.figures.style import (
    BLUE,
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
    label,
    panels,
)

TRAINING = "a4_training/training"


@figure(
    TRAINING,
    """Two steps from the same point on the contours of a bowl. Momentum adds the velocity and the gradient
    step measured at the start, and overshoots. Nesterov measures the gradient step where the velocity lands,
    where it points back, and so ends nearer the minimum.""",
)
def momentum_against_nesterov() -> Figure:
    sheet, pair = panels(2, 2.7)
    start, carried, curvature = np.array([-2.2, -1.0]), np.array([2.6, 1.9]), np.array([0.4, 0.8])
    across, up = np.meshgrid(np.linspace(-3, 2.6, 80), np.linspace(-1.5, 2.1, 80))
    ahead = start + carried
    for axes, name, measured in zip(pair, ("Momentum", "Nesterov"), (start, ahead), strict=True):
        end = ahead - curvature * measured
        axes.contour(across, up, np.sqrt(across**2 + 2 * up**2), 8, colors="0.87", linewidths=0.8)
        arrow(axes, tuple(start), tuple(ahead), BLUE)
        arrow(axes, tuple(ahead), tuple(end), GRADIENT)
        arrow(axes, tuple(start), tuple(end), INK, linestyle="--")
        axes.plot(*measured, "o", color=GRADIENT)
        axes.plot(0, 0, "+", color=INK)
        label(axes, (0.15, -0.25), "minimum", GREY, ha="left")
        label(axes, (-1.5, 0.2) if name == "Nesterov" else (-0.75, -0.3), r"$\mu v$", BLUE)
        label(axes, (measured[0] - 0.3, measured[1] + (0.3 if name == "Nesterov" else -0.3)),
              "gradient measured here", GRADIENT, ha="center" if name == "Nesterov" else "left")  # fmt: skip
        label(axes, (end[0] + 0.12, end[1] + 0.05), "new position", ha="left")
        axes.set(title=name, xlim=(-3, 2.9))
        axes.set_axis_off()
    return sheet


@figure(
    TRAINING,
    """Loss against step for four learning rates. The lowest falls slowly. A good one falls far. A high one
    falls at once and then jitters on a high floor. The highest climbs off the chart.""",
)
def learning_curves_by_rate() -> Figure:
    sheet, axes = panels(1, 2.9)
    curvature = np.geomspace(0.15, 1, 40)
    for name, lr, colour, height in [
        ("too low: slow", 0.006, BLUE, 0.045),
        ("good: falls far", 0.06, GREEN, 0.0015),
        ("high: quick, then a floor", 0.7, ORANGE, 0.02),
        ("too high: diverges", 2.03, PURPLE, 0),
    ]:
        rng, w, losses = np.random.default_rng(0), np.ones(40), []
        for _ in range(300):
            losses.append(np.mean(curvature * w**2) / 2)
            w -= lr * (curvature * w + 0.3 * rng.normal(size=40))
        axes.plot(losses, color=colour, linewidth=1.2)
        label(axes, (304, height) if height else (45, 0.9), name, colour, ha="left")
    axes.set(yscale="log", ylim=(5e-4, 2), xlim=(0, 400), xticks=[0, 100, 200, 300])
    axes.set(xlabel="step of SGD in a bowl, with noisy gradients", ylabel="loss")
    return sheet


@figure(
    TRAINING,
    """Batch norm as a graph. x goes to a mean gate and, with that mean, to a subtraction that gives u. u goes
    to a mean of squares, var, then to a root, sigma, and with sigma to a division that gives x hat. That is
    scaled by gamma and shifted by beta to give out.""",
)
def batch_norm_graph() -> Figure:
    sheet, axes = canvas(20, 6.6)
    for x, text in [(4.6, "−"), (14, "÷"), (17.2, "scale,\nshift")]:
        box(axes, (x, 2.4), (1.6, 1.3), text, DATA)
    for x, width, text in [
        (3.2, 1.9, "average"),
        (8.2, 2.2, "average\nof squares"),
        (11.8, 2, "add ε,\nroot"),
    ]:
        box(axes, (x, 4.7), (width, 1.3), text)
    for start, end, text in [(0.4, 3.8, "$x_i$"), (5.4, 13.2, "$u_i$"), (14.8, 16.4, r"$\hat x_i$")]:
        arrow(axes, (start, 2.4), (end, 2.4), DATA, linewidth=2.2)
        label(axes, (start + 0.6, 1.9), text, DATA, size=12)
    arrow(axes, (18, 2.4), (19.7, 2.4), DATA, linewidth=2.2)
    label(axes, (18.9, 1.9), "out$_i$", DATA, size=11)
    for x in (1.4, 6.2):
        axes.plot([x, x], [2.4, 4.7], color=DATA, linewidth=2.2)
        axes.plot(x, 2.4, "o", color=DATA)
        arrow(axes, (x, 4.7), (x + 0.87, 4.7), DATA, linewidth=2.2)
    for start, x, text in [(4.15, 4.6, "mean"), (12.8, 14, "σ")]:
        axes.plot([start, x], [4.7, 4.7], color=INK, linewidth=1)
        arrow(axes, (x, 4.7), (x, 3.05))
        label(axes, (x + 0.15, 3.8), text, ha="left")
    arrow(axes, (9.3, 4.7), (10.8, 4.7))
    label(axes, (10, 4.3), "var")
    arrow(axes, (17.2, 4.3), (17.2, 3.05), WEIGHTS)
    label(axes, (17.2, 4.7), "γ, β", WEIGHTS, size=12)
    arrow(axes, (19, 0.8), (1, 0.8), GRADIENT)
    label(axes, (10, 0.4), "gradients go this way, through both branches of each fork", GRADIENT)
    label(axes, (5, 6.1), "thick: one number for each example", DATA)
    label(axes, (14, 6.1), "thin: one number for the whole batch")
    return sheet


@figure(
    TRAINING,
    """One hidden layer: affine, then batch norm, ReLU and dropout, of which batch norm and dropout are
    optional. The forward method runs the last three from left to right, and the backward method runs them
    from right to left with the same caches.""",
)
def hidden_block_switches() -> Figure:
    sheet, axes = canvas(20, 4.8)
    names = ["affine", "batch norm\n(optional)", "ReLU", "dropout\n(optional)"]
    for index, name in enumerate(names):
        x = 3.1 + 4.6 * index
        box(axes, (x, 2.4), (3.2, 1.5), name, GREY if "optional" in name else DATA)
        arrow(axes, (x - 3, 2.4), (x - 1.6, 2.4))
    arrow(axes, (18.5, 2.4), (19.9, 2.4))
    arrow(axes, (6.1, 1.1), (18.5, 1.1), DATA)
    label(axes, (12.3, 0.6), "hidden_forward keeps a cache for each", DATA)
    arrow(axes, (18.5, 3.7), (6.1, 3.7), GRADIENT)
    label(axes, (12.3, 4.2), "hidden_backward uses them in the opposite order", GRADIENT)
    return sheet


@figure(
    TRAINING,
    """The learning rate against the step. It rises in a straight line from 0 to the peak at the step warmup,
    falls along half a cosine wave to 0 at the step total, and stays there.""",
)
def warm_up_and_cosine() -> Figure:
    sheet, axes = panels(1, 2.1)
    t = np.arange(116)
    rate = np.minimum(t / 15, 1) * np.cos(np.interp(t, [15, 100], [0, np.pi / 2])) ** 2
    axes.plot(t, rate, color=BLUE, clip_on=False, linewidth=2)
    axes.plot([0, 15, 15], [1, 1, 0], ":", color=GREY)
    axes.set_xticks([0, 15, 100], ["0", "warmup", "total"])
    axes.set_yticks([0, 1], ["0", "peak"])
    axes.set(xlabel="steps completed, t", ylabel="learning rate", xlim=(0, 115), ylim=(0, 1.1))
    return sheet


@figure(
    "a4_training/clinic",
    """The training loop as five stages: batch, forward, loss, backward and update. The first loss tests the
    first three. The gradient check tests the backward pass against the forward pass and the loss. The update
    ratio tests the last two. The tiny set and the learning curves test the whole loop.""",
)
def what_each_instrument_sees() -> Figure:
    sheet, axes = canvas(21, 7.4)
    for index, stage in enumerate(["batch", "forward", "loss", "backward", "update"]):
        x = 2.5 + 4 * index
        box(axes, (x, 2), (3, 1.2), stage, DATA if index < 3 else GRADIENT)
        if index:
            arrow(axes, (x - 2.5, 2), (x - 1.5, 2))
    axes.plot([18.5, 18.5, 2.5], [1.4, 0.6, 0.6], color=INK, linewidth=1)
    arrow(axes, (2.5, 0.6), (2.5, 1.4))
    for row, (first, last, text) in enumerate(
        [
            (0, 2, "the first loss: is it at chance?"),
            (1, 3, "the gradient check: do the passes agree?"),
            (3, 4, "the update ratio: is it steady?"),
            (0, 4, "a tiny set, and the learning curves: does the whole loop learn, and go on learning?"),
        ]
    ):
        box(axes, (2.5 + 2 * (first + last), 3.5 + 1.1 * row), (3 + 4 * (last - first), 0.85), text)
    return sheet


@figure(
    "a4_training/clinic",
    """The relative error of a central difference against its step h, on logarithmic axes. In float64 it is a
    valley, with rounding on the left, curvature on the right, and the bottom near h of ten to the minus five.
    In float32 the valley is far shallower.""",
)
def step_size_of_a_check() -> Figure:
    sheet, axes = panels(1, 2.8)
    steps, points = np.geomspace(1e-12, 1, 60), np.linspace(0.2, 1.2, 50)
    for dtype, colour in [(np.float32, ORANGE), (np.float64, BLUE)]:
        w, h = points.astype(dtype), steps.astype(dtype)[:, None]
        errors = np.abs((np.sin(w + h) - np.sin(w - h)) / (2 * h) / np.cos(points) - 1).mean(axis=1)
        axes.loglog(steps, errors, color=colour, label=dtype.__name__)
    label(axes, (2e-11, 2e-10), "too short:\nrounding", GREY)
    label(axes, (5e-2, 2e-9), "too long:\nthe loss curves", GREY)
    axes.set(xlabel="step h, for the slope of sin(w)", ylabel="relative error")
    axes.legend(loc="upper right", bbox_to_anchor=(0.85, 1.05))
    return sheet
