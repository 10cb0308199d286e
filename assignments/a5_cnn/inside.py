"""inside_convnets.ipynb."""

from autograder.exercise import Exercise, Inputs, Pair, Rng


def integer(rng: Rng, low: int, high: int) -> int:
    return int(rng.integers(low, high))


receptive_fields = Exercise("receptive_fields")


@receptive_fields.case("stride 1")
def _(rng: Rng) -> Inputs:
    return ([(integer(rng, 2, 8), 1, 1) for _ in range(4)],)


@receptive_fields.case("strides")
def _(rng: Rng) -> Inputs:
    return ([(integer(rng, 2, 8), stride, 1) for stride in (2, 1, 3, 2, 1)],)


@receptive_fields.case("strides and dilation")
def _(rng: Rng) -> Inputs:
    return ([(integer(rng, 2, 6), stride, integer(rng, 2, 5)) for stride in (1, 2, 3)],)


@receptive_fields.case("with 1 x 1 filters", visible=False)
def _(rng: Rng) -> Inputs:
    return ([(1, 3, 2), (integer(rng, 2, 9), 2, 3), (1, 1, 1), (integer(rng, 2, 9), 4, 1)],)


receptive_fields.mistake(
    "applied a layer's stride to its own window",
    "(K - 1) * jump",
    "(K - 1) * jump * stride",
    hint="The jump grows too early. A layer's window reads units that are spaced by the strides below it.",
)
receptive_fields.mistake(
    "remembered only the last stride",
    "jump *= stride",
    "jump = stride",
    hint="The jump comes from one layer only. Every stride so far has spread the units out.",
)
receptive_fields.mistake(
    "ignored the dilation", "dilation * (K - 1)", "(K - 1)", hint="These are the fields for a dilation of 1."
)
receptive_fields.mistake(
    "ignored the strides",
    "jump *= stride",
    "pass",
    hint="These are the fields for strides of 1. "
    "After a stride, neighbouring units lie further apart in the image.",
)
receptive_fields.mistake(
    "added the whole window",
    "(K - 1) * jump",
    "K * jump",
    hint="Each layer adds too much. The first unit of its window brings a field that is counted already.",
)
receptive_fields.mistake(
    "added up the strides",
    "jump *= stride",
    "jump += stride - 1",
    hint="The jump grows too slowly. A stride skips units that are themselves spaced by the strides below.",
)
receptive_fields.alternative(
    "with cumulative sums",
    code="""
    def receptive_fields(layers):
        K, stride, dilation = np.array(layers).T
        return 1 + np.cumsum(dilation * (K - 1) * np.cumprod(stride) // stride)
    """,
)

layer_budget = Exercise("layer_budget")


@layer_budget.case("convolutions")
def _(rng: Rng) -> Inputs:
    return (12, 10, 3), [("conv", 5, integer(rng, 4, 9)), ("conv", 3, integer(rng, 13, 30))]


@layer_budget.case(
    "pooling with rows left over",
    hint="Here one pooling has a K of 3, and the sides are no multiple of K. What is left over is dropped.",
)
def _(rng: Rng) -> Inputs:
    return (2 * integer(rng, 10, 20) + 1, 17, 2), [("pool", 2), ("conv", 3, integer(rng, 4, 9)), ("pool", 3)]


@layer_budget.case("a whole network")
def _(rng: Rng) -> Inputs:
    return (16, 12, 1), [("conv", 3, integer(rng, 4, 9)), ("pool", 2), ("dense", 20), ("dense", 7)]


@layer_budget.case("dense layers only", visible=False)
def _(rng: Rng) -> Inputs:
    return (5, integer(rng, 6, 12), 3), [("dense", integer(rng, 13, 40)), ("dense", 4)]


layer_budget.mistake(
    "left out the biases",
    "C * F + F",
    "C * F",
    also=[("(shape) * F + F", "(shape) * F")],
    hint="Each count is short by the layer's number of outputs or filters.",
)
layer_budget.mistake(
    "forgot a filter's depth",
    "K * K * C * F",
    "K * K * F",
    hint="These filters have one channel. A filter reaches through all the channels of its input.",
)
layer_budget.mistake(
    "did not flatten before a dense layer",
    "math.prod(shape)",
    "shape[-1]",
    hint="The dense layer sees only the channels, but it is connected to every position too.",
)
layer_budget.mistake(
    "shrank the maps in a convolution",
    "(H, W, F),",
    "(H - K + 1, W - K + 1, F),",
    hint="The maps shrink in each convolution, as with no padding. See what padding these layers have.",
)
layer_budget.mistake(
    "gave a convolution one bias",
    "C * F + F",
    "C * F + 1",
    hint="A convolution is given a single bias. Each of its filters has one.",
)
layer_budget.mistake(
    "kept the image's channels for every filter",
    "K * K * C * F",
    "K * K * input_shape[2] * F",
    hint="Every filter is as deep as the image. "
    "A later layer's input has the channels that the layer below made.",
)
layer_budget.alternative("with NumPy integers", "math.prod(shape) * F + F", "(np.prod(shape) + 1) * F")

training_bytes = Exercise("training_bytes", returns=["the parameters' bytes", "the activations' bytes"])


def small_budget(rng: Rng) -> list[tuple[tuple, int]]:
    F, K = integer(rng, 4, 20), integer(rng, 3, 12)
    return [((8, 6, F), 28 * F), ((4, 3, F), 0), ((K,), (12 * F + 1) * K)]


@training_bytes.case("one example")
def _(rng: Rng) -> Inputs:
    return small_budget(rng), 1


@training_bytes.case("a batch")
def _(rng: Rng) -> Inputs:
    return small_budget(rng), integer(rng, 5, 100)


training_bytes.mistake(
    "counted each parameter once",
    "4 * 4 * parameters",
    "4 * parameters",
    hint="The parameters' bytes are a quarter of what they should be. "
    "Training keeps several numbers for each parameter, and each number takes several bytes.",
)
training_bytes.mistake(
    "counted numbers instead of bytes",
    "4 * 4 * parameters, 4 * batch_size",
    "4 * parameters, batch_size",
    hint="These are counts of numbers, and each number takes several bytes.",
)
training_bytes.mistake(
    "ignored the batch",
    "batch_size * activations",
    "activations",
    hint="Each example has its own activations.",
)
training_bytes.mistake(
    "multiplied the parameters by the batch",
    "4 * 4 * parameters",
    "4 * 4 * batch_size * parameters",
    hint="The parameters' bytes grow with the batch. All the examples share one model.",
)
training_bytes.mistake(
    "counted the activations' gradients",
    "4 * batch_size",
    "8 * batch_size",
    hint="The activations take twice what they should. Each is a float32, and their gradients are not kept.",
)
training_bytes.mistake(
    "left out the layers without parameters",
    "shape, _ in budget",
    "shape, count in budget if count",
    hint="The pooling layer's output is missing. A layer with no parameters still has activations.",
)
training_bytes.alternative("with NumPy integers", "math.prod(shape)", "np.prod(shape)")

l2_pool = Exercise("l2_pool", loop_free=("N", "H", "W", "C"), returns=["out"])


@l2_pool.case("2 x 2 windows")
def _(rng: Rng, N: int = 2, H: int = 6, W: int = 4, C: int = 2) -> Inputs:
    return rng.normal(size=(N, H, W, C)), 2


@l2_pool.case(
    "rows and columns left over",
    hint="Here N is 1, K is 3, and the sides are no multiple of K. Drop the extra at the bottom and right.",
)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(1, 7, 14, 2)), 3


@l2_pool.case("one large window", visible=False)
def _(rng: Rng) -> Inputs:
    x = rng.normal(size=(3, 5, 4, 2))
    x[0] = 0  # an epsilon under the root shows most here
    return x, 4


l2_pool.mistake(
    "took the mean of the squares", "np.sum", "np.mean", hint="This is the root of a mean, and not of a sum."
)
l2_pool.mistake(
    "split the axes the wrong way round",
    "N, OH, K, OW, K, C",
    "N, K, OH, K, OW, C",
    also=[("axis=(2, 4)", "axis=(1, 3)")],
    hint="The pixels of a window are not neighbours. When an axis is split in two, the second moves fastest.",
)
l2_pool.mistake(
    "kept the pixels left over",
    "x[:, : OH * K, : OW * K]",
    "x",
    hint="A reshape fails when K does not divide the height or the width. "
    "Drop the extra rows and columns first.",
)
l2_pool.mistake(
    "added an epsilon",
    "axis=(2, 4))",
    "axis=(2, 4)) + 1e-12",
    hint="A window of zeros should give exactly 0. There is no epsilon.",
)
l2_pool.alternative(
    "with a loop over the offsets",
    "np.sum(windows**2, axis=(2, 4))",
    "sum(x[:, i : OH * K : K, j : OW * K : K] ** 2 for i in range(K) for j in range(K))",
)
l2_pool.alternative("squaring x in place", "windows**2", "np.square(windows, out=windows)")

locally_connected = Exercise("locally_connected", loop_free=("N", "H", "W", "C", "F"), returns=["out"])


def local_inputs(rng: Rng, shape: tuple[int, int, int, int], KH: int, KW: int, F: int) -> Inputs:
    _, H, W, C = shape
    positions = (H - KH + 1, W - KW + 1)
    return tuple(rng.normal(size=size) for size in (shape, (*positions, KH, KW, C, F), (*positions, F)))


@locally_connected.case("a square filter")
def _(rng: Rng, N: int = 2, H: int = 3, W: int = 4, C: int = 2, F: int = 3) -> Inputs:
    return local_inputs(rng, (N, H, W, C), 2, 2, F)


@locally_connected.case(
    "a rectangular filter", hint="Here KH differs from KW, so the order of the two offsets matters."
)
def _(rng: Rng) -> Inputs:
    return local_inputs(rng, (3, 6, 4, 2), 2, 3, 4)


@locally_connected.case("one row of positions", visible=False)
def _(rng: Rng) -> Inputs:
    return local_inputs(rng, (1, 4, 7, 1), 4, 2, 3)


locally_connected.mistake(
    "swapped the two offsets",
    "nrscij,",
    "nrscji,",
    hint="The filter lies transposed on its window: the offsets i and j have changed places.",
)
locally_connected.mistake(
    "left out the bias", ", w) + b", ", w)", hint="Each output is off by its own position's bias."
)
locally_connected.mistake(
    "summed the channels of x and w apart",
    "nrscij,",
    "nrsdij,",
    hint="Every channel of x meets every channel of w. "
    "In `einsum`, axes are paired only if they share a letter.",
)
locally_connected.alternative(
    "with a loop over the offsets",
    code="""
    def locally_connected(x, w, b):
        OH, OW, KH, KW = w.shape[:4]
        out = b
        for i, j in np.ndindex(KH, KW):
            out = out + (x[:, i : i + OH, j : j + OW, :, None] * w[:, :, i, j]).sum(axis=3)
        return out
    """,
)

dense_to_conv = Exercise("dense_to_conv", returns=["kernels"])


@dense_to_conv.case("one layer")
def _(rng: Rng) -> Inputs:
    return [rng.normal(size=(24, 5))], (3, 4, 2)


@dense_to_conv.case("two layers")
def _(rng: Rng) -> Inputs:
    # Both have as many inputs as the image has entries, so only their order tells them apart.
    return [rng.normal(size=(24, 24)), rng.normal(size=(24, 5))], (4, 2, 3)


@dense_to_conv.case("three layers on a grey image", visible=False)
def _(rng: Rng) -> Inputs:
    return [rng.normal(size=size) for size in ((12, 5), (5, 5), (5, 2))], (4, 3, 1)


dense_to_conv.mistake(
    "transposed before reshaping",
    "first.reshape(",
    "first.T.reshape(",
    hint="The first kernel's entries are out of place. A matrix has its outputs last, as a kernel does.",
)
dense_to_conv.mistake(
    "left the later layers as matrices",
    "matrix[None, None]",
    "matrix",
    hint="Every kernel has four axes. How high and how wide is the map that the second layer sees?",
)
dense_to_conv.mistake(
    "read the rows with the channels first",
    "first.reshape(*input_shape, -1)",
    "first.reshape(input_shape[2], *input_shape[:2], -1).transpose(1, 2, 0, 3)",
    hint="The first matrix's rows are read one channel after another. "
    "In what order was the (H, W, C) map flattened?",
)
dense_to_conv.mistake(
    "told the first layer by its size",
    "matrix[None, None]",
    "matrix.reshape(*input_shape, -1) if len(matrix) == len(first) else matrix[None, None]",
    hint="A later kernel is as high and as wide as the image. "
    "However many inputs it has, how large is the map that a later layer sees?",
)
dense_to_conv.alternative(
    "by following the shape",
    code="""
    def dense_to_conv(matrices, input_shape):
        kernels = []
        for matrix in matrices:
            kernels.append(matrix.reshape(input_shape + matrix.shape[1:]))
            input_shape = (1, 1, matrix.shape[1])
        return kernels
    """,
)

depthwise = Pair("depthwise", loop_free=("N", "H", "W", "C"), returns=["dx", "dw"])


def depthwise_inputs(rng: Rng, shape: tuple[int, int, int, int], KH: int, KW: int) -> Inputs:
    N, H, W, C = shape
    return tuple(rng.normal(size=size) for size in (shape, (KH, KW, C), (N, H - KH + 1, W - KW + 1, C)))


@depthwise.case("a 3 x 3 filter")
def _(rng: Rng, N: int = 2, H: int = 5, W: int = 5, C: int = 4) -> Inputs:
    return depthwise_inputs(rng, (N, H, W, C), 3, 3)


@depthwise.case(
    "rectangular image and filter",
    hint="Here H differs from W, and KH from KW. Neither pair can be swapped.",
)
def _(rng: Rng) -> Inputs:
    return depthwise_inputs(rng, (3, 6, 9, 5), 2, 4)


@depthwise.case("one channel, and a filter as tall as the image", visible=False)
def _(rng: Rng) -> Inputs:
    return depthwise_inputs(rng, (2, 4, 7, 1), 4, 3)


depthwise.mistake(
    "overwrote overlapping windows",
    "+= dout",
    "= dout",
    hint="Each pixel of dx holds the gradient from just one of the windows that used it.",
)
depthwise.mistake(
    "flipped the filter in the backward pass",
    "dout * w[i, j]",
    "dout * w[-1 - i, -1 - j]",
    hint="A pixel gets its gradient through the opposite weight. Which weight multiplied it going forward?",
)
depthwise.mistake(
    "averaged dw over the batch",
    "windows, dout)",
    "windows, dout) / len(dout)",
    hint="dw is an average over the examples. Uses of a weight add up; any averaging is already in dout.",
)
depthwise.alternative(
    "with dx as a convolution of the padded dout",
    code="""
    def depthwise_backward(dout, cache):
        _, windows, w = cache
        padded = np.pad(dout, [(0,), (w.shape[0] - 1,), (w.shape[1] - 1,), (0,)])
        dw = (windows * dout[..., None, None]).sum(axis=(0, 1, 2)).transpose(1, 2, 0)
        return depthwise_forward(padded, w[::-1, ::-1])[0], dw
    """,
)
