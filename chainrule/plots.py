"""Pictures that several notebooks draw, and the progress bar."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from tqdm import tqdm


def progress(items: Iterable, label: str = "") -> tqdm:
    """Wrap a loop in a progress bar. It writes to stdout, since Jupyter paints stderr as a warning."""
    return tqdm(items, desc=label, file=sys.stdout, ncols=88, mininterval=0.5)


def panels(count: int, width: float = 3.6, height: float = 3.0, **options: Any) -> Any:
    """Return `count` axes side by side, or the one itself."""
    return plt.subplots(1, count, figsize=(width * count, height), layout="constrained", **options)[1]


def image_grid(
    images: Any,
    columns: int = 10,
    titles: Sequence[Any] = (),
    rows: Sequence[str] = (),
    title: str = "",
    size: float = 0.9,
) -> None:
    """Show (H, W) or (H, W, C) images. uint8 is shown as it is; anything else is stretched to its range."""
    count = -(-len(images) // columns)
    heading, margin = 0.35 if title else 0, 0.6 if len(rows) else 0
    height = count * (size + (0.22 if len(titles) else 0)) + heading
    figure, axes = plt.subplots(count, columns, figsize=(columns * size + margin, height), squeeze=False)
    for index, ax in enumerate(axes.flat):
        ax.set_axis_off()
        if index >= len(images):
            continue
        image = np.asarray(images[index])
        image = image / 255 if image.dtype == np.uint8 else (image - image.min()) / (np.ptp(image) or 1)
        ax.imshow(image, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
        if index < len(titles):
            ax.set_title(str(titles[index]), fontsize=8, pad=2, y=1)
    for ax, label in zip(axes[:, 0], rows, strict=False):
        ax.text(-0.08, 0.5, label, transform=ax.transAxes, ha="right", va="center", fontsize=9)
    top = 1 - (heading + (0.18 if len(titles) else 0)) / height
    figure.subplots_adjust(0.01, 0.01, 0.99, top, wspace=0.06, hspace=0.3 if len(titles) else 0.06)
    if title:
        figure.suptitle(title, fontsize=11, y=1, va="top")
    plt.show()


def decision_regions(ax: Axes, predict: Callable, X: np.ndarray, y: np.ndarray, title: str = "") -> None:
    """Colour the plane around the points `X` (N, 2) by `predict(points)`. A label of -1 is left white."""
    margin = 0.08 * np.ptp(X, axis=0)
    xs, ys = np.linspace(X.min(axis=0) - margin, X.max(axis=0) + margin, 140).T
    grid = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    labels = np.asarray(predict(grid)).reshape(len(ys), len(xs))
    colours = ListedColormap(["white", *(f"C{index}" for index in range(10))])
    shading: dict[str, Any] = {"cmap": colours, "vmin": -1.5, "vmax": 9.5}
    ax.imshow(
        labels, extent=(xs[0], xs[-1], ys[0], ys[-1]), origin="lower", alpha=0.3, aspect="auto", **shading
    )
    ax.scatter(X[:, 0], X[:, 1], c=y, s=14, edgecolors="white", linewidths=0.4, **shading)
    ax.set(title=title, xticks=[], yticks=[])


def curves(ax: Axes, lines: Mapping[str, Any], x: Any = None, **labels: Any) -> None:
    """Draw one named line per entry. `labels` go to `ax.set`: xlabel, ylabel, title, yscale."""
    for name, values in lines.items():
        ax.plot(np.arange(1, len(values) + 1) if x is None else x, values, label=name)
    ax.set(**labels)
    ax.grid(alpha=0.3)
    if len(lines) > 1:
        ax.legend(fontsize=8)


def confusion(counts: np.ndarray, classes: Sequence[str]) -> None:
    ax = panels(1, 5.4, 4.8)
    ax.imshow(counts, cmap="Blues")
    for (row, column), count in np.ndenumerate(counts):
        if count:
            colour = "white" if count > counts.max() / 2 else "black"
            ax.text(column, row, f"{count:g}", ha="center", va="center", fontsize=8, color=colour)
    ax.set_xticks(range(len(classes)), classes, rotation=45, ha="right")
    ax.set_yticks(range(len(classes)), classes)
    ax.set(xlabel="predicted class", ylabel="true class")
    plt.show()
