"""Figures for a5_cnn's resnet."""

from matplotlib.figure import Figure

from docs.figures.style import DATA, GREY, PURPLE, WEIGHTS, arrow, box, canvas, figure, label


@figure(
    "a5_cnn/resnet",
    """A residual block. The input forks. The branch is a convolution, a ReLU and a second convolution. The
    skip is the input, or a 1 by 1 convolution of it. The two are added, and a ReLU follows.""",
)
def residual_block() -> Figure:
    sheet, axes = canvas(26, 7)
    label(axes, (0.8, 2.2), "$x$", size=12)
    label(axes, (25, 2.2), "out", size=11)
    steps = [
        (5.6, 3.6, "conv 1\nat the stride", WEIGHTS),
        (9.9, 2.4, "ReLU", GREY),
        (14.2, 3.6, "conv 2\nat stride 1", WEIGHTS),
        (18.2, 1.4, "+", GREY),
        (21.6, 2.4, "ReLU", GREY),
    ]
    end = 1.4
    for at, width, text, colour in steps:
        arrow(axes, (end, 2.2), (at - width / 2, 2.2))
        box(axes, (at, 2.2), (width, 1.6), text, colour)
        end = at + width / 2
    arrow(axes, (end, 2.2), (24.1, 2.2))
    axes.plot([2.4, 2.4, 18.2], [2.2, 5.2, 5.2], color=DATA, marker="o", markevery=[0], zorder=0)
    arrow(axes, (18.2, 5.2), (18.2, 3), DATA, linewidth=1.5)
    box(axes, (9.9, 5.2), (10.5, 1.6), "x itself, or a projection:\na 1 × 1 convolution at the stride", DATA)
    label(axes, (9.9, 0.7), "the branch", GREY)
    label(axes, (19.8, 4.4), "the skip", DATA)
    return sheet


@figure(
    "a5_cnn/resnet",
    """ResNet-18. A stem takes 224 by 224 by 3 pixels to 56 by 56 by 64. Four pairs of blocks give 56 by 56 by
    64, 28 by 28 by 128, 14 by 14 by 256 and 7 by 7 by 512. The head gives 1,000 logits.""",
)
def resnet_layout() -> Figure:
    sheet, axes = canvas(30, 7.4)
    label(axes, (1.5, 3.5), "pixels")
    label(axes, (1.7, 6), "224 × 224\n× 3", size=9)
    stages = [("stem\n7 × 7 conv,\npooling", "56 × 56\n× 64", DATA), ("2 blocks", "56 × 56\n× 64", WEIGHTS)]
    stages += [
        ("2 blocks,\nthe first at\nstride 2", f"{n} × {n}\n× {3584 // n}", WEIGHTS) for n in (28, 14, 7)
    ]
    stages += [("head\nmean,\naffine", "1,000\nlogits", PURPLE)]
    for k, (text, shape, colour) in enumerate(stages):
        at = 5.4 + 4.5 * k
        arrow(axes, (at - 2.7, 3.5), (at - 1.8, 3.5))
        box(axes, (at, 3.5), (3.6, 3), text, colour, fontsize=9)
        label(axes, (at, 6), shape, size=9)
    axes.plot([3.6, 25.2], [1.4, 1.4], color=GREY)
    label(axes, (14.4, 0.8), "the base")
    return sheet
