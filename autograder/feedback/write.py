"""`chainrule feedback`: write every student's pages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from autograder.engine import pool
from autograder.feedback.page import heading_of, render
from autograder.gradebook.hand_marks import Place
from autograder.gradebook.rubrics import Line, read_lines
from autograder.gradebook.store import open_book
from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.submission import SECRET, TIMESTAMP
from autograder.term.standing import Standing, Status, standings


@dataclass
class WrittenPages:
    folder: Path
    people: dict[str, Standing]  # everyone asked for who has handed in
    students: list[str] = field(default_factory=list)  # those who got pages

    def alerts(self) -> list[str]:
        lines = []
        for student in sorted(self.people.keys() - set(self.students)):
            if self.people[student].holds:
                lines.append(f"No page for {student}: a change waits for `chainrule grade --accept`.")
            elif self.people[student].status is Status.UNPLACED:
                lines.append(
                    f"No page for {student}: work that may be theirs is not placed. Run `chainrule collect`."
                )
            else:
                cause = "the latest submission is not graded by chainrule"
                lines.append(f"No page for {student}: {cause}. Run `chainrule grade`.")
        return lines

    def notes(self) -> list[str]:
        marks = [each for student in self.students if (each := self.people[student].marks)]
        pages = sum(len(each.notebooks) for each in marks)
        lines = [f"Wrote {pages} page{'' if pages == 1 else 's'} in {self.folder}."]
        if awaiting := sum(each.awaiting for each in marks):
            lines.append(f"{awaiting} of {len(marks)} students still await a TA's marks.")
        return lines

    def lines(self) -> list[str]:
        return [*self.alerts(), *self.notes()]


def _write_pages(shared: tuple[str, int], item: tuple[Standing, Path, Path, dict[Place, list[Line]]]) -> str:
    (heading, mode), (person, source, target, rubrics) = shared, item
    assert person.marks
    for name in person.marks.notebooks:
        page = render(heading, name, source, person.results[name], person.marks, rubrics)
        files.write(target / f"{name}.html", page.encode(), mode)
    for name in (TIMESTAMP, SECRET):
        if (source / name).is_file() and not person.is_partner:
            files.write(target / name, (source / name).read_bytes(), mode)
    return person.student


def write_feedback(
    course: Course, assignment: str, students: Sequence[str] | None = None, jobs: int = 0
) -> WrittenPages:
    with course.lock(assignment):
        wanted = None if students is None else set(students)
        people = {
            student: person
            for student, person in standings(course, assignment).items()
            if person.status is not Status.NOT_SUBMITTED
            and (wanted is None or wanted & {student, person.submitter})
        }
        if not {each.submitter for each in people.values()} & set(course.students("autograded", assignment)):
            raise Refusal(f"Nobody's {assignment} is graded yet. Run `chainrule grade {assignment}`.")
        with open_book(course, assignment) as book:
            rubrics = read_lines(book)
        items = [
            (
                person,
                course.path("autograded", assignment, person.submitter),
                course.path("feedback", assignment, student),
                rubrics.get(person.submitter, {}),
            )
            for student, person in people.items()
            if person.marks and person.marks.agrees_with(person.results)
        ]
        shared = (heading_of(course, assignment), course.file_mode("GenerateFeedback", 644))
        done = sorted(pool.run(_write_pages, shared, items, len(items), jobs, "Feedback"))
    return WrittenPages(course.root / course.directory.feedback_directory, people, done)
