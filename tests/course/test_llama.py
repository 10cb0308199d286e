"""llama.ipynb against finite differences, and itself without the cache."""

import numpy as np
import pytest

from assignments.a7_transformer.llama_model import layer_inputs, model_inputs
from assignments.a7_transformer.llama_parts import gated_layers
from tests.course.support import numeric_gradient, solutions


@pytest.fixture(scope="module")
def nb():
    return solutions("a7_transformer", "llama")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def agree(f, dout, arrays, grads):
    for array, grad in zip(arrays, grads, strict=True):
        np.testing.assert_allclose(grad, numeric_gradient(f, array, dout), atol=1e-6)


def test_rmsnorm_gradients(nb, rng):
    (x, dout), gamma = rng.normal(size=(2, 2, 3, 4)), rng.normal(size=4)
    grads = nb.rmsnorm_backward(dout, nb.rmsnorm_forward(x, gamma, 0.3)[1])
    agree(lambda: nb.rmsnorm_forward(x, gamma, 0.3)[0], dout, [x, gamma], grads)


def test_swiglu_gradients(nb, rng):
    (x, dout), params = rng.normal(size=(2, 2, 3, 4)), gated_layers(rng, 4, 5)
    dx, grads = nb.swiglu_backward(dout, nb.swiglu_forward(x, params)[1])
    agree(lambda: nb.swiglu_forward(x, params)[0], dout, [x, *params.values()], [dx, *map(grads.get, params)])


def test_the_blocks_gradients_through_every_part(nb, rng):
    x, params, *rest = layer_inputs(rng, N=2, T=3, old=0, D=5, H=6, G=2, d=4, r=2)
    dout = rng.normal(size=x.shape)
    dx, grads = nb.llama_block_backward(dout, nb.llama_block_forward(x, params, *rest)[1])
    assert sorted(grads) == ["Aq", "Av", "Bq", "Bv"]
    arrays = [x, *map(params.get, grads)]
    agree(lambda: nb.llama_block_forward(x, params, *rest)[0][0], dout, arrays, [dx, *grads.values()])


def test_an_adapter_can_be_added_into_its_matrix(nb, rng):
    x, W, A, B = (rng.normal(size=shape) for shape in ((2, 3, 4), (4, 5), (4, 2), (2, 5)))
    np.testing.assert_allclose(nb.adapted_forward(x, W, A, B)[0], x @ (W + A @ B))


def test_feeding_a_text_in_parts_changes_nothing(nb, rng):
    ids, *model, pasts = model_inputs(rng, N=2, T=7, old=0, depth=2)
    for part in np.split(ids, [3, 4], axis=1):
        logits, pasts = nb.llama_logits(part, *model, pasts)
    np.testing.assert_allclose(logits, nb.llama_logits(ids, *model, None)[0])
