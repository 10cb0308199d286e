"""What instructors and students of ordinary nbgrader courses do, beyond a function and an `assert`."""

import io
import json
import zipfile
from datetime import datetime

import pytest

from autograder.engine.grade_submission import grade_submission
from autograder.feedback.write import write_feedback
from autograder.grading.grade_class import grade
from autograder.model.course import Course
from autograder.model.submission import Submission, read_folder
from tests import ordinary
from tests.ordinary import answer, filled, hand_in, make_course
from tests.support import by_id, cell, gradebook, page, plan_for, write

SECRET = "### BEGIN HIDDEN TESTS\nassert double(4) == 8, 'expected ' + str(7000 + 351)\n### END HIDDEN TESTS"
# An instructor's cells, and a test of them that stock nbgrader passes.
IDIOMS = {
    "history": (["1 + 1", "6 * 7"], "assert (_, __, _i, In[-2]) == (42, 2, '6 * 7', '6 * 7')"),
    "outputs": (["6 * 9"], "assert Out[max(Out)] == 54"),
    "source": (["def seven():\n    return 7"], "import inspect\nassert '7' in inspect.getsource(seven)"),
    "mock": (
        ["def ask():\n    print(input())"],
        "import contextlib, io, unittest.mock as m\n"
        "with m.patch('builtins.input', lambda: 'a'), contextlib.redirect_stdout(io.StringIO()) as out:\n"
        "    ask()\nassert out.getvalue() == 'a\\n'",
    ),
    "patched": (["import math\nmath.erf = len"], "assert math.erf('ab') == 2"),
    "captured": (["%%capture out\nprint(3)"], "assert out.stdout == '3\\n'"),
    "module": (["%%writefile made.py\nONE = 1"], "from made import *\nassert ONE == 1"),
    "folder": (["%%writefile data/far.py\nONE = 1"], "%cd data\nimport far\n%cd .."),
    "error shown": ([], "assert abs(double(1.0) - 2) < 1e-9\nnp.abs(np.float64(double(1.0)) - 2)"),
    "timed": ([], f"%%time\n{SECRET}"),
}
CELLS = [
    cell("import numpy as np\ndef check_sign(x): ...", grade_id="imports"),
    cell("---", "markdown"),
    answer("double", "x", "return 2 * x"),
    ordinary.tested("double", "assert double(2) == 4", 1),
    cell("---", "markdown"),
    answer("check_sign", "x", "return x > 0"),
    ordinary.tested("check_sign", "assert check_sign(1)", 1),
    cell("total = None\n### BEGIN SOLUTION\ntotal = 6\n### END SOLUTION", grade_id="total", solution=True),
    ordinary.tested("total", "assert total == 6", 1),
    cell("n = 0\nfor i in range(3):\n    pass\nn += 1", grade_id="indent", solution=True),
    ordinary.tested("indent", "assert n in (1, 3)\nn / 3", 1),
    cell("Why?", "markdown"),
    cell("Because.", "markdown", "why", solution=True, grade=True, points=1),
    cell(
        "Plot it.\n=== BEGIN MARK SCHEME ===\nAxes: 1\n=== END MARK SCHEME ===",
        "markdown",
        "plot",
        task=True,
        points=1,
    ),
    *(
        each
        for name, (cells, test) in IDIOMS.items()
        for each in (*map(cell, cells), ordinary.tested(name.replace(" ", "_"), test, 1))
    ),
    ordinary.tested("unclear", "np.float64(double(0.4))", 1),
    cell(""),
]
DOUBLE = "def double(x):\n    return 2 * x"


@pytest.fixture(scope="module")
def ps(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("habits"), CELLS)


@pytest.fixture(scope="module")
def graded(ps):
    course = Course.open(ps)
    plan = plan_for(course, "ps")

    def grade_files(files):
        files = files if "cells" not in files else {"sums.ipynb": files}
        raw = {name: json.dumps(f).encode() if isinstance(f, dict) else f for name, f in files.items()}
        done = grade_submission(plan, Submission("s", raw))
        return done.results["sums"], done.notebooks["sums"].decode()

    return grade_files


def beside(nb, grade_id, *cells, offset=1):
    at = nb["cells"].index(by_id(nb, grade_id)) + offset
    nb["cells"][at:at] = cells
    return nb


@pytest.mark.parametrize("idiom", [*IDIOMS, "check_sign"])
def test_an_instructors_idiom_works(ps, graded, idiom):
    assert graded(filled(ps))[0].scores[f"test_{idiom.replace(' ', '_')}"] == 1


def test_a_number_that_may_or_may_not_be_the_score_goes_to_a_ta(ps, graded):
    result = graded(filled(ps))[0]
    assert result.scores["test_unclear"] is None and "0.8 for the instructor's" in result.unscored[0]


def test_a_stub_left_in_an_answer_is_named(ps, graded):
    stub = "def double(x):\n    raise NotImplementedError()\n    return 2 * x"
    assert "still reaches" in graded(filled(ps, double=stub))[1]
    assert "still reaches" not in graded(filled(ps, double=""))[1]


def test_a_photo_handed_in_beside_the_notebook_is_shown(ps):
    why = '![a](scan.PNG) <img src="./scan.PNG" width=9> ![b](../scan.PNG) <img src="//127.0.0.1/a.png">'
    hand_in(ps, "photo", filled(ps, why=why))
    hand_in(ps, "photo", b"picture", "scan.PNG")
    grade(course := Course.open(ps), "ps", ["photo"], jobs=1)
    write_feedback(course, "ps", ["photo"], jobs=1)
    shown = page(ps, "photo", "ps", "sums")
    assert shown.count("<img") == shown.count("base64,cGljdHVyZQ==") == 2 and "Axes: 1" not in shown


def test_a_notebook_without_cell_ids_needs_no_repair(ps, graded):
    for each in (nb := filled(ps))["cells"]:
        del each["id"]
    assert graded(nb)[0].repairs == []


def test_a_hidden_test_under_a_magic_stays_hidden(ps, graded):
    result, autograded = graded(filled(ps, double="def double(x):\n    return x + 2"))
    assert result.scores["test_timed"] == 0 and "7351" not in autograded


def test_the_mark_scheme_is_shown_to_staff_alone(ps, graded):
    cells = json.loads(graded(filled(ps))[1])["cells"]
    assert [c["metadata"]["chainrule"]["role"] for c in cells if "Axes: 1" in c["source"]] == ["staff"]


def test_a_timed_answer_may_print_to_stderr(ps, graded):
    source = "%%time\nimport sys\ndef double(x):\n    print(x, file=sys.stderr)\n    return 2 * x"
    assert graded(filled(ps, double=source))[0].scores["test_double"] == 1


def test_a_change_of_indentation_is_an_answer(ps, graded):
    nb = filled(ps, indent="n = 0\nfor i in range(3):\n    pass\n    n += 1")
    assert graded(nb)[0].scores["test_indent"] == 1


def test_a_stub_that_the_student_cleared_does_not_replace_their_work(ps, graded):
    nb = filled(ps, total="", double="")
    beside(nb, "imports", cell("total = 6\ndouble = lambda x: 2 * x"))
    scores = graded(nb)[0].scores
    assert (scores["test_total"], scores["test_double"]) == (1, 1)


def test_a_later_scratch_cell_does_not_replace_an_answer(ps, graded):
    nb = filled(ps, double="double = lambda x: 2 * x")
    nb["cells"].append(cell("def double(x):\n    return 0"))
    result = graded(nb)[0]
    assert (result.scores["test_double"], result.repairs) == (1, [])


def test_a_star_import_in_a_locked_cell_counts(ps, graded):
    nb = filled(ps, double="def double(x):\n    return mul(2, x)")
    by_id(nb, "imports")["source"] += "\nfrom operator import *"
    assert graded(nb)[0].scores["test_double"] == 1


def test_a_notebook_may_run_another(ps, graded):
    helpers = filled(ps) | {"cells": [cell(DOUBLE) | {"id": "own"}]}
    files = {"sums.ipynb": filled(ps, double="%run helpers.ipynb"), "helpers.ipynb": helpers}
    result = graded(files)[0]
    assert (result.file, result.scores["test_double"]) == ("sums.ipynb", 1)


def test_a_module_zipped_with_the_notebook_counts(ps, graded, tmp_path):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("sums.ipynb", json.dumps(filled(ps, double="from mine import double")))
        archive.writestr("mine.py", DOUBLE)
    assert graded({"ps.zip": packed.getvalue()})[0].scores["test_double"] == 1
    with zipfile.ZipFile(packed, "a") as archive:
        archive.writestr(f"{tmp_path}/outside", "")
        archive.writestr(f"{'../' * 9}{tmp_path}/outside", "")
    assert graded({"ps.zip": packed.getvalue()})[0].status == "unreadable"
    assert not (tmp_path / "outside").exists()


def test_what_editors_leave_behind_is_no_second_version(ps, graded, tmp_path):
    write(tmp_path / "sums (1).ipynb", filled(ps))
    for name in (".virtual_documents/sums.ipynb", "sums.ipynb:Zone.Identifier", "sums.ipynb - Colab.pdf"):
        write(tmp_path / name, "not JSON")
    result = graded(read_folder(tmp_path, "s", []).files)[0]
    assert (result.scores["test_double"], result.review) == (1, [])


def test_a_damaged_final_version_beside_a_draft_goes_to_a_ta(ps, graded):
    result = graded({"sums.ipynb": filled(ps), "sums_final.ipynb": json.dumps(filled(ps)).encode()[:900]})[0]
    assert "sums_final.ipynb is cut short" in "".join(result.doubts)


@pytest.mark.parametrize("cells", [[cell(""), cell("It is so.", "markdown")], [cell("# It is so.")]])
def test_words_below_an_untouched_written_answer_are_no_zero(ps, graded, cells):
    assert graded(beside(filled(ps), "why", *cells))[0].scores["why"] is None


def test_a_mark_is_for_all_the_work_behind_an_answer(ps, graded):
    def answers(factor="2", more="And so.", scratch="1", module=b""):
        nb = filled(ps, double="def double(x):\n    return FACTOR * x", why="Because.")
        beside(nb, "imports", cell(f"FACTOR = {factor}"), cell(f"unused = {scratch}"))
        beside(nb, "why", cell(more, "markdown"))
        return graded({"sums.ipynb": nb, "mine.py": module})[0].answers

    def changed(**edits):
        return {name for name, digest in answers(**edits).items() if digest != first[name]} - {"plot"}

    first = answers()
    assert changed(factor="3") >= {"test_double"} and not changed(factor="3") & {"test_total", "why"}
    assert changed(more="Or not.") == {"why"}
    assert changed(scratch="2") == changed(module=b"unused = 1") == set()


@pytest.mark.parametrize(
    ("text", "hour"),
    [("2030-01-02 14:00:00.0 UTC", 14), ("2030-01-02 2:00 PM", 14), ("2030-01-02 14:00:00 +0100", 13)]
    + [
        ("2030-01-02 14:00:00 America/New_York", 19),
        ("2030-01-02 15:00:00.000 CET", 14),
        ("01/02/2030 14:00", None),
    ],
)
def test_a_timestamp_is_read_rightly_or_flagged(ps, text, hour):
    hand_in(ps, student := f"s{len(text)}", filled(ps))
    hand_in(ps, student, text, "timestamp.txt")
    summary = grade(Course.open(ps), "ps", [student], jobs=1)
    with gradebook(ps) as book:
        assert book.find_submission("ps", student).timestamp == (hour and datetime(2030, 1, 2, hour))
    assert any("timestamp.txt" in doubt for doubt in summary.doubts) == (hour is None)
