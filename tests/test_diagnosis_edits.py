"""The causes that the diagnosis finds by reading the code, and by trying edits on it."""

import numpy as np
import pytest

from chainrule import calling, codec
from chainrule.cases import Call, Case, Outcome, Recording, Status
from chainrule.diagnosis import steps
from chainrule.diagnosis.inspection import look_closer
from chainrule.diagnosis.mistakes import clashes
from chainrule.judge import judge
from tests.diagnosing import DOUT, WANT, W, Y, function, inspected, recorded
from tests.test_kit_grades import defined


def test_mistakes_with_one_output_must_share_their_hint():
    case = Case("c", Call(["f"], codec.encode(())), want=WANT, mistakes=dict.fromkeys("abc", ["value", W]))
    recording = Recording("f", ["f"], 1, [case], {"a": "Same.", "b": "Same.", "c": "Other."})
    assert list(clashes(recording)) == [("a", "c"), ("b", "c")]
    assert "Either: Same. Or: Other." in str(judge(recording, [Outcome(Status.RETURNED, W)]))


SOLUTION = """
def f(x, dout, eps):
    deviation = np.sqrt(x.var(0) + eps)
    z = (x - x.mean(0)) / deviation
    return (dout - dout.mean(0) - z * (dout * z).mean(0)) / deviation
"""
DRAFT = """\
def f(x, dout, eps):
    sigma = (np.mean((x - x.mean(axis=0)) ** 2, axis=0, keepdims=True) + eps) ** 0.5
    x_hat = (x - np.mean(x, axis=0)) / sigma
    slope = (dout * x_hat).mean(axis=0)
    dx = dout - dout.mean(axis=0) - x_hat * slope
    return dx / sigma
"""


@pytest.fixture(scope="module")
def recording():
    return recorded(SOLUTION, (W, DOUT, 0.1))


@pytest.mark.parametrize("old, new, says", [
    (" - x_hat * slope", "", "`slope` is computed on line 4, and never used"),
    ("dout - dout.mean(axis=0) - x_hat * slope", "np.cos(dout)", "solution. Look at lines 5 and 6"),
    ("- x_hat * slope", "+ x_hat * slope", "On line 5, check the sign"),
    ("x_hat).mean(axis=0)", "x_hat).sum(axis=0)", "4, check whether `(dout * x_hat).sum(axis=0)` should"),
    ("np.mean(x, axis=0)", "np.mean(x)", "On line 3, check the axis"),
    ("** 2,", "** 3,", "takes the root of a negative number"),
    ("0)\n    dx = dout - dout.mean(axis=0", "1)\n    dx = dout - dout.mean(axis=1", "happens on line 5"),
    ("x_hat * slope", "x_hat * slop", "check whether `slop` in `x_hat * slop`"),
    (" + eps", "", "`f` never uses its argument `eps`"),
    ("dx / sigma\n", "dx / sigma + data\ndata = np.arange(5.0)\n", "reads the notebook's `data`"),
])  # fmt: skip
def test_the_students_own_line_is_named(recording, old, new, says):
    assert says in inspected(recording, DRAFT.replace(old, new))


def test_right_code_is_not_inspected(recording):
    outcomes = [calling.run(recording.cases[0].call, defined(DRAFT))]
    look_closer(recording, outcomes, verdict := judge(recording, outcomes), pytest.fail)
    assert verdict.credit == 1


def test_an_edit_that_loops_forever_is_given_up(recording):
    loop = "    i = 0\n    while i < 3:\n        i += 1\n    return np.sin(dx)"
    assert "f: fails" in inspected(recording, DRAFT.replace("    return dx / sigma", loop), seconds=0.3)


def test_fingerprints_are_short_hashes_that_ignore_rounding_and_shape_but_not_order(recording):
    assert 5 < len(recording.cases[0].steps) < 20 and all(0 <= n < 2**32 for n in recording.cases[0].steps)
    assert steps.fingerprint(W) == steps.fingerprint(W.ravel() * (1 + 1e-14)) != steps.fingerprint(W.T)


def test_an_edit_to_a_line_that_is_right_is_not_offered_in_place_of_the_bug(recording):
    draft = DRAFT.replace("    dx = ", "    pull = 1.0 * slope\n    dx = ").replace(
        "x_hat * slope", "x_hat * pull / 2"
    )
    said = str(inspected(recording, draft.replace("1.0 * slope", "slope * 2 * 0.5")))
    assert "On line 6" in said and "On line 5" not in said


SKIP = "t = 0\nfor i in range(7):\n  if i == y[1]:\n    continue\n  t += x[i]\nreturn t"
BLOCKS = "o = x * 0\nfor i in range({}):\n  o[3 * i : 3 * i + 3] = x[3 * i : 3 * i + 3] + y[1]\nreturn o"
BEST = "top = at = -9\nfor i, v in enumerate(x.flat):\n  if v > top:\n    top = v\n    at = i\nreturn at + y"
NUDGES = "for i in y:\n  up = x\n  down = x\n  up[i] += 1\n  down[i] -= 1\nreturn up - down"
TURN = "r, c = x * y[1], np.sin(x)\n{}\nreturn r * c"
WIDTHS = "t, last = 0, y[0] + 1\nfor n in y:\n  t += last * n{}\nreturn t * x"
SPECIAL = "if y[0] == 0:\n  z = np.cosh(x)\nelse:\n  z = x * y[1]\nreturn z"
TWICE = "back = reversed(y)\nfor n in back:\n  x = x + n\nfor n in back:\n  x = x - n\nreturn x"
SHRINKS = "kept = list(y)\nfor n in kept:\n  if n < 2:\n    kept.remove(n)\nreturn x * len(kept)"
SAME_ROW = "o, row = [], x[0] * 0\nfor r in x:\n  row[:] = r * y[1]\n  o.append(row)\nreturn np.array(o)"
AXIS = "a = int(y.min())\nreturn np.cosh(x + a) if {} else np.sin(x)"
ROW_SUMS = "o = []\nfor r in x:\n  t = 0\n  for v in r:\n    t += v\n  o.append(t + y[0])\nreturn np.array(o)"


@pytest.mark.parametrize("right, wrong, says", [
    ("return x / (y[1] + 2)", "return x / y[1] + 2", "Python reads `(x / y[1]) + 2`"),
    ("return np.sum(x**2) + y", "return np.sum(x) ** 2 + y", "what belongs inside `sum`"),
    ("return x[np.arange(7), y].mean()", "return x[:, y].mean()", "`x[:, y]` takes whole columns"),
    ("return x[:, :2] * y[1]", "return x[:2] * y[1]", "which axis each index of `x[:2]`"),
    ("return np.maximum(x, 0) * y[1]", "return np.max(x, 0) * y[1]", "Compare what `maximum` does"),
    ("return x.T * y", "return x.reshape(5, 7) * y", "cannot swap axes"),
    ("return np.exp(x.T) - y", "return x.T - y", "an exponential is missing at `x"),
    (ROW_SUMS, "t = 0\n" + ROW_SUMS.replace("  t = 0\n", ""), "`t` is not reset"),
    ("return x.clip(0, y[1])", "x.clip(0, y[1])\nreturn x", "returns a new value, and nothing keeps it"),
    ("return sorted(y + len(x))", "return list(y + len(x)).sort()", "works in place, and returns None"),
    ("return x * 0, y", "a = b = x * 0\na[0] += 1\nreturn b, y", "`a` and `b` are one array"),
    ("return x * 2 - x", "old = x\nx *= 2\nreturn x - old", "`old` and `x` are one array"),
    ("return np.isnan(x) + x", "return (x == np.nan) - x", "finds no NaN"),
    ("return len(np.where(y > 0)[0]) * x", "return len(np.where(y > 0)) * x", "what you need is inside it"),
    (SKIP, SKIP.replace("continue", "break"), "`break` ends the whole loop"),
    ("x[y] = 1\nreturn x", "x[y][:] = 1\nreturn x", "`x[y]` is a copy"),
    (BLOCKS.format("3"), BLOCKS.format("len(x) // 3"), "`len(x) // 3` rounds down"),
    ("return 0.0417 * x + y[1]", "return 0.417 * x + y[1]", "check the constant in `0.417 * x`"),
    ("np.add.at(x, y, 1)\nreturn x", "x = np.add.at(x, y, 1)\nreturn x", "works in place, and returns None"),
    (BEST, BEST.replace("    top = v", "    tip = v"), "`tip` is set and never used. Should that be `top`?"),
    (AXIS.format("a is not None"), AXIS.format("a"), "the test `a` asks whether a value is true"),
    ("return x + (y[1] if y[0] else 0)", "return x + y[1] if y[0] else 0", "Python reads `(x + y[1]) if"),
    ("return np.cosh(x + y[1])", "z = x + y[1]\nz = np.sin(x)\nreturn z", "replaces the `z` of"),
    ("return x * y[1]", "for r in x:\n  r = r * y[1]\nreturn x", "only rebinds the loop's `r`"),
    ("return np.sin(x) + y[1]", "if len(y) == 7:\n  return x\nreturn np.sin(x) + y[1]", "early exit"),
    ("return x / x.shape[1] + y[1]", "return x / x.shape[0] + y[1]", "`x.shape[0]` is the length of another"),
    ("np.add.at(x, (y, y), 1)\nreturn x", "np.add.at(x, [y, y], 1)\nreturn x", "`[y, y]` is a list"),
    ("return x / y[1] + 2", "return x / (y[1] + 2)", "inside the brackets in `x / (y[1] + 2)`"),
    ("return x * y[1] + 0.3", "return x * (y[1] + 0.3)", "inside the brackets"),
    ("return x + y[1] * 0.3", "return (x + y[1]) * 0.3", "inside the brackets"),
    (TURN.format("r, c = r + c, r - c"), TURN.format("r = r + c\nc = r - c"), "before line 3 changed it"),
    (WIDTHS.format("\n  last = n"), WIDTHS.format(""), "this loop reads `last` and never updates it"),
    ("return x * y[1]", SPECIAL, "what is done where `y[0] == 0` is true. It passes without that"),
    ("return x * max(list(y)[:3])", "return x * max(list(y)[y[0] + 2 : 3])", "where the slice in"),
    ("return x * y[1]", TWICE, "`back` is empty: line 3 has used up the iterator from `reversed`"),
    ("return x * y[1]", SHRINKS, "`kept` shrinks while the loop runs over it"),
    ("return x[: 7 - y[0]]", "return x[: -y[0]]", "`x[:-y[0]]` is empty here"),
    ("return x * y[1]", SAME_ROW, "every pass appends the very same `row`"),
    ("return y * (y % 2) + x[0, 0]", "odd = y % 2\ny[odd] = 0\nreturn y + x[0, 0]", "A mask is boolean"),
    ("return x + y[1]", NUDGES, "`down` and `up` are one array"),
    ("return x.T + y", "return np.cos(x) + y", "There `x` has shape (7, 5) and `y` has shape (7,)"),
])  # fmt: skip
def test_a_slip_that_no_list_foresaw_is_named(right, wrong, says):
    said = inspected(recorded(function(right), (W, Y), (DOUT, Y[::-1])), function(wrong))
    assert says in said


def test_a_factor_that_either_line_can_mend_is_pinned_on_neither():
    recording = recorded(function("return np.sin(x) * y[1] + x"), (W, Y))
    said = inspected(recording, function("a = 2 * np.sin(x)\nb = a * y[1]\nreturn b + x"))
    assert "On line 2" in said  # that edit also makes `a` a step of the solution
    recording.cases[0].steps = []
    said = inspected(recording, function("a = 2 * np.sin(x)\nb = a * y[1]\nreturn b + x"))
    assert "can be mended on line 2, 3 or 4" in said


def test_a_trap_is_described_and_gives_way_to_an_edit_that_mends_every_case():
    recording = recorded(function("return x / y[1]"), (W, Y * 0 + 2), (W, Y), (DOUT, Y + 1))
    for case in recording.cases[1:]:
        case.hint = f"Here is {case.name}."
    unnamed = inspected(recording, function("return x / y[1] if y[0] == 2 else np.cosh(x) + np.cos(x)"))
    assert "About this case: Here is c2." in unnamed and "Likely cause" not in unnamed
    named = inspected(recording, function("return x / y[2]"))
    assert "Likely cause: On line 2" in named and "Here is" not in named


@pytest.mark.parametrize(
    "body",
    [
        "rows = []\nfor a in x:\n  row = list(a)\n  rows.append(row)\nreturn x * y[1] + np.spy(rows)",
        "u, v = [], []\nfor a in x:\n  u.append(list(a))\n  v.append(u)\nreturn x * y[1] + np.spy(v)",
        "n, d = x.shape\nd += 7\nreturn x * y[1] + np.spy(n * d)",
    ],
)
def test_no_edit_hands_numpy_what_would_fill_the_memory(body, monkeypatch):
    given = []
    monkeypatch.setattr(np, "spy", lambda value: given.append(value) or 1, raising=False)
    inspected(recorded(function("return np.sin(x)"), (W, Y)), function(body))
    assert len({repr(each) for each in given}) > 1, "edits were tried"
    assert not [each for each in given if "[...]" in repr(each) or (np.isscalar(each) and each > 1e6)]


def test_an_endless_iterator_is_not_run_to_its_end():
    body = "import itertools\nfor i in itertools.count():\n  if i > y[1]:\n    break\nreturn np.cosh(x) + i"
    assert "f: fails" in inspected(
        recorded(function("return np.sin(x)"), (W, Y)), function(body), seconds=0.5
    )


def test_a_size_that_is_merely_large_enough_is_not_offered_as_the_mend():
    right = "return (y[:, None] == np.arange(y.max() + 1)).sum(0).argmax() * x"
    wrong = "k = len(np.unique(y)) - 2\nreturn (y[:, None] == np.arange(k)).sum(0).argmax() * x"
    labels = np.array([9, 9, 9, 0, 1, 2, 3, 4, 5])
    assert "square" not in inspected(recorded(function(right), (W, labels)), function(wrong))


@pytest.mark.parametrize("names, says", [("x, n, k", True), ("x, k, n", False), ("x, a, b", False)])
def test_a_cache_that_is_unpacked_in_another_order_is_named(names, says):
    forward = "def f_forward(x, k, n):\n    return x, (x, k, n)\n"
    backward = f"def f(x, y):\n    cache = f_forward(x, 2, y[1])[1]\n    {names} = cache\n    return x + y[1]"
    said = inspected(recorded(function("return np.sin(x)"), (W, Y)), forward + backward)
    assert ("Line 5 unpacks `n` where line 2 packed `k`" in said) == says


def is_mostly_low(got, want, *inputs):
    return None if got < 0.9 else "too high"


def test_no_edit_is_credited_with_a_lucky_draw():
    recording = recorded(function("return 0.5"), (W, Y))
    recording.cases[0].judge = f"{__name__}:is_mostly_low"
    draws = "DRAWS = iter([0.99, 0.98, 0.97, 0.96, 0.95] + [0.1] * 999)\n"
    said = inspected(recording, draws + function("return next(DRAWS) + 0 * x.sum() * y.sum()"))
    assert "too high" in said and "Likely cause" not in said


def test_the_brackets_of_a_complement_are_not_blamed():
    said = inspected(
        recorded(function("return x - np.cos(y[1])"), (W, Y)), function("return x * (1 - np.cos(y[1]))")
    )
    assert "fails" in said and "brackets" not in said and "grouped" not in said


def test_an_edit_that_may_only_cancel_an_earlier_factor_says_so():
    start = "s = np.cosh(x[0])\nz = x / s\n"
    right = start + "d = np.sin(z) / np.cos(z) / (2 * s)\nreturn 2 * x * d + y[1]"
    wrong = start + "d = np.sin(z) / np.cos(z)\nreturn 2 * x * d + y[1]"
    recording = recorded(function(right), (W, Y))
    recording.cases[0].steps = recorded(function(start + "return z"), (W, Y)).cases[0].steps
    assert "only makes up for a wrong `d` on line 4" in inspected(recording, function(wrong))


def test_an_answer_need_not_use_its_generator():
    draft = "def f(x, rng):\n    return np.cosh(x) + np.cos(x)"
    assert "never uses" not in inspected(recorded("def f(x, rng):\n    return x", (W, 0)), draft)
