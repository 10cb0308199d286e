"""seq2seq.ipynb."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.data.pairs import END, PAD
from chainrule.probes.translation import search_with_limit, search_with_table


def padded(rng: Rng, lengths: list[int], width: int, V: int = 12) -> np.ndarray:
    """Rows of ids that are all ordinary tokens, and differ within a row where V allows."""
    ids = END + 1 + np.argsort(rng.random((len(lengths), width)), axis=1) % (V - END - 1)
    return np.where(np.arange(width) < rng.permutation(lengths)[:, None], ids, PAD)


teacher_forcing = Exercise(
    "teacher_forcing", loop_free=("N", "T"), returns=["inputs", "labels"], dtype="kind"
)
reverse_source = Exercise("reverse_source", loop_free=("N", "T"), keeps_inputs=True)

for exercise in (teacher_forcing, reverse_source):

    @exercise.case("rows of different lengths")
    def _(rng: Rng, N: int = 4, T: int = 6) -> Inputs:
        return (padded(rng, [2 + n % (T - 2) for n in range(N)], T),)

    @exercise.case(
        "a full row and an empty one", hint="One row here has no PAD at all, and another has nothing else."
    )
    def _(rng: Rng) -> Inputs:
        return (padded(rng, [5, 0, 1], 5),)

    @exercise.case("a single row", visible=False)
    def _(rng: Rng) -> Inputs:
        return (padded(rng, [int(rng.integers(3, 8))], 9, V=40),)


teacher_forcing.mistake(
    "put END after the padding",
    "(targets != PAD).sum(axis=1)",
    "-1",
    hint="END is in the last column of every row. It belongs where each row's own tokens stop.",
)
teacher_forcing.mistake(
    "overwrote the last token with END",
    ".sum(axis=1)",
    ".sum(axis=1) - 1",
    hint="END took the place of the last real token.",
)
teacher_forcing.mistake(
    "looked for padding in a full row",
    "(targets != PAD).sum(axis=1)",
    "(targets == PAD).argmax(axis=1)",
    hint="In a full row, END lands in column 0. "
    "If you search for the first PAD with `argmax`, it says 0 where there is none.",
)
teacher_forcing.alternative(
    "by finding the first PAD",
    code="""
    def teacher_forcing(targets):
        column = np.ones((len(targets), 1), dtype=int)
        inputs, labels = np.hstack([START * column, targets]), np.hstack([targets, PAD * column])
        return inputs, np.where((labels == PAD) & (inputs != PAD), END, labels)
    """,
)

reverse_source.mistake(
    "began with the padding",
    "np.where(columns < lengths, lengths - 1 - columns, columns)",
    "columns[None, ::-1]",
    hint="The whole row was flipped, so that it begins with its padding.",
)
reverse_source.mistake(
    "reflected the padding too",
    "np.where(columns < lengths, lengths - 1 - columns, columns)",
    "np.maximum(lengths - 1 - columns, 0)",
    hint="The padding was replaced by copies of a real token.",
)
reverse_source.alternative(
    "letting negative columns wrap round to the padding",
    "np.where(columns < lengths, lengths - 1 - columns, columns)",
    "lengths - 1 - columns",
)
reverse_source.alternative(
    "with a boolean index",
    code="""
    def reverse_source(source):
        out, flipped = source.copy(), source[:, ::-1]
        out[source != PAD] = flipped[flipped != PAD]
        return out
    """,
)


def lstm_params(rng: Rng, V: int, D: int, H: int) -> dict[str, np.ndarray]:
    shapes = {"E": (V, D), "Wx": (D, 4 * H), "Wh": (H, 4 * H), "b": (4 * H,)}
    return {name: 0.7 * rng.normal(size=shape) for name, shape in shapes.items()}


encode = Exercise("encode", loop_free=("N",), returns=["h", "c"])


@encode.case("rows of different lengths")
def _(rng: Rng, N: int = 4) -> Inputs:
    return padded(rng, [2 + n % 4 for n in range(N)], 6), lstm_params(rng, 12, 5, 3)


@encode.case("no padding")
def _(rng: Rng) -> Inputs:
    return padded(rng, [3, 3], 3, V=7), lstm_params(rng, 7, 5, 4)


@encode.case(
    "a full row and an empty one",
    visible=False,
    hint="One row here has no PAD at all, and another has nothing else, which gives zeros.",
)
def _(rng: Rng) -> Inputs:
    return padded(rng, [7, 0, 1], 7), lstm_params(rng, 12, 2, 5)


encode.mistake(
    "read the padding",
    "np.where(real, new_h, h), np.where(real, new_c, c)",
    "new_h, new_c",
    hint="The state went on changing through the padding.",
)
encode.mistake(
    "let the cell state run on",
    "np.where(real, new_c, c)",
    "new_c",
    hint="h stops at the padding, but c does not.",
)
encode.mistake(
    "zeroed the state at the padding",
    "np.where(real, new_h, h), np.where(real, new_c, c)",
    "real * new_h, real * new_c",
    hint="Padding wiped the state. It should leave it as it was.",
)
encode.alternative(
    "picking from all the states",
    code="""
    def encode(source, params):
        states = [np.zeros((2, len(source), len(params["b"]) // 4))]
        for t in range(source.shape[1]):
            x = params["E"][source[:, t]]
            states.append(lstm_step_forward(x, *states[-1], params["Wx"], params["Wh"], params["b"])[0])
        last = np.array(states)[np.count_nonzero(source, axis=1), :, np.arange(len(source))]
        return last[:, 0], last[:, 1]
    """,
)

decoder_step = Exercise("decoder_step", returns=["log_probs", "the state"])


def step_inputs(rng: Rng, V: int, D: int, H: int) -> Inputs:
    head = {"W_out": rng.normal(size=(H, V)), "b_out": rng.normal(size=V)}
    return int(rng.integers(1, V)), tuple(rng.normal(size=(2, 1, H))), lstm_params(rng, V, D, H) | head


@decoder_step.case("a small decoder")
def _(rng: Rng) -> Inputs:
    return step_inputs(rng, 7, 5, 3)


@decoder_step.case("a larger vocabulary", visible=False)
def _(rng: Rng) -> Inputs:
    return step_inputs(rng, 15, 2, 4)


decoder_step.mistake(
    "returned scores",
    "log_softmax(",
    "(",
    hint="These are raw logits. They cannot be added up across steps until they are normalized.",
)
decoder_step.mistake(
    "scored the old state",
    "log_softmax(h @",
    "log_softmax(state[0] @",
    hint="The logits come from the state before the step, which has not seen the token.",
)
decoder_step.mistake(
    "kept the batch axis", ")[0],", "),", hint="`log_probs` is a vector: the batch of one has to go."
)
decoder_step.mistake(
    "returned the old state",
    "[0], (h, c)",
    "[0], state",
    hint="The state comes back as it went in, so the next step would not know of this token.",
)
decoder_step.alternative("with a list as the index", '["E"][token][None]', '["E"][[token]]')


def table(rng: Rng, steps: int, V: int, end: float, starts: int) -> Inputs:
    """The log-probabilities of a made-up decoder, by step and state, and some states to start from."""
    scores = rng.normal(size=(steps, 17, V))
    scores[..., :END] -= 30
    scores[..., END] += end
    return scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True), rng.permutation(17)[:starts].tolist()


greedy_decode = Exercise("greedy_decode", probe=search_with_table)


@greedy_decode.case("outputs that end")
def _(rng: Rng) -> Inputs:
    log_probs, starts = table(rng, 6, 7, 0.0, 12)
    log_probs[3] = table(rng, 1, 7, 20.0, 1)[0]
    return log_probs, starts, 6


@greedy_decode.case(
    "a decoder that never ends",
    hint="This decoder never chooses END, so the search must stop after `max_length` steps.",
    probe=search_with_limit,
)
def _(rng: Rng) -> Inputs:
    return *table(rng, 5, 8, -20.0, 3), 4


@greedy_decode.case("a single step", visible=False)
def _(rng: Rng) -> Inputs:
    log_probs, starts = table(rng, 2, 6, 0.0, 17)
    return log_probs, starts, 1


greedy_decode.mistake(
    "kept END in the output",
    "        if token == END:\n",
    "        if token == END:\n            tokens.append(token)\n",
    hint="The list ends in END, which is a signal to stop and no part of the output.",
)
greedy_decode.mistake(
    "left END out of the score",
    "float(log_probs[token])",
    "float(log_probs[token]) * (token != END)",
    hint="The score is too high for outputs that end. Stopping was a choice too, and has a probability.",
)
greedy_decode.mistake(
    "did not carry the state forward",
    "log_probs, state =",
    "log_probs, _ =",
    hint="Every step starts from the first state, so the decoder forgets what it has written.",
)
greedy_decode.mistake(
    "took one step too many",
    "range(max_length)",
    "range(max_length + 1)",
    hint="`step` was called once more than `max_length` allows.",
)
greedy_decode.mistake(
    "fed START to every step",
    "step(token, state)",
    "step(START, state)",
    hint="Every step reads START. After the first, it should read the token that was just chosen.",
)
greedy_decode.mistake(
    "kept only the last token's score",
    "score +=",
    "score =",
    hint="The score is that of the last step alone. It should be the whole sequence's.",
)
greedy_decode.mistake(
    "called step once more after the last token",
    "    return tokens, score",
    "    if token != END:\n        step(token, state)\n    return tokens, score",
    hint="`step` needs one call for each choice. "
    "The last token need not be fed in, since nothing is chosen after it.",
)
greedy_decode.alternative(
    "by recursion",
    code="""
    def greedy_decode(step, state, max_length, previous=START):
        if max_length == 0:
            return [], 0
        log_probs, state = step(previous, state)
        best = np.argmax(log_probs)
        if best == END:
            return [], log_probs[best]
        rest, score = greedy_decode(step, state, max_length - 1, best)
        return [best, *rest], log_probs[best] + score
    """,
)

beam_search = Exercise("beam_search", probe=search_with_table)


@beam_search.case("a width of 1")
def _(rng: Rng) -> Inputs:
    return *table(rng, 5, 7, 0.0, 5), 4, 1


@beam_search.case("nothing finishes")
def _(rng: Rng) -> Inputs:
    return *table(rng, 5, 7, -20.0, 4), 4, 3


@beam_search.case(
    "hypotheses finish at different times",
    hint="Here finished hypotheses must stay as they are, and go on competing for a place.",
)
def _(rng: Rng) -> Inputs:
    return *table(rng, 6, 7, -0.5, 10), 5, 3


@beam_search.case(
    "a beam wider than the vocabulary",
    visible=False,
    hint="Here the first round has fewer candidates than `width`, and END is among them.",
)
def _(rng: Rng) -> Inputs:
    return *table(rng, 4, 6, 0.0, 3), 3, 8


beam_search.mistake(
    "dropped finished hypotheses",
    "candidates.append((score, tokens, before))",
    "pass",
    hint="Hypotheses vanish a round after they choose END. They stay while their score earns a place.",
)
beam_search.mistake(
    "extended finished hypotheses",
    "if tokens[-1] == END:",
    "if False:",
    hint="Hypotheses go on growing after END.",
)
beam_search.mistake(
    "ranked by the last token alone",
    "score + float(log_probs[token])",
    "float(log_probs[token])",
    hint="A candidate's score holds only its last token. It should hold the whole sequence's.",
)
beam_search.mistake(
    "gave each hypothesis one candidate",
    "np.argsort(-log_probs)[:width]",
    "np.argsort(-log_probs)[: width if len(tokens) == 1 else 1]",
    hint="After round one, each hypothesis goes on greedily. One parent can win several places in the beam.",
)
beam_search.mistake(
    "started with copies of the empty hypothesis",
    "[(0.0, [START], state)]",
    "[(0.0, [START], state)] * width",
    hint="The beam is full of copies of one sequence. How many hypotheses should it start with?",
)
beam_search.mistake(
    "shared one state among the hypotheses",
    "log_probs, after = step(tokens[-1], before)",
    "log_probs, state = _, after = step(tokens[-1], state)",
    hint="One hypothesis was continued from another's state. Each has to carry its own.",
)
beam_search.mistake(
    "kept END in the output",
    "[token for token in tokens[1:] if token != END]",
    "tokens[1:]",
    hint="Finished hypotheses still end in END, which is a signal to stop and no part of the output.",
)
beam_search.mistake(
    "kept START in the output",
    "tokens[1:]",
    "tokens",
    hint="The hypotheses begin with START, which is an input to the decoder and no part of its output.",
)
beam_search.mistake(
    "kept the worst candidates",
    "-candidate[0]",
    "candidate[0]",
    also=[("np.argsort(-log_probs)[:width]", "range(len(log_probs))")],
    hint="The beam keeps the lowest scores. A log-probability is best when it is closest to 0.",
)
beam_search.alternative(
    "with every candidate and an early stop",
    code="""
    def beam_search(step, state, max_length, width):
        beam = [([], 0, state, False)]
        for _ in range(max_length):
            pool = [each for each in beam if each[3]]
            if len(pool) == len(beam):
                break
            for ids, total, old, done in beam:
                if not done:
                    log_probs, new = step(ids[-1] if ids else START, old)
                    for v, p in enumerate(log_probs):
                        pool.append((ids + [v] * (v != END), total + p, new, v == END))
            beam = sorted(pool, key=lambda each: each[1], reverse=True)[:width]
        return [each[:2] for each in beam]
    """,
)
