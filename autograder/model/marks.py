"""A student's marks on an assignment, as plain objects."""

from dataclasses import dataclass, field
from datetime import datetime

from autograder.model.result import Result

TINY = 1e-6  # scores closer than this are the same


def show_points(value: float) -> str:
    return f"{round(value, 2) + 0.0:g}"


def show_span(seconds: float) -> str:
    days, minutes = divmod(-int(-seconds // 60), 24 * 60)
    parts = zip((days, *divmod(minutes, 60)), ("d", "h", "min"), strict=True)
    return " ".join(f"{count} {unit}" for count, unit in parts if count)


@dataclass
class Lateness:
    seconds: float = 0.0  # past the student's own due date
    percent: float = 0.0  # of the score, by the percentage-a-day policy
    doubt: str = ""  # why `seconds` is unknown
    undecided: bool = False  # and the score depends on it
    closed: bool = False  # handed in after the closing time
    slip_days: int = 0  # that it uses
    slip_days_left: dict[str, int] = field(default_factory=dict)  # after it, for each member of the group

    def __str__(self) -> str:
        if self.doubt or not self.seconds:
            return self.doubt
        return f"{show_span(self.seconds)} late{', after the closing time' if self.closed else ''}"


@dataclass
class Mark:
    points: float
    score: float | None  # None until there is one; a mark by hand wins, and extra credit is included
    awaiting: bool  # a TA must still look at it
    by_hand: bool = False
    written: bool = False  # a question for a TA, not a test


@dataclass
class NotebookMarks:
    row: str = ""  # its id in the gradebook
    marks: dict[str, Mark] = field(default_factory=dict)  # by grade id
    comments: dict[str, str] = field(default_factory=dict)  # the TAs' own
    penalty: float = 0.0  # for lateness
    flagged: bool = False

    @property
    def score(self) -> float:
        return sum(mark.score or 0 for mark in self.marks.values())

    @property
    def points(self) -> float:
        return sum(mark.points for mark in self.marks.values())

    @property
    def awaiting(self) -> bool:
        return any(mark.awaiting for mark in self.marks.values())


@dataclass
class StudentMarks:
    student: str
    name: str
    timestamp: datetime | None
    lateness: Lateness = field(default_factory=Lateness)
    notebooks: dict[str, NotebookMarks] = field(default_factory=dict)
    floor: float | None = None  # a released score that stands, though exercises have been removed since

    @property
    def cells(self) -> dict[str, float | None]:
        """Each score, by "notebook/grade id"."""
        return {
            f"{title}/{name}": mark.score
            for title, notebook in self.notebooks.items()
            for name, mark in notebook.marks.items()
        }

    @property
    def penalty(self) -> float:
        return sum(notebook.penalty for notebook in self.notebooks.values())

    @property
    def earned(self) -> float:
        """After the penalty."""
        return sum(notebook.score for notebook in self.notebooks.values()) - self.penalty

    @property
    def score(self) -> float:
        return self.earned if self.floor is None else max(self.earned, self.floor)

    @property
    def points(self) -> float:
        return sum(notebook.points for notebook in self.notebooks.values())

    @property
    def awaiting(self) -> bool:
        return any(notebook.awaiting for notebook in self.notebooks.values())

    def agrees_with(self, results: dict[str, Result]) -> bool:
        """Whether a grading ran to its end, on today's exercises."""
        return all(
            name in results and results[name].fingerprint and results[name].scores.keys() == each.marks.keys()
            for name, each in self.notebooks.items()
        )
