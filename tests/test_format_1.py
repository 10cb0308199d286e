"""A term that the first release made opens whole."""

import shutil
import sqlite3

import pytest
from nbgrader.utils import notebook_hash

from autograder.gradebook.receipts import read_receipts
from autograder.gradebook.store import open_book
from autograder.grading.grade_class import grade
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.reports.export import export
from autograder.term.standing import read_standings
from tests.released import unpack
from tests.small_course import add_notebook, configure, hand_in, work
from tests.support import by_id, cell, gradebook, read, write
from tests.term.small import CANVAS, table, zipped


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Zoë is on time, with a TA's mark. Sam is late, nobody knows by how much. Eve has an extension."""
    folder = tmp_path_factory.mktemp("format-1")
    old, course = unpack(folder / "release"), folder / "course"
    add_notebook(course, "hw", "sums", {"double": "return 2 * x", "square": "return x * x"})
    source = read(course / "source/hw/sums.ipynb")
    source["cells"].append(
        cell("Because.", "markdown", "why", solution=True, grade=True, points=2) | {"id": "w"}
    )
    write(course / "source/hw/sums.ipynb", source)
    configure(course, "c.Chainrule.late_percent_per_day = 10")
    old(course, "build")
    old(course, "due", "hw", "2026-02-02 12:00 UTC")
    by_id(answered := work(course, "hw", "sums", square="return x"), "why")["source"] = "It doubles."
    uploads = {
        "mullerzoe_101_5_sums.ipynb": answered,
        "oneilsam_LATE_102_6_sums.ipynb": work(course, "hw", "sums"),
    }
    download = zipped({name: write(folder / "upload", each).read_bytes() for name, each in uploads.items()})
    old(
        course,
        "collect",
        "hw",
        write(folder / "all.zip", download),
        "--roster",
        write(folder / "g.csv", CANVAS),
    )
    old(course, "extend", "hw", "eve", "2d")
    old(course, "grade", "hw")
    with gradebook(course) as book:
        mark = book.find_grade("why", "sums", "hw", "zoe")
        mark.manual_score, mark.needs_manual_grade = 1.5, False
        book.db.commit()
    old(course, "feedback", "hw", "--release")
    old(course, "export", "--output", "before.csv")
    assert (course / ".chainrule/collected/hw/sam.json").exists()
    return course


@pytest.fixture
def course(made, tmp_path):
    return shutil.copytree(made, tmp_path / "course")


def exported(course):
    export(Course.open(course))
    return table(course / "reports/grades.csv")


def test_the_export_is_the_same_before_and_after_grading_again(course):
    before = table(course / "before.csv")
    assert (before["zoe"]["hw"], before["sam"]["hw status"]) == ("5.5", "lateness unknown")
    for _ in range(2):
        now = exported(course)
        assert {who: {key: now[who][key] for key in row} for who, row in before.items()} == before
        assert not grade(Course.open(course), "hw", jobs=1).alerts()


def test_its_records_move_into_the_gradebook_and_nbgraders_tables_stay_as_they_are(course):
    def schema():
        with sqlite3.connect(course / "gradebook.db") as db:
            return db.execute("select sql from sqlite_master where tbl_name not like 'chainrule%'").fetchall()

    before = schema()
    people = read_standings(Course.open(course), "hw")
    assert schema() == before and people["zoe"].release.score == 5.5 and not people["sam"].release
    for name in ("collected", "extensions"):
        shutil.rmtree(course / ".chainrule" / name)
    with open_book(Course.open(course), "hw") as book:
        assert read_receipts(book)["sam"].late
    hand_in(course, "eve", "hw", "sums")
    write(course / "submitted/eve/hw/timestamp.txt", "2026-02-04 11:00 UTC")
    hand_in(course, "zoe", "hw", "sums")
    assert "Waits: zoe" in "\n".join(grade(Course.open(course), "hw", jobs=1).lines())
    scores = {who: row["hw"] or row["hw status"] for who, row in exported(course).items()}
    assert scores == {"zoe": "5.5", "sam": "lateness unknown", "eve": "8"}


def test_pages_that_went_only_through_the_exchange_count_as_released(course):
    (course / "reports/hw-feedback.zip").unlink()
    configure(course, 'c.Exchange.root = "exchange"')
    write(course / "submitted/zoe/hw/submission_secret.txt", "abc")
    key = notebook_hash(secret="abc", notebook_id="sums")
    write(course / "exchange" / Course.open(course).directory.course_id / f"feedback/{key}.html", "")
    people = read_standings(Course.open(course), "hw")
    assert people["zoe"].release.had_feedback and not people["sam"].release


def test_a_copy_without_the_hidden_folder_is_refused(course):
    shutil.rmtree(course / ".chainrule")
    with pytest.raises(Refusal, match="Restore the .chainrule folder"):
        exported(course)
