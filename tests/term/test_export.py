import csv
import io
import random
from datetime import UTC, datetime, timedelta

import pytest

from autograder.feedback.release import release_feedback
from autograder.model.errors import Refusal
from autograder.reports.lms_export import fill
from autograder.reports.report import report
from autograder.term.lms.roster import Roster
from tests.support import write
from tests.term.small import CANVAS, MOODLE

ZOE, SAM = "Zoë Müller_11_assignsubmission_file/", "Sam O'Neil_12_assignsubmission_file/"


@pytest.fixture
def canvas(term):
    """Zoë has 18.5, Sam awaits a TA, and Eve handed in nothing."""
    term.collect(term.both("z_101_1_", why="It is.") | term.both("s_102_2_", why="It is."), CANVAS)
    term.grade()
    term.mark("zoe", 2.5)
    return term


def filled(term, content, *arguments, **options):
    path, output = write(term.root / "lms.csv", content), term.root / "out.csv"
    fill(term.course, path, *arguments, output=output, **options)
    return output.read_bytes()


def resaved(text, encoding="utf-8", change=str, above="", **dialect):
    writer = csv.writer(out := io.StringIO(), **dialect)
    writer.writerows([change(cell) for cell in row] for row in csv.reader(io.StringIO(text)))
    return (above + out.getvalue()).encode(encoding)


def test_only_an_earned_zero_is_written_as_zero(canvas):
    wrong = {"wrong_1_1_one.ipynb": canvas.work(body="x")}
    canvas.collect(wrong | {"cut_2_2_one.ipynb": canvas.work()[:200]})
    canvas.grade()
    canvas.collect(canvas.both("new_3_3_"))
    assert canvas.scores() == {
        "zoe": "18.5",
        "wrong": "0",
        "sam": "awaiting a TA",
        "eve": "not submitted",
        "cut": "could not be graded",
        "new": "not graded yet",
    }
    rows = canvas.export()
    columns = ("ps1/one/double", "ps1/one/why", "ps1/two/twice")
    assert tuple(rows["zoe"])[-3:] == columns
    got = {
        student: [rows[student][column] for column in columns] for student in ("zoe", "sam", "wrong", "cut")
    }
    assert got == {
        "zoe": ["6", "2.5", "10"],
        "sam": ["6", "", "10"],
        "wrong": ["0", "0", ""],
        "cut": [""] * 3,
    }
    assert (rows["eve"]["last name"], rows["zoe"]["first name"]) == ("'=1+1", "Zoë")

    canvas.collect(canvas.both("z_101_9_", body="x"))
    assert canvas.scores()["zoe"] == "not graded yet"


def test_canvas_gets_only_the_cells_that_we_fill_however_the_file_was_saved(canvas):
    expected = (
        "Student,ID,SIS User ID,SIS Login ID,Section,PS 1 (71)\r\n    Points Possible,,,,,20.00\r\n"
        '"Müller, Zoë",101,0071,zoe,"Mon, 9:00",18.5\r\n'
    )
    assert filled(canvas, CANVAS) == expected.encode()
    for form in (
        {"encoding": "utf-8-sig", "quoting": csv.QUOTE_ALL},
        {"encoding": "cp1252", "delimiter": ";", "change": lambda cell: cell.replace(".", ",")},
        {"encoding": "utf-16", "delimiter": "\t"},
        {"change": str.upper, "above": "Grades, spring\r\n\r\n"},
        {"lineterminator": "\r", "change": lambda cell: cell.replace("Tue", "星期二")},
    ):
        assert filled(canvas, resaved(CANVAS, **form)).decode().lower() == expected.lower()
        assert Roster(canvas.root / "lms.csv").people[0].name.lower() == "zoë müller"


def test_into_never_guesses_a_column_or_a_scale(canvas):
    other = CANVAS.replace("PS 1 (71)", "Homework (71)")
    with pytest.raises(Refusal, match=r"no column for ps1.*'Homework \(71\)'"):
        filled(canvas, other)
    assert b",18.5\r" in filled(canvas, other, title="homework")
    with pytest.raises(Refusal, match=r"'ps1 \(70\)' and 'PS 1 \(71\)'"):
        filled(canvas, CANVAS.replace("Quiz", "ps1"))
    hundred = CANVAS.replace("20.00", "100.00")
    with pytest.raises(Refusal, match="out of 100, but ps1 is out of 20"):
        filled(canvas, hundred)
    assert b",92.5\r" in filled(canvas, hundred, scale=True)
    assert b",18.5\r" in filled(canvas, hundred, scale=False)
    excused = CANVAS.replace("4.50,,", "4.50,EX,")
    assert b"zoe" not in filled(canvas, excused)


def test_into_moodles_worksheet_and_gradebook(term):
    term.collect(term.both(ZOE) | term.both(SAM, body="x"), MOODLE)
    term.grade()
    expected = MOODLE.replace('grading",,', 'grading",16,').replace('late",,', 'late",10,')
    assert filled(term, MOODLE) == expected.encode()
    assert filled(term, MOODLE + "Total,,,,,60\n") == f"{expected}Total,,,,,60\n".encode()
    with pytest.raises(Refusal, match="not the worksheet of ps1"):
        filled(term, MOODLE.replace("Participant 1", "Participant 5"), "ps1")
    book = "First name,Last name,Email address,Assignment: PS1 (Real)\nSam,O'Neil,SAM@example.edu,-\n"
    with pytest.raises(Refusal, match="does not say what .* is out of.*--out-of"):
        filled(term, book)
    assert filled(term, book, out_of=100) == book.replace(",-", ",50").encode()
    assert filled(term, book, scale=False) == book.replace(",-", ",10").encode()
    form = {"encoding": "cp1252", "delimiter": ";", "change": lambda cell: cell.replace(".00", ",00")}
    assert filled(term, resaved(MOODLE, **form)) == resaved(expected, **form)

    # Moodle skips a row that is over a minute older than its grade, which uploading feedback makes.
    release_feedback(term.course, "ps1", jobs=1)
    uploaded = datetime.now(UTC)
    rows = list(csv.DictReader(io.StringIO(filled(term, MOODLE).decode())))
    for row in rows[:2]:
        assert datetime.fromisoformat(row["Last modified (grade)"]) + timedelta(minutes=1) > uploaded
    assert [row["Grade"] for row in rows] == ["16", "10", ""]
    assert rows[2]["Last modified (grade)"] == "-" and "Feedback comments" not in rows[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Nom,Note\nA,1\n", "no header"),
        (b"PK\x03\x04\x14\x00", "save it as CSV"),
        (CANVAS.replace("102", "101"), "line 5: 101 is also the id on line 4"),
        (CANVAS.replace("102", "1.02E+02"), "line 5: '1.02E\\+02' is not a Canvas id"),
        (CANVAS.replace("sam,Tue", "sam,Tue,Wed"), "line 5: there are more cells"),
    ],
)
def test_a_roster_that_is_not_clear_is_refused(tmp_path, content, cause):
    with pytest.raises(Refusal, match=cause):
        Roster(write(tmp_path / "roster.csv", content))


def test_putting_a_cell_leaves_every_other_cell(tmp_path):
    rng = random.Random(0)
    for _ in range(100):
        separator, at = rng.choice(",;\t"), rng.randrange(1, 4)
        row = ["ada", *("x" + "".join(rng.choices('a",;\t\né ', k=rng.randrange(5))) for _ in range(3))]
        csv.writer(out := io.StringIO(), delimiter=separator).writerows([["Username", "a", "b", "c"], row])
        sheet = Roster(write(tmp_path / "roster.csv", out.getvalue())).sheet
        sheet.put(sheet.rows[0], at, "1,5")
        row[at] = "1,5"
        assert list(csv.reader(io.StringIO(sheet.content().decode()), delimiter=separator))[1] == row


def test_the_report_names_who_needs_what_and_keeps_names_as_text(canvas):
    roster = CANVAS.replace("O'Neil", "<script>O'Neil")
    canvas.collect({"s_102_5_one.ipynb": canvas.work()[:200]}, roster)
    canvas.grade()
    text = report(canvas.course, "ps1").read_text()
    needs, missing = text.partition("Needs a human")[2].split("<h2>Not submitted")
    assert (
        "&lt;script&gt;O" in needs
        and "one.ipynb" in needs
        and "Eve" in missing
        and "Zoë" not in needs + missing
    )
    assert "<script" not in text and "://" not in text
    assert "1 of 3 students · median 92%" in text
