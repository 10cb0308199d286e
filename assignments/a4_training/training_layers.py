"""training.ipynb: batch norm and dropout."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Pair, Rng
from chainrule.probes import backward_pass
from chainrule.probes import random_draws as draws


def features(rng: Rng, N: int, D: int) -> np.ndarray:
    """Each column has a mean and a spread of its own."""
    return rng.normal(size=(N, D)) * rng.uniform(0.5, 3, D) + rng.normal(0, 3, D)


def layer(rng: Rng, N: int, D: int) -> Inputs:
    return features(rng, N, D), rng.normal(size=D), rng.normal(size=D)


def statistics(rng: Rng, D: int) -> Inputs:
    return rng.normal(size=D), rng.uniform(0.3, 4, D)


GRADIENTS = ["dx", "dgamma", "dbeta"]
EPS_PLACE = "Look at where `eps` is added. In batch norm it is not where the optimizers have it."
NO_EPS = "`eps` has no effect on the result. Without it, a feature with no variance is divided by zero."
NO_GAMMA = (
    "`dx` lacks a factor: on its way to the output, each feature is also multiplied by something learned."
)

batchnorm_test = Pair("batchnorm_test", loop_free=("N", "D"), returns=GRADIENTS)


@batchnorm_test.case("a batch")
def _(rng: Rng, N: int = 6, D: int = 4) -> Inputs:
    return *layer(rng, N, D), *statistics(rng, D), rng.normal(size=(N, D))


@batchnorm_test.case(
    "a large eps", hint="`eps` is large here, so its value matters, and so does its place inside the root."
)
def _(rng: Rng) -> Inputs:
    return *layer(rng, 3, 5), *statistics(rng, 5), rng.uniform(0.3, 0.7), rng.normal(size=(3, 5))


@batchnorm_test.case(
    "a single example",
    hint="There is one example here. The statistics are given, and the results keep their usual axes.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    return *layer(rng, 1, 7), *statistics(rng, 7), rng.normal(size=(1, 7))


batchnorm_test.mistake(
    "ignored gamma and beta at test time",
    "gamma * x_hat + beta",
    "x_hat",
    hint="The output is only normalized. The learned scale and shift apply at test time too.",
)
batchnorm_test.mistake(
    "used the batch's statistics at test time",
    "np.sqrt(var",
    "np.sqrt(x.var(axis=0)",
    also=[("x - mean", "x - x.mean(axis=0)")],
    hint="Each output depends on the other examples. At test time the statistics are given.",
)
batchnorm_test.mistake("put eps outside the root", "np.sqrt(var + eps)", "np.sqrt(var) + eps", hint=EPS_PLACE)
batchnorm_test.mistake("left out eps", "var + eps", "var", hint=NO_EPS)
batchnorm_test.mistake("left gamma out of dx", "dout * gamma / std", "dout / std", hint=NO_GAMMA)
batchnorm_test.mistake(
    "used the raw input in dgamma",
    "(x_hat, gamma, std)",
    "(x, gamma, std)",
    hint="`dgamma` is built from the raw input. What does `gamma` multiply in the forward pass?",
)
batchnorm_test.alternative(
    "as one scale and one shift",
    code="""
    def batchnorm_test_forward(x, gamma, beta, mean, var, eps=1e-5):
        inverse = (var + eps) ** -0.5
        scale = gamma * inverse
        return x * scale + (beta - mean * scale), {"centred": x - mean, "inverse": inverse, "scale": scale}

    def batchnorm_test_backward(dout, cache):
        dgamma = np.einsum("nd,nd->d", dout, cache["centred"]) * cache["inverse"]
        return dout * cache["scale"], dgamma, dout.sum(0)
    """,
)

batchnorm = Pair("batchnorm", loop_free=("N", "D"), returns=GRADIENTS)


@batchnorm.case("a batch")
def _(rng: Rng, N: int = 6, D: int = 4) -> Inputs:
    return *layer(rng, N, D), rng.normal(size=(N, D))


@batchnorm.case("a large eps")
def _(rng: Rng) -> Inputs:
    return *layer(rng, 5, 7), rng.uniform(0.3, 0.7), rng.normal(size=(5, 7))


@batchnorm.case(
    "a feature that is constant",
    hint="One feature has no variance here, so `eps` alone keeps the divisions finite.",
)
def _(rng: Rng) -> Inputs:
    x, gamma, beta = layer(rng, 8, 3)
    x[:, 1] = 2
    return x, gamma, beta, 0.01, rng.normal(size=(8, 3))


@batchnorm.case("a single feature", visible=False)
def _(rng: Rng) -> Inputs:
    return *layer(rng, 9, 1), rng.normal(size=(9, 1))


UNBIASED = "The variance is a little too large. By what does it divide the sum of squares?"
batchnorm.mistake("used the unbiased variance", "x.var(axis=0)", "x.var(axis=0, ddof=1)", hint=UNBIASED)
batchnorm.mistake(
    "put eps outside the root", "np.sqrt(x.var(axis=0) + eps)", "x.std(axis=0) + eps", hint=EPS_PLACE
)
batchnorm.mistake("left out eps", "x.var(axis=0) + eps", "x.var(axis=0)", hint=NO_EPS)
batchnorm.mistake(
    "normalized each example instead of each feature",
    "x.var(axis=0)",
    "x.var(axis=1, keepdims=True)",
    also=[("x.mean(axis=0)", "x.mean(axis=1, keepdims=True)")],
    hint="The statistics run along each row. A feature is a column.",
)
batchnorm.mistake(
    "treated the batch's statistics as constants",
    "(dout - dbeta / N - x_hat * dgamma / N)",
    "dout",
    hint="This is the test-time gradient. In training, the mean and the variance depend on `x` too.",
)
batchnorm.mistake(
    "lost the route through the variance",
    " - x_hat * dgamma / N",
    "",
    hint="`dx` has two of the three routes. Moving an example also changes the variance.",
)
batchnorm.mistake(
    "lost the route through the mean",
    " - dbeta / N",
    "",
    hint="`dx` has two of the three routes. Shifting a column changes nothing, so its `dx` must sum to 0.",
)
batchnorm.mistake("left gamma out of dx", "gamma / std", "1 / std", hint=NO_GAMMA)
batchnorm.mistake(
    "averaged dgamma and dbeta",
    "return dx, dgamma, dbeta",
    "return dx, dgamma / N, dbeta / N",
    hint="The parameters' gradients add up over the batch. Any averaging is already in `dout`.",
)
batchnorm.mistake(
    "doubled the route through the variance",
    "x_hat * dgamma / N",
    "2 * x_hat * dgamma / N",
    hint="In `dx`, the route through the variance counts twice as much as it should. "
    "Check the constant in each slope along it, the square root's too.",
)
batchnorm.alternative(
    "node by node through the graph",
    code="""
    def batchnorm_forward(x, gamma, beta, eps=1e-5):
        centred = x - x.sum(0) / len(x)
        var = (centred**2).mean(0) + eps
        return centred * var**-0.5 * gamma + beta, (centred, var, gamma)

    def batchnorm_backward(dout, cache):
        centred, var, gamma = cache
        dvar = (dout * gamma * centred).sum(0) * -0.5 * var**-1.5
        dcentred = dout * gamma * var**-0.5 + dvar * 2 * centred / len(dout)
        return dcentred - dcentred.mean(0), (dout * centred * var**-0.5).sum(0), dout.sum(0)
    """,
)

update_running_stats = Exercise("update_running_stats", loop_free=("N", "D"), returns=["mean", "var"])


@update_running_stats.case("a batch")
def _(rng: Rng, N: int = 6, D: int = 4) -> Inputs:
    return *statistics(rng, D), features(rng, N, D), 0.8


@update_running_stats.case("a small momentum", visible=False)
def _(rng: Rng) -> Inputs:
    return *statistics(rng, 5), features(rng, 3, 5), rng.uniform(0.1, 0.4)


update_running_stats.mistake(
    "let momentum weight the new value",
    "new_mean = ",
    "momentum = 1 - momentum\n    new_mean = ",
    hint="The two weights are the wrong way round. A momentum near 1 should mean a slow change.",
)
update_running_stats.mistake(
    "used the unbiased variance", "x.var(axis=0)", "x.var(axis=0, ddof=1)", hint=UNBIASED
)
update_running_stats.mistake(
    "averaged the standard deviation",
    "x.var(",
    "x.std(",
    hint="The second statistic is a variance, but a standard deviation is being mixed into it.",
)
update_running_stats.mistake(
    "measured the batch's variance about the running mean",
    "x.var(axis=0)",
    "((x - new_mean) ** 2).mean(axis=0)",
    hint="The batch's spread is measured about the running mean. Its variance is about its own mean.",
)
update_running_stats.alternative(
    "in place",
    code="""
    def update_running_stats(mean, var, x, momentum):
        mean += (1 - momentum) * (x.mean(0) - mean)
        var += (1 - momentum) * (x.std(0) ** 2 - var)
        return mean, var
    """,
)

dropout = Pair("dropout", loop_free=("N", "D"))


def nonzero(rng: Rng, *shape: int) -> np.ndarray:
    """A zero in the result then always means that the entry was dropped."""
    return rng.uniform(0.5, 2, shape) * rng.choice([-1, 1], shape)


@dropout.case("backward, in training", probe=draws.dropout_gradients, judge=draws.is_dropout_gradient)
def _(rng: Rng, N: int = 9, D: int = 12) -> Inputs:
    return nonzero(rng, N, D), 0.3, rng, nonzero(rng, N, D)


@dropout.case("forward, in training", probe=draws.dropout_outputs, judge=draws.is_dropout)
def _(rng: Rng) -> Inputs:
    return nonzero(rng, 50, 60), 0.3, rng


@dropout.case("at test time", probe=draws.dropout_both_ways, returns=["out", "dx"])
def _(rng: Rng) -> Inputs:
    return nonzero(rng, 5, 8), 0.4, rng, False, nonzero(rng, 5, 8)


@dropout.case(
    "a rate of 0",
    hint="At a rate of 0 every entry is kept as it is, forward and backward.",
    probe=draws.dropout_both_ways,
    returns=["out", "dx"],
)
def _(rng: Rng) -> Inputs:
    return nonzero(rng, 7, 4), 0.0, rng, True, nonzero(rng, 7, 4)


@dropout.case(
    "backward, after a ReLU",
    hint="Half of the inputs are exactly 0 here. Such an entry can be kept too, and then has a gradient.",
    probe=draws.dropout_gradients,
    judge=draws.is_dropout_gradient,
)
def _(rng: Rng) -> Inputs:
    return np.maximum(nonzero(rng, 50, 60), 0), 0.3, rng, nonzero(rng, 50, 60)


@dropout.case("forward, three axes", visible=False, probe=draws.dropout_outputs, judge=draws.is_dropout)
def _(rng: Rng) -> Inputs:
    return nonzero(rng, 12, 15, 17), 0.8, rng


@dropout.case(
    "backward, three axes", visible=False, probe=draws.dropout_gradients, judge=draws.is_dropout_gradient
)
def _(rng: Rng) -> Inputs:
    return nonzero(rng, 4, 5, 6), 0.7, rng, nonzero(rng, 4, 5, 6)


# With the plain probe, `verify` checks the solution against finite differences, the mask being the same.
@dropout.case(
    "backward, a vector", visible=False, probe=backward_pass, judge=draws.is_masked_dout, returns=["dx"]
)
def _(rng: Rng) -> Inputs:
    return nonzero(rng, 200), 0.4, rng, nonzero(rng, 200)  # `training` is left at its default


dropout.mistake(
    "confused keeping with dropping",
    ">= rate",
    "< rate",
    also=[("/ (1 - rate)", "/ rate")],
    hint="Check the factor for the entries that are kept, in both passes. "
    "`rate` is the chance of being dropped.",
)
dropout.mistake(
    "kept the entries that should be dropped",
    ">= rate",
    "< rate",
    hint="The mask is the wrong way round: it keeps an entry with the chance `rate`.",
)
dropout.mistake(
    "did not rescale",
    " / (1 - rate)",
    "",
    hint="The entries that are kept must be scaled up in training, in both passes, "
    "so that the expected output equals the input.",
)
dropout.mistake(
    "used one mask for the whole batch",
    "rng.random(x.shape)",
    "rng.random(x.shape[1:])",
    hint="Each entry needs a draw of its own. Check the shape that you ask `rng` for.",
)
dropout.mistake(
    "scaled at test time too",
    "return x, 1.0",
    "return x * (1 - rate), 1 - rate",
    hint="The output is scaled at test time. "
    "In inverted dropout the correction belongs to training, which leaves nothing to do here.",
)
dropout.mistake(
    "dropped at test time",
    "if not training:",
    "if False:",
    hint="Entries are dropped although `training` is false.",
)
dropout.mistake(
    "left the scale out of the backward pass",
    "x * mask, mask",
    "x * mask, kept",
    hint="The forward pass does two things to an entry, and the gradient has to follow both, once each.",
)
dropout.mistake(
    "rebuilt the mask from the zeros of the output",
    "x * mask, mask",
    "x * mask, (x * mask != 0) / (1 - rate)",
    hint="Inputs of exactly 0 are treated unlike the rest. "
    "Only the draw says which entries were kept: a 0 in the output need not mean dropped.",
)
dropout.mistake(
    "rebuilt the mask from the sign of the output",
    "x * mask, mask",
    "x * mask, (x * mask > 0) / (1 - rate)",
    hint="The gradient depends on an entry's sign, as for a ReLU. "
    "Only the draw says which entries were kept, and negative ones can be.",
)
dropout.mistake(
    "scaled the gradient at test time",
    "return x, 1.0",
    "return x, 1 / (1 - rate)",
    hint="At test time the output is left alone, but the gradient is still scaled as in training.",
)
dropout.mistake(
    "masked the gradient at test time",
    "return x, 1.0",
    "return x, (rng.random(x.shape) >= rate) / (1 - rate)",
    hint="At test time the output is left alone, but the gradient still goes through a mask.",
)
dropout.mistake(
    "drew the mask from a normal distribution",
    "rng.random(",
    "rng.standard_normal(",
    hint="The chance of a drop is not `rate`. "
    "Comparing a draw with `rate` gives that chance only for one distribution.",
)
dropout.mistake(
    "drew a new mask for the backward pass",
    "x * mask, mask",
    "x * mask, (rng.random(x.shape) >= rate) / (1 - rate)",
    hint="The zeros of `dx` are not those of its own forward call. "
    "That call's mask must travel in the cache, and be applied to `dout`.",
)
dropout.mistake(
    "dropped a fixed number of entries",
    "rng.random(x.shape)",
    "rng.permutation(x.size).reshape(x.shape) / x.size",
    hint="Each entry needs a toss of its own, so the number that are dropped varies.",
)
dropout.mistake(
    "changed the default of training",
    "bool = True",
    "bool = False",
    hint="The default of `training` is not the one that the signature came with.",
)
dropout.alternative(
    "with a binomial mask, in place",
    code="""
    def dropout_forward(x, rate, rng, training=True):
        keep = 1 - rate if training else 1
        mask = rng.binomial(1, keep, x.shape)
        x *= mask / keep
        return x, (mask, keep)

    def dropout_backward(dout, cache):
        return np.where(cache[0], dout / cache[1], 0)
    """,
)
