"""text.ipynb: learning subwords and a vocabulary from text."""

from autograder.exercise import Exercise, Inputs, Rng


def symbols(rng: Rng, count: int) -> list[str]:
    """Different letters, in alphabetical order."""
    return sorted(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), count, replace=False).tolist())


commonest_pair = Exercise("commonest_pair")


@commonest_pair.case("the counts decide")
def _(rng: Rng) -> Inputs:
    """Each wrong way to add up the counts has a winner of its own."""
    a, b, c, d, e = symbols(rng, 5)
    words = [[a, b, c], [a, b], [e, a, b], [b, c], [d, c], [c, d + e, a], [b, d + e, a], [e]]
    return words, [1, 2, 1, 7, 9, 6, 5, 20]


@commonest_pair.case("a tie", hint="Several pairs tie here, and one has a symbol of two characters.")
def _(rng: Rng) -> Inputs:
    a, b, c, d = symbols(rng, 4)
    return [[b, d], [d, a], [b, c], [c, a], [b + a, a], [a, b]], [3, 3, 3, 3, 3, 2]


@commonest_pair.case(
    "a pair twice in one word",
    hint="A pair stands twice in one word here, and counts at each position.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    a, b, c, d = symbols(rng, 4)
    return [[a, b], [d, d, d, c]], [7, 4]


commonest_pair.mistake(
    "ignored the words' counts",
    "+= count",
    "+= 1",
    hint="This is the pair that would win if `counts` had no effect. "
    "A word's pairs count as often as the word occurs, and the largest total wins.",
)
commonest_pair.mistake(
    "gave a tie to the first pair seen",
    "(-totals[pair], pair)",
    "-totals[pair]",
    hint="A tie went to the pair that was met first, which need not sort first.",
)
commonest_pair.mistake(
    "gave a tie to the pair that sorts last",
    "min(totals, key=lambda pair: (-totals[pair], pair))",
    "max(totals, key=lambda pair: (totals[pair], pair))",
    hint="A tie went to the pair that sorts last. The count should be largest, but the pair smallest.",
)
commonest_pair.mistake(
    "overwrote a pair's total",
    "+= count",
    "= count",
    hint="This is the pair that would win if each pair kept the count of just one word. "
    "Its total adds up over every position in every word.",
)
commonest_pair.mistake(
    "counted a pair once per word",
    "zip(symbols, symbols[1:], strict=False)",
    "set(zip(symbols, symbols[1:]))",
    hint="This is the pair that would win if a pair counted once per word. "
    "It counts at each position, even where two overlap.",
)
commonest_pair.mistake(
    "broke the tie by the joined pair",
    "(-totals[pair], pair)",
    '(-totals[pair], "".join(pair))',
    hint="The tie went to another pair than the one that sorts first as a tuple, symbol by symbol.",
)
commonest_pair.mistake(
    "started a pair's total at 1",
    "+= count",
    "+= count if pair in totals else 1",
    hint="This is the pair that would win if each pair's first occurrence did not add its word's count. "
    "The first counts like any other.",
)
commonest_pair.alternative(
    "sorting first",
    "min(totals, key=lambda pair: (-totals[pair], pair))",
    "max(sorted(totals), key=totals.get)",
)

merge_pair = Exercise("merge_pair", keeps_inputs=True)


@merge_pair.case("two occurrences")
def _(rng: Rng) -> Inputs:
    a, b, c = symbols(rng, 3)
    return [a, b, c, a, c, b, a, b], (a, b)


@merge_pair.case(
    "overlapping occurrences",
    hint="The occurrences overlap here. Go from the left, and use each symbol once.",
)
def _(rng: Rng) -> Inputs:
    a, b = symbols(rng, 2)
    return [b, a, a, a, a, a], (a, a)


@merge_pair.case(
    "longer symbols", hint="These symbols have several characters, and only whole symbols match."
)
def _(rng: Rng) -> Inputs:
    a, b, c, d = symbols(rng, 4)
    return [d + a + b, c, a + b, c, a, b + c, a + b], (a + b, c)


@merge_pair.case("a single symbol", visible=False)
def _(rng: Rng) -> Inputs:
    a, b = symbols(rng, 2)
    return [a], (a, b)


merge_pair.mistake(
    "lost the last symbol",
    "at < len(symbols)",
    "at < len(symbols) - 1",
    hint="The last symbol is lost when it is not part of a merge.",
)
merge_pair.mistake(
    "used a symbol twice",
    "at += width",
    "at += 1",
    hint="The second symbol of a merged pair is still there. After a merge, both are used up.",
)
merge_pair.mistake(
    "matched parts of symbols",
    code="""
    def merge_pair(symbols, pair):
        return " ".join(symbols).replace(" ".join(pair), "".join(pair)).split()
    """,
    hint="The end of a longer symbol was taken for the first symbol of the pair.",
)
merge_pair.mistake(
    "merged only the first occurrence",
    "== pair else",
    "== pair and len(merged) == at else",
    hint="Only the first occurrence is merged. The later ones should be too.",
)
merge_pair.mistake(
    "never found the pair",
    "tuple(symbols[at : at + 2])",
    "symbols[at : at + 2]",
    hint="The result has nothing merged. "
    "If your test for a match compares a list with a tuple, they are never equal, whatever they hold.",
)
merge_pair.mistake(
    "compared the joined text",
    "tuple(symbols[at : at + 2]) == pair",
    '"".join(symbols[at : at + 2]) == "".join(pair)',
    hint="Two symbols were merged that spell the same text as the pair, but are cut at another place.",
)
merge_pair.mistake(
    "added the last symbol after merging it",
    "return merged",
    "return merged + symbols[-1:] if width == 2 else merged",
    hint="When the word ends in the pair, its last symbol is there again after the merged one. "
    "That merge has used it up.",
)
merge_pair.alternative(
    "looking back",
    code="""
    def merge_pair(symbols, pair):
        out = []
        for symbol in symbols:
            if out and (out[-1], symbol) == pair:
                out[-1] += symbol
            else:
                out.append(symbol)
        return out
    """,
)

build_vocabulary = Exercise("build_vocabulary", returns=["the vocabulary"])


@build_vocabulary.case("more tokens than places")
def _(rng: Rng) -> Inputs:
    a, b, c, d, e = symbols(rng, 5)
    return [[b, d, d, d, d, d], [e, b, a], [b, e, c, b], [e, a]], 4


@build_vocabulary.case(
    "equal counts", hint="Some counts are equal here, and those tokens go in alphabetical order."
)
def _(rng: Rng) -> Inputs:
    a, b, c, d, e = symbols(rng, 5)
    return [[d, b, e], [c, e, a]] * 2, 5


@build_vocabulary.case("fewer tokens than places, and an empty document")
def _(rng: Rng) -> Inputs:
    a, b = symbols(rng, 2)
    return [[a + b, b], [], [b]], 10


build_vocabulary.mistake(
    "did not count the unknown token in the size",
    "[:size]",
    "[: size + 1]",
    hint="There is one entry too many: the unknown token takes one of the places.",
)
build_vocabulary.mistake(
    "broke ties by first appearance",
    "(-counts[token], token)",
    "-counts[token]",
    hint="Tokens with equal counts are in the order in which they were met, as `most_common` leaves them.",
)
build_vocabulary.mistake(
    "counted documents instead of occurrences",
    "for token in document)",
    "for token in set(document))",
    hint="The ranking is what you would get by counting documents. "
    "A token counts each time that it occurs, even within one document.",
)
build_vocabulary.mistake(
    "cut the list before breaking the ties",
    "sorted(counts,",
    "sorted(dict(counts.most_common(size - 1)),",
    hint="Among equal counts, the tokens that were met first got the places. "
    "Ties must be settled before the list is cut.",
)
build_vocabulary.mistake(
    "took most_common(size) as it is",
    "sorted(counts, key=lambda token: (-counts[token], token))",
    "dict(counts.most_common(size))",
    also=[("[:size]", "")],
    hint="There is one entry too many, since the unknown token takes a place. "
    "Also, equal counts are in the order in which they were met.",
)
build_vocabulary.mistake(
    "broke ties in reverse order",
    "(-counts[token], token))",
    "(counts[token], token), reverse=True)",
    hint="Tokens with equal counts are in reverse alphabetical order. "
    "Reversing a sort reverses its ties too.",
)
build_vocabulary.mistake(
    "left out the tokens that occur once",
    "sorted(counts,",
    "sorted((token for token in counts if counts[token] > 1),",
    hint="The rarest token is missing, though there is room for it. Only `size` limits the vocabulary.",
)
build_vocabulary.alternative(
    "with np.unique",
    code="""
    def build_vocabulary(documents, size):
        tokens, counts = np.unique(sum(documents, []), return_counts=True)
        kept = tokens[np.argsort(-counts, kind="stable")[: size - 1]].tolist()
        return dict(zip(kept, range(1, size))) | {"<unk>": 0}
    """,
)

encode = Exercise("encode", keeps_inputs=True)


@encode.case("known and unknown tokens")
def _(rng: Rng) -> Inputs:
    a, b, c, d, e = rng.permutation(symbols(rng, 5)).tolist()
    return [c, d, a, c, e, b], {"<unk>": 0, a: 1, b: 2, c: 3}


@encode.case("a longer document", visible=False)
def _(rng: Rng) -> Inputs:
    tokens = symbols(rng, 15)
    return rng.permutation(tokens * 2).tolist(), {t: n for n, t in enumerate(["<unk>", *tokens[:12]])}


encode.mistake(
    "dropped unknown tokens",
    "in tokens]",
    "in tokens if token in vocabulary]",
    hint="Unknown tokens were skipped. Each should keep its place in the list.",
)
encode.mistake(
    "gave no id for unknown tokens",
    "token, 0)",
    "token)",
    hint="An unknown token became `None`, and needs an id. If you use `dict.get`, see its second argument.",
)
encode.mistake(
    "added unknown tokens to the vocabulary",
    "vocabulary.get(",
    "vocabulary.setdefault(",
    hint="`tokens` and `vocabulary` should only be read, and the ids go in a new list. "
    "If you look tokens up with `setdefault`, it adds the unknown ones.",
)
encode.mistake(
    "gave unknown tokens a new id",
    "token, 0)",
    "token, len(vocabulary))",
    hint="An unknown token gets an id past the end of the vocabulary, which has an entry for such tokens "
    "already.",
)
encode.alternative(
    "with a test", "vocabulary.get(token, 0)", 'vocabulary[token if token in vocabulary else "<unk>"]'
)
