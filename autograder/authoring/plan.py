"""From a suite and the course's settings to the plan that the engine grades by."""

import dataclasses
import sys
from collections.abc import Iterable

from autograder.model import files
from autograder.model.cells import Cell, Role, with_answers
from autograder.model.course import Course
from autograder.model.plan import NotebookPlan, Plan
from autograder.model.policy import Confinement, Policy
from autograder.model.submission import Submission
from autograder.model.suite import BuiltNotebook, Suite
from chainrule import libraries, symbols

STANDARD = sys.stdlib_module_names - {"antigravity", "this", "idlelib", "turtle", "tkinter"}
ALWAYS = ("numpy.random", "numpy.ma", "numpy.testing")  # np.unique loads numpy.ma on first use


def graded_imports(cells: Iterable[Cell]) -> set[str]:
    code = [
        cell for cell in cells if cell.cell_type == "code" and cell.role not in (Role.EXPERIMENT, Role.CLAIM)
    ]
    return symbols.imported(cell.source for cell in code)


def preloads(modules: Iterable[str], allowed: Iterable[str]) -> tuple[str, ...]:
    """Those of `modules` that the warm parent imports. The kit's come first, as they may set others up."""
    tops = {"chainrule", *STANDARD, *allowed}
    chosen = {name for name in modules if name.partition(".")[0] in tops}
    return (*ALWAYS, *sorted(chosen, key=lambda name: (not name.startswith("chainrule."), name)))


def _policies(course: Course, suite: Suite, policy: Policy) -> list[Policy]:
    """Notebooks that use the same large libraries share a warm parent."""
    needs, shared = [], dict[frozenset[str], set[str]]()
    for notebook in suite.notebooks:
        modules = graded_imports(notebook.cells)
        needs.append(large := frozenset(libraries.among(modules, libraries.TITLES)))
        probes = {case.call.probe for each in notebook.exercises.values() for case in each.hidden.cases}
        modules |= {probe.partition(":")[0] for probe in probes if probe.startswith("chainrule.")}
        shared.setdefault(large, set()).update(modules)
    return [
        dataclasses.replace(policy, preload=preloads(shared[key], course.settings.preload)) for key in needs
    ]


def _fingerprint(plan: Plan, built: BuiltNotebook, policy: Policy) -> str:
    """Of all that decides a score. Prose, experiments and plotting helpers do not."""
    cells = [
        (cell.source, cell.released, str(cell.role), cell.grade_id, cell.points)
        for cell in built.cells
        if cell.role != Role.EXPERIMENT and (cell.cell_type == "code" or cell.role != Role.PLAIN)
    ]
    supporting = {name: raw for name, raw in plan.without_checks.items() if name not in built.unused}
    if built.exercises:
        supporting["provided.py"] = built.provided.encode()
    limits = (
        policy.memory_mb,
        policy.disk_mb,
        policy.readable,
        policy.confinement == Confinement.OFF,
        plan.cell_seconds,
    )
    solutions = {} if built.exercises else built.solution  # they say which helpers an answer may replace
    tests = {name: exercise.digest for name, exercise in built.exercises.items()}
    return files.digest(
        supporting, plan.student_editable, cells, limits, tests, built.model_answers, solutions
    )


def plan_of(course: Course, suite: Suite, policy: Policy) -> Plan:
    editable = course.config.Autograde.get("exclude_overwriting", {}).get(suite.assignment, [])
    markers = (
        course.config.ClearHiddenTests.get("begin_test_delimeter", Plan.hidden_markers[0]),
        course.config.ClearHiddenTests.get("end_test_delimeter", Plan.hidden_markers[1]),
    )
    plan = Plan(suite.assignment, [], suite.supporting, editable, course.cell_seconds, markers)
    for built in suite.notebooks:
        for cell in built.cells:
            if (
                cell.role == Role.EXPERIMENT and not built.exercises
            ):  # in an ordinary course the tag means nothing
                cell.role = Role.PLAIN
    for built, own_policy in zip(suite.notebooks, _policies(course, suite, policy), strict=True):
        notebook = NotebookPlan(
            built.name, built.cells, built.metadata, own_policy, built.exercises, built.model_answers
        )
        notebook.solutions = built.solution
        if suite.borrowed:
            notebook.supporting = {"provided.py": built.provided.encode()}
        plan.notebooks.append(notebook)
    for built, notebook in zip(suite.notebooks, plan.notebooks, strict=True):
        notebook.fingerprint = _fingerprint(plan, built, policy)
    return plan


def as_submission(suite: Suite) -> Submission:
    """The solutions, as a student would hand them in."""
    handed = {f"{each.name}.ipynb": with_answers(each.cells, each.solution) for each in suite.notebooks}
    return Submission("solution", handed)
