"""gpt.ipynb: tokens, the writing loop and its filters."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.generation import write_with_table

Ranks = dict[tuple[bytes, bytes], int]


def random_merges(rng: Rng, text: str, count: int) -> Ranks:
    """Merges as training could make them: each joins two neighbours in `text` into a new token."""
    tokens = [bytes([byte]) for byte in text.encode()]
    ranks: Ranks = {}
    for _ in range(count):
        i = rng.integers(len(tokens) - 1)
        pair = tokens[i], tokens[i + 1]
        if b"".join(pair) not in map(b"".join, ranks):
            ranks[pair] = len(ranks)
            for j in range(len(tokens)):
                if tuple(tokens[j : j + 2]) == pair:
                    tokens[j : j + 2] = [b"".join(pair)]
    return ranks


def word(rng: Rng, letters: str, length: int) -> str:
    return "".join(rng.choice(list(letters), length))


def ranked(*pairs: tuple[bytes, bytes]) -> Ranks:
    return {pair: rank for rank, pair in enumerate(pairs)}


def three_letters(rng: Rng) -> list[bytes]:
    return [bytes([97 + int(i)]) for i in rng.permutation(26)[:3]]


apply_merges = Exercise("apply_merges", returns=["tokens"])


@apply_merges.case("two merges compete for a letter")
def _(rng: Rng) -> Inputs:
    a, b, c = three_letters(rng)
    return a + b + c + a + b, ranked((b, c), (a, b), (a, b + c))


@apply_merges.case("a long piece", draws=3)
def _(rng: Rng) -> Inputs:
    return word(rng, "abcd", 40).encode(), random_merges(rng, word(rng, "abcd", 200), 25)


@apply_merges.case("one letter five times", hint="Here a pair overlaps itself. The leftmost is joined first.")
def _(rng: Rng) -> Inputs:
    a, b, _ = three_letters(rng)
    return 5 * a + b, ranked((a, a))


@apply_merges.case("bytes that are not letters", visible=False, hint="This piece has bytes above 127.")
def _(rng: Rng) -> Inputs:
    return word(rng, "éß€", 12).encode(), random_merges(rng, word(rng, "éß€", 40), 4)


@apply_merges.case("it ends as one token", visible=False, hint="Here no pair at all is left in the end.")
def _(rng: Rng) -> Inputs:
    a, b, c = three_letters(rng)
    return a + b + c, ranked((a, b), (a + b, c))


apply_merges.mistake(
    "merged from left to right",
    "min(known)",
    "known[0]",
    hint="The first known pair was joined. The order is that of the ranks, wherever the pairs stand.",
)
apply_merges.mistake(
    "took the highest rank",
    "min(known)",
    "min(known, key=lambda each: -each[0])",
    hint="The merge with the largest rank came first. Rank 0 was learned first.",
)
apply_merges.mistake(
    "took the rightmost of equal pairs",
    "min(known)",
    "min(known, key=lambda each: (each[0], -each[1]))",
    hint="Where a pair overlaps itself, the rightmost was joined first.",
)
apply_merges.mistake(
    "took rank 0 for no rank",
    "if pair in ranks",
    "if ranks.get(pair)",
    hint="The merge of rank 0 is never made. If you use a rank as a condition, 0 counts as False.",
)
apply_merges.mistake(
    "stopped after one merge",
    "tokens[i] + tokens[i + 1]]",
    "tokens[i] + tokens[i + 1]]\n        return tokens",
    hint="Only one pair is joined. Merging goes on until no neighbours have a rank.",
)
apply_merges.mistake(
    "started from integers",
    "bytes([byte])",
    "byte",
    hint="The tokens are integers, which match no pair in `ranks`. "
    "Indexing or looping over `bytes` gives integers.",
)
apply_merges.alternative(
    "joining every occurrence in one sweep",
    code="""
    def apply_merges(piece, ranks):
        parts = [piece[i : i + 1] for i in range(len(piece))]
        for left, right in sorted(ranks, key=ranks.get):
            joined = []
            for part in parts:
                if joined and joined[-1] == left and part == right:
                    joined[-1] += part
                else:
                    joined.append(part)
            parts = joined
        return tuple(parts)
    """,
)

pieces_to_ids = Exercise("pieces_to_ids", returns=["ids"])


def tokenizer_inputs(rng: Rng, letters: str) -> Inputs:
    ranks = random_merges(rng, word(rng, letters, 120), 16)
    tokens = [*(bytes([byte]) for byte in sorted(set(letters.encode()))), *map(b"".join, ranks)]
    ids = dict(zip(tokens, rng.permutation(len(tokens)).tolist(), strict=True))
    return [word(rng, letters, length) for length in rng.integers(1, 6, 24)], ranks, ids


@pieces_to_ids.case("short pieces")
def _(rng: Rng) -> Inputs:
    return tokenizer_inputs(rng, "ab ")


@pieces_to_ids.case("letters of several bytes", visible=False, hint="Here a character is not one byte.")
def _(rng: Rng) -> Inputs:
    return tokenizer_inputs(rng, "aéΩ")


pieces_to_ids.mistake(
    "merged across the pieces",
    "piece in pieces",
    'piece in ["".join(pieces)]',
    hint="Some tokens reach from one piece into the next. Each piece is merged by itself.",
)
pieces_to_ids.mistake(
    "returned a list for each piece",
    '[ids[token] for piece in pieces for token in apply_merges(piece.encode("utf-8"), ranks)]',
    "[[ids[token] for token in apply_merges(piece.encode(), ranks)] for piece in pieces]",
    hint="Each piece has a list of its own. The ids should be in one flat list.",
)
pieces_to_ids.mistake(
    "did not merge the bytes",
    '"utf-8"), ranks)',
    '"utf-8"), {})',
    hint="Every byte has an id of its own, so the merges have no effect. "
    "The ids should be those of the merged tokens.",
)
pieces_to_ids.alternative("with the default encoding", 'piece.encode("utf-8")', "piece.encode()")

ids_to_text = Exercise("ids_to_text", returns=["the text"])


def cut_up(rng: Rng, raw: bytes) -> Inputs:
    """Ids and tokens that spell `raw`, two bytes at a time."""
    parts = [raw[i : i + 2] for i in range(0, len(raw), 2)]
    order = rng.permutation(len(parts))
    return np.argsort(order).tolist(), [parts[i] for i in order]


@ids_to_text.case("plain letters")
def _(rng: Rng) -> Inputs:
    return cut_up(rng, f" {word(rng, 'abc ', 9)}".encode())


@ids_to_text.case("a character in two tokens", hint="Here no token is a whole character by itself.")
def _(rng: Rng) -> Inputs:
    return cut_up(rng, f"a{word(rng, 'éßΩ', 4)}b".encode())


@ids_to_text.case("half a character at the end", hint="These bytes stop in the middle of a character.")
def _(rng: Rng) -> Inputs:
    return cut_up(rng, f"{word(rng, 'abc', 4)}€".encode()[:-1])


ids_to_text.mistake(
    "decoded each token alone",
    'b"".join(tokens[i] for i in ids).decode("utf-8", errors="replace")',
    '"".join(tokens[i].decode("utf-8", errors="replace") for i in ids)',
    hint="A character whose bytes lie in two tokens was lost. Each token was decoded by itself.",
)
ids_to_text.mistake(
    "dropped broken characters", '"replace"', '"ignore"', hint="Broken bytes vanished without a mark."
)
ids_to_text.mistake(
    "put spaces between the tokens",
    'b"".join',
    'b" ".join',
    hint="There is a space between each two tokens. A token holds its own spaces.",
)
ids_to_text.mistake(
    "read each byte as a character",
    '.decode("utf-8", errors="replace")',
    '.decode("latin-1")',
    hint="Each byte became a character. In UTF-8, one character can take several bytes.",
)
ids_to_text.alternative("with map", "tokens[i] for i in ids", "map(tokens.__getitem__, ids)")

write_tokens = Exercise("write_tokens", probe=write_with_table, returns=["ids"], keeps_inputs=True)


def made_up(rng: Rng, prompt_length: int, length: int, stop: int, stops_after: int | None = None) -> Inputs:
    """The probe chooses the lowest logit."""
    table = rng.normal(size=(16, 23, 30))
    table[..., stop] = 9
    if stops_after is not None:
        table[prompt_length + stops_after, :, stop] = -9
    return table, rng.integers(1, 20, prompt_length).tolist(), length, stop


@write_tokens.case("a text that does not stop")
def _(rng: Rng) -> Inputs:
    table, *others = made_up(rng, 4, 7, 29)
    table[9, :, 0] = -9  # the sixth token is 0, which is an id like any other
    return table, *others


@write_tokens.case("a prompt that ends with stop", hint="Here `stop` is in the prompt, but is never chosen.")
def _(rng: Rng) -> Inputs:
    table, prompt, length, stop = made_up(rng, 2, 3, 27)
    return table, [*prompt, stop], length, stop


@write_tokens.case("a text that stops", hint="Here `stop` is chosen. It ends the text, and is left out.")
def _(rng: Rng) -> Inputs:
    return made_up(rng, 3, 9, 25, stops_after=5)


@write_tokens.case("it stops at once", visible=False, hint="Here the first choice is `stop`, whose id is 0.")
def _(rng: Rng) -> Inputs:
    return made_up(rng, 1, 4, 0, stops_after=0)


write_tokens.mistake(
    "fed the whole text again",
    "unread = [token]",
    "unread, pasts = prompt + written, None",
    hint="Tokens that are in the cache were fed again. After the prompt, `step` needs only the newest one.",
)
write_tokens.mistake(
    "dropped the cache",
    "logits, pasts =",
    "logits, _ =",
    hint="Each step sees only its own token. The caches that `step` returns must go into the next call.",
)
write_tokens.mistake(
    "stopped at the id 0",
    "token == stop",
    "not token or token == stop",
    hint="The text ends where the id 0 is chosen, which is an ordinary id. "
    "If you use a token as a condition, 0 counts as False.",
)
write_tokens.mistake(
    "kept the stop token",
    "            break",
    "            return [*written, token]",
    hint="The list ends in `stop`, which is no part of the text.",
)
write_tokens.mistake(
    "ignored choose",
    "choose(logits)",
    "np.argmax(logits)",
    hint="Texts come out empty that should not. "
    "Each token must come from `choose`, which need not take the largest logit, and only a chosen "
    "`stop` ends the text early.",
)
write_tokens.mistake(
    "returned the prompt too",
    "return written",
    "return prompt + written",
    hint="The list begins with the prompt. Only the new ids are due.",
)
write_tokens.mistake(
    "counted the prompt in the length",
    "range(length)",
    "range(length - len(prompt))",
    hint="The text stops early by the length of the prompt. `length` counts new tokens only.",
)
write_tokens.mistake(
    "stopped at the prompt's last token",
    "range(length)",
    "range(0 if prompt[-1] == stop else length)",
    hint="Nothing is written after a prompt that ends with `stop`. Only a chosen `stop` ends the text.",
)
write_tokens.alternative(
    "feeding one token at a time",
    code="""
    def write_tokens(step, prompt, length, choose, stop):
        state, out = None, []
        for token in prompt:
            logits, state = step([token], state)
        while len(out) < length and (token := choose(logits)) != stop:
            out.append(token)
            logits, state = step([token], state)
        return out
    """,
)

top_k = Exercise("top_k", loop_free=("C",), returns=["logits"], keeps_inputs=True)


@top_k.case("three of eight")
def _(rng: Rng, C: int = 8) -> Inputs:
    return rng.normal(size=C), 3


@top_k.case("k is larger than the vocabulary", hint="With fewer than `k` logits, all are kept.")
def _(rng: Rng) -> Inputs:
    return rng.normal(size=5), 7


@top_k.case("only the best", visible=False, hint="Here k is 1, all logits are negative, and some are -inf.")
def _(rng: Rng) -> Inputs:
    return rng.permutation(np.append(rng.normal(size=9) - 100, [-np.inf, -np.inf])), 1


top_k.mistake("kept one too few", "logits >=", "logits >", hint="The k-th largest logit was rejected too.")
top_k.mistake(
    "set rejected logits to zero",
    "-np.inf",
    "0",
    hint="A logit of 0 is an ordinary logit, and its token can still be drawn.",
)
top_k.alternative(
    "with argsort",
    code="""
    def top_k(logits, k):
        out = np.array(logits)
        out[np.argsort(-logits)[k:]] = float("-inf")
        return out
    """,
)

top_p = Exercise("top_p", loop_free=("C",), returns=["logits"], keeps_inputs=True)


def with_threshold(rng: Rng, logits: np.ndarray, kept: int) -> Inputs:
    """The logits, shuffled, and a p for which `kept` of them stay, well clear of rounding."""
    powers = np.exp(np.sort(logits)[::-1] - logits.max())
    sums = np.append(0, np.cumsum(powers / powers.sum()))
    return rng.permutation(logits), float(sums[kept - 1 : kept + 1].mean())


@top_p.case("four of nine", draws=2)
def _(rng: Rng, C: int = 9) -> Inputs:
    return with_threshold(rng, rng.normal(size=C), 4)


@top_p.case("the best token is enough", hint="Here the best token passes `p` by itself, and must stay.")
def _(rng: Rng) -> Inputs:
    return with_threshold(rng, rng.normal(size=6), 1)


@top_p.case("large logits, some rejected already", hint="These logits are in the thousands, or -inf.")
def _(rng: Rng) -> Inputs:
    return with_threshold(rng, np.append(rng.normal(size=7) + 3000, [-np.inf] * 3), 5)


@top_p.case(
    "logits far below 0",
    hint="All these logits are far below 0, where `np.exp` gives 0, unless they are shifted first.",
)
def _(rng: Rng) -> Inputs:
    return with_threshold(rng, rng.normal(size=7) - 3000, 4)


@top_p.case("every token is needed", visible=False, hint="Here only the last token takes the sum past `p`.")
def _(rng: Rng) -> Inputs:
    return with_threshold(rng, rng.normal(size=12), 12)


top_p.mistake(
    "dropped the token that crosses p",
    "np.count_nonzero(running < p) + 1",
    "max(np.count_nonzero(running < p), 1)",
    hint="The kept tokens add up to less than `p`. One more is needed.",
)
top_p.mistake(
    "added up the least likely tokens first",
    "[::-1]",
    "",
    hint="As many tokens are kept as when the running sum starts from the least likely. "
    "It should start from the likeliest. If you use `np.sort`, it puts the smallest first.",
)
top_p.mistake(
    "applied the sorted flags to the unsorted logits",
    "top_k(logits, np.count_nonzero(running < p) + 1)",
    "np.where(np.arange(len(logits)) <= np.count_nonzero(running < p), logits, -np.inf)",
    hint="The right number of tokens is kept, but they are the first ones, not the likeliest. "
    "Flags that are in sorted order do not fit the unsorted logits.",
)
top_p.alternative(
    "from the probability before each token",
    code="""
    def top_p(logits, p):
        order = np.argsort(-logits)
        chances = np.exp(logits[order] - logits.max())
        chances /= chances.sum()
        out = logits.copy()
        out[order[np.cumsum(chances) - chances >= p]] = -np.inf
        return out
    """,
)
