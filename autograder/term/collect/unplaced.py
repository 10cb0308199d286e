"""Keep track of work that could not be placed, so that nobody's passes for "not submitted"."""

from collections.abc import Iterable

from autograder.gradebook.store import Book
from autograder.gradebook.unplaced import Unplaced, read_unplaced, replace_unplaced
from autograder.model import files


class UnplacedWork:
    def __init__(self, book: Book, lines: list[str]) -> None:
        """Each problem that staff have not chosen to ignore is added to `lines`."""
        self.book, self.lines, self.source = book, lines, ""
        self.pending = {each.key: each for each in read_unplaced(book)}
        self.reported: set[str] = set()

    def begin(self, source: str, sees_all: bool) -> None:
        """A download may be of part of the class. The exchange and Canvas's API show all that is left."""
        self.source = source
        if sees_all:
            self.pending = {
                key: each for key, each in self.pending.items() if each.source != source or each.ignored
            }

    def add(self, what: str, why: str, student: str = "", content: bytes | None = None) -> None:
        """With its `content`, the file is recognised once it has been renamed and placed."""
        key = files.digest(what if content is None else content)
        if not self.pending.setdefault(key, Unplaced(key, student, self.source)).ignored:
            self.lines.append(f"{what}: {why}")
            self.reported.add(key)

    def forget(self, key: str) -> None:
        if key not in self.reported:
            self.pending.pop(key, None)

    def found(self, contents: Iterable[bytes]) -> None:
        for content in contents if self.pending else ():
            self.forget(files.digest(content))

    def settle(self, student: str) -> None:
        for key, each in list(self.pending.items()):
            if each.student == student and not each.ignored:
                self.forget(key)

    def save(self, ignore: bool) -> None:
        waiting = [each for each in self.pending.values() if not each.ignored]
        if ignore:
            self.lines.clear()
            for each in waiting:
                each.ignored = True
        elif earlier := sum(each.key not in self.reported for each in waiting):
            self.lines.append(f"{earlier} left by an earlier `collect`")
        replace_unplaced(self.book, self.pending.values())
