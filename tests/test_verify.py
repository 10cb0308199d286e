"""`verify` fails when a test is weakened, unfair or leaky, and `provided.py` holds only what is used."""

import pytest

from autograder.authoring.provided import provided_source
from autograder.authoring.verify import verify
from autograder.model.course import Course
from autograder.model.errors import Refusal
from tests.ordinary import answer
from tests.support import by_id, cell, notebook, read, run, write


def replace(path, old, new):
    assert old in (text := path.read_text())
    path.write_text(text.replace(old, new))


@pytest.mark.slow
def test_the_course_verifies(course):
    assert "a1_knn: 14 exercises, 73 known mistakes, 16 other correct solutions: verified." in run(
        course, "chainrule", "verify"
    )


def test_each_weakness_is_reported(course):
    entries = course / "assignments/a1_knn"
    replace(entries / "classifier.py", '"equal distances",', '"equal distances", hidden=False,')
    replace(entries / "distances.py", "tol=1e-6", "tol=1e-6, hidden=False")
    replace(entries / "distances.py", '"H", "W"), dtype="kind"', '"H", "W"), dtype="exact"')
    with (entries / "classifier.py").open("a") as file:
        file.write('accuracy.mistake("twin", "np.mean", "np.count_nonzero", hint="The same output.")\n')
    source = read(course / "source/a1_knn/knn.ipynb")
    source["cells"].append(
        cell(by_id(source, "nearest")["source"].replace("###", "#").replace(" SOLUTION", ""))
    )
    source["cells"][-1]["id"] = "leak"
    source["cells"][-1]["source"] = source["cells"][-1]["source"].replace("nearest(", "spare(")
    write(course / "source/a1_knn/knn.ipynb", source)
    said = run(course, "chainrule", "verify", "a1_knn", "--quick", ok=False)
    assert "'used an unstable sort', gets full marks" in said
    assert "'took the root of a negative rounding error', gets full marks" in said
    assert "flatten, 'in single precision', loses points" in said
    assert "the mistakes 'counted instead of averaging' and 'twin' give the same output" in said
    assert "knn.ipynb holds the answer to nearest" in said


def test_an_edit_that_no_longer_applies_is_named(course):
    replace(course / "assignments/a1_knn/classifier.py", '"np.mean", "np.sum"', '"np.average", "np.sum"')
    with pytest.raises(Refusal, match="'np.average' occurs 0 times"):
        verify(Course.open(course), "a1_knn")


def test_provided_holds_what_is_used_and_what_that_calls(tmp_path):
    first = [
        cell("import math, os"),
        answer("root", "x", "return math.sqrt(x)"),
        answer("unused", "", "return 0"),
    ]
    second = [cell("from provided import root"), answer("norm", "x, unused", "return root(x * x + unused)")]
    write(tmp_path / "a1/one.ipynb", notebook(first))
    write(tmp_path / "a2/two.ipynb", notebook(second))
    write(tmp_path / "a3/three.ipynb", notebook([cell("from provided import norm")]))
    exec(text := provided_source(tmp_path / "a3"), namespace := {})
    assert namespace["norm"](3, 16) == 5 and "SOLUTION" not in text
    assert {name for name in namespace if name[0] != "_"} == {"math", "root", "norm"}
    write(tmp_path / "a1/one.ipynb", notebook([cell("from provided import norm")]))
    with pytest.raises(Refusal, match="neither an earlier assignment nor"):
        provided_source(tmp_path / "a1")
