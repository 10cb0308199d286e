"""`chainrule bundle`: the kit's wheel, and a zip that holds all that a student needs for an assignment."""

from pathlib import Path

import jinja2

from autograder.authoring.source import SourceNotebook
from autograder.handout.archive import zipped
from autograder.handout.gate import clear_release
from autograder.handout.kit import kit_wheel
from autograder.model import files
from autograder.model.course import Course

FOLDER = "bundles"


def write_kit(course: Course) -> Path:
    name, content = kit_wheel()
    files.write(path := course.root / FOLDER / name, content)
    for old in set(path.parent.glob("chainrule_kit-*.whl")) - {path}:
        old.unlink()
    return path


def bundle(course: Course, assignment: str) -> list[str]:
    """Return lines for the instructor."""
    with course.lock(assignment):
        notes = clear_release(course, assignment)
        contents = files.read_tree(course.path("release", assignment), [".*", *course.directory.ignore])
        notebooks = course.notebooks(assignment, "release")
        labs = [path.name for path in notebooks if SourceNotebook(path).uses_keras]
    kit, content = kit_wheel()
    template = (files.PACKAGE / "templates" / "bundle.txt").read_text("utf-8")
    instructions = jinja2.Template(template, trim_blocks=True, keep_trailing_newline=True).render(
        assignment=assignment, notebooks=[path.name for path in notebooks], labs=labs, kit=kit
    )
    contents |= {kit: content, "START-HERE.txt": instructions.encode()}
    path = course.root / FOLDER / f"{assignment}.zip"
    files.write(path, zipped({f"{assignment}/{name}": raw for name, raw in contents.items()}))
    return [*notes, f"Wrote {path}, for students."]
