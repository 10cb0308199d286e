"""Find the student's work among the files handed in, whatever they are called and wherever they lie."""

import contextlib
import functools
import importlib.util
import io
import posixpath
import re
import sys
import zipfile
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from autograder.engine.repair import read_notebook as reading
from autograder.engine.repair.match_cells import ANSWERS
from autograder.engine.repair.read_notebook import SubmittedCell, Unreadable
from autograder.engine.repair.rebuild import Repaired, rebuild
from autograder.model.archives import DAMAGED, zip_entries
from autograder.model.cells import Role
from autograder.model.errors import Refusal
from autograder.model.files import Files
from autograder.model.plan import NotebookPlan
from autograder.model.result import ResultStatus
from autograder.model.submission import SECRET, TIMESTAMP
from chainrule import symbols

EXPORT = re.compile(r"(?i)\.(py|pdf|html?|zip)$")
IMPORT = re.compile(r"(?m)^[ \t]*(?:import|from) +(\w+)")
MOST_NOTEBOOKS = 100
MOST_ZIPPED = 50_000


@dataclass
class FoundWork:
    """What a submission holds for one of our notebooks."""

    status: ResultStatus  # GRADED if there is work to grade
    repaired: Repaired
    file: str = ""
    problem: str = ""
    review: list[str] = field(default_factory=list)  # doubts that a TA must settle
    cells: list[SubmittedCell] = field(default_factory=list)  # as handed in
    content: bytes = b""
    beside: list[str] = field(default_factory=list)  # the student's other files


def _unzipped(files: Files, wanted: Callable[[str], bool]) -> Files:
    """Files inside zip archives, as if they were in a folder of that name."""
    inside: Files = {}
    room = reading.LARGEST_NOTEBOOK
    for name, content in files.items():
        if name.lower().endswith(".zip"):
            with contextlib.suppress(Refusal, *DAMAGED), zipfile.ZipFile(io.BytesIO(content)) as archive:
                for entry in zip_entries(archive, name)[:MOST_ZIPPED]:
                    if wanted(path := f"{name}/{entry.name}") and entry.size <= room:
                        inside[path] = entry.read()
                        room -= entry.size
    return inside


def _is_notebook(name: str, content: bytes) -> bool:
    return (".ipynb" in posixpath.basename(name).lower() and not EXPORT.search(name)) or (
        content[:100].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and b'"cell_type"' in content[:4000]
    )


def _named_like(file: str, plans: list[NotebookPlan]) -> str:
    stem = re.sub(r"\W|_", "", posixpath.basename(file).lower())
    return max(
        (plan.name for plan in plans if re.sub(r"\W|_", "", plan.name.lower()) in stem), key=len, default=""
    )


def _home(file: str, cells: list[SubmittedCell], plans: list[NotebookPlan]) -> str:
    """Which of our notebooks this is. Content outweighs the name, since files get swapped."""
    seen = {mark for c in cells for mark in (c.grade_id, c.id, c.source.strip(), *symbols.defined(c.source))}
    shares = {}
    for plan in plans:
        marks = [
            {c.grade_id, c.id, c.released.strip(), *symbols.defined(c.released)} - {""} for c in plan.cells
        ]
        every = set().union(*marks)
        functions = {
            name for c in plan.cells if c.role == Role.ANSWER for name in symbols.defined(c.released)
        }
        share = (
            (sum(bool(each & seen) for each in marks) / len(marks) + len(every & seen) / len(every)) / 2
            if every
            else 0
        )
        shares[plan.name] = max(share, 0.5 * len(functions & seen) / (len(functions) or 1))
    if named := _named_like(file, plans):
        shares[named] += 0.2 if posixpath.basename(file) == f"{named}.ipynb" else 0.1
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= 0.2 else ""


def _answers(repaired: Repaired) -> set[tuple[str, str]]:
    return {
        (p.ours.grade_id, p.source) for p in repaired.pieces if p.ours and p.role in ANSWERS and not p.blank
    }


def _pick(
    plan: NotebookPlan, copies: dict[str, list[SubmittedCell]], namesakes: list[str], others: list[str]
) -> FoundWork:
    """`namesakes` and `others` say why files with and without this notebook's name could not be read."""
    broken = namesakes + others
    exact = f"{plan.name}.ipynb"
    rebuilt = {file: rebuild(plan.cells, cells) for file, cells in copies.items()}
    answers = {file: _answers(repaired) for file, repaired in rebuilt.items()}
    complete = [file for file in rebuilt if not any(answers[file] < other for other in answers.values())]
    file = max(complete, key=lambda file: (file == exact, len(answers[file]), file))
    if broken and not answers[file]:
        return FoundWork(
            ResultStatus.UNREADABLE,
            rebuild(plan.cells, []),
            problem=f"{'; '.join(broken)}, and {file} has no answers",
        )
    found = FoundWork(ResultStatus.GRADED, rebuilt[file], file, cells=copies[file])
    if file != exact:
        found.repaired.notes.insert(0, f"The work was found in {file}.")
    if rivals := [other for other in complete if not answers[other] <= answers[file]]:
        found.review.append(f"{file} was graded, but {', '.join(rivals)} has different answers")
    if namesakes or (others and file != exact):
        found.review.append(f"{file} was graded, but {'; '.join(broken)}")
    elif broken:
        found.repaired.notes.append(f"Not used: {'; '.join(broken)}.")
    if not any(piece.ours and piece.theirs for piece in found.repaired.pieces):
        found.review.append(f"{file} has none of this notebook's cells")
    return found


def find(files: Files, plans: list[NotebookPlan], supporting: Collection[str] = ()) -> dict[str, FoundWork]:
    """Return what there is for each of our notebooks."""
    listed = list(files)

    def is_ipynb(name: str) -> bool:
        listed.append(name)
        return name.lower().endswith(".ipynb")

    zipped = _unzipped(files, is_ipynb)
    candidates = {name: content for name, content in (files | zipped).items() if _is_notebook(name, content)}
    if len(candidates) > MOST_NOTEBOOKS:
        problem = f"more than the limit of {MOST_NOTEBOOKS} notebooks were handed in"
        return {
            plan.name: FoundWork(ResultStatus.UNREADABLE, rebuild(plan.cells, []), problem=problem)
            for plan in plans
        }
    copies: dict[str, dict[str, list[SubmittedCell]]] = {plan.name: {} for plan in plans}
    broken: dict[str, list[str]] = {name: [] for name in (*copies, "")}
    strays: list[str] = []
    handmade: list[str] = []  # those of them that are no other assignment's either
    contents = {reading.text_of(name): content for name, content in candidates.items()}
    for file, content in contents.items():
        try:
            cells = reading.read(content)
        except Unreadable as error:
            broken[_named_like(file, plans)].append(f"{file} {error}")
            continue
        if home := _home(file, cells, plans):
            copies[home][file] = cells
        else:
            strays.append(file)
            if not any(cell.grade_id for cell in cells):
                handmade.append(file)

    found = {}
    others = [
        reading.text_of(name) for name in files if name not in candidates and name not in (TIMESTAMP, SECRET)
    ]
    ours = {TIMESTAMP, SECRET, *map(posixpath.basename, supporting)}
    beside = [reading.text_of(name) for name in listed if name not in candidates] + handmade
    beside = [name for name in beside if posixpath.basename(name) not in ours]
    foreign = [f"{file} is none of this assignment's notebooks" for file in strays]
    for plan in plans:
        if copies[plan.name]:
            found[plan.name] = _pick(plan, copies[plan.name], broken[plan.name], broken[""])
            found[plan.name].beside, found[plan.name].content = (
                beside,
                contents.get(found[plan.name].file, b""),
            )
            continue
        # Only a plain absence is an earned 0. Anything that could be the work goes to a TA.
        exports = [name for name in others if EXPORT.search(name)]
        exported = [f"{name} is not a notebook" for name in exports if _named_like(name, plans) == plan.name]
        doubts = broken[plan.name] + broken[""] + foreign + exported
        if not doubts and not any(copies.values()):
            doubts = ["no notebook was handed in" + (f", only {', '.join(others[:5])}" if others else "")]
        status = ResultStatus.UNREADABLE if doubts else ResultStatus.MISSING
        problem = "; ".join(doubts[:5]) or f"{plan.name}.ipynb was not handed in"
        found[plan.name] = FoundWork(status, rebuild(plan.cells, []), problem=problem)
    return found


def _imported_by_student_alone(repaired: Repaired) -> set[str]:
    """A `datasets.py` of their own is meant, even if the grader's machine has a library of that name."""
    ours = "\n".join(piece.ours.source for piece in repaired.pieces if piece.ours)
    theirs = "\n".join(piece.theirs.source for piece in repaired.pieces if piece.theirs and piece.by_student)
    return set(IMPORT.findall(theirs)) - set(IMPORT.findall(ours))


def _shadows(path: str, files: Files, supporting: Files, meant: Callable[[], set[str]]) -> bool:
    top, slash, _ = path.partition("/")
    module, _, ending = top.partition(".")
    if not (f"{top}/__init__.py" in files if slash else ending.rpartition(".")[2] in ("py", "pyc", "so")):
        return False
    if (
        not module.isidentifier()
        or path in supporting
        or any(name.startswith(f"{top}/") for name in supporting)
    ):
        return False
    if module in sys.stdlib_module_names or f"{module}.py" in supporting:
        return True
    spec = sys.modules[module].__spec__ if module in sys.modules else importlib.util.find_spec(module)
    return bool(spec and spec.origin) and module not in meant()


def working_files(
    files: Files, found: FoundWork, supporting: Files, editable: list[str], notebooks: Files
) -> Files:
    """The folder that the notebook runs in: the student's files beside it, under our own.

    `notebooks` are the assignment's others, under their right names.
    """
    folder = posixpath.dirname(found.file) + "/"
    # A notebook is large, and only code that opens it has a use for the one that is running.
    code = [piece.source.encode() for piece in found.repaired.pieces if piece.runs]
    code += [raw for name, raw in (supporting | files).items() if name.endswith(".py")]
    unused = "" if any(b"ipynb" in text for text in code) else found.file

    def beside(some: Files) -> Files:
        return {name.removeprefix(folder): content for name, content in some.items() if name != unused}

    theirs = beside(files)
    if found.file not in files:
        theirs = overlay(theirs, beside(_unzipped(files, lambda name: name.startswith(folder))), [])
    theirs = overlay(theirs, notebooks, [])
    meant = functools.partial(_imported_by_student_alone, found.repaired)
    shadowing = [name for name in theirs if _shadows(name, theirs, supporting, meant)]
    found.repaired.note(
        "Left out, since it would hide a module of the same name", list(map(reading.text_of, shadowing))
    )
    return overlay({name: raw for name, raw in theirs.items() if name not in shadowing}, supporting, editable)


def overlay(theirs: Files, ours: Files, editable: list[str]) -> Files:
    """Our files win, unless `editable`. They also win where a file and a folder share a name."""
    folders = {parent for name in ours for parent in _parents(name)}
    fitting = {
        name: raw for name, raw in theirs.items() if name not in folders and not ours.keys() & _parents(name)
    }
    return fitting | {name: raw for name, raw in ours.items() if not (name in editable and name in fitting)}


def _parents(name: str) -> set[str]:
    return {name[: match.start()] for match in re.finditer("/", name)}
