"""backprop.ipynb: the training loop, and the challenge."""

from assignments.staff_data import challenge_images, students_rng
from autograder.exercise import Exercise, Inputs, Known, Rng
from chainrule import data
from chainrule.probes import accuracy_bands
from chainrule.probes import networks as probes

train = Exercise("train", probe=probes.train_on_wave, returns=["params", "losses"])


def run(rng: Rng, N: int, epochs: int, batch_size: int, spread: float = 1) -> Inputs:
    params = {"u": rng.normal(size=3), "v": rng.normal(size=1)}
    return (
        params,
        rng.normal(size=(N, 3)),
        spread * rng.normal(size=N),
        rng.uniform(0.1, 0.3),
        epochs,
        batch_size,
        rng,
    )


train.case("one epoch, with large gradients")(lambda rng: run(rng, 8, 1, 4, 100))
train.case("three epochs, with a short last batch")(lambda rng: run(rng, 14, 3, 5))
train.case(
    "the caller's params are left alone",
    hint="This case also demands that the dictionary and the arrays that the caller passed in stay as they "
    "were.",
    keeps_inputs=True,
)(lambda rng: run(rng, 8, 1, 8))
train.case("a batch larger than the data", visible=False)(lambda rng: run(rng, 6, 4, 10))

STEP = "params = {name: value - lr * grads[name] for name, value in params.items()}"
train.mistake(
    "stepped uphill", "value - lr", "value + lr", hint="The gradient points the way in which the loss grows."
)
train.mistake(
    "shuffled only once",
    "minibatches(len(X), batch_size, rng)",
    "batches",
    also=[("losses = []", "losses, batches = [], minibatches(len(X), batch_size, rng)")],
    hint="The first epoch is right, but the later ones go through the same batches again.",
)
train.mistake(
    "changed the caller's arrays",
    STEP,
    "for name in params: params[name] -= lr * grads[name]",
    hint="The dictionary or an array that the caller passed in was written to. "
    "Check the update, and any shuffle in place.",
)
train.mistake(
    "recorded one loss per epoch",
    "    losses.append(loss)",
    "losses.append(loss)",
    hint="There are as many losses as epochs. There should be one for each step.",
)
train.mistake(
    "trained on all the data at every step",
    "X[batch], y[batch]",
    "X, y",
    hint="Every step saw the whole data set. The batch's indices are not being used.",
)
BY_NAME = (
    "A parameter has met an array of another one's shape. "
    "Each needs the gradient of its own name: the two dictionaries share their keys, but not their order."
)
train.mistake(
    "paired parameters and gradients by position",
    STEP,
    "for value, grad in zip(params.values(), grads.values()): value -= lr * grad",
    hint=BY_NAME,
)
train.mistake(
    "paired parameters and gradients by position, into new arrays",
    STEP,
    "params = {name: params[name] - lr * grad for name, grad in zip(params, grads.values())}",
    hint=BY_NAME,
)
train.mistake(
    "clipped the gradients",
    "lr * grads[name]",
    "lr * grads[name].clip(-5, 5)",
    hint="Where a gradient is large, the step is too short. It should be `lr` times the whole gradient.",
)
train.alternative(
    "in place, on a copy",
    STEP,
    "for name in grads: params[name] -= lr * grads[name]",
    also=[("losses = []", "losses, params = [], {name: value.copy() for name, value in params.items()}")],
)

BANDS = [0.80, 0.83, 0.85]
best_mlp = Exercise("best_mlp", judge=accuracy_bands, seconds=5)


@best_mlp.case("the public test images", hidden=False, probe=probes.label_public_images)
def _(rng: Rng) -> Known:
    return Known((rng,), {"labels": data.fashion_mnist().y_test, "bands": BANDS})


@best_mlp.case("unseen images", visible=False)
def _(rng: Rng) -> Known:
    train, (images, labels) = challenge_images(rng, 10_000, 4000)
    return Known((*train, images, students_rng(rng)), {"labels": labels, "bands": BANDS})


best_mlp.mistake(
    "scaled the training images but not the new ones",
    "(X_new - centre) / scale",
    "X_new",
    also=[("[(0.2, 18), (0.06, 5), (0.015, 2)]", "[(0.2, 2)]")],  # a short run shows it as well
    hint="Does the loss fall, and are the new images prepared exactly as the training ones are?",
)
best_mlp.alternative("with two hidden layers", "160, 10]", "128, 64, 10]")
