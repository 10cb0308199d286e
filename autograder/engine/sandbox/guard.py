"""Ordinary tests share the student's process. Undo the simple ways of disarming them."""

import builtins
import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from autograder.model.cells import Role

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
    def around(self, role: Role, asked: list[str]) -> Iterator[None]:
        """`asked` are the names that a student's cell may change, since the instructor's code there does."""
        if role not in (Role.TEST, Role.GIVEN, Role.PLAIN):
            yield
            self._accept(set(asked))
            return
        for owner, name in self._changed():
            setattr(owner, name, self.attributes[owner][name])
        self.namespace.update(self.names)
        before = dict(self.namespace)
        yield
        self.note_imports()
        self._accept(None)
        for name, value in self.namespace.items():
            helper = before.get(name) is not value and callable(value) and str(name).startswith(PREFIXES)
            if helper and (role == Role.GIVEN or name.startswith("assert")):
                self.names[name] = value

    def _accept(self, names: set[str] | None) -> None:
        """Take the present values of `names`, or of all, as the ones to go back to."""
        if names is None or any(saved.keys() & names for saved in self.attributes.values()):
            for owner, name in self._changed():
                if names is None or name in names:
                    self.attributes[owner][name] = getattr(owner, name, None)
        for name in [name for name in self.names if names is None or name in names]:
            if name in self.namespace:
                self.names[name] = self.namespace[name]
            else:
                del self.names[name]
