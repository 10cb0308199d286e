"""The challenge of training.ipynb: images with partly wrong labels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from chainrule import data

Problem = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

NUM_TRAIN = 4000
REPLACED = 0.5
BRIGHTNESS = 0.15
NOISE = 0.047  # where white is 1


def _disguised(images: np.ndarray, rotation: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows that match no public image.

    The rotation hides the pixels' values, sorted or not. It keeps lengths and angles, which would name an
    image just as well, so each image first gets a brightness and noise of its own.
    """
    # The root lifts the dark greys, which wins back the accuracy that the noise costs.
    pixels = np.sqrt(images.reshape(len(images), -1) / np.float32(255))
    brightness = rng.uniform(1 - BRIGHTNESS, 1 + BRIGHTNESS, (len(pixels), 1)).astype(np.float32)
    return (brightness * pixels + NOISE * rng.standard_normal(pixels.shape, np.float32)) @ rotation


def make_problem(test_images: np.ndarray, test_labels: np.ndarray, rng: np.random.Generator) -> Problem:
    """Return `X, y, X_test, y_test`, with training images from the public set."""
    public = data.fashion_mnist()
    chosen = rng.permutation(len(public.y_train))[:NUM_TRAIN]
    D, number = public.X_train[0].size, rng.permutation(len(public.classes))
    rotation = np.linalg.qr(rng.standard_normal((D, D), np.float32))[0]
    X, X_test = (_disguised(images, rotation, rng) for images in (public.X_train[chosen], test_images))
    mean = X.mean(axis=0)
    spread = (X - mean).std()
    guesses = rng.integers(len(number), size=NUM_TRAIN)
    y = np.where(rng.random(NUM_TRAIN) < REPLACED, guesses, number[public.y_train[chosen]])
    return (X - mean) / spread, y, (X_test - mean) / spread, number[test_labels]


def practice_problem(seed: int) -> Problem:
    """Return `X, y, X_test, y_test`. Only the test labels are all true."""
    public = data.fashion_mnist()
    return make_problem(public.X_test, public.y_test, np.random.default_rng(seed))


def on_practice_problem(learn: Callable, seed: int) -> Any:
    X, y, X_test, _ = practice_problem(seed)
    return learn(X, y, X_test, np.random.default_rng(seed))
