"""`chainrule new`: a small working example to edit into an exercise of one's own."""

import keyword
import re
from typing import Any

import jinja2
import nbformat
from nbformat import v4

from autograder.authoring.source import SourceNotebook
from autograder.model import files
from autograder.model.cells import read_json
from autograder.model.course import Course
from autograder.model.errors import Refusal

KERNEL = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
SUMMARY = "check.summary()"
ANSWER = '''\
def {name}(values: list[float]) -> float:
    """Return how far apart the largest and the smallest of `values` are."""
    ### BEGIN SOLUTION
    return max(values) - min(values)
    ### END SOLUTION'''
TEST = """\
check({name})
### BEGIN HIDDEN TESTS
from autograder import hidden_score

hidden_score("{assignment}", "{name}")
### END HIDDEN TESTS"""


def _code(source: str, grade_id: str, **flags: Any) -> Any:
    info = {"grade": False, "solution": False, "task": False, "locked": not flags.get("solution")}
    return v4.new_code_cell(
        source, metadata={"nbgrader": info | {"grade_id": grade_id, "schema_version": 3} | flags}
    )


def _set_up(notebook: str) -> Any:
    return _code(f'from chainrule import Checker\n\ncheck = Checker("{notebook}")', "set-up-check")


def _free_name(course: Course, assignment: str, wanted: str) -> str:
    """Exercise names are unique within an assignment, and so are grade ids within a notebook."""
    sources = map(SourceNotebook, course.all_notebooks(assignment))
    taken = {"check", "max", "min", "sorted", "list", "float"}
    for source in sources:
        taken |= {*source.tests, *(cell.grade_id for cell in source.cells)}
        taken |= {name for statement in source.statements for name in statement.binds}
    taken |= {path.stem for path in (course.root / "assignments" / assignment).glob("*.py")}
    if wanted and wanted in taken:
        raise Refusal(f"The name {wanted} is in use in {assignment}. Choose another.")
    numbered = ("spread", *(f"spread_{number}" for number in range(2, len(taken) + 2)))
    return wanted or next(name for name in numbered if name not in taken)


def new(course: Course, assignment: str, notebook: str, exercise: str = "") -> list[str]:
    """Add to the notebook if there is one. Return lines for the author."""
    notebook = notebook.removesuffix(".ipynb")
    for name in (assignment, notebook):
        if not re.fullmatch(r"[^\W_][\w-]*", name):
            raise Refusal(f"{name!r} cannot name a folder or notebook here. Use letters, digits, _ and -.")
    if exercise and not (
        re.fullmatch(r"[A-Za-z]\w*", exercise, re.ASCII) and not keyword.iskeyword(exercise)
    ):
        raise Refusal(f"{exercise!r} cannot name a Python function. Use letters, digits and _.")
    name, path = (
        _free_name(course, assignment, exercise),
        course.path("source", assignment) / f"{notebook}.ipynb",
    )
    if path.exists():
        read_json(path)
        document = v4.upgrade(nbformat.read(path, 4))
    else:
        title = v4.new_markdown_cell(f"# {notebook}\n\nSay here what this notebook teaches.")
        summary = v4.new_code_cell(SUMMARY, metadata={"tags": ["experiment"]})
        document = v4.new_notebook(cells=[title, _set_up(notebook), summary], metadata=KERNEL)
    cells = [
        v4.new_markdown_cell(f"## {name}\n\nThe spread of some numbers is the largest less the smallest."),
        _code(ANSWER.format(name=name), name, solution=True),
        _code(TEST.format(name=name, assignment=assignment), f"test_{name}", grade=True, points=2),
    ]
    if not any("Checker(" in cell.source for cell in document.cells):
        cells.insert(0, _set_up(notebook))
    at = next(
        (index for index, cell in enumerate(document.cells) if cell.source == SUMMARY), len(document.cells)
    )
    document.cells[at:at] = cells
    template = jinja2.Template(
        (files.PACKAGE / "templates" / "entry.txt").read_text("utf-8"), keep_trailing_newline=True
    )
    files.write(
        entry := course.root / "assignments" / assignment / f"{name}.py", template.render(name=name).encode()
    )
    files.write(path, f"{nbformat.writes(document)}\n".encode())
    return [
        f"Added {name} to {path}. Its cases are in {entry}.",
        f"Edit both, then run: chainrule verify {assignment} && chainrule build {assignment}",
    ]
