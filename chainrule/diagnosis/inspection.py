"""A closer look at one failing visible case. `inspect` runs beside the student's code, as a probe."""

import ast
import contextlib
import dataclasses
import io
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from chainrule import calling, cases, codec, sources
from chainrule.cases import Call, Case, Outcome, Recording, Status
from chainrule.compare import Difference
from chainrule.diagnosis import edits, search, steps
from chainrule.diagnosis.mistakes import is_distinctive
from chainrule.diagnosis.outputs import outputs_of
from chainrule.diagnosis.words import Cause, listed
from chainrule.findings import assess, differs
from chainrule.verdict import Basis, Failure, Verdict

QUICK = 0.02  # seconds. A slower call is not repeated with edits
OUTSIDE = {
    "open",
    "os",
    "shutil",
    "pathlib",
    "Path",
    "subprocess",
    "save",
    "savez",
    "savetxt",
    "input",
    "plt",
}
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
        is_challenge = outcome.status == Status.RETURNED and not assess(case, outcome).telling
        broken = _is_broken(case, outcome)
        if is_challenge or (failure.basis == Basis.MISTAKE and not broken):
            continue
        explained = broken and failure.basis in (Basis.MISTAKE, Basis.TRAP)  # only its line is wanted
        plain = [cases.to_plain(dataclasses.replace(each, mistakes={})) for each in recording.cases]
        inputs = codec.encode((plain, index, explained))
        reply = call(Call(recording.functions, inputs, f"{__name__}:inspect")).value
        # Students' code can send anything.
        if isinstance(reply, list) and [type(each) for each in reply] == [str] * 3:
            name, hint, progress = (each[:500].encode(errors="replace").decode() for each in reply)
            _add(failure, Cause(name[:80], hint), progress)
        return


def _add(failure: Failure, cause: Cause, progress: str) -> None:
    if cause.hint and failure.basis == Basis.TRAP:
        failure.hint += f" {cause.hint}"
    elif cause.hint:
        failure.mistake = failure.mistake or (cause.name if cause.name in CAUSES else "")
        failure.hint, failure.basis = f"{cause.hint} {failure.hint}".strip(), Basis.CODE
    if progress:
        failure.text += f"\n{progress}"


def add_details(hidden: Verdict, visible: Verdict) -> None:
    """Hidden values stay hidden, so a failure is told through the visible case of the same name."""
    twins = {failure.case: failure for failure in visible.failures}
    for index, failure in enumerate(hidden.failures):
        if twin := twins.get(failure.case):
            if failure.basis == Basis.MISTAKE or not twin.hint:
                twin = dataclasses.replace(
                    twin, mistake=failure.mistake, hint=failure.hint, basis=failure.basis
                )
            hidden.failures[index] = twin


def _is_broken(case: Case, outcome: Outcome) -> bool:
    """Whether a NaN or an infinity stands where a number is expected."""
    found = assess(case, outcome).difference
    return bool(found and found.numbers and not np.isfinite(found.numbers.got[found.numbers.wrong]).all())


def inspect(*arguments: Any) -> list[str]:
    """Return the name of a likely cause, its hint, and a sentence on how far the code is right."""
    *functions, plain, index, explained = arguments
    every = [cases.from_plain(each) for each in plain]
    case = every[index]
    namespace = dict(zip(case.call.functions, functions, strict=True))
    with contextlib.redirect_stdout(io.StringIO()):
        started = time.process_time()
        outcome = _outcome(case, namespace)
        quick = time.process_time() - started < QUICK
        seen = steps.watch(case.call, namespace, every=False) if quick else []
        broken = steps.first_broken(seen) if seen and _is_broken(case, outcome) else Cause()
        if explained:
            return ["", "", broken.hint]
        progress = steps.Progress()
        if outcome.status == Status.RETURNED:  # an error has named its line
            wrong = {word for name in _wrong_outputs(case, outcome) for word in name.split()}
            progress = steps.progress(seen, set(case.steps), wrong)
        ran = [each for each in functions if not seen or any(one.site.function is each for one in seen)]
        cause = _small_integers(case, namespace) or _from_the_text(ran, outcome)
        # A NaN in a special case is a matter of range, which no small edit explains.
        if not cause.hint and not (broken.hint and index) and quick and _is_safe_to_edit(functions):
            cause = search.search(functions, progress, _test_of_edits(every, case, outcome, namespace))
        return [*cause, broken.hint or progress.text] if cause.hint else [*broken, progress.text]


def _outcome(case: Case, namespace: dict[str, Any]) -> Outcome:
    try:
        if case.call.keeps_inputs:
            return calling.run(dataclasses.replace(case.call, forbidden=[], derivative=False), namespace)
        value = calling.result_of(case.call, namespace)
        return Outcome(Status.RETURNED, codec.decode(codec.encode(value)) if case.judge else value)
    except Exception:
        return Outcome(Status.RAISED)


def _passes(case: Case, namespace: dict[str, Any]) -> bool:
    return assess(case, _outcome(case, namespace)).credit == 1


WRAPPED = Cause(
    "computed in small integers",
    "It passes when the same values come as floats. Arithmetic on small integers such as uint8 wraps round.",
)
UNUSED, GLOBAL = "ignored an argument", "used a variable of the notebook"
CAUSES = {WRAPPED.name, UNUSED, GLOBAL, "made a NaN or an infinity"}
CAUSES |= {each.name for each in vars(edits).values() if isinstance(each, Cause)}


def _small_integers(case: Case, namespace: dict[str, Any]) -> Cause | None:
    inputs = codec.decode(case.call.inputs)
    small = [isinstance(x, np.ndarray) and x.dtype.kind in "iu" and x.itemsize <= 2 for x in inputs]
    if not any(small):
        return None
    floats = tuple(x.astype(float) if is_small else x for x, is_small in zip(inputs, small, strict=True))
    call = dataclasses.replace(case.call, inputs=codec.encode(floats))
    return WRAPPED if _passes(dataclasses.replace(case, call=call), namespace) else None


def _from_the_text(functions: list[Callable], outcome: Outcome) -> Cause:
    """An array taken from the notebook, or an argument that is never read."""
    for function, tree in sources.definitions(functions).items():
        read = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        read |= {ast.unparse(n.target) for n in ast.walk(tree) if isinstance(n, ast.AugAssign)}
        code = function.__code__
        outer = sorted(
            read - {name for each in sources.nested(code) for name in each.co_varnames + each.co_cellvars}
        )
        for name in outer:
            if isinstance(function.__globals__.get(name), np.ndarray) and not name[:2].isupper():
                return Cause(
                    GLOBAL, f"`{tree.name}` reads the notebook's `{name}`, which is not one of its arguments."
                )
        unused = [f"`{a.arg}`" for a in tree.args.args if a.arg not in read | {"self", "cache"}]
        if unused and function in functions and outcome.status == Status.RETURNED:
            plural = "s" if len(unused) > 1 else ""
            return Cause(UNUSED, f"`{tree.name}` never uses its argument{plural} {listed(unused)}.")
    return Cause()


def _is_safe_to_edit(functions: list[Callable]) -> bool:
    """An edited copy must not reach files, or the notebook's own data."""
    for function in sources.reachable(functions):
        for code in sources.nested(function.__code__):
            for name in code.co_names:
                shared = isinstance(function.__globals__.get(name), np.ndarray | list | dict | set)
                if name in OUTSIDE or (shared and not name.isupper()):
                    return False
    return True


def _wrong_outputs(case: Case, outcome: Outcome) -> dict[str, Difference]:
    outputs = outputs_of(case, outcome.value) if outcome.status == Status.RETURNED and not case.judge else {}
    return {name: found for name, pair in outputs.items() if (found := differs(case, *pair, name))}


def _test_of_edits(every: list[Case], case: Case, before: Outcome, namespace: dict) -> Callable[[], bool]:
    """An edit must pass every case, unless it makes an output exactly right where chance could not."""
    first, found = next(iter(_wrong_outputs(case, before).items()), ("", None))
    telling = found and found.numbers and is_distinctive(found) and np.any(found.numbers.want % 1)
    others = [each for each in every if each is not case and not each.call.meter]

    passing = [each for each in others if _passes(each, namespace)]

    def is_right(each: Case, outcome: Outcome) -> bool:
        outputs = outputs_of(each, outcome.value) if outcome.status == Status.RETURNED else {}
        return first in outputs and not differs(each, *outputs[first], first)

    def mends() -> bool:
        after = _outcome(case, namespace)
        if not telling:
            return assess(case, after).credit == 1 and all(_passes(each, namespace) for each in others)
        if not is_right(case, after):
            return False
        # An output that stays wrong must have a bug of its own, which the edit does not touch.
        now, was = outputs_of(case, after.value), outputs_of(case, before.value)
        if any(differs(case, now[name][0], was[name][0], name) for name in _wrong_outputs(case, after)):
            return False
        alike = [
            each
            for each in others
            if not each.hint and not each.judge and first in outputs_of(each, each.want)
        ]
        return all(_passes(each, namespace) for each in passing) and all(
            is_right(each, _outcome(each, namespace)) for each in alike
        )

    return mends
