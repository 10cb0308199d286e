"""Make an assignment's release in a temporary folder, with nbgrader's own preprocessors."""

import contextlib
import copy
import logging
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from nbconvert.exporters import NotebookExporter
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import ClearSolutions, NbGraderPreprocessor, SaveCells

from autograder.authoring.leave_out import trimmed
from autograder.authoring.provided import has_provided, provided_source
from autograder.authoring.record import Recorder
from autograder.authoring.source import SourceNotebook, check_left_out, source_notebooks
from autograder.authoring.students_provided import students_provided
from autograder.authoring.suite import make_suite
from autograder.model import files
from autograder.model.cells import Cell, parse_cells
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.plan import CHECKS, Judged
from autograder.model.suite import Suite
from chainrule import cases

Starters = dict[tuple[str, str], str]  # by notebook and grade id, the answers released as faulty code


@dataclass
class Staged:
    folder: Path
    cells: dict[str, list[Cell]]  # by notebook, with solutions stripped and hidden tests still in
    suite: Suite
    starters: Starters


class DropClaims(NbGraderPreprocessor):
    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        nb.cells = [cell for cell in nb.cells if "claim" not in cell.metadata.get("tags", ())]
        return nb, resources


class TagSkipped(NbGraderPreprocessor):
    """A student's Validate lacks the course's configuration, but by default skips cells with this tag."""

    def preprocess_cell(self, cell: Any, resources: Any, index: int) -> tuple[Any, Any]:
        if self.config.Execute.get("skip_cells_with_tag") in (tags := cell.metadata.get("tags", [])):
            cell.metadata.tags = list(dict.fromkeys([*tags, "skip-execution"]))
        return cell, resources


class FirstError(logging.Handler):
    """nbgrader logs a traceback and raises a generic error. This keeps the sentence that matters."""

    cause = ""

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage().strip()
        if text.startswith("Traceback"):
            self.cause = text.rpartition("\n")[2]
        elif not text.startswith(("There was an error", "Please see")):
            self.cause = self.cause or text


def strip(
    course: Course, assignment: str, sources: Sequence[SourceNotebook], folder: Path, starters: Starters
) -> tuple[Path, dict[str, list[Cell]]]:
    """Make a release under `folder`. Return it, and its cells with their hidden tests still in."""
    kept: dict[str, list[Cell]] = {}

    class KeepCells(NbGraderPreprocessor):
        def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
            kept[resources["nbgrader"]["notebook"]] = copy.deepcopy(parse_cells(nb))
            return nb, resources

    class Trim(NbGraderPreprocessor):
        def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
            left_out = course.left_out(assignment, resources["nbgrader"]["notebook"])
            return nbformat.from_dict(trimmed(nb, left_out)), resources

    class AddTitle(NbGraderPreprocessor):
        def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
            text = re.sub(r"[\\`*_$<>&\[\]]", lambda found: f"&#{ord(found[0])};", course.title)
            nb.cells.insert(0, nbformat.v4.new_markdown_cell(f"**{text}**", id="course-title"))
            if nb.nbformat_minor < 5:  # which has no cell ids
                del nb.cells[0]["id"]
            return nb, resources

    class PutStarters(NbGraderPreprocessor):
        def preprocess_cell(self, cell: Any, resources: Any, index: int) -> tuple[Any, Any]:
            key = resources["nbgrader"]["notebook"], cell.metadata.get("nbgrader", {}).get("grade_id")
            cell.source = starters.get(key, cell.source)
            return cell, resources

    config = copy.deepcopy(course.config)
    config.CourseDirectory.update(
        root=str(course.root), release_directory=str(folder.relative_to(course.root))
    )
    config.GenerateAssignment.update(exporter_class=NotebookExporter, no_database=True, force=True)
    log, errors = logging.Logger("build", logging.ERROR), FirstError()
    log.addHandler(errors)
    directory = CourseDirectory(config=config)
    directory.assignment_id, directory.ignore = assignment, [*directory.ignore, ".*.partial"]
    directory.notebook_id = sources[0].name if len(sources) == 1 else "*"
    converter = GenerateAssignment(coursedir=directory, config=config, log=log)
    steps = [KeepCells if step is SaveCells else step for step in converter.preprocessors]
    if starters:
        steps.insert(steps.index(ClearSolutions) + 1, PutStarters)
    if course.settings.title or (course.title and any(source.tests for source in sources)):
        steps.insert(0, AddTitle)
    converter.preprocessors = [Trim, DropClaims, TagSkipped, *steps]
    try:
        converter.start()
    except NbGraderException as error:
        raise Refusal(
            f"nbgrader could not strip {course.path('source', assignment)}: {errors.cause or error}"
        ) from None
    release = course.directory.format_path(str(folder.relative_to(course.root)), ".", assignment)
    for name in kept.keys() - {source.name for source in sources}:
        del kept[name]
        Path(release, f"{name}.ipynb").unlink()
    return Path(release).resolve(), kept


def starters_of(recorded: dict[str, dict[str, Judged]]) -> Starters:
    return {
        (name, grade_id): text
        for name, exercises in recorded.items()
        for exercise in exercises.values()
        for grade_id, text in exercise.hidden.cases[0].call.starter.items()
    }


def _write_beside_source(course: Course, assignment: str, recorded: dict[str, dict[str, Judged]]) -> None:
    """What the notebooks need in order to run: the visible cases, and the staff's provided.py."""
    source = course.path("source", assignment)
    for name, exercises in recorded.items():
        visible = [each.visible for each in exercises.values() if each.visible]
        files.write(source / CHECKS / f"{name}.bin", cases.dumps(visible))
    for old in (source / CHECKS).glob("*.bin"):
        if source / f"{old.stem}.ipynb" not in course.notebooks(assignment):
            old.unlink()
    if text := provided_source(source):
        files.write(source / "provided.py", text.encode())
    else:
        (source / "provided.py").unlink(missing_ok=True)


@contextlib.contextmanager
def staged(
    course: Course, assignment: str, paths: Sequence[Path], seed: str = "", jobs: int = 0
) -> Iterator[Staged]:
    check_left_out(course)
    sources = [source for source in source_notebooks(course, assignment) if source.path in paths]
    tested = [source for source in sources if source.tests]
    recorded = Recorder.of(course, assignment, seed).record(tested, jobs) if tested else {}
    # A notebook whose exercises are all left out still has its `check`, and still borrows.
    checked = {path.stem: recorded.get(path.stem, {}) for path in paths if SourceNotebook(path).tests}
    if checked or has_provided(course.path("source", assignment)):
        _write_beside_source(course, assignment, checked)
    starters = starters_of(recorded)
    course.make_state()
    with tempfile.TemporaryDirectory(dir=course.state, prefix="staged-") as temporary:
        release, cells = strip(course, assignment, sources, Path(temporary), starters)
        hidden = {name: {cell.grade_id: cell.source for cell in each} for name, each in cells.items()}
        suite = make_suite(course, assignment, release, hidden, recorded)
        if suite.borrowed:
            files.write(release / "provided.py", students_provided(course, suite)[0])
        yield Staged(release, cells, suite, starters)
