"""Rebuild a notebook from our cells, the student's answers and the student's own cells."""

import builtins
from collections import defaultdict
from dataclasses import dataclass, field

from autograder.engine.repair.match_cells import ANSWERS, CellMatcher, bound, is_blank, same
from autograder.engine.repair.read_notebook import SubmittedCell
from autograder.model.cells import Cell, Role
from chainrule import symbols


@dataclass
class Piece:
    """A cell of the repaired notebook."""

    ours: Cell | None
    theirs: SubmittedCell | None
    cell_type: str
    source: str
    role: Role
    blank: bool = False
    rescued: str = ""  # statements that an answer needs, from text that is not otherwise run
    elsewhere: str = ""  # of a blank written answer, what may have been meant for it

    @property
    def by_student(self) -> bool:
        return self.ours is None or self.source not in (self.ours.source, self.ours.released)

    @property
    def runs(self) -> bool:
        return self.cell_type == "code" and self.role != Role.EXPERIMENT


@dataclass
class Repaired:
    pieces: list[Piece] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def note(self, what: str, labels: list[str]) -> None:
        if labels := list(dict.fromkeys(labels)):
            more = f" and {len(labels) - 8} more" if len(labels) > 8 else ""
            self.notes.append(f"{what}: {', '.join(labels[:8])}{more}.")


def _piece(ours: Cell, theirs: SubmittedCell | None) -> Piece:
    role = ours.role
    if role in ANSWERS:
        blank = theirs is None or is_blank(ours, theirs.source)
        return Piece(
            ours,
            theirs,
            ours.cell_type,
            theirs.source if theirs and not blank else ours.released,
            role,
            blank,
        )
    if theirs and role in (Role.PLAIN, Role.EXPERIMENT) and not same(theirs.source, ours.released):
        return Piece(ours, theirs, theirs.cell_type, theirs.source, role)
    if theirs and role in (Role.PLAIN, Role.EXPERIMENT) and theirs.cell_type == "code" == ours.cell_type:
        return Piece(ours, theirs, "code", theirs.source, role)  # indentation matters
    return Piece(ours, theirs, ours.cell_type, ours.source, role)


def _own(theirs: SubmittedCell, skip_experiments: bool) -> Piece:
    role = Role.EXPERIMENT if theirs.experiment and skip_experiments else Role.OWN
    return Piece(None, theirs, theirs.cell_type, theirs.source, role)


def _last_restored(ours: list[Cell], matching: CellMatcher, i: int) -> int:
    """Own cells go below the given cells that we put back, since they may be what replaced those."""
    while i + 1 < len(ours) and i + 1 not in matching.found and ours[i + 1].role in (Role.PLAIN, Role.GIVEN):
        i += 1
    return i


def rebuild(ours: list[Cell], theirs: list[SubmittedCell]) -> Repaired:
    matching = CellMatcher(ours, theirs)
    owner = {j: i for i, j in matching.found.items()}
    has_experiments = any(cell.role == Role.EXPERIMENT for cell in ours)
    # Our order holds. An own cell goes with the answer below it, or else stays under the cell above it.
    before: dict[int, list[Piece]] = defaultdict(list)
    after: dict[int, list[Piece]] = defaultdict(list)
    waiting: list[Piece] = []
    above = _last_restored(ours, matching, -1)
    for j, cell in enumerate(theirs):
        if j in owner:
            (before[owner[j]] if ours[owner[j]].role == Role.ANSWER else after[above]).extend(waiting)
            waiting, above = [], _last_restored(ours, matching, owner[j])
        elif j not in matching.dropped and cell.source.strip():
            waiting.append(_own(cell, has_experiments))
    after[above].extend(waiting)

    repaired = Repaired(list(after[-1]))
    for i, our in enumerate(ours):
        piece = _piece(our, theirs[matching.found[i]] if i in matching.found else None)
        repaired.pieces += [*before[i], piece, *after[i]]
    if theirs:
        _explain(repaired, matching)
        _rescue(repaired)
    return repaired


def _explain(repaired: Repaired, matching: CellMatcher) -> None:
    ours, found = matching.ours, matching.found
    label = [cell.grade_id or f"cell {i + 1}" for i, cell in enumerate(ours)]
    theirs = {i: matching.theirs[j] for i, j in found.items()}
    marked = [i for i in sorted(found) if ours[i].grade_id]
    for how in dict.fromkeys(filter(None, matching.how.values())):
        repaired.note(f"Recognized by {how}", [label[i] for i in marked if matching.how[i] == how])
    repaired.note("Missing, and put back as released", [label[i] for i in range(len(ours)) if i not in found])
    repaired.note(
        "There more than once, and one copy was graded", [label[i] for i in sorted(matching.copied)]
    )
    repaired.note(
        "Changed back to the right cell type",
        [label[i] for i in marked if theirs[i].cell_type != ours[i].cell_type],
    )
    locked = [i for i in marked if ours[i].role in (Role.TEST, Role.GIVEN, Role.TASK)]
    repaired.note(
        "Edited, and restored", [label[i] for i in locked if not same(theirs[i].source, ours[i].released)]
    )
    swaps = [pair for pair in zip(marked, marked[1:], strict=False) if found[pair[0]] > found[pair[1]]]
    repaired.note("Out of order, and moved back", [label[i] for pair in swaps for i in pair])
    known = {cell.grade_id for cell in ours}
    foreign = [
        cell.grade_id[:40]
        for j in matching.free()
        if (cell := matching.theirs[j]).grade_id not in {*known, ""}
    ]
    repaired.note(
        "From another notebook, and kept as the student's own cells", [repr(name)[1:-1] for name in foreign]
    )


def _mends(statement: symbols.Statement, theirs: set[str], at_hand: set[str]) -> bool:
    """Whether it gives a new version of one of the student's functions or constants."""
    if statement.kind == "definition":
        return bool(statement.binds & theirs)
    return bool((statement.binds | statement.changes) & theirs) and statement.uses <= at_hand


def _unrun(piece: Piece) -> str:
    """The student's code in a cell that grading skips or restores."""
    if not piece.theirs or piece.theirs.cell_type != "code" or piece.cell_type != "code":
        return ""
    restored = (
        piece.role in (Role.GIVEN, Role.TEST) and piece.ours and piece.theirs.source != piece.ours.released
    )
    return piece.theirs.source if restored or piece.role == Role.EXPERIMENT else ""


def _asked_for(pieces: list[Piece]) -> set[str]:
    """The names that the answers are to define."""
    answers = [
        (piece.ours.released, piece.source) for piece in pieces if piece.ours and piece.role == Role.ANSWER
    ]
    return set().union(*(symbols.defined(released) or bound(source) for released, source in answers))


def _rescue(repaired: Repaired) -> None:
    """An import, constant or helper counts even in an experiment, or in a cell that we restored."""
    pieces = repaired.pieces
    if not any(map(_unrun, pieces)):
        return
    running = [each for p in pieces if p.runs and not p.blank for each in symbols.statements(p.source)]
    known = {name for statement in running for name in statement.binds}
    stubs = {name for piece in pieces if piece.blank for name in symbols.defined(piece.source)} - known
    theirs = {name for piece in pieces if piece.runs and piece.by_student for name in bound(piece.source)}
    wanted, at_hand = _asked_for(pieces), known | set(vars(builtins))

    spare: list[tuple[Piece, symbols.Statement]] = []
    for piece in filter(_unrun, pieces):
        released = symbols.statements(piece.ours.released) if piece.ours else ()
        for each in symbols.statements(source := _unrun(piece)):
            if each in released:
                binds = each.binds - stubs - known
            elif each.text.endswith("import *") or each.text.startswith("sys.path"):
                binds = frozenset({each.text})  # it may be behind any name, so it is always wanted
                wanted |= binds
            elif _mends(each, theirs, at_hand | symbols.defined(source)):
                binds = each.binds | each.changes
            else:  # what the student added may also fill in a table, or stand in for a stub
                binds = (each.binds | each.changes) - known
            if binds:
                spare.append((piece, each._replace(binds=binds)))
    needed = set(symbols.closure(running + [each for _, each in spare], wanted))
    labels = []
    for piece, each in spare:
        if each in needed:
            piece.rescued += each.text + "\n"
            labels += sorted(each.binds)
    repaired.note("Needed by an answer, and taken from a cell that grading does not run as written", labels)
