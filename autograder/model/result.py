"""What grading one notebook gave. It is stored as JSON beside the autograded notebooks."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum, auto
from pathlib import Path

from autograder.model import files
from autograder.model.errors import Refusal

FORMAT = 2  # format 1 lacks `held`
NAME = ".chainrule.json"


class ResultStatus(StrEnum):
    GRADED = auto()
    MISSING = auto()  # an earned 0
    UNREADABLE = auto()  # no score, and flagged
    FAULT = auto()  # the grader's own; likewise


@dataclass
class Result:
    status: str  # a ResultStatus
    problem: str = ""
    file: str = ""
    repairs: list[str] = field(default_factory=list)
    review: list[str] = field(default_factory=list)  # doubts about the whole notebook, for a TA
    unscored: list[str] = field(default_factory=list)  # why a test could give no score
    scores: dict[str, float | None] = field(default_factory=dict)  # by grade id; None awaits a TA
    answers: dict[str, str] = field(default_factory=dict)  # by grade id, a digest of the work behind it
    blank: list[str] = field(default_factory=list)
    mistakes: dict[str, list[str]] = field(default_factory=dict)  # known mistakes, by the test's grade id
    retried: list[str] = field(default_factory=list)
    fingerprint: str = ""  # of the submission and the tests
    held: dict[str, str] = field(default_factory=dict)  # by grade id, why a TA must confirm its score

    @property
    def has_no_score(self) -> bool:
        return self.status in (ResultStatus.UNREADABLE, ResultStatus.FAULT)

    @property
    def doubts(self) -> list[str]:
        """What needs a human."""
        if self.has_no_score:
            return [self.problem]
        return [*self.review, *self.unscored, *dict.fromkeys(self.held.values())]


def load(folder: Path) -> dict[str, Result]:
    """The results in a student's autograded folder, by notebook. Empty if we did not grade it."""
    try:
        stored = json.loads((folder / NAME).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    if stored["format"] > FORMAT:
        raise Refusal(f"{folder / NAME} was written by a later chainrule. Upgrade to read it.")
    return {name: Result(**result) for name, result in stored["notebooks"].items()}


def save(folder: Path, results: dict[str, Result]) -> None:
    stored = {"format": FORMAT, "notebooks": {name: asdict(result) for name, result in results.items()}}
    files.write(folder / NAME, json.dumps(stored).encode())
