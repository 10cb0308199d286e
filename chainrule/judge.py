"""From outcomes to a verdict. The student's `check`, the grader and nbgrader's own kernel all use this."""

from chainrule import libraries
from chainrule.cases import Case, Outcome, Recording, Status
from chainrule.diagnosis import mistakes, outputs
from chainrule.diagnosis.words import Cause
from chainrule.findings import Finding, Partial, assess
from chainrule.verdict import KNOWN, Basis, Failure, Verdict, VerdictStatus

__all__ = ["Partial", "assess", "judge"]  # a course's own properties import Partial from here

RULE_BREAKERS = {"loops": "a loop", "memory": "too large a temporary"}


def judge(recording: Recording, outcomes: list[Outcome], hidden: bool = False) -> Verdict:
    """Give the credit for one outcome per case. With `hidden`, the verdict quotes no value."""
    if verdict := _unmarkable(recording, outcomes, hidden):
        return verdict
    findings = [assess(case, outcome) for case, outcome in zip(recording.cases, outcomes, strict=True)]
    calls = list(zip(recording.cases, outcomes, findings, strict=True))
    verdict = Verdict(recording.name, VerdictStatus.PASSED, recording.points)
    for case, _, finding in calls:
        if not case.call.meter:
            verdict.cases[case.name] = min(verdict.cases.get(case.name, 1.0), finding.credit)
    for case, outcome, finding in calls:
        # A bug that stopped the measurement has cost its points already.
        if case.call.meter and (verdict.case_credit == 1 or outcome.status == Status.RETURNED):
            verdict.rules[case.name] = finding.credit == 1
    verdict.note = "\n".join(finding.text for finding in findings if finding.credit == 1 and finding.text)
    if verdict.credit < 1:
        verdict.status = VerdictStatus.FAILED
        verdict.failures = _failures(
            verdict, calls, mistakes.recognize(recording, outcomes, findings), hidden
        )
        verdict.drop_stray_hints()
    return verdict


def _failures(
    verdict: Verdict,
    calls: list[tuple[Case, Outcome, Finding]],
    known: list[tuple[Cause, Basis]],
    hidden: bool,
) -> list[Failure]:
    ordinary_pass = all(finding.credit == 1 or case.hint or case.call.meter for case, _, finding in calls)
    failures: dict[str, Failure] = {}
    for (case, outcome, finding), (mistake, basis) in zip(calls, known, strict=True):
        if finding.credit == 1 or (case.call.meter and case.name not in verdict.rules):
            continue
        if case.name in failures and (failures[case.name].basis in KNOWN or not mistake.hint):
            continue  # another draw of the same case
        if finding.difference:
            failure = outputs.describe(case, outcome.value, finding.difference, hidden)
        else:
            failure = Failure(case.name, finding.vague if hidden else finding.text)
        if mistake.hint:
            (failure.mistake, failure.hint), failure.basis = mistake, basis
        elif (
            case.hint
            and ordinary_pass
            and outcome.status != Status.NUMERICAL
            and mistakes.springs(case, [each for each, *_ in calls], finding)
        ):
            failure.mistake, failure.hint = f'fell into the trap "{case.name}"', case.hint
            failure.basis = Basis.TRAP
        if case.call.meter:
            failure.rule = RULE_BREAKERS[case.call.meter]
        elif not hidden and outcome.status != Status.STOPPED:
            failure.retry = f'check.rerun({case.call.functions[0]}, "{case.name}")'
        failures[case.name] = failure
    return list(failures.values())


def _unmarkable(recording: Recording, outcomes: list[Outcome], hidden: bool) -> Verdict | None:
    def verdict(status: VerdictStatus, reason: str) -> Verdict:
        return Verdict(recording.name, status, recording.points, reason=reason)

    for outcome in outcomes:
        if outcome.status == Status.LIBRARY:
            known = outcome.name in recording.cases[0].call.forbidden
            library = libraries.title(outcome.name) if known else "A library"
            reason = f"{library} does the work here, which earns nothing. Write it in NumPy."
            return verdict(VerdictStatus.LIBRARY, reason)
    if all(outcome.status == Status.MISSING for outcome in outcomes):
        name = outcomes[0].name if outcomes[0].name in recording.functions else recording.functions[0]
        return verdict(VerdictStatus.MISSING, f"there is no function called {name}")
    if all(outcome.status == Status.BLANK for outcome in outcomes):
        if outcomes[0].name in recording.functions:
            return verdict(VerdictStatus.BLANK, "not attempted")
        other = "an earlier exercise" if hidden else outcomes[0].name
        return verdict(VerdictStatus.WAITING, f"needs {other}, which is not attempted")
    return None
