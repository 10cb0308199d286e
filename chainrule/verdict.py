"""What a student is told about one exercise, as data and as text."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

RULE_CREDIT = 0.5  # what right values keep when they came from a loop or an oversized temporary
MOST_TRAPS = 2


class VerdictStatus(StrEnum):
    PASSED = auto()
    FAILED = auto()
    BLANK = auto()
    WAITING = auto()  # for an earlier exercise
    MISSING = auto()
    LIBRARY = auto()


class Basis(StrEnum):
    """What a hint rests on."""

    NONE = auto()
    PATTERN = auto()  # how the result differs from the expected one
    CODE = auto()  # a closer look at the student's code
    EDIT = auto()  # a small edit to it, with which every visible case passes
    TRAP = auto()  # which cases fail
    ALIKE = auto()  # the error or the complaint that a known mistake gets, as other bugs can too
    MISTAKE = auto()  # the very values of a known mistake


KNOWN = (Basis.ALIKE, Basis.MISTAKE)


@dataclass
class Failure:
    case: str
    text: str  # what was seen; further lines say what is right so far, and where to look
    mistake: str = ""  # completes "31% of the class ..."
    hint: str = ""  # the likely cause
    retry: str = ""  # a harmless line of code that repeats the call
    basis: Basis = Basis.NONE
    rule: str = ""  # for a broken rule, what broke it, such as "a loop"
    map: list[str] = field(default_factory=list)  # a row for each row of the result: "x" wrong, "." right
    map_caption: str = ""

    def forget_hint(self) -> None:
        self.mistake, self.hint, self.basis = "", "", Basis.NONE

    @property
    def label(self) -> str:
        """Any bug may be the one that only a trap shows, and unlike bugs can get one complaint."""
        return {Basis.TRAP: "About this case", Basis.ALIKE: "Worth checking"}.get(self.basis, "Likely cause")


@dataclass
class Verdict:
    name: str
    status: VerdictStatus
    points: float = 0.0
    cases: dict[str, float] = field(default_factory=dict)  # the credit for each, from 0 to 1
    rules: dict[str, bool] = field(default_factory=dict)  # whether each was kept
    failures: list[Failure] = field(default_factory=list)
    reason: str = ""  # why no case was judged
    note: str = ""

    @property
    def case_credit(self) -> float:
        return sum(self.cases.values()) / len(self.cases) if self.cases else 0.0

    @property
    def credit(self) -> float:
        return self.case_credit * (1.0 if all(self.rules.values()) else RULE_CREDIT)

    @property
    def score(self) -> float:
        """Points as a plain float. Anything short of full credit stays short after rounding."""
        points = round(self.points * self.credit, 2)
        return float(points if self.credit == 1 else max(0, min(points, self.points - 0.01)))

    @property
    def headline(self) -> str:
        """The result, with the arithmetic behind a lost point."""
        total, passed = len(self.cases), sum(credit == 1 for credit in self.cases.values())
        if not total:
            return self.reason
        if self.status == VerdictStatus.PASSED:
            return f"all {total} cases pass" if total > 1 else "passes"
        if passed == total:
            values = "values right"
        elif total == 1:
            values = "earns part of the credit" if self.credit else "fails"
        else:
            partly = sum(0 < credit < 1 for credit in self.cases.values())
            values = f"{passed} of {total} cases pass" + (f", and {partly} in part" if partly else "")
        if self.credit < self.case_credit:
            if passed < total:
                values += f", worth {round(self.points * self.case_credit, 2):g}"
            broken = next((failure.rule for failure in self.failures if failure.rule), "a broken rule")
            values += f"; {broken} halves this"
        return f"{values}: {self.score:g} of {self.points:g} point{'' if self.points == 1 else 's'}"

    def drop_stray_hints(self) -> None:
        """In a special case, unlike bugs can show one pattern. A bug that springs many traps fits none."""
        traps = {failure.hint for failure in self.failures if failure.basis == Basis.TRAP}
        for failure in self.failures:
            strays = failure.basis == Basis.PATTERN and failure.mistake != self.failures[0].mistake
            if strays or (failure.basis == Basis.TRAP and len(traps) > MOST_TRAPS):
                failure.forget_hint()

    def told(self) -> list[Failure]:
        """The failures as they are shown: each cause once, then the other cases by name, then the rules."""
        shown: list[Failure] = []
        rest = []
        cases = [failure for failure in self.failures if not failure.rule]
        for failure in sorted(cases, key=lambda each: not each.hint):
            repeats = any(
                failure.hint in each.hint or failure.mistake == each.mistake != "" for each in shown
            )
            if not repeats:
                shown.append(failure)
            else:
                rest.append(failure.case)
        if rest:
            shown.append(Failure("Also failing", "; ".join(rest)))
        return shown + [failure for failure in self.failures if failure.rule]

    def __str__(self) -> str:
        lines = [f"{self.name}: {self.headline}"]
        for failure in self.told():
            case = f"rule, {failure.case}" if failure.rule else failure.case
            lines.append(f"  {case}: " + failure.text.replace("\n", "\n    "))
            if failure.hint:
                lines.append(f"    {failure.label}: {failure.hint}")
            if failure.retry:
                lines.append(f"    To try it:    {failure.retry}")
        return "\n".join([*lines, *(f"  {line}" for line in self.note.splitlines())])
