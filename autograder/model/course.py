"""A course folder, as nbgrader's configuration describes it."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout
from nbgrader.coursedir import CourseDirectory
from traitlets import Bool, Dict, Float, Integer, List, Unicode
from traitlets.config import Config, Configurable

from autograder.model import files
from autograder.model.config import read_config
from autograder.model.errors import Refusal
from autograder.model.policy import Confinement, Policy
from chainrule import libraries

STEPS = ("source", "release", "submitted", "autograded", "feedback", "solution")


class Chainrule(Configurable):
    """Our settings in nbgrader_config.py, as `c.Chainrule.<name>`."""

    memory_mb = Integer(Policy.memory_mb, help="Memory for one notebook.").tag(config=True)
    disk_mb = Integer(Policy.disk_mb, help="Files that one notebook may write.").tag(config=True)
    readable = List(Unicode(), help="Further paths that students' code may read.").tag(config=True)
    unconfined = Bool(False, help="Run students' code with the grader's own rights.").tag(config=True)
    forbidden = List(Unicode(), list(libraries.TITLES), help="Libraries that earn nothing.").tag(config=True)
    preload = List(Unicode(), libraries.PRELOAD, help="Packages to import once, not per student.").tag(
        config=True
    )
    title = Unicode("", help="The course's name, as students read it.").tag(config=True)
    leave_out = List(Unicode(), help="Assignments, notebooks and exercises not to use.").tag(config=True)
    hand_out_early = List(Unicode(), help="May go out with answers to open assignments.").tag(config=True)
    timezone = Unicode("", help="Of dates that name none, such as Europe/Paris.").tag(config=True)
    late_percent_per_day = Float(0, min=0, max=100, help="Of the score, per day begun.").tag(config=True)
    late_grace_minutes = Float(0, min=0, help="Before the first late day begins.").tag(config=True)
    slip_days = Integer(0, min=0, help="Late days that cost nothing, for the term.").tag(config=True)
    slip_days_per_assignment = Integer(None, min=0, allow_none=True, help="At most.").tag(config=True)
    canvas_course = Unicode("", help="The address of the course's home page in Canvas.").tag(config=True)
    canvas_assignments = Dict(help="Canvas's id or title, where it differs from ours.").tag(config=True)


def names_for(assignment: str, notebook: str, part: str = "") -> set[str]:
    """Each way in which `leave_out` may name a notebook, or a part of one."""
    own = {notebook, f"{notebook}.ipynb"}
    own |= {f"{assignment}/{name}" for name in own}
    return {part, *(f"{place}/{part}" for place in (assignment, *own))} if part else own


class Course:
    def __init__(self, config: Config, directory: CourseDirectory | None = None) -> None:
        self.config = config
        self.directory = directory or CourseDirectory(config=config)
        self.settings = Chainrule(config=config)
        self.root = Path(self.directory.root).resolve()
        self.state = self.root / ".chainrule"
        if self.directory.groupshared:  # so that the folders we make are the whole staff's
            os.umask(0o007)

    @classmethod
    def open(cls, folder: Path = Path(), may_be_empty: bool = False) -> Self:
        """Read the configuration as nbgrader's own commands do when run in `folder`."""
        with contextlib.chdir(folder):
            course = cls(read_config())
        configured = (course.root / "nbgrader_config.py").exists()
        if not course.assignments() and not (may_be_empty and configured):
            advice = "Change to a course folder, or make one with `chainrule init DIR`."
            raise Refusal(
                f"{course.root} has no source notebooks. Add one with `chainrule new ASSIGNMENT NOTEBOOK`."
                if configured
                else f"{course.root} is not a course folder: it has no source notebooks. {advice}"
            )
        return course

    def path(self, step: str, assignment: str, student: str = ".") -> Path:
        """The folder of one of nbgrader's STEPS."""
        name = getattr(self.directory, f"{step}_directory")
        return Path(os.path.normpath(self.directory.format_path(name, student, assignment)))

    def _names(self, pattern: Path) -> list[str]:
        """What the one * in `pattern` can be. No glob is used, since ids may hold brackets."""
        parts = pattern.parts
        at = next(index for index, part in enumerate(parts) if "*" in part)
        before, _, after = parts[at].partition("*")
        parent = Path(*parts[:at])
        return sorted(
            name.removeprefix(before).removesuffix(after)
            for name in (os.listdir(parent) if parent.is_dir() else ())
            if name.startswith(before) and name.endswith(after) and not name.startswith(".")
            if parent.joinpath(name, *parts[at + 1 :]).is_dir()
        )

    @property
    def title(self) -> str:
        """Empty if the course has not named itself."""
        named = self.directory.course_id not in ("chainrule", "default_course")
        return self.settings.title or (self.directory.course_id if named else "")

    def source_folders(self) -> list[str]:
        return sorted(self._names(self.path("source", "*")), key=files.natural_order)

    def assignments(self) -> list[str]:
        return [name for name in self.source_folders() if self.notebooks(name)]

    def assignment(self, name: str) -> str:
        """Return the id, however the shell completed it, or refuse."""
        known = self.assignments()
        if (name := Path(name).name) not in known:
            raise Refusal(f"There is no assignment {name!r} in {self.root}. There are: {', '.join(known)}.")
        return name

    def all_notebooks(self, assignment: str, step: str = "source") -> list[Path]:
        return sorted(path for path in self.path(step, assignment).glob("*.ipynb") if path.name[0] != ".")

    def notebooks(self, assignment: str, step: str = "source") -> list[Path]:
        """Of the source, only those that the course does not leave out."""
        paths = self.all_notebooks(assignment, step)
        return [path for path in paths if step != "source" or not self.leaves_out(assignment, path.stem)]

    def leaves_out(self, assignment: str, notebook: str) -> bool:
        return not {assignment, *names_for(assignment, notebook)}.isdisjoint(self.settings.leave_out)

    def left_out(self, assignment: str, notebook: str) -> set[str]:
        """The names of the exercises and questions that it leaves out of this notebook."""
        last = {name: name.rpartition("/")[2] for name in self.settings.leave_out}
        notebooks = {path.stem for path in self.all_notebooks(assignment)} if last else set()
        # Where a notebook and an exercise share a name, `rnn` is the notebook and `rnn/rnn` the exercise.
        whole = {name for each in notebooks for name in names_for(assignment, each)}
        return {part for name, part in last.items() if name in names_for(assignment, notebook, part) - whole}

    def students(self, step: str, assignment: str) -> list[str]:
        excluded = self.directory.student_id_exclude.split(",")
        return [name for name in self._names(self.path(step, assignment, "*")) if name not in excluded]

    def supporting(self, assignment: str) -> files.Files:
        """The files beside the source notebooks."""
        return files.read_tree(
            self.path("source", assignment), [*self.directory.ignore, "*.ipynb", ".*.partial"]
        )

    def replaced(self, assignment: str, student: str) -> Path:
        """Where `collect` keeps a student's earlier submissions, in folders numbered from 1."""
        return self.state / "replaced" / assignment / student

    def make_state(self) -> None:
        if not self.state.is_dir():
            files.write(self.state / ".gitignore", b"*\n")
            self.state.chmod(0o2770 if self.directory.groupshared else 0o700)

    @contextlib.contextmanager
    def lock(self, name: str, quiet: bool = False) -> Iterator[None]:
        """Hold `name` against other runs. The system lets go of it when a run is killed."""
        self.make_state()
        lock = FileLock(self.state / f"{name}.lock", is_singleton=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            if not quiet:
                print(f"Waiting for another run on {name} to finish.", file=sys.stderr)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def policy(self, own_code: bool = False) -> Policy:
        """`own_code` is for runs of the course's solutions alone, which need no confinement."""
        steps = [self.root / getattr(self.directory, f"{step}_directory") for step in STEPS]
        database = self.directory.db_url.removeprefix("sqlite:///")
        denied = [self.root, *steps, self.config.Exchange.get("root", self.root), self.root / database]
        confinement = (
            Confinement.OFF
            if self.settings.unconfined
            else Confinement.PREFERRED
            if own_code
            else Confinement.REQUIRED
        )
        readable = tuple(str(self.root / path) for path in self.settings.readable)
        limits = self.settings.memory_mb, self.settings.disk_mb
        folder = (self.root / self.path("autograded", "assignment", "student")).resolve()
        return Policy(confinement, tuple(map(str, denied)), readable, *limits, folder=str(folder))

    @property
    def cell_seconds(self) -> float:
        inherited = self.config.ExecutePreprocessor.get("timeout", 30)
        seconds = self.config.Execute.get("timeout", inherited)
        return seconds if seconds and seconds > 0 else 3600

    @property
    def exchange_zone(self) -> str:
        return self.config.Exchange.get("timezone") or self.settings.timezone

    def file_mode(self, converter: str, private: int) -> int:
        """The permissions that nbgrader's converter of this name would give its files."""
        default = self.config.BaseConverter.get("permissions", 664 if self.directory.groupshared else private)
        return int(str(self.config[converter].get("permissions", default)), 8)
