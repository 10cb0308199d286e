"""No route hands out answers to an assignment that is still open."""

import shutil
import zipfile
from datetime import UTC, datetime, timedelta

import pytest
from nbgrader.apps import NbGraderAPI

from autograder.authoring.build import build
from autograder.authoring.provided import provided_source
from autograder.authoring.scaffold import init
from autograder.handout.gate import answers_held, clear_release
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.term.deadlines.due import extend, set_due
from tests.ordinary import answer
from tests.support import ROOT, cell, gradebook, notebook, run, write

NOW, DAY = datetime.now(UTC).replace(tzinfo=None), timedelta(days=1)
SOURCES = {
    "p1": [cell("def helper(): ...", grade_id="helper"), answer("double", "x", "return 2 * x")],
    "p2": [
        cell("from provided import double", grade_id="given"),
        answer("quad", "x", "return 2 * double(x)"),
    ],
    "p3": [cell("from provided import quad", grade_id="given")],
    "p4": [cell("from provided import helper", grade_id="given")],
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate") / "course"
    init(folder, ["none"])
    for name, cells in SOURCES.items():
        write(folder / "source" / name / "work.ipynb", notebook(cells))
        if text := provided_source(folder / "source" / name):
            write(folder / "source" / name / "provided.py", text)
        build(Course.open(folder), name, jobs=1)
    return folder


@pytest.fixture
def course(built, tmp_path):
    folder = shutil.copytree(built, tmp_path / "course")
    with (folder / "nbgrader_config.py").open("a") as config:
        config.write(f"c.Exchange.root = {str(tmp_path / 'exchange')!r}\n")
    return Course.open(folder)


def test_answers_are_traced_through_earlier_assignments(course):
    held = {name: answers_held(course, name) for name in SOURCES}
    assert held == {"p1": [], "p2": ["p1"], "p3": ["p1", "p2"], "p4": []}
    assert "a2_linear" in answers_held(Course.open(ROOT), "a3_backprop")


def test_due_dates_and_extensions_count(course):
    assert "holds answers to p1, which has no due date" in clear_release(course, "p2")[0]
    set_due(course, "p1", NOW - DAY)
    assert clear_release(course, "p2") == []
    with gradebook(course.root) as book:
        book.add_student("late")
    extend(course, "p1", "late", 2 * DAY)
    for name in ("p2", "p3"):
        with pytest.raises(Refusal, match=f"answers to p1, which is open until .* {NOW + DAY:%Y-%m-%d}"):
            clear_release(course, name)
    assert clear_release(course, "p1") == clear_release(course, "p4") == []


def test_a_release_older_than_its_source_is_refused(course):
    write(course.root / "source/p2/work.ipynb", notebook([cell("pass")]))
    with pytest.raises(Refusal, match="older than the source"):
        clear_release(course, "p2")


def test_bundle_refuses_unless_overridden(course):
    set_due(course, "p1", NOW + DAY)
    assert "No zip for p2" in run(course.root, "chainrule", "bundle", ok=False)
    assert sorted(path.stem for path in course.root.glob("bundles/*.zip")) == ["p1", "p4"]
    assert "Handed out early" in run(course.root, "chainrule", "bundle", "p2", "--early")
    assert b"2 * x" in zipfile.ZipFile(course.root / "bundles/p2.zip").read("p2/provided.py")


def test_the_exchange_refuses_unless_overridden(course, tmp_path, monkeypatch):
    set_due(course, "p1", NOW + DAY)
    released = tmp_path / "exchange/chainrule/outbound/p2"
    said = run(course.root, "nbgrader", "release_assignment", "p2", "--force", ok=False)
    monkeypatch.chdir(course.root)
    button = NbGraderAPI(course.directory, config=course.config).release_assignment("p2")
    assert not button["success"] and "open until" in button["log"] and not released.exists()
    with (course.root / "nbgrader_config.py").open("a") as config:
        config.write(said.partition("nbgrader_config.py: ")[2].splitlines()[0])
    run(course.root, "nbgrader", "release_assignment", "p2")
    assert (released / "provided.py").exists()
