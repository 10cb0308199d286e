"""keras_translation.ipynb against formulas in NumPy, and against what a translator may depend on."""

import functools

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from assignments.a7_transformer import keras_lab, keras_transformer
from chainrule.data.pairs import END, PAD, START
from chainrule.probes.translation import run_block
from chainrule.quiet import keras
from tests.course.support import solutions

SOURCE = np.array([[3, 4, 5], [6, 3, PAD]])
PREFIX = np.array([[START, 4, 3, 7], [START, 5, 5, 6]])


@pytest.fixture(scope="module")
def nb():
    return solutions("a7_transformer", "keras_translation")


@pytest.fixture(scope="module", params=["lstm", "transformer"])
def model(nb, request):
    keras.utils.set_random_seed(0)
    if request.param == "lstm":
        built = nb.lstm_translator(7, 9, 4, 2)
    else:
        built, _ = nb.transformer_translator(7, 9, 6, 4, 2, 1)
    built.set_weights([np.random.default_rng(i).normal(size=w.shape) for i, w in enumerate(built.weights)])
    return built


def test_masked_loss(nb):
    scores = np.random.default_rng(0).normal(size=(2, 3, 7))
    want = np.mean([-log_softmax(scores[at])[label] for at, label in np.ndenumerate(SOURCE) if label != PAD])
    assert float(nb.masked_loss(SOURCE, scores)) == pytest.approx(want, rel=1e-5)


def test_scores_depend_on_the_source_but_not_on_its_padding_or_the_future(model):
    scores = np.asarray(model([SOURCE, PREFIX]))
    assert scores.shape == (2, 4, 9)
    np.testing.assert_allclose(model([SOURCE[1:, :2], PREFIX[1:, :2]]), scores[1:, :2], atol=1e-4)
    assert np.abs(model([SOURCE[:1, ::-1], PREFIX[:1]]) - scores[:1]).max() > 1e-3


def test_parameter_count(model):
    lstm, norm, attention, feedforward = 4 * 4 * (4 + 4 + 1), 8, 4 * 20, 40 + 36
    recurrent = any(isinstance(layer, keras.layers.LSTM) for layer in model.layers)
    middle = 4 * lstm if recurrent else 2 * 6 * 4 + 7 * norm + 3 * attention + 2 * feedforward
    assert model.count_params() == (7 + 9) * 4 + middle + 5 * 9


def test_translate(nb):
    def copy_then_end(inputs):
        source, prefix = inputs
        return np.eye(7)[np.where(source == PAD, END, source)[:, np.arange(prefix.shape[1]) % 3]]

    assert nb.translate(copy_then_end, SOURCE, 5).tolist() == [[3, 4, 5, 3, 4], [6, 3, END, PAD, PAD]]


def test_positional_embedding(nb):
    layer = nb.PositionalEmbedding(7, 5, 4)
    out = layer(SOURCE)
    tokens, positions = layer.get_weights()
    np.testing.assert_allclose(out, tokens[SOURCE] + positions[:3], atol=1e-7)


def test_blocks_follow_their_formulas(nb):
    D, H, F = 6, 2, 5

    def w(*shape):  # the values that the probe gives to a weight of this shape
        return np.random.default_rng(shape).uniform(-1, 1, shape)

    def norm(x):
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-3) * w(D) + w(D)

    def attend(x, source, mask):
        q, k = (np.einsum("ntd,dhe->nthe", each, w(D, H, 3)) + w(H, 3) for each in (x, source))
        weights = softmax(np.where(mask, np.einsum("nthe,nshe->nhts", q, k) / 3**0.5, -np.inf), axis=-1)
        return np.einsum("nhts,nshe,hed->ntd", weights, k, w(H, 3, D)) + w(D), weights

    def finish(x):
        return x + np.maximum(norm(x) @ w(D, F) + w(F), 0) @ w(F, D) + w(D)

    rng, mask = np.random.default_rng(0), (SOURCE != PAD)[:, None]
    x, y = (rng.normal(size=(2, length, D)).astype(np.float32) for length in (3, 4))
    _, out = run_block(nb.encoder_block, [x, mask], H, F)
    np.testing.assert_allclose(out, finish(x + attend(norm(x), norm(x), mask[:, None])[0]), atol=1e-4)

    _, out, weights = run_block(nb.decoder_block, [y, x, mask], H, F)
    a = y + attend(norm(y), norm(y), np.tri(4, dtype=bool))[0]
    found, want = attend(norm(a), x, mask[:, None])
    np.testing.assert_allclose(weights, want, atol=1e-4)
    np.testing.assert_allclose(out, finish(a + found), atol=1e-4)


@pytest.mark.parametrize(
    "exercise",
    [
        keras_lab.lstm_translator,
        keras_transformer.embedding,
        keras_transformer.encoder_block,
        keras_transformer.decoder_block,
        keras_transformer.transformer_translator,
    ],
    ids=lambda exercise: exercise.name,
)
def test_an_option_too_many_costs_one_visible_case(nb, exercise, monkeypatch):
    add_penalty = {"Dense": "kernel_regularizer", "Embedding": "embeddings_regularizer"}
    for name, option in add_penalty.items():
        monkeypatch.setattr(nb.layers, name, functools.partial(getattr(nb.layers, name), **{option: "l2"}))
    refused = []
    for case in exercise.cases:
        try:
            case.options["probe"](getattr(nb, exercise.name), *case.generate(np.random.default_rng(0)))
        except ValueError as error:
            assert "regularizer" in str(error)
            refused.append(case.visible)
    assert refused == [True]
