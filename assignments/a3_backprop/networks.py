"""backprop.ipynb: whole networks, and their losses."""

import itertools
from typing import Any

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes import networks as probes


def random_params(rng: Rng, sizes: list[int]) -> dict[str, np.ndarray]:
    params = {}
    for layer, (D, M) in enumerate(itertools.pairwise(sizes), 1):
        params[f"W{layer}"] = rng.normal(size=(D, M)) / np.sqrt(D)
        params[f"b{layer}"] = rng.normal(size=M) / 2
    return params


def shuffled(rng: Rng, params: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: params[name] for name in rng.permutation(list(params)).tolist()}


def labelled(rng: Rng, sizes: list[int], N: int, reg: float) -> Inputs:
    return random_params(rng, sizes), rng.normal(size=(N, sizes[0])), rng.integers(sizes[-1], size=N), reg


count_parameters = Exercise("count_parameters")
count_parameters.case("one hidden layer")(lambda rng: (rng.choice(np.arange(2, 90), 3, False).tolist(),))
count_parameters.case("no hidden layer")(lambda rng: (rng.choice(np.arange(2, 900), 2, False).tolist(),))
count_parameters.case("a deep network, with repeated sizes", visible=False)(
    lambda rng: (rng.choice(np.arange(2, 500), 4, False)[[0, 1, 1, 1, 2, 1, 3]].tolist(),)
)
count_parameters.mistake("left out the biases", "(D + 1) * M", "D * M", hint="These are the weights alone.")
count_parameters.mistake(
    "gave the biases to the inputs",
    "(D + 1) * M",
    "D * (M + 1)",
    hint="The weights are right. Does a layer have a bias for each input, or for each output?",
)
count_parameters.mistake(
    "gave the output layer no biases",
    "return sum(",
    "return -sizes[-1] + sum(",
    hint="The count is short by the size of the output layer, which has biases too.",
)
count_parameters.mistake(
    "counted biases for the inputs too",
    "return sum(",
    "return sizes[0] + sum(",
    hint="The count is over by the number of inputs. Those are data, and have no biases.",
)
count_parameters.mistake(
    "looked up a layer by its size",
    "(D + 1) * M",
    "(D + 1) * sizes[sizes.index(D) + 1]",
    hint="The count is off when two layers have the same size. `index` finds only the first of them.",
)
count_parameters.alternative(
    "as a dot product",
    code="""
    def count_parameters(sizes):
        return np.dot(sizes[:-1], sizes[1:]) + np.sum(sizes[1:])
    """,
)

# Every layer has 5,000 weights or more, which the property's limits count on.
init_mlp = Exercise("init_mlp", probe=probes.summarize_start, judge=probes.is_scaled_normal)
init_mlp.case("a gain of 1")(lambda rng: ([40, 170, 30], 1.0, rng))
init_mlp.case("another gain, three layers")(lambda rng: ([200, 30, 180, 50], rng.uniform(2, 3), rng))
init_mlp.case("one layer with two inputs", visible=False)(lambda rng: ([2, 2500], rng.uniform(0.2, 0.5), rng))

init_mlp.mistake(
    "divided by the fan-in instead of its root",
    "gain / np.sqrt(D)",
    "gain / D",
    hint="A layer's standard deviation should be the gain over the root of its fan-in. "
    "Check the root, which size you use, and where the gain stands.",
)
init_mlp.mistake(
    "scaled by the number of outputs",
    "np.sqrt(D)",
    "np.sqrt(M)",
    hint="The first layer's scale is too small where it widens, and too large where it narrows. "
    "It must follow the fan-in alone: which of a layer's two sizes is that?",
)
init_mlp.mistake(
    "ignored the gain",
    "gain / np.sqrt(D)",
    "1 / np.sqrt(D)",
    hint="The scale is right for a gain of 1, and too small for a larger one. "
    "The standard deviation must be proportional to the gain itself.",
)
init_mlp.mistake(
    "drew from [0, 1)",
    "rng.normal(0, gain / np.sqrt(D), (D, M))",
    "(rng.random((D, M)) * gain / np.sqrt(D))",
    hint="The weights lean to one side, and their mean must be 0. "
    "`rng.normal` takes the mean first and the scale second, and `rng.random` is never negative.",
)
init_mlp.mistake(
    "ended up in float64",
    "rng.normal(0, gain / np.sqrt(D), (D, M)).astype(np.float32)",
    "rng.standard_normal((D, M), np.float32) * gain / np.sqrt(D)",
    hint="`np.zeros` and `rng.normal` give float64, and so does arithmetic with a NumPy float64 scalar.",
)
init_mlp.mistake(
    "ignored rng",
    "rng.normal",
    "np.random.normal",
    hint="The randomness comes from somewhere other than the `rng` argument.",
)
init_mlp.mistake(
    "gave every layer the first one's fan-in",
    "np.sqrt(D)",
    "np.sqrt(sizes[0])",
    hint="The first layer's scale is right, and a later one's is not. Each layer has a fan-in of its own.",
)
init_mlp.alternative(
    "drawing single precision, from the last layer back",
    code="""
    def init_mlp(sizes, gain, rng):
        params = {}
        for i in range(len(sizes) - 1, 0, -1):
            params[f"b{i}"] = np.zeros(sizes[i], "float32")
            W = rng.standard_normal((sizes[i], sizes[i - 1]), "float32").T
            params[f"W{i}"] = W * (gain / len(W) ** 0.5)
        return params
    """,
)

HALF_GRADIENT = "The loss is right, but the penalty's share of the gradient is half of what it should be."
NO_GRADIENT = (
    "The gradients are what you would get without the penalty. "
    "Each weight matrix is used twice: in the scores, and in the penalty."
)
HALVED = "The penalty is half of what it should be. In this course it has no factor of 1/2."
OVER_N = "The penalty is N times too small. It is added once, after the mean over the batch."

two_layer_loss = Exercise("two_layer_loss", loop_free=("N",), returns=["the loss", "grads"])


@two_layer_loss.case("with a penalty")
def _(rng: Rng, N: int = 7) -> Inputs:
    return labelled(rng, [4, 6, 3], N, rng.uniform(0.6, 0.9))


@two_layer_loss.case(
    "no penalty, and a blank example",
    hint="Here `reg` is 0. So are one example and the first biases, "
    "which makes some inputs of the ReLU exactly 0.",
)
def _(rng: Rng) -> Inputs:
    params, X, y, reg = labelled(rng, [5, 8, 4], 6, 0.0)
    params["b1"][:] = X[2] = 0
    return params, X, y, reg


two_layer_loss.case("a hundred classes", visible=False)(lambda rng: labelled(rng, [3, 9, 100], 20, 1.3))
two_layer_loss.case("one example", visible=False)(lambda rng: labelled(rng, [6, 12, 2], 1, 0.4))

PENALTY = "reg * (np.sum(W1**2) + np.sum(W2**2))"
two_layer_loss.mistake(
    "left the penalty out of the loss", f" + {PENALTY}", "", hint="This is the cross-entropy alone."
)
two_layer_loss.mistake(
    "left the penalty out of the gradients",
    " + 2 * reg * W1",
    "",
    also=[(" + 2 * reg * W2", "")],
    hint=NO_GRADIENT,
)
two_layer_loss.mistake(
    "lost the 2 in the penalty's gradient",
    "2 * reg * W1",
    "reg * W1",
    also=[("2 * reg * W2", "reg * W2")],
    hint=HALF_GRADIENT,
)
two_layer_loss.mistake("halved the penalty", "    grads = {", "    reg = reg / 2\n    grads = {", hint=HALVED)
two_layer_loss.mistake(
    "divided the penalty by N", "    grads = {", "    reg = reg / len(X)\n    grads = {", hint=OVER_N
)
two_layer_loss.mistake(
    "skipped the ReLU on the way back",
    "relu_backward(dhidden, bend)",
    "dhidden",
    hint="The second layer's gradients are right and the first's are not. What lies between the two?",
)
two_layer_loss.mistake(
    "averaged the gradient twice",
    "affine_backward(dscores,",
    "affine_backward(dscores / len(X),",
    hint="`softmax_loss` has divided its gradient by N already.",
)
two_layer_loss.mistake(
    "passed the ReLU's gradient at 0",
    "relu_backward(dhidden, bend)",
    "dhidden * (z >= 0)",
    hint="A gradient passes the ReLU where its input is exactly 0. In this course it is blocked there.",
)
two_layer_loss.alternative(
    "without the layers",
    code="""
    def two_layer_loss(params, X, y, reg):
        h = np.maximum(0, X.dot(params["W1"]) + params["b1"])
        loss, ds = softmax_loss(h.dot(params["W2"]) + params["b2"], y)
        dz = ds.dot(params["W2"].T) * (h > 0)
        grads = {"b2": ds.sum(0), "W2": h.T.dot(ds), "b1": dz.sum(0), "W1": X.T.dot(dz)}
        for name in ("W1", "W2"):
            loss += reg * np.linalg.norm(params[name]) ** 2
            grads[name] += 2 * reg * params[name]
        return loss, grads
    """,
)

# Not a Pair, since every case needs a probe to pass in the activation.
mlp = Exercise("mlp", functions=["mlp_forward", "mlp_backward"], loop_free=("N",))


def both_ways(name: str, sizes: list[int], in_order: bool = True, **how: Any) -> None:
    def draw(rng: Rng, N: int = 7) -> Inputs:
        params = random_params(rng, sizes)
        X, dscores = rng.normal(size=(N, sizes[0])), rng.normal(size=(N, sizes[-1]))
        return X, params if in_order else shuffled(rng, params), dscores

    def scores_only(rng: Rng) -> Inputs:
        return draw(rng)[:2]

    ways: list[tuple[str, Any, list[str], Any]] = [
        (f"forward, {name}", probes.scores_with_sine, ["scores"], scores_only),
        (f"backward, {name}", probes.gradients_with_sine, ["dX", "grads"], draw),
    ]
    # The rule on loops watches the very first case, which must therefore run both passes.
    for title, probe, returns, inputs in ways if mlp.cases else reversed(ways):
        mlp.case(title, probe=probe, returns=returns, **how)(inputs)


both_ways("three layers", [4, 6, 5, 3])
both_ways("one layer", [5, 2])
both_ways(
    "eleven layers, keys in any order",
    [3] * 12,
    in_order=False,
    hint="Here the keys are shuffled, and some hold two digits. A layer's number gives its place.",
)
both_ways("two layers", [2, 8, 12], visible=False)
mlp.case(
    "backward, after another forward call",
    probe=probes.gradients_after_another,
    returns=["dX", "grads"],
    hint="Here another network, with another activation, runs forward before this one's backward pass.",
)(lambda rng: (rng.normal(size=(5, 3)), random_params(rng, [3, 4, 2]), rng.normal(size=(5, 2))))

mlp.mistake(
    "put an activation after the last layer",
    "if layer < depth:",
    "if layer <= depth:",
    hint="The scores have been through the activation. The last layer has none.",
)
mlp.mistake(
    "skipped the activation on the way back",
    "dh = backward(dh, bends[layer])",
    "pass",
    hint="Only the last layer's gradients are right. Every step of the forward pass needs its backward step.",
)
mlp.mistake(
    "used one cache for every activation",
    "backward(dh, bends[layer])",
    "backward(dh, bends[max(bends)])",
    hint="With several hidden layers, an activation is getting another layer's cache.",
)
mlp.mistake(
    "ignored the activation argument",
    "forward, backward = activation",
    "forward, backward = (lambda x: (np.maximum(x, 0), x)), (lambda dout, x: dout * (x > 0))",
    hint="This is a ReLU network, but the check passed in another activation.",
)
mlp.mistake(
    "sorted the layers' names as text",
    "for layer in range(1, depth + 1):",
    "order = sorted(range(1, depth + 1), key=str)\n    for layer in order:",
    also=[("layer < depth", "layer != order[-1]")],
    hint='The layers run in alphabetical order, in which "W10" comes before "W2".',
)
mlp.mistake(
    "went through the activations' caches forwards",
    "backward(dh, bends[layer])",
    "backward(dh, bends[len(affines) - layer])",
    hint="On the way back, the activations get their caches in the order of the forward pass. "
    "Which of them is undone first?",
)
mlp.mistake(
    "kept the activation in a global variable",
    "forward, backward = activation",
    "global kept\n    forward, backward = kept = activation",
    also=[("backward(dh, bends[layer])", "kept[1](dh, bends[layer])")],
    hint="The backward pass used the activation of a later forward call. Only the cache may carry it.",
)
mlp.alternative(
    "with a stack of caches",
    code="""
    def mlp_forward(X, params, activation):
        L = sum(name[0] == "W" for name in params)
        stack = []
        for i in range(1, L):
            z, first = affine_forward(X, params[f"W{i}"], params[f"b{i}"])
            X, second = activation[0](z)
            stack.append((first, second))
        scores, last = affine_forward(X, params[f"W{L}"], params[f"b{L}"])
        return scores, [stack, last, activation]

    def mlp_backward(dscores, cache):
        stack, last, activation = cache
        grads, L = {}, len(stack) + 1
        d, grads[f"W{L}"], grads[f"b{L}"] = affine_backward(dscores, last)
        while stack:
            i, (first, second) = len(stack), stack.pop()
            d, grads[f"W{i}"], grads[f"b{i}"] = affine_backward(activation[1](d, second), first)
        return d, grads
    """,
)

mlp_loss = Exercise("mlp_loss", loop_free=("N",), probe=probes.loss_with_sine, returns=["the loss", "grads"])


@mlp_loss.case("three layers, with a penalty")
def _(rng: Rng, N: int = 7) -> Inputs:
    return labelled(rng, [4, 6, 5, 3], N, rng.uniform(0.6, 0.9))


mlp_loss.case("no penalty")(lambda rng: labelled(rng, [5, 8, 4], 6, 0.0))
mlp_loss.case("one layer, 100 classes", visible=False)(lambda rng: labelled(rng, [3, 100], 20, 1.3))


@mlp_loss.case("eleven layers, keys in any order", visible=False)
def _(rng: Rng) -> Inputs:
    params, *others = labelled(rng, [2, 3] * 6, 5, 0.4)
    return shuffled(rng, params), *others


mlp_loss.mistake(
    "penalized the biases", 'name.startswith("W")', "True", hint="The biases are being penalized too."
)
mlp_loss.mistake(
    "left the last layer out of the penalty",
    'name.startswith("W")',
    'name.startswith("W") and name != f"W{len(params) // 2}"',
    hint="One weight matrix escapes the penalty. Check both ends of your loop over the layers.",
)
mlp_loss.mistake(
    "left the penalty out of the gradients", "grads[name] += 2 * reg * value", "pass", hint=NO_GRADIENT
)
mlp_loss.mistake("lost the 2 in the penalty's gradient", "2 * reg", "reg", hint=HALF_GRADIENT)
mlp_loss.mistake(
    "halved the penalty", "2 * reg", "reg", also=[("loss += reg", "loss += reg / 2")], hint=HALVED
)
mlp_loss.mistake(
    "took every other entry for a weight matrix",
    'name.startswith("W")',
    "name in list(params)[::2]",
    hint="The penalty goes by an entry's place in `params`. The entries can be in any order.",
)
mlp_loss.alternative("telling weights by their shape", 'name.startswith("W")', "value.ndim == 2")
