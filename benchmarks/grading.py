"""Grade simulated classes beside stock nbgrader. The peer is timed on a sample, and its scores must agree."""

import copy
import shutil
import sys
import time
from collections.abc import Collection
from pathlib import Path

from autograder.authoring.built import built_suite
from autograder.authoring.source import SourceNotebook
from autograder.authoring.trials import Expect, Trial, run_trial
from autograder.engine.grade_submission import grade_submission
from autograder.engine.sandbox.client import close_sandboxes
from autograder.gradebook.store import open_book
from autograder.grading.make_plan import make_plan
from autograder.grading.recorder import ResultRecorder
from autograder.model import result as stored
from autograder.model.course import Course
from autograder.model.submission import read_submission
from autograder.term.penalties import settle_lateness
from benchmarks.classes import add_saved_plots, challenges, course_class, ordinary_class
from benchmarks.timing import timed

STOCK = (
    "nbgrader autograde {0} --Autograde.exporter_class=nbconvert.exporters.NotebookExporter && "
    "nbgrader generate_feedback {0} --GenerateFeedback.exporter_class=nbconvert.exporters.HTMLExporter"
)


def _copy(folder: Path, name: str, students: slice = slice(None)) -> Path:
    target = shutil.copytree(
        folder, folder.with_name(f"{folder.name}-{name}"), ignore=shutil.ignore_patterns("submitted")
    )
    for path in sorted((folder / "submitted").iterdir())[students]:
        shutil.copytree(path, target / "submitted" / path.name)
    return target


def _stock(folders: list[Path], assignment: str, size: int) -> float:
    """Seconds for `size` submissions: start-up once, and the rest in proportion to the sample."""
    sample = sum(len(list((folder / "submitted").iterdir())) for folder in folders)
    whole = timed(STOCK.format(assignment), *folders).seconds
    start_up = timed(STOCK.format(assignment), *folders).seconds  # this time it skips everyone
    return start_up + (whole - start_up) * size / sample


def _check_agreement(ours: Path, theirs: Path, assignment: str) -> None:
    course = Course.open(ours)
    mine = settle_lateness(course, assignment)
    for student, marks in settle_lateness(Course.open(theirs), assignment).items():
        results = stored.load(course.path("autograded", assignment, student))
        for name, notebook in marks.notebooks.items():
            for key, mark in notebook.marks.items():
                score = mine[student].notebooks[name].marks[key].score
                # A blank box that may be answered elsewhere goes to a TA, where nbgrader gives it 0.
                elsewhere = mark.written and mark.score == 0 and score is None
                if score != mark.score and key not in results[name].retried and not elsewhere:
                    raise RuntimeError(f"The scores differ: {student}, {name}, {key}")


def versus(label: str, folder: Path, assignment: str, sample: int, thorough: bool = False) -> None:
    size = len(list((folder / "submitted").iterdir()))
    alone = _copy(folder, "stock", slice(1, 1 + sample))
    pair = [_copy(folder, f"pair{n}", slice(1 + n, 1 + sample, 2)) for n in range(2 * thorough)]
    grade = timed(f"chainrule grade {assignment}", folder).seconds
    ours = grade + timed(f"chainrule feedback {assignment}", folder).seconds
    stock = _stock([alone], assignment, size)
    _check_agreement(folder, alone, assignment)
    print(f"{label}, {size} submissions: {ours:.1f} s, of which grade {grade:.1f} s")
    print(f"  stock, from a sample of {sample}: {stock:.0f} s, {stock / ours:.1f}x")
    if thorough:
        two = _stock(pair, assignment, size)
        again = timed(f"chainrule grade {assignment}", folder).seconds
        print(f"  two of stock side by side: {two:.0f} s, {two / ours:.1f}x")
        print(f"  grade again, nothing changed: {again:.2f} s, {again / grade:.2f} of the first")


def ordinary(scratch: Path) -> None:
    versus("An ordinary course", scratch / "ps", ordinary_class(scratch / "ps", 200), 30, thorough=True)


def knn(scratch: Path) -> None:
    course_class(folder := scratch / "knn", "a1_knn", 200)
    add_saved_plots(folder, "a1_knn")
    routes = {
        command: _copy(folder, command.split()[0]) for command in ("chainrule grade", "nbgrader autograde")
    }
    versus("a1_knn", folder, "a1_knn", 30, thorough=True)
    direct, hooked = (timed(f"{command} a1_knn", where).seconds for command, where in routes.items())
    print(f"  nbgrader autograde through our hook: {hooked:.1f} s, {hooked / direct:.2f} of chainrule grade")


def _labs(scratch: Path, only: Collection[str], keras: bool, size: int, sample: int) -> None:
    for assignment in only or Course.open().assignments()[1:]:
        if course_class(folder := scratch / assignment, assignment, size, keras=keras):
            versus(f"{assignment}, {'Keras' if keras else 'NumPy'}", folder, assignment, sample)
            _challenges(folder, assignment)


def assignments(scratch: Path, only: Collection[str] = ()) -> None:
    _labs(scratch, only, keras=False, size=200, sample=2)


def keras(scratch: Path, only: Collection[str] = ()) -> None:
    _labs(scratch, only, keras=True, size=40, sample=8)


def _challenges(folder: Path, assignment: str) -> None:
    course = Course.open(folder)
    for source in map(SourceNotebook, course.notebooks(assignment)):
        for name in set(challenges(folder, assignment)) & source.tests.keys():
            with open_book(course, assignment) as book:
                plan = make_plan(course, built_suite(course, book, []), course.policy())
            trial = Trial(source.name, name, source.solution, Expect.FULL, name)
            run_trial(plan, Trial(source.name, name, {}, Expect.ZERO, name))  # starts the warm parent
            start = time.perf_counter()
            run_trial(plan, trial)
            print(f"  the challenge {name}, left blank above: {time.perf_counter() - start:.1f} s each")
            close_sandboxes()


def scale(scratch: Path) -> None:
    each = {}
    for size in (200, 2000):
        course_class(folder := scratch / f"scale-{size}", "a1_knn", size)
        seconds, peak = timed("chainrule grade a1_knn && chainrule feedback a1_knn", folder, memory=True)
        each[size] = seconds / size
        print(f"a1_knn, {size} submissions: {1000 * each[size]:.1f} ms each, {peak:.0f} MB at the peak")
    print(f"  time per submission at 2000 over that at 200: {each[2000] / each[200]:.2f}")


def writer(scratch: Path, size: int = 2000) -> None:
    """All that the one process does for a submission, with the grading itself taken out."""
    course_class(folder := scratch / "writer", "a1_knn", size)
    add_saved_plots(folder, "a1_knn")
    course = Course.open(folder)
    students = course.students("submitted", "a1_knn")
    with open_book(course, "a1_knn") as book:
        plan = make_plan(course, built_suite(course, book, []), course.policy())
        graded = grade_submission(plan, read_submission(course, "a1_knn", students[1]))
        close_sandboxes()
        recorder, start = ResultRecorder(course, plan, book, (), dry_run=False), time.perf_counter()
        for student in students:
            graded.student = student
            recorder.record(read_submission(course, "a1_knn", student), copy.deepcopy(graded))
        rate = size / (time.perf_counter() - start)
    print(
        f"The single writer: {rate:.0f} submissions a second, so 100,000 take {100_000 / rate / 60:.0f} min"
    )


def start_up(scratch: Path) -> None:
    commands = {
        "NumPy": f"{sys.executable} -c 'import numpy'",
        "the kit": f"{sys.executable} -c 'import chainrule'",
    }
    commands["chainrule --help"] = "chainrule --help"
    best = {
        name: min(timed(command, scratch).seconds for _ in range(10)) for name, command in commands.items()
    }
    for name, seconds in best.items():
        print(f"Start-up, {name}: {1000 * seconds:.0f} ms, {seconds / best['NumPy']:.2f} of importing NumPy")
