"""Functions from the student's own other notebook, for answers that `provided.py` may not hold yet."""

import functools
import inspect
import json
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

from chainrule import sources, symbols
from chainrule.errors import CheckError, Skip

FROM_PROVIDED = "from provided import "


class OwnWorkMissing(Skip, CheckError):
    """The other notebook is not to be found, or its answer is not there."""


def _places(folder: Path, assignment: str) -> list[Path]:
    """Windows unpacks each zip into one more folder of the same name."""
    return [folder, folder.parent / assignment, *(up / assignment / assignment for up in folder.parents[:2])]


@functools.lru_cache(maxsize=256)
def _load(path: Path, saved: int, name: str) -> Any:
    """Run only what defines `name`. `saved` is the file's time, so that a new save is read anew."""
    pool = [
        statement
        for cell in json.loads(path.read_bytes())["cells"]
        if cell["cell_type"] == "code"
        for statement in symbols.statements("".join(cell["source"]))
        if statement.kind != "other" or "experiment" not in cell["metadata"].get("tags", ())
    ]
    namespace: dict[str, Any] = {"__name__": path.stem}
    for number, statement in enumerate(symbols.closure(pool, [name])):
        if statement.text.startswith(FROM_PROVIDED):  # that notebook's own provided.py
            provided = runpy.run_path(str(path.with_name("provided.py")))
            namespace |= dict.fromkeys(statement.binds, provided[statement.text.split()[3]])
        else:
            file, text = f"<your {path.name}, part {number} of {name}>", statement.text
            sources.remember(file, text)
            exec(compile(text, file, "exec"), namespace)
    return namespace[name]


def _stand_in(assignment: str, notebook: str, provided: str, declared: Any) -> Callable[..., Any]:
    name = declared.__name__
    folder, file = Path(provided).resolve().parent, f"{notebook}.ipynb"
    paths = [place / file for place in _places(folder, assignment)]
    origin = f"{name} comes from your own {file}, of {assignment}"

    def call(*arguments: Any, **options: Any) -> Any:
        if (path := next((path for path in paths if path.is_file()), None)) is None:
            raise OwnWorkMissing(
                name,
                f"{origin}. Keep the folder {assignment} beside this assignment's, or put a copy of "
                f"{file} into {folder}. Then run the cells down to here again.",
            )
        advice = "Mend it there, save that notebook, and run the cells down to here again."
        try:
            function = _load(path, path.stat().st_mtime_ns, name)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise OwnWorkMissing(
                name, f"{origin}, and does not load from {path} ({cause}). {advice}"
            ) from None
        try:
            return function(*arguments, **options)
        except NotImplementedError:
            raise OwnWorkMissing(name, f"{origin}, and is not finished in {path}. {advice}") from None

    call.__name__ = call.__qualname__ = name
    call.__doc__ = f"{inspect.getdoc(declared) or ''}\n\n{origin}.".strip()
    if inspect.isfunction(declared):
        call.__signature__ = inspect.signature(declared)  # type: ignore[attr-defined]
    return call


def from_own_notebook(assignment: str, notebook: str, provided: str) -> Callable[[Any], Callable[..., Any]]:
    """Decorate a declaration, to call its namesake as last saved in `notebook`. `provided` is __file__."""
    return functools.partial(_stand_in, assignment, notebook, provided)
