"""`chainrule report`: one page about the class."""

import statistics
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from autograder.feedback.page import TEMPLATES
from autograder.gradebook.store import open_book
from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.marks import Mark, show_span
from autograder.model.result import ResultStatus
from autograder.term.deadlines.dates import show_time
from autograder.term.deadlines.lateness import read_policy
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


def _mistakes(people: list[Standing]) -> list[tuple[float, int, str, str]]:
    """The share is of those whose notebook could be run."""
    ran, made = Counter[str](), Counter[tuple[str, str, str]]()
    for person in people:
        for notebook, result in person.results.items():
            ran[notebook] += result.status == ResultStatus.GRADED
            made.update((notebook, test, name) for test, names in result.mistakes.items() for name in names)
    return [
        (count / ran[notebook], count, name, test) for (notebook, test, name), count in made.most_common()
    ]


def _needs(person: Standing, remedy: str) -> list[str]:
    """What a human must do beyond marking the written answers."""
    if person.is_partner:
        return []
    if person.status == Status.UNPLACED:
        return ["Work that may be theirs could not be placed. Run chainrule collect."]
    if person.status == Status.NOT_GRADED:
        return ["The latest submission is not graded yet. Run chainrule grade."]
    needs = [f"A change waits: {hold}." for hold in person.holds if not hold.declined]
    if not person.marks:
        return needs
    if person.marks.lateness.undecided:
        needs.append(f"{person.marks.lateness}. {remedy}")
    for title, notebook in person.marks.notebooks.items():
        doubts = person.results[title].doubts if title in person.results else []
        tests = [name for name, mark in notebook.marks.items() if mark.awaiting and not mark.written]
        if doubts and (notebook.flagged or tests):
            needs += [f"{title}: {doubt}." for doubt in doubts]
        elif tests:
            needs.append(f"{title}: check the mark of {', '.join(tests)}.")
        elif notebook.flagged:
            needs.append(f"{title}: flagged in the formgrader.")
    return needs


def report(course: Course, assignment: str) -> Path:
    people = list(standings(course, assignment).values())
    if not any(person.marks for person in people):
        raise Refusal(f"Nobody's {assignment} is graded yet. Run `chainrule grade {assignment}`.")
    with open_book(course, assignment) as book:
        policy, zone = read_policy(course, book), course.settings.timezone
    deadline, mistakes = policy.deadline, _mistakes(people)
    page = TEMPLATES.get_template("report.html").render(
        assignment=assignment,
        due=deadline.due and show_time(deadline.due, zone),
        size=len(people),
        statuses=Counter(person.status for person in people),
        spreads=_spreads(people),
        outcomes=_outcomes(course, assignment, people),
        mistakes=mistakes[:MISTAKES_SHOWN],
        rarer=mistakes[MISTAKES_SHOWN:],
        needs=[(person, needs) for person in people if (needs := _needs(person, policy.remedy))],
        unmarked=[person for person in people if person.status == Status.AWAITING and not person.is_partner],
        missing=[person for person in people if person.status == Status.NOT_SUBMITTED],
        late=[person for person in people if person.marks and str(person.marks.lateness)],
        extensions={student: show_span(by.total_seconds()) for student, by in deadline.extensions.items()},
    )
    path = course.root / "reports" / f"{assignment}.html"
    files.write(path, page.encode(errors="replace"))
    return path
