"""`chainrule feedback`: write every student's pages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from autograder.engine import pool
from autograder.feedback.page import render
from autograder.gradebook.marks import StudentMarks, read_marks
from autograder.model import files
from autograder.model import result as stored
from autograder.model.course import Course
from autograder.model.errors import Refusal

EXCHANGE_FILES = ("timestamp.txt", "submission_secret.txt")  # by which the exchange finds the submission


@dataclass
class Written:
    folder: Path
    students: list[str] = field(default_factory=list)
    pages: int = 0
    awaiting: list[str] = field(default_factory=list)  # students whose pages still lack a TA's marks
    ungraded: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        lines = [
            f"No page for {student}: the latest submission is not graded by chainrule. Run `chainrule grade`."
            for student in self.ungraded
        ]
        lines.append(f"Wrote {self.pages} page{'s' * (self.pages != 1)} in {self.folder}.")
        return lines + [
            f"{len(self.awaiting)} of {len(self.students)} students still await a TA's marks."
        ] * bool(self.awaiting)


def _write_pages(shared: tuple[str, int], item: tuple[StudentMarks, Path, Path]) -> tuple[StudentMarks, bool]:
    (assignment, mode), (student, source, target) = shared, item
    results = stored.load(source)
    if not student.agrees_with(results):
        return student, False
    for name in student.notebooks:
        files.write(
            target / f"{name}.html", render(assignment, name, source, results[name], student).encode(), mode
        )
    for name in EXCHANGE_FILES:
        if (source / name).is_file():
            files.write(target / name, (source / name).read_bytes(), mode)
    return student, True


def write_feedback(
    course: Course, assignment: str, students: Sequence[str] | None = None, jobs: int = 0
) -> Written:
    with course.lock(assignment):
        marks = read_marks(course, assignment)
        chosen = [
            each
            for each in (course.students("autograded", assignment) if students is None else students)
            if each in marks
        ]
        if not chosen:
            raise Refusal(f"Nobody's {assignment} is graded yet. Run `chainrule grade {assignment}`.")
        items = [
            (
                marks[each],
                course.path("autograded", assignment, each),
                course.path("feedback", assignment, each),
            )
            for each in chosen
        ]
        written = Written(course.root / course.directory.feedback_directory)
        shared = (assignment, course.file_mode("GenerateFeedback", 644))
        for student, done in pool.run(_write_pages, shared, items, len(items), jobs, "Feedback"):
            (written.students if done else written.ungraded).append(student.student)
            written.pages += len(student.notebooks) * done
            written.awaiting += [student.student] * (done and student.awaiting)
    for names in (written.students, written.awaiting, written.ungraded):
        names.sort()
    return written
