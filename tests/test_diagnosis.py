"""The general diagnosis, on exercises that have no list of mistakes."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from chainrule import calling, cases, codec
from chainrule.cases import Call, Case, Outcome, Recording, Status
from chainrule.diagnosis import steps
from chainrule.diagnosis.inspection import add_details, look_closer
from chainrule.diagnosis.mistakes import clashes
from chainrule.judge import judge
from tests.test_kit_grades import defined

RNG = np.random.default_rng(0)
W, DOUT, B = RNG.normal(size=(7, 5)), RNG.normal(size=(7, 5)), RNG.normal(size=5)
Y = np.array([0, 3, 1, 1, 4, 2, 0])
WANT, IMAGES, STEPS, GATES = map(RNG.standard_normal, [(7, 5), (2, 6, 6, 1), (2, 5, 3), (3, 12)])


def told(got, want=WANT, returns=(), hidden=False):
    call = Call(["f"], codec.encode((W, DOUT, B, Y)))
    case = Case("c", call, ["w", "dout", "b", "y"], list(returns), want)
    return str(judge(Recording("f", ["f"], 1, [case]), [Outcome(Status.RETURNED, got)], hidden))


def spoilt(array, where):
    array = array.copy()
    array[where] += RNG.uniform(1, 2, array[where].shape)
    return array


@pytest.mark.parametrize("got, want, says", [
    (WANT.T, WANT, "it looks transposed"),
    (-WANT, WANT, "has its sign flipped"),
    (7 * WANT, WANT, "too large by a factor that here equals `w.shape[0]`"),
    (np.pi / 5, np.pi, "too small by a factor that here equals `w.shape[1]`"),
    (np.trunc(9 * WANT), 9 * WANT, "Integers stand where floats are due"),
    (W + 0.1 * DOUT, W - 0.1 * DOUT, "The step has the right size and the wrong sign"),
    (WANT, WANT + B, "It lacks a term equal to `b`"),
    (WANT, WANT * DOUT, "It lacks a factor of `dout`"),
    (WANT + 1e-6, WANT, "misplaced eps"),
    (W, W.sum(0), "right terms, but they are not yet combined"),
    (B[None], B, "only the shape is not"),
    (WANT**2, abs(WANT), "A square root is missing"),
    (np.roll(WANT, 1), WANT, "right values in the wrong places"),
    (spoilt(WANT, (range(7), Y)), WANT, "only in the true class's column"),
    (spoilt(spoilt(IMAGES, np.s_[:, [0, -1]]), np.s_[:, :, [0, -1]]), IMAGES, "only along the border"),
    (spoilt(STEPS, np.s_[:, 1:]), STEPS, "only in every step after the first"),
    (spoilt(GATES, np.s_[:, 3:6]), GATES, "only in the second of the four blocks"),
])  # fmt: skip
def test_what_the_output_shows_is_said_without_a_hidden_value(got, want, says):
    assert says in told(got, want)
    first, *lines = told(got, want, hidden=True).splitlines()
    assert says in "\n".join(lines) and not re.search(
        r"\d", re.sub(r"shape\[\d\]|float32", "", "".join(lines))
    )


@pytest.mark.parametrize("seed", range(20))
def test_an_unrelated_result_gets_no_hint(seed):
    rng = np.random.default_rng(seed)
    for got, want in [(rng.normal(size=(7, 5)), WANT), (rng.normal(), np.pi), (0.0, 0.3)]:
        assert "Likely cause" not in told(got, want)


def test_right_and_wrong_outputs_are_named_and_a_swap_is_noticed():
    names, want = ["dx", "dW", "db"], (WANT, W, B)
    assert "Right: dx and db. Wrong: dW." in told((WANT, DOUT, B), want, names)
    assert "dx and dW have changed places" in told((W, WANT, B), want, names)


def test_a_known_mistake_needs_more_than_nan_or_the_type_of_an_error():
    def hint(outcome, recorded):
        case = Case("c", Call(["f"], codec.encode(())), want=WANT, mistakes={"m": recorded})
        return judge(Recording("f", ["f"], 1, [case], {"m": "Hint."}), [outcome]).failures[0].hint

    assert hint(Outcome(Status.RETURNED, DOUT), ["value", DOUT]) == "Hint."
    assert not hint(Outcome(Status.RETURNED, WANT * np.nan), ["value", WANT * np.nan])
    error = Outcome(Status.RAISED, name="ValueError", message="bad")
    assert not hint(error, ["symptom", "raised ValueError: bad"])


def test_mistakes_with_one_output_must_share_their_hint():
    case = Case("c", Call(["f"], codec.encode(())), want=WANT, mistakes=dict.fromkeys("abc", ["value", W]))
    recording = Recording("f", ["f"], 1, [case], {"a": "Same.", "b": "Same.", "c": "Other."})
    assert list(clashes(recording)) == [("a", "c"), ("b", "c")]
    assert "Either: Same. Or: Other." in str(judge(recording, [Outcome(Status.RETURNED, W)]))


@pytest.mark.parametrize("ordinary, hint", [(WANT, "A trap."), (DOUT, "")])
def test_a_traps_hint_is_shown_only_when_the_ordinary_cases_pass(ordinary, hint):
    call = Call(["f"], codec.encode(()))
    recording = Recording(
        "f", ["f"], 1, [Case("a", call, want=WANT), Case("b", call, want=WANT, hint="A trap.")]
    )
    outcomes = [Outcome(Status.RETURNED, ordinary), Outcome(Status.RETURNED, W)]
    assert judge(recording, outcomes).failures[-1].hint == hint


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


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    """So that a busy machine changes nothing."""
    monkeypatch.setattr("chainrule.diagnosis.search.SECONDS", 5)
    monkeypatch.setattr("chainrule.diagnosis.bench.QUICK", 5)


def recorded(solution, *inputs):
    made = [Case(f"c{at or ''}", Call(["f"], codec.encode(each))) for at, each in enumerate(inputs)]
    for case in made:
        case.want = calling.run(case.call, defined(solution)).value
        case.steps = calling.run(steps.request(case), defined(solution)).value
    return cases.loads(cases.dumps([Recording("f", ["f"], 1, made)]))[0]


@pytest.fixture(scope="module")
def recording():
    return recorded(SOLUTION, (W, DOUT, 0.1))


def inspected(recording, source):
    namespace = defined(source)
    before, code = dict(namespace), namespace["f"].__code__
    outcomes = [calling.run(case.call, namespace) for case in recording.cases]
    verdict = judge(recording, outcomes)
    look_closer(recording, outcomes, verdict, lambda call: calling.run(call, namespace))
    assert namespace.keys() - before.keys() <= {"__warningregistry__"} and namespace["f"].__code__ is code
    return str(verdict)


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


def test_an_edit_that_loops_forever_is_given_up(recording, monkeypatch):
    monkeypatch.setattr("chainrule.diagnosis.search.SECONDS", 0.3)
    loop = "    i = 0\n    while i < 3:\n        i += 1\n    return np.sin(dx)"
    assert "f: fails" in inspected(recording, DRAFT.replace("    return dx / sigma", loop))


def test_fingerprints_are_short_hashes_that_ignore_rounding_and_shape_but_not_order(recording):
    assert 5 < len(recording.cases[0].steps) < 20 and all(0 <= n < 2**32 for n in recording.cases[0].steps)
    assert steps.fingerprint(W) == steps.fingerprint(W.ravel() * (1 + 1e-14)) != steps.fingerprint(W.T)


ARRAYS = arrays(
    st.sampled_from(["f8", "f4", "i8", "u1", "?"]),
    array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4),
)
PLAIN = st.one_of(ARRAYS, st.integers(), st.floats(), st.none(), st.text(max_size=2))
RESULTS = st.recursive(
    PLAIN, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner), max_leaves=3
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.data(), ARRAYS, RESULTS, st.booleans())
def test_no_result_breaks_the_diagnosis(data, want, anything, hidden):
    alike = data.draw(arrays(st.sampled_from(["f8", "i8", "?"]), want.shape))
    for got in (alike, anything):
        assert told(got, want, hidden=hidden).startswith("f: ")
        assert told((got, {"k": got}), (want, {"k": want}), ["a", "b"], hidden).startswith("f: ")
        assert told(want, anything, hidden=hidden).startswith("f: ")


def test_an_edit_to_a_line_that_is_right_is_not_offered_in_place_of_the_bug(recording):
    draft = DRAFT.replace("    dx = ", "    pull = 1.0 * slope\n    dx = ").replace(
        "x_hat * slope", "x_hat * pull / 2"
    )
    said = str(inspected(recording, draft.replace("1.0 * slope", "slope * 2 * 0.5")))
    assert "On line 6" in said and "On line 5" not in said


def test_a_term_that_each_pass_of_a_loop_replaces_is_not_called_right():
    recording = recorded("def f(a, b):\n    return (a**2).sum() + (b**2).sum()", (W, DOUT))
    draft = "def f(a, b):\n    for each in (a, b):\n        total = (each**2).sum()\n    return total"
    said = inspected(recording, draft)
    assert "Each pass of the loop replaces `total`" in said and "agree" not in said


def test_no_step_is_spoken_of_where_the_input_itself_is_due():
    assert "step" not in told(W + DOUT, W * (1 + 1e-16))


def function(body):
    return "def f(x, y):\n    " + body.replace("\n", "\n    ")


SKIP = "t = 0\nfor i in range(7):\n  if i == y[1]:\n    continue\n  t += x[i]\nreturn t"
BLOCKS = "o = x * 0\nfor i in range({}):\n  o[3 * i : 3 * i + 3] = x[3 * i : 3 * i + 3] + y[1]\nreturn o"
BEST = "top = at = -9\nfor i, v in enumerate(x.flat):\n  if v > top:\n    top = v\n    at = i\nreturn at + y"
NUDGES = "for i in y:\n  up = x\n  down = x\n  up[i] += 1\n  down[i] -= 1\nreturn up - down"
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
    ("return np.sin(x) + y[1]", "if len(y) == 7:\n  return x\nreturn np.sin(x) + y[1]", "leaves before"),
    ("return x / x.shape[1] + y[1]", "return x / x.shape[0] + y[1]", "`x.shape[0]` is the length of another"),
    ("np.add.at(x, (y, y), 1)\nreturn x", "np.add.at(x, [y, y], 1)\nreturn x", "`[y, y]` is a list"),
    ("return x / y[1] + 2", "return x / (y[1] + 2)", "inside the brackets in `x / (y[1] + 2)`"),
    ("return x * y[1] + 0.3", "return x * (y[1] + 0.3)", "inside the brackets"),
    ("return x + y[1] * 0.3", "return (x + y[1]) * 0.3", "inside the brackets"),
    ("return x + y[1]", NUDGES, "`down` and `up` are one array"),
    ("return x.T + y", "return np.cos(x) + y", "There `x` has shape (7, 5) and `y` has shape (7,)"),
])  # fmt: skip
def test_a_slip_that_no_list_foresaw_is_named(right, wrong, says):
    said = inspected(recorded(function(right), (W, Y), (DOUT, Y[::-1])), function(wrong))
    assert says in said


def test_an_error_in_another_cell_is_traced_to_its_call():
    helper = defined("def g(x):\n    return x[99]")["g"]
    recording, namespace = recorded(function("return x"), (W, Y)), defined(function("z = x + 1\nreturn g(z)"))
    namespace["g"] = type(helper)(helper.__code__, namespace)
    outcomes = [calling.run(recording.cases[0].call, namespace)]
    verdict = judge(recording, outcomes)
    look_closer(recording, outcomes, verdict, lambda call: calling.run(call, namespace))
    assert "inside `g`, reached from line 3, `return g(z)`" in str(verdict)


def test_a_mere_part_of_the_solutions_formula_is_not_vouched_for():
    recording = recorded(function("return np.minimum(1, np.exp(x)) * y[1] + 5 * np.sin(x)"), (W, Y))
    said = inspected(recording, function("cap = np.exp(x)\nreturn cap * y[1] + np.cos(x)"))
    assert "Look at line 3" in said and "then at line 2" in said and "`cap`" not in said


def test_lines_behind_a_right_output_are_not_suspected():
    right = "a = np.sin(x) + 2\nb = np.exp(x) * y[1]\nreturn a, b"
    wrong = "t = np.sin(x) + 7\na = t - 5\nb = np.cosh(x) * y[1] + 0.3\nreturn a, b"
    assert "Look at line 4, `b = " in inspected(recorded(function(right), (W, Y)), function(wrong))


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


def test_a_mistake_is_ruled_out_by_a_case_that_it_fails_and_the_answer_passes():
    call = Call(["f"], codec.encode(()))
    made = [Case(name, call, want=WANT, mistakes={"m": ["value", DOUT]}) for name in "ab"]
    for second, hint in [(WANT, ""), (W, "Hint.")]:
        outcomes = [Outcome(Status.RETURNED, DOUT), Outcome(Status.RETURNED, second)]
        assert judge(Recording("f", ["f"], 1, made, {"m": "Hint."}), outcomes).failures[0].hint == hint


def test_an_endless_iterator_is_not_run_to_its_end(monkeypatch):
    monkeypatch.setattr("chainrule.diagnosis.search.SECONDS", 0.5)
    body = "import itertools\nfor i in itertools.count():\n  if i > y[1]:\n    break\nreturn np.cosh(x) + i"
    assert "f: fails" in inspected(recorded(function("return np.sin(x)"), (W, Y)), function(body))


def test_the_lines_to_look_at_include_a_branch_that_was_passed_over():
    wrong = "a = np.sin(x)\nb = np.cosh(a) + 7\nif y[0] > 5:\n  b = b * np.tan(x)\nreturn b"
    said = inspected(recorded(function("a = np.sin(x)\nreturn a * np.exp(x)"), (W, Y)), function(wrong))
    assert "`a` agrees with a correct solution. Look at lines 3 to 5." in said


def test_lists_of_unequal_length_are_shown_where_they_part_unless_hidden():
    assert "From item 1 on it has [8, 9, 3], expected [2, 3]" in told([1, 8, 9, 3], [1, 2, 3])
    assert "From item" not in told([1, 8, 9, 3], [1, 2, 3], hidden=True)


def test_where_edits_on_two_lines_do_equally_well_neither_is_called_the_bug():
    recording = recorded(function("return np.sin(x) / (y[1] + 0.5) ** 2"), (W, Y), (DOUT, Y[::-1]))
    said = inspected(
        recording, function("s = y[1] + 0.5\nt = s * s\na = 3 * np.sin(x) / s\nreturn a / 3 / s / s")
    )
    assert "on line 4 or 5" in said and "On line" not in said


def test_a_division_by_zero_is_traced_to_the_exponential_that_underflowed():
    softmax = "e = np.exp(x - x.max({}))\nreturn e / e.sum(1, keepdims=True)"
    recording = recorded(function(softmax.format("1, keepdims=True")), (W, Y), (W + 2000 * Y[:, None], Y))
    assert "on line 2 has underflowed to 0" in inspected(
        recording, function(softmax.format("")) + " + 0 * y[0]"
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


def test_a_factor_is_named_the_right_way_up():
    case = Case("c", Call(["f"], codec.encode((W, 0.3))), ["w", "rate"], [], WANT)
    said = str(judge(Recording("f", ["f"], 1, [case]), [Outcome(Status.RETURNED, WANT / 0.7)]))
    assert "too large by a factor that here equals 1 over `1 - rate`" in said


def test_a_border_that_is_nearly_the_whole_image_is_no_place():
    want = RNG.normal(size=(2, 5, 5, 1))
    got = want + RNG.uniform(1, 2, want.shape)
    got[:, 2, 2] = want[:, 2, 2]
    assert "border" not in told(got, want)


def test_an_error_loses_its_terminal_styles():
    said = inspected(recorded(function("return x"), (W, Y)), function("raise TypeError(chr(27) + '[1mNo')"))
    assert "TypeError: No" in said


def test_a_variable_that_was_overwritten_with_a_later_step_is_not_vouched_for():
    recording = recorded(function("a = np.sin(x)\nb = np.cosh(a)\nreturn b, a * y[1]"), (W, Y))
    said = inspected(recording, function("a = np.sin(x)\na = np.cosh(a)\nreturn a, a * y[1]"))
    assert "Look at" in said and "`a` agrees" not in said


def test_a_mistake_that_fits_only_a_later_case_or_output_is_not_named():
    call = Call(["f"], codec.encode(()))
    made = [Case(name, call, want=WANT, mistakes={"m": ["value", DOUT]}) for name in "ab"]
    outcomes = [Outcome(Status.RETURNED, W), Outcome(Status.RETURNED, DOUT)]
    assert "Hint." not in str(judge(Recording("f", ["f"], 1, made, {"m": "Hint."}), outcomes))
    pair = Case("c", call, [], ["loss", "dw"], (np.pi, WANT), mistakes={"m": ["value", (np.pi, DOUT)]})
    outcomes = [Outcome(Status.RETURNED, (np.e, DOUT))]
    assert "Hint." not in str(judge(Recording("f", ["f"], 1, [pair], {"m": "Hint."}), outcomes))


def is_mostly_low(got, want, *inputs):
    return None if got < 0.9 else "too high"


def test_no_edit_is_credited_with_a_lucky_draw():
    recording = recorded(function("return 0.5"), (W, Y))
    recording.cases[0].judge = f"{__name__}:is_mostly_low"
    draws = "DRAWS = iter([0.99, 0.98, 0.97, 0.96, 0.95] + [0.1] * 999)\n"
    said = inspected(recording, draws + function("return next(DRAWS) + 0 * x.sum() * y.sum()"))
    assert "too high" in said and "Likely cause" not in said


def test_an_earlier_step_that_is_returned_as_the_result_is_not_vouched_for():
    recording = recorded(function("a = np.sin(x) * y[1]\nreturn np.cosh(a) + x"), (W, Y))
    said = inspected(recording, function("out = np.sin(x) * y[1]\nreturn out"))
    assert "only at another step" in said and "agrees" not in said


def test_a_mistake_that_fits_one_of_several_ordinary_failures_is_not_named():
    call = Call(["f"], codec.encode(()))
    made = [Case(name, call, want=WANT, mistakes={"m": ["value", DOUT]}) for name in "abc"]
    for second, named in [(W, False), (DOUT, True)]:
        outcomes = [Outcome(Status.RETURNED, each) for each in (DOUT, second, W)]
        assert ("Hint." in str(judge(Recording("f", ["f"], 1, made, {"m": "Hint."}), outcomes))) == named


def test_the_brackets_of_a_complement_are_not_blamed():
    said = inspected(
        recorded(function("return x - np.cos(y[1])"), (W, Y)), function("return x * (1 - np.cos(y[1]))")
    )
    assert "fails" in said and "brackets" not in said and "grouped" not in said


def test_a_line_that_only_changes_a_shape_stays_among_the_suspects():
    wrong = "z = np.expand_dims(x, 1)\nreturn np.cosh(z) * x + np.sin(x) * y[1]"
    assert "then at line 2" in inspected(recorded(function("return np.sin(x)"), (W, Y)), function(wrong))


def test_a_failure_that_can_be_shown_is_told_before_one_that_is_only_hidden():
    secret, public = (Case(name, Call(["f"], codec.encode(())), want=WANT) for name in ("secret", "public"))
    wrong = Outcome(Status.RETURNED, DOUT)
    hidden = judge(Recording("f", ["f"], 1, [secret, public]), [wrong, wrong], hidden=True)
    add_details(hidden, judge(Recording("f", ["f"], 1, [public]), [wrong]))
    assert "public: the result[0, 0] is" in str(hidden) and "Also failing: secret" in str(hidden)
