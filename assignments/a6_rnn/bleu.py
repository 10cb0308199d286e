"""captioning.ipynb: BLEU."""

from autograder.exercise import Exercise, Inputs, Rng

WORDS = ["red", "blue", "green", "boot", "bag", "coat", "dress", "and"]


def sentence(rng: Rng, length: int, kinds: int = len(WORDS)) -> list[str]:
    return [WORDS[k] for k in rng.integers(kinds, size=length)]


def reworded(rng: Rng, words: list[str], length: int) -> list[str]:
    """A reference of this length, which shares the first four words and some of the others."""
    other = sentence(rng, length)
    return [words[k] if k < 4 or (k < len(words) and rng.random() < 0.6) else other[k] for k in range(length)]


clipped_matches = Exercise("clipped_matches", returns=["matches", "total"])


@clipped_matches.case("single words, none repeated", draws=3)
def _(rng: Rng) -> Inputs:
    candidate, reference = (rng.permutation(WORDS)[: rng.integers(4, 8)].tolist() for _ in range(2))
    return candidate, [reference], 1


@clipped_matches.case("a repeated word", draws=3)
def _(rng: Rng) -> Inputs:
    count = int(rng.integers(2, 5))
    return ["red"] * (count + 3) + ["bag"], [["red", "bag"] * count], 1


@clipped_matches.case("pairs of words, and several references", draws=3)
def _(rng: Rng) -> Inputs:
    candidate = ["a", "nice"] + ["red", "bag"] * 4 + sentence(rng, 3)
    return (
        candidate,
        [["red", "bag"] * 2 + ["an", "ice", "coat"], ["red", "bag", "dress", *candidate[-3:]]],
        2,
    )


@clipped_matches.case("a candidate shorter than n", hint="Here the candidate has no n-gram at all.")
def _(rng: Rng) -> Inputs:
    candidate = sentence(rng, 2)
    return candidate, [candidate * 2], 4


@clipped_matches.case("long sentences of few words", visible=False, draws=3)
def _(rng: Rng) -> Inputs:
    return sentence(rng, 30, 3), [sentence(rng, length, 3) for length in (12, 2, 20)], 3


clipped_matches.mistake(
    "did not clip",
    "(found & allowed).total()",
    "sum(count for gram, count in found.items() if gram in allowed)",
    hint="A repeated n-gram counts every time, even when no reference has it that often.",
)
clipped_matches.mistake(
    "added up the references' counts",
    "allowed |=",
    "allowed +=",
    hint="The limit is the count in the one reference that has the most, not in all of them together.",
)
clipped_matches.mistake(
    "counted each n-gram once",
    "(found & allowed).total()",
    "len(found & allowed)",
    hint="The matches are what you would get by counting each n-gram once. "
    "One that the candidate and a reference both repeat should count more than once.",
)
clipped_matches.mistake(
    "dropped the last n-gram",
    "len(words) - n + 1",
    "len(words) - n",
    hint="The total is one n-gram short. Where does a sentence's last one start?",
)
clipped_matches.mistake(
    "counted distinct n-grams in the total",
    "found.total()",
    "len(found)",
    hint="The total counts a repeated n-gram once. Every occurrence in the candidate counts.",
)
clipped_matches.mistake(
    "read only the first reference",
    "in references:",
    "in references[:1]:",
    hint="The matches are what one reference alone would give. "
    "Each n-gram takes its own limit from whichever reference has it most often.",
)
clipped_matches.mistake(
    "gave a short candidate a negative total",
    "found.total()",
    "len(candidate) - n + 1",
    hint="The total is below 0 when the candidate is much shorter than n. It is a count.",
)
clipped_matches.mistake(
    "ran the words together",
    "tuple(words[start : start + n])",
    '"".join(words[start : start + n])',
    hint='The matches are what you would get if "a nice" and "an ice" were the same run. '
    "Runs must match word by word, and not just in their letters.",
)
clipped_matches.alternative(
    "with lists",
    code="""
    def clipped_matches(candidate, references, n):
        mine, *theirs = [list(zip(*[s[k:] for k in range(n)])) for s in [candidate, *references]]
        return sum(min(mine.count(g), max(r.count(g) for r in theirs)) for g in set(mine)), len(mine)
    """,
)

bleu = Exercise("bleu", returns=["the score"])


def corpus(rng: Rng, lengths: list[tuple[int, ...]], max_n: int) -> Inputs:
    """Each entry of `lengths` is a candidate's, and then its references'. The last word matches nothing."""
    candidates = [[*sentence(rng, own - 1), "hat"] for own, *_ in lengths]
    references = [
        [reworded(rng, words[:-1], length) for length in others]
        for words, (_, *others) in zip(candidates, lengths, strict=True)
    ]
    return candidates, references, max_n


@bleu.case("one candidate, longer than its reference")
def _(rng: Rng) -> Inputs:
    return corpus(rng, [(9, 7)], 2)


@bleu.case("several short candidates")
def _(rng: Rng) -> Inputs:
    return corpus(rng, [(5, 8), (12, 11), (7, 9)], 4)


@bleu.case(
    "several references, and a tie in length",
    hint="Here each candidate has several references. Take the closest in length, and the shorter on a tie.",
)
def _(rng: Rng) -> Inputs:
    return corpus(rng, [(8, 9, 7), (9, 4, 12, 15), (6, 11, 8)], 3)


@bleu.case("no 3-gram matches", hint="Here one precision is 0, which makes the score 0.")
def _(rng: Rng) -> Inputs:
    first, second = sentence(rng, 2), sentence(rng, 2)
    return [[*first, "hat", *second]], [[[*first, *second]]], 3


@bleu.case("an empty candidate among others", visible=False, hint="Here one candidate is empty, and counts.")
def _(rng: Rng) -> Inputs:
    candidates, references, max_n = corpus(rng, [(10, 9), (6, 7, 5)], 1)
    return [*candidates, []], [*references, [sentence(rng, 6), sentence(rng, 4)]], max_n


@bleu.case("only empty candidates", visible=False, hint="Here there is no n-gram at all, and so no match.")
def _(rng: Rng) -> Inputs:
    return [[], []], [[sentence(rng, 3)], [sentence(rng, 5)]], 2


bleu.mistake(
    "left out the penalty for brevity",
    "min(1, np.exp(1 - wanted / length)) * ",
    "",
    hint="The score is too high when the candidates are shorter than their references.",
)
bleu.mistake(
    "rewarded long candidates",
    "min(1, np.exp(1 - wanted / length))",
    "np.exp(1 - wanted / length)",
    hint="The factor for length is above 1 for long candidates. It can only be a penalty.",
)
bleu.mistake(
    "always took the shortest reference",
    "min((abs(len(r) - len(words)), len(r)) for r in own)[1]",
    "min(map(len, own))",
    hint="The length to compare with is the closest reference's, which need not be the shortest.",
)
bleu.mistake(
    "gave a tie in length to the first reference",
    "min((abs(len(r) - len(words)), len(r)) for r in own)[1]",
    "len(min(own, key=lambda r: abs(len(r) - len(words))))",
    hint="When two references are equally close in length, the shorter counts, wherever it stands.",
)
bleu.mistake(
    "did not take the root",
    " ** (1 / max_n)",
    "",
    hint="This is the product of the precisions. A geometric mean also takes a root.",
)
bleu.mistake(
    "carried the counts over from one n to the next",
    "clipped_matches(words, own, n) for",
    "clipped_matches(words, own, k + 1) for k in range(n) for",
    hint="Each precision also holds the counts of the shorter n-grams. Every n has counts of its own.",
)
bleu.mistake(
    "took the arithmetic mean of the precisions",
    "product *= matches / total",
    "product += matches / total",
    also=[("product = 1.0", "product = 0.0"), ("product ** (1 / max_n)", "product / max_n")],
    hint="This is the ordinary mean of the precisions. BLEU takes the geometric one.",
)
bleu.mistake(
    "averaged the sentences' scores",
    "    product = 1.0\n",
    "    if len(pairs) > 1:\n"
    "        return np.mean([bleu([words], [own], max_n) for words, own in pairs])\n"
    "    product = 1.0\n",
    hint="Each candidate got a score of its own, and those were averaged. "
    "BLEU adds up the counts of the whole corpus first.",
)
bleu.alternative(
    "with logarithms",
    code="""
    def bleu(candidates, references, max_n):
        counts, c, r = np.zeros((max_n, 2)), 0, 0
        for words, own in zip(candidates, references):
            counts += [clipped_matches(words, own, n + 1) for n in range(max_n)]
            c += len(words)
            r += min(sorted(map(len, own)), key=lambda length: abs(length - len(words)))
        if not counts.all():
            return 0
        return np.exp(min(0, 1 - r / c) + np.log(counts[:, 0] / counts[:, 1]).mean())
    """,
)
