"""`chainrule mark`."""

import errno
import gc
import logging
from collections.abc import Sequence
from typing import Any

import waitress
from filelock import FileLock, Timeout

from autograder.gradebook.history import user_name
from autograder.gradebook.store import open_book
from autograder.marking.app import LARGEST_REQUEST, make_app
from autograder.marking.classroom import Classroom
from autograder.marking.links import Links
from autograder.model.course import Course
from autograder.model.errors import Refusal

HOST, PORT, THREADS = "127.0.0.1", 8800, 8


def _print_links(kept: dict[str, Any], tas: Sequence[str]) -> None:
    """Of the TAs who were named, or else of all."""
    names = list(dict.fromkeys(tas or kept["tokens"]))
    for name in names:
        print(f"  {name:{max(map(len, names))}}  http://{HOST}:{kept['port']}/{kept['tokens'][name]}/")
    if others := kept["tokens"].keys() - set(names):
        print(f"The links of {', '.join(sorted(others))} still work. --revoke NAME ends one.")


def _listen(app: Any, port: int) -> Any:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # requests take turns by design
    try:
        return waitress.create_server(
            app,
            host=HOST,
            port=port,
            threads=THREADS,
            ident="chainrule",
            max_request_body_size=LARGEST_REQUEST,
        )
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise Refusal(f"Port {port} {cause}. Choose another with --port.") from None


def serve(course: Course, assignment: str, tas: Sequence[str] = (), port: int | None = None) -> None:
    """Until it is interrupted. If the page is already being served, only make and print the links."""
    links = Links(course, assignment)
    kept = links.change(add=tas or ([] if links.read()["tokens"] else [user_name()]))
    running = FileLock(course.state / f"{assignment}-marking.lock")
    try:
        running.acquire(timeout=0)
    except Timeout:
        print(f"Another `chainrule mark` is serving {assignment}, at these links:")
        return _print_links(kept, tas)
    with open_book(course, assignment) as book:
        room = Classroom(course, book, kept["salt"])
        book.db.rollback()
        if not any(person.marks for person in room.people.values()):
            raise Refusal(f"Nobody's {assignment} is graded yet. Run `chainrule grade {assignment}`.")
        server = _listen(make_app(room, links), (kept["port"] or PORT) if port is None else port)
        gc.freeze()  # or a collection would walk the whole class while a TA waits
        print(f"Marking {assignment}. Each link is secret, and marks in its TA's name:")
        _print_links(links.change(port=int(server.effective_port)), tas)
        print("Marks are saved as they are given. Ctrl+C stops the server.", flush=True)
        server.run()
