"""Each TA's secret link. They are kept in a file, so they outlive the server and are revoked at once."""

import hmac
import json
import secrets
from collections.abc import Iterable
from typing import Any

from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal

LONGEST_NAME = 60


class Links:
    def __init__(self, course: Course, assignment: str) -> None:
        self.course, self.path = course, course.state / "marking" / f"{assignment}.json"

    def read(self) -> dict[str, Any]:
        """`tokens` is by TA. `salt` hides students' ids from the page, and `port` is the last one served."""
        try:
            return json.loads(self.path.read_bytes())
        except FileNotFoundError:
            return {"tokens": {}, "salt": secrets.token_hex(16), "port": 0}

    def change(self, add: Iterable[str] = (), revoke: Iterable[str] = (), port: int = 0) -> dict[str, Any]:
        with self.course.lock("links", quiet=True):
            kept = self.read()
            for name in revoke:
                if not kept["tokens"].pop(name, None):
                    known = ", ".join(kept["tokens"]) or "nobody"
                    raise Refusal(f"{name} has no link to revoke. These have one: {known}.")
            for name in add:
                if not (name.strip() and name.isprintable() and len(name) <= LONGEST_NAME):
                    raise Refusal(f"{name!r} cannot be a TA's name. Give 1 to {LONGEST_NAME} characters.")
                kept["tokens"].setdefault(name, secrets.token_urlsafe(24))
            kept["port"] = port or kept["port"]
            mode = 0o660 if self.course.directory.groupshared else 0o600
            files.write(self.path, json.dumps(kept).encode(), mode)
        return kept

    def owner(self, token: str) -> str | None:
        tokens = self.read()["tokens"].items()
        return next((ta for ta, own in tokens if hmac.compare_digest(own.encode(), token.encode())), None)
