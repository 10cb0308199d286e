"""A term, through the commands that an instructor, a student and a TA type."""

import csv
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import by_id, gradebook, read, run, solved, write
from tests.term.canvas import TOKEN, Canvas
from tests.term.small import table, zipped

ROSTER = """\
Student,ID,SIS Login ID,Section,A1: kNN (7)
    Points Possible,,,,100.00
"One, Simulated",1,first,Mon,
"Two, Simulated",2,second,Mon,
"Three, Simulated",3,third,Mon,
"""


@pytest.mark.slow
def test_a_term_from_init_to_export(tmp_path):
    course, home, exchange = tmp_path / "course", tmp_path / "home", tmp_path / "exchange"
    exchange.mkdir()
    shared = f"c.Exchange.root = {str(exchange)!r}\nc.Exchange.cache = {str(tmp_path / 'cache')!r}\n"
    write(home / "nbgrader_config.py", f'c.CourseDirectory.course_id = "chainrule"\n{shared}')
    run(tmp_path, "chainrule", "init", course)
    with (course / "nbgrader_config.py").open("a") as config:
        config.write(shared + "c.Chainrule.late_percent_per_day = 10\n")
    run(course, "chainrule", "build", "a1_knn")
    due = datetime.now(UTC) - timedelta(hours=60)
    run(course, "chainrule", "due", "a1_knn", due.isoformat())
    run(course, "nbgrader", "release_assignment", "a1_knn")

    # The first student uses the exchange, three days late, and writes an answer.
    run(home, "nbgrader", "fetch_assignment", "a1_knn")
    work, cells = solved(course), read(home / "a1_knn/knn.ipynb")["cells"]
    graded = [info for cell in cells if (info := cell["metadata"].get("nbgrader", {})).get("grade")]
    question = next(info for info in graded if info["solution"])
    points = sum(info["points"] for info in graded)
    earned = sum(info["points"] for info in graded if not info["solution"]) + 1
    by_id(work, question["grade_id"])["source"] = "My answer."
    write(home / "a1_knn/knn.ipynb", work)
    run(home, "nbgrader", "submit", "a1_knn", "--student", "first")
    roster = write(tmp_path / "Grades.csv", ROSTER)
    assert "first: 2 d 12 h" in run(course, "chainrule", "collect", "a1_knn", "--roster", roster)
    run(course, "chainrule", "extend", "a1_knn", "first", "1d")

    # The second uses Canvas, with a known mistake and an answer that nobody marks.
    nearest = by_id(work, "nearest")
    nearest["source"] = nearest["source"].replace("np.argsort(dists", "np.argsort(-dists")
    entries = {"twosimulated_2_50_knn.ipynb": write(tmp_path / "second.ipynb", work).read_bytes()}
    run(course, "chainrule", "collect", "a1_knn", write(tmp_path / "submissions.zip", zipped(entries)))
    assert "Graded 2 submissions" in run(course, "chainrule", "grade", "a1_knn")

    assert "Nothing was released" in run(course, "nbgrader", "release_feedback", "a1_knn", ok=False)
    with gradebook(course) as book:
        grade = book.find_grade(question["grade_id"], "knn", "a1_knn", "first")
        grade.manual_score, grade.needs_manual_grade = 1, False
        book.find_comment(question["grade_id"], "knn", "a1_knn", "first").manual_comment = "Say why."
        book.db.commit()
    assert "awaiting a TA (1): second" in run(course, "chainrule", "feedback", "a1_knn", "--release")
    run(home, "nbgrader", "fetch_feedback", "a1_knn")
    (fetched,) = (path.read_text() for path in home.glob("a1_knn/feedback/*/knn.html"))
    assert "Say why." in fetched and f"{earned * 0.8:g} / {points:g}" in fetched
    assert "hidden_score" not in fetched and "Model answer" not in fetched

    run(course, "chainrule", "report", "a1_knn")
    assert "<b>50%</b> took the farthest points" in (course / "reports/a1_knn.html").read_text()
    run(course, "chainrule", "export")
    assert {
        key: (row["a1_knn"], row["a1_knn status"])
        for key, row in table(course / "reports/grades.csv").items()
    } == {
        "first": (f"{earned * 0.8:g}", "graded"),
        "second": ("", "awaiting a TA"),
        "third": ("", "not submitted"),
    }
    run(course, "chainrule", "export", "--into", roster, "--scale")
    rows = list(csv.reader((course / "reports/Grades-filled.csv").read_text().splitlines()))
    assert [row[-1] for row in rows[2:]] == [f"{round(earned * 80 / points, 2):g}"]


@pytest.mark.slow
def test_a_term_on_canvas_with_partners_slip_days_and_a_closing_time(term, request):
    canvas = Canvas(points=100)
    request.addfinalizer(canvas.close)
    term.configure(canvas.setting, "c.Chainrule.late_percent_per_day = 10", "c.Chainrule.slip_days = 1")

    def chainrule(*words, ok=True):
        return run(term.root, "chainrule", *words, ok=ok, env={"CANVAS_TOKEN": TOKEN})

    days = {"early": 1, "partner": None, "slips": 4, "evening": 4, "ill": 8, "closed": 8, "absent": None}
    canvas.assignment["due_at"], canvas.late_percent = "2026-02-02T17:00:00Z", 50
    for user, (login, day) in enumerate(days.items(), 101):
        canvas.enrol(user, login, f"Simulated, {login}", "Evening" if login == "evening" else "Day")
        if day:
            work = term.both(why="It is." if login == "early" else None)
            canvas.submit(user, f"2026-02-0{day}T12:00:00Z", work)
    groups = write(term.root / "groups.csv", "Group,Student\nA,early\nA,partner\n")
    canvas.fail(f"stored/{canvas.submissions[105]['attachments'][0]['id']}", 404)
    assert "Not placed: ill's work" in chainrule("collect", "ps1", "--canvas", "--groups", groups, ok=False)
    assert "Collected 1 new" in chainrule("collect", "ps1", "--canvas")
    chainrule("due", "ps1", "--closes", "4d")
    chainrule("due", "ps1", "2026-02-03 17:00 UTC", "--section", "Evening")
    chainrule("extend", "ps1", "--from", write(term.root / "extensions.csv", "Student,Days\nill,6\n"))
    assert "Graded 5 submissions" in chainrule("grade", "ps1")

    assert "awaiting a TA (2): early, partner" in chainrule("export", "--canvas", "--scale", "--dry-run")
    assert not canvas.writes()
    term.mark("early", 4)
    canvas.grade(104, 1)
    assert "--overwrite" in chainrule("export", "--canvas", "--scale", ok=False)
    chainrule("export", "ps1", "--canvas", "--scale", "--overwrite")
    assert canvas.scores() == {
        "early": 100,
        "partner": 100,
        "slips": 72,
        "evening": 80,
        "ill": 80,
        "closed": 0,
    }

    assert "Attached the pages of 6" in chainrule("feedback", "ps1", "--release", "--canvas")
    assert "0 to attach" in chainrule("feedback", "ps1", "--release", "--canvas")
    assert canvas.feedback(101) == canvas.feedback(102)
    assert "Slip days used: 1. Left after this assignment: 0." in canvas.feedback(103)[0]["one-feedback.html"]
    assert [row["slip days left"] for row in term.export().values()] == ["1", "1", "1", "0", "1", "1", "0"]

    # The scores have gone out, so a harsher policy does not lower them unasked.
    term.configure(canvas.setting, "c.Chainrule.late_percent_per_day = 10")
    assert "0 to post" in chainrule("export", "--canvas", "--scale")
    assert not canvas.leaks
