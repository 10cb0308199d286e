"""Recorded cases: what to call an exercise with, and what should come back."""

import gzip
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, Self

from chainrule import codec, libraries
from chainrule.errors import CheckError

FORMAT = 2
TOO_NEW = (
    "This release needs a newer chainrule kit. Install the one that came with it, as its START-HERE.txt "
    "says, and restart the kernel."
)


class Status(StrEnum):
    RETURNED = auto()
    RAISED = auto()
    BLANK = auto()  # it reached a stub
    MISSING = auto()
    UNREADABLE = auto()  # the result is not plain data
    LIBRARY = auto()
    CHANGED = auto()  # an input, in place
    NUMERICAL = auto()  # finite differences, where a derivative is asked for
    STOPPED = auto()  # by a limit or a crash. The student's process cannot say this


@dataclass
class Outcome:
    """What one call did."""

    status: Status
    value: Any = None
    name: str = ""  # the exception's type, or the function or library concerned
    message: str = ""
    file: str = ""  # where the student's code raised
    lineno: int = 0
    line: str = ""
    undefined: str = ""  # the name that a NameError missed
    single: bool = False  # the code works in float32 somewhere, whatever type its result has

    @classmethod
    def from_plain(cls, plain: Any) -> Self:
        """Raise NotPlain unless every field has its type: students' code can send anything."""
        template = vars(cls(Status.RETURNED)) | {"status": ""}
        if not isinstance(plain, dict) or plain.keys() != template.keys():
            raise codec.NotPlain("not an outcome")
        if any(key != "value" and type(plain[key]) is not type(template[key]) for key in template):
            raise codec.NotPlain("not an outcome")
        if plain["status"] not in set(Status) - {Status.STOPPED}:
            raise codec.NotPlain("not an outcome")
        plain["status"] = Status(plain["status"])
        return cls(**plain)


@dataclass
class Call:
    """All that the student's process is told of a case."""

    functions: list[str]
    inputs: bytes  # encoded, so that every call gets its own copy
    probe: str = ""
    meter: str = ""  # "loops" or "memory": measure the call instead of returning its result
    keeps_inputs: bool = False
    forbidden: list[str] = field(default_factory=list)  # libraries whose use earns nothing
    derivative: bool = False  # one is asked for, so finite differences earn nothing
    starter: dict[str, str] = field(default_factory=dict)  # by grade id, answers released as faulty code


@dataclass
class Case:
    """One call and its expected result. Cases that share a name pass or fail together."""

    name: str
    call: Call
    parameters: list[str] = field(default_factory=list)
    returns: list[str] = field(default_factory=list)
    want: Any = None  # for a meter, the limit
    judge: str = ""  # a property that stands in for equality
    tol: float = 0.0  # 0 leaves it to the precision of the arrays
    dtype: str = ""  # "exact" or "kind"
    # By known mistake, where it fails this case: ["value", output] or ["symptom", text].
    mistakes: dict[str, list[Any]] = field(default_factory=dict)
    hint: str = ""  # for a trap: shown when this case fails and the ordinary ones pass
    steps: list[int] = field(default_factory=list)  # for a visible case: see diagnosis/steps.py


@dataclass
class Recording:
    """An exercise as `check` and the grader know it: no code, only inputs and outputs."""

    name: str
    functions: list[str]
    points: float
    cases: list[Case]
    hints: dict[str, str] = field(default_factory=dict)  # by known mistake
    seconds: float = 30.0  # of CPU time for each case


def to_plain(case: Case) -> dict[str, Any]:
    return vars(case) | {"call": vars(case.call)}


def from_plain(plain: dict[str, Any]) -> Case:
    call = dict(plain["call"])
    if call.pop("numpy_only", False):  # format 1
        call["forbidden"] = list(libraries.TITLES)
    fields: dict[str, Any] = plain | {"call": Call(**call)}
    return Case(**fields)


def dumps(recordings: list[Recording]) -> bytes:
    # Format 1 has no header, and its kit quotes the first key that it does not know.
    header: dict[str, Any] = {TOO_NEW: None, "format": FORMAT, "cases": []}
    plain = [vars(each) | {"cases": list(map(to_plain, each.cases))} for each in recordings]
    return gzip.compress(codec.encode([header, *plain]), compresslevel=6, mtime=0)


def loads(packed: bytes) -> list[Recording]:
    items = codec.decode(gzip.decompress(packed))
    if items and "format" in items[0] and items.pop(0)["format"] > FORMAT:
        raise CheckError(TOO_NEW)
    return [Recording(**plain | {"cases": list(map(from_plain, plain["cases"]))}) for plain in items]
