"""autodiff.ipynb: recording a graph, and going back through it."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes import autodiff as probes

tensor = Exercise("Tensor", probe=probes.applied, returns=["the output"])


def applying(name: str, *roles: str, recording: bool = True, visible: bool = True) -> None:
    @tensor.case(name, visible=visible)
    def _(rng: Rng) -> Inputs:
        values = [rng.normal(size=3) for _ in roles]
        return values, list(roles), {"speed": rng.uniform(2, 3)} if "setting" in name else {}, recording


applying("two parameters", "parameter", "parameter")
applying("a constant and a parameter", "constant", "parameter")
applying("a plain array and a setting", "parameter", "array")
applying("only constants", "constant", "array", "default")
applying("recording is off", "parameter", "constant", recording=False)
applying("a plain number", "number", "parameter")
applying("the same tensor twice", "parameter", "again")
applying("three inputs and a setting", "array", "constant", "parameter", visible=False)

tensor.mistake(
    "recorded only if every input requires a gradient",
    "any(",
    "all(",
    hint="Nothing is recorded when one input is a constant. In `X @ W`, W still needs its gradient.",
)
tensor.mistake(
    "ignored the recording switch",
    "Tensor.recording and ",
    "",
    hint="The operation was recorded although `Tensor.recording` is false.",
)
tensor.mistake(
    "recorded operations on constants",
    " and any(parent.requires_grad for parent in parents)",
    "",
    hint="No input requires a gradient here, so the output is a constant and keeps nothing.",
)
tensor.mistake(
    "left the constants out of the parents",
    "True, parents, backward",
    "True, tuple(p for p in parents if p.requires_grad), backward",
    hint="The backward function gives a gradient for every input, so the parents must include them all.",
)
tensor.mistake(
    "did not pass the settings on",
    "parents), **settings)",
    "parents))",
    hint="The operation ran with its default settings.",
)
tensor.mistake(
    "kept a repeated input once",
    "True, parents, backward",
    "True, tuple(dict.fromkeys(parents)), backward",
    hint="In `x * x` one tensor is both inputs. It is a parent twice, once for each gradient.",
)
tensor.mistake(
    "handed a plain number to the operation",
    "parent.value for parent in parents",
    "x.value if isinstance(x, Tensor) else x for x in inputs",
    hint="A plain number must reach the operation as an array: the value of a constant tensor.",
)
tensor.mistake(
    "ran the operation twice",
    "Tensor(value)",
    "Tensor(op(*(parent.value for parent in parents), **settings)[0])",
    hint="One call of the operation gives both its output and its backward function.",
)
tensor.mistake(
    "changed the default of requires_grad",
    "bool = False",
    "bool = True",
    also=[("Tensor(x) for", "Tensor(x, False) for"), ("Tensor(value)", "Tensor(value, False)")],
    hint="A tensor that is made from a value alone requires a gradient here. It should be a constant, "
    "as in the signature that `__init__` came with.",
)
tensor.alternative(
    "with a list of parents",
    "tuple(x if isinstance(x, Tensor) else Tensor(x) for x in inputs)",
    '[x if hasattr(x, "parents") else Tensor(x, False) for x in inputs]',
)

no_grad = Exercise("no_grad", functions=["no_grad", "Tensor"], probe=probes.recording_states)
NESTED = "Here one block lies inside another, which must still be off when the inner one ends."
RAISES = "Here the block raises an exception. Restore the switch all the same, and let the exception pass."
no_grad.case("one block")(lambda rng: (False, False))
no_grad.case("one block inside another", hint=NESTED)(lambda rng: (True, False))
no_grad.case("an exception in the block", hint=RAISES)(lambda rng: (False, True))
no_grad.case("an exception in an inner block", visible=False, hint=f"{NESTED} It ends by an exception.")(
    lambda rng: (True, True)
)
no_grad.mistake(
    "always switched recording back on",
    "Tensor.recording = before",
    "Tensor.recording = True",
    hint="The inner block switched recording on for the rest of the outer one.",
)
no_grad.mistake(
    "did not restore the switch after an exception",
    "try:\n        yield\n    finally:\n        Tensor",
    "yield\n    Tensor",
    hint="Recording stays off after an exception. "
    "That comes out of the `yield`, and skips the lines after it.",
)
no_grad.mistake(
    "swallowed the exception",
    "    finally:",
    "    except Exception:\n        pass\n    finally:",
    hint="The exception was caught, and never reached the caller.",
)
no_grad.mistake(
    "never switched recording back on",
    "Tensor.recording = before",
    "pass",
    hint="Recording stays off, however the block ends. "
    "Is the old state read before it is changed, and put back afterwards?",
)
no_grad.mistake(
    "restored the switch only after an exception",
    "finally:\n        Tensor.recording = before",
    "except Exception:\n        Tensor.recording = before\n        raise",
    hint="Recording comes back after an exception, but not after a block that ends normally.",
)
no_grad.alternative(
    "as a class",
    code="""
    class no_grad:
        def __enter__(self):
            self.was = Tensor.recording
            Tensor.recording = False

        def __exit__(self, *error):
            Tensor.recording = self.was
    """,
)


def random_parents(rng: Rng, leaves: int, size: int) -> list[list[int]]:
    """Every tensor leads to the last, and the steps have up to three parents, in any order."""
    parents: list[list[int]] = [rng.integers(i, size=2).tolist() if i >= leaves else [] for i in range(size)]
    for number in range(size - 1):
        if not any(number in each for each in parents):
            user = parents[rng.integers(max(number + 1, leaves), size)]
            user.insert(rng.integers(len(user) + 1), number)
    return parents


topological_order = Exercise(
    "topological_order",
    functions=["topological_order", "Tensor"],
    probe=probes.order_of,
    judge=probes.is_topological,
)
topological_order.case("a tree with a constant")(lambda rng: ([[], [], [0, 1], [], [3], [2, 4]],))
topological_order.case("the same parent twice")(lambda rng: ([[], [0, 0], [1, 1]],))
# The short route comes first at one fork and last at the other, so that no fixed order of visits is lucky.
topological_order.case("two forks")(lambda rng: ([[], [0], [1], [1, 2], [3], [4, 3]],))
topological_order.case("a random graph", draws=3)(lambda rng: (random_parents(rng, 3, 16),))
topological_order.case(
    "a second call",
    probe=probes.second_order_of,
    hint="This is the second of two calls on one graph. The first must leave nothing behind.",
)(lambda rng: ([[], [0], [1]],))
topological_order.case("a lone leaf", visible=False)(lambda rng: ([[]],))
topological_order.case(
    "a chain of 5,000",
    probe=probes.order_of_chain,
    judge="",
    returns=["whether the order is right"],
    hint="This graph is 5,000 deep: too deep for a recursion, and too large for a slow search.",
)(lambda rng: (5000,))

topological_order.mistake(
    "listed the output first",
    "order[::-1]",
    "order",
    hint="The list does not end with the output. It must run from the leaves to the output.",
)
topological_order.mistake(
    "listed a tensor when it was first met",
    "uses[parent] == 0",
    "parent not in order and parent not in ready",
    hint="The order breaks in a graph with forks. "
    "A tensor must come before all of its uses, whichever of them reaches it first.",
)
topological_order.mistake(
    "listed a tensor once for each route",
    "uses[parent] == 0",
    "True",
    hint="A tensor that is used twice is reached twice. "
    "Check when you mark one as dealt with, and try `x * x`.",
)
topological_order.mistake(
    "recursed",
    code="""
    def topological_order(output):
        order = {}

        def visit(tensor):
            if tensor not in order:
                for parent in tensor.parents:
                    visit(parent)
                order[tensor] = True

        visit(output)
        return list(order)
    """,
    hint="A recursion goes as deep as the graph. Keep the work that is left in a list instead.",
)
topological_order.mistake(
    "left out the constants",
    "order[::-1]",
    "[tensor for tensor in order[::-1] if tensor.requires_grad]",
    hint="Something is missing when the graph holds a constant. "
    "Every ancestor belongs in the list, whether or not it requires a gradient.",
)
topological_order.mistake(
    "left marks on the tensors",
    "order.append(tensor)",
    'order += [] if hasattr(tensor, "seen") else [tensor]\n        tensor.seen = True',
    hint="A second call loses tensors. Nothing may outlive the first: no mark on a tensor, "
    "no change to its parents, and nothing in a global or a default argument.",
)
topological_order.alternative(
    "depth first, with a stack",
    code="""
    def topological_order(output):
        order, seen, stack = [], set(), [(output, False)]
        while stack:
            tensor, finished = stack.pop()
            if finished:
                order.append(tensor)
            elif id(tensor) not in seen:
                seen.add(id(tensor))
                stack += [(tensor, True)] + [(parent, False) for parent in tensor.parents]
        return order
    """,
)

backpropagate = Exercise(
    "backpropagate",
    functions=["backpropagate", "Tensor"],
    probe=probes.gradients_of,
    returns=["grads", "the most calls of one backward function"],
    keeps_inputs=True,
)


def graph(rng: Rng, wanted: list[bool], steps: list[tuple[str, list[int]]]) -> Inputs:
    return [(rng.normal(size=3), each) for each in wanted], steps, rng.normal(size=3)


backpropagate.case("a chain")(lambda rng: graph(rng, [True], [("wave", [0]), ("wave", [1])]))
backpropagate.case("a constant", hint="One of these leaves is a constant, and gets no entry.")(
    lambda rng: graph(rng, [False, True], [("wave", [0, 1])])
)
backpropagate.case("a fork")(lambda rng: graph(rng, [True], [("wave", [0]), ("wave", [1]), ("wave", [1, 2])]))
backpropagate.case("the same parent twice")(lambda rng: graph(rng, [True], [("wave", [0, 0])]))
backpropagate.case(
    "one array for two parents", hint="Here a backward function returns one array for both of its parents."
)(lambda rng: graph(rng, [True, True], [("wave", [0]), ("total", [0, 1]), ("wave", [2, 3])]))


@backpropagate.case(
    "a second call",
    probe=probes.second_gradients_of,
    returns=["grads"],
    hint="This is the second of two calls on one graph. The first must leave the tensors as they were.",
)
def _(rng: Rng) -> Inputs:
    return graph(rng, [True], [("wave", [0]), ("wave", [1])])


@backpropagate.case("a random graph", draws=3, hint="This graph has forks, constants and shared arrays.")
def _(rng: Rng) -> Inputs:
    # Leaf 0 is a constant, so each step takes a later tensor too.
    parents = [each if any(each) else [*each, 1] for each in random_parents(rng, 3, 14)[3:]]
    return graph(rng, [False, True, True], [(str(rng.choice(["wave", "total"])), each) for each in parents])


ADD = "grads[parent] = grads[parent] + share if parent in grads else share"
backpropagate.mistake(
    "kept only one use's gradient",
    ADD,
    "grads[parent] = share",
    hint="A tensor that is used twice has the gradient of only one of its uses.",
)
backpropagate.mistake(
    "added in place",
    ADD,
    "grads[parent] = grads[parent].__iadd__(share) if parent in grads else share",
    hint="`+=` changed an array that is also the gradient of another tensor.",
)
backpropagate.mistake(
    "gave gradients to constants",
    "if parent.requires_grad:",
    "if True:",
    hint="The dictionary has an entry for a tensor that requires no gradient.",
)
backpropagate.mistake(
    "followed every route separately",
    code="""
    def backpropagate(order, dout):
        grads, todo = {}, [(order[-1], dout)]
        while todo:
            tensor, share = todo.pop()
            if tensor.requires_grad:
                grads[tensor] = grads.get(tensor, 0) + share
                todo += zip(tensor.parents, tensor.backward(share)) if tensor.parents else []
        return grads
    """,
    hint="A backward function ran more than once. "
    "One call serves all the parents, so make it when every share of the tensor's own gradient has arrived.",
)
backpropagate.mistake(
    "kept one share for a repeated parent",
    "zip(tensor.parents, tensor.backward(grads[tensor]), strict=True)",
    "dict(zip(tensor.parents, tensor.backward(grads[tensor]))).items()",
    hint="In `x * x` one tensor is both parents, and only one of its two shares arrives. "
    "If the parents go into a dictionary or a set, that holds it once.",
)
backpropagate.mistake(
    "freed the graph on the way",
    "    return grads",
    "    for tensor in order:\n        tensor.parents = ()\n    return grads",
    hint="The second time, no gradient gets past the last tensor. "
    "Does it still have its parents and its backward function?",
)
backpropagate.alternative(
    "adding into arrays of its own",
    code="""
    def backpropagate(order, dout):
        grads = {t: np.zeros_like(t.value) for t in order if t.requires_grad}
        grads[order[-1]] += dout
        for t in order[::-1]:
            if t.backward is not None:
                for i, share in enumerate(t.backward(grads[t])):
                    if isinstance(t.parents[i], Tensor) and t.parents[i] in grads:
                        grads[t.parents[i]] += share
        return grads
    """,
)

value_and_grad = Exercise("value_and_grad", probe=probes.on_program, returns=["the loss", "grads"])
SHAPES = {"a": (2, 3, 4), "b": (3, 1), "c": (4,), "d": ()}


def random_program(rng: Rng, names: list[str], **unused: tuple[int, ...]) -> Inputs:
    """Each step takes the value before it, and one drawn from all so far. Each parameter is used early."""
    shapes = SHAPES | unused
    steps = []
    for number, name in enumerate(rng.permutation(names).tolist()):
        newest = len(shapes) + number - 1 if number else 0
        earlier = [*range(len(SHAPES)), *range(len(shapes), newest)]
        other = number + 1 if number + 1 < len(SHAPES) else int(rng.choice(earlier))
        steps.append((name, *rng.permutation([newest, other]).tolist()))
    return {name: rng.normal(size=shape) for name, shape in shapes.items()}, steps


ARITHMETIC = ["add", "subtract", "multiply", "divide"]
value_and_grad.case(
    "a random graph of arithmetic, with two arguments",
    probe=probes.on_scaled_program,
    returns=["the loss", "grads", "the number of calls of `f`"],
)(lambda rng: (*random_program(rng, ARITHMETIC), rng.uniform(2, 3)))
value_and_grad.case("a random graph of every operation", draws=3)(
    lambda rng: random_program(rng, list(probes.STEPS))
)
value_and_grad.case(
    "an unused parameter", hint="The loss does not depend on two of these parameters, which differ in shape."
)(lambda rng: random_program(rng, ARITHMETIC, spare=(6,), unused=(2, 5)))
value_and_grad.case("a large random graph", visible=False)(
    lambda rng: random_program(rng, 3 * list(probes.STEPS))
)
UNUSED = "grads.get(x, np.zeros_like(x.value))"
value_and_grad.mistake(
    "made the leaves constants",
    ", requires_grad=True",
    "",
    hint="Every gradient is 0, as if no leaf were in the graph. "
    "The leaves must require a gradient, be what `f` gets, and be the keys that you look up.",
)
value_and_grad.mistake(
    "looked up an unused parameter's gradient",
    UNUSED,
    "grads[x]",
    hint="A parameter that the loss does not use is not in the graph, and so has no entry.",
)
value_and_grad.mistake(
    "started the backward pass from the loss's value",
    "np.ones(())",
    "loss.value",
    hint="Every gradient is multiplied by the loss. What is the derivative of the loss by itself?",
)
value_and_grad.mistake(
    "called f twice",
    "float(loss.value)",
    "float(f(leaves, *args).value)",
    hint="One call of `f` gives both the value and the graph.",
)
value_and_grad.mistake(
    "passed on only the first argument",
    "f(leaves, *args)",
    "f(leaves, *args[:1])",
    hint="Check that `f` gets every one of `args`, however many there are.",
)
value_and_grad.mistake(
    "gave an unused parameter another one's shape",
    "np.zeros_like(x.value)",
    "np.zeros_like([*params.values()][-1])",
    hint="An unused parameter's gradient has the shape of the last parameter, and not its own. "
    "Is a variable left over from an earlier loop?",
)
value_and_grad.alternative("starting from ones_like", "np.ones(())", "np.ones_like(loss.value)")

cross_entropy = Exercise(
    "cross_entropy",
    functions=["cross_entropy", "value_and_grad"],
    loop_free=("N", "K"),
    probe=probes.with_gradient,
    returns=["the loss", "dscores"],
)
LARGE = (
    "These logits lie far apart. "
    "`np.exp` overflows above about 700, and far below 0 it gives 0, which has no log."
)


@cross_entropy.case("ordinary logits")
def _(rng: Rng, N: int = 7, K: int = 5) -> Inputs:
    return 2 * rng.normal(size=(N, K)), rng.integers(K, size=N)


cross_entropy.case("rows far apart", hint=LARGE)(
    lambda rng: (rng.normal(size=(4, 4)) + 2000 * np.arange(-3, 1)[:, None], rng.integers(4, size=4))
)
cross_entropy.case("a wide spread within a row", hint=LARGE)(
    lambda rng: (rng.normal(size=(3, 6)) + 2000 * (np.arange(6) < 2), rng.integers(2, 6, size=3))
)
cross_entropy.case("one example of a hundred classes", visible=False)(
    lambda rng: (rng.normal(size=(1, 100)), rng.integers(90, 100, size=1))
)
cross_entropy.mistake(
    "did not shift the logits",
    " - scores.value.max(axis=1, keepdims=True)",
    "",
    hint="Exponentials overflowed, or were all 0. What can you subtract without changing the answer?",
)
cross_entropy.mistake(
    "took the true logits out of the graph",
    "shifted[np",
    "shifted.value[np",
    hint="The loss is right, but `dscores` does not depend on `y`. What is read from `value` is a constant.",
)
cross_entropy.mistake(
    "summed the loss",
    " / len(y)",
    "",
    hint="The loss is N times too large. It is the mean of N terms: check what you divide by, and that "
    "shapes (N, 1) and (N,) do not broadcast to N * N terms.",
)
cross_entropy.mistake(
    "took the log of the sum out of the graph",
    "shifted.exp().sum(axis=1).log()",
    "np.log(np.exp(shifted.value).sum(axis=1))",
    hint="The loss is right, but only the true classes get a gradient. "
    "What is computed from `value` is a constant.",
)
cross_entropy.alternative(
    "with one-hot targets",
    code="""
    def cross_entropy(scores, y):
        N, K = scores.value.shape
        s = scores + (-np.max(scores.value, 1))[:, None]
        log_p = s - s.exp().sum(-1, keepdims=True).log()
        return -(np.eye(K)[y] * log_p).sum() * (1 / N)
    """,
)
