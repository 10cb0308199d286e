"""The kinds of bug that an edit can show. In a hint, `{}` stands for the code at the spot."""

from chainrule.diagnosis.words import Cause

SIGN = Cause("had a sign wrong", "check the sign in {}")
OPERATOR = Cause("used the wrong operator", "{} has a `%s` where another operation is due")
FLOOR = Cause("used integers for floats", "{} drops the fraction, since `//` rounds down")
CARET = Cause("took ^ for a power", "the `^` in {} is not a power in Python")
PRODUCT = Cause("used the wrong kind of product", "{} %s")
BRACKETS = Cause("misplaced brackets", "the operations are grouped wrongly. Python reads %s")
BRACKETED = Cause(BRACKETS.name, "check what belongs inside the brackets in {}")
INSIDE = Cause("misplaced brackets", "check what belongs inside `%s` and what outside it, in {}")
COMPARISON = Cause("had a comparison wrong", "%s")
EQUALITY = Cause(
    "had a comparison wrong at equality", "check what {} should give when its two sides are equal"
)
OVERWRITE = Cause("overwrote where they should add", "{} replaces what was there. Should it?")
ADD_ON = Cause("added where they should overwrite", "{} builds on what was there. Should it?")
REPEATS = Cause("lost repeated indices", "{} counts an index once, however often it is repeated")
IN_PLACE = Cause("changed a shared array", "{} changes or shares an array that is needed as it was")
VIEW = Cause(IN_PLACE.name, "{} is a view and not a copy, so a change to either array changes both")
AXIS = Cause("used the wrong axis", "check the axis that {} works along")
LENGTH = Cause(AXIS.name, "{} is the length of another axis than the one that you need")
INDEX = Cause("indexed the wrong axis", "check which axis each index of {} applies to")
LIST = Cause("indexed with a list", "{} is a list, which as an index works along the first axis alone")
PAIRED = Cause("took whole rows or columns", "{} takes whole %s, not one entry for each index")
BROADCAST = Cause(
    "had an axis too many or too few", "check the shape of {}: has it an axis too many, or too few?"
)
DTYPE = Cause("used too narrow a dtype", "the dtype of {} is too narrow for the values that it must hold")
CAST = Cause("used the wrong dtype", "check what dtype `%s` gives in {}")
FUNCTION = Cause("used the wrong function", "{} uses `%s`. Compare what `%s` does")
RESHAPE = Cause("reshaped in place of a transpose", "{} keeps the entries in order, so it cannot swap axes")
MEAN = Cause("confused a sum and a mean", "check whether {} should add up or average")
NUMBER = Cause("had a constant wrong", "check the constant in {}")
KEY = Cause("used the wrong key", "check whether {} is the key that you need there")
START = Cause("started from the wrong value", "check whether {} is the right value to start from")
BY_ONE = Cause("were off by one", "{} is off by one")
BOUNDS = Cause("cut at the wrong place", "check where the slice in {} starts and ends")
FACTOR = Cause("were off by a constant factor", "{} is off by a factor of 2")
TRANSPOSE = Cause("missed a transpose", "check which way round the axes of {} are")
ORDER = Cause("had two things in the wrong order", "two things in {} have changed places")
BACKWARDS = Cause("looped in the wrong direction", "check the direction in which the loop runs over %s")
SEQUENCE = Cause("had two lines in the wrong order", "check whether {} comes too early")
INDENT = Cause("indented a line wrongly", "check which lines belong inside this loop, and which after it")
RESET = Cause("carried a value through a loop", "`%s` is not reset, so each pass builds on the last")
STALE = Cause("kept a stale value in a loop", "this loop keeps using the `%s` that was computed before it")
RESTART = Cause("reset a value inside a loop", "this loop runs %s again on every pass, and so starts afresh")
NO_FUNCTION = Cause("left out a function", "%s is missing at {}")
INVERSE = Cause("had a function missing or extra", "%s is missing at {}, unless it got %s too many earlier")
NO_SUM = Cause("left out a sum or a mean", "the entries of {} are not yet summed along an axis")
WRAPPED = Cause("used a container for its content", "{} is a tuple or a list, and what you need is inside it")
LEAVES = Cause("confused break and continue", "`break` ends the whole loop, and `continue` only this pass")
SHORTCUT = Cause(
    "left too early", "check the test of this `if` and what it does. It passes without this early exit"
)
FALSY = Cause("took 0 for None", "the test %s asks whether a value is true, not whether it is None")
ELSE = Cause("made two tests exclusive", "the branch after this one is skipped whenever this one is taken")
BRANCH = Cause("indented a line wrongly", "check which lines belong inside this `if`, and which outside it")
EXTRA = Cause("had an extra operation", "%s is one step too many: is it done elsewhere, or not due at all?")
VARIABLE = Cause("used the wrong variable", "check whether {} is the value that you need there, or `%s`")
VALUE = Cause(VARIABLE.name, "{} is not the number that is due")
IDLE = Cause("left a variable unused", "check whether {} should be `%s`, which is set and never used")
TYPO = Cause(IDLE.name, "{} is set and never used. Should that be `%s`?")
CEILING = Cause("left out a last, partial piece", "{} rounds down, so a remainder is left out")
NO_FACTOR = Cause("left out a factor", "{} is off by a factor in which `%s` has a part")
BYPASS = Cause("had a faulty special case", "check what is done where %s is %s. It passes without that")
REUSED = Cause(
    "overwrote a value that was still needed", "{} no longer holds what it did before line %s changed it"
)
FROZEN = Cause(STALE.name, "this loop reads `%s` and never updates it")
# Any line of a product can make up for these, so one that helps is not yet the faulty one.
SCALINGS = {each.name for each in (MEAN, NUMBER, FACTOR, EXTRA, NO_FACTOR)}
RIVALLED = {*SCALINGS, VARIABLE.name}
SWITCHES = {SHORTCUT.name, BYPASS.name}
# Other edits can imitate these, as by making a test always false. So these win, if they mend every case.
RANKS = {EQUALITY.name: 2, FALSY.name: 2} | dict.fromkeys(
    [*SWITCHES, CEILING.name, BOUNDS.name, REUSED.name], 1
)
# These can hit a few whole numbers without being right. More can satisfy a judge, who accepts a range.
BY_CHANCE = {each.name for each in (SIGN, OPERATOR, NUMBER, FACTOR, NO_FUNCTION, INVERSE, VARIABLE)}
BY_LUCK = BY_CHANCE | {each.name for each in (ADD_ON, OVERWRITE, SEQUENCE)}


def filled(cause: Cause, *words: str) -> Cause:
    return cause._replace(hint=cause.hint % words)
