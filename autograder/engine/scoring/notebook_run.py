"""Run a repaired notebook's cells, and trace a failure back to the student's own line."""

import functools
import re
from collections.abc import Iterable

from autograder.engine.repair.match_cells import bound
from autograder.engine.repair.rebuild import Piece
from autograder.engine.sandbox.session import CellRun, Raised, Session, Step
from autograder.model.cells import Role, line_of
from autograder.model.errors import GraderFault
from autograder.model.files import Files
from autograder.model.plan import NotebookPlan, Plan
from chainrule import libraries, symbols

STUB_LEFT = "Your code still reaches `raise NotImplementedError()`. Delete that line once you have answered."
MOST_LATER_PLACES = 8
BINDS_UNSEEN = re.compile(r"%run\b|\bimport \*|\b(?:exec|reload|globals)\(")
PATCH = re.compile(
    r"""(?<!self)\.(\w+) *=(?!=)|\bglobal (\w+)|(?:setattr|patch|object)\([^"'\n]*["'][\w.]*?(\w+)["']"""
)


def _idle_stubs(pieces: list[Piece], ordinary: bool) -> set[int]:
    """The blank answers that are not run, since a stub must not replace real work."""
    work = [piece.rescued + (piece.source if piece.runs else "") for piece in pieces if not piece.blank]
    functions, idle = set().union(*map(symbols.defined, work)), set()
    for index, piece in enumerate(pieces):
        if not piece.blank:
            continue
        if (stubs := symbols.defined(piece.source)) and stubs <= functions:
            idle.add(index)
        put_back = not (piece.theirs and piece.theirs.source.strip())
        if ordinary and put_back and any(bound(piece.source) & bound(text) for text in work):
            idle.add(index)
    return idle


@functools.lru_cache(maxsize=1024)
def _patches(code: str | bytes) -> frozenset[str]:
    text = code if isinstance(code, str) else code.decode(errors="replace")
    return frozenset(name for groups in PATCH.findall(text) for name in groups if name)


def _patched_by_instructor(assignment: Plan, plan: NotebookPlan) -> set[str]:
    """What the instructor's functions may replace on purpose, even when a student's cell calls them."""
    if not plan.has_asserts:
        return set()
    code: list[str | bytes] = [c.source for c in plan.cells if c.cell_type == "code" and c.role != Role.TEST]
    code += [
        *plan.solutions.values(),
        *(raw for name, raw in assignment.supporting.items() if name.endswith(".py")),
    ]
    return set().union(*map(_patches, code))


def _runs(piece: Piece) -> bool:
    return piece.runs and not piece.blank and piece.role != Role.TEST


class NotebookRun:
    """A piece's step is named by its index."""

    def __init__(self, assignment: Plan, plan: NotebookPlan, pieces: list[Piece], contents: Files) -> None:
        self.plan, self.pieces, self.contents = plan, pieces, contents
        self.cell_seconds, self.patched = assignment.cell_seconds, _patched_by_instructor(assignment, plan)
        self.steps: list[Step] = []
        self.runs: dict[str, CellRun] = {}
        # A place is a number of steps that have run.
        self.tests: dict[str, int] = {}  # by exercise
        self.places: dict[int, int] = {}  # by piece, just below it
        self._add_steps()

    def _add_steps(self) -> None:
        plan = self.plan
        # A slow import inside a function must not use up a case's time, and so hide the real verdict.
        answers = "\n".join(
            piece.source for piece in self.pieces if piece.role == Role.ANSWER and plan.exercises
        )
        for library in sorted(
            set(re.findall(r"(?m)^[ \t]+(?:import|from) (\w+)", answers)) & libraries.TITLES.keys()
        ):
            self.steps.append(Step(library, f"__import__({library!r})"))
        idle = _idle_stubs(self.pieces, ordinary=not plan.exercises)
        for index, piece in enumerate(self.pieces):
            if piece.rescued:
                self.steps.append(Step(f"{index}+", piece.rescued, keep_going=True))
            if piece.ours and piece.ours.exercise:
                exercise = plan.exercises[piece.ours.exercise].hidden
                self.steps.append(Step(exercise.name, "", tested=exercise.functions))
                self.tests[exercise.name] = len(self.steps)
            elif piece.runs and index not in idle:
                self.steps.append(self._step(f"{index}", piece))
            self.places[index] = len(self.steps)

    def _step(self, name: str, piece: Piece) -> Step:
        if piece.role == Role.TEST and piece.ours:
            return Step(name, piece.source, Role.TEST, released=piece.ours.released)
        # A line that needs a skipped experiment, or Colab, fails here though it ran for the student.
        lenient = bool(
            self.plan.exercises or re.search(r"google\.colab|drive\.mount|/content/", piece.source)
        )
        if not self.plan.has_asserts:  # the guard serves only those
            return Step(name, piece.source, keep_going=lenient)
        role = Role.OWN if piece.role == Role.PLAIN and piece.by_student else piece.role
        asked = set(self.patched)
        if piece.ours and role in (Role.OWN, Role.ANSWER):
            asked |= bound(piece.ours.released) | bound(self.plan.solutions.get(piece.ours.grade_id, ""))
        return Step(name, piece.source, role, lenient, sorted(asked))

    def session(self, secret: bool = False) -> Session:
        """A `secret` one is given hidden inputs or solutions, so nothing that its cells say may be shown."""
        return Session(self.plan.policy, self.contents, self.steps, self.cell_seconds, listen=not secret)

    @functools.cached_property
    def _statements(self) -> list[tuple[symbols.Statement, ...]]:
        """What runs of each piece."""
        return [
            symbols.statements(piece.rescued) + (symbols.statements(piece.source) if _runs(piece) else ())
            for piece in self.pieces
        ]

    def _affecting(self, used: Iterable[str]) -> list[int]:
        """The pieces that bind or change one of the `used` names, or anything that those use."""
        pool = [each for piece in self._statements for each in piece]
        needed = set(used).union(*(each.uses for each in symbols.closure(pool, used)))
        return [
            index
            for index, statements in enumerate(self._statements)
            if any(needed & (each.binds | each.changes) for each in statements)
        ]

    def later_places(self, exercise: str, raised: bool) -> list[int]:
        """People mend a function, or add its helper, below its test, and `check` then passes it."""
        indices = self._affecting(self.plan.exercises[exercise].hidden.functions)
        own = [
            index
            for index, piece in enumerate(self.pieces)
            if piece.by_student and _runs(piece) or piece.rescued
        ]
        indices += [i for i in own if BINDS_UNSEEN.search(self.pieces[i].rescued or self.pieces[i].source)]
        if raised:  # what is missing may be a file
            indices += [index for index in own if self.pieces[index].role != Role.ANSWER][-1:]
        places = sorted(
            {self.places[index] for index in indices if self.places[index] > self.tests[exercise]}
        )
        return places[:MOST_LATER_PLACES] + places[MOST_LATER_PLACES:][-1:]

    def redefined(self, exercise: str, place: int) -> bool:
        """Whether a cell between its test and `place` gives one of its functions a new definition."""
        functions = set(self.plan.exercises[exercise].hidden.functions)
        return any(
            each.kind == "definition" and each.binds & functions
            for index, statements in enumerate(self._statements)
            if self.tests[exercise] < self.places[index] <= place
            for each in statements
        )

    def refused_above(self, place: int, used: Iterable[str], raised: bool) -> str:
        """What was refused in a cell that `used` depends on. After an error, that may be any cell."""
        refusals = {
            index: run.refused
            for index, piece in enumerate(self.pieces)
            for name in (f"{index}+", f"{index}")
            if self.places[index] <= place and (run := self.runs.get(name)) and run.refused
            if piece.role != Role.TEST
        }
        if refusals and not raised:
            relevant = self._affecting(used)
            refusals = {index: kind for index, kind in refusals.items() if index in relevant}
        return next(reversed(refusals.values()), "")

    def check_setup(self) -> None:
        """Our cells above the student's first must run. If not, say for want of a library, no 0 is theirs."""
        for index, piece in enumerate(self.pieces):
            if piece.rescued or (piece.runs and (piece.by_student or piece.role == Role.ANSWER)):
                return
            if error := self.error(index):
                raise GraderFault(f"the notebook's own set-up cell raised {error.name}: {error.message}")

    def error(self, index: int) -> Raised | None:
        return self.runs.get(f"{index}", CellRun()).error

    def line(self, cell: str, lineno: int) -> str:
        """The text of a line that the child named, from our copy of it. Tests are never quoted."""
        index = cell.removesuffix("+")
        if not (index.isascii() and index.isdigit() and len(index) < 6 and int(index) < len(self.pieces)):
            return ""
        piece = self.pieces[int(index)]
        if cell.endswith("+"):
            return line_of(piece.rescued, lineno)
        return "" if piece.role == Role.TEST else line_of(piece.source, lineno)

    def where(self, error: Raised) -> str:
        lines = [f"\nat line {n}: {text}" for cell, n in error.frames if (text := self.line(cell, n))]
        return lines[-1] if lines else ""

    def describe(self, error: Raised) -> str:
        text = error.message if error.name == "Stopped" else f"{error.name}: {error.message}".rstrip(": ")
        return text + self.where(error)

    def stub_left(self, cells: Iterable[str]) -> list[str]:
        """For a student who wrote an answer in one of `cells`, and is told that it is not attempted."""
        worked = {
            f"{i}" for i, piece in enumerate(self.pieces) if piece.role == Role.ANSWER and not piece.blank
        }
        return [STUB_LEFT] if worked.intersection(cells) else []

    def causes(self, test: int, missing: set[str]) -> list[str]:
        """Errors in the student's cells that should have defined the `missing` names."""
        words = [re.escape(name) for name in missing if name]
        pattern = re.compile(rf"\b(?:{'|'.join(words)})\b")
        return [
            f"An earlier cell failed: {self.describe(error)}"
            for index, piece in enumerate(self.pieces[:test])
            if words and piece.role != Role.TEST and not piece.blank and (error := self.error(index))
            if pattern.search(piece.source + (piece.ours.released if piece.ours else ""))
            if error.undefined not in missing
        ][-2:]
