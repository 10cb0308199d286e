"""What `grade` has to tell staff."""

from dataclasses import dataclass, field

from autograder.engine.grade_submission import Graded
from autograder.gradebook.holds import Hold, show_change
from autograder.grading.recorder import Outcome
from autograder.model.marks import TINY
from autograder.model.result import Result


@dataclass
class GradingSummary:
    assignment: str
    dry_run: bool = False
    regraded: set[str] = field(default_factory=set)
    unchanged: int = 0
    faults: int = 0
    warnings: list[str] = field(default_factory=list)  # about the course
    repairs: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    changes: dict[str, str] = field(default_factory=dict)  # by student
    holds: dict[str, list[Hold]] = field(default_factory=dict)

    @property
    def graded(self) -> int:
        return len(self.regraded)

    def note_doubts(self, student: str, results: dict[str, Result]) -> None:
        self.doubts += [
            f"{student}, {name}: {text}" for name, each in results.items() for text in each.doubts
        ]

    def note(self, graded: Graded, outcome: Outcome) -> None:
        student = graded.student
        self.regraded.add(student)
        self.faults += graded.failed
        if outcome.hold and not graded.failed:
            if not outcome.hold.declined:
                self.holds[student] = [outcome.hold]
            return
        self.note_doubts(student, graded.results)
        for name, result in graded.results.items():
            self.repairs += [f"{student}, {name}: {note}" for note in result.repairs]
        self._foresee(graded, outcome)

    def note_superseded(self, graded: Graded, outcome: Outcome) -> None:
        self.faults += graded.failed
        if not outcome.hold:
            self._foresee(graded, outcome)

    def _foresee(self, graded: Graded, outcome: Outcome) -> None:
        before, after = outcome.change
        if not self.dry_run or graded.failed:
            return
        reopened = before and after.awaiting and not before.awaiting
        if not before or reopened or abs(before.score - after.score) > TINY:
            change = show_change(before.score if before else None, None if reopened else after.score)
            self.changes[graded.student] = f"{change}, since {outcome.reason.why}"

    def notes(self) -> list[str]:
        """What needs nothing from anyone."""
        verb = "Would change" if self.dry_run else "Changed since its release"
        lines = [f"Repaired: {line}" for line in sorted(self.repairs)]
        return lines + [f"{verb}: {student}, {text}." for student, text in sorted(self.changes.items())]

    def alerts(self) -> list[str]:
        lines = [f"Needs a TA: {line}." for line in sorted(self.doubts)]
        verb = "Would wait" if self.dry_run else "Waits"
        lines += [
            f"{verb}: {student}, {hold}." for student in sorted(self.holds) for hold in self.holds[student]
        ]
        if self.holds:
            lines.append(
                "A released score stands while a change to it waits. To let the changes through: "
                f"chainrule grade {self.assignment} --accept [--student ID]"
            )
        if self.faults:
            lines.append(f"The grader failed on {self.faults}. They have no new score; run again to retry.")
        return lines + self.warnings

    def total(self) -> str:
        count = f"{self.graded} submission{'' if self.graded == 1 else 's'}; {self.unchanged} unchanged."
        return f"Dry run, nothing was recorded. Would grade {count}" if self.dry_run else f"Graded {count}"

    def lines(self) -> list[str]:
        return [*self.notes(), *self.alerts(), self.total()]
