"""All that is needed to grade an assignment, as plain objects that can be sent to any worker."""

import functools
from dataclasses import dataclass, field

from autograder.model.cells import Cell, Json, Role
from autograder.model.files import Files
from autograder.model.policy import Policy
from chainrule.cases import Case, Recording

CHECKS = "checks"  # the folder of visible cases, beside the notebooks


@dataclass
class Judged:
    """An exercise, ready to grade."""

    hidden: Recording
    visible: Recording | None
    seconds: float
    needs: list[str]  # the earlier exercises that its solution calls
    solution: list[str]  # the statements that define it, for a retry of a later exercise
    digest: str = ""  # changes when anything that decides or explains its score does


@dataclass
class NotebookPlan:
    name: str
    cells: list[Cell]
    metadata: Json
    policy: Policy
    exercises: dict[str, Judged] = field(default_factory=dict)  # empty in an ordinary nbgrader notebook
    model_answers: dict[str, str] = field(default_factory=dict)
    supporting: Files = field(default_factory=dict)  # in place of the assignment's files of these names
    # Ordinary tests that the instructor's own solution fails, with the cause.
    solution_failures: dict[str, str] = field(default_factory=dict)
    solution_partial: dict[str, float] = field(default_factory=dict)  # and those that give it partial credit
    fingerprint: str = ""
    solutions: dict[str, str] = field(default_factory=dict)  # the source's answer cells, by grade id

    @property
    def hidden_cases(self) -> list[Case]:
        return [case for exercise in self.exercises.values() for case in exercise.hidden.cases]

    @functools.cached_property
    def has_asserts(self) -> bool:
        """Whether any of its tests is an ordinary nbgrader one."""
        return any(cell.role == Role.TEST and not cell.exercise for cell in self.cells)


@dataclass
class Plan:
    assignment: str
    notebooks: list[NotebookPlan]
    supporting: Files
    student_editable: list[str]  # supporting files of which the student's copy counts
    cell_seconds: float
    hidden_markers: tuple[str, str] = ("BEGIN HIDDEN TESTS", "END HIDDEN TESTS")

    @property
    def without_checks(self) -> Files:
        """The supporting files, less the visible cases, which neither decide a score nor help a TA."""
        checked = any(notebook.exercises for notebook in self.notebooks)
        return {k: v for k, v in self.supporting.items() if not (checked and k.startswith(f"{CHECKS}/"))}
