"""Run the source's own answers on ordinary tests. Where they fail, a student's 0 means nothing."""

import ast
import json

from autograder.authoring.plan import as_submission
from autograder.engine.grade_submission import Graded, grade_submission
from autograder.engine.sandbox.client import close_sandboxes
from autograder.model import files
from autograder.model.cells import Role
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.plan import NotebookPlan, Plan
from autograder.model.result import ResultStatus
from autograder.model.suite import Suite
from chainrule import symbols

TOO = "for the instructor's solution too"


def _is_placeholder(node: ast.stmt) -> bool:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return all(map(_is_placeholder, node.body))
    if isinstance(node, ast.Expr | ast.Return | ast.Assign):
        value = node.value.value if isinstance(node.value, ast.Constant) else node.value
        return value in (None, ...) or (isinstance(node, ast.Expr) and isinstance(value, str))
    return isinstance(node, ast.Pass | ast.Raise | ast.Import | ast.ImportFrom)


def is_stub(answer: str, released: str) -> bool:
    """Whether the source leaves this answer for the student, and has no solution to it."""
    if "YOUR CODE HERE" in answer.upper() or answer.split() == released.split():
        return True
    nodes = [ast.parse(statement.text).body[0] for statement in symbols.statements(answer)]
    code = [line for line in answer.splitlines() if line.strip() and not line.strip().startswith("#")]
    return all(map(_is_placeholder, nodes)) if nodes else not code


def _shortfalls(notebook: NotebookPlan, solution: dict[str, str], graded: Graded) -> list[dict]:
    """The tests that the solution fails, with the cause, and those that give it partial credit."""
    result, reports = graded.results[notebook.name], graded.reports[notebook.name]
    failures, partial, stubbed, after_test = {}, {}, False, False
    for cell in notebook.cells:
        if cell.role == Role.ANSWER:
            stub = is_stub(solution.get(cell.grade_id, ""), cell.released)
            stubbed, after_test = stub or (stubbed and not after_test), False
        elif cell.role == Role.TEST and not cell.exercise and cell.points and cell.grade_id in reports:
            score, report, after_test = result.scores[cell.grade_id], reports[cell.grade_id], True
            if stubbed or report.unattempted or score in (None, cell.points):
                continue
            if report.partial:
                partial[cell.grade_id] = score
            elif report.refused:
                failures[cell.grade_id] = f"fails in the sandbox {TOO} (it refused {report.refused})"
            else:
                failures[cell.grade_id] = f"fails {TOO} ({report.headline})"
    return [failures, partial]


def try_solution(course: Course, suite: Suite, plan: Plan, remember: bool) -> None:
    """Note on each notebook's plan how its solution fares."""
    if not any(
        cell.role == Role.TEST and not cell.exercise for each in plan.notebooks for cell in each.cells
    ):
        return
    solutions = {notebook.name: notebook.solution for notebook in suite.notebooks}
    key = files.digest(files.code_digest(), solutions, *(notebook.fingerprint for notebook in plan.notebooks))
    cache = course.state / "recorded" / "solutions" / f"{key}.json"
    if cache.exists():
        found = json.loads(cache.read_bytes())
    else:
        try:
            graded = grade_submission(plan, as_submission(suite))
        finally:
            close_sandboxes()
        for name, result in graded.results.items():
            if result.status == ResultStatus.FAULT:
                raise Refusal(f"The source of {name}.ipynb could not be run: {result.problem}.")
        found = {each.name: _shortfalls(each, solutions[each.name], graded) for each in plan.notebooks}
        if remember:
            files.write(cache, json.dumps(found).encode())
    for notebook in plan.notebooks:
        notebook.solution_failures, notebook.solution_partial = found[notebook.name]
        notebook.fingerprint = files.digest(notebook.fingerprint, *found[notebook.name])
