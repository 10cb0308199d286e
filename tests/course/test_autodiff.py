"""The engine against TensorFlow's, on the random programs that it is graded on."""

import graphlib

import numpy as np
import pytest

from assignments.a3_backprop.autodiff_engine import random_parents, random_program
from autograder.authoring.provided import borrowings, for_grading
from chainrule.probes import autodiff as probes
from chainrule.quiet import tf
from tests.course.support import SOURCE, numeric_gradient, solutions

s = solutions("a3_backprop", "autodiff")

IN_TENSORFLOW = {
    "add_op": tf.add,
    "multiply_op": tf.multiply,
    "divide_op": tf.divide,
    "matmul_op": tf.matmul,
    "maximum_op": tf.maximum,
    "exp_op": tf.exp,
    "log_op": tf.math.log,
    "power_op": lambda x, exponent: x**exponent,
    "sum_op": tf.reduce_sum,
    "reshape_op": tf.reshape,
    "transpose_op": lambda x, axes: tf.transpose(x, axes),
    "index_op": lambda x, key: tf.gather(x, key[1], axis=1),  # the one form that programs use
}


class Taped(s.Operators):
    """The same operators, on TensorFlow's operations and none of ours."""

    def __init__(self, value):
        self.value = value

    @staticmethod
    def apply(op, *inputs, **settings):
        values = [x.value if isinstance(x, Taped) else tf.constant(x, tf.float64) for x in inputs]
        return Taped(IN_TENSORFLOW[op.__name__](*values, **settings))


@pytest.mark.parametrize("seed", range(10))
def test_a_random_program_agrees_with_gradient_tape(seed):
    params, steps = random_program(np.random.default_rng(seed), 2 * list(probes.STEPS))
    variables = {name: tf.Variable(value) for name, value in params.items()}
    with tf.GradientTape() as tape:
        expected = probes.program({name: Taped(each) for name, each in variables.items()}, steps).value
    loss, grads = s.value_and_grad(probes.program, params, steps)
    assert loss == pytest.approx(float(expected), rel=1e-12)
    for name, gradient in tape.gradient(expected, variables).items():
        assert np.any(grads[name])
        np.testing.assert_allclose(grads[name], tf.convert_to_tensor(gradient), rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_unbroadcast_is_the_adjoint_of_broadcasting(seed):
    rng = np.random.default_rng(seed)
    large = rng.integers(1, 4, size=rng.integers(5))
    shape = tuple(np.where(rng.random(len(large)) < 0.5, 1, large)[rng.integers(len(large) + 1) :].tolist())
    x, dlarge = rng.normal(size=shape), rng.normal(size=large)
    found = s.unbroadcast(dlarge, shape)
    assert found.shape == shape
    np.testing.assert_allclose(
        found, numeric_gradient(lambda: np.broadcast_to(x, large), x, dlarge), atol=1e-7
    )


@pytest.mark.parametrize("key", [2, np.s_[::-2, 1], np.s_[..., None], ([0, 0, 3], [1, 1, -1]), np.eye(4) > 0])
def test_indexing_has_the_gradient_of_any_key(key):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4, 4))
    out, backward = s.index_op(x, key)
    dout = rng.normal(size=out.shape)
    np.testing.assert_allclose(backward(dout)[0], numeric_gradient(lambda: x[key], x, dout), atol=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_the_order_property_accepts_graphlibs_order_and_no_spoiled_one(seed):
    parents = random_parents(np.random.default_rng(seed), 3, 16)
    ours = probes.order_of(s.topological_order, s.Tensor, parents)
    theirs = list(graphlib.TopologicalSorter(dict(enumerate(parents))).static_order())
    assert probes.is_topological(theirs, ours, parents) is None
    assert probes.is_topological(ours, theirs, parents) is None
    for spoiled in (ours[1:], ours[:1] + ours, ours[::-1], [*ours[-2::-1], ours[-1]]):
        assert probes.is_topological(spoiled, ours, parents)


def test_cross_entropy_agrees_with_the_hand_written_loss():
    rng = np.random.default_rng(0)
    scores, y = 1000 * rng.normal(size=(9, 1)) + rng.normal(size=(9, 6)), rng.integers(6, size=9)
    loss, dscores = solutions("a2_linear", "linear").softmax_loss(scores, y)
    found = probes.with_gradient(s.cross_entropy, s.value_and_grad, scores, y)
    assert found[0] == pytest.approx(loss)
    np.testing.assert_allclose(found[1], dscores)


def test_a_failed_check_leaves_recording_on():
    def careless():
        s.Tensor.recording = False
        raise NotImplementedError

    with pytest.raises(NotImplementedError):
        probes.recording_states(careless, s.Tensor, False, False)
    assert s.Tensor.recording


def test_the_core_keeps_its_imports_though_this_notebook_borrows_the_same_ones():
    exec(for_grading(borrowings(SOURCE / "a3_backprop"), "a3_backprop", "backprop"), offered := {})
    assert "softmax_loss" in offered and "mlp_loss" not in offered
