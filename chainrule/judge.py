"""From outcomes to a verdict. The student's `check`, the grader and nbgrader's own kernel all use this."""

import builtins
import pkgutil
from dataclasses import dataclass, field
from typing import NamedTuple

from chainrule import codec, libraries
from chainrule.cases import Case, Outcome, Recording
from chainrule.compare import SINGLE_TOL, difference

RULE_CREDIT = 0.5  # what right values keep when they came from a loop or an oversized temporary
KNOWN_ERRORS = {"AxisError", "LinAlgError", "UFuncTypeError", "InvalidArgumentError", *vars(builtins)}


class Partial(NamedTuple):
    """What a property returns to give part of a case's credit, or all of it with a remark."""

    credit: float
    message: str


class Finding(NamedTuple):
    credit: float
    text: str = ""
    vague: str = ""  # holds nothing of the case's values
    symptom: str = ""  # set where a mistake is known by its symptom rather than by its output


@dataclass
class Failure:
    case: str
    text: str
    mistake: str = ""
    hint: str = ""
    retry: str = ""  # a line of code that gives the student this case's inputs


@dataclass
class Verdict:
    name: str
    status: str  # "passed", "failed", "blank", "waiting", "missing" or "library"
    credit: float = 0.0
    passed: int = 0
    total: int = 0
    failures: list[Failure] = field(default_factory=list)
    note: str = ""

    @property
    def headline(self) -> str:
        if self.status in ("passed", "failed"):
            if self.passed == self.total:
                return f"all {self.total} cases pass" if self.total > 1 else "passes"
            if self.total == 1 and self.credit:
                return "earns part of the credit"
            return f"{self.passed} of {self.total} cases pass"
        return self.note.partition("\n")[0]

    def __str__(self) -> str:
        lines = [f"{self.name}: {self.headline}"]
        told: dict[tuple[str, str], str] = {}
        for failure in self.failures:
            if (first := told.setdefault((failure.text, failure.hint), failure.case)) != failure.case:
                lines.append(f'  {failure.case}: as in "{first}"')
                continue
            lines.append(f"  {failure.case}: " + failure.text.replace("\n", "\n    "))
            if failure.hint and not any(line.endswith(failure.hint) for line in lines):
                lines.append(f"    Likely cause: {failure.hint}")
            if failure.retry and not any(line.startswith("    To try it") for line in lines):
                lines.append(f"    To try it:    {failure.retry}")
        if rest := self.note.removeprefix(self.headline).strip():
            lines.append("  " + rest.replace("\n", "\n  "))
        return "\n".join(lines)


def tolerance(case: Case) -> float:
    """What is computed from float32 inputs is no more precise than they are, whatever type it ends in."""
    return case.tol or (SINGLE_TOL if codec.holds_float32(case.call.inputs) else 0.0)


def assess(case: Case, outcome: Outcome) -> Finding:
    """Judge one call."""
    if outcome.status != "returned":
        text, vague = _trouble(outcome)
        return Finding(0.0, text, vague, f"{outcome.status} {outcome.name}")
    if case.call.meter:
        return _reading(case, outcome.value)
    if case.judge:
        return _property(case, outcome)
    label = case.returns[0] if len(case.returns) == 1 else "the result"
    parts = case.returns if len(case.returns) > 1 else ()
    found = difference(outcome.value, case.want, label, tolerance(case), case.dtype, parts)
    return Finding(0.0, found.text, found.vague) if found else Finding(1.0)


def _trouble(outcome: Outcome) -> tuple[str, str]:
    if outcome.status == "raised":
        where = f"\nat line {outcome.lineno}: {outcome.line}" if outcome.line else ""
        kind = outcome.name if outcome.name in KNOWN_ERRORS else "an exception"
        return f"{outcome.name}: {outcome.message}".rstrip(": ") + where, f"raised {kind}{where}"
    if outcome.status == "unreadable":
        text = "the result is not made of arrays, numbers and strings"
        return f"{text}: it holds {outcome.message}", text
    if outcome.status == "blank":
        return f"{outcome.name} is not attempted", "a function that it needs is not attempted"
    if outcome.status == "stopped":  # the grader's own words
        return outcome.message, outcome.message
    if outcome.status == "numerical":
        text = "the derivative comes from finite differences, which earn nothing here: derive it"
        return text, text
    if outcome.status == "changed":
        return f"input {outcome.message} was changed in place", "an input was changed in place"
    return "it could not be called", "it could not be called"


def _reading(case: Case, reading: object) -> Finding:
    if case.call.meter == "memory":
        if isinstance(reading, int) and reading <= case.want:
            return Finding(1.0)
        vague = "it builds a temporary array larger than the exercise allows"
        used = f"{reading / 1e6:.1f}" if isinstance(reading, int) and reading < 1e15 else "more"
        return Finding(0.0, f"{vague}: {used} MB at the peak, against {case.want / 1e6:.1f} MB", vague, vague)
    growth = reading if isinstance(reading, dict) else {}
    axes = [a for a, limit in case.want.items() if not isinstance(growth.get(a), int) or growth[a] >= limit]
    text = f"Python loops over {' and '.join(axes)}; a comprehension, `map` or the built-in `sum` counts too"
    return Finding(0.0, text, text, text) if axes else Finding(1.0)


def _property(case: Case, outcome: Outcome) -> Finding:
    holds = pkgutil.resolve_name(case.judge)
    try:
        complaint = holds(outcome.value, case.want, *codec.decode(case.call.inputs))
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError):
        complaint = "the result does not have the form that the exercise asks for"
    if complaint is None:
        return Finding(1.0)
    credit, message = complaint if isinstance(complaint, Partial) else (0.0, complaint)
    return Finding(
        credit, message, message, f"partial {credit}" if isinstance(complaint, Partial) else message
    )


def _shows(mistake: str, case: Case, outcome: Outcome, finding: Finding) -> bool:
    """Whether this call went as it does with that mistake."""
    if mistake not in case.mistakes:
        return finding.credit == 1
    kind, recorded = case.mistakes[mistake]
    if kind == "symptom" or finding.symptom or finding.credit == 1:
        return kind == "symptom" and finding.symptom == recorded
    return difference(outcome.value, recorded, tol=tolerance(case), dtype=case.dtype) is None


def _mistakes(recording: Recording, outcomes: list[Outcome], findings: list[Finding]) -> list[str]:
    """Name, for each case, the known mistake that best explains its failure."""
    calls = list(zip(recording.cases, outcomes, findings, strict=True))
    shown = {mistake: [_shows(mistake, *call) for call in calls] for mistake in recording.hints}
    names = []
    for index, (case, outcome, finding) in enumerate(calls):
        # Many bugs share a symptom, so one counts only when every other case agrees too.
        fits = [
            mistake
            for mistake, agrees in shown.items()
            if finding.credit < 1 and agrees[index] and (not finding.symptom or all(agrees))
        ]
        if outcome.status == "stopped" or (case.call.meter and outcome.status != "returned"):
            fits = []
        names.append(max(fits, key=lambda mistake: sum(shown[mistake]), default=""))
    return names


def _unmarkable(recording: Recording, outcomes: list[Outcome], hidden: bool) -> Verdict | None:
    for outcome in outcomes:
        if outcome.status == "library":
            known = outcome.name in recording.cases[0].call.forbidden
            library = libraries.title(outcome.name) if known else "A library"
            note = f"{library} does the work here, which earns nothing. Write it in NumPy."
            return Verdict(recording.name, "library", note=note)
    if all(outcome.status == "missing" for outcome in outcomes):
        name = outcomes[0].name if outcomes[0].name in recording.functions else recording.functions[0]
        return Verdict(recording.name, "missing", note=f"there is no function called {name}")
    if all(outcome.status == "blank" for outcome in outcomes):
        if outcomes[0].name in recording.functions:
            return Verdict(recording.name, "blank", note="not attempted")
        other = "an earlier exercise" if hidden else outcomes[0].name
        return Verdict(recording.name, "waiting", note=f"needs {other}, which is not attempted")
    return None


def judge(recording: Recording, outcomes: list[Outcome], hidden: bool = False) -> Verdict:
    """Give the credit for one outcome per case. With `hidden`, the verdict quotes no value."""
    if verdict := _unmarkable(recording, outcomes, hidden):
        return verdict
    findings = [assess(case, outcome) for case, outcome in zip(recording.cases, outcomes, strict=True)]
    right = all(
        f.credit == 1 for case, f in zip(recording.cases, findings, strict=True) if not case.call.meter
    )
    ordinary_pass = all(
        f.credit == 1 or case.hint or case.call.meter
        for case, f in zip(recording.cases, findings, strict=True)
    )
    failing = any(finding.credit < 1 for finding in findings)
    mistakes = _mistakes(recording, outcomes, findings) if failing else [""] * len(findings)

    credits: dict[str, float] = {}
    rules: dict[str, bool] = {}
    failures: dict[str, Failure] = {}
    for case, outcome, finding, mistake in zip(recording.cases, outcomes, findings, mistakes, strict=True):
        if not case.call.meter:
            credits[case.name] = min(credits.get(case.name, 1.0), finding.credit)
        elif right or outcome.status == "returned":
            rules[case.name] = finding.credit == 1
        else:
            continue  # the bug that stopped the measurement has cost its points already
        if finding.credit < 1 and (
            case.name not in failures or (mistake and not failures[case.name].mistake)
        ):
            text = finding.vague if hidden else finding.text
            retry = "" if hidden or case.call.meter else retry_line(case)
            hint = recording.hints.get(mistake, case.hint if ordinary_pass else "")
            failures[case.name] = Failure(case.name, text, mistake, hint, retry)

    credit = sum(credits.values()) / len(credits) * (1.0 if all(rules.values()) else RULE_CREDIT)
    if not credit:  # keeping a rule earns nothing by itself
        rules = {name: kept for name, kept in rules.items() if not kept}
    total = len(credits) + len(rules)
    status = "failed" if failures else "passed"
    note = "\n".join(finding.text for finding in findings if finding.credit == 1 and finding.text)
    return Verdict(
        recording.name, status, credit, total - len(failures), total, list(failures.values()), note
    )


def retry_line(case: Case) -> str:
    names = ", ".join(case.parameters)
    call = f'check.inputs({case.call.functions[0]}, "{case.name}")'
    return f"{names} = {call}" if names else ""


def score(recording: Recording, verdict: Verdict) -> float:
    """Points as a plain float. Anything short of full credit stays short after rounding."""
    points = round(recording.points * verdict.credit, 2)
    return float(points if verdict.credit == 1 else max(0, min(points, recording.points - 0.01)))
