"""The challenge of training.ipynb cannot be won with a table of the public images."""

import numpy as np
import pytest

from assignments.a4_training.training_search import learn_from_bad_labels
from chainrule import data
from chainrule.probes.noisy_labels import make_problem


def unit(rows):
    rows = rows - rows.mean(axis=1, keepdims=True)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def nearest_by_sorted_pixels(rows, table):
    return (unit(np.sort(rows - rows.min(axis=0))) @ unit(np.sort(table)).T).argmax(axis=1)


def nearest_by_rank_of_length(rows, table):
    lengths, known = (np.linalg.norm(each - each.mean(axis=0), axis=1) for each in (rows, table))
    return known.argsort()[lengths.argsort().argsort()]


@pytest.mark.parametrize("look_up", [nearest_by_sorted_pixels, nearest_by_rank_of_length])
def test_a_table_finds_shuffled_images_but_not_disguised_ones(look_up):
    public, rng = data.fashion_mnist(), np.random.default_rng(0)
    images = public.X_test[:1000]
    table = np.sqrt(images.reshape(1000, -1) / 255)
    disguised = make_problem(images, public.y_test[:1000], rng)[2]
    assert np.mean(look_up(table[:, rng.permutation(784)], table) == np.arange(1000)) > 0.95
    assert np.mean(look_up(disguised, table) == np.arange(1000)) < 0.02


def test_the_students_generator_tells_nothing_of_the_secret_one():
    hidden = next(case for case in learn_from_bad_labels.cases if case.hidden)
    first, second = (hidden.generate(np.random.default_rng(seed)).inputs for seed in (1, 2))
    assert first[3].bit_generator.state == second[3].bit_generator.state
    assert not np.allclose(first[2], second[2])
