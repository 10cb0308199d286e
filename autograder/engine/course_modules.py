"""A course's own `judge=` modules, which run in the grader and not in the sandbox."""

import contextlib
import importlib
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from autograder.model import files
from chainrule.cases import Case


@contextlib.contextmanager
def course_modules(supporting: files.Files, cases: Iterable[Case]) -> Iterator[None]:
    """Let the staff's supporting files be imported, if a case needs that. A student's never are."""
    if all(case.judge.startswith("chainrule.") for case in cases if case.judge):
        yield
        return
    with tempfile.TemporaryDirectory() as folder:
        files.write_tree(Path(folder), supporting)
        sys.path.insert(0, folder)
        importlib.invalidate_caches()
        try:
            yield
        finally:
            sys.path.remove(folder)
            for name, module in list(sys.modules.items()):  # another assignment may use the same names
                if str(vars(module).get("__file__") if module else "").startswith(folder):
                    del sys.modules[name]
