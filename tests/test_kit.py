"""What a student reads from `check`."""

import gzip
import json
import subprocess
import sys

import numpy as np
import pytest

from chainrule import Checker, calling, cases, codec
from chainrule.cases import Call, Case, Outcome, Recording, Status
from chainrule.checker import CheckError
from chainrule.compare import difference
from chainrule.judge import assess, judge
from tests.support import by_id, plan_for, solved, write

WANT = np.array([[1.0, 2.0, 4.0], [8.0, 3.0, 5.0]])


@pytest.fixture
def said(built_course, monkeypatch, capsys, tmp_path):
    """Define functions as a notebook would, check one, and return what is printed."""
    monkeypatch.chdir(built_course / "release/a1_knn")

    def check_source(source, name):
        (path := tmp_path / "cell.py").write_text(source)
        exec(compile(source, str(path), "exec"), namespace := {"np": np})
        check_source.check, check_source.function = Checker("knn", namespace), namespace[name]
        check_source.check(namespace[name])
        return capsys.readouterr().out

    return check_source


def test_a_trap_is_named_with_a_harmless_way_to_try_it(said):
    source = "def l2_one_loop(A, B):\n    return np.array([np.linalg.norm(B - a, axis=1) for a in A])"
    first, failure, _, cause, retry = said(source, "l2_one_loop").splitlines()
    assert first == "l2_one_loop: 3 of 4 cases pass: 2.25 of 3 points"
    assert failure.startswith("  uint8 pixels: dists[0, 0] is ")
    assert cause.startswith("    Likely cause: ") and "uint8" in cause
    assert retry == '    To try it:    check.rerun(l2_one_loop, "uint8 pixels")'
    A, B = said.check.inputs(said.function, "uint8 pixels")
    assert (A.shape, B.dtype, A.flags.writeable) == ((3, 12), np.uint8, True)
    trial = said.check.rerun(said.function, "uint8 pixels")
    assert np.array_equal(trial.inputs["A"], A) and np.array_equal(trial.result, said.function(A, B))
    assert np.allclose(trial.expected, said.function(1.0 * A, 1.0 * B))
    with pytest.raises(CheckError, match='There are: "ordinary points"'):
        said.check.inputs(said.function, "other")


def test_a_release_in_format_1_opens_and_one_too_new_says_so(tmp_path, monkeypatch, capsys):
    call = {"functions": ["f"], "inputs": codec.encode((2,)), "probe": "", "meter": "", "numpy_only": True}
    case = {"name": "two", "call": call, "want": 4, "mistakes": {"tripled": ["value", 6]}}
    old = {"name": "f", "functions": ["f"], "points": 1, "cases": [case], "hints": {"tripled": "Twice."}}
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "checks/old.bin", gzip.compress(codec.encode([old])))
    Checker("old", namespace := {"f": lambda x: 3 * x})(namespace["f"])
    assert "Likely cause: Twice." in capsys.readouterr().out
    write(tmp_path / "checks/new.bin", gzip.compress(codec.encode([{"format": cases.FORMAT + 1}])))
    with pytest.raises(CheckError, match="needs a newer chainrule kit"):
        Checker("new", namespace)(namespace["f"])


@pytest.mark.parametrize("body, expected", [
    ("raise NotImplementedError()", "accuracy: not attempted\n"),
    ("return np.mean(a == b)", "accuracy: passes\n"),
    ("a[:] = a == b; return a.mean()", "passes"),
    ("np.mean(a == b)", "Is a `return` missing?"),
    ("return a[100]", "at line 2: return a[100]"),
    ("return len", "not made of arrays"),
    ("return np.mean([x == y for x, y in zip(a, b)])", "values right; a loop halves this: 0.5 of 1 point"),
    ("raise NotImplementedError()\n    return np.mean(a == b)", "Line 2, `raise NotImplementedError()`"),
    ("return np.mean(list(map(np.equal, a, b)))", "Python loops over N"),
    ("return np.mean(np.vectorize(lambda x, y: x == y)(a, b))", "Python loops over N"),
    ("return sum(np.sum(a[i:i + 16] == b[i:i + 16]) for i in range(0, len(a), 16)) / len(a)", ": passes"),
    ("from sklearn.metrics import accuracy_score as s; return s(a, b)", "scikit-learn does the work"),
    ("from scipy.special import cbrt; return np.mean(cbrt(a) == cbrt(b))", "SciPy does the work"),
    ("import scipy.special; return np.mean(a == b)", "passes"),
])  # fmt: skip
def test_diagnoses(said, body, expected):
    assert expected in said(f"def accuracy(a, b):\n    {body}", "accuracy")


def test_tolerance_follows_the_largest_value_and_the_precision():
    assert difference(WANT + 7e-8, WANT) is None and difference(WANT + 9e-8, WANT)
    assert difference((WANT + 7e-4).astype("f4"), WANT) is None and difference(
        (WANT + 9e-4).astype("f4"), WANT
    )
    assert difference(np.array([10**9 + 1]), np.array([10**9]))


def test_a_challenge_gives_a_share_for_each_band_and_always_its_accuracy():
    want = {"labels": np.arange(10), "bands": [0.5, 0.8]}
    case = Case("unseen", Call(["f"], codec.encode(())), want=want, judge="chainrule.probes:accuracy_bands")
    verdicts = [
        judge(Recording("f", ["f"], 6, [case]), [Outcome(Status.RETURNED, np.arange(10).clip(max=right - 1))])
        for right in (4, 5, 9)
    ]
    assert [verdict.credit for verdict in verdicts] == [0, 0.5, 1]
    assert str(verdicts[1]).startswith("f: earns part of the credit: 3 of 6 points\n  unseen: accuracy 50.0%")
    assert str(verdicts[2]) == "f: passes\n  accuracy 90.0%; the top band starts at 80.0%"


def test_an_input_changed_in_place_fails_only_where_the_exercise_says_so():
    def double(rng, x):
        x *= 2 + 0 * rng.random()
        return x

    inputs = codec.encode((np.random.default_rng(0), np.ones(2)))
    for keeps, text in ((False, ""), (True, "the input `x` was changed in place")):
        case = Case("c", Call(["f"], inputs, keeps_inputs=keeps), ["rng", "x"], want=np.full(2, 2.0))
        assert assess(case, calling.run(case.call, {"f": double})).text == text


def test_missing_checks_say_what_to_do(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CheckError, match="Keep the notebook in the folder that it came in"):
        Checker("knn", {})(print)


@pytest.mark.parametrize("module", ["chainrule", "chainrule.data", "autograder.cli"])
def test_nothing_heavy_is_imported_at_the_start(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert module in loaded and not loaded & {"nbgrader", "tensorflow", "keras", "matplotlib"}
    assert ("autograder" in loaded) == module.startswith("autograder")


def test_an_exercise_that_waits_for_another_notebook_says_so_once(said):
    head = "from chainrule.own_work import from_own_notebook\n"
    source = f"{head}@from_own_notebook('a0', 'first', 'provided.py')\ndef same(a, b): ...\n"
    first, note = said(f"{source}def accuracy(a, b):\n    return same(a, b)", "accuracy").splitlines()
    assert first == "accuracy: needs same, which is not attempted" and "your own first.ipynb" in note


def test_grading_gives_the_diagnosis_that_check_does(said, built_course):
    from autograder.engine.grade_submission import grade_submission
    from autograder.model.course import Course
    from autograder.model.submission import Submission

    source = "def accuracy(a, b):\n    return np.sum(a == b) // len(a)"
    by_id(work := solved(built_course), "accuracy")["source"] = source
    submission = Submission("s", {"knn.ipynb": json.dumps(work).encode()}, only=["accuracy"])
    graded = grade_submission(plan_for(Course.open(built_course), "a1_knn"), submission)
    cause = "Likely cause: On line 2, `np.sum(a == b) // len(a)` drops the fraction"
    assert cause in said(source, "accuracy") and cause in graded.reports["knn"]["test_accuracy"].text
    assert graded.results["knn"].mistakes == {"test_accuracy": ["used integers for floats"]}
