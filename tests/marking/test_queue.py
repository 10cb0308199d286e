"""What needs a person: settled on the page, and then shown rightly in the feedback and the report."""

import re
import zipfile

from nbgrader.apps import NbGraderAPI

from autograder.feedback.release import release_feedback
from autograder.feedback.write import write_feedback
from autograder.gradebook.history import read_history
from autograder.gradebook.store import open_book
from autograder.grading.grade_class import grade
from autograder.model import result as results
from autograder.model.course import Course
from autograder.reports.report import report
from autograder.term.deadlines.commands import due
from autograder.term.standing import read_standings
from tests.marking.support import PIXEL, stored, submit
from tests.support import page, write


def regrade():
    grade(Course.open(), "ps", jobs=1, own_code=True)


def standing(student):
    return read_standings(Course.open(), "ps")[student]


def last_reason(student):
    with open_book(Course.open(), "ps") as book:
        return read_history(book, student)[-1].reason


def section(title):
    return report(Course.open(), "ps").read_text().partition(f"<h2>{title}")[2].partition("<h2>")[0]


def test_an_autograded_score_is_overridden_with_a_reason(folder, tas):
    ada, ben = tas
    form, stale = ada.case("bob")[1], ben.case("bob")[1]
    assert "reason" in ada.ask("scores", 400, typed={"test_double": "4,5"}, **form)
    ada.ask("scores", typed={"test_double": "4,5"}, reason="a typo", **form)
    assert stored(folder, "bob", "test_double") == (4.5, False)
    assert last_reason("bob").who == "Ada" and "a typo" in last_reason("bob").why
    assert "Ada gave it 4.5" in ben.ask("scores", 409, typed={"test_double": "1"}, reason="no", **stale)
    ben.ask("scores", typed={"test_double": ""}, reason="no typo", **ben.case("bob")[1])
    assert stored(folder, "bob", "test_double") == (0, False)


def test_an_unreadable_file_is_marked_by_hand(folder, tas):
    ada, path = tas[0], submit(folder, "hal", "My whole answer.")
    path.write_text(path.read_text()[:-400])
    write(path.with_name("scan.pdf"), b"%PDF-1.4 mine")
    regrade()
    assert "cut short" in ada.ask("queue")["html"] and "cut short" in section("Needs a human")
    html, form = ada.case("hal")
    assert "My whole answer." in html
    assert ada.client.get(
        ada.link + re.search(r'href="(file[^"]*)"', html)[1].replace("&amp;", "&")
    ).data.endswith(b"mine")
    assert "no score yet" in ada.ask("scores", 400, action="settle", **form)
    typed = {"test_double": "5", "why": "1", "shape": "0", "sketch": "0"}
    assert ada.ask("scores", action="settle", typed=typed, reason="read by eye", **form)["settled"]
    assert standing("hal").score == 6 and "cut short" not in section("Needs a human")
    write_feedback(Course.open(), "ps", jobs=1)
    shown = page(folder, "hal", "ps", "sums")
    assert "6 / 11" in shown and "cut short" in shown and "by hand" in shown
    assert 'href="#' not in shown and "YOUR ANSWER HERE" not in shown


def test_a_ta_chooses_between_two_notebooks(folder, tas):
    ada = tas[0]
    submit(folder, "bob", "My better answer.", name="sums (1).ipynb")
    regrade()
    assert "different answers" in ada.ask("queue")["html"]
    html, form = ada.case("bob")
    assert "Grade sums (1).ipynb" in html and "My better answer." in html and "Bananas" in html
    assert ada.ask("decide", action="choose", file="sums (1).ipynb", **form)["settled"]
    assert (
        stored(folder, "bob", "test_double") == (6, False) and "My better answer." in ada.open("bob")["html"]
    )
    assert "Bananas" in next((folder / ".chainrule/set-aside").rglob("sums.ipynb")).read_text()


def test_a_held_change_is_accepted_or_declined(folder, tas):
    ada = tas[0]
    for student in ("cat", "dan"):
        ada.open(student)
        ada.save(1)
    release_feedback(Course.open(), "ps", jobs=1)
    submit(folder, "cat", "Zero is not positive and it is not negative either.", body="x * 3")
    submit(folder, "dan", "No idea.", body="x * 3")
    regrade()
    assert ada.ask("queue")["html"].count("A change waits: 7 -&gt; 1") == 2
    form = ada.case("cat")[1]
    assert ada.ask("decide", action="decline", **form)["settled"]
    assert "was settled" in tas[1].ask("decide", 409, action="accept", **form)
    assert ada.ask("decide", action="accept", **ada.case("dan")[1])["settled"]
    assert (standing("cat").score, standing("dan").score, last_reason("dan").who) == (7, 1, "Ada")


def test_a_bad_timestamp_stops_neither_the_formgrader_nor_the_ta(folder, tas):
    write(folder / "submitted/gus/ps/timestamp.txt", "yesterday-ish")
    regrade()
    api = NbGraderAPI(config=Course.open().config)
    assert len(api.get_submissions("ps")) == 7
    assert "timestamp.txt holds" in tas[0].ask("queue")["html"]
    assert tas[0].ask("decide", action="time", time="2026-02-02 16:30", **tas[0].case("gus")[1])["settled"]
    assert f"{standing('gus').marks.timestamp}" == "2026-02-02 16:30:00"


def test_the_formgraders_release_button_says_what_happened(folder):
    (folder / "exchange").mkdir()
    api = NbGraderAPI(config=Course.open().config)
    refusals = {"awaiting": api.release_feedback("ps", "ann"), "nothing to": api.autograde("ps", "nobody")}
    for cause, refused in refusals.items():
        assert not refused["success"] and cause in refused["log"] and "Traceback" not in str(refused)
    released = api.release_feedback("ps", "gus")
    assert released["success"] and "to upload to an LMS" in released["log"]
    assert zipfile.ZipFile(folder / "reports/ps-feedback.zip").namelist() == ["gus/sums-feedback.html"]


def test_the_report_names_and_links_everyone_who_needs_it(folder):
    write(folder / "submitted/hal/ps/sums.ipynb", (folder / "release/ps/sums.ipynb").read_bytes())
    regrade()
    for student, tests in [("ann", ["a", "b", "c"]), ("bob", ["a"]), ("cat", ["d"])]:
        stored_results = results.load(graded := folder / "autograded" / student / "ps")
        stored_results["sums"].mistakes = {f"test_{test}": ["wrapped round"] for test in tests}
        results.save(graded, stored_results)
    due(Course.open(), "ps", "2026-02-02 12:00")
    write(submit(folder, "i #1", "Late.").with_name("timestamp.txt"), "2026-02-03 12:00:00 UTC")
    assert re.findall(r"<b>(\d+)%</b> wrapped round", section("Most common mistakes")) == ["38"]
    assert re.findall(r">(\w+)</a>", section("Handed in with nothing attempted")) == ["hal"]
    assert '<a href="../submitted/i%20%231/ps">' in (late := section("Late")) and "1 d late" in late


def test_feedback_shows_figures_hints_and_their_formulas(folder):
    write_feedback(Course.open(), "ps", ["gus"], jobs=1)
    shown = page(folder, "gus", "ps", "sums")
    hint = re.search(r"(?s)<details><summary>Hint.*?</details>", shown)[0]
    assert hint.count("<math") == 2 and "$" not in hint
    assert re.search(rf'<img src="data:image/png;base64,{re.escape(PIXEL)}" alt="A figure"', shown)
