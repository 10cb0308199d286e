"""Recognize a known mistake by what it gave on the same cases."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from chainrule import codec
from chainrule.cases import Case, Outcome, Recording
from chainrule.compare import Difference
from chainrule.diagnosis import steps
from chainrule.diagnosis.words import Cause
from chainrule.findings import Finding, differs, parts_of
from chainrule.verdict import Basis


def _agrees(mistake: str, case: Case, outcome: Outcome, finding: Finding) -> bool:
    """Whether this call went as it does with that mistake."""
    if mistake not in case.mistakes:
        return finding.credit == 1
    kind, recorded = case.mistakes[mistake]
    if kind == "symptom" or finding.symptom or finding.credit == 1:
        return kind == "symptom" and finding.symptom == recorded
    return differs(case, outcome.value, recorded) is None


def _agrees_in_part(mistake: str, case: Case, outcome: Outcome) -> bool:
    """Whether each output that the mistake spoils is spoilt just so. Later ones may have other bugs."""
    kind, recorded = case.mistakes.get(mistake, ("", None))
    if kind != "value" or len(case.returns) < 2:
        return False
    mine, theirs, right = (parts_of(case, value) for value in (outcome.value, recorded, case.want))
    if not (mine and theirs) or any(
        differs(case, mine[name], theirs[name], name) for name in _spoilt(case, theirs)
    ):
        return False
    if next(_spoilt(case, mine), "") != next(_spoilt(case, theirs), ""):
        return False
    return any(_is_fingerprint(case, differs(case, theirs[name], right[name], name)) for name in right)


def _spoilt(case: Case, parts: dict[str, Any]) -> Iterator[str]:
    return (
        name for name, want in parts_of(case, case.want).items() if differs(case, parts[name], want, name)
    )


def is_distinctive(values: np.ndarray) -> bool:
    """Whether some of these are not round numbers, which two unlike computations can give by chance."""
    values = values.astype(float)
    return bool((values[np.abs(values) < 1e15] * 5040 % 1 > 1e-6).any())


def _is_fingerprint(case: Case, found: Difference | None) -> bool:
    """Whether the wrong values identify a computation. One that is picked from the inputs does not."""
    if not found or not found.numbers:
        return False
    values = np.unique(found.numbers.got[found.numbers.wrong])
    if values.size == 1 and steps.fingerprint(float(values[0])) in steps.marks(
        codec.decode(case.call.inputs)
    ):
        return False
    return is_distinctive(values)


def _is_telling(finding: Finding) -> bool:
    """NaN, or nothing but zeros, says that something is wrong, not what."""
    if finding.difference and (numbers := finding.difference.numbers):
        is_blank = numbers.got.ndim and not numbers.got.any()
        return bool(np.isfinite(numbers.got[numbers.wrong]).any()) and not is_blank
    return finding.credit < 1 and finding.telling


def _is_lone(mistake: str, calls: list[tuple[Case, Outcome, Finding]], fitting: Case) -> bool:
    """Whether a mistake fits just one of several ordinary failures, as it can a small case by luck."""
    others = [call for call in calls if call[2].credit < 1 and not call[0].hint and call[0] is not fitting]
    fits = (_agrees(mistake, *call) or _agrees_in_part(mistake, *call[:2]) for call in others)
    return len(others) > 1 and not any(fits)


def recognize(
    recording: Recording, outcomes: list[Outcome], findings: list[Finding]
) -> list[tuple[Cause, Basis]]:
    """For each case, the known mistake that explains its failure, if one does."""
    calls = list(zip(recording.cases, outcomes, findings, strict=True))
    agreement = {
        mistake: [_agrees(mistake, *call) for call in calls]
        for mistake in recording.hints
        # A second bug does not undo the first, so code that passes where a mistake fails has not made it.
        if not any(mistake in case.mistakes and finding.credit == 1 for case, _, finding in calls)
    }
    telling = any(map(_is_telling, findings))
    throughout = [mistake for mistake, agrees in agreement.items() if telling and all(agrees)]
    sure = [_is_fingerprint(case, finding.difference) for case, _, finding in calls]
    by_values = any(finding.difference for finding in findings)
    causes, unexplained = [], False
    for index, (case, outcome, finding) in enumerate(calls):
        fits, basis = (
            throughout if finding.credit < 1 else [],
            Basis.MISTAKE if by_values else Basis.ALIKE,
        )
        # With a second bug, one case can be enough. After an unexplained case, it may fit by luck.
        if not fits and finding.difference and not unexplained:
            fits = [mistake for mistake, agrees in agreement.items() if sure[index] and agrees[index]]
            fits = fits or [mistake for mistake in agreement if _agrees_in_part(mistake, case, outcome)]
            fits = [each for each in fits if case.hint or not _is_lone(each, calls, case)]
            most = max((sum(agreement[mistake]) for mistake in fits), default=0)
            fits, basis = [mistake for mistake in fits if sum(agreement[mistake]) == most], Basis.MISTAKE
        causes.append((_cause(recording, fits), basis))
        unexplained = unexplained or (finding.credit < 1 and not fits and not case.hint)
    return causes


def springs(trap: Case, every: list[Case], finding: Finding) -> bool:
    """Whether the wrong entries lie where they do for the mistakes that the trap was set for."""
    numbers = finding.difference and finding.difference.numbers
    if not numbers:
        return True
    ordinary = {name for case in every if not case.hint and not case.call.meter for name in case.mistakes}
    recorded = (each for name, each in trap.mistakes.items() if name not in ordinary)
    found = (differs(trap, value, trap.want) for kind, value in recorded if kind == "value")
    theirs = [each.numbers for each in found if each and each.numbers and each.numbers.label == numbers.label]
    # Which of several like entries go wrong can be a matter of rounding.
    special = [value for each in theirs for value in each.want[each.wrong]]
    return not theirs or bool(np.isin(numbers.want[numbers.wrong], special).mean() > 0.2)


def _cause(recording: Recording, fits: list[str]) -> Cause:
    hints = list(dict.fromkeys(recording.hints[mistake] for mistake in fits))
    if len(hints) == 1:
        return Cause(" or ".join(fits), hints[0])
    if len(hints) == 2:
        return Cause(" or ".join(fits), f"One of two. Either: {hints[0]} Or: {hints[1]}")
    return Cause()


def clashes(recording: Recording) -> Iterator[tuple[str, str]]:
    """The pairs of mistakes that give the same output on every case, yet have different hints."""

    def same(case: Case, first: str, second: str) -> bool:
        (kind, a), (other, b) = (case.mistakes.get(name, ("", "")) for name in (first, second))
        return kind == other and (differs(case, a, b) is None if kind == "value" else a == b)

    for first, second in itertools.combinations(recording.hints, 2):
        shared = recording.hints[first] == recording.hints[second]
        if not shared and all(same(case, first, second) for case in recording.cases):
            yield first, second
