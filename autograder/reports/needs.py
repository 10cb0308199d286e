"""What a person must do about a submission, beyond marking its written answers."""

from enum import StrEnum, auto
from typing import NamedTuple

from autograder.model.marks import Mark, NotebookMarks
from autograder.model.result import Result
from autograder.term.standing import Standing, Status


class NeedKind(StrEnum):
    UNREADABLE = auto()
    DOUBT = auto()
    HOLD = auto()
    FLAG = auto()
    LATENESS = auto()
    UNPLACED = auto()
    UNGRADED = auto()


class Need(NamedTuple):
    kind: NeedKind
    text: str
    notebook: str = ""

    def __str__(self) -> str:
        return f"{self.notebook}: {self.text}" if self.notebook else self.text


def is_doubted(mark: Mark) -> bool:
    """Whether it waits for a TA, and is no answer that comes up in the course of marking."""
    return mark.awaiting and (not mark.written or (mark.score is not None and not mark.by_hand))


def _doubts_are_open(notebook: NotebookMarks, result: Result) -> bool:
    """Marking what the grader doubted settles it. Where it doubted no score, only clearing its flag does."""
    if result.has_no_score:
        return notebook.awaiting
    if any(map(is_doubted, notebook.marks.values())):
        return True
    lost = any(score not in (None, notebook.marks[name].points) for name, score in result.scores.items())
    return notebook.flagged and not (result.held or result.unscored or lost)


def _of_notebook(person: Standing, title: str, notebook: NotebookMarks) -> list[Need]:
    result = person.results.get(title)
    if result and result.scores.keys() != notebook.marks.keys():  # only while a change waits
        result = None
    flags = [flag for flag in person.flags if flag.notebook == title]
    found = [Need(NeedKind.FLAG, f"{flag.who} flagged {flag.cell}: {flag.note}", title) for flag in flags]
    if result and result.doubts:
        kind = NeedKind.UNREADABLE if result.has_no_score else NeedKind.DOUBT
        if _doubts_are_open(notebook, result):
            found += [Need(kind, f"{doubt}.", title) for doubt in result.doubts]
        return found
    if doubted := [name for name, mark in notebook.marks.items() if is_doubted(mark)]:
        found.append(Need(NeedKind.DOUBT, f"check the mark of {', '.join(doubted)}.", title))
    if notebook.flagged and not flags:
        found.append(Need(NeedKind.FLAG, "flagged in the formgrader.", title))
    return found


def needs(person: Standing, remedy: str) -> list[Need]:
    """`remedy` says what settles a doubt about lateness."""
    if person.is_partner:
        return []
    if person.status is Status.UNPLACED:
        return [
            Need(NeedKind.UNPLACED, "Work that may be theirs could not be placed. Run chainrule collect.")
        ]
    if person.status is Status.NOT_GRADED:
        return [Need(NeedKind.UNGRADED, "The latest submission is not graded yet. Run chainrule grade.")]
    found = [Need(NeedKind.HOLD, f"A change waits: {hold}.") for hold in person.holds if not hold.declined]
    if person.marks:
        if person.marks.lateness.undecided:
            found.append(Need(NeedKind.LATENESS, f"{person.marks.lateness}. {remedy}"))
        for title, notebook in person.marks.notebooks.items():
            found += _of_notebook(person, title, notebook)
    return found
