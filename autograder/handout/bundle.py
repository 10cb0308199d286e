"""`chainrule bundle`: the kit's wheel, and a zip that holds all that a student needs for an assignment."""

import json
import re
from importlib import metadata
from pathlib import Path

import jinja2
from packaging.utils import canonicalize_name

from autograder.handout.gate import cleared_release
from autograder.handout.kit import kit_wheel
from autograder.model import files
from autograder.model.archives import zipped
from autograder.model.cells import parse_cells, read_notebook
from autograder.model.course import Course
from chainrule import libraries, symbols

FOLDER = "bundles"
USES_DATA = re.compile(r"chainrule\.(data|probes)\b")


def course_kit(course: Course) -> tuple[str, bytes]:
    """One kit serves the whole course. It carries the data sets only if some release uses them."""
    code = []
    for assignment in course.assignments():
        code += [
            cell.source for path in course.notebooks(assignment, "release") for cell in read_notebook(path)[0]
        ]
        code += [path.read_text("utf-8") for path in course.path("release", assignment).rglob("*.py")]
    return kit_wheel(with_data=any(map(USES_DATA.match, symbols.imported_anywhere(code))))


def write_kit(course: Course) -> Path:
    name, content = course_kit(course)
    files.write(path := course.root / FOLDER / name, content)
    for old in set(path.parent.glob("chainrule_kit-*.whl")) - {path}:
        old.unlink()
    return path


def _code(raw: bytes) -> list[str]:
    return [cell.source for cell in parse_cells(json.loads(raw)) if cell.cell_type == "code"]


def _packages(notebooks: files.Files, contents: files.Files) -> list[str]:
    """What the release imports that comes with neither the kit nor Jupyter."""
    code = [text for raw in notebooks.values() for text in _code(raw)]
    code += [raw.decode(errors="replace") for name, raw in contents.items() if name.endswith(".py")]
    modules = {name.partition(".")[0] for name in symbols.imported(code)}
    modules -= {re.split(r"[/.]", name)[0] for name in contents} | {"chainrule", "autograder", "IPython"}
    modules -= {module for supplies in libraries.EXTRAS.values() for module in supplies}
    installed = metadata.packages_distributions()
    needed = {canonicalize_name(installed[module][0]) for module in modules if module in installed}
    return sorted(needed.difference(libraries.NEEDS))


def _extras(notebooks: files.Files) -> dict[str, list[str]]:
    """For each of the kit's extras, the notebooks that need it."""
    needed: dict[str, list[str]] = {}
    for name, raw in notebooks.items():
        for extra in libraries.extras_for(symbols.imported_anywhere(_code(raw))):
            needed.setdefault(extra, []).append(name)
    return needed


def bundle(course: Course, assignment: str) -> list[str]:
    """Return lines for the instructor."""
    contents, notes = cleared_release(course, assignment)
    notebooks = {name: raw for name, raw in contents.items() if name.endswith(".ipynb") and "/" not in name}
    kit, wheel = course_kit(course)
    template = (files.PACKAGE / "templates" / "bundle.txt").read_text("utf-8")
    instructions = jinja2.Template(template, trim_blocks=True, keep_trailing_newline=True).render(
        title=course.title,
        assignment=assignment,
        notebooks=list(notebooks),
        extras={
            extra: (names, " and ".join(map(libraries.title, libraries.EXTRAS[extra])))
            for extra, names in _extras(notebooks).items()
        },
        own_work=b"from_own_notebook" in contents.get("provided.py", b""),
        packages=" ".join(["jupyterlab", *_packages(notebooks, contents)]),
        kit=kit,
    )
    contents |= {kit: wheel, "START-HERE.txt": instructions.encode()}
    path = course.root / FOLDER / f"{assignment}.zip"
    files.write(path, zipped({f"{assignment}/{name}": raw for name, raw in contents.items()}))
    return [*notes, f"Wrote {path}, for students."]
