"""captioning.ipynb against Keras, numerical gradients and NLTK."""

import numpy as np
import pytest

from assignments.a6_rnn.bleu import corpus
from assignments.a6_rnn.captioner import attention_inputs, batch
from chainrule import data
from chainrule.data import scenes
from chainrule.quiet import keras
from tests.course.support import numeric_gradient, solutions


@pytest.fixture
def captioning():
    return solutions("a6_rnn", "captioning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_attention_equals_keras_and_its_gradients_are_right(captioning, rng):
    *inputs, dcontext = attention_inputs(rng, 2, 3, 4, 5, 6)
    h, z, Wq, Wz, u = inputs
    (context, alpha), cache = captioning.additive_attention_forward(*inputs)
    layer, arguments = keras.layers.AdditiveAttention(), [(h @ Wq)[:, None], z, z @ Wz]
    layer(arguments)
    layer.set_weights([u])
    for got, want in zip((context, alpha), layer(arguments, return_attention_scores=True), strict=True):
        np.testing.assert_allclose(got, want[:, 0], atol=1e-5)
    for gradient, array in zip(captioning.additive_attention_backward(dcontext, cache), inputs, strict=True):
        want = numeric_gradient(lambda: captioning.additive_attention_forward(*inputs)[0][0], array, dcontext)
        np.testing.assert_allclose(gradient, want, atol=1e-7)


def test_every_gradient_of_the_caption_loss(captioning, rng):
    z, captions, params = batch(rng, [3, 1], 3, 2, 5)
    _, grads = captioning.caption_loss(z, captions, params)
    assert grads.keys() == params.keys()
    for name, value in params.items():
        want = numeric_gradient(lambda: captioning.caption_loss(z, captions, params)[0], value)
        np.testing.assert_allclose(grads[name], want, atol=1e-7, err_msg=name)


def test_each_greedy_word_is_the_one_with_the_least_loss(captioning, rng):
    z, _, params = batch(rng, [1], 1, 3, 7)
    params["b_out"][0] = -50  # a PAD would not count in the loss
    (ids,), _ = captioning.greedy_captions(z, params, 5)
    for step, word in enumerate(ids):
        losses = [captioning.caption_loss(z, np.array([[1, *ids[:step], k]]), params)[0] for k in range(1, 7)]
        assert word == 1 + np.argmin(losses)


def test_bleu_on_the_notebooks_question(captioning):
    reference = ["red", "boot", ",", "blue", "bag", "and", "green", "coat"]
    swapped, wrong = [*reference[3:5], ",", *reference[:2], *reference[5:]], [*reference[:-1], "shirt"]
    scores = [captioning.bleu([candidate], [[reference]], 2) for candidate in (swapped, wrong, reference[:4])]
    np.testing.assert_allclose(scores, [(4 / 7) ** 0.5, (3 / 4) ** 0.5, np.exp(-1)])


def test_bleu_equals_nltks(captioning, rng):
    oracle = pytest.importorskip("nltk.translate.bleu_score")
    for max_n in np.resize([1, 2, 3, 4], 100).tolist():
        candidates, references, _ = corpus(rng, rng.integers(5, 12, size=(3, 4)).tolist(), max_n)
        want = oracle.corpus_bleu(references, candidates, [1 / max_n] * max_n)
        assert captioning.bleu(candidates, references, max_n) == pytest.approx(want)


def test_a_caption_names_its_picture_in_reading_order(captioning, rng):
    images = data.fashion_mnist()
    some = scenes.compose(images.X_train[:50], images.y_train[:50], 40, rng)
    assert (scenes.PAD, scenes.START, scenes.END) == (captioning.PAD, captioning.START, captioning.END)
    for n, (board, caption) in enumerate(zip(some.boards, some.captions, strict=True)):
        picture, expected = some.picture(n), []
        for place, (row, column) in enumerate(28 * np.array(list(np.ndindex(3, 3)))):
            colour = picture[row : row + 28, column : column + 28].sum(axis=(0, 1))
            if colour.any():
                expected += [
                    ("red", "green", "blue")[colour.argmax()],
                    images.classes[images.y_train[board[place]]],
                ]
        assert [word for word in scenes.words(caption) if word not in (",", "and")] == expected
