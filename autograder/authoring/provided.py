"""`provided.py`: the functions that an assignment takes from earlier ones, and no others."""

from pathlib import Path

from autograder.authoring.source import SourceNotebook, without_markers
from autograder.model.errors import Refusal
from chainrule import symbols

HEADER = '"""Functions from earlier assignments. Made by `chainrule build`; grading uses its own copy."""\n'
IMPORT = "from provided import "


def _notebooks(folder: Path) -> list[SourceNotebook]:
    return [SourceNotebook(path) for path in sorted(folder.glob("[!.]*.ipynb"))]


def _gather(folder: Path, wanted: list[str], found: dict[symbols.Statement, str]) -> None:
    """Add to `found` what defines `wanted` in the nearest assignment before `folder`, by its origin."""
    earlier = sorted((path for path in folder.parent.iterdir() if path.name < folder.name), reverse=True)
    notebooks = [notebook for path in earlier for notebook in _notebooks(path)] if wanted else []
    for name in wanted:
        homes = [
            n
            for n in notebooks
            if any(name in symbols.defined(c.source) for c in n.code if c.role == "answer")
        ]
        homes += [n for n in notebooks if any(name in symbols.defined(c.source) for c in n.code)]
        if not homes:
            raise Refusal(
                f"{folder}: a notebook imports {name} from provided, but no earlier assignment defines it."
            )
        for statement in symbols.closure(homes[0].statements, [name]):
            if statement.text.startswith(IMPORT):
                _gather(homes[0].path.parent, [statement.text.split()[3]], found)
            else:
                found.setdefault(statement, homes[0].path.parent.name)


def provided_statements(folder: Path) -> dict[symbols.Statement, str]:
    """What the notebooks in `folder` need, each with the assignment that it comes from."""
    code = [
        cell.source for notebook in _notebooks(folder) for cell in notebook.cells if cell.cell_type == "code"
    ]
    wanted = sorted(name[9:] for name in symbols.imported(code) if name.startswith("provided."))
    found: dict[symbols.Statement, str] = {}
    _gather(folder, wanted, found)
    bound = [name for statement in found if statement.kind != "import" for name in statement.binds]
    if twice := {name for name in bound if bound.count(name) > 1}:
        raise Refusal(
            f"{folder}: provided.py would define {min(twice)} twice. Rename it in one earlier notebook."
        )
    return found


def provided_source(folder: Path) -> str:
    """The text of provided.py for the source folder of an assignment, or "" if it needs none."""
    found = provided_statements(folder)
    imports = "\n".join(
        sorted({s.text for s in found if s.kind == "import"}, key=lambda text: (text[0] == "f", text))
    )
    body = "\n\n\n".join(statement.text for statement in found if statement.kind != "import")
    return without_markers(f"{HEADER}\n{imports}\n\n\n{body}\n") if found else ""
