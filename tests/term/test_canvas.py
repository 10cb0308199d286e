"""Canvas by its API, against the stand-in."""

import logging

import pytest

from autograder.feedback.release import release_to_canvas
from autograder.model import files
from autograder.model.errors import Refusal
from autograder.reports.export import handed_in
from autograder.term.canvas import client
from autograder.term.canvas.scores import export_canvas
from autograder.term.deadlines.commands import extension
from autograder.term.deadlines.lateness import can_earn_points
from autograder.term.standing import read_standings
from tests.term.canvas import TOKEN, Canvas

DUE, EARLY, LATE = "2026-02-02T17:00:00Z", "2026-02-02T10:00:00Z", "2026-02-03T18:00:00Z"
PENALTY = "c.Chainrule.late_percent_per_day = 10"


@pytest.fixture
def canvas(term, monkeypatch):
    monkeypatch.setenv("CANVAS_TOKEN", TOKEN)
    monkeypatch.setattr(client, "WAITS", (0, 0))
    canvas = Canvas()
    canvas.assignment["due_at"] = DUE
    for user, login in enumerate(("zoe", "sam", "eve"), 101):
        canvas.enrol(user, login, f"Simulated, {login.title()}", "Tue" if login == "eve" else "Mon")
    term.configure(canvas.setting)
    yield canvas
    canvas.close()
    assert not canvas.leaks


@pytest.fixture
def graded(term, canvas):
    """Zoe has 16, and Sam, who is over a day late, 10."""
    canvas.submit(101, EARLY, term.both())
    canvas.submit(102, LATE, term.both(body="x"))
    term.collect(canvas=True)
    term.grade()
    return term


def export(term, scale=None, overwrite=False, dry_run=False, refused=False):
    lines = export_canvas(term.course, handed_in(term.course), scale, overwrite, dry_run)
    return said(lines, refused)


def release(term, resend=False, dry_run=False, refused=False):
    return said(release_to_canvas(term.course, "ps1", 1, resend, dry_run), refused)


def said(lines, refused):
    printed = []
    try:
        for line in lines:
            printed.append(line)
    except Refusal as refusal:
        assert refused, (printed, refusal)
        return "\n".join([*printed, str(refusal)])
    assert not refused, printed
    return "\n".join(printed)


def test_collect_brings_the_roster_the_times_and_every_kind_of_override(term, canvas):
    term.configure(canvas.setting, PENALTY)
    for user, login in enumerate(("own", "waived", "text", "none"), 104):
        canvas.enrol(user, login, f"Simulated, {login}")
    canvas.enrol(999, "a1b2", "Student, Test", kind="StudentViewEnrollment")
    canvas.overrides = [
        {"course_section_id": canvas.sections["Tue"], "due_at": "2026-02-03T17:00:00Z"},
        {"student_ids": [104], "due_at": "2026-02-05T17:00:00Z"},
        {"student_ids": [102], "lock_at": "2026-02-09T17:00:00Z"},
    ]
    for user in (101, 102, 103, 104, 105, 999):
        canvas.submit(user, EARLY if user == 101 else LATE, term.both())
    canvas.submissions[105]["late_policy_status"] = "extended"
    canvas.submissions[106] |= {"submitted_at": EARLY, "body": "<p>See my email.</p>"}

    assert "Would enrol 7" in term.collect(canvas=True, dry_run=True)
    assert not read_standings(term.course, "ps1")
    assert "Section Tue: Tue 2026-02-03 12:00 EST" in term.collect(canvas=True)
    term.grade()
    expected = {"zoe": "16", "sam": "12.8", "eve": "14.4", "own": "16", "waived": "16"}
    assert term.scores() == expected | {"text": "could not be graded", "none": "not submitted"}
    assert term.export()["zoe"]["first name"] == "Zoe" and not canvas.writes()

    canvas.requests.clear()
    canvas.overrides.pop(0)
    assert "0 new and 0 changed; 6 unchanged" in term.collect(canvas=True)
    assert not [line for line in canvas.requests if "download" in line]
    extension(term.course, "ps1", "own", "1d")
    assert (term.scores()["eve"], term.scores()["own"]) == ("12.8", "16")


def test_the_same_files_handed_in_again_late_keep_their_time(term, canvas):
    for time in (EARLY, LATE):
        canvas.submit(101, time, term.both())
        term.collect(canvas=True)
    term.collect(canvas=True)
    assert term.submitted("zoe")["timestamp.txt"].startswith(b"2026-02-02 10:00")


def test_an_assignment_closes_when_canvas_takes_nobodys_work(term, canvas):
    canvas.assignment["lock_at"] = LATE
    canvas.overrides = [{"student_ids": [101], "lock_at": None}]
    term.collect(canvas=True)
    assert can_earn_points(term.course, "ps1")
    canvas.overrides.clear()
    term.collect(canvas=True)
    assert not can_earn_points(term.course, "ps1")


def test_throttling_is_waited_out_and_a_failed_download_is_not_a_missing_submission(term, canvas):
    canvas.submit(101, EARLY, term.both())
    canvas.submit(102, EARLY, term.both(body="x"))
    for pattern, status in (("users", 429), ("submissions", 403), ("overrides", 502), ("sections", 0)):
        canvas.fail(pattern, status, times=2)
    canvas.fail(f"stored/{canvas.submissions[102]['attachments'][0]['id']}", 500, times=3)
    assert "Not placed: sam's work" in term.collect(canvas=True)
    assert term.scores() == {"zoe": "not graded yet", "sam": "work not placed", "eve": "not submitted"}
    assert "1 new and 0 changed; 1 unchanged" in term.collect(canvas=True)
    assert term.scores()["sam"] == "not graded yet"


def test_export_posts_once_and_undoes_nobodys_change_unasked(graded, canvas):
    term = graded
    assert "zoe: no grade -> 16" in export(term, dry_run=True)
    assert not canvas.writes() and not read_standings(term.course, "ps1")["zoe"].release
    canvas.grade(102, 3)
    assert "sam: 3 -> 10 would undo a change made in Canvas" in export(term, refused=True)
    assert canvas.scores() == {"zoe": 16, "sam": 3}
    people = read_standings(term.course, "ps1")
    assert (people["zoe"].release.score, people["sam"].release) == (16, None)
    export(term, overwrite=True)
    writes = canvas.writes()
    assert "0 to post" in export(term) and canvas.writes() == writes

    term.mark("zoe", 2)
    term.mark("sam", 2)
    canvas.grade(102, None)
    export(term, refused=True)
    assert canvas.scores() == {"zoe": 18}
    canvas.submissions[102]["excused"] = True
    assert "excused in Canvas: sam" in export(term, overwrite=True)

    term.mark("zoe", 3)
    canvas.submit(101, LATE, term.both(body="x + x"))
    assert "zoe has handed in again" in export(term, overwrite=True, refused=True)
    assert canvas.scores() == {"zoe": 18}


def test_export_resumes_after_a_lost_reply_and_a_failed_job(graded, canvas):
    canvas.assignment["points_possible"] = 100
    assert "out of 100, but ps1 is out of 20" in export(graded, refused=True)
    canvas.fail("POST .*update_grades", 0)
    assert "Run the command again" in export(graded, scale=True, refused=True)
    canvas.refused = {102}
    assert "did not take the scores of sam" in export(graded, scale=True, refused=True)
    canvas.refused = set()
    canvas.fail("progress", 500, times=3, skip=1, after_acting=True)
    export(graded, scale=True, refused=True)
    graded.mark("sam", 1)
    assert "1 to post" in export(graded, scale=True)
    assert canvas.scores() == {"zoe": 80, "sam": 55}


@pytest.mark.parametrize(
    ("ours", "seen"),
    [
        ((), 8),
        (("c.Chainrule.slip_days = 1",), 9),
        ((PENALTY,), 8),
        ((PENALTY, "c.Chainrule.slip_days = 2"), 10),
    ],
)
def test_a_late_student_pays_once_where_canvas_has_a_late_policy_too(graded, canvas, ours, seen):
    canvas.late_percent = 5
    graded.configure(canvas.setting, *ours)
    for _ in range(2):
        export(graded)
        assert canvas.scores() == {"zoe": 16, "sam": seen}
        graded.collect(canvas=True)


@pytest.mark.parametrize("redirects", [True, False])
def test_each_page_is_attached_once_whatever_fails(graded, canvas, redirects):
    canvas.redirects_uploads = redirects
    assert "zoe: one, two" in release(graded, dry_run=True)
    assert not canvas.writes() and not read_standings(graded.course, "ps1")["zoe"].release
    canvas.fail("PUT .*/101", 0, after_acting=True)
    canvas.fail("POST .*/102/comments/files", 500, skip=1)
    canvas.fail("POST /upload", 429)
    assert "Not attached: sam" in release(graded, refused=True)
    assert "pages for 1 to attach" in release(graded)
    assert "pages for 0 to attach" in release(graded)
    for user, name in ((101, "Zoe"), (102, "Sam")):
        (pages,) = canvas.feedback(user)
        assert list(pages) == ["one-feedback.html", "two-feedback.html"]
        assert all(f"{name} Simulated" in page for page in pages.values())
    assert read_standings(graded.course, "ps1")["zoe"].release.had_feedback

    graded.mark("zoe", 2)
    release(graded)
    assert "one-feedback.html" in canvas.feedback(101)[1] and len(canvas.feedback(102)) == 1


def test_a_canvas_group_is_graded_once_and_each_member_gets_the_score_and_the_pages(term, canvas):
    term.configure(canvas.setting, PENALTY)
    canvas.assignment["group_category_id"], canvas.groups = 3, {9: [101, 102]}
    canvas.overrides = [{"group_id": 9, "due_at": "2026-02-03T17:00:00Z"}]
    canvas.submit(102, LATE, term.both(why="It is."))
    term.collect(canvas=True)
    assert len([line for line in canvas.requests if "download" in line]) == 2
    (submitter,) = term.course.students("submitted", "ps1")
    term.grade()
    term.mark(submitter, 4)
    canvas.submissions[102] |= {"entered_score": 5, "grader_id": 1}
    export(term, refused=True)
    assert canvas.scores() == {"sam": 5}
    export(term, overwrite=True)
    release(term)
    assert canvas.scores() == {"zoe": 18, "sam": 18}
    assert canvas.feedback(101) == canvas.feedback(102) != []


def test_the_token_reaches_no_file_log_or_notebook(term, canvas, caplog):
    caplog.set_level(logging.DEBUG)
    reads_it = "2 * x + len(__import__('os').environ.get('CANVAS_TOKEN', ''))"
    canvas.submit(101, EARLY, term.both(body=reads_it))
    printed = term.collect(canvas=True)
    term.grade()
    printed += export(term) + release(term)
    assert canvas.scores() == {"zoe": 16}
    assert TOKEN not in printed + caplog.text
    assert not [name for name, raw in files.read_tree(term.root).items() if TOKEN.encode() in raw]


@pytest.mark.parametrize(
    ("token", "setting", "cause"),
    [
        ("", "", "environment variable CANVAS_TOKEN"),
        ("7~other", "", "does not accept the token"),
        (TOKEN, 'c.Chainrule.canvas_course = "http://canvas.invalid/courses/1"', "address of the course"),
        (TOKEN, 'c.Chainrule.canvas_course += "2"', "has no courses/12"),
        (TOKEN, 'c.Chainrule.canvas_assignments = {"ps1": 5}', r"There are: 'Quiz' \(70\), 'PS 1' \(71\)"),
    ],
)
def test_a_wrong_setup_is_named(term, canvas, monkeypatch, token, setting, cause):
    monkeypatch.setenv("CANVAS_TOKEN", token)
    term.configure(canvas.setting, setting)
    with pytest.raises(Refusal, match=cause):
        term.collect(canvas=True)
