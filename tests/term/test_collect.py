import contextlib
import random

import pytest

from autograder.model import files
from autograder.model.errors import Refusal
from autograder.term.collect import archive
from autograder.term.collect.command import collect
from autograder.term.deadlines.commands import due
from autograder.term.lms.file_names import read_canvas, read_moodle
from tests.support import gradebook, write
from tests.term.small import CANVAS, MOODLE, zipped

ZOE, SAM = "Zoë Müller_11_assignsubmission_file/", "Sam O'Neil_12_assignsubmission_file_/"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("müllerzoë_101_5001_knn.ipynb", ("101", "knn.ipynb", False)),
        ("oneilsam_LATE_102_5002_hw_1_2_final.ipynb", ("102", "hw_1_2_final.ipynb", True)),
        ("de_la_cruz2_103_5003_LATE_1_2_x.ipynb", ("103", "LATE_1_2_x.ipynb", False)),
        ("submissions/oneilsam_102_text.html", ("102", "text.html", False)),
        ("_104_5004_knn.ipynb", ("104", "knn.ipynb", False)),
        ("Ana de Sá_7_assignsubmission_file/hw_1_2_/knn.ipynb", ("7", "hw_1_2_/knn.ipynb", None)),
        ("all/Ana de Sá_7_assignsubmission_file_/knn.ipynb", ("7", "knn.ipynb", None)),
        ("Ana de Sá_7_assignsubmission_file_knn.ipynb", ("7", "knn.ipynb", None)),
        ("LATE_anon_Xy3ab_5005_2026_1_knn.ipynb", None),
        ("notes.txt", None),
    ],
)
def test_entries_are_read_as_the_lms_names_them(name, expected):
    named = read_moodle(name) or read_canvas(name)
    assert (named and (named.key, named.file, named.late)) == expected


def test_a_canvas_download_with_everything_in_it(term):
    one, two = term.work(), term.work("two")
    inner = {"one.ipynb": one, "__MACOSX/._one.ipynb": "x", "more.zip": zipped({"two.ipynb": two})}
    data = zipped({"table.csv": "1,2"})
    said = term.collect(
        {
            "submissions.zip": zipped(
                {
                    "müllerzoë_101_1_work.zip": zipped(inner | {"timestamp.txt": "2001-01-01"}),
                    "müllerzoë_101_2_data.zip": data,
                    "oneilsam_102_3_one.ipynb": term.work(body="x"),
                    "oneilsam_LATE_102_4_one-1.ipynb": one,
                    "leftsince_200_5_one.ipynb": one,
                    "notes.txt": "",
                    "studenttest_999_6_one.ipynb": one,
                }
            ),
            "__MACOSX/._submissions.zip": "x",
        },
        CANVAS,
    )
    assert term.submitted("zoe") == {"one.ipynb": one, "two.ipynb": two, "data.zip": data}
    assert term.submitted("sam")["one.ipynb"] == term.submitted("leftsince")["one.ipynb"] == one
    assert "Not placed: notes.txt" in said and "MACOSX" not in said
    assert "leftsince (200) is not in the roster" in said and "sam: marked late" in said
    with gradebook(term.root) as book:
        listed = {s.id: (s.first_name, s.last_name, s.lms_user_id) for s in book.students}
    assert listed.keys() == {"zoe", "sam", "eve", "leftsince"}
    assert (listed["zoe"], listed["eve"]) == (("Zoë", "Müller", "101"), ("Eve", "=1+1", "103"))


def test_a_moodle_download_takes_its_times_from_the_worksheet(term):
    due(term.course, "ps1", "2026-02-02 17:00")
    group = {"Group A_13_assignsubmission_file/one.ipynb": term.work()}
    said = term.collect(term.both(ZOE) | term.both(SAM) | group, MOODLE)
    assert term.submitted("zoe@example.edu")["timestamp.txt"] == b"2026-02-02 21:00:00.000000 UTC"
    assert "sam@example.edu: 1 d 1 h late" in said and "zoe@example.edu:" not in said
    assert "Not placed: Group A_13" in said and not term.submitted("sam2@example.edu")
    due(term.course, "ps1", "2026-03-02 17:00")
    assert "late in Moodle, but on time here" in term.collect(term.both(SAM), MOODLE)


@pytest.mark.parametrize(("prefix", "roster"), [("müllerzoë_101_1_", CANVAS), (ZOE, MOODLE)])
def test_a_roster_given_later_makes_no_second_student(term, prefix, roster):
    term.collect(term.both(prefix))
    (student,) = term.course.students("submitted", "ps1")
    term.collect(term.both(prefix), roster)
    assert term.course.students("submitted", "ps1") == [student]
    with gradebook(term.root) as book:
        assert [s.id for s in book.students if s.last_name == "Müller"] == [student]


def test_letters_that_a_spreadsheet_lost_do_not_lose_the_student(term):
    roster = MOODLE.replace("Zoë Müller", "Thị Nguyễn").encode("cp1252", errors="replace")
    assert "Not placed" not in term.collect(term.both("Thị Nguyễn_11_assignsubmission_file/"), roster)
    assert term.submitted("zoe@example.edu")["one.ipynb"] == term.work()
    assert term.export()["zoe@example.edu"]["last name"] == "Nguyễn"


@pytest.mark.parametrize("name", ["./one.ipynb", "work\\one.ipynb"])
def test_a_zip_reads_the_same_whether_collected_or_put_in_place(term, name):
    term.collect({"a_1_1_w.zip": zipped({name: term.work()})})
    write(term.root / "submitted/b/ps1/w.zip", zipped({name: term.work()}))
    term.grade()
    assert term.scores() == {"a": "6", "b": "6"}


def test_work_that_is_not_placed_never_reads_as_not_submitted(term):
    lost, stray = term.work(body="x"), {"sample.ipynb": term.work(body="0")}
    assert "Not placed: one.ipynb" in term.collect(term.both("z_101_1_") | {"one.ipynb": lost}, CANVAS)
    assert "1 left by an earlier" in term.collect(term.both("z_101_1_"))
    assert term.scores() == {"zoe": "not graded yet", "sam": "work not placed", "eve": "work not placed"}
    assert "Not placed" not in term.collect({"s_102_2_one.ipynb": lost})
    assert term.scores()["eve"] == "not submitted"
    term.collect(term.both("z_101_1_") | stray)
    term.collect(ignore_unplaced=True)
    assert "Not placed" not in term.collect(term.both("z_101_1_") | stray)
    assert term.scores()["eve"] == "not submitted"


def test_namesakes_are_kept_apart(term):
    term.collect({SAM + "one.ipynb": "a", SAM.replace("12", "13") + "one.ipynb": "b"})
    students = term.course.students("submitted", "ps1")
    assert [term.submitted(each)["one.ipynb"] for each in students] == [b"a", b"b"]


def test_collecting_again_loses_neither_work_nor_lateness(term):
    first, mended = term.both("oneilsam_LATE_102_1_", body="x"), term.work()
    term.collect(first, CANVAS)
    write(term.root / "submitted/sam/ps1/fixed-by-a-ta.txt", "kept")
    assert "0 new and 0 changed; 1 unchanged" in term.collect(first)
    assert "sam: marked late" in term.collect(term.both("oneilsam_102_1_", body="x"))
    before = term.submitted("sam")
    assert "fixed-by-a-ta.txt" in before

    said = term.collect({"oneilsam_102_9_one-1.ipynb": mended})
    assert "lacks two.ipynb" in said and "sam: marked late" in said
    assert term.submitted("sam") == {"one.ipynb": mended, "two.ipynb": term.work("two")}
    assert files.read_tree(term.root / ".chainrule/replaced/ps1/sam/1") == before

    assert "a later submission is already collected" in term.collect(first)
    assert term.submitted("sam")["one.ipynb"] == mended
    term.collect(first, force=True)
    assert term.submitted("sam")["one.ipynb"] == term.work(body="x")


def test_new_files_with_an_old_worksheet_do_not_pass_as_on_time(term):
    term.collect(term.both(ZOE, body="x"), MOODLE)
    assert "Bring the roster up to date" in term.collect(term.both(ZOE), MOODLE)
    assert term.scores()["zoe@example.edu"] == "work not placed"
    term.collect(term.both(ZOE), MOODLE.replace("Monday, 2 February", "Friday, 6 February"))
    assert term.submitted("zoe@example.edu") == term.both() | {
        "timestamp.txt": b"2026-02-06 21:00:00.000000 UTC"
    }
    assert term.scores()["zoe@example.edu"] == "not graded yet"


def test_the_latest_submission_wins_in_whatever_order_downloads_come(term):
    rng = random.Random(0)
    for key in range(1, 9):
        order = rng.choices(range(1, 5), k=4)
        for n in order:
            term.collect(term.both(f"s{key}_{key}_{n}_", body=f"{n} * x"))
        assert term.submitted(f"s{key}") == term.both(body=f"{max(order)} * x")


def test_a_swap_that_was_killed_is_mended(term):
    term.collect(term.both("a_1_1_", body="x"))
    (term.root / "submitted/a/ps1").rename(term.root / "submitted/a/.ps1.old")
    term.collect({"a_1_2_one.ipynb": term.work()})
    assert term.submitted("a") == term.both()


def test_the_exchange_gives_the_latest_in_utc_and_follows_no_link(term):
    term.configure('c.Exchange.timezone = "America/New_York"')
    term.submit("a [b]", "2026-02-02 10:00:00.000000 EST", term.both(body="x"))
    latest = term.submit("a [b]", "2026-02-02 11:00:00.000000 EST", term.both())
    (latest / "stolen.ipynb").symlink_to(term.root / "source/ps1/one.ipynb")
    term.submit("c", "2026-02-02 11:00:00.000000 +04", term.both())
    term.submit("d", "whenever", term.both())
    said = term.collect()
    got = term.submitted("a [b]")
    assert (got["one.ipynb"], got["timestamp.txt"]) == (term.work(), b"2026-02-02 16:00:00.000000 UTC")
    assert term.submitted("c")["timestamp.txt"] == b"2026-02-02 07:00:00.000000 UTC"
    assert "stolen.ipynb" not in got and "'whenever' is not a date" in said
    assert "2 unchanged" in term.collect()


@pytest.mark.parametrize("name", ["../a_1_1_x.ipynb", "/a_1_1_x.ipynb", ZOE + "..\\..\\x", "C:\\a_1_1_x"])
def test_a_path_that_escapes_is_refused_before_anything_is_written(term, name):
    with pytest.raises(Refusal, match="points outside"):
        term.collect(term.both("b_2_2_") | {name: "x"})
    assert not (term.root / "submitted").exists()


def test_one_students_bad_zip_does_not_stop_the_class(term, monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 1 << 20)
    said = term.collect(
        term.both("good_1_1_")
        | {"out_2_2_w.zip": zipped({"../../x.ipynb": "x"}), "cut_3_3_w.zip": zipped(term.both())[:99]}
        | {"bomb_4_4_w.zip": zipped({"x.ipynb": bytes(2 << 20)}), "big_5_5_one.ipynb": bytes(2 << 20)}
    )
    assert term.submitted("good") == term.both()
    assert [list(term.submitted(each)) for each in ("out", "cut", "bomb")] == [["w.zip"]] * 3
    assert all(
        text in said for text in ("points outside", "not a whole zip", "1 MB, unpacked", "all of big's")
    )
    term.grade()
    assert term.scores()["big"] == "could not be graded"


def test_downloads_that_cannot_be_used_are_refused(term, monkeypatch):
    with pytest.raises(Refusal, match="is named as Canvas or Moodle"):
        term.collect({"one.ipynb": "x"})
    with pytest.raises(Refusal, match="lists nobody in"):
        term.collect(term.both(ZOE), CANVAS)
    with pytest.raises(Refusal, match="There is no exchange"):
        term.collect()
    monkeypatch.setattr(archive, "LARGEST_DOWNLOAD", 1 << 20)
    with pytest.raises(Refusal, match="past the limit"):
        term.collect({"a_1_1_one.ipynb": bytes(2 << 20)})


def test_any_damage_to_a_download_gives_a_refusal_or_whole_files(term):
    whole, rng = zipped({"a_1_1_one.ipynb": term.work()}), random.Random(0)
    for _ in range(40):
        damaged = bytearray(whole)
        damaged[-rng.randrange(1, 120)] = rng.randrange(256)
        with contextlib.suppress(Refusal):
            collect(term.course, "ps1", write(term.root / "d.zip", bytes(damaged)), force=True)
        assert set(term.submitted("a").values()) <= {term.work()}
