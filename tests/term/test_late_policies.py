"""Slip days, closing times, sections, and extensions from a file."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from autograder.authoring.build import build
from autograder.feedback.write import write_feedback
from autograder.grading.grade_class import grade
from autograder.model import files
from autograder.model.errors import Refusal
from autograder.reports.lms_export import fill
from autograder.term.deadlines.commands import due, extension, extensions_from
from autograder.term.deadlines.due import read_deadline
from autograder.term.deadlines.lateness import can_earn_points
from tests.support import page, write
from tests.term.small import CANVAS

PENALTY, SLIP = "c.Chainrule.late_percent_per_day = 10", "c.Chainrule.slip_days = 3"
DUE = datetime(2026, 2, 2, 12)


def hand_in(term, assignment, start, **hours):
    for student, late in hours.items():
        stamp = {"timestamp.txt": f"{start + timedelta(hours=late)} UTC".encode()}
        files.write_tree(term.root / "submitted" / student / assignment, term.both() | stamp)
    grade(term.course, assignment, jobs=1, own_code=True)


def test_slip_days_are_spent_in_the_order_of_due_dates_up_to_the_cap(term):
    term.configure(PENALTY, SLIP, "c.Chainrule.slip_days_per_assignment = 2")
    shutil.copytree(term.root / "source/ps1", term.root / "source/ps2")
    build(term.course, "ps2", jobs=1)
    earlier = DUE - timedelta(14)
    due(term.course, "ps1", f"{DUE} UTC")
    due(term.course, "ps2", f"{earlier} UTC")
    hand_in(term, "ps1", DUE, zoe=30, sam=1)
    assert term.scores() == {"zoe": "16", "sam": "16"}
    hand_in(term, "ps2", earlier, zoe=50, sam=-1)
    columns = ("ps2", "ps2 slip days", "ps1", "ps1 slip days", "slip days left")
    assert {student: [row[each] for each in columns] for student, row in term.export().items()} == {
        "zoe": ["14.4", "2", "14.4", "1", "0"],
        "sam": ["16", "0", "16", "1", "2"],
    }
    write_feedback(term.course, "ps1", jobs=1)
    assert "Slip days used: 1. Left after this assignment: 2." in page(term.root, "sam", "ps1", "one")
    extension(term.course, "ps2", "zoe", "2d")
    assert (term.scores()["zoe"], term.export()["zoe"]["slip days left"]) == ("16", "0")

    # Canvas would take an empty cell for a grade to clear, so Eve, who has one score, gets a file apart.
    hand_in(term, "ps1", DUE, eve=1)
    fill(term.course, write(term.root / "g.csv", CANVAS.replace("Quiz", "ps2").replace("5.00", "20")))
    first, second = ((term.root / f"reports/g-filled{end}.csv").read_text() for end in ("", "-2"))
    assert "sam,Tue,16,16" in first and "eve" not in first
    assert second.endswith("eve,Tue,16\n") and "ps2" not in second

    # While it is unknown what Eve spent on ps2, so is her penalty on ps1.
    term.collect(term.both("e_LATE_103_1_"), CANVAS, assignment="ps2")
    assert (term.scores()["eve"], term.export()["eve"]["slip days left"]) == ("lateness unknown", "")


def test_work_after_the_closing_time_earns_nothing_unless_its_due_date_is_later(term):
    term.configure(SLIP)
    assert "closes Tue 2026-02-03 07:00 EST" in due(term.course, "ps1", f"{DUE} UTC", closes="1d")[0]
    hand_in(term, "ps1", DUE, before=23, after=25, extended=40)
    extension(term.course, "ps1", "extended", "2d")
    assert term.scores() == {"before": "16", "after": "0", "extended": "16"}
    row = term.export()["after"]
    assert (row["ps1 lateness"], row["slip days left"]) == ("1 d 1 h late, after the closing time", "3")
    with pytest.raises(Refusal, match="before the due date"):
        due(term.course, "ps1", closes="2026-02-01")
    due(term.course, "ps1", closes="none")
    assert term.scores()["after"] == "16"


def test_a_section_has_its_own_date_and_an_extension_counts_from_it(term):
    term.configure(PENALTY)
    term.collect(roster=CANVAS.replace("eve,Tue", 'eve,"TUE and Wed"'))
    due(term.course, "ps1", f"{DUE} UTC")
    due(term.course, "ps1", "2026-02-03 12:00 UTC", section="tue")
    due(term.course, "ps1", "2026-02-04 12:00 UTC", section="Wed")
    hand_in(term, "ps1", DUE, zoe=47, sam=47, eve=47)
    assert term.scores() == {"zoe": "12.8", "sam": "14.4", "eve": "16"}
    assert "due Wed 2026-02-04" in extension(term.course, "ps1", "sam", "1d")
    due(term.course, "ps1", "none", section="Wed")
    assert term.scores() == {"zoe": "12.8", "sam": "16", "eve": "14.4"}
    with pytest.raises(Refusal, match="no section 'Thu'. There are: 'Mon, 9:00'"):
        due(term.course, "ps1", "2026-02-05", section="Thu")


@pytest.mark.parametrize(
    "content",
    [
        "student,extension\nzoe,36h\nsam,2026-02-04 07:00\neve,\n",
        "Extensions\n\nID;Name;Days\n101;x;1,5\n102;y;2\nTotal;;3,5\n",
        "Assignment,Username,Hours\nPS 1,ZOE,36\nps1,sam,48\nps1,sam,48\n",
    ],
)
def test_extensions_from_a_file(term, content):
    term.collect(roster=CANVAS)
    due(term.course, "ps1", f"{DUE} UTC")
    with pytest.raises(Refusal, match="line 3: There is no student 'zeo'"):
        extensions_from(term.course, "ps1", write(term.root / "e.csv", "student,days\neve,1\nzeo,1\n"))
    extensions_from(term.course, "ps1", write(term.root / "e.csv", content))
    assert read_deadline(term.course, "ps1").extensions == {"zoe": timedelta(1.5), "sam": timedelta(2)}


@pytest.mark.parametrize(
    ("days_ago", "settings", "closes", "extended", "is_open"),
    [
        (None, [PENALTY], "", "", True),
        (100, [], "", "", True),
        (1, [], "12h", "", False),
        (1, [], "12h", "2d", True),
        (8.5, [PENALTY], "", "", True),
        (9.5, [PENALTY], "", "", False),
        (9.5, [PENALTY], "", "1d", True),
        (11.5, [PENALTY, SLIP], "", "", True),
        (12.5, [PENALTY, SLIP], "", "", False),
        (0.5, ['c.LateSubmissionPlugin.penalty_method = "zero"'], "", "", False),
        (0.5, ['c.LateSubmissionPlugin.penalty_method = "zero"', SLIP], "", "", True),
    ],
)
def test_whether_anyone_can_still_earn_points(term, days_ago, settings, closes, extended, is_open):
    term.configure(*settings)
    if days_ago:
        due(term.course, "ps1", (datetime.now(UTC) - timedelta(days_ago)).isoformat(), closes)
    if extended:
        term.collect(roster=CANVAS)
        extension(term.course, "ps1", "zoe", extended)
    assert can_earn_points(term.course, "ps1") is is_open
