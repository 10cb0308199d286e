"""Ordinary tests share the student's process. Undo the simple ways of disarming them."""

import builtins
import contextlib
import sys
from collections.abc import Iterator
from typing import Any

MODULES = ("numpy", "numpy.testing", "numpy.linalg", "math", "pandas.testing", "nose.tools", "unittest.case")
PREFIXES = ("assert", "check", "allclose", "isclose", "array_eq")


class Guard:
    """Before a test, the helpers that tests rely on go back to what the instructor's cells left them as."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self.names: dict[str, Any] = {}
        self.attributes: dict[Any, dict[str, Any]] = {}

    def note_imports(self) -> None:
        owners = [builtins, *filter(None, map(sys.modules.get, MODULES))]
        if "unittest.case" in sys.modules:
            owners.append(sys.modules["unittest.case"].TestCase)
        for owner in owners:
            if owner not in self.attributes:
                self.attributes[owner] = {
                    name: value for name, value in vars(owner).items() if callable(value)
                }

    def _changed(self) -> list[tuple[Any, str]]:
        changed = []
        for owner, saved in self.attributes.items():
            now = vars(owner)
            changed += [(owner, name) for name, value in saved.items() if now.get(name) is not value]
        return changed

    @contextlib.contextmanager
    def around(self, role: str, asked: list[str]) -> Iterator[None]:
        for name in asked:  # an exercise called check_prime is no helper
            self.names.pop(name, None)
        if role not in ("test", "given", "plain"):
            yield
            return
        for owner, name in self._changed():
            setattr(owner, name, self.attributes[owner][name])
        self.namespace.update(self.names)
        before = dict(self.namespace)
        yield
        self.note_imports()
        for owner, name in self._changed():  # a test may patch on purpose
            self.attributes[owner][name] = getattr(owner, name, None)
        for name, value in self.namespace.items():
            helper = callable(value) and str(name).startswith(PREFIXES) and before.get(name) is not value
            if helper and (role == "given" or name.startswith("assert")):
                self.names[name] = value
