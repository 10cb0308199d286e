import zipfile

from nbgrader.apps import NbGraderAPI
from nbgrader.utils import notebook_hash

from autograder.feedback.release import release_feedback
from autograder.term.standing import read_standings
from tests.support import write
from tests.term.small import MOODLE, zipped

TIME = "2026-02-02 10:00:00.000000 UTC"


def test_on_canvas_each_upload_gets_back_one_file_with_its_own_id(term):
    apart = {"a_LATE_1_7_one-1.ipynb": term.work(), "a_LATE_1_8_two.ipynb": term.work("two")}
    term.collect(apart | {"b_2_9_work.zip": zipped(term.both()), "c_3_5_one.ipynb": term.work()})
    term.grade()
    release_feedback(term.course, "ps1", jobs=1)
    with zipfile.ZipFile(term.root / "reports/ps1-feedback.zip") as archive:
        assert sorted(archive.namelist()) == [
            "a_LATE_1_7_one-feedback.html",
            "a_LATE_1_8_two-feedback.html",
            "b_2_9_feedback.zip",
            "c_3_5_one-two-feedback.html",
        ]
        assert len(zipfile.ZipFile(archive.open("b_2_9_feedback.zip")).namelist()) == 2


def test_the_zip_is_named_for_the_lms_and_lacks_those_that_await_marks(term):
    done, waiting = "Zoë Müller_11_assignsubmission_file/", "Sam O'Neil_12_assignsubmission_file/"
    back = "Zoë Müller_11_assignsubmission_file_/"
    term.collect(term.both(done) | term.both(waiting, why="It is."), MOODLE)
    term.grade()
    assert "Held back, awaiting a TA (1): sam" in release_feedback(term.course, "ps1", jobs=1).lines()[0]
    with zipfile.ZipFile(term.root / "reports/ps1-feedback.zip") as archive:
        assert sorted(archive.namelist()) == [f"{back}one-feedback.html", f"{back}two-feedback.html"]
        assert "Zoë Müller" in archive.read(f"{back}one-feedback.html").decode()


def test_the_formgraders_button_releases_only_our_final_pages(term):
    term.configure(f"c.Exchange.root = {str(term.root / 'exchange')!r}")
    term.submit("done", TIME, {"one (1).ipynb": term.work(body="x"), "two.ipynb": term.work("two")})
    term.submit("waiting", TIME, term.both(why="It is."))
    term.collect()
    term.grade()
    for student in ("done", "waiting"):
        for name in ("one", "stale"):
            write(term.root / f"feedback/{student}/ps1/{name}.html", "assert double(4321) == 8642")
    api = NbGraderAPI(term.course.directory, config=term.course.config)

    refused = api.release_feedback("ps1", "waiting")
    assert not refused["success"] and "awaiting a TA" in refused["log"]
    assert api.release_feedback("ps1")["success"]
    pages = {path.stem: path.read_text() for path in (term.root / "exchange/chainrule/feedback").iterdir()}
    names = ("one", "one (1)", "two")
    assert pages.keys() == {notebook_hash(secret=f"done {TIME}", notebook_id=name) for name in names}
    assert not any("4321" in page for page in pages.values())


def test_only_pages_that_changed_go_out_again_and_no_zip_is_lost(term):
    term.submit("a", TIME, term.both())
    term.submit("b", TIME, term.both())
    term.collect()
    term.grade()

    def release(**options):
        return "\n".join(release_feedback(term.course, "ps1", jobs=1, **options).lines())

    def zips():
        return {path.name: len(zipfile.ZipFile(path).namelist()) for path in term.root.glob("reports/*.zip")}

    assert "Would release 2" in release(dry_run=True)
    assert not zips() and not read_standings(term.course, "ps1")["a"].release
    assert "Released 2 through the exchange" in release()
    assert "Released 0 through the exchange" in release() and zips() == {"ps1-feedback.zip": 4}
    term.mark("a", 1)
    assert "Released 1 through the exchange" in release()
    names = zipfile.ZipFile(term.root / "reports/ps1-feedback.zip").namelist()
    assert "a/one-feedback.html" in names and all(name.startswith("a/") for name in names)
    release(resend=True)
    assert zips() == {"ps1-feedback-1.zip": 4, "ps1-feedback-2.zip": len(names), "ps1-feedback.zip": 4}
