"""A closer look at one failing visible case. `inspect` runs beside the student's code, as a probe."""

import contextlib
import dataclasses
import io
from collections.abc import Callable
from typing import Any

import numpy as np

from chainrule import cases, codec, sources
from chainrule.cases import Call, Outcome, Recording, Status
from chainrule.diagnosis import kinds, reading, steps, unused
from chainrule.diagnosis.bench import Bench
from chainrule.diagnosis.candidates import Editor
from chainrule.diagnosis.progress import Progress, confirmed, progress
from chainrule.diagnosis.search import Mends, search
from chainrule.diagnosis.telling import told
from chainrule.diagnosis.words import Cause
from chainrule.findings import assess
from chainrule.verdict import KNOWN, Basis, Failure, Verdict

WRAPPED = Cause(
    "computed in small integers",
    "It passes when the same values come as floats. Small integers such as uint8 wrap round, "
    "in arithmetic and in any array that is made with their dtype.",
)
CAUSES = {WRAPPED.name, "made a NaN or an infinity", unused.IGNORED, *reading.NAMES}
CAUSES |= {each.name for each in vars(kinds).values() if isinstance(each, Cause)}
Caller = Callable[[Call], Outcome]


def look_closer(recording: Recording, outcomes: list[Outcome], verdict: Verdict, call: Caller) -> None:
    """Add to a verdict on visible cases what the student's code shows. It costs one call at most."""
    if recording.cases[0].call.starter:  # finding the bug is the exercise
        return
    failures = {failure.case: failure for failure in verdict.failures if not failure.rule}
    for index, (case, outcome) in enumerate(zip(recording.cases, outcomes, strict=True)):
        failure = failures.get(case.name)
        if not failure or outcome.status not in (Status.RETURNED, Status.RAISED, Status.CHANGED):
            continue
        if assess(case, outcome).is_band:  # of a challenge
            continue
        plain = [cases.to_plain(dataclasses.replace(each, mistakes={})) for each in recording.cases]
        inputs = codec.encode((plain, index, failure.basis in KNOWN))
        reply = call(Call(recording.functions, inputs, f"{__name__}:inspect")).value
        # Students' code can send anything.
        if isinstance(reply, list) and [type(each) for each in reply] == [str, str, str, bool]:
            name, hint, seen = (each[:500].encode(errors="replace").decode() for each in reply[:3])
            if name in kinds.SWITCHES or (reply[3] and name and len(failures) > 1):
                _drop_guesses(verdict)  # this trap's too, since it was set for a bug that fails it alone
            if name in reading.CERTAIN:  # a known mistake may give the same values, but was not made
                failure.hint, failure.basis = (
                    "",
                    Basis.MISTAKE if failure.basis == Basis.MISTAKE else Basis.NONE,
                )
            _add(failure, Cause(name if name in CAUSES else "", hint), seen, is_all=reply[3])
            if failure.basis == Basis.EDIT:
                _drop_guesses(verdict)
        return


def _add(failure: Failure, cause: Cause, seen: str, is_all: bool) -> None:
    if cause.hint:
        if failure.basis == Basis.TRAP:
            seen, failure.hint = f"{seen}\n{failure.label}: {failure.hint}".strip(), ""
        elif failure.basis == Basis.PATTERN:
            failure.mistake, failure.hint = cause.name or failure.mistake, ""
        failure.mistake, failure.hint = failure.mistake or cause.name, f"{cause.hint} {failure.hint}".strip()
        if failure.basis not in KNOWN:
            failure.basis = Basis.EDIT if is_all and cause.name else Basis.CODE
    if seen:
        failure.text += f"\n{seen}"


def _drop_guesses(verdict: Verdict) -> None:
    """One edit mends every visible case, so what other cases only suggest would lead away from it."""
    for failure in verdict.failures:
        if failure.basis in (Basis.PATTERN, Basis.TRAP, Basis.ALIKE) and not failure.rule:
            failure.forget_hint()


def add_details(hidden: Verdict, visible: Verdict) -> None:
    """Hidden values stay hidden, so a failure is told through the visible case of the same name."""
    twins = {failure.case: failure for failure in visible.failures}
    if any(failure.basis == Basis.EDIT for failure in visible.failures):
        _drop_guesses(hidden)
    for index, failure in enumerate(hidden.failures):
        if twin := twins.get(failure.case):
            if not twin.hint or failure.basis == Basis.MISTAKE != twin.basis:
                twin = dataclasses.replace(
                    twin, mistake=failure.mistake, hint=failure.hint, basis=failure.basis
                )
            hidden.failures[index] = twin
    hidden.drop_stray_hints()
    # The first is told in full, so let it be one of which something can be said.
    hidden.failures.sort(key=lambda each: (bool(each.rule), each.case not in twins and not each.hint))


def inspect(*arguments: Any) -> list[str | bool]:
    """Return a likely cause's name and hint, what else was seen, and whether that cause is all."""
    *functions, plain, index, explained = arguments
    every = [cases.from_plain(each) for each in plain]
    case = every[index]
    with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
        bench = Bench(every, case, dict(zip(case.call.functions, functions, strict=True)))
        trees = sources.definitions(_in_its_cell(bench.namespace))
        trace = steps.watch(case.call, bench.namespace, trees) if bench.quick else steps.Trace(set())
        ran = {f: tree for f, tree in trees.items() if not bench.quick or trace.entered(f)}
        broken = steps.first_broken(trace.seen) if trace.seen and _is_broken(bench) else Cause()
        cause, idle = reading.slip(ran, trace), unused.work(ran)
        if explained:
            return [*cause, f"{reading.at_the_error(ran, trace) or broken.hint} {idle}".strip(), False]
        if not cause.hint and bench.passes_on_floats():
            cause = WRAPPED
        so_far, mends = Progress(reading.at_the_error(ran, trace)), Mends.NOTHING
        if bench.outcome.status == Status.RETURNED:
            if not any(unused.lost_values(ran)):  # or else a right term would pass for the whole sum
                so_far = progress(ran, trace, case, {word for name in bench.wrong for word in name.split()})
            if not cause.hint:
                cause = unused.ignored_argument({f: tree for f, tree in ran.items() if f in functions})
        # A NaN in a special case is a matter of range, which no small edit explains.
        if not cause.hint and not (broken.hint and index) and bench.quick and bench.is_safe_to_edit:
            cause, mends = _by_edits(bench, trees, trace, so_far)
        if cause.hint:  # lines in doubt would only lead away from it
            seen = so_far.text if trace.error else broken.hint
            return [
                *cause,
                f"{seen} {idle}".strip(),
                mends == Mends.EVERYTHING or cause.name in reading.FATAL,
            ]
        return [*broken, "" if broken.hint else f"{so_far.text} {idle}".strip(), False]


def _in_its_cell(namespace: dict[str, Any]) -> list[Callable]:
    """A probe may also be given an earlier exercise's function, whose lines have numbers of their own."""
    files = {name: getattr(getattr(f, "__code__", None), "co_filename", "") for name, f in namespace.items()}
    first = next(iter(files.values()))
    return [f for name, f in namespace.items() if files[name] == first or name.endswith("_backward")]


def _is_broken(bench: Bench) -> bool:
    """Whether a NaN or an infinity stands where a number is expected."""
    found = assess(bench.case, bench.outcome).difference
    return bool(found and found.numbers and not np.isfinite(found.numbers.got[found.numbers.wrong]).all())


def _by_edits(bench: Bench, trees: steps.Trees, trace: steps.Trace, so_far: Progress) -> tuple[Cause, Mends]:
    case = bench.case
    numbers = sum(map(np.size, steps.arrays(case.want)))
    is_sure = bench.exact or (numbers > 8 and not case.hint)  # a trap's few special entries are easily hit
    by_chance = kinds.BY_LUCK if case.judge else set() if is_sure else kinds.BY_CHANCE
    failing = 1 + len(bench.others) - len(bench.passed)
    if not case.judge and failing > 2:  # few signs, and three results to hit
        by_chance = by_chance - {kinds.SIGN.name}
    elif failing == 1 and numbers <= 2 and not is_sure:  # leaving out any one item can tip a single choice
        by_chance = by_chance | {kinds.BY_ONE.name, kinds.BOUNDS.name}
    candidates = Editor(trees, trace, bench.exact).candidates(so_far.suspects)
    best = search(
        trees,
        (each for each in candidates if each.cause.name not in by_chance),
        bench.test_of_edits(),
        lambda edited: confirmed(steps.watch(case.call, bench.namespace, edited), set(case.steps)),
    )
    if not best:
        return Cause(), Mends.NOTHING
    return told([each.candidate for each in best], bench.exact, so_far.relies_on), best[0].mends
