"""Make the Plan for an assignment, from its release, its source and the gradebook."""

import dataclasses
import json
from pathlib import Path

from nbgrader.api import MissingEntry

from autograder.authoring.record import Recorder, Suite
from autograder.authoring.source import SourceNotebook
from autograder.engine.grade_submission import Submission, grade_submission
from autograder.engine.repair.match_cells import same
from autograder.engine.sandbox.client import close_sandboxes
from autograder.model import files
from autograder.model.cells import Cell, read_notebook
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.plan import NotebookPlan, Plan, preloads, share_parents
from autograder.model.policy import Policy


def notebook_plan(
    release: Path, source: Path, hidden: dict[str, str], suite: Suite, policy: Policy
) -> NotebookPlan:
    """`hidden` gives the text of each test with its hidden block, by grade id."""
    cells, metadata = read_notebook(release)
    language = metadata.get("kernelspec", {}).get("language") or metadata.get("language_info", {}).get(
        "name", "python"
    )
    if not language.lower().startswith("python"):
        raise Refusal(
            f"{source} has a kernel for {language}, and chainrule runs only Python. Use `nbgrader autograde`."
        )
    for cell in cells:
        if cell.role == "test":
            cell.source = hidden.get(cell.grade_id, cell.source)
        elif cell.role == "experiment" and not suite:  # in an ordinary course the tag means nothing
            cell.role = "plain"
    points = {cell.exercise: cell.points for cell in cells if cell.exercise}
    if points != {name: exercise.hidden.points for name, exercise in suite.items()}:
        raise Refusal(f"{source} has other exercises or points than its release. Run `chainrule build`.")
    written = [cell for cell in read_notebook(source)[0] if cell.role == "written"] if suite else []
    for_staff = {cell.grade_id: cell.source for cell in written}
    for cell in cells:  # a task's mark scheme is cut from the release
        if cell.role == "task" and not same(whole := hidden.get(cell.grade_id, cell.source), cell.source):
            for_staff[cell.grade_id] = whole
    probes = {case.call.probe for exercise in suite.values() for case in exercise.hidden.cases}
    ours = sorted({probe.partition(":")[0] for probe in probes if probe.startswith("chainrule.")})
    policy = dataclasses.replace(policy, preload=(*preloads(cells), *ours))
    return NotebookPlan(release.stem, cells, metadata, policy, suite, for_staff)


def assignment_plan(course: Course, assignment: str, notebooks: list[NotebookPlan]) -> Plan:
    share_parents(notebooks)
    markers = course.config.ClearHiddenTests
    return Plan(
        assignment,
        notebooks,
        course.supporting(assignment),
        course.config.Autograde.get("exclude_overwriting", {}).get(assignment, []),
        course.cell_seconds,
        (
            markers.get("begin_test_delimeter", Plan.hidden_markers[0]),
            markers.get("end_test_delimeter", Plan.hidden_markers[1]),
        ),
    )


def with_answers(cells: list[Cell], answers: dict[str, str], metadata: dict | None = None) -> bytes:
    """A released notebook, filled in with `answers` by grade id."""
    filled: list[dict] = [
        {
            "cell_type": c.cell_type,
            "id": c.id or f"cell-{n}",
            "metadata": c.metadata,
            "source": answers.get(c.grade_id, c.released),
        }
        | ({"execution_count": None, "outputs": []} if c.cell_type == "code" else {})
        for n, c in enumerate(cells)
    ]
    return json.dumps(
        {"cells": filled, "metadata": metadata or {}, "nbformat": 4, "nbformat_minor": 5}, indent=1
    ).encode()


def _try_solution(course: Course, plan: Plan, notebook: NotebookPlan, source: Path) -> None:
    """If the solution fails a test here, say for want of the network, a student's 0 means nothing."""
    if not source.exists() or not any(cell.role == "test" and not cell.exercise for cell in notebook.cells):
        return
    cache = (
        course.state
        / "recorded"
        / "sound"
        / f"{files.digest(notebook.fingerprint, source.read_bytes())}.json"
    )
    if not cache.exists():
        answers = SourceNotebook(source).solution
        handed = {source.name: with_answers(notebook.cells, answers)}
        try:
            graded = grade_submission(plan, Submission("solution", handed, [notebook.name]))
        finally:
            close_sandboxes()
        result, reports = graded.results[notebook.name], graded.reports[notebook.name]
        if result.status == "fault":
            raise Refusal(f"{source} could not be run: {result.problem}.")
        unsound, short = {}, {}
        solved = not answers.keys() <= set(result.blank)  # a source with no solution proves nothing
        for cell in notebook.cells:
            if cell.points and cell.role == "test" and not cell.exercise:
                score, headline = result.scores[cell.grade_id], reports[cell.grade_id].headline
                if solved and headline.endswith(f" of {cell.points:g} points"):
                    short[cell.grade_id] = score
                elif score == 0 and headline != "not attempted":
                    unsound[cell.grade_id] = headline
        files.write(cache, json.dumps([unsound, short]).encode())
    notebook.unsound, notebook.short = json.loads(cache.read_bytes())


def make_plan(course: Course, assignment: str, policy: Policy, jobs: int = 0) -> Plan:
    unbuilt = Refusal(
        f"{assignment} lacks its release or its gradebook entry. Run `chainrule build {assignment}`."
    )
    with course.gradebook() as gradebook:
        try:
            stored = gradebook.find_assignment(assignment).notebooks
        except MissingEntry:
            raise unbuilt from None
        hidden = {
            notebook.name: {cell.name: cell.source for cell in notebook.source_cells} for notebook in stored
        }
    release, source = course.path("release", assignment), course.path("source", assignment)
    if not hidden or not all((release / f"{name}.ipynb").exists() for name in hidden):
        raise unbuilt
    sources = [path for path in course.notebooks(assignment) if path.stem in hidden]
    suites = (
        Recorder.of(course, assignment).suites(sources, jobs)
        if (course.root / "assignments").is_dir()
        else {}
    )
    notebooks = [
        notebook_plan(
            release / f"{name}.ipynb", source / f"{name}.ipynb", tests, suites.get(name, {}), policy
        )
        for name, tests in hidden.items()
    ]
    if any(
        {c.grade_id for c in each.cells if c.points is not None} - hidden[each.name].keys()
        for each in notebooks
    ):
        raise unbuilt
    plan = assignment_plan(course, assignment, notebooks)
    common = files.digest(files.code_digest(), plan.without_checks, plan.student_editable, plan.cell_seconds)
    for notebook in notebooks:
        cells = [
            (cell.source, cell.released, cell.role, cell.grade_id, cell.points) for cell in notebook.cells
        ]
        limits = (policy.memory_mb, policy.disk_mb, policy.readable, policy.confinement == "off")
        tests = {name: exercise.digest for name, exercise in notebook.exercises.items()}
        notebook.fingerprint = files.digest(common, cells, limits, tests, notebook.model_answers)
        _try_solution(course, plan, notebook, source / f"{notebook.name}.ipynb")
        notebook.fingerprint = files.digest(notebook.fingerprint, notebook.unsound, notebook.short)
    return plan
