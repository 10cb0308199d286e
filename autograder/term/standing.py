"""Is this score final, and if not, why? Marking, feedback, export and the report all ask here."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from autograder.gradebook.flags import Flag, read_flags
from autograder.gradebook.holds import Basis, Hold, HoldKind, read_bases, read_holds
from autograder.gradebook.releases import Channel, Release, record_release, share_of
from autograder.gradebook.store import Book, open_book
from autograder.gradebook.students import read_students
from autograder.gradebook.unplaced import read_unplaced
from autograder.model import result as stored
from autograder.model.cells import read_notebook
from autograder.model.course import Course
from autograder.model.marks import StudentMarks
from autograder.model.result import Result, ResultStatus
from autograder.model.submission import TIMESTAMP, read_submission
from autograder.term.penalties import Penalties


class Status(StrEnum):
    FINAL = "graded"
    NOT_SUBMITTED = "not submitted"
    NOT_GRADED = "not graded yet"
    FAILED = "could not be graded"
    AWAITING = "awaiting a TA"
    FLAGGED = "flagged by a TA"
    UNDECIDED = "lateness unknown"
    UNPLACED = "work not placed"


@dataclass
class Standing:
    student: str
    name: str
    status: Status
    marks: StudentMarks | None = None  # None unless they are of the submission that counts
    results: dict[str, Result] = field(default_factory=dict)
    holds: list[Hold] = field(default_factory=list)  # changes that wait for `grade --accept`
    release: Release | None = None
    submitter: str = ""  # whose folders and marks these are: the student's own, or a partner's
    flags: list[Flag] = field(default_factory=list)  # raised on the marking page

    @property
    def is_partner(self) -> bool:
        return self.submitter not in ("", self.student)

    @property
    def score(self) -> float | None:
        return self.marks.score if self.marks and self.status is Status.FINAL else None

    @property
    def score_to_scale(self) -> float:
        """The score as a scaled export must take it: on today's total, at the share that stands."""
        assert self.marks
        waits = any(hold.kind is HoldKind.REGRADE for hold in self.holds)
        return share_of(self.marks, self.release, waits)[0] * self.marks.points


def _is_current(course: Course, assignment: str, person: Standing, work: str, basis: Basis | None) -> bool:
    """Whether the marks are of what lies in submitted/, on today's exercises."""
    assert person.marks
    submitted, graded = (
        course.path(each, assignment, person.student) for each in ("submitted", "autograded")
    )
    if not submitted.is_dir():
        return any(score is not None for score in person.marks.cells.values())
    if not graded.is_dir():
        return False
    if person.results and not (person.marks.agrees_with(person.results) and basis and basis.work == work):
        return False
    # Work that nbgrader's own executor graded has only this to go by. Unreadable work has no copy.
    paths = [folder / TIMESTAMP for folder in (submitted, graded)]
    handed_in, copy = (path.read_bytes() if path.is_file() else None for path in paths)
    unread = copy is None and any(each.status == ResultStatus.UNREADABLE for each in person.results.values())
    return unread or handed_in == copy


def _status(marks: StudentMarks, results: dict[str, Result], stands: bool) -> Status:
    """With `stands`, a released score stays final while a change to it waits."""
    waiting = [results.get(title) for title, each in marks.notebooks.items() if each.awaiting and not stands]
    if any(result and result.has_no_score for result in waiting):
        return Status.FAILED
    if waiting:
        return Status.AWAITING
    for title, notebook in marks.notebooks.items():
        # The grader's own flag is settled by marking what it doubts.
        if notebook.flagged and not (title in results and results[title].doubts):
            return Status.FLAGGED
    return Status.UNDECIDED if marks.lateness.undecided else Status.FINAL


def _place(course: Course, assignment: str, person: Standing, basis: Basis | None) -> None:
    """Set the status, and drop the marks and holds that are of other work."""
    handed_in = course.path("submitted", assignment, person.student).is_dir()
    work = read_submission(course, assignment, person.student).work if handed_in else ""
    person.holds = [each for each in person.holds if each.kind is not HoldKind.REGRADE or each.work == work]
    held = next((each for each in person.holds if each.kind is HoldKind.REGRADE), None)
    if person.marks:
        person.results = stored.load(course.path("autograded", assignment, person.student))
    if held and not (person.release or held.declined):
        person.status, person.marks, person.results = Status.AWAITING, None, {}
    elif person.marks and (held or _is_current(course, assignment, person, work, basis)):
        waits = (held and held.old is not None) or person.marks.floor is not None
        person.status = _status(person.marks, person.results, stands=bool(waits and person.release))
        if person.status is Status.FINAL and any(f.notebook in person.marks.notebooks for f in person.flags):
            person.status = Status.FLAGGED
    else:
        person.status = Status.NOT_GRADED if handed_in else Status.NOT_SUBMITTED
        person.marks, person.results = None, {}


def _standings(
    course: Course,
    book: Book,
    penalties: Penalties,
    marks: dict[str, StudentMarks],
    only: Collection[str] = (),
) -> dict[str, Standing]:
    names = {student.id: student.name for student in read_students(book.gradebook)}
    holds, bases, flags = read_holds(book), read_bases(book), read_flags(book)
    groups = penalties.policy.deadline.groups
    if only:
        groups = {student: group for student, group in groups.items() if group.submitter in only}
    everyone = {*only, *groups} if only else {*names, *groups, *course.students("submitted", book.name)}
    people = {}
    for student in sorted(everyone):
        person = Standing(student, names.get(student, ""), Status.NOT_SUBMITTED, marks.get(student))
        person.submitter, person.flags = student, flags.get(student, [])
        person.release = penalties.releases.get(student)
        person.holds = penalties.holds_of(person.marks, holds.get(student, {}))
        _place(course, book.name, person, bases.get(student))
        people[student] = person
    unplaced = {each.student for each in read_unplaced(book) if not each.ignored}
    unplaced |= {groups[member].submitter for member in unplaced & groups.keys()}
    for student, person in people.items():
        if student in unplaced or ("" in unplaced and person.status is Status.NOT_SUBMITTED):
            person.status = Status.UNPLACED
    for student, group in groups.items():
        shared = people[group.submitter]
        if student != group.submitter:
            people[student] = replace(shared, student=student, name=people[student].name)
        elif shared.marks:
            shared.marks.name = " and ".join(names.get(each) or each for each in group.members)
    excluded = course.directory.student_id_exclude.split(",")
    return {student: person for student, person in people.items() if student not in excluded}


def mark_released(book: Book, people: Iterable[Standing], channel: Channel) -> None:
    """Call it before their scores go out. A group's is recorded once."""
    record_release(book, {each.submitter: each.marks for each in people if each.marks}.values(), channel)


def read_standings(course: Course, assignment: str, only: Collection[str] = ()) -> dict[str, Standing]:
    """Everyone in the gradebook or submitted/, or `only` these. It takes no lock, and writes nothing."""
    with open_book(course, assignment) as book:
        penalties = Penalties(course, book)
        return _standings(course, book, penalties, penalties.read_marks(only or None), only)


def standings(course: Course, assignment: str) -> dict[str, Standing]:
    """The same, once no grading is under way and the gradebook's penalties and history are up to date."""
    with course.lock(assignment), open_book(course, assignment) as book:
        penalties = Penalties(course, book)
        return _standings(course, book, penalties, penalties.settle())


def exercises(course: Course, assignment: str) -> dict[tuple[str, str], float]:
    """The points of each graded cell, by notebook and grade id, in the order of the notebooks."""
    with open_book(course, assignment) as book:
        points = {
            (title, name): worth for title, each in book.graded.items() for name, worth in each.values()
        }
    order = [
        (path.stem, cell.grade_id) for path in course.notebooks(assignment) for cell in read_notebook(path)[0]
    ]
    return {key: points[key] for key in order if key in points} | points


def by_status(people: list[Standing]) -> list[str]:
    """A line for each status but the final one, naming its students."""
    lines = []
    for status in Status:
        if status is not Status.FINAL and (ids := [each.student for each in people if each.status is status]):
            lines.append(f"{status} ({len(ids)}): {', '.join(ids)}")
    return lines
