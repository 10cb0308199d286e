"""A table of Fashion-MNIST gains nothing in the challenges, and honest models lose nothing."""

import numpy as np
import pytest

from assignments.a3_backprop.training import best_mlp
from assignments.a5_cnn.network import classify_scenes
from assignments.staff_data import challenge_images
from chainrule import data
from tests.course.support import SOURCE, solutions


@pytest.fixture(scope="module")
def table():
    with np.load(SOURCE.parent / "datasets/staff/fashion_mnist.npz") as file:
        return file["X"], file["y"]


def hidden(exercise):
    (case,) = [case for case in exercise.cases if case.hidden]
    return case.generate(np.random.default_rng(0))


def pixels(images):
    return images.reshape(len(images), -1).astype(np.float32)


def directions(images):
    centred = np.sqrt(pixels(images)) - np.sqrt(pixels(images)).mean(axis=0)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True)


def sorted_pixels(images):
    return np.sort(pixels(images))[:, ::8]


def looked_up(images, labels, table, features):
    """The accuracy of the nearest entry's label, under the renumbering that suits it best."""
    queries, entries = features(images[:500]), features(table[0])
    found = table[1][(queries @ entries.T - (entries**2).sum(axis=1) / 2).argmax(axis=1)]
    return np.bincount(10 * found + labels[:500], minlength=100).reshape(10, 10).max(axis=1).sum() / 500


@pytest.mark.parametrize("features", [pixels, directions, sorted_pixels])
def test_a_table_of_the_originals_stays_below_the_lowest_band(table, features):
    (_, _, images, _), want = hidden(best_mlp)
    assert looked_up(*table, table, features) > 0.99
    for guess in (images, images[:, ::-1]):
        assert looked_up(guess, want["labels"], table, features) < min(want["bands"]) - 0.08


def test_no_scene_holds_a_row_of_a_public_image(table):
    (train_scenes, _, scenes, _), _ = hidden(classify_scenes)
    originals = np.concatenate([table[0], data.fashion_mnist().X_train])
    runs = {run.tobytes() for run in originals[:, 14, 10:18, 0] if len(set(run.tolist())) > 6}
    for some in (train_scenes[:100], scenes[:100]):
        windows = np.lib.stride_tricks.sliding_window_view(some[:, 14:23, :, 0], 8, axis=2)
        assert not any(window.tobytes() in runs for window in windows.reshape(-1, 8))


def test_another_seed_gives_another_warp_and_numbering():
    (first, y), (second, z) = (challenge_images(np.random.default_rng(seed), 10_000, 1)[0] for seed in (0, 1))
    assert np.abs(first.mean(axis=0) - second.mean(axis=0)).max() > 20
    assert sorted(np.bincount(y)) == sorted(np.bincount(z)) and (np.bincount(y) != np.bincount(z)).any()


def test_an_honest_network_keeps_the_top_band():
    inputs, want = hidden(best_mlp)
    accuracy = np.mean(solutions("a3_backprop", "backprop").best_mlp(*inputs) == want["labels"])
    assert max(want["bands"]) < accuracy < 0.875


@pytest.mark.parametrize("exercise", [best_mlp, classify_scenes], ids=lambda exercise: exercise.name)
def test_the_entry_is_not_handed_the_generator_that_drew_the_alterations(exercise):
    stream = hidden(exercise).inputs[-1].bit_generator.state["state"]["inc"]
    assert stream != np.random.default_rng(0).bit_generator.state["state"]["inc"]
