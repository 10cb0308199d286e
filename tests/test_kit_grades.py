"""Right work that must keep its points, and wrong work that must not earn any."""

import subprocess
import sys
import textwrap

import numpy as np
import pytest

from chainrule import calling, codec, sources
from chainrule.cases import Call, Case, Outcome, Status
from chainrule.compare import difference
from chainrule.judge import assess


def defined(source):
    """A namespace in which `source` has run as a cell."""
    source, namespace = textwrap.dedent(source), {"np": np, "__name__": "__main__"}
    file = f"<cell {hash(source)}>"
    sources.remember(file, source)
    exec(compile(source, file, "exec"), namespace)
    return namespace


def loops(statement):
    sizes = {"": (np.linspace(0, 1, 15).reshape(5, 3),), "N": (np.linspace(0, 1, 111).reshape(37, 3),)}
    case = Case("rule", Call(["f"], codec.encode(sizes), meter="loops"), want={"N": 16})
    head = "import logging, pprint\nfrom IPython.display import display\ndef f(x):\n    out = []\n"
    outcome = calling.run(case.call, defined(f"{head}    {statement}\n    return x, out"))
    assert outcome.status == "returned", outcome
    return assess(case, outcome).credit == 0


@pytest.mark.parametrize("statement", [
    "print(x)", "out = repr(x)", "out = f'{x} {x!r}'", "out = '%s' % (x,)", "logging.warning('%s', x)",
    "display(x)", "pprint.pprint(x.tolist())", "out = np.array2string(x, precision=2)",
    "print([round(v, 2) for v in x[:, 0]])", "print(sum(x))", "for row in x: print(row)",
    "text = ' '.join(f'{v:.1f}' for v in x[:, 0])\n    print(text)",
])  # fmt: skip
def test_showing_a_value_is_not_a_loop(statement):
    assert not loops(statement)


@pytest.mark.parametrize("statement", [
    "for row in x: print(row); out.append(row)", "print([out.append(row) for row in x])",
    "out = [row for row in x]\n    print(out)", "out = [row for row in x]; print(out)",
    "print(out := [row for row in x])", "out = np.apply_along_axis(np.sum, 1, x)",
])  # fmt: skip
def test_a_loop_beside_a_print_still_counts(statement):
    assert loops(statement)


def test_a_python_float_keeps_the_precision_that_it_was_computed_in():
    loss = np.float32(1.0986123)
    moved = float(np.nextafter(loss, np.float32(9)))
    assert difference({"loss": [moved]}, {"loss": [float(loss)]}) is None
    assert difference(float(loss), np.log(3)) is None
    assert difference(float(loss) * 1.001, float(loss))
    assert difference(np.log(3) + 1e-7, np.log(3))
    assert difference(123457.0, 123456.0) and difference(0.750001, 0.75)


@pytest.mark.parametrize("dtype, credit", [("f4", 1), ("f8", 0)])
def test_what_comes_of_float32_inputs_is_judged_as_float32(dtype, credit):
    case = Case("c", Call(["f"], codec.encode((np.ones(2, dtype),))), want=1 / 3)
    assert assess(case, Outcome(Status.RETURNED, 1 / 3 + 1e-7)).credit == credit


@pytest.mark.parametrize("body, credit", [
    ("x.astype(np.float32) * np.sqrt(x)", 1), ("np.array(x, 'float32') * np.sqrt(x)", 1),
    ("x.astype(np.float32) * np.sqrt(x) * 1.001", 0), ("x * np.sqrt(x) + 1e-7", 0),
])  # fmt: skip
def test_a_step_in_float32_costs_nothing_though_the_result_is_float64(body, credit):
    x = np.linspace(0.1, 0.9, 7)
    case = Case("c", Call(["f"], codec.encode((x,))), want=x**1.5)
    assert assess(case, calling.run(case.call, defined(f"def f(x): return {body}"))).credit == credit


@pytest.mark.parametrize("want", [20_000, 10**9, 2**60, 2**63, 2**70])
def test_integers_are_compared_exactly(want):
    assert difference(want, want) is None and difference(float(want), want) is None
    assert difference(want + 1, want) and difference(float(want), want + 1)
    assert difference(np.float32(want), want + 1)
    if want < 2**63:
        assert f"is {want + 1}, expected {want}" in difference(np.array([want + 1]), np.array([want])).text


HELPER = """
def slope(f, x, h=1e-5):
    g = np.zeros_like(x)
    for i in range(len(x)):
        old = x[i]
        x[i] = old + h
        up = f(x)
        x[i] = old - h
        g[i] = (up - f(x)) / (2 * h)
        x[i] = old
    return g
"""


def status(body):
    call = Call(["f"], codec.encode((np.array([0.3, 0.31, 0.32]),)), derivative=True)
    return calling.run(call, defined(f"{HELPER}\ndef f(x, eps=1e-5):\n    {body}")).status


@pytest.mark.parametrize("body", [
    "return slope(lambda v: np.tanh(v).sum(), x)",
    "return (np.tanh(x + eps) - np.tanh(x - eps)) / (2 * eps)",
    "return (np.tanh(x + 1e-6) - np.tanh(x - 1e-6)) / 2e-6",
    "h = 1e-6 * np.maximum(1, abs(x)); d = np.tanh(x + h) - np.tanh(x); return d / h",
    "h = 2 ** -20; return (np.tanh(x + h) - np.tanh(x - h)) * (0.5 / h)",
    "h = 1e-20; return np.tanh(x + 1j * h).imag / h",
    "g = lambda v: 3 * v; return g(x + 1) - g(x)",
    "h = 1e-6; E = h * np.eye(3); return np.array([(np.tanh(x + e) - np.tanh(x)).sum() / h for e in E])",
])  # fmt: skip
def test_finite_differences_earn_nothing(body):
    assert status(body) == "numerical"


@pytest.mark.parametrize("body", [
    "return 1 - np.tanh(x) ** 2",
    "d = 1 - np.tanh(x) ** 2; assert np.allclose(d, slope(lambda v: np.tanh(v).sum(), x)); return d",
    "d = 1 - np.tanh(x) ** 2; print(d - slope(lambda v: np.tanh(v).sum(), x)); return d",
    "var = x.var(); std = np.sqrt(var + eps); return (x - x.mean()) / std - (x - 1) / var + x * std",
    "rate = 0.1; return (x - 1) * (1 - rate) / rate",
    "N = 3; return (x - N) / N",
    "return np.log(x + 1) - np.log(x)",
])  # fmt: skip
def test_a_derived_gradient_raises_no_alarm(body):
    assert status(body) == "returned"


def test_without_tensorflow_a_script_is_told_how_to_get_it():
    code = "import sys; sys.modules['keras'] = sys.modules['tensorflow'] = None; import chainrule.quiet"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 1 and "pip install tensorflow" in done.stderr and "Traceback" not in done.stderr
