"""autodiff.ipynb: un-broadcasting, and the operations."""

from collections.abc import Callable
from typing import Any

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes import autodiff as probes

Shape = tuple[int, ...]

NO_UPSTREAM = "This is the local derivative alone. The chain rule has a second factor."
BROADCAST = "Here an input is broadcast, and its gradient must have its own shape."


def operation(name: str, *gradients: str, loop_free: tuple[str, ...] = ()) -> Exercise:
    return Exercise(
        name,
        loop_free=loop_free,
        probe=probes.both_ways,
        returns=["out", *gradients],
        keeps_inputs=True,
        derivative=True,
    )


def call(rng: Rng, forward: Callable, *inputs: np.ndarray, **settings: Any) -> Inputs:
    """`forward` is NumPy's own function. It serves only to find the shape of the upstream gradient."""
    return inputs, settings, rng.normal(size=np.shape(forward(*inputs, *settings.values())))


def positive(rng: Rng, shape: Shape) -> np.ndarray:
    return rng.uniform(0.3, 3, shape)


def signed(rng: Rng, shape: Shape) -> np.ndarray:
    return np.asarray(rng.choice([-1, 1], shape) * positive(rng, shape))


log_op = operation("log_op", "dx")
log_op.case("a matrix")(lambda rng: call(rng, np.log, positive(rng, (3, 4))))
log_op.case("tiny numbers", visible=False)(lambda rng: call(rng, np.log, 1e-9 * positive(rng, (5,))))
log_op.mistake("left out the upstream gradient", "dout / x", "1 / x", hint=NO_UPSTREAM)
log_op.mistake(
    "returned a gradient in place of a tuple",
    "(dout / x,)",
    "(dout / x)",
    hint="Brackets alone do not make a tuple. One with a single member needs a comma.",
)

power_op = operation("power_op", "dx")
power_op.case("a cube")(lambda rng: call(rng, np.power, signed(rng, (3, 4)), exponent=3))
power_op.case("a negative fraction")(lambda rng: call(rng, np.power, positive(rng, (5,)), exponent=-0.5))
power_op.case(
    "a square, with zeros",
    hint="Some of these entries are 0. The slope is finite there, but a division by x is not.",
)(lambda rng: call(rng, np.power, signed(rng, (6,)) * (np.arange(6) % 2), exponent=2))
power_op.case("an exponent of 1, with zeros", visible=False)(
    lambda rng: call(rng, np.power, signed(rng, (4,)) * (np.arange(4) % 2), exponent=1)
)
power_op.mistake(
    "took the slope at 0 to be 0",
    "dout * exponent",
    "dout * (x != 0) * exponent",
    hint="Where x is 0 the gradient is 0, for any exponent. What is the slope of x to the power 1?",
)
power_op.mistake("left out the upstream gradient", "dout * ", "", hint=NO_UPSTREAM)
power_op.mistake(
    "did not lower the exponent",
    "(exponent - 1)",
    "exponent",
    hint="The gradient is x times what it should be. Differentiate x squared by hand, and compare.",
)
power_op.mistake(
    "divided the output by x",
    "x ** (exponent - 1)",
    "x**exponent / x",
    hint="Where x is 0, this slope is 0 over 0. It can be written with no division.",
)

unbroadcast = Exercise("unbroadcast", loop_free=("N",), returns=["the gradient"], keeps_inputs=True)


@unbroadcast.case("a new axis in front")
def _(rng: Rng, N: int = 5) -> Inputs:
    return rng.normal(size=(N, 3)), (3,)


unbroadcast.case("a stretched axis")(lambda rng: (rng.normal(size=(4, 4)), (4, 1)))
unbroadcast.case("both ways at once")(lambda rng: (rng.normal(size=(2, 3, 4)), (3, 1)))
unbroadcast.case("a single number")(lambda rng: (rng.normal(size=(2, 5)), ()))
unbroadcast.case("equal shapes")(lambda rng: (rng.normal(size=(3, 1, 2)), (3, 1, 2)))
unbroadcast.case("a batch of one", visible=False)(lambda rng: (rng.normal(size=(1, 4)), (4,)))
unbroadcast.case("five axes", visible=False)(lambda rng: (rng.normal(size=(3, 1, 4, 3, 2)), (1, 3, 1)))

unbroadcast.mistake(
    "summed only the new axes",
    "if size == 1",
    "if False",
    hint="An axis of size 1 was stretched, and still has its large size.",
)
unbroadcast.mistake(
    "dropped the stretched axes",
    ", keepdims=True",
    "",
    hint="The axes of size 1 have gone. The result must have exactly `shape`.",
)
unbroadcast.mistake(
    "averaged over the copies",
    "np.sum(np.sum(",
    "np.mean(np.mean(",
    hint="This is the mean over an entry's copies. What is the rule for a value that is used many times?",
)
unbroadcast.mistake(
    "allowed for only one new axis",
    "range(np.ndim(dlarge) - len(shape))",
    "range(np.ndim(dlarge) > len(shape))",
    hint="An axis is left over. Broadcasting can put several in front, and all of them must go.",
)
unbroadcast.mistake(
    "took equal sizes for equal shapes",
    "return np.sum(",
    "return dlarge if dlarge.size == np.prod(shape) else np.sum(",
    hint="A new axis of size 1 is still there. It adds no entries, but it changes the shape.",
)
unbroadcast.alternative(
    "an axis at a time",
    code="""
    def unbroadcast(dlarge, shape):
        while dlarge.ndim > len(shape):
            dlarge = dlarge.sum(0)
        for axis in range(len(shape)):
            if dlarge.shape[axis] != shape[axis]:
                dlarge = dlarge.sum(axis, keepdims=True)
        return dlarge
    """,
)


def with_shapes(exercise: Exercise, forward: Callable, name: str, a: Shape, b: Shape, **how: Any) -> None:
    exercise.case(name, **how)(lambda rng: call(rng, forward, signed(rng, a), signed(rng, b)))


def entry_wise(name: str, forward: Callable) -> Exercise:
    exercise = operation(name, "da", "db")
    with_shapes(exercise, forward, "equal shapes", (5, 4), (5, 4))
    with_shapes(exercise, forward, "a matrix and a vector", (6, 3), (3,), hint=BROADCAST)
    with_shapes(exercise, forward, "a column and a row", (4, 1), (1, 5), hint=BROADCAST)
    with_shapes(exercise, forward, "a number and three axes", (), (2, 3, 4), hint=BROADCAST, visible=False)
    exercise.mistake(
        "un-broadcast only the second input",
        ", a.shape)",
        ", dout.shape)",
        hint="`da` has the shape of the output. The first input can be broadcast too.",
    )
    return exercise


add_op = entry_wise("add_op", np.add)
add_op.mistake(
    "did not un-broadcast",
    "unbroadcast(dout, a.shape), unbroadcast(dout, b.shape)",
    "dout, dout",
    hint="Both gradients have the shape of the output. Each must have that of its own input.",
)

multiply_op = entry_wise("multiply_op", np.multiply)
ZEROS = "Some of these entries are 0. The gradients are finite there, but a division by such an entry is not."
multiply_op.case("zeros", hint=ZEROS)(
    lambda rng: call(rng, np.multiply, signed(rng, (4,)) * [0, 0, 1, 1], signed(rng, (4,)) * [0, 1, 0, 1])
)
multiply_op.mistake(
    "divided the product by a factor",
    "dout * b,",
    "dout * (a * b) / a,",
    hint="Where a is 0, this gradient is 0 over 0. It can be written with no division.",
)
multiply_op.mistake(
    "gave a factor its own value as its gradient",
    "dout * b, a.shape), unbroadcast(dout * a",
    "dout * a, a.shape), unbroadcast(dout * b",
    hint="Each factor's gradient comes from the other factor.",
)
multiply_op.mistake(
    "un-broadcast before multiplying",
    "unbroadcast(dout * b, a.shape), unbroadcast(dout * a, b.shape)",
    "unbroadcast(dout, a.shape) * b, unbroadcast(dout, b.shape) * a",
    hint="A gradient does not have its input's shape. "
    "Multiply by the other input first, and then add up the copies.",
)

divide_op = entry_wise("divide_op", np.divide)
divide_op.case("zeros in the numerator", hint=ZEROS)(
    lambda rng: call(rng, np.divide, signed(rng, (4,)) * [0, 1, 0, 1], signed(rng, (4,)))
)
divide_op.mistake(
    "lost the divisor's minus sign",
    "-dout",
    "dout",
    hint="`db` has the wrong sign. Does 1 / b rise or fall as b grows?",
)
divide_op.mistake(
    "did not square the divisor", "b**2", "b", hint="`db` is b times too large. Differentiate 1 / b again."
)
divide_op.mistake(
    "divided the quotient by the square",
    "a / b**2",
    "a / b**3",
    hint="`db` is divided by b once too often. If you reuse the output, it holds one 1 / b already.",
)
divide_op.alternative(
    "out of a product and a power",
    code="""
    def divide_op(a, b):
        inverse, undo_power = power_op(b, -1)
        out, undo_product = multiply_op(a, inverse)

        def backward(dout):
            da, dinverse = undo_product(dout)
            return [da, *undo_power(dinverse)]

        return out, backward
    """,
)

maximum_op = entry_wise("maximum_op", np.maximum)
maximum_op.case("ties", hint="Some of these entries tie. There, b gets all of the gradient.")(
    lambda rng: call(rng, np.maximum, rng.permutation(np.arange(9.0) % 3 - 1), np.zeros(9))
)
maximum_op.mistake(
    "gave a tie's gradient to both inputs",
    "a > b",
    "a >= b",
    hint="In a tie, a got the gradient. There all of it goes to b, and none to a.",
)
maximum_op.mistake(
    "gave a tie's gradient to neither input",
    "a <= b",
    "a < b",
    hint="In a tie, b got no gradient. There all of it goes to b, and none to a.",
)
maximum_op.alternative("with where", "dout * (a <= b)", "np.where(a > b, 0, dout)")

matmul_op = operation("matmul_op", "da", "db", loop_free=("B",))


@matmul_op.case("two stacks")
def _(rng: Rng, B: int = 5) -> Inputs:
    return call(rng, np.matmul, signed(rng, (B, 2, 3, 4)), signed(rng, (B, 2, 4, 1)))


with_shapes(matmul_op, np.matmul, "two matrices", (3, 5), (5, 2))
with_shapes(matmul_op, np.matmul, "square matrices", (3, 3), (3, 3), visible=False)
with_shapes(matmul_op, np.matmul, "a stack and a matrix", (5, 3, 4), (4, 2), hint=BROADCAST)
with_shapes(matmul_op, np.matmul, "a matrix and a stack", (3, 4), (5, 4, 2), hint=BROADCAST, hidden=False)
with_shapes(
    matmul_op, np.matmul, "both broadcast", (2, 1, 3, 4), (3, 1, 5, 4, 1), hint=BROADCAST, visible=False
)
matmul_op.mistake(
    "reversed all the axes",
    "b.swapaxes(-1, -2), a.swapaxes(-1, -2)",
    "b.T, a.T",
    hint="The matrices do not fit. Check each transpose: "
    "on a stack, `.T` reverses all the axes, and not only the last two.",
)
matmul_op.mistake(
    "did not un-broadcast",
    "unbroadcast(da, a.shape), unbroadcast(db, b.shape)",
    "da, db",
    hint="A matrix that served a whole stack has got a stack of gradients.",
)
matmul_op.mistake(
    "un-broadcast only the second input",
    "unbroadcast(da, a.shape)",
    "da",
    hint="`da` has the stack of the output. The first input can be broadcast too.",
)
matmul_op.mistake(
    "summed only the second input's new axes",
    "unbroadcast(db, b.shape)",
    "db.sum(tuple(range(db.ndim - b.ndim)))",
    hint="A stack axis of size 1 was stretched, and `db` still has its large size.",
)
matmul_op.alternative(
    "with einsum",
    "dout @ b.swapaxes(-1, -2), a.swapaxes(-1, -2) @ dout",
    'np.einsum("...nm,...dm->...nd", dout, b), np.einsum("...nd,...nm->...dm", a, dout)',
)

sum_op = operation("sum_op", "dx")
KEPT = "Here `keepdims` is true, so the output and `dout` still have the summed axes, with size 1."


def summed(name: str, shape: Shape, axis: Any, keepdims: bool = False, **how: Any) -> None:
    sum_op.case(name, **how)(
        lambda rng: call(
            rng, lambda x, a, k: x.sum(a, keepdims=k), signed(rng, shape), axis=axis, keepdims=keepdims
        )
    )


sum_op.case("all the axes")(lambda rng: call(rng, np.sum, signed(rng, (3, 4))))
summed("the first axis", (5, 3), 0)
summed("the rows of a square matrix", (4, 4), 1)
summed("keepdims", (2, 3, 4), 1, True, hint=KEPT)
summed("a tuple with a negative axis", (2, 3, 4, 5, 2), (3, -4))
summed("all the axes, kept", (2, 5), None, True, visible=False, hint=KEPT)
summed("the last axis of a cube", (3, 3, 3), -1, visible=False)
sum_op.mistake(
    "did not put the summed axes back",
    "dout = np.expand_dims(dout, axis)",
    "pass",
    hint="`dout` is spread without its summed axes back in place. "
    "A broadcast lines it up from the right, which fits only if the first axes were summed.",
)
sum_op.mistake(
    "did not repeat the gradient",
    "np.broadcast_to(dout, x.shape)",
    "dout",
    hint="`dx` has one entry for each sum. It needs one for each entry of x.",
)
sum_op.mistake(
    "put back axes that were kept",
    " and not keepdims",
    "",
    hint="With `keepdims`, the summed axes are in `dout` already.",
)
sum_op.mistake(
    "put the axes back one at a time",
    "dout = np.expand_dims(dout, axis)",
    "for each in np.atleast_1d(axis): dout = np.expand_dims(dout, int(each))",
    hint="Check where each summed axis is put back. An axis's number counts in the shape of x, "
    "and a tuple can be in any order.",
)
sum_op.alternative(
    "by the shape that keepdims gives",
    code="""
    def sum_op(x, axis=None, keepdims=False):
        kept = x.sum(axis, keepdims=True).shape
        return x.sum(axis, keepdims=keepdims), lambda dout: [np.ones_like(x) * dout.reshape(kept)]
    """,
)

transpose_op = operation("transpose_op", "dx")
transpose_op.case("a matrix")(lambda rng: call(rng, np.transpose, signed(rng, (3, 5)), axes=(1, 0)))
transpose_op.case("three axes")(lambda rng: call(rng, np.transpose, signed(rng, (2, 3, 4)), axes=(1, 2, 0)))
transpose_op.case("four axes of one size", visible=False)(
    lambda rng: call(rng, np.transpose, signed(rng, (2, 2, 2, 2)), axes=(2, 0, 3, 1))
)
transpose_op.mistake(
    "transposed in the same way again",
    "np.argsort(axes)",
    "axes",
    hint="`dx` has its axes in another order than x. "
    "It needs the inverse order, which for three axes can differ from `axes`.",
)
transpose_op.mistake(
    "reshaped the gradient",
    "dout.transpose(np.argsort(axes))",
    "dout.reshape(x.shape)",
    hint="The shape is right, and the entries are in the wrong places. A reshape does not move them back.",
)
transpose_op.mistake(
    "took the reversed order for the inverse",
    "np.argsort(axes)",
    "axes[::-1]",
    hint="`dx` has its axes in another order than x. "
    "Reading `axes` backwards does not undo it: where did each axis of x go?",
)
transpose_op.alternative(
    "with moveaxis", "dout.transpose(np.argsort(axes))", "np.moveaxis(dout, range(x.ndim), axes)"
)

index_op = operation("index_op", "dx", loop_free=("N",))
REPEATS = "This key picks some entries more than once. Each of those gets the sum of its gradients."


def picked(rng: Rng, shape: Shape, key: Any) -> Inputs:
    return call(rng, np.ndarray.__getitem__, signed(rng, shape), key=key)


@index_op.case("one entry of each row")
def _(rng: Rng, N: int = 5) -> Inputs:
    return picked(rng, (N, 4), (np.arange(N), rng.permutation(N) % 6 - 2))


index_op.case("slices", probe=probes.sliced)(lambda rng: (signed(rng, (4, 5)), rng.normal(size=(3, 3))))
index_op.case("repeated rows", hint=REPEATS)(
    lambda rng: picked(rng, (4, 3), rng.integers(3, size=7).tolist())
)
index_op.case("repeated pairs", hint=REPEATS)(
    lambda rng: picked(rng, (3, 2), tuple(rng.integers(2, size=(2, 6))))
)
index_op.case("a slice and repeated columns", visible=False, probe=probes.with_columns, hint=REPEATS)(
    lambda rng: (signed(rng, (2, 4)), rng.integers(4, size=5), rng.normal(size=(2, 5)))
)
index_op.case("a mask", visible=False)(lambda rng: picked(rng, (8,), rng.permutation(8) < 5))
index_op.case("a matrix of repeated indices", visible=False, hint=REPEATS)(
    lambda rng: picked(rng, (5, 2), rng.integers(-5, 5, size=(3, 4)))
)
index_op.mistake(
    "counted a repeated index once",
    "np.add.at(dx, key, dout)",
    "dx[key] += dout",
    hint="At a repeated index, `=` and `+=` keep only the last value.",
)
index_op.mistake(
    "started from a copy of x",
    "np.zeros(x.shape)",
    "x.copy()",
    hint="The entries that were not picked have a gradient. Can they change the output?",
)
index_op.mistake(
    "made the zeros outside the backward function",
    code="""
    def index_op(x, key):
        dx = np.zeros(x.shape)

        def backward(dout):
            np.add.at(dx, key, dout)
            return (dx,)

        return x[key], backward
    """,
    hint="Each call of `backward` must start afresh. Look for an array made outside it and changed inside.",
)
index_op.mistake(
    "allowed for repeats only in a plain array",
    "np.add.at(dx, key, dout)",
    "np.add.at(dx, key, dout) if isinstance(key, np.ndarray) else dx.__setitem__(key, dout)",
    hint="At a repeated index, `=` and `+=` keep only the last value. A list or a tuple can repeat one too.",
)
index_op.alternative(
    "with bincount",
    code="""
    def index_op(x, key):
        places = np.arange(x.size).reshape(x.shape)[key].ravel()
        return x[key], lambda dout: (np.bincount(places, dout.ravel(), x.size).reshape(x.shape),)
    """,
)
