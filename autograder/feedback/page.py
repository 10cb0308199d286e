"""A student's page for one notebook. It reads only what the autograded notebook sets aside for students."""

import json
from pathlib import Path

import jinja2
from markupsafe import Markup

from autograder.feedback import markup
from autograder.gradebook.hand_marks import Place
from autograder.gradebook.rubrics import Line
from autograder.model.cells import Json, Role
from autograder.model.course import Course
from autograder.model.marks import StudentMarks, show_points
from autograder.model.result import Result, ResultStatus
from chainrule.display import failure_html
from chainrule.verdict import Failure

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("autograder", "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
)
TEMPLATES.filters.update(markdown=markup.markdown, code=markup.code, clean=markup.clean, points=show_points)
TEMPLATES.filters.update(words=markup.words, comment=markup.comment)
TEMPLATES.filters["failure"] = lambda plain: Markup(failure_html(Failure(**plain)))
STAFF = "staff"  # the role of a cell that the grader adds for TAs
SET_UP = "colab-setup"  # the cell of source/header.ipynb


def shown_cell(cell: Json, folder: Path) -> Json:
    """What templates/cells.html needs of an autograded cell. Of a test, that is only the released part."""
    info, source = cell["metadata"]["chainrule"], cell["source"]
    grade_id = cell["metadata"].get("nbgrader", {}).get("grade_id", "")
    shown = {"role": info["role"], "grade_id": grade_id, "report": info.get("report"), "prose": None}
    shown["label"] = grade_id.removeprefix("test_")
    if cell["cell_type"] != "code":
        return shown | {
            "prose": markup.with_images(markup.markdown(source), cell.get("attachments", {}), folder)
        }
    if info["role"] == Role.TEST:
        return shown | {"code": info["released"], "outputs": cell["outputs"][: info.get("shown", 0)]}
    return shown | {"code": source, "outputs": cell["outputs"]}


def heading_of(course: Course, assignment: str) -> str:
    return f"{course.title} · {assignment}" if course.title else assignment


def render(
    heading: str,
    name: str,
    folder: Path,
    result: Result,
    student: StudentMarks,
    rubrics: dict[Place, list[Line]],
) -> str:
    notebook = json.loads((folder / f"{name}.ipynb").read_bytes())
    cells = [shown_cell(c, folder) for c in notebook["cells"] if c["metadata"]["chainrule"]["role"] != STAFF]
    return TEMPLATES.get_template("feedback.html").render(
        heading=heading,
        name=name,
        student=student,
        notebook=student.notebooks[name],
        result=result,
        has_work=result.status == ResultStatus.GRADED,  # if not, the cells are the blank handout's
        cells=[cell for cell in cells if cell["grade_id"] != SET_UP],
        rubrics={place.cell: lines for place, lines in rubrics.items() if place.notebook == name},
        code_style=markup.CODE_STYLE,
    )
