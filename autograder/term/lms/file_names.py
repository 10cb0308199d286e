"""How Canvas and Moodle name the entries of a download."""

import re
from dataclasses import dataclass

from autograder.term.lms.roster import CANVAS, MOODLE

# Anonymous grading puts anon_<code> where the user id would be, and such a file belongs to nobody we know.
CANVAS_ENTRY = re.compile(
    r"(?!(LATE_)?anon_)(?P<name>.*?)_(?P<late>LATE_|late_)?(?P<key>\d{1,20})_"
    r"(?:(?P<attachment>\d{1,20})_|(?=(text|link)\.html$))(?P<file>.+)"
)
MOODLE_ENTRY = re.compile(r"(?P<name>.*?)_(?P<key>\d{1,20})_assignsubmission_[a-z]+(?:_(?P<file>.*))?")


@dataclass
class Upload:
    system: str
    key: str
    name: str
    file: str
    prefix: str  # for a file that goes back
    late: bool | None = None
    attachment: int = 0


def moodle_prefix(name: str, key: str) -> str:
    """Every version of Moodle reads the form with the last underscore."""
    return f"{name.replace('/', ' ')}_{key}_assignsubmission_file_/"


def read_moodle(path: str) -> Upload | None:
    parts = path.split("/")
    for at, part in enumerate(parts):
        if found := MOODLE_ENTRY.fullmatch(part):
            file = "/".join(filter(None, [found["file"], *parts[at + 1 :]]))
            prefix = moodle_prefix(found["name"], found["key"])
            return Upload(MOODLE, found["key"], found["name"], file, prefix) if file else None
    return None


def read_canvas(path: str) -> Upload | None:
    name = path.rpartition("/")[2]
    if not (found := CANVAS_ENTRY.fullmatch(name)):
        return None
    prefix, attachment = name[: found.start("file")], int(found["attachment"] or 0)
    return Upload(CANVAS, found["key"], found["name"], found["file"], prefix, bool(found["late"]), attachment)
