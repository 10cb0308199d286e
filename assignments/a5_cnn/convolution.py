"""cnn.ipynb: sizes, and the convolution three ways."""

from typing import NamedTuple

import numpy as np

from autograder.exercise import Exercise, Inputs, Pair, Rng

NO_DILATION = "This is the answer for a dilation of 1. A dilated window covers more of the image."
SWAPPED = (
    "This goes wrong where heights and widths differ. "
    "H goes with KH and OH, and W with KW and OW, and the height always comes first."
)
PAD_LINE = "np.pad(x, ((0, 0), (pad, pad), (pad, pad), (0, 0)))"
EDGE_PADDED = PAD_LINE[:-1] + ', mode="edge")'
NOT_ZEROS = "Only the windows that touch the border are wrong. What is the border filled with?"

output_size = Exercise("output_size", dtype="kind")


@output_size.case("stride 1", draws=3)
def _(rng: Rng) -> Inputs:
    return int(rng.integers(20, 90)), int(rng.integers(2, 8)), 1, int(rng.integers(1, 4)), 1


@output_size.case(
    "the last window does not fit",
    draws=3,
    hint="Here pixels are left over after the last whole window. They make no further output.",
)
def _(rng: Rng) -> Inputs:
    return 3 * int(rng.integers(7, 30)) + 2, 4, 3, 2, 1


@output_size.case("dilated", draws=3)
def _(rng: Rng) -> Inputs:
    return int(rng.integers(30, 90)), int(rng.integers(3, 6)), 2, 0, int(rng.integers(2, 5))


@output_size.case("the last window fits exactly", visible=False, draws=3)
def _(rng: Rng) -> Inputs:
    return 4 * int(rng.integers(1, 30)) + 1, 3, 4, 3, 3


output_size.mistake("ignored the dilation", "dilation * (K - 1) + 1", "K", hint=NO_DILATION)
output_size.mistake(
    "padded one side only",
    "2 * pad",
    "pad",
    hint="The result is what half the padding would give. It goes on both ends of the axis.",
)
output_size.mistake(
    "divided without rounding down", "// stride", "/ stride", hint="A number of windows is a whole number."
)
output_size.mistake(
    "dilated the entries instead of the gaps",
    "dilation * (K - 1) + 1",
    "dilation * K",
    hint="The dilated window is taken to be too wide. "
    "Gaps lie only between its entries, and none follows the last.",
)
output_size.mistake(
    "left out the first window",
    "// stride + 1",
    "// stride",
    hint="The result is one short. It counts the moves of the window, which has a position before any move.",
)
output_size.mistake(
    "left out a window that just fits",
    "(n + 2 * pad - span)",
    "(n + 2 * pad - span - 1)",
    hint="A window that ends exactly at the edge is not counted, though it fits. "
    "If you count with `range` or `<`, the end itself is left out.",
)
output_size.alternative(
    "by listing the corners",
    "(n + 2 * pad - span) // stride + 1",
    "len(range(-pad, n + pad - span + 1, stride))",
)

same_padding = Exercise("same_padding", dtype="kind")


@same_padding.case("no dilation", draws=3)
def _(rng: Rng) -> Inputs:
    return 2 * int(rng.integers(6)) + 1, 1


@same_padding.case("dilated", draws=3)
def _(rng: Rng) -> Inputs:
    return 2 * int(rng.integers(2, 6)) + 1, int(rng.integers(2, 6))


same_padding.mistake("ignored the dilation", "dilation * (K - 1)", "(K - 1)", hint=NO_DILATION)
same_padding.mistake(
    "dilated the entries instead of the gaps",
    "dilation * (K - 1)",
    "dilation * K",
    hint="The dilation stretches the gaps between a filter's entries. How many gaps are there?",
)
same_padding.mistake(
    "added the dilation",
    "dilation * (K - 1) // 2",
    "K // 2 + dilation - 1",
    hint="This makes room for one wider gap on each side. The dilation widens every gap of the filter.",
)
same_padding.mistake(
    "returned the padding of both sides",
    "dilation * (K - 1) // 2",
    "dilation * (K - 1)",
    hint="This is the padding of both ends together. `pad` is what each end gets.",
)
same_padding.alternative("from the half width", "dilation * (K - 1) // 2", "K // 2 * dilation")


class Geometry(NamedTuple):
    image: tuple[int, int]
    kernel: tuple[int, int]
    stride: int
    pad: int
    dilation: int
    visible: bool = True


GEOMETRIES = {
    "no padding": Geometry((5, 5), (2, 2), 1, 0, 1),
    "stride 2, with pixels left over": Geometry((6, 6), (3, 3), 2, 1, 1),
    "dilation 2": Geometry((5, 5), (3, 3), 1, 1, 2),
    "rectangular image and filter": Geometry((5, 7), (3, 2), 1, 1, 1),
    "a padding of 3, wider than the filter": Geometry((4, 5), (3, 2), 1, 3, 1),
    "a 7 x 7 filter at stride 2, with a padding of 3": Geometry((9, 12), (7, 7), 2, 3, 1, visible=False),
    "stride, padding and dilation together": Geometry((8, 11), (2, 4), 2, 2, 3, visible=False),
    "stride larger than the filter": Geometry((9, 7), (1, 2), 3, 0, 1, visible=False),
}

TRAPS = {
    "no padding": (
        "Here `pad` is 0, so nothing is added or cut off. If a slice ends at `-pad`, it is empty."
    ),
    "stride 2, with pixels left over": (
        "Here the stride is 2, and the last row and column of the padded image lie in no window."
    ),
    "dilation 2": "Here a window's pixels are 2 apart. That changes its span, and which pixels it meets.",
    "rectangular image and filter": "Here H differs from W, and KH from KW. Neither pair can be swapped.",
    "a padding of 3, wider than the filter": "Here some windows lie wholly in the padding, and still count.",
    "stride larger than the filter": (
        "Here the filter is one row tall, and some pixels lie between the windows, and are never read."
    ),
}


def layer_inputs(rng: Rng, geometry: Geometry, N: int = 2, C: int = 3, F: int = 4) -> Inputs:
    """x, w, b, stride, pad, dilation and dout."""
    image, kernel, stride, pad, dilation, _ = geometry
    out = [len(range(dilation * (K - 1), n + 2 * pad, stride)) for n, K in zip(image, kernel, strict=True)]
    x, w, b, dout = (rng.normal(size=size) for size in ((N, *image, C), (*kernel, C, F), F, (N, *out, F)))
    return x, w, b, stride, pad, dilation, dout


def single(inputs: Inputs) -> Inputs:
    return tuple(item.astype(np.float32) if isinstance(item, np.ndarray) else item for item in inputs)


def add_cases(exercise: Exercise, *, windows_only: bool = False, backward: bool = False) -> None:
    """The three convolution exercises sweep the same geometries."""

    def arguments(inputs: Inputs) -> Inputs:
        x, w, b, *settings, dout = inputs
        return (x, *w.shape[:2], *settings) if windows_only else inputs if backward else inputs[:-1]

    @exercise.case("a 3 x 3 filter with padding", dtype="exact" if windows_only else "")
    def _(rng: Rng, N: int = 2, H: int = 4, W: int = 4, C: int = 2, F: int = 3) -> Inputs:
        return arguments(layer_inputs(rng, Geometry((H, W), (3, 3), 1, 1, 1), N, C, F))

    def add(name: str, geometry: Geometry) -> None:
        exercise.case(name, visible=geometry.visible, hint=TRAPS.get(name, ""))(
            lambda rng: arguments(layer_inputs(rng, geometry))
        )

    for name, geometry in GEOMETRIES.items():
        add(name, geometry)

    if windows_only or backward:

        @exercise.case(
            "float32 stays float32",
            dtype="exact",
            hint="Here N and C are 1, and the inputs are float32, as the results must be too. "
            "If you create an array, it is float64 unless given a dtype.",
        )
        def _(rng: Rng) -> Inputs:
            return arguments(single(layer_inputs(rng, Geometry((4, 4), (3, 3), 1, 1, 1), N=1, C=1)))


conv_loops = Exercise("conv_loops", returns=["out"])
add_cases(conv_loops)
conv_loops.mistake(
    "flipped the filter",
    "w[..., f]",
    "w[::-1, ::-1, :, f]",
    hint="This is convolution as in signal processing. Here the filter lies on the window as it is.",
)
conv_loops.mistake(
    "added the bias inside the sum",
    "w[..., f]) + b[f]",
    "w[..., f] + b[f])",
    hint="The bias was added once for every weight of the filter.",
)
conv_loops.mistake(
    "moved the window by one pixel whatever the stride",
    "spaced(r * stride, dilation, KH), spaced(s * stride, dilation, KW)",
    "spaced(r, dilation, KH), spaced(s, dilation, KW)",
    hint="The output has the right size, but its windows are one pixel apart. Where does window r begin?",
)
conv_loops.mistake("padded with copies of the edge", PAD_LINE, EDGE_PADDED, hint=NOT_ZEROS)
conv_loops.mistake(
    "added the bias at every offset",
    "+ b[f]",
    "+ KH * KW * b[f]",
    hint="The bias was added once for every pixel of the window. An output gets it once.",
)
conv_loops.mistake(
    "added the bias for every channel",
    "+ b[f]",
    "+ x.shape[3] * b[f]",
    hint="The bias was added once for every input channel. An output gets it once.",
)
conv_loops.mistake(
    "let negative indices wrap round",
    PAD_LINE,
    'np.pad(x, ((0, 0), (pad, 0), (pad, 0), (0, 0)), mode="wrap")\n'
    "    padded = np.pad(padded, ((0, 0), (0, pad), (0, pad), (0, 0)))",
    hint="The top and left borders hold pixels from the far side. A negative index raises no error: "
    "it counts from the end.",
)
conv_loops.alternative(
    "with a loop over positions only",
    code="""
    def conv_loops(x, w, b, stride, pad, dilation):
        x = np.pad(x, [(0,), (pad,), (pad,), (0,)])
        tall, wide = dilation * (w.shape[0] - 1) + 1, dilation * (w.shape[1] - 1) + 1
        out = [
            [
                np.tensordot(x[:, top : top + tall : dilation, left : left + wide : dilation], w, 3) + b
                for left in range(0, x.shape[2] - wide + 1, stride)
            ]
            for top in range(0, x.shape[1] - tall + 1, stride)
        ]
        return np.moveaxis(np.array(out), 2, 0)
    """,
)

im2col = Exercise("im2col", loop_free=("N", "H", "W", "C"))
add_cases(im2col, windows_only=True)
im2col.mistake(
    "left the channels before the offsets",
    ".transpose(0, 1, 2, 4, 5, 3)",
    "",
    hint="Each row has the right pixels, one channel after another. The channel should change fastest.",
)
im2col.mistake(
    "read each window column by column",
    "4, 5, 3",
    "5, 4, 3",
    hint="Within a row of the result, the two offsets have changed places: i comes before j.",
)
im2col.mistake("swapped height and width", "span, axis=(1, 2)", "span[::-1], axis=(1, 2)", hint=SWAPPED)
im2col.mistake("padded with copies of the edge", PAD_LINE, EDGE_PADDED, hint=NOT_ZEROS)
im2col.mistake(
    "looped over the examples",
    "windows.transpose(0, 1, 2, 4, 5, 3)",
    "np.array([each.transpose(0, 1, 3, 4, 2) for each in windows])",
    hint="Every example is cut up in the same way, so one slice can serve the whole batch.",
)
im2col.mistake(
    "always returned float32",
    "KH * KW * C)",
    "KH * KW * C).astype(np.float32)",
    hint="The result is float32 whatever comes in. It should have the dtype of `x`.",
)
im2col.alternative(
    "with a loop over the offsets",
    code="""
    def im2col(x, KH, KW, stride, pad, dilation):
        N, H, W, C = x.shape
        OH, OW = output_size(H, KH, stride, pad, dilation), output_size(W, KW, stride, pad, dilation)
        big = np.zeros((N, H + 2 * pad, W + 2 * pad, C), x.dtype)
        big[:, pad : pad + H, pad : pad + W] = x
        out = np.empty((N, OH, OW, KH, KW, C), x.dtype)
        for i in range(KH):
            for j in range(KW):
                out[:, :, :, i, j] = big[:, i * dilation :: stride, j * dilation :: stride][:, :OH, :OW]
        return out.reshape(N * OH * OW, -1)
    """,
)

conv = Pair("conv", loop_free=("N", "H", "W", "C", "F"), returns=["dx", "dw", "db"])
add_cases(conv, backward=True)
conv.mistake(
    "cut the padding off with [pad:-pad]",
    "pad : pad + H, pad : pad + W",
    "pad:-pad, pad:-pad",
    hint="dx is empty when there is no padding, and so nothing to cut off. "
    "If a slice ends at `-pad`, it then ends at 0.",
)
conv.mistake(
    "cut off at most half a filter of padding",
    "pad : pad + H, pad : pad + W",
    "(cut := min(pad, dilation * (len(w) // 2))) : cut + H, cut : cut + W",
    hint="dx is shifted when the padding is wide. The border is `pad` wide, whatever the filter.",
)
conv.mistake(
    "left the padding on dx",
    "dpadded[:, pad : pad + H, pad : pad + W]",
    "dpadded",
    hint="This has the shape of the padded input. dx has the shape of x.",
)
conv.mistake(
    "overwrote overlapping windows",
    "cols] +=",
    "cols] =",
    hint="Each pixel of dx holds the gradient from just one of the windows that used it.",
)
conv.mistake(
    "forgot the stride in the backward pass",
    "spaced(i * dilation, stride, OH), spaced(j * dilation, stride, OW)",
    "spaced(i * dilation, 1, OH), spaced(j * dilation, 1, OW)",
    hint="The gradient is bunched up at the top left. How far apart were the windows in the forward pass?",
)
conv.mistake(
    "forgot the dilation in the backward pass",
    "spaced(i * dilation, stride, OH), spaced(j * dilation, stride, OW)",
    "spaced(i, stride, OH), spaced(j, stride, OW)",
    hint="The gradient goes to neighbouring pixels, but a dilated filter did not read neighbours.",
)
conv.mistake("swapped height and width", "reshape(N, OH, OW, F)", "reshape(N, OW, OH, F)", hint=SWAPPED)
conv.mistake(
    "averaged the bias gradient",
    "G.sum(axis=0)",
    "G.mean(axis=0)",
    hint="db is an average. A bias is used at every position of every example, and uses add up.",
)
conv.mistake(
    "promoted float32 to float64",
    ", dout.dtype)",
    ")",
    hint="The result is float64. All that goes into it must be float32: "
    "a new array is float64 unless given a dtype, and an int64 array promotes float32 too.",
)
conv.mistake(
    "cut all the padding off the far side",
    "pad : pad + H, pad : pad + W",
    ":H, :W",
    hint="dx is shifted down and to the right by `pad`. Where in the padded array does the image begin?",
)
conv.mistake(
    "flipped the filter in the backward pass",
    "w[i, j].T",
    "w[-1 - i, -1 - j].T",
    hint="A pixel gets its gradient through the opposite weight. Which weight multiplied it going forward?",
)
conv.alternative(
    "by offsets in both directions, without im2col",
    code="""
    def conv_forward(x, w, b, stride, pad, dilation):
        OH, OW = (output_size(x.shape[a + 1], w.shape[a], stride, pad, dilation) for a in (0, 1))
        big = np.pad(x, [(0,), (pad,), (pad,), (0,)])
        places = {
            (i, j): np.s_[:, spaced(i * dilation, stride, OH), spaced(j * dilation, stride, OW)]
            for i in range(w.shape[0])
            for j in range(w.shape[1])
        }
        return b + sum(big[at] @ w[offset] for offset, at in places.items()), [big, w, places, pad]

    def conv_backward(dout, cache):
        big, w, places, pad = cache
        dx, dw = np.zeros_like(big), np.zeros_like(w)
        for offset, at in places.items():
            dx[at] += dout @ w[offset].T
            dw[offset] = np.einsum("nrsc,nrsf->cf", big[at], dout)
        return dx[:, pad:-pad, pad:-pad] if pad else dx, dw, dout.sum(axis=(0, 1, 2))
    """,
)
conv.alternative(
    "with add.at",
    code="""
    def conv_backward(dout, cache):
        shape, windows, w, stride, pad, dilation = cache
        G = dout.reshape(len(windows), -1)
        source = im2col(np.arange(1, np.prod(shape) + 1).reshape(shape), *w.shape[:2], stride, pad, dilation)
        dx = np.zeros(np.prod(shape) + 1, dout.dtype)
        np.add.at(dx, source, G @ w.reshape(-1, G.shape[1]).T)
        return dx[1:].reshape(shape), (windows.T @ G).reshape(w.shape), G.sum(axis=0)
    """,
)
