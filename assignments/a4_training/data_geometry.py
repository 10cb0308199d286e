"""data.ipynb: flips, crops, shifts and warps."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.preprocessing import follow_a_marker, is_uniform_flip_shift

# The notebook's images are float32, so a right answer may do just one of its steps in float32.
TOL = 1e-4

flip = Exercise("flip", loop_free=("N", "H", "W"), keeps_inputs=True)


@flip.case("some of the images")
def _(rng: Rng, N: int = 6, H: int = 4, W: int = 5) -> Inputs:
    return rng.random((N, H, W, 2)), rng.permutation(N) % 2 == 0


@flip.case("one grey image", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.random((1, 3, 6, 1)), np.array([True])


@flip.case("all but one", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.random((5, 3, 4, 2)), rng.permutation(5) > 0


flip.mistake(
    "flipped upside down",
    "images[:, :, ::-1]",
    "images[:, ::-1]",
    hint="The images are upside down. Which axis of (N, H, W, C) runs from left to right?",
)
flip.mistake(
    "reversed the channels",
    "images[:, :, ::-1]",
    "images[..., ::-1]",
    hint="The colours were reversed, and the columns were not. The last axis holds the channels.",
)
flip.mistake(
    "flipped in place",
    code="""
    def flip(images, chosen):
        images[chosen] = images[chosen, :, ::-1]
        return images
    """,
    hint="The caller's array was written to. "
    "A slice or a second name shares its memory, so write only into a copy.",
)
flip.alternative(
    "on a copy",
    code="""
    def flip(images, chosen):
        out = images.copy()
        out[chosen] = np.flip(images[chosen], axis=2)
        return out
    """,
)

crop = Exercise("crop", loop_free=("N", "h", "w"))


@crop.case("a different window in each image")
def _(rng: Rng, N: int = 5, h: int = 2, w: int = 4) -> Inputs:
    tops = rng.permutation(N) % 4
    return rng.random((N, h + 3, w + 3, 1)), tops, (tops + rng.integers(1, 4)) % 4, h, w


@crop.case("the whole height", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.random((4, 3, 8, 5)), np.zeros(4, dtype=int), rng.permutation(7)[:4], 3, 2


@crop.case("one pixel of one image", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.random((1, 4, 6, 2)), np.array([3]), rng.integers(4, 6, size=1), 1, 1


crop.mistake(
    "cut the same window from every image",
    "images[n, rows, cols]",
    "images[n, rows[:1], cols[:1]]",
    hint="Every image was cut where the first one should be.",
)
crop.mistake(
    "swapped tops and lefts",
    "rows = tops",
    "rows = lefts",
    also=[("cols = lefts", "cols = tops")],
    hint="The windows start in the wrong place: `tops` counts rows, and `lefts` counts columns.",
)
crop.mistake(
    "looped over the images",
    code="""
    def crop(images, tops, lefts, h, w):
        return np.array([x[t : t + h, s : s + w] for x, t, s in zip(images, tops, lefts)])
    """,
    hint="The images are cut one at a time. Index arrays can pick every window at once.",
)
crop.alternative(
    "from a view of all windows",
    code="""
    def crop(images, tops, lefts, h, w):
        windows = np.lib.stride_tricks.sliding_window_view(images, (h, w), axis=(1, 2))
        return windows[np.arange(len(images)), tops, lefts].transpose(0, 2, 3, 1)
    """,
)

shift = Exercise("shift", loop_free=("N", "H", "W"))


@shift.case("in every direction")
def _(rng: Rng, N: int = 6, H: int = 4, W: int = 5) -> Inputs:
    return rng.random((N, H, W, 3)), rng.permutation(N) % 5 - 2, rng.permutation(N) % 5 - 2


@shift.case(
    "no shift at all",
    hint="Here every shift is 0, so the images come back as they are. If a slice ends at `-0`, it is empty.",
)
def _(rng: Rng) -> Inputs:
    return rng.random((2, 3, 4, 1)), np.zeros(2, dtype=int), np.zeros(2, dtype=int)


@shift.case(
    "up and left only",
    hint="Here no shift is positive. A negative one uncovers as much of the frame, on the other side.",
)
def _(rng: Rng) -> Inputs:
    return rng.random((3, 5, 6, 2)), -1 - rng.permutation(3), -rng.permutation(3)


@shift.case(
    "right out of the frame",
    hint="A shift can be larger than the image, which leaves only zeros.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    return rng.random((4, 3, 5, 1)), np.array([9, 1, -4, 0]), np.array([0, -1, 2, -12])


shift.mistake(
    "shifted the opposite way",
    "p - down, p - right",
    "p + down, p + right",
    hint="The picture moved the opposite way. When a window moves down, what is seen in it moves up.",
)
shift.mistake(
    "wrapped round the edges",
    "(p, p), (0, 0)))",
    '(p, p), (0, 0)), mode="wrap")',
    hint="What leaves on one side is coming back on the other, as with `np.roll` or a negative index.",
)
shift.mistake(
    "padded for positive shifts only",
    "np.abs([down, right]).max()",
    "np.max([down, right])",
    hint="There may be too little padding when the largest move is a negative one.",
)
for name, only in (("rows", "down"), ("columns", "right")):
    shift.mistake(
        f"padded for the {name} only",
        "np.abs([down, right]).max()",
        f"np.abs({only}).max()",
        hint="The padding may be too narrow for the largest shift, which can lie along either axis.",
    )
shift.alternative(
    "with a mask and no padding",
    code="""
    def shift(images, down, right):
        n, i, j = np.indices(images.shape[:3])
        i, j = i - down[n], j - right[n]
        H, W = images.shape[1:3]
        return images[n, i % H, j % W] * ((i % H == i) & (j % W == j))[..., None]
    """,
)

random_flip_shift = Exercise(
    "random_flip_shift", loop_free=("N",), probe=follow_a_marker, judge=is_uniform_flip_shift
)


@random_flip_shift.case("up to one pixel")
def _(rng: Rng, N: int = 900) -> Inputs:
    return N, 1, rng


@random_flip_shift.case(
    "flips only",
    hint="`max_shift` is 0 here, so the range of shifts has one member, with both ends included.",
)
def _(rng: Rng) -> Inputs:
    return 2000, 0, rng


@random_flip_shift.case("up to two pixels", visible=False)
def _(rng: Rng) -> Inputs:
    return 1500, 2, rng


random_flip_shift.mistake(
    "left out the largest shift",
    "max_shift + 1",
    "max_shift",
    hint="The shifts do not cover their range. "
    "Both `-max_shift` and `+max_shift` must occur, and `rng.integers` leaves out its upper end.",
)
random_flip_shift.mistake(
    "drew one shift for the whole batch",
    "size=(2, N))",
    "size=(2, 1)).repeat(N, axis=1)",
    hint="All the images end up moved alike, or not at all. "
    "Each needs draws of its own, and they must reach the result.",
)
random_flip_shift.mistake(
    "used one draw for both axes",
    "0.5), down, right",
    "0.5), down, down",
    hint="The choices are tied to each other. "
    "The flip, the rows and the columns each need a draw of their own.",
)
random_flip_shift.mistake(
    "ignored rng",
    "rng.random(N)",
    "np.random.random(N)",
    hint="Some of the randomness comes from somewhere other than the `rng` argument.",
)
random_flip_shift.mistake(
    "flipped exactly half",
    "rng.random(N) < 0.5",
    "rng.permutation(N) < N // 2",
    hint="Each image needs a toss of its own, so the number that are flipped varies.",
)
random_flip_shift.alternative(
    "shifting first, with other draws",
    code="""
    def random_flip_shift(images, max_shift, rng):
        chosen = rng.choice([False, True], len(images))
        moves = rng.choice(np.arange(-max_shift, max_shift + 1), (len(images), 2))
        return flip(shift(images, moves[:, 0], moves[:, 1]), chosen)
    """,
)

warp_matrices = Exercise("warp_matrices", loop_free=("N",), tol=TOL)


@warp_matrices.case("all three at once")
def _(rng: Rng, N: int = 5) -> Inputs:
    return rng.uniform(-3, 3, N), rng.uniform(-1, 1, N), rng.uniform(0.5, 2, N)


@warp_matrices.case("rotation alone")
def _(rng: Rng) -> Inputs:
    return rng.uniform(0.2, 1.2, 3), np.zeros(3), np.ones(3)


@warp_matrices.case("one image", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.uniform(-1.2, -0.2, 1), rng.uniform(0.2, 1, 1), rng.uniform(1.2, 2, 1)


warp_matrices.mistake(
    "sheared after rotating",
    "[[cos - shear * sin, -sin], [sin + shear * cos, cos]]",
    "[[cos, -sin], [sin + shear * cos, cos - shear * sin]]",
    hint="The shear is acting after the rotation. The order of a matrix product matters.",
)
warp_matrices.mistake(
    "transposed each matrix",
    "transpose(2, 0, 1)",
    "T",
    hint="Each 2 x 2 matrix comes out transposed. Follow one entry off the diagonal to its row and "
    "column. If you use `.T`, it reverses all three axes.",
)
warp_matrices.alternative("with float32 cosines", "np.cos(angle)", "np.cos(angle).astype(np.float32)")
warp_matrices.alternative(
    "as a product",
    code="""
    def warp_matrices(angle, shear, zoom):
        c, s = np.cos(angle), np.sin(angle)
        rotation = np.stack([c, -s, s, c], axis=1).reshape(-1, 2, 2)
        shearing = np.tile(np.eye(2), (len(angle), 1, 1))
        shearing[:, 1, 0] = shear
        return zoom[:, None, None] * (rotation @ shearing)
    """,
)

bilinear_sample = Exercise("bilinear_sample", loop_free=("N", "h", "w"), tol=TOL)


@bilinear_sample.case("points inside")
def _(rng: Rng, N: int = 2, h: int = 4, w: int = 6) -> Inputs:
    return rng.random((N, 5, 7, 3)), rng.uniform(0, 4, (N, h, w)), rng.uniform(0, 6, (N, h, w))


@bilinear_sample.case(
    "points exactly on pixels",
    hint="Here the points are the pixels of grey images, up to the last row and column. "
    "On a whole coordinate the floor and the ceiling are one pixel, which must count once, in full.",
)
def _(rng: Rng) -> Inputs:
    rows, cols = np.indices((2, 3, 4), dtype=float)[1:]
    return rng.random((2, 3, 4, 1)), rows, cols


@bilinear_sample.case(
    "points around the border",
    hint="Here some neighbours lie outside the image, on all four sides. They count as zero.",
)
def _(rng: Rng) -> Inputs:
    return rng.random((2, 3, 4, 2)), *(np.indices((2, 6, 7))[1:] - 2 + rng.random((2, 2, 6, 7)))


@bilinear_sample.case(
    "points far outside",
    hint="Here is one grey image. A point can lie any distance outside, "
    "further than a border of zeros reaches.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    places = np.meshgrid([-40, -3, 1, 4, 30], [-25, -2, 0, 2, 50])
    return rng.random((1, 5, 3, 1)), *(np.array(places)[:, None] + rng.random((2, 1, 5, 5)))


bilinear_sample.mistake(
    "repeated the edge pixels",
    " * inside",
    "",
    hint="Points outside take the colour of the edge. A clipped index is safe, but its pixel still counts.",
)
bilinear_sample.mistake(
    "rounded towards zero",
    "np.floor(rows), np.floor(cols)",
    "np.trunc(rows), np.trunc(cols)",
    hint="Points just above or left of the image have the wrong neighbours. How are negatives rounded?",
)
bilinear_sample.mistake(
    "gave the larger weight to the farther pixel",
    "(1 - np.abs(rows - i)) * (1 - np.abs(cols - j))",
    "np.abs(rows - i) * np.abs(cols - j)",
    hint="The farther a pixel is from the point, the more it counts here.",
)
bilinear_sample.mistake(
    "took the ceiling for the second neighbour",
    "(top, top + 1)",
    "(top, np.ceil(rows))",
    also=[("(left, left + 1)", "(left, np.ceil(cols))")],
    hint="At a whole number, the floor and the ceiling are the same pixel, and it is counted twice.",
)
bilinear_sample.alternative(
    "with a border of zeros",
    code="""
    def bilinear_sample(images, rows, cols):
        N, H, W, _ = images.shape
        x = np.pad(images, ((0, 0), (1, 2), (1, 2), (0, 0)))
        (i, a), (j, b) = np.divmod(rows.clip(-1, H) + 1, 1), np.divmod(cols.clip(-1, W) + 1, 1)
        n, i, j, a, b = np.arange(N)[:, None, None], i.astype(int), j.astype(int), a[..., None], b[..., None]
        upper = (1 - b) * x[n, i, j] + b * x[n, i, j + 1]
        lower = (1 - b) * x[n, i + 1, j] + b * x[n, i + 1, j + 1]
        return (1 - a) * upper + a * lower
    """,
)

affine_warp = Exercise("affine_warp", loop_free=("N", "H", "W"), tol=TOL)


@affine_warp.case("a different matrix for each image")
def _(rng: Rng, N: int = 2, H: int = 5, W: int = 6) -> Inputs:
    return rng.random((N, H, W, 3)), np.eye(2) + rng.uniform(-0.4, 0.4, (N, 2, 2))


@affine_warp.case("a quarter turn")
def _(rng: Rng) -> Inputs:
    return rng.random((1, 4, 4, 1)), np.array([[[0.0, -1], [1, 0]]])


@affine_warp.case("tall images, mirrored and shrunk", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.random((3, 8, 5, 2)), np.diag([0.7, -0.6]) + rng.uniform(-0.2, 0.2, (3, 2, 2))


affine_warp.mistake(
    "did not invert the matrices",
    "np.linalg.inv(matrices)",
    "matrices",
    hint="This is the opposite warp. The matrix says where a point goes, and you need where it came from.",
)
affine_warp.mistake(
    "put the centre half a pixel off",
    "[[H - 1], [W - 1]]",
    "[[H], [W]]",
    hint="The centre is half a pixel off. What is the middle of the rows 0, 1, 2 and 3?",
)
affine_warp.mistake(
    "multiplied from the wrong side",
    "np.linalg.inv(matrices)",
    "np.linalg.inv(matrices).transpose(0, 2, 1)",
    hint="The inverse is acting transposed, as when points are rows and the matrix is on their right.",
)
affine_warp.alternative(
    "with einsum",
    code="""
    def affine_warp(images, matrices):
        m = (np.array(images.shape[1:3]) - 1) / 2
        q = np.moveaxis(np.indices(images.shape[1:3]), 0, -1)
        source = m + np.einsum("nab,hwb->nhwa", np.linalg.inv(matrices), q - m)
        return bilinear_sample(images, source[..., 0], source[..., 1])
    """,
)
