"""training.ipynb: learning-rate schedules, and watching a run."""

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.optimizers import after_each_epoch, rate_by_epoch, rate_by_losses

step_decay = Exercise("step_decay", probe=rate_by_epoch, returns=["rate_at_t"])


@step_decay.case("every three epochs")
def _(rng: Rng) -> Inputs:
    return rng.uniform(0.1, 0.9), 11, [rng.uniform(0.2, 0.4), 3]


@step_decay.case("a longer wait", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.uniform(2, 3), 30, [rng.uniform(0.6, 0.9), int(rng.integers(4, 8))]


step_decay.mistake(
    "did not round down",
    "t // every",
    "t / every",
    hint="The rate falls in every epoch. It should stay level between the steps.",
)
step_decay.mistake(
    "stepped an epoch early",
    "t // every",
    "(t + 1) // every",
    hint="The drops come too soon. The first is due only when `t` reaches `every`: count whole periods.",
)
step_decay.mistake(
    "lowered the rate only at the steps themselves",
    "factor ** (t // every)",
    "(factor if t and t % every == 0 else 1)",
    hint="The rate jumps back up. Every call gets the first rate, so all the drops so far must be applied.",
)
step_decay.mistake(
    "dropped at epoch 0 too",
    "t // every",
    "t // every + 1",
    hint="There is one drop too many, from the start. At `t` = 0 no epoch has been completed yet.",
)
step_decay.alternative("with floor", "t // every", "np.floor(t / every)")


def smooth_decay(name: str) -> Exercise:
    exercise = Exercise(name, probe=rate_by_epoch, returns=["rate_at_t"])

    @exercise.case("slow decay")
    def _(rng: Rng) -> Inputs:
        return rng.uniform(0.1, 0.9), 8, [rng.uniform(0.05, 0.3)]

    @exercise.case("fast decay", visible=False)
    def _(rng: Rng) -> Inputs:
        return rng.uniform(2, 3), 5, [rng.uniform(1.2, 2)]

    return exercise


exponential_decay = smooth_decay("exponential_decay")
exponential_decay.mistake("let the rate grow", "-k", "k", hint="The rate grows. Check the exponent's sign.")
exponential_decay.mistake(
    "took k for a fraction lost per epoch",
    "np.exp(-k * t)",
    "(1 - k) ** t",
    hint="This is close for a small `k`, but the formula is a power of e.",
)
exponential_decay.alternative("as a power", "float(np.exp(-k * t))", "(np.e**-k) ** t")

inverse_time_decay = smooth_decay("inverse_time_decay")
inverse_time_decay.mistake(
    "left out the brackets",
    "(1 + k * t)",
    "1 + k * t",
    hint="The rate grows. How much of your expression is under the fraction bar?",
)
inverse_time_decay.mistake(
    "decayed from the previous rate",
    "(1 + k * t)",
    "np.prod(1 + k * np.arange(t + 1))",
    hint="The divisions pile up from epoch to epoch. The formula starts from the first rate each time.",
)

warmup_cosine = Exercise("warmup_cosine", probe=rate_by_epoch, returns=["rate_at_t"])


@warmup_cosine.case("up and down")
def _(rng: Rng) -> Inputs:
    return rng.uniform(0.1, 0.9), 12, [3, 11]


@warmup_cosine.case(
    "no warm-up", hint="`warmup` is 0 here, so there is nothing to divide by, and the rate starts at `peak`."
)
def _(rng: Rng) -> Inputs:
    return rng.uniform(0.1, 0.9), 7, [0, 6]


@warmup_cosine.case("past the end", hint="Here `t` goes on beyond `total`, where the rate stays at 0.")
def _(rng: Rng) -> Inputs:
    return rng.uniform(2, 3), 20, [int(rng.integers(4, 7)), int(rng.integers(10, 14))]


warmup_cosine.mistake(
    "let the rate rise again after the end",
    "min((t - warmup) / (total - warmup), 1)",
    "(t - warmup) / (total - warmup)",
    hint="After `total` steps the cosine climbs again. The rate should stay at 0.",
)
warmup_cosine.mistake(
    "spread the decay over all the steps",
    "(total - warmup)",
    "total",
    hint="The rate has not reached 0 at `total`. How many steps are left for the decay?",
)
warmup_cosine.mistake(
    "started the cosine at step 0",
    "(t - warmup) / (total - warmup)",
    "t / total",
    hint="The rate drops at the end of the warm-up. The cosine should be at its top there.",
)
warmup_cosine.mistake(
    "used a quarter of a wave",
    "(1 + np.cos(np.pi * share)) / 2",
    "np.cos(np.pi / 2 * share)",
    hint="This cosine stops halfway down, where it is steepest. Ours goes on to its bottom, and lands flat.",
)
warmup_cosine.mistake(
    "gave the cosine degrees",
    "np.pi * share",
    "180 * share if share < 1 else np.pi",
    hint="The rate jumps about after the warm-up. `np.cos` does not take its angle in degrees.",
)
warmup_cosine.alternative(
    "as a product of two ramps",
    code="""
    def warmup_cosine(peak, t, warmup, total):
        rise = min(1, t / warmup) if warmup else 1
        return peak * rise * np.cos(np.interp(t, [warmup, total], [0, np.pi / 2])) ** 2
    """,
)


def curve(rng: Rng, pattern: str) -> list[float]:
    """Losses from letters: b is a new best, e equals the best, w is worse, r recovers without a new best."""
    best, losses = 9.0, [9.0]
    for letter in pattern:
        if letter == "b":
            best -= rng.uniform(0.1, 0.3)
        recovered = (best + losses[-1]) / 2
        losses.append({"w": best + rng.uniform(0.5, 1), "r": recovered}.get(letter, best))
    return losses[1:]


plateau_decay = Exercise("plateau_decay", probe=rate_by_losses, returns=["rate_after_t_losses"])


@plateau_decay.case("one plateau")
def _(rng: Rng) -> Inputs:
    return rng.uniform(0.1, 0.9), curve(rng, "bbwbwbwwbb"), 0.3, 2


@plateau_decay.case("a long plateau")
def _(rng: Rng) -> Inputs:
    return rng.uniform(0.1, 0.9), curve(rng, "bbwrrrwrrrb"), 0.6, 3


@plateau_decay.case(
    "a loss equal to the best", hint="One loss only equals the best here, which is no improvement."
)
def _(rng: Rng) -> Inputs:
    return rng.uniform(0.1, 0.9), curve(rng, "bbeebweb"), 0.4, 2


@plateau_decay.case(
    "a patience of one",
    visible=False,
    hint="Here `patience` is 1, the rate is tiny, and the losses are large and differ only a little.",
)
def _(rng: Rng) -> Inputs:
    losses = [2000 + loss / 1e5 for loss in curve(rng, "bwrbbwwb")]
    return rng.uniform(2e-8, 3e-8), losses, rng.uniform(0.6, 0.9), 1


plateau_decay.mistake(
    "waited one epoch too long",
    "waited == patience",
    "waited > patience",
    hint="A drop is late or missing. "
    "It is due as soon as the count reaches `patience`, and not an epoch after.",
)
plateau_decay.mistake(
    "compared with the previous epoch",
    "min(best, loss)",
    "loss",
    hint="A drop is missed, as if an epoch that only beats the one before it were an improvement. "
    "It has to beat the best so far.",
)
plateau_decay.mistake(
    "counted an equal loss as an improvement",
    "loss < best",
    "loss <= best",
    hint="A loss that only equals the best is being counted as an improvement.",
)
plateau_decay.mistake(
    "did not restart the count after a drop",
    "lr * factor, 0",
    "lr * factor, waited",
    also=[("waited == patience", "waited >= patience")],
    hint="After one drop, the rate falls in every epoch. The new rate should get its own `patience` epochs.",
)
plateau_decay.mistake(
    "did not restart the count after an improvement",
    "waited = 0 if",
    "waited = waited if",
    hint="Bad epochs are adding up across improvements. Only those in a row count.",
)
plateau_decay.mistake(
    "ignored small improvements",
    "loss < best",
    "loss < best - 1e-4",
    hint="A loss just below the best is not counted as an improvement. Any amount is enough.",
)
plateau_decay.mistake(
    "made each drop one epoch late",
    "in val_losses",
    "in val_losses[:-1]",
    hint="Each drop comes one epoch late, as if the last loss in the list had no effect. "
    "The loss that brings the count to `patience` lowers the rate at once.",
)
plateau_decay.alternative(
    "from the lengths of the plateaus",
    code="""
    def plateau_decay(lr0, val_losses, factor, patience):
        bests = [i for i, loss in enumerate(val_losses) if all(loss < other for other in val_losses[:i])]
        return lr0 * factor ** np.sum((np.diff([*bests, len(val_losses)]) - 1) // patience)
    """,
)

early_stopping = Exercise(
    "early_stopping", probe=after_each_epoch, returns=["stop_after_epoch", "best_after_epoch"]
)


@early_stopping.case("a dip, then a rise")
def _(rng: Rng) -> Inputs:
    # The losses differ so little that rounding would make them tie.
    return [0.7 + loss / 1e5 for loss in curve(rng, "bbwbbwrrrw")], 3


@early_stopping.case(
    "a loss equal to the best", hint="Two losses tie for the lowest here, and the first of them is the best."
)
def _(rng: Rng) -> Inputs:
    return curve(rng, "bbwe"), 2


@early_stopping.case(
    "a new best after a long wait",
    hint="A new best comes after the patience has run out here. Only the epochs after the lowest loss count.",
)
def _(rng: Rng) -> Inputs:
    return curve(rng, "bbwrwbwr"), 2


@early_stopping.case("the first epoch is the best", visible=False)
def _(rng: Rng) -> Inputs:
    return curve(rng, "bwwrwwrw"), int(rng.integers(4, 7))


early_stopping.mistake(
    "stopped an epoch late",
    ">= patience",
    "> patience",
    hint="The stop comes one epoch late. Exactly `patience` epochs after the best are enough.",
)
early_stopping.mistake(
    "stopped an epoch early",
    " - 1 - best",
    " - best",
    hint="The stop comes one epoch early. "
    "The best epoch itself is not one of the `patience` epochs that must follow it.",
)
early_stopping.mistake(
    "gave a tie to the later epoch",
    "np.argmin(val_losses)",
    "len(val_losses) - 1 - np.argmin(val_losses[::-1])",
    hint="A loss that only equals the best has taken its place.",
)
early_stopping.mistake(
    "stopped reading the losses when the patience first ran out",
    code="""
    def early_stopping(val_losses, patience):
        best = 0
        for epoch, loss in enumerate(val_losses):
            if loss < val_losses[best]:
                best = epoch
            if epoch - best >= patience:
                return True, best
        return False, best
    """,
    hint="A new best is missed once the patience has run out. `best` is the lowest of the whole list.",
)
early_stopping.mistake(
    "counted the best epoch from 1",
    "patience, best",
    "patience, best + 1",
    hint="`best` is one too high. It is an index into the list.",
)
early_stopping.mistake(
    "took the highest loss for the best",
    "np.argmin",
    "np.argmax",
    hint="`best` points at the highest value. These are losses, and not accuracies.",
)
early_stopping.alternative(
    "with a slice",
    code="""
    def early_stopping(val_losses, patience):
        best = val_losses.index(min(val_losses))
        return len(val_losses[best + 1 :]) >= patience, best
    """,
)

update_ratio = Exercise("update_ratio", loop_free=("D", "K"), returns=["the ratio"])


@update_ratio.case("a weight matrix")
def _(rng: Rng, D: int = 4, K: int = 6) -> Inputs:
    before = rng.normal(size=(D, K))
    return before, before + 0.1 * rng.normal(size=(D, K))


@update_ratio.case(
    "four axes, and some zero weights",
    hint="This array has four axes and some zeros. Each norm is taken over all its entries.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    before, after = rng.normal(size=(2, 3, 2, 4, 5))
    before[0] = 0
    return before, after


update_ratio.mistake(
    "divided by the new weights",
    "norm(before)",
    "norm(after)",
    hint="The step is measured against the wrong one of the two arrays.",
)
update_ratio.mistake(
    "subtracted the norms",
    "np.linalg.norm(after - before)",
    "(np.linalg.norm(after) - np.linalg.norm(before))",
    hint="This is the change in the weights' length. A step can be large and leave the length the same.",
)
update_ratio.mistake(
    "left out the square roots",
    "norm(before))",
    "norm(before)) ** 2",
    hint="This is a ratio of sums of squares. A norm takes one more step.",
)
update_ratio.alternative(
    "with sums",
    "np.linalg.norm(after - before) / np.linalg.norm(before)",
    "np.sqrt(np.sum((before - after) ** 2) / np.sum(before**2))",
)
