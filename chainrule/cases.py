"""Recorded cases: what to call an exercise with, and what should come back."""

import gzip
from dataclasses import dataclass, field
from typing import Any, Self

from chainrule import codec, libraries


@dataclass
class Outcome:
    """What one call did. `status` is one of STATUSES, or "stopped", which only the grader can say."""

    STATUSES = ("returned", "raised", "blank", "missing", "unreadable", "library", "changed", "numerical")

    status: str
    value: Any = None
    name: str = ""  # the exception's type, or the function or library concerned
    message: str = ""
    file: str = ""  # where the student's code raised
    lineno: int = 0
    line: str = ""
    undefined: str = ""  # the name that a NameError missed

    @classmethod
    def from_plain(cls, plain: Any) -> Self:
        """Raise NotPlain unless every field has its type: students' code can send anything."""
        template = vars(cls(""))
        if not isinstance(plain, dict) or plain.keys() != template.keys():
            raise codec.NotPlain("not an outcome")
        if any(key != "value" and type(plain[key]) is not type(template[key]) for key in template):
            raise codec.NotPlain("not an outcome")
        if plain["status"] not in cls.STATUSES:
            raise codec.NotPlain("not an outcome")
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


@dataclass
class Recording:
    """An exercise as `check` and the grader know it: no code, only inputs and outputs."""

    name: str
    functions: list[str]
    points: float
    cases: list[Case]
    hints: dict[str, str] = field(default_factory=dict)  # by known mistake


def dumps(recordings: list[Recording]) -> bytes:
    plain = [
        vars(recording) | {"cases": [vars(case) | {"call": vars(case.call)} for case in recording.cases]}
        for recording in recordings
    ]
    return gzip.compress(codec.encode(plain), compresslevel=6, mtime=0)


def _call(plain: dict[str, Any]) -> Call:
    if plain.pop("numpy_only", False):  # a release in format 1
        plain["forbidden"] = list(libraries.TITLES)
    return Call(**plain)


def loads(packed: bytes) -> list[Recording]:
    return [
        Recording(**plain | {"cases": [Case(**c | {"call": _call(c["call"])}) for c in plain["cases"]]})
        for plain in codec.decode(gzip.decompress(packed))
    ]
