"""`chainrule demo`: the whole path on a simulated class."""

import shlex
import sys
import time
from pathlib import Path

from rich.console import Console
from rich.table import Table

from autograder.authoring.build import build
from autograder.authoring.scaffold import init
from autograder.authoring.simulate import simulate
from autograder.feedback.write import write_feedback
from autograder.grading.grade_class import grade
from autograder.model import files
from autograder.model import result as stored
from autograder.model.course import Course
from autograder.reports.report import report
from autograder.term.penalties import settle_lateness

ASSIGNMENT, NOTEBOOK, CLASS_SIZE = "a1_knn", "knn", 30
MARKER = ".chainrule-demo"


def _is_untouched_demo(folder: Path) -> bool:
    """Only then may it be replaced: someone may have grown a demo into their course."""
    return (folder / MARKER).is_file() and (folder / MARKER).read_text() == _state(folder)


def _state(folder: Path) -> str:
    made = [
        MARKER,
        ".chainrule",
        ".ipynb_checkpoints",
        "__pycache__",
        "gradebook.db",
        "release",
        "autograded",
        "feedback",
        "reports",
        "checks",
    ]
    return files.digest(files.read_tree(folder, made))


def _table(course: Course) -> tuple[Table, str]:
    """Also return the student whose page shows the most."""
    table, named = Table("student", "autograded", "awaits a TA", "known mistakes", box=None), {}
    for student, marks in settle_lateness(course, ASSIGNMENT).items():
        notebook, result = (
            marks.notebooks[NOTEBOOK],
            stored.load(course.path("autograded", ASSIGNMENT, student))[NOTEBOOK],
        )
        waiting = sum(mark.points for mark in notebook.marks.values() if mark.awaiting)
        named[student] = [name for names in result.mistakes.values() for name in names]
        mistakes = (
            named[student][0] + f", and {len(named[student]) - 1} more" * (len(named[student]) > 1)
            if named[student]
            else ""
        )
        table.add_row(
            student, f"{notebook.score:5.2f} / {notebook.points - waiting:g}", f"{waiting:g} points", mistakes
        )
    return table, max(named, key=lambda student: len(named[student]))


def demo(folder: Path, jobs: int = 0) -> None:
    if _is_untouched_demo(folder):
        files.remove(folder)
    init(folder, [ASSIGNMENT])
    (folder / MARKER).write_text(_state(folder))
    course = Course.open(folder)
    print(*build(course, ASSIGNMENT, jobs), sep="\n")
    simulate(course, ASSIGNMENT, CLASS_SIZE)
    (folder / MARKER).write_text(_state(folder))
    start = time.perf_counter()
    summary = grade(course, ASSIGNMENT, jobs=jobs, own_code=True)
    written = write_feedback(course, ASSIGNMENT, jobs=jobs)
    table, example = _table(course)
    Console().print(table)
    print(*summary.lines(), *written.lines(), f"Both took {time.perf_counter() - start:.1f} s.", sep="\n")
    print(
        "\nOpen a student's feedback:",
        (course.path("feedback", ASSIGNMENT, example) / f"{NOTEBOOK}.html").as_uri(),
    )
    print("Try the assignment:        jupyter lab", folder / "release" / ASSIGNMENT / f"{NOTEBOOK}.ipynb")
    print("Open the class report:    ", report(course, ASSIGNMENT).as_uri())
    here = Path(sys.argv[0]).resolve()  # `make demo` does not put the command on the PATH
    command = shlex.quote(str(here)) if here.stem == "chainrule" else "chainrule"
    print(f"Mark the written answers:  cd {shlex.quote(str(folder))} && {command} mark {ASSIGNMENT}")
