"""Probes for autodiff.ipynb. Each part of the engine is tried on toys, apart from the other parts."""

import contextlib
import copy
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np


def both_ways(op: Callable, inputs: Any, settings: dict[str, Any], dout: np.ndarray) -> tuple[Any, Any]:
    result = op(*inputs, **settings)
    if not (isinstance(result, tuple | list) and len(result) == 2 and callable(result[1])):
        raise TypeError("an operation returns two things: its output, and its backward function, not called")
    op(*(np.asarray(x + 1) for x in inputs), **settings)  # as in a graph, which uses an operation many times
    grads = copy.deepcopy(result[1](dout))
    if not isinstance(grads, tuple | list) or len(grads) != len(inputs):
        raise TypeError("the backward function returns a tuple with a gradient for each input, as in (dx,)")
    if not all(map(partial(np.array_equal, equal_nan=True), grads, result[1](dout))):
        raise ValueError(
            "a second call of `backward` gives other gradients: "
            "look for an array that is made outside it and changed inside"
        )
    return result[0], *grads


def sliced(op: Callable, x: np.ndarray, dout: np.ndarray) -> tuple[Any, Any]:
    """A slice is not plain data, so it is made here."""
    return both_ways(op, [x], {"key": np.s_[1:, ::2]}, dout)


def with_columns(op: Callable, x: np.ndarray, columns: np.ndarray, dout: np.ndarray) -> tuple[Any, Any]:
    return both_ways(op, [x], {"key": np.s_[:, columns]}, dout)


def _wave_op(*inputs: np.ndarray, speed: float = 1.0) -> tuple[np.ndarray, Callable]:
    """No exercise's answer. Each input has a weight of its own, so that their order matters."""
    if not all(isinstance(x, np.ndarray) for x in inputs):
        raise TypeError("an operation takes the tensors' values, which are arrays")
    weights = speed * np.arange(1, len(inputs) + 1)
    angle = sum(weight * x for weight, x in zip(weights, inputs, strict=True))
    return np.sin(angle), lambda dout: tuple(weight * dout * np.cos(angle) for weight in weights)


def _total_op(*inputs: np.ndarray) -> tuple[Any, Callable]:
    return sum(inputs), lambda dout: (dout,) * len(inputs)


@contextlib.contextmanager
def _switch(tensor_class: Any, recording: bool) -> Any:
    """A failed case must not leave the student's notebook with recording off."""
    before, tensor_class.recording = tensor_class.recording, recording
    try:
        yield
    finally:
        tensor_class.recording = before


def applied(Tensor: Any, values: Any, roles: list[str], settings: Any, recording: bool) -> dict[str, Any]:
    """A role is "parameter", "constant", "array", "number", or "again" for the input before it.

    It can also be "default", for a tensor that is made from its value alone.
    """
    inputs: list[Any] = []
    for value, role in zip(values, roles, strict=True):
        if role in ("parameter", "constant"):
            inputs.append(Tensor(value, role == "parameter"))
        elif role == "default":
            inputs.append(Tensor(value))
        else:
            inputs.append(inputs[-1] if role == "again" else value if role == "array" else float(value[0]))
    runs = []

    def op(*values: np.ndarray, **settings: Any) -> tuple[np.ndarray, Callable]:
        runs.append(values)
        return _wave_op(*values, **settings)

    with _switch(Tensor, recording):
        out = Tensor.apply(op, *inputs, **settings)
    if not isinstance(out, Tensor) or not all(isinstance(parent, Tensor) for parent in out.parents):
        raise TypeError("the output and each of its parents should be a Tensor")
    return {
        "value": out.value,
        "requires_grad": bool(out.requires_grad),
        "the parents' values": [parent.value for parent in out.parents],
        "the parents' requires_grad": [bool(parent.requires_grad) for parent in out.parents],
        "each parent is the input itself": [a is b for a, b in zip(out.parents, inputs, strict=False)],
        "what backward gives": out.backward(out.value) if out.backward else (),
        "how often the operation ran": len(runs),
    }


def recording_states(no_grad: Callable, Tensor: Any, nested: bool, raises: bool) -> dict[str, bool]:
    states = {"the exception reaches the caller": False}
    with _switch(Tensor, True):
        with no_grad() if nested else contextlib.nullcontext():
            try:
                with no_grad():
                    states["recording inside the block"] = bool(Tensor.recording)
                    if raises:
                        raise ZeroDivisionError
            except ZeroDivisionError:
                states["the exception reaches the caller"] = True
            states["recording after the block"] = bool(Tensor.recording)
        return states | {"recording at the end": bool(Tensor.recording)}


def _made_from(Tensor: Any, parents: list[Any], value: Any, backward: Callable) -> Any:
    """A recorded tensor, put together here so that a bug in `apply` costs its points only once."""
    tensor = Tensor(value, True)
    tensor.parents, tensor.backward = tuple(parents), backward if parents else None
    return tensor


def _numbered(order: Any, nodes: list[Any]) -> list[int]:
    number = {id(node): index for index, node in enumerate(nodes)}
    if not all(id(node) in number for node in order):
        raise TypeError("the result should hold the graph's own tensors")
    return [number[id(node)] for node in order]


def order_of(topological_order: Callable, Tensor: Any, parents: list[list[int]]) -> list[int]:
    """Tensor i is made from those in `parents[i]`. The last is the output, and a leaf 1 is a constant."""
    nodes: list[Any] = []
    for numbers in parents:
        node = _made_from(Tensor, [nodes[number] for number in numbers], *_total_op(np.zeros(())))
        nodes.append(Tensor(0.0) if len(nodes) == 1 and not numbers else node)
    return _numbered(list(topological_order(nodes[-1])), nodes)


def _second_call(function: Callable) -> Callable:
    """Each call gets lists of its own, and the same tensors."""

    def twice(*inputs: Any) -> Any:
        function(*(list(each) if isinstance(each, list) else each for each in inputs))
        return function(*inputs)

    return twice


def second_order_of(topological_order: Callable, Tensor: Any, parents: list[list[int]]) -> list[int]:
    return order_of(_second_call(topological_order), Tensor, parents)


def order_of_chain(topological_order: Callable, Tensor: Any, length: int) -> bool:
    parents = [[], *([i] for i in range(length - 1))]
    return order_of(topological_order, Tensor, parents) == list(range(length))


def is_topological(got: list[int], want: list[int], parents: list[list[int]]) -> str | None:
    if len(set(got)) < len(got):
        return "a tensor is listed more than once"
    if set(got) != set(want):
        return "the list should hold the output and everything that it was made from"
    if got[-1] != len(parents) - 1:
        return "the output should come last"
    place = {number: index for index, number in enumerate(got)}
    if any(place[parent] > place[number] for number in got for parent in parents[number]):
        return "a tensor comes before one of its parents"
    return None


def gradients_of(
    backpropagate: Callable, Tensor: Any, leaves: Any, steps: Any, dout: np.ndarray
) -> tuple[Any, int]:
    """A leaf is `(value, requires_grad)`, and a step is `("wave" or "total", its parents' numbers)`."""
    nodes, calls = [Tensor(*leaf) for leaf in leaves], Counter[Callable]()

    def counted(backward: Callable, dout: np.ndarray) -> Any:
        calls[backward] += 1
        return backward(dout)

    for name, numbers in steps:
        parents = [nodes[number] for number in numbers]
        value, backward = {"wave": _wave_op, "total": _total_op}[name](*(each.value for each in parents))
        nodes.append(_made_from(Tensor, parents, value, partial(counted, backward)))
    grads = backpropagate(list(nodes), dout)
    if not isinstance(grads, dict):
        raise TypeError("the result should be a dictionary from tensors to their gradients")
    by_number = dict(sorted(zip(_numbered(grads, nodes), grads.values(), strict=True)))
    return {f"tensor {number}": each for number, each in by_number.items()}, max(calls.values(), default=0)


def second_gradients_of(
    backpropagate: Callable, Tensor: Any, leaves: Any, steps: Any, dout: np.ndarray
) -> Any:
    return gradients_of(_second_call(backpropagate), Tensor, leaves, steps, dout)[0]


FULL = np.zeros((2, 3, 4))  # every value of a program broadcasts to this shape


def _squashed(a: Any) -> Any:
    return a / (1 + a**2) ** 0.5


STEPS: dict[str, Callable[[Any, Any], Any]] = {
    "add": lambda a, b: 0.7 * a + b,
    "subtract": lambda a, b: 1 - a - 0.6 * b,
    "multiply": lambda a, b: _squashed(a * b),
    "divide": lambda a, b: a / (b**2 + 1),
    "exp and log": lambda a, b: (a.exp() + (-b).exp()).log(),
    "maximum": lambda a, b: a.maximum(0.9 * b + 0.1),
    "matmul": lambda a, b: _squashed((a + FULL) @ (b + FULL).transpose((0, 2, 1))) @ (b + FULL) / 3,
    "sum": lambda a, b: (a + FULL).sum(axis=-1, keepdims=True) / 4 + (b + FULL).sum(axis=(0, 1)) / 6,
    "shuffle": lambda a, b: (a + FULL).transpose((1, 2, 0)).reshape((2, 3, 4)) - b,
    "index": lambda a, b: (a + FULL)[:, [2, 0, 2]] * _squashed(b),
}


def program(tensors: dict[str, Any], steps: Any) -> Any:
    """A step is `(name, i, j)`: it combines two of the values so far, of which the parameters come first."""
    values = [tensors[name] for name in sorted(tensors)]
    for name, i, j in steps:
        values.append(STEPS[name](values[i], values[j]))
    return (_squashed(values[-1]) + values[-2]).sum()


def on_program(value_and_grad: Callable, params: Any, steps: Any) -> Any:
    return value_and_grad(program, params, steps)


def on_scaled_program(value_and_grad: Callable, params: Any, steps: Any, scale: float) -> Any:
    """Returns the two results, and the calls made."""
    calls = []

    def scaled(tensors: dict[str, Any], steps: Any, scale: float) -> Any:
        calls.append(scale)
        return scale * program(tensors, steps)

    return *value_and_grad(scaled, params, steps, scale), len(calls)


def with_gradient(cross_entropy: Callable, value_and_grad: Callable, scores: Any, y: Any) -> Any:
    def loss(tensors: dict[str, Any]) -> Any:
        out = cross_entropy(tensors["scores"], y)
        if not hasattr(out, "parents") or out.value.shape:
            raise TypeError("the loss should be a Tensor of shape ()")
        return out

    value, grads = value_and_grad(loss, {"scores": scores})
    return value, grads["scores"]
