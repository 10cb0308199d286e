from datetime import datetime, timedelta

import pytest

from autograder.feedback.write import write_feedback
from autograder.gradebook.store import open_book
from autograder.model.errors import Refusal
from autograder.term.deadlines.commands import due, extension
from autograder.term.deadlines.dates import read_time
from autograder.term.deadlines.due import Deadline
from tests.support import gradebook, page
from tests.term.small import CANVAS

POLICY = ("c.Chainrule.late_percent_per_day = 10", "c.Chainrule.late_grace_minutes = 15")


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("2026-02-03 17:00", "2026-02-03 22:00"),
        ("2026-07-03 17:00", "2026-07-03 21:00"),
        ("2026-02-03 17:00 Europe/Paris", "2026-02-03 16:00"),
        ("2026-02-03 17:00 -0800", "2026-02-04 01:00"),
        ("2026-02-03 17:00 UTC+2", "2026-02-03 15:00"),
        ("2026-02-03T17:00Z", "2026-02-03 17:00"),
        ("Feb 3, 2026 at 5pm EST", "2026-02-03 22:00"),
        ("Tuesday, 3 February 2026, 12:05 AM", "2026-02-03 05:05"),
        ("13/02/2026 17:00", "2026-02-13 22:00"),
        ("3-Feb-26 5:00 PM", "2026-02-03 22:00"),
        ("2/13/26 17:00", "2026-02-13 22:00"),
        ("20260203T1700Z", "2026-02-03 17:00"),
        ("2026-02-03", "2026-02-04 04:59:59"),
        ("2026-02-03 23:59", "2026-02-04 04:59:59"),
    ],
)
def test_dates_as_people_write_them(text, utc):
    assert read_time(text, "America/New_York", due=True) == datetime.fromisoformat(utc)


@pytest.mark.parametrize(
    ("text", "zone", "cause"),
    [
        ("03/02/2026 17:00", "UTC", "more than one date"),
        ("Feb 3 17:00", "UTC", "more than one date"),
        ("2026-02-03 17:00 IST", "UTC", "ambiguous"),
        ("2026-02-03 17:00", "", "has no time zone"),
        ("2026-02-03 17:00 Europe/Pariss", "", "not a time zone"),
        ("Feb 2026", "UTC", "more than one date"),
        ("Monday 17:00", "UTC", "more than one date"),
        ("0226-02-03", "UTC", "cannot be right"),
        ("soon", "UTC", "not a date"),
    ],
)
def test_no_date_is_guessed(text, zone, cause):
    with pytest.raises(Refusal, match=cause):
        read_time(text, zone)


@pytest.mark.parametrize(
    ("text", "due", "utc"),
    [
        ("Dec 3 at 9:14am", "2025-12-01", "2025-12-03 14:14"),
        ("Jan 2 at 5pm", "2025-12-20", "2026-01-02 22:00"),
        ("Dec 30 by 11:58pm", "2026-01-05", "2025-12-31 04:58"),
        ("3 Dec at 21:14", "2025-12-01", "2025-12-04 02:14"),
        ("Dec 3, 2023 at 9:14am", "2025-12-01", "2023-12-03 14:14"),
    ],
)
def test_a_time_as_canvas_shows_it_is_near_the_due_date(text, due, utc):
    assert read_time(text, "America/New_York", near=datetime.fromisoformat(due)) == datetime.fromisoformat(
        utc
    )


def hand_in(term, **times):
    due(term.course, "ps1", "2026-02-02 12:00 UTC")
    for student, time in times.items():
        term.submit(
            student, f"2026-{time}:00.000000 UTC", term.both(why="It is." if student == "wrote" else None)
        )
    term.collect()


def test_each_day_begun_after_the_grace_costs_its_share_of_marks_by_hand_too(term):
    term.configure(*POLICY)
    hand_in(
        term,
        grace="02-02 12:15",
        one="02-02 12:16",
        full="02-03 12:15",
        wrote="02-03 12:16",
        month="03-02 12:00",
    )
    term.grade()
    assert term.scores() == {
        "grace": "16",
        "one": "14.4",
        "full": "14.4",
        "wrote": "awaiting a TA",
        "month": "0",
    }
    term.mark("wrote", 4)
    row = term.export()["wrote"]
    assert (row["ps1"], row["ps1 penalty"], row["ps1 lateness"]) == ("16", "4", "1 d 16 min late")
    write_feedback(term.course, "ps1", jobs=1)
    shown = " ".join(page(term.root, "wrote", "ps1", "one").split())
    assert "8 / 10" in shown and "That costs 20%: 2 of the 10 points" in shown
    with gradebook(term.root) as book:
        assert book.find_submission("ps1", "wrote").late_submission_penalty == 4
    term.configure()
    assert term.scores()["wrote"] == "20"


def last_due(term):
    with open_book(term.course, "ps1") as book:
        deadline = Deadline(book)
    return max(map(deadline.of, deadline.extensions), default=deadline.due)


def test_an_extension_counts_whether_given_before_or_after_the_work(term):
    term.configure(*POLICY)
    assert last_due(term) is None
    term.collect(roster=CANVAS)
    due(term.course, "ps1", "2026-02-02 12:00 UTC")
    extension(term.course, "ps1", "zoe", "3d")
    assert last_due(term) == datetime(2026, 2, 5, 12)
    with gradebook(term.root) as book:
        assert not book.assignment_submissions("ps1")

    hand_in(term, zoe="02-05 11:00", sam="02-05 11:00")
    term.grade()
    with gradebook(term.root) as book:
        assert book.find_submission("ps1", "zoe").extension == timedelta(3)
        assert book.find_submission("ps1", "sam").late_submission_penalty == pytest.approx(4.8)
    extension(term.course, "ps1", "sam", "2026-02-04 07:00")
    extension(term.course, "ps1", "zoe", "0")
    assert term.scores() == {"zoe": "11.2", "sam": "14.4", "eve": "not submitted"}
    assert last_due(term) == datetime(2026, 2, 4, 12)
    with pytest.raises(Refusal, match="no student 'zeo'"):
        extension(term.course, "ps1", "zeo", "1d")


def test_nbgraders_own_plugin_and_extensions_still_work(term):
    term.configure('c.LateSubmissionPlugin.penalty_method = "zero"')
    hand_in(term, early="02-01 12:00", wrote="02-02 12:01", excused="02-02 13:00")
    term.grade()
    term.mark("wrote", 4)
    with gradebook(term.root) as book:
        book.grant_extension("ps1", "excused", hours=2)
    assert term.scores() == {"early": "16", "wrote": "0", "excused": "16"}


def test_late_on_canvas_has_no_score_until_its_time_is_known(term):
    due(term.course, "ps1", "2026-02-02 12:00")
    download = term.both("müllerzoë_101_1_") | term.both("oneilsam_LATE_102_2_")
    term.collect(download, CANVAS)
    term.grade()
    assert term.scores()["sam"] == "16"
    term.configure(*POLICY)
    assert term.scores() == {"zoe": "16", "sam": "lateness unknown", "eve": "not submitted"}

    assert "headed Submitted at" in term.collect(download)
    timed = (
        CANVAS.replace("Current Score", "Submitted at").replace("90.00", "").replace("60.00", "Feb 4 at 9am")
    )
    term.collect(download, timed)
    assert term.scores()["sam"] == "not graded yet"
    term.grade()
    term.collect(download, CANVAS)
    assert term.scores()["sam"] == "12.8"

    term.collect(term.both("oneilsam_LATE_102_3_", body="x + x"))
    term.grade()
    assert term.scores()["sam"] == "lateness unknown"
