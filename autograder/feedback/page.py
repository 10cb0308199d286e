"""A student's page for one notebook. It reads only what the autograded notebook sets aside for students."""

import json
from pathlib import Path

import jinja2

from autograder.feedback import markup
from autograder.model.cells import Json
from autograder.model.marks import StudentMarks
from autograder.model.result import Result

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("autograder", "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
)
TEMPLATES.filters.update(markdown=markup.markdown, code=markup.code, clean=markup.clean)
TEMPLATES.filters["points"] = lambda value: f"{round(value, 2):g}"


def _cell(cell: Json, folder: Path) -> Json:
    info, source = cell["metadata"]["chainrule"], cell["source"]
    grade_id = cell["metadata"].get("nbgrader", {}).get("grade_id", "")
    shown = {"role": info["role"], "grade_id": grade_id, "report": info.get("report"), "prose": None}
    shown["label"] = grade_id.removeprefix("test_")
    if cell["cell_type"] != "code":
        return shown | {
            "prose": markup.with_images(markup.markdown(source), cell.get("attachments", {}), folder)
        }
    if info["role"] == "test":
        return shown | {"code": info["released"], "outputs": cell["outputs"][: info.get("shown", 0)]}
    return shown | {"code": source, "outputs": cell["outputs"]}


def render(assignment: str, name: str, folder: Path, result: Result, student: StudentMarks) -> str:
    notebook = json.loads((folder / f"{name}.ipynb").read_bytes())
    cells = [
        _cell(cell, folder) for cell in notebook["cells"] if cell["metadata"]["chainrule"]["role"] != "staff"
    ]
    cells = [cell for cell in cells if cell["grade_id"] != "colab-setup"]  # source/header.ipynb
    return TEMPLATES.get_template("feedback.html").render(
        assignment=assignment,
        name=name,
        student=student,
        notebook=student.notebooks[name],
        result=result,
        cells=cells,
        code_style=markup.CODE_STYLE,
    )
