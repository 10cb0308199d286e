"""All that is needed to grade an assignment, as plain objects that can be sent to any worker."""

import dataclasses
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field

from autograder.model.cells import Cell, Json
from autograder.model.files import Files
from autograder.model.policy import Policy
from chainrule import symbols
from chainrule.cases import Recording

CHECKS = "checks"  # the folder of visible cases, beside the notebooks
# Known to import without starting threads or reading the course. Anything else is imported in the child.
PRELOADABLE = {"chainrule", "jaxtyping", "keras", "matplotlib", "nose", "numpy", "pandas", "PIL", "pytest"}
PRELOADABLE |= {"scipy", "seaborn", "sklearn", "sympy", "tensorflow", "tqdm"}
PRELOADABLE |= sys.stdlib_module_names - {"antigravity", "this", "idlelib", "turtle", "tkinter"}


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
    # Ordinary tests that the instructor's own solution fails in the sandbox, with the cause.
    unsound: dict[str, str] = field(default_factory=dict)
    short: dict[str, float] = field(default_factory=dict)  # and those that give it partial credit
    fingerprint: str = ""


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


def share_parents(notebooks: list[NotebookPlan]) -> None:
    """An assignment needs at most two warm parents: one with TensorFlow, and one without."""
    heavy = {"keras", "tensorflow", "chainrule.quiet"}
    for wanted in (False, True):
        group = [each for each in notebooks if bool(heavy.intersection(each.policy.preload)) == wanted]
        modules = tuple(dict.fromkeys(module for each in group for module in each.policy.preload))
        for each in group:
            each.policy = dataclasses.replace(each.policy, preload=modules)


def preloads(cells: Iterable[Cell]) -> tuple[str, ...]:
    """The modules that the warm parent imports for these cells."""
    run = [
        cell.source for cell in cells if cell.cell_type == "code" and cell.role not in ("experiment", "claim")
    ]
    modules = {name for name in symbols.imported(run) if name.partition(".")[0] in PRELOADABLE}
    # chainrule.quiet must come before TensorFlow itself.
    return (
        "numpy.random",
        "numpy.ma",  # np.unique loads it on first use
        "numpy.testing",
        *sorted(modules, key=lambda name: (name != "chainrule.quiet", name)),
    )
