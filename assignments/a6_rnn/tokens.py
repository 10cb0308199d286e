"""text.ipynb: from raw text to tokens."""

from autograder.exercise import Exercise, Inputs, Rng


def word(rng: Rng, length: int = 4) -> str:
    """A made-up word, without the letters that the stemmer's suffixes end in."""
    return "".join(rng.choice(list("abcfhkmnoprtuvw"), length))


def fill(rng: Rng, template: str) -> str:
    return template.format(*(word(rng) for _ in range(template.count("{}"))))


standardize = Exercise("standardize")


@standardize.case("capitals and punctuation")
def _(rng: Rng) -> Inputs:
    return (fill(rng, "The {}, too-{} FILM/{} of 1999!"),)


@standardize.case("accents")
def _(rng: Rng) -> Inputs:
    return (fill(rng, "naïve{} Émile{} señor cafe\u0301s \ufb01lm"),)


@standardize.case(
    "both kinds of apostrophe",
    hint="Here are a straight apostrophe, a curly one, and the opening quote ‘, which is neither.",
)
def _(rng: Rng) -> Inputs:
    return (fill(rng, "{}'s {} isn’t o‘clock"),)


@standardize.case("other white space and symbols")
def _(rng: Rng) -> Inputs:
    return (fill(rng, "  {}\t{} \n “{}”—{}_{} ... "),)


@standardize.case(
    "letters outside ASCII", hint="A letter outside ASCII stays if `str.isalnum` accepts it.", visible=False
)
def _(rng: Rng) -> Inputs:
    return (fill(rng, "Søren {} straße кино"),)


standardize.mistake(
    "deleted punctuation instead of replacing it",
    'c if c.isalnum() else " " for c in kept',
    "c for c in kept if c.isalnum() or c.isspace()",
    hint="Words on either side of a hyphen or a slash have run together.",
)
standardize.mistake(
    "split words at their accents",
    "not unicodedata.combining(c) and ",
    "",
    hint="The separated accents were treated as punctuation, and became spaces.",
)
standardize.mistake(
    "missed the curly apostrophe", "'’", "'", hint="One of the two kinds of apostrophe became a space."
)
standardize.mistake(
    "dropped the digits",
    "c.isalnum()",
    "c.isalpha()",
    hint="Digits are gone. They should stay, like letters.",
)
standardize.mistake(
    "left extra spaces",
    '" ".join(spaced.split())',
    "spaced.strip()",
    hint="There are runs of several spaces between words.",
)
standardize.mistake(
    "stripped the accents by encoding to ASCII",
    "sentence).lower()",
    'sentence).encode("ascii", "ignore").decode().lower()',
    hint="Everything outside ASCII is deleted, not just the accents. "
    "Other letters should stay, and other punctuation should become a space.",
)
standardize.mistake(
    "turned apostrophes into spaces",
    ' and c not in "\'’"',
    "",
    hint="Apostrophes split their words, like other punctuation. "
    "They have a rule of their own, which comes first.",
)
standardize.mistake(
    "kept the underscore",
    "c.isalnum()",
    'c.isalnum() or c == "_"',
    hint="The underscore stays, though it is no letter or digit. In a regular expression, `\\w` matches it.",
)
standardize.mistake(
    "shortened the runs of spaces only once",
    '" ".join(spaced.split())',
    'spaced.replace("  ", " ").strip()',
    hint="Long runs of spaces are only halved. A run of any length should become one space.",
)
standardize.mistake(
    "normalized with NFD",
    '"NFKD"',
    '"NFD"',
    hint='A ligature such as "\ufb01" stays one character. The form "NFKD" spells it out.',
)
standardize.alternative(
    "with regular expressions",
    code=r"""
    def standardize(sentence):
        import re
        bare = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", sentence.lower()))
        return " ".join(re.findall(r"[^\W_]+", bare))
    """,
)

stem = Exercise("stem")


@stem.case("a common ending", draws=4)
def _(rng: Rng) -> Inputs:
    return (word(rng, 5) + str(rng.choice(["ing", "ed", "ly", "s"])),)


@stem.case("several rules fit")
def _(rng: Rng) -> Inputs:
    return (word(rng) + "ies",)


@stem.case("one ending after another")
def _(rng: Rng) -> Inputs:
    return (word(rng) + "edly",)


@stem.case(
    "exactly three characters before the suffix",
    hint="Exactly three characters before the suffix are enough for a rule to fit.",
)
def _(rng: Rng) -> Inputs:
    return (word(rng, 3) + "ing",)


@stem.case(
    "too short for one rule, but not for a later one",
    hint="The first matching rule does not fit this word, so the later ones still get their turn.",
)
def _(rng: Rng) -> Inputs:
    return (word(rng, 2) + "ies",)


@stem.case(
    "the suffix occurs earlier in the word too",
    hint="The suffix also occurs inside this word. Only the one at the end goes.",
)
def _(rng: Rng) -> Inputs:
    return (word(rng, 2) + "ed" + word(rng, 2) + "ed",)


@stem.case(
    "the stem ends in a letter of the suffix",
    hint="The stem ends in a letter of the suffix here, and keeps it. "
    "If you use `rstrip`, it takes a set of letters.",
)
def _(rng: Rng) -> Inputs:
    return (word(rng) + "ning",)


@stem.case("a double s", visible=False)
def _(rng: Rng) -> Inputs:
    return (word(rng) + "ss",)


@stem.case("no rule fits", visible=False)
def _(rng: Rng) -> Inputs:
    return (word(rng, 2) + "ed",)


@stem.case("a later rule would fit the result", visible=False)
def _(rng: Rng) -> Inputs:
    return (word(rng) + "sing",)


stem.mistake(
    "stripped characters instead of a suffix",
    "removesuffix",
    "rstrip",
    hint="The stem loses letters that the suffix has too. "
    "If you use `rstrip` or `strip`, they take a set of characters, and not a suffix.",
)
stem.mistake(
    "replaced the suffix everywhere",
    "word.removesuffix(suffix) + replacement",
    "word.replace(suffix, replacement)",
    hint="The suffix was also replaced in the middle of the word.",
)
stem.mistake(
    "asked for four characters before the suffix",
    ">= 3",
    "> 3",
    hint="Exactly three characters before the suffix are enough.",
)
stem.mistake(
    "measured the whole word",
    "len(word) - len(suffix)",
    "len(word)",
    hint="The three characters must remain once the suffix is taken off.",
)
stem.mistake(
    "applied several rules",
    "return word.removesuffix",
    "word = word.removesuffix",
    hint="The search went on after a rule was applied.",
)
stem.mistake(
    "left out the replacement",
    " + replacement",
    "",
    hint="The suffix is cut off, but the rule's replacement is not put in its place.",
)
stem.mistake(
    "gave up at a rule that did not fit",
    "if word.endswith(suffix) and len(word) - len(suffix) >= 3:",
    "if word.endswith(suffix):\n            if len(word) - len(suffix) < 3:\n                break",
    hint="A word comes back unchanged when too little stands before the first suffix that matches. "
    "Each rule counts the characters before its own suffix, so a later one can still fit.",
)
stem.alternative(
    "with a slice",
    "word.endswith(suffix) and len(word) - len(suffix) >= 3",
    "word[3:].endswith(suffix)",
)

tokenize = Exercise("tokenize")


@tokenize.case("words")
def _(rng: Rng) -> Inputs:
    return fill(rng, "The {}s,  {}ING-{}!"), "word"


@tokenize.case("characters")
def _(rng: Rng) -> Inputs:
    return fill(rng, "É {}s, {}!"), "character"


@tokenize.case(
    "no words at all", hint="This sentence has no letter or digit, so its list of tokens is empty."
)
def _(rng: Rng) -> Inputs:
    return " . " * int(rng.integers(1, 5)), "word"


tokenize.mistake("did not stem", "stem(word)", "word", hint="The words still have their endings.")
tokenize.mistake(
    "dropped the spaces between characters",
    "list(standard)",
    'list(standard.replace(" ", ""))',
    hint="At the character level, a space is a token too.",
)
tokenize.mistake(
    "made a token of the empty string",
    "standard.split()",
    'standard.split(" ")',
    hint='An empty string became a token. Compare `"".split(" ")` with `"".split()`.',
)
tokenize.mistake(
    "took the characters of the raw sentence",
    "list(standard)",
    "list(sentence)",
    hint="The characters still hold capitals and punctuation. Both levels start from the standard form.",
)
tokenize.mistake(
    "stemmed at the character level",
    "list(standard)",
    'list(" ".join(map(stem, standard.split())))',
    hint="The characters are those of the stems. Only the word level is stemmed.",
)
tokenize.alternative(
    "with map", "[stem(word) for word in standard.split()]", "list(map(stem, standard.split()))"
)

SHORT_RUNS = "The last runs are too short: a slice past the end gives no error."

ngrams = Exercise("ngrams")


@ngrams.case("bigrams, with a repeat")
def _(rng: Rng) -> Inputs:
    return [word(rng), word(rng)] * 2 + [word(rng)], 2


@ngrams.case("fewer tokens than n", hint="There are fewer than `n` tokens here, and so no runs.")
def _(rng: Rng) -> Inputs:
    return [word(rng), word(rng)], 4


@ngrams.case("exactly n tokens", hint="There are exactly `n` tokens here.")
def _(rng: Rng) -> Inputs:
    return [word(rng) for _ in range(4)], 4


@ngrams.case("trigrams", visible=False)
def _(rng: Rng) -> Inputs:
    return [word(rng) for _ in range(6)], 3


@ngrams.case("single tokens", visible=False)
def _(rng: Rng) -> Inputs:
    return [word(rng), " ", word(rng)], 1


ngrams.mistake(
    "lost the last n-gram", " - n + 1", " - n", hint="The run that ends at the last token is missing."
)
ngrams.mistake(
    "ran past the end",
    " - n + 1",
    "",
    hint=SHORT_RUNS,
)
ngrams.mistake(
    "did not let the runs overlap",
    "range(len(tokens) - n + 1)",
    "range(0, len(tokens) - n + 1, n)",
    hint="A run starts at every position, so neighbouring runs overlap.",
)
ngrams.mistake(
    "ran past the end of a list that is long enough",
    "range(len(tokens) - n + 1)",
    "range(len(tokens)) if len(tokens) >= n",
    hint=SHORT_RUNS,
)
ngrams.mistake(
    "did not join the runs",
    '" ".join(tokens[start : start + n])',
    "tokens[start : start + n]",
    hint="The runs are right, but each is still a sequence of tokens. It should be one string.",
)
ngrams.mistake(
    "dropped repeated runs",
    "return [",
    "return list(dict.fromkeys([",
    also=[("n + 1)]", "n + 1)]))")],
    hint="A run that occurs twice is listed once. Repeats stay.",
)
ngrams.mistake(
    "found no run in exactly n tokens",
    "range(len(tokens) - n + 1)",
    "range(len(tokens) - n + 1 if len(tokens) > n else 0)",
    hint="A list of exactly `n` tokens gives no run. It has one.",
)
ngrams.alternative(
    "with zip",
    code="""
    def ngrams(tokens, n):
        return [" ".join(run) for run in zip(*(tokens[k:] for k in range(n)))]
    """,
)
