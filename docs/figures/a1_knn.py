"""The figures of assignment 1."""

import numpy as np
from matplotlib.figure import Figure

from docs.figures.style import BLUE, GREEN, GREY, INK, ORANGE, arrow, box, canvas, figure, grid, label


@figure(
    "a1_knn/knn",
    """Broadcasting. A vector of shape (3,) is repeated down the rows of a (2, 3) matrix. A column of shape
    (2, 1) and a row of shape (3,) are both repeated, and give a (2, 3) matrix.""",
)
def broadcasting() -> Figure:
    sheet, axes = canvas(19, 8.4)
    first_row, first_column = [[BLUE], [GREY]], [BLUE, GREY, GREY]
    matrix, row, column = np.array([[1, 2, 3], [4, 5, 6]]), np.array([[1, 1, 0]] * 2), np.array([[10], [20]])
    sums = [
        (matrix, BLUE, "(2, 3)", "−", row, matrix - row),
        (column.repeat(3, axis=1), first_column, "(2, 1)", "+", row, column + row),
    ]
    for top, (left, colours, shape, sign, right, result) in zip((1.2, 5.6), sums, strict=True):
        grid(axes, (0.6, top), left, colours)
        grid(axes, (5.4, top), right, first_row)
        grid(axes, (10.2, top), result, GREEN)
        for x, text in [(2.1, shape), (6.9, "(3,)"), (11.7, "(2, 3)")]:
            label(axes, (x, top - 0.5), text)
        label(axes, (4.5, top + 1), sign, size=15)
        label(axes, (9.3, top + 1), "=", size=15)
    label(axes, (14, 2.2), "Blue entries are stored.\nGrey ones are repeats,\nand take no memory.", ha="left")
    label(axes, (14, 6.6), "A column and a row\nmeet in every pair.", ha="left")
    return sheet


@figure(
    "a1_knn/knn",
    """From distances to a label. Of six distances, the three smallest are at positions 1, 3 and 4. The
    training labels there are 7, 2 and 7, so the vote gives 7.""",
)
def distances_to_vote() -> Figure:
    sheet, axes = canvas(22, 5.6)
    chosen = [INK, BLUE, INK, BLUE, BLUE, INK]
    rows = {"distance": [0.9, 0.2, 0.8, 0.3, 0.5, 0.7], "label": [2, 7, 5, 2, 7, 2]}
    for top, (name, values) in zip((1.4, 3.7), rows.items(), strict=True):
        grid(axes, (2.4, top), values, chosen, 1.1)
        label(axes, (2.1, top + 0.55), name, ha="right")
    label(axes, (2.1, 0.9), "position", GREY, ha="right")
    for position in range(6):
        label(axes, (2.95 + 1.1 * position, 0.9), str(position), GREY)
    arrow(axes, (9.3, 1.95), (12.2, 1.95))
    label(axes, (10.7, 1.4), "1. nearest")
    grid(axes, (12.5, 1.4), [1, 3, 4], BLUE, 1.1)
    arrow(axes, (14.15, 2.6), (14.15, 3.6))
    label(axes, (14.5, 3.1), "2. look up the labels", ha="left")
    arrow(axes, (9.3, 4.25), (12.2, 4.25), GREY, linestyle=":")
    grid(axes, (12.5, 3.7), [7, 2, 7], BLUE, 1.1)
    arrow(axes, (16.1, 4.25), (19.9, 4.25))
    label(axes, (18, 4.8), "3. vote")
    grid(axes, (20.2, 3.7), [7], GREEN, 1.1)
    return sheet


@figure(
    "a1_knn/knn",
    """Cross-validation with four folds. In each of four turns, another fold validates and the rest train.
    Then one classifier is refitted on all four folds, and meets the test set once.""",
)
def cross_validation_folds() -> Figure:
    sheet, axes = canvas(20, 7.6)
    for fold in range(4):
        label(axes, (4.6 + 3 * fold, 0.6), f"fold {fold + 1}")
        label(axes, (2.7, 1.6 + 1.1 * fold), f"turn {fold + 1}", ha="right")
        for turn in range(4):
            text, colour = ("validate", ORANGE) if turn == fold else ("train", BLUE)
            box(axes, (4.6 + 3 * fold, 1.6 + 1.1 * turn), (2.85, 0.9), text, colour)
    label(axes, (17.6, 0.6), "test set")
    box(axes, (17.6, 3.25), (2.85, 4.2), "left alone")
    label(axes, (2.7, 6.6), "at the end", ha="right")
    box(axes, (9.1, 6.6), (11.85, 0.9), "refit on all of it, with the setting that did best", BLUE)
    box(axes, (17.6, 6.6), (2.85, 0.9), "test, once", GREEN)
    return sheet
