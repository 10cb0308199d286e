"""`provided.py`: the functions that a notebook takes from other notebooks, and no others."""

import ast
from collections.abc import Collection, Iterable
from pathlib import Path

from autograder.authoring.source import SourceNotebook
from autograder.model.cells import Role, without_markers
from autograder.model.errors import Refusal
from autograder.model.files import natural_order
from autograder.model.suite import Borrowed
from chainrule import symbols
from chainrule.own_work import FROM_PROVIDED

HEADER = '"""Functions from other notebooks. Made by chainrule; grading uses the staff\'s versions."""\n'
OWN_WORK = """\
from chainrule.own_work import from_own_notebook

# Answers marked @from_own_notebook still earn points, so each comes from your own notebook, as last saved.
# Keep that notebook's folder beside this one, or put a copy of the notebook here."""


class Lender:
    """Finds what defines a name, in the source notebooks around one assignment."""

    def __init__(self) -> None:
        self._folders: dict[Path, list[SourceNotebook]] = {}

    def notebooks(self, folder: Path) -> list[SourceNotebook]:
        if folder not in self._folders:
            self._folders[folder] = [SourceNotebook(path) for path in sorted(folder.glob("[!.]*.ipynb"))]
        return self._folders[folder]

    def _home(self, borrower: SourceNotebook, name: str) -> SourceNotebook:
        """An answer comes before given code. The own assignment's answers come first, then the nearest's."""
        folder = borrower.path.parent
        before = [
            path for path in folder.parent.iterdir() if natural_order(path.name) < natural_order(folder.name)
        ]
        before.sort(key=lambda path: natural_order(path.name), reverse=True)
        for folders, answers_only in (([folder, *before], True), ([*before, folder], False)):
            for notebook in (
                each for path in folders for each in self.notebooks(path) if each is not borrower
            ):
                cells = [cell for cell in notebook.code if cell.role == Role.ANSWER or not answers_only]
                if any(name in symbols.defined(cell.source) for cell in cells):
                    return notebook
        raise Refusal(
            f"{borrower.path} imports {name} from provided, but neither an earlier assignment nor another "
            "notebook of its own defines it. If you deleted the one that did, put it back and name it in "
            "c.Chainrule.leave_out."
        )

    def _gather(self, borrower: SourceNotebook, name: str, found: dict[str, Borrowed], seen: set) -> None:
        home = self._home(borrower, name)
        if (home.path, name) in seen:
            return
        seen.add((home.path, name))
        answers = {
            s for cell in home.code if cell.role == Role.ANSWER for s in symbols.statements(cell.source)
        }
        for statement in symbols.closure(home.statements, [name]):
            if statement.text.startswith(FROM_PROVIDED):
                self._gather(home, statement.text.split()[3], found, seen)
            else:
                is_answer = statement in answers and statement.kind != "import"
                text = without_markers(statement.text).rstrip()
                found.setdefault(text, Borrowed(text, home.path.parent.name, home.name, is_answer))

    def borrowed_by(self, notebook: SourceNotebook) -> list[Borrowed]:
        imports = symbols.imported(cell.source for cell in notebook.cells if cell.cell_type == "code")
        found: dict[str, Borrowed] = {}
        seen: set = set()
        for name in sorted(name.partition(".")[2] for name in imports if name.startswith("provided.")):
            self._gather(notebook, name, found, seen)
        return list(found.values())


def _statement(piece: Borrowed) -> symbols.Statement:
    return symbols.statements(piece.text)[0]


def borrowings(folder: Path) -> dict[str, list[Borrowed]]:
    """What each notebook in an assignment's source folder takes."""
    lender = Lender()
    taken = {notebook.name: lender.borrowed_by(notebook) for notebook in lender.notebooks(folder)}
    statements = map(_statement, merged(taken.values()))
    bound = [name for statement in statements if statement.kind != "import" for name in statement.binds]
    if twice := {name for name in bound if bound.count(name) > 1}:
        raise Refusal(f"{folder}: provided.py would define {min(twice)} twice. Rename it in one notebook.")
    return taken


def merged(lists: Iterable[list[Borrowed]]) -> list[Borrowed]:
    found: dict[str, Borrowed] = {}
    for piece in (piece for pieces in lists for piece in pieces):
        found.setdefault(piece.text, piece)
    return list(found.values())


def for_grading(taken: dict[str, list[Borrowed]], assignment: str, notebook: str) -> str:
    """All that the students' copy offers from earlier assignments, but never this notebook's own answers."""
    # Chosen before merging, since one import line can come from this assignment and from an earlier one.
    offered = (
        [p for p in pieces if p.assignment != assignment or name == notebook]
        for name, pieces in taken.items()
    )
    return provided_text(merged(offered))


def _stand_in(piece: Borrowed) -> str:
    """Its signature and docstring, which the students' stub shows too, so that help() works."""
    node = ast.parse(piece.text).body[0]
    assert isinstance(node, ast.FunctionDef | ast.ClassDef)
    if ast.get_docstring(node):
        declared = "\n".join(piece.text.splitlines()[node.lineno - 1 : node.body[0].end_lineno])
    else:
        node.body, node.decorator_list = [ast.Pass()], []
        declared = ast.unparse(node)
    return f'@from_own_notebook("{piece.assignment}", "{piece.notebook}", __file__)\n{declared}'


def provided_text(pieces: list[Borrowed], still_open: Collection[tuple[str, str]] = ()) -> str:
    """Answers from the `still_open` (assignment, notebook) are left out, and come from the student's own."""
    imports, body = set(), []
    for piece in pieces:
        statement = _statement(piece)
        if statement.kind == "import":
            imports.add(piece.text)
        elif not (piece.is_answer and (piece.assignment, piece.notebook) in still_open):
            body.append(piece.text)
        elif statement.kind == "definition":
            body.append(_stand_in(piece))
            imports.add(OWN_WORK)
    ordered = "\n".join(sorted(imports, key=lambda text: (text == OWN_WORK, text[0] == "f", text)))
    return f"{HEADER}\n{ordered}\n\n\n" + "\n\n\n".join(body) + "\n" if pieces else ""


def has_provided(folder: Path) -> bool:
    """Whether a build left a provided.py there. An ordinary course may have its own of that name."""
    path = folder / "provided.py"
    return (
        path.is_file()
        and path.read_bytes().startswith(b'"""Functions from ')
        and b"Made by" in path.read_bytes()
    )


def provided_source(folder: Path) -> str:
    """The staff's provided.py for an assignment's source folder, or "" if it needs none."""
    return provided_text(merged(borrowings(folder).values()))
