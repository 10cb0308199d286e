"""Do collect, report and export grow linearly with the class? Run `python -m benchmarks.term`.

Each class is a Canvas download of simulated a1_knn submissions. A sample is really graded, and its results
are recorded for the rest, since grading is timed elsewhere.
"""

import csv
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from autograder.authoring.build import build
from autograder.authoring.scaffold import init
from autograder.authoring.simulate import simulate
from autograder.gradebook.holds import Basis
from autograder.gradebook.ledger import write_results
from autograder.gradebook.store import open_book
from autograder.gradebook.tables import GRADE
from autograder.grading.grade_class import grade
from autograder.model import files
from autograder.model import result as stored
from autograder.model.course import Course
from autograder.model.submission import read_submission
from autograder.reports.export import export
from autograder.reports.lms_export import fill
from autograder.reports.report import report
from autograder.term.collect.command import collect
from autograder.term.deadlines.commands import due
from autograder.term.penalties import settle_lateness

ASSIGNMENT, SAMPLE, DUE = "a1_knn", 20, datetime(2026, 2, 2, 17)
Sample = list[tuple[bytes, dict[str, stored.Result]]]


def make_course(folder: Path) -> Sample:
    """Leave a built course with no students in `folder`, and return graded submissions to it."""
    init(folder, [ASSIGNMENT])
    with (folder / "nbgrader_config.py").open("a") as config:
        config.write('c.Chainrule.timezone = "UTC"\nc.Chainrule.late_percent_per_day = 10\n')
    build(Course.open(folder), ASSIGNMENT)
    due(Course.open(folder), ASSIGNMENT, f"{DUE} UTC")
    course = Course.open(shutil.copytree(folder, folder.with_name("sample")))
    students = simulate(course, ASSIGNMENT, SAMPLE)
    grade(course, ASSIGNMENT, own_code=True)
    return [
        (
            (course.path("submitted", ASSIGNMENT, student) / "knn.ipynb").read_bytes(),
            stored.load(course.path("autograded", ASSIGNMENT, student)),
        )
        for student in students
    ]


def handed_in(number: int) -> datetime:
    return DUE + timedelta(hours=number % 50 - 45)


def make_download(folder: Path, sample: Sample, size: int) -> tuple[Path, Path]:
    download, roster = folder / f"{size}.zip", folder / f"{size}.csv"
    with (
        zipfile.ZipFile(download, "w", zipfile.ZIP_DEFLATED) as archive,
        roster.open("w", newline="") as file,
    ):
        rows = csv.writer(file)
        rows.writerow(["Student", "ID", "SIS Login ID", "Submitted at", f"{ASSIGNMENT} (1)"])
        rows.writerow(["Points Possible", "", "", "", 100])
        for n in range(1, size + 1):
            rows.writerow([f"{n}, Simulated", n, f"simulated-{n}", handed_in(n), ""])
            archive.writestr(
                f"simulated_{'LATE_' * (handed_in(n) > DUE)}{n}_{n}_knn.ipynb", sample[n % SAMPLE][0]
            )
    return download, roster


def record(course: Course, sample: Sample, size: int) -> None:
    with open_book(course, ASSIGNMENT) as book:
        for n in range(1, size + 1):
            student, results = f"simulated-{n}", sample[n % SAMPLE][1]
            graded = course.path("autograded", ASSIGNMENT, student)
            write_results(
                book,
                student,
                handed_in(n),
                results,
                {},
                Basis(read_submission(course, ASSIGNMENT, student).work),
            )
            stored.save(graded, results)
            shutil.copy(course.path("submitted", ASSIGNMENT, student) / "timestamp.txt", graded)
        marked = (
            GRADE.update().where(GRADE.c.needs_manual_grade).values(manual_score=1, needs_manual_grade=False)
        )
        book.db.execute(marked)
        book.db.commit()
    settle_lateness(course, ASSIGNMENT)


def seconds(function: Callable, *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def measure(folder: Path, sample: Sample, size: int) -> dict[str, tuple[float, float]]:
    """The whole command, and the same work in this process, where start-up cannot hide its growth."""
    download, roster = make_download(folder, sample, size)
    course, twin = (
        Course.open(shutil.copytree(folder / "course", folder / name)) for name in ("one", "twin")
    )

    def command(*words: object) -> float:
        line = [sys.executable, "-m", "autograder", *map(str, words)]
        return seconds(subprocess.run, line, cwd=course.root, check=True, capture_output=True)

    times = {
        name: (
            command("collect", ASSIGNMENT, download, "--roster", roster),
            seconds(collect, twin, ASSIGNMENT, download, roster),
        )
        for name in ("collect", "collect again")
    }
    record(course, sample, size)
    times["report"] = command("report", ASSIGNMENT), seconds(report, course, ASSIGNMENT)
    times["export"] = command("export"), seconds(export, course)
    times["export --into"] = (
        command("export", "--into", roster, "--scale"),
        seconds(fill, course, roster, scale=True),
    )
    with (course.root / "reports" / f"{size}-filled.csv").open() as filled:
        if sum(bool(row[f"{ASSIGNMENT} (1)"]) for row in csv.DictReader(filled)) != size + 1:
            sys.exit("Not every student got a score, so these times would mean nothing.")
    files.remove(course.root)
    files.remove(twin.root)
    return times


def main(sizes: Sequence[int] = (200, 2000)) -> None:
    small, large = sizes
    with tempfile.TemporaryDirectory() as scratch:
        sample = make_course(Path(scratch, "course"))
        measure(Path(scratch), sample, 5)  # fills the caches of templates and queries
        first, second = (measure(Path(scratch), sample, size) for size in sizes)
    print(
        f"| Command | {small:,} students | {large:,} students | Time per student | The same, start-up aside |"
    )
    print("|---|---|---|---|---|")
    for name, (whole, inner) in first.items():
        ratios = (second[name][0] / whole * small / large, second[name][1] / inner * small / large)
        print(f"| `{name}` | {whole:.1f} s | {second[name][0]:.1f} s | {ratios[0]:.2f}× | {ratios[1]:.2f}× |")


if __name__ == "__main__":
    main()
