"""What the server keeps in memory: the questions, the answers, and where each student stands.

Marks are not kept here. They are read from the gradebook each time, where other tools change them too.
"""

import os
from collections.abc import Callable, Collection
from pathlib import Path

from autograder.gradebook.flags import read_attention
from autograder.gradebook.hand_marks import Place, read_scored
from autograder.gradebook.history import Cause, Reason, change_scores
from autograder.gradebook.marks import read_marks
from autograder.gradebook.rubrics import Rubric, read_rubrics
from autograder.gradebook.store import Book
from autograder.marking.pile import Pile
from autograder.marking.questions import Question, read_questions, read_source
from autograder.marking.work import Answer, Work
from autograder.model import files
from autograder.model.cells import Cell
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.marks import TINY
from autograder.model.result import ResultStatus
from autograder.reports.needs import Need, needs
from autograder.term.penalties import Penalties
from autograder.term.standing import Standing, read_standings

MANY = 500  # for more students than this, reading the whole class is quicker


def _listing(folder: Path) -> list[tuple[str, int, int]]:
    try:
        with os.scandir(folder) as entries:
            return sorted((each.name, (stat := each.stat()).st_mtime_ns, stat.st_size) for each in entries)
    except OSError:
        return []


class Classroom:
    def __init__(self, course: Course, book: Book, salt: str) -> None:
        self.course, self.book, self.salt, self.folder = course, book, salt, Path.cwd()
        self.source: dict[str, list[Cell]] = {}
        self.questions: dict[Place, Question] = {}
        self.piles: dict[Place, Pile] = {}
        self.people: dict[str, Standing] = {}  # a group is here once
        self.needs: dict[str, list[Need]] = {}  # of those who have any
        self._students: dict[str, str] = {}  # by key
        self._files: dict[str, tuple] = {}
        self._attention: dict[str, set[tuple]] = {}
        self._built: tuple = ()
        self._penalties = Penalties(course, book)
        self.refresh()

    def key(self, student: str) -> str:
        """What the page knows a student by."""
        return files.digest(self.salt, student)[:12]

    def student(self, key: str) -> str:
        if (student := self._students.get(key)) not in self.people:
            raise Refusal("That submission is no longer here. Reload the page.")
        return str(student)

    def question(self, name: str) -> Question:
        if (place := Place(*name.partition("/")[::2])) not in self.questions:
            raise Refusal(f"There is no question {name}. Reload the page.")
        return self.questions[place]

    def rubric(self, question: Question) -> Rubric:
        return read_rubrics(self.book).get(question.place) or question.first_rubric()

    def work(self, student: str, title: str) -> Work:
        has_result = title in self.people[student].results
        return Work(self.course, self.book.name, student, title, self.source.get(title, []), has_result)

    def _on_disk(self, student: str) -> tuple:
        steps = ("submitted", "autograded")
        return tuple(_listing(self.course.path(step, self.book.name, student)) for step in steps)

    def refresh(self, also: Collection[str] = ()) -> None:
        """Catch up with `build`, `collect`, `grade` and the formgrader."""
        self.book.read_cells()
        built = (self.book.graded, _listing(self.course.path("source", self.book.name)))
        if built != self._built:
            self._built, self.source = built, read_source(self.course, self.book.name)
            self.questions = read_questions(self.course, self.book, self.source)
            self.piles = {place: self.piles.get(place, Pile()) for place in self.questions}
            self._files.clear()
        before, self._attention = self._attention, read_attention(self.book)
        asking = {each for each in before | self._attention if before.get(each) != self._attention.get(each)}
        known = {*self.people, *self.course.students("submitted", self.book.name)}
        self.catch_up(known, {*also, *asking})

    def catch_up(self, students: Collection[str], anyway: Collection[str] = ()) -> None:
        """Read again those whose files have changed."""
        on_disk = {student: self._on_disk(student) for student in students}
        changed = {student for student, now in on_disk.items() if now != self._files.get(student)}
        if not (wanted := changed.union(anyway)):
            return
        everyone = len(wanted) > MANY or not self._files
        people = read_standings(self.course, self.book.name, () if everyone else wanted)
        for student in list(self.people) if everyone else wanted:
            self.people.pop(student, None)
        self.people |= {student: person for student, person in people.items() if not person.is_partner}
        self._students |= {self.key(student): student for student in people}
        remedy = self._penalties.policy.remedy
        self.needs = {
            student: found for student, person in self.people.items() if (found := needs(person, remedy))
        }
        self._read_answers(wanted)
        self._files |= on_disk

    def _has_work(self, student: str, title: str) -> bool:
        person = self.people.get(student)
        if not (person and person.marks and title in person.marks.notebooks):
            return False
        return title not in person.results or person.results[title].status == ResultStatus.GRADED

    def _read_answers(self, students: Collection[str]) -> None:
        changes: dict[Place, dict[str, Answer | None]] = {p: dict.fromkeys(students) for p in self.questions}
        one = next(iter(students)) if len(students) == 1 else None
        scored = {place: read_scored(self.book, place, one) for place in self.questions}
        for student in students:
            works: dict[str, Work] = {}
            for place, question in self.questions.items():
                title, theirs = place.notebook, scored[place].get(student)
                if theirs and not theirs.is_blank and self._has_work(student, title):
                    works[title] = works.get(title) or self.work(student, title)
                    changes[place][student] = works[title].answer(question)
        for place, answers in changes.items():
            self.piles[place].update(answers)

    def _penalties_for(self, students: Collection[str]) -> Penalties:
        """Reading the late policy is slow, so it is kept while it gives the penalties that are stored."""
        for marks in read_marks(self.book, students, comments=False).values():
            stored = marks.penalty
            self._penalties.charge(marks)
            if abs(marks.penalty - stored) > TINY:
                self._penalties = Penalties(Course.open(self.folder), self.book)
                break
        return self._penalties

    def change(self, students: Collection[str], ta: str, why: str, write: Callable[[], object]) -> None:
        """One transaction. When this returns, the change is on the disk."""
        charge = self._penalties_for(students).charge
        change_scores(self.book, students, Reason(Cause.TA, why, ta), write, charge)
