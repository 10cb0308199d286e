"""Does each command's time per student stay flat as the class grows? Run `python -m benchmarks.term`.

Each class hands in simulated a1_knn submissions, as Canvas's download and through the tests' stand-in for
its API. A sample is really graded, and its results are recorded for the rest, since grading is timed
elsewhere. The commands run in this process, so that start-up cannot hide their growth.
"""

import contextlib
import csv
import io
import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from time import perf_counter

from autograder.authoring.build import build
from autograder.authoring.scaffold import init
from autograder.authoring.simulate import simulate
from autograder.cli import app
from autograder.gradebook.holds import Basis
from autograder.gradebook.ledger import write_results
from autograder.gradebook.store import open_book
from autograder.gradebook.tables import GRADE
from autograder.grading.grade_class import grade
from autograder.model import files
from autograder.model import result as stored
from autograder.model.course import Course
from autograder.model.submission import read_submission
from autograder.term.deadlines.commands import due
from autograder.term.penalties import settle_lateness
from tests.term.canvas import TOKEN, Canvas

ASSIGNMENT, SAMPLE, DUE = "a1_knn", 20, datetime(2026, 2, 2, 17)
Sample = list[tuple[bytes, Path]]  # a notebook, and its folder under autograded/
Times = dict[str, tuple[float, float]]  # by command, the seconds on the clock and of CPU


def make_course(folder: Path) -> Sample:
    """Leave a built course with no students in `folder`, and return graded submissions to it."""
    init(folder, [ASSIGNMENT])
    with (folder / "nbgrader_config.py").open("a") as config:
        config.write('c.Chainrule.timezone = "UTC"\nc.Chainrule.late_percent_per_day = 10\n')
        config.write("c.Chainrule.slip_days = 3\n")
    build(Course.open(folder), ASSIGNMENT)
    due(Course.open(folder), ASSIGNMENT, f"{DUE} UTC")
    course = Course.open(shutil.copytree(folder, folder.with_name("sample")))
    students = simulate(course, ASSIGNMENT, SAMPLE)
    grade(course, ASSIGNMENT, own_code=True)
    return [
        (
            (course.path("submitted", ASSIGNMENT, student) / "knn.ipynb").read_bytes(),
            course.path("autograded", ASSIGNMENT, student),
        )
        for student in students
    ]


def handed_in(number: int) -> datetime:
    return DUE + timedelta(hours=number % 50 * 3 - 60)


def make_download(folder: Path, sample: Sample, size: int) -> tuple[Path, Path]:
    download, roster = folder / f"{size}.zip", folder / f"{size}.csv"
    with (
        zipfile.ZipFile(download, "w", zipfile.ZIP_DEFLATED) as archive,
        roster.open("w", newline="") as file,
    ):
        rows = csv.writer(file)
        rows.writerow(["Student", "ID", "SIS Login ID", "Section", "Submitted at", f"{ASSIGNMENT} (1)"])
        rows.writerow(["Points Possible", "", "", "", "", 100])
        for n in range(1, size + 1):
            rows.writerow([f"{n}, Simulated", n, f"simulated-{n}", f"S{n % 5}", handed_in(n), ""])
            archive.writestr(
                f"simulated_{'LATE_' * (handed_in(n) > DUE)}{n}_{n}_knn.ipynb", sample[n % SAMPLE][0]
            )
    return download, roster


def make_canvas(sample: Sample, size: int) -> Canvas:
    canvas = Canvas(ASSIGNMENT, points=100, page_size=100)
    canvas.assignment["due_at"], canvas.late_percent = f"{DUE.isoformat()}Z", 5
    for n in range(1, size + 1):
        canvas.enrol(n, f"simulated-{n}", f"{n}, Simulated", f"S{n % 5}")
        canvas.submit(n, f"{handed_in(n).isoformat()}Z", {"knn.ipynb": sample[n % SAMPLE][0]})
    canvas.overrides = [{"student_ids": [n], "due_at": f"{handed_in(n)}Z"} for n in range(1, size, 20)]
    return canvas


def record(course: Course, sample: Sample) -> None:
    with open_book(course, ASSIGNMENT) as book:
        for student in course.students("submitted", ASSIGNMENT):
            n, graded = int(student.rpartition("-")[2]), course.path("autograded", ASSIGNMENT, student)
            shutil.copytree(sample[n % SAMPLE][1], graded)
            shutil.copy(course.path("submitted", ASSIGNMENT, student) / "timestamp.txt", graded)
            basis = Basis(read_submission(course, ASSIGNMENT, student).work)
            write_results(book, student, handed_in(n), stored.load(graded), {}, basis)
        marked = (
            GRADE.update().where(GRADE.c.needs_manual_grade).values(manual_score=1, needs_manual_grade=False)
        )
        book.db.execute(marked)
        book.db.commit()
    settle_lateness(course, ASSIGNMENT)


def timed(course: Course, *words: object) -> tuple[float, float]:
    start, cpu = perf_counter(), sum(os.times()[:4])
    with contextlib.chdir(course.root), contextlib.redirect_stdout(io.StringIO()) as printed:
        if app([*map(str, words)], standalone_mode=False):
            sys.exit(printed.getvalue())
    return perf_counter() - start, sum(os.times()[:4]) - cpu


def by_files(folder: Path, sample: Sample, size: int) -> Times:
    download, roster = make_download(folder, sample, size)
    course, paired = (Course.open(shutil.copytree(folder / "course", folder / name)) for name in "ab")
    groups, extensions = folder / "groups.csv", folder / "extensions.csv"
    groups.write_text("Group,Student\n" + "".join(f"G{n // 2},simulated-{n}\n" for n in range(1, size + 1)))
    extensions.write_text("Student,Days\n" + "".join(f"simulated-{n},2\n" for n in range(1, size, 4)))
    collect = ("collect", ASSIGNMENT, download, "--roster", roster)
    times = {name: timed(course, *collect) for name in ("collect", "collect, again")}
    times["collect --groups"] = timed(paired, *collect, "--groups", groups)
    record(course, sample)
    times["due --closes"] = timed(course, "due", ASSIGNMENT, "--closes", "3d")
    times["due --section"] = timed(course, "due", ASSIGNMENT, f"{DUE + timedelta(1)}", "--section", "S1")
    times["extend --from"] = timed(course, "extend", ASSIGNMENT, "--from", extensions)
    times["report"] = timed(course, "report", ASSIGNMENT)
    times["export"] = timed(course, "export")
    times["export --into"] = timed(course, "export", "--into", roster, "--scale")
    with (course.root / "reports" / f"{size}-filled.csv").open() as filled:
        if sum(bool(row[f"{ASSIGNMENT} (1)"]) for row in csv.DictReader(filled)) != size + 1:
            sys.exit("Not every student got a score, so these times would mean nothing.")
    files.remove(course.root)
    files.remove(paired.root)
    return times


def by_api(folder: Path, sample: Sample, size: int) -> Times:
    """The stand-in's own work is in these times, and no network's delay is."""
    os.environ["CANVAS_TOKEN"] = TOKEN
    with contextlib.closing(make_canvas(sample, size)) as canvas:
        root = shutil.copytree(folder / "course", folder / "api")
        with (root / "nbgrader_config.py").open("a") as config:
            config.write(canvas.setting)
        course = Course.open(root)
        collect = ("collect", ASSIGNMENT, "--canvas")
        times = {name: timed(course, *collect) for name in ("collect --canvas", "collect --canvas, again")}
        record(course, sample)
        times["export --canvas"] = timed(course, "export", "--canvas", "--scale")
        times["feedback --release --canvas"] = timed(course, "feedback", ASSIGNMENT, "--release", "--canvas")
        if len(canvas.scores()) != size or not all(map(canvas.feedback, range(1, size + 1))):
            sys.exit("Not every student got a score and a page, so these times would mean nothing.")
    files.remove(root)
    return times


def main(sizes: Sequence[int] = (200, 2000)) -> None:
    small, large = sizes
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sample = make_course(folder / "course")
        # The first, tiny class fills the caches of imports, templates and queries.
        _, first, second = (by_files(folder, sample, n) | by_api(folder, sample, n) for n in (10, *sizes))
    print(f"| Command | {small:,} students | {large:,} students | Time per student | CPU time per student |")
    print("|---|---|---|---|---|")
    for name, before in first.items():
        clock, cpu = (new / old * small / large for old, new in zip(before, second[name], strict=True))
        print(f"| `{name}` | {before[0]:.1f} s | {second[name][0]:.1f} s | {clock:.2f}× | {cpu:.2f}× |")


if __name__ == "__main__":
    main()
