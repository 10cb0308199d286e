"""No route hands out an answer that still earns points. The student's own stands in for it."""

import inspect
import io
import json
import runpy
import shutil
import zipfile
from datetime import UTC, datetime, timedelta

import pytest

from autograder.grading.grade_class import grade
from autograder.handout.bundle import bundle
from autograder.handout.gate import cleared_release
from autograder.model.course import Course
from autograder.term.deadlines.commands import due, extension
from chainrule.own_work import OwnWorkMissing
from tests.small_course import add_notebook, built, configure, edit, hand_in, work
from tests.support import auto_scores, cell, gradebook, run, write

NOW, DAY = datetime.now(UTC).replace(tzinfo=None), timedelta(days=1)
DOUBLE, QUAD = b"return x + x + OFFSET", b"return double(double(x))"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate") / "course"
    add_notebook(folder, "hw2", "first", {"double": DOUBLE.decode()}, "OFFSET = 0")
    add_notebook(folder, "hw10", "core", {"quad": QUAD.decode()}, "from provided import double")
    add_notebook(folder, "hw10", "elective", {"more": "return quad(x) + 1"}, "from provided import quad")
    built(folder, "hw2", "hw10")
    return folder


@pytest.fixture
def course(made, tmp_path):
    folder = shutil.copytree(made, tmp_path / "course")
    configure(
        folder, f"c.Exchange.root = {str(tmp_path / 'exchange')!r}", "c.Chainrule.late_percent_per_day = 10"
    )
    return Course.open(folder)


def provided(course):
    return cleared_release(course, "hw10")[0]["provided.py"]


def test_an_answer_goes_out_only_once_nobody_can_earn_points_by_it(course):
    assert (
        DOUBLE not in provided(course)
        and DOUBLE not in (course.root / "release/hw10/provided.py").read_bytes()
    )
    due(course, "hw2", f"{NOW - DAY} UTC")
    assert DOUBLE not in provided(course)
    due(course, "hw2", f"{NOW - 11 * DAY} UTC")
    assert DOUBLE in provided(course) and QUAD not in provided(course)
    with gradebook(course.root) as book:
        book.add_student("ill")
    extension(course, "hw2", "ill", "30d")
    assert DOUBLE not in provided(course)


def test_bundle_and_the_exchange_go_ahead_without_the_answers(course, tmp_path):
    assert "own notebook" in run(course.root, "chainrule", "bundle", "hw10")
    archive = zipfile.ZipFile(io.BytesIO((course.root / "bundles/hw10.zip").read_bytes()))
    assert DOUBLE not in archive.read("hw10/provided.py")
    assert b"your own other notebooks" in archive.read("hw10/START-HERE.txt")
    assert (course.root / "bundles/hw10.zip").stat().st_size < 500_000
    assert "Handed out early" in run(course.root, "chainrule", "bundle", "hw10", "--early")
    assert DOUBLE in zipfile.ZipFile(course.root / "bundles/hw10.zip").read("hw10/provided.py")

    due(course, "hw2", f"{NOW - 11 * DAY} UTC")
    built(course.root, "hw10")
    due(course, "hw2", f"{NOW + DAY} UTC")
    run(course.root, "nbgrader", "release_assignment", "hw10")
    assert DOUBLE not in (tmp_path / "exchange/chainrule/outbound/hw10/provided.py").read_bytes()


def test_provided_takes_the_students_own_functions_as_last_saved(course, tmp_path):
    bundle(course, "hw10")
    zipfile.ZipFile(course.root / "bundles/hw10.zip").extractall(laptop := tmp_path / "laptop")
    quad = runpy.run_path(str(laptop / "hw10/provided.py"))["quad"]
    assert str(inspect.signature(quad)) == "(x)"
    with pytest.raises(OwnWorkMissing, match="quad comes from your own core.ipynb.*not finished"):
        quad(1)
    core = work(course.root, "hw10", "core", quad="return helper(double(x))")
    core["cells"] += [cell("1 / 0"), cell("def helper(y):\n    return 2 * y")]
    write(laptop / "hw10/core.ipynb", core)
    with pytest.raises(OwnWorkMissing, match="first.ipynb, of hw2. Keep the folder hw2 beside"):
        quad(1)
    write(laptop / "hw2/first.ipynb", work(course.root, "hw2", "first", double="return 3 * x + OFFSET"))
    assert quad(5) == 30
    (laptop / "hw10/first.ipynb").write_text(json.dumps(work(course.root, "hw2", "first")))
    assert quad(5) == 20


def test_grading_uses_the_staffs_versions_but_never_of_the_notebooks_own_answers(course):
    hand_in(course.root, "s", "hw10", "core", quad="from provided import quad\nreturn quad(x)")
    hand_in(course.root, "s", "hw10", "elective")
    write(course.root / "submitted/s/hw10/provided.py", "def quad(x): return 0")
    grade(course, "hw10", jobs=1)
    assert auto_scores(course.root, "hw10") == {"s": {"test_quad": 0, "test_more": 4}}


def test_what_goes_out_is_what_was_built(course):
    due(course, "hw2", f"{NOW - 11 * DAY} UTC")
    edit(course.root / "source/hw2/first.ipynb", "x + x", "2 * x")
    contents, notes = cleared_release(course, "hw10")
    assert DOUBLE in contents["provided.py"] and "has changed since it was built" in notes[-1]
