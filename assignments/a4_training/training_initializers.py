"""training.ipynb: initialization."""

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes import random_draws as draws


def init_exercise(name: str) -> Exercise:
    """The shapes hold about 40,000 weights, which pins the variance down to within 1%."""
    exercise = Exercise(name, probe=draws.weight_statistics, judge=draws.same_distribution)

    @exercise.case("more inputs than outputs")
    def _(rng: Rng) -> Inputs:
        return (500, 80), rng

    @exercise.case(
        "a convolution kernel",
        hint="This shape has four axes. Those before the last two count towards the fans.",
    )
    def _(rng: Rng) -> Inputs:
        return (3, 5, 20, 140), rng

    @exercise.case("very few inputs", visible=False)
    def _(rng: Rng) -> Inputs:
        return (4, int(rng.integers(10_000, 11_000))), rng

    @exercise.case("three axes", visible=False)
    def _(rng: Rng) -> Inputs:
        return (7, 190, 30), rng

    exercise.mistake(
        "ignored rng",
        "return rng.",
        "return np.random.",
        hint="The randomness comes from somewhere other than the `rng` argument.",
    )
    return exercise


KERNEL = (
    "The variance is off for shapes with more than two axes. "
    "The product of the leading sizes multiplies each fan."
)

glorot_init = init_exercise("glorot_init")
glorot_init.mistake(
    "used the standard deviation as the limit",
    "6 /",
    "2 /",
    hint="The draws are as wide as if the limit were the standard deviation. "
    "See the variance of a uniform distribution in the text.",
)
glorot_init.mistake(
    "left the kernel's size out of the fan-out", "np.prod(shape[:-2]) * shape[-1]", "shape[-1]", hint=KERNEL
)
glorot_init.mistake(
    "drew only positive weights",
    "-limit, limit",
    "0, limit",
    hint="The interval should be centred on zero. Check both of its ends.",
)
glorot_init.mistake(
    "drew from a normal distribution",
    "uniform(-limit, limit,",
    "normal(0, limit / 3**0.5,",
    hint="This exercise asks for uniform weights, as Keras draws by default.",
)
glorot_init.mistake(
    "drew from half of the range",
    "-limit, limit",
    "-limit / 2, limit / 2",
    hint="The draws are half as wide as they should be. "
    "The limit is the distance from 0 to each end, not from end to end.",
)
glorot_init.alternative(
    "by rescaling draws from 0 to 1",
    code="""
    def glorot_init(shape, rng):
        *window, inputs, outputs = shape
        variance = 2 / (np.prod(window) * (inputs + outputs))
        return ((0.5 - rng.random(shape)) * np.sqrt(12 * variance)).astype(np.float32)
    """,
)

he_init = init_exercise("he_init")
he_init.mistake(
    "passed the variance as the standard deviation",
    "np.sqrt(2 / fan_in)",
    "2 / fan_in",
    hint="The weights are too small. The generator's `scale` is a standard deviation, not a variance, "
    "and the fan-in counts the inputs of one unit only.",
)
he_init.mistake(
    "left out the factor 2",
    "np.sqrt(2 /",
    "np.sqrt(1 /",
    hint="This would suit a linear layer, but a ReLU loses half of the signal. "
    "Check the factor above the fan-in.",
)
he_init.mistake("took the first axis for the fan-in", "np.prod(shape[:-1])", "shape[0]", hint=KERNEL)
he_init.mistake(
    "took the outputs to be on the first axis",
    "shape[:-1]",
    "shape[1:]",
    hint="The fan-in counts the wrong axes. In this course a weight array has its outputs on the last axis.",
)
he_init.alternative(
    "by scaling standard draws",
    code="""
    def he_init(shape, rng):
        w = rng.standard_normal(shape, dtype=np.float32)
        return w * (2 * shape[-1] / w.size) ** 0.5
    """,
)


signal_growth = Exercise("signal_growth", returns=["the factor"])


@signal_growth.case("one layer")
def _(rng: Rng) -> Inputs:
    return [30, 70], rng.uniform(0.3, 0.6)


@signal_growth.case("layers of different widths")
def _(rng: Rng) -> Inputs:
    return [50, 20, 80, 7], rng.uniform(0.05, 0.15)


@signal_growth.case(
    "a deep, wide network",
    hint="Here the product of the widths alone is too large for NumPy's integers, which overflow silently.",
)
def _(rng: Rng) -> Inputs:
    return rng.permutation(range(200, 320, 10)).tolist(), rng.uniform(0.11, 0.14)


signal_growth.mistake(
    "left out the ReLU",
    " / 2",
    "",
    hint="This is the factor for a linear network. Every layer here ends in a ReLU.",
)
signal_growth.mistake(
    "halved the root mean square",
    " / 2",
    " / 4",
    hint="The ReLU takes too much. Is it the mean square that it halves, or its root?",
)
signal_growth.mistake(
    "used the fan-outs",
    "sizes[:-1]",
    "sizes[1:]",
    hint="A unit adds up one term for each of its inputs. Which of a layer's two widths counts those?",
)
signal_growth.mistake(
    "returned the factor of the mean square",
    "np.sqrt(np.prod(",
    "(np.prod(",
    hint="This is the factor by which the mean square grows. The exercise asks about its root.",
)
signal_growth.mistake(
    "counted the output width as a layer",
    "sizes[:-1]",
    "sizes",
    hint="There is one factor too many. How many layers lie between these widths?",
)
signal_growth.mistake(
    "did not square std",
    "std**2",
    "std",
    hint="The weights' standard deviation stands where their variance belongs.",
)
signal_growth.mistake(
    "multiplied the widths as integers",
    "np.prod(fan_ins * std**2 / 2)",
    "abs(np.prod(fan_ins)) * (std**2 / 2) ** len(fan_ins)",
    hint="The product of the widths overflows NumPy's integers. Multiply floats.",
)
signal_growth.alternative(
    "layer by layer",
    code="""
    def signal_growth(sizes, std):
        factor = 1
        for fan_in, _ in zip(sizes, sizes[1:]):
            factor *= std * (fan_in / 2) ** 0.5
        return factor
    """,
)
