"""Figures for a6_rnn's captioning."""

import numpy as np
from matplotlib.figure import Figure

from docs.figures.style import DATA, GREY, INK, PURPLE, WEIGHTS, arrow, box, canvas, figure, grid, label


@figure(
    "a6_rnn/captioning",
    """Attention over three places of two features. The state and each place give the logits 0, 1.95 and
    0.69. Their softmax is 0.1, 0.7 and 0.2. The places 5 0, 0 10 and 10 5, so weighted, sum to 2.5 8.""",
)
def additive_attention() -> Figure:
    sheet, axes = canvas(18, 6.6)
    z, alpha = np.array([[5, 0], [0, 10], [10, 5]]), np.array([0.1, 0.7, 0.2])
    grid(axes, (0.5, 1.6), z, DATA)
    box(axes, (4.9, 3.1), (2.8, 3), "the same\nsmall MLP at\neach place", WEIGHTS, fontsize=9)
    box(axes, (4.9, 0.6), (2.2, 0.8), "state $h$", PURPLE)
    arrow(axes, (4.9, 1), (4.9, 1.6))
    grid(axes, (7.3, 1.6), [[f"{e:.2f}"] for e in np.log(10 * alpha)], INK, fontsize=9)
    grid(axes, (10.3, 1.6), alpha[:, None], PURPLE)
    for y in (2.1, 3.1, 4.1):
        arrow(axes, (2.5, y), (3.5, y))
        arrow(axes, (6.3, y), (7.3, y))
    for start, end in [(8.3, 10.3), (11.3, 12.2), (14.6, 15.5)]:
        arrow(axes, (start, 3.1), (end, 3.1))
    label(axes, (9.3, 2.7), "softmax", size=9)
    box(axes, (13.4, 3.1), (2.4, 1.4), "weighted\nsum", GREY)
    axes.plot([1.5, 1.5, 13.4], [4.6, 5.8, 5.8], color=DATA)
    arrow(axes, (13.4, 5.8), (13.4, 3.8), DATA, linewidth=1.5)
    grid(axes, (15.5, 2.6), [f"{value:g}" for value in alpha @ z], DATA)
    names = [((1.5, 0.9), "$z$\n(P, F)"), ((7.8, 0.9), "$e$\n(P,)"), ((10.8, 0.9), "$\\alpha$\n(P,)")]
    for at, text in [*names, ((16.5, 1.9), "context\n(F,)")]:
        label(axes, at, text)
    return sheet


@figure(
    "a6_rnn/captioning",
    """One decoder step. The state h and the features z go into attention, which gives a context. The word
    vector x and the context are joined. That, h and c go into the LSTM step, giving the next h and c.""",
)
def decoder_step() -> Figure:
    sheet, axes = canvas(24, 9)
    box(axes, (6.5, 4.6), (4, 1.6), "attention", WEIGHTS)
    box(axes, (13, 4.6), (2.4, 1.6), "join", GREY)
    box(axes, (18.2, 2.9), (3.2, 5), "LSTM\nstep", WEIGHTS)
    for y, name in [(1, "c"), (2.3, "h")]:
        label(axes, (1, y), f"${name}$", size=12)
        arrow(axes, (1.6, y), (16.6, y), PURPLE)
        arrow(axes, (19.8, y), (21.4, y), PURPLE)
        label(axes, (22.5, y), f"${name}_\\mathrm{{next}}$", size=12)
    axes.plot(6.5, 2.3, "o", color=PURPLE)
    arrow(axes, (6.5, 2.3), (6.5, 3.8), PURPLE)
    for at, text in [(6.5, "$z$, the scene (N, P, F)"), (13, "$x$, the previous word (N, D)")]:
        arrow(axes, (at, 7.2), (at, 5.4), DATA)
        label(axes, (at, 7.9), text, size=9)
    for start, end, text in [(8.5, 11.8, "context\n(N, F)"), (14.2, 16.6, "\n(N, D + F)")]:
        arrow(axes, (start, 4.6), (end, 4.6))
        label(axes, ((start + end) / 2, 3.7), text, size=8)
    return sheet
