"""`chainrule report`: one page about the class."""

import os
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from autograder.feedback.page import TEMPLATES, heading_of
from autograder.gradebook.store import open_book
from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.marks import Lateness, Mark, show_span
from autograder.model.result import ResultStatus
from autograder.model.submission import TIMESTAMP
from autograder.reports.needs import needs
from autograder.term.deadlines.dates import read_stamp, show_time
from autograder.term.deadlines.lateness import LatePolicy, read_policy
from autograder.term.standing import Standing, Status, exercises, standings

BINS = 10
MISTAKES_SHOWN = 8


@dataclass
class Spread:
    title: str
    shares: list[float]  # of the points, for each student

    @property
    def counts(self) -> list[int]:
        bins = Counter(min(BINS - 1, max(0, int(share * BINS + 1e-9))) for share in self.shares)
        return [bins[each] for each in range(BINS)]

    @property
    def median(self) -> float:
        return statistics.median(self.shares)


@dataclass
class Outcomes:
    """Of one exercise."""

    notebook: str
    name: str
    tones: Counter[str] = field(default_factory=Counter)


class Mistake(NamedTuple):
    name: str
    students: int
    share: float  # of those whose work could be run
    exercises: list[tuple[str, int]]


def _tone(mark: Mark) -> str:
    if mark.awaiting or mark.score is None:
        return "wait"
    return "full" if mark.score >= mark.points - 1e-9 else "part" if mark.score > 0 else "none"


def _marks(person: Standing) -> dict[tuple[str, str], Mark]:
    notebooks = person.marks.notebooks if person.marks else {}
    return {(title, name): mark for title, each in notebooks.items() for name, mark in each.marks.items()}


def _spreads(people: list[Standing]) -> list[Spread]:
    tests, final = Spread("Tests alone", []), Spread("Final scores", [])
    for person in people:
        marks = [mark for mark in _marks(person).values() if not mark.written]
        if (points := sum(mark.points for mark in marks)) and all(mark.score is not None for mark in marks):
            tests.shares.append(sum(mark.score or 0 for mark in marks) / points)
        if person.marks and person.marks.points and person.score is not None:
            final.shares.append(person.score / person.marks.points)
    return [spread for spread in (tests, final) if spread.shares]


def _outcomes(course: Course, assignment: str, people: list[Standing]) -> list[Outcomes]:
    outcomes = {key: Outcomes(*key) for key, points in exercises(course, assignment).items() if points}
    for person in people:
        for key, mark in _marks(person).items():
            if key in outcomes:
                outcomes[key].tones[_tone(mark)] += 1
    return [each for each in outcomes.values() if each.tones]


def _mistakes(people: list[Standing]) -> list[Mistake]:
    """Each counts a student once, in however many exercises they made it."""
    ran, made, places = 0, Counter[str](), defaultdict[str, Counter[str]](Counter)
    for person in people:
        ran += any(result.status == ResultStatus.GRADED for result in person.results.values())
        theirs = [
            (name, test)
            for result in person.results.values()
            for test, names in result.mistakes.items()
            for name in names
        ]
        made.update(dict(theirs).keys())
        for name, test in theirs:
            places[name][test.removeprefix("test_")] += 1
    return [
        Mistake(name, count, count / ran, places[name].most_common()) for name, count in made.most_common()
    ]


def _attempted_nothing(person: Standing) -> bool:
    if not (person.marks and person.results) or any(person.marks.cells.values()):
        return False
    for title, notebook in person.marks.notebooks.items():
        result = person.results.get(title)
        tests = {name for name, mark in notebook.marks.items() if not mark.written}
        if not result or result.doubts or result.answers.keys() - tests - set(result.blank):
            return False
    return True


def _lateness(course: Course, assignment: str, person: Standing, policy: LatePolicy) -> Lateness:
    """Of work that is not graded yet, too."""
    folder = course.path("submitted", assignment, person.submitter)
    if person.marks or not folder.is_dir():
        return person.marks.lateness if person.marks else Lateness()
    stamp = {TIMESTAMP: (folder / TIMESTAMP).read_bytes()} if (folder / TIMESTAMP).is_file() else {}
    return policy.lateness(person.submitter, read_stamp(stamp, course.exchange_zone)[0])


def _link(course: Course, assignment: str, person: Standing) -> str:
    """To their feedback if it is written, and otherwise to what they handed in."""
    pages = sorted(course.path("feedback", assignment, person.student).glob("*.html")) if person.marks else []
    submitted = course.path("submitted", assignment, person.submitter)
    target = pages[0] if len(pages) == 1 else pages[0].parent if pages else submitted
    return quote(os.path.relpath(target.resolve(), course.root / "reports")) if target.exists() else ""


def report(course: Course, assignment: str) -> Path:
    people = list(standings(course, assignment).values())
    if not any(person.marks for person in people):
        raise Refusal(f"Nobody's {assignment} is graded yet. Run `chainrule grade {assignment}`.")
    with open_book(course, assignment) as book:
        policy, zone = read_policy(course, book), course.settings.timezone
    deadline, mistakes = policy.deadline, _mistakes(people)
    page = TEMPLATES.get_template("report.html").render(
        assignment=assignment,
        heading=heading_of(course, assignment),
        due=deadline.due and show_time(deadline.due, zone),
        size=len(people),
        statuses=Counter(person.status for person in people),
        spreads=_spreads(people),
        outcomes=_outcomes(course, assignment, people),
        mistakes=mistakes[:MISTAKES_SHOWN],
        rarer=mistakes[MISTAKES_SHOWN:],
        needs=[(person, found) for person in people if (found := needs(person, policy.remedy))],
        unmarked=[person for person in people if person.status == Status.AWAITING and not person.is_partner],
        missing=[person for person in people if person.status == Status.NOT_SUBMITTED],
        late=[(person, by) for person in people if str(by := _lateness(course, assignment, person, policy))],
        empty=[person for person in people if _attempted_nothing(person)],
        link=lambda person: _link(course, assignment, person),
        extensions={student: show_span(by.total_seconds()) for student, by in deadline.extensions.items()},
    )
    path = course.root / "reports" / f"{assignment}.html"
    files.write(path, page.encode(errors="replace"))
    return path
