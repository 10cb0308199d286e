"""The challenges' hidden data: Fashion-MNIST, altered from the secret seed so that no table of it helps.

The training images and those to label are altered alike, so a model that learns from its arguments does as
well as before. datasets/README.md has the measurements and the limit.
"""

from pathlib import Path

import numpy as np

from chainrule import data

Labelled = tuple[np.ndarray, np.ndarray]  # uint8 images (N, 28, 28, 1), and their labels

SIDE = 28
STRETCH = 3.5  # pixels


def held_out_images(rng: np.random.Generator, count: int) -> Labelled:
    """Draw `count` of the 4,000 staff images, as published: for a challenge with a disguise of its own."""
    with np.load(Path(__file__).parents[1] / "datasets" / "staff" / "fashion_mnist.npz") as file:
        chosen = rng.permutation(len(file["y"]))[:count]
        return file["X"][chosen], file["y"][chosen]


def students_rng(rng: np.random.Generator) -> np.random.Generator:
    """A generator to pass to an entry. `rng` itself could be wound back to the alterations that it drew."""
    return np.random.default_rng(rng.integers(2**32))


def challenge_images(rng: np.random.Generator, num_train: int, num_test: int) -> tuple[Labelled, Labelled]:
    """Return `(X_train, y_train), (X_test, y_test)`, from the 10,000 public and the 4,000 staff images."""
    public = data.fashion_mnist()
    warp, number = _warp(rng), rng.permutation(len(public.classes))

    def altered(X: np.ndarray, y: np.ndarray, count: int) -> Labelled:
        chosen = rng.permutation(len(y))[:count]
        # A brightness and a contrast of its own keep an image from being known by its sorted pixels.
        gain, gamma = rng.uniform(0.94, 1.06, (2, count, 1)).astype(np.float32)
        rows = 255 * gain * (X[chosen].reshape(count, -1) / np.float32(255)) ** gamma @ warp
        return rows.round().clip(0, 255).astype(np.uint8).reshape(count, SIDE, SIDE, 1), number[y[chosen]]

    train = altered(public.X_train, public.y_train, num_train)
    return train, altered(*held_out_images(rng, num_test), num_test)


def _warp(rng: np.random.Generator) -> np.ndarray:
    """A matrix that turns flattened images upside down and stretches them, as a fairground mirror does.

    It is smooth, keeps the frame and treats both sides alike, so pooling, cropping and mirroring still work.
    """
    row, column = np.indices((SIDE, SIDE), float)
    down, across = np.pi * row / (SIDE - 1), np.pi * column / (SIDE - 1)
    lift, bow, pinch = STRETCH * rng.choice([-1, 1], 3) * rng.uniform(0.7, 1, 3)
    row += np.sin(down) * (lift + bow * np.cos(2 * across))
    column += np.sin(2 * across) * pinch * np.sin(2 * down + rng.uniform(-0.3, 0.3))
    # Bilinear interpolation: each new pixel takes from the four around its place in the original.
    rows, columns = (
        np.maximum(0, 1 - abs(place[::-1].ravel() - np.arange(SIDE)[:, None])) for place in (row, column)
    )
    return (rows[:, None] * columns).reshape(SIDE**2, SIDE**2).astype(np.float32)
