"""Which lines the diagnosis points to, where it can name no cause."""

import re

import pytest

from benchmarks.mutation import mutants
from chainrule import calling, codec
from chainrule.cases import Call, Case, Recording
from chainrule.diagnosis.inspection import look_closer
from chainrule.judge import judge
from tests.diagnosing import DOUT, W, Y, function, inspected, recorded
from tests.test_kit_grades import defined


def test_a_term_that_each_pass_of_a_loop_replaces_is_not_called_right():
    recording = recorded("def f(a, b):\n    return (a**2).sum() + (b**2).sum()", (W, DOUT))
    draft = "def f(a, b):\n    for each in (a, b):\n        total = (each**2).sum()\n    return total"
    said = inspected(recording, draft)
    assert "Each pass of the loop replaces `total`" in said and "agree" not in said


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


def test_the_lines_to_look_at_include_a_branch_that_was_passed_over():
    wrong = "a = np.sin(x)\nb = np.cosh(a) + 7\nif y[0] > 5:\n  b = b * np.tan(x)\nreturn b"
    said = inspected(recorded(function("a = np.sin(x)\nreturn a * np.exp(x)"), (W, Y)), function(wrong))
    assert "Look at line 3, `b = np.cosh(a) + 7`, and then at lines 4 and 5." in said and "`a` agrees" in said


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


def test_an_error_loses_its_terminal_styles():
    said = inspected(recorded(function("return x"), (W, Y)), function("raise TypeError(chr(27) + '[1mNo')"))
    assert "TypeError: No" in said


def test_a_variable_that_was_overwritten_with_a_later_step_is_not_vouched_for():
    recording = recorded(function("a = np.sin(x)\nb = np.cosh(a)\nreturn b, a * y[1]"), (W, Y))
    said = inspected(recording, function("a = np.sin(x)\na = np.cosh(a)\nreturn a, a * y[1]"), seconds=-1)
    assert "Look at" in said and "`a` agrees" not in said


def test_an_earlier_step_that_is_returned_as_the_result_is_not_vouched_for():
    recording = recorded(function("a = np.sin(x) * y[1]\nreturn np.cosh(a) + x"), (W, Y))
    said = inspected(recording, function("out = np.sin(x) * y[1]\nreturn out"))
    assert "only at another step" in said and "agrees" not in said


def test_a_line_that_only_changes_a_shape_stays_among_the_suspects():
    wrong = "z = np.expand_dims(x, 1)\nreturn np.cosh(z) * x + np.sin(x) * y[1]"
    assert "Look at lines 2 and 3" in inspected(
        recorded(function("return np.sin(x)"), (W, Y)), function(wrong)
    )


STYLES = {
    "with a cache": """
def forward(x, k):
    t = np.tanh(x / 2)
    return (t + 1) / 2 * k, (1 - t * t) / 4
def f(x, y):
    out, slope = forward(x, y[1] + 0.5)
    return out * slope - x
""",
    "in place": """
def f(x, y):
    out = np.zeros_like(x)
    scale = x.std(0) + 1
    for i in range(len(x)):
        if y[i] > 1:
            out[i] = x[i] / scale
        else:
            out[i] -= x[i - 1] * 0.3
    return out, out.sum(1) - x.max(1)
""",
    "with a closure": """
def f(x, y):
    top, low = x.max(0) - 1, x.min(0) + 1
    inside = (x < top) * (x > low)
    clip = lambda d: np.where(inside, d * 2, 0)
    total = 0
    while total < y[1]:
        total += 2
    return clip(x + 0.7) / total
""",
}


@pytest.mark.parametrize("style", STYLES)
def test_whichever_line_is_spoilt_is_among_those_to_look_at(style):
    code = STYLES[style].lstrip()
    recording, pointed = recorded(code, (W, Y)), 0
    for _, cell in mutants(f"### BEGIN SOLUTION\n{code}### END SOLUTION"):
        if "total -=" in cell or "total > y" in cell:  # endless, or no pass at all
            continue
        line = next(at for at, text in enumerate(cell.strip().split("\n"), 1) if text not in code.split("\n"))
        if said := re.search(
            "Look at .*", re.sub("`.*?`", "", inspected(recording, cell.strip(), seconds=-1))
        ):
            spans = re.findall(r"(\d+)(?: to (\d+))?", said[0])
            assert any(int(first) <= line <= int(last or first) for first, last in spans), cell
            pointed += 1
    assert pointed > 8


def test_gates_that_are_dealt_in_another_order_are_not_vouched_for():
    gates = "{} = np.split(np.tanh(x[:6] * y[1]), 2)\nreturn i * np.exp(g)"
    recording = recorded(function(gates.format("i, g")), (W, Y))
    said = inspected(recording, function(gates.format("g, i")), seconds=-1)
    assert "then at line 2" in said and "`i`" not in said


def test_no_line_is_named_in_an_earlier_exercise_that_the_probe_is_given():
    namespace = defined("def f(x):\n    return np.log(x - 9)")
    namespace["g"] = defined("\n\n\ndef g(z):\n    return z * 1")["g"]
    case = Case("c", Call(["g", "f"], codec.encode((W,)), f"{__name__}:g_of_f"), want=W)
    recording, outcomes = Recording("g", ["g", "f"], 1, [case]), [calling.run(case.call, namespace)]
    verdict = judge(recording, outcomes)
    look_closer(recording, outcomes, verdict, lambda call: calling.run(call, namespace))
    assert "On line 5" in str(verdict) and "line 2" not in str(verdict)


def g_of_f(g, f, x):
    return g(f(x))


def test_a_list_of_nearly_every_line_is_not_given():
    body = "".join(f"x{at} = np.cosh(x{at - 1} / 9)\n" for at in range(1, 8))
    said = inspected(recorded(function("return x"), (W, Y)), function(f"x0 = x * y[1]\n{body}return x7"), -1)
    assert "fails" in said and "Look at" not in said


def test_a_size_that_is_unpacked_twice_is_no_lost_value():
    body = "a = b = x.shape\nn, c = a\nk, c = b\nreturn np.cosh(x) * n * k * c + y[1]"
    assert "replaces" not in inspected(recorded(function("return x"), (W, Y)), function(body), -1)


def test_a_part_of_a_line_that_the_solution_has_for_another_use_is_not_vouched_for():
    recording = recorded(function("return np.cos(x * y[1]) + np.tan(x).sum(0)"), (W, Y))
    assert "agree" not in inspected(recording, function("return np.cosh(x) + (x * y[1]).sum(0)"), -1)


def test_a_value_with_new_axes_is_not_vouched_for():
    body = "r = np.sin(x[0])[{}]\nreturn r * np.cos(x[:5]) + y[1]"
    said = inspected(recorded(function(body.format(":, None")), (W, Y)), function(body.format("None, :")), -1)
    assert "agree" not in said and "then at line 2" in said
