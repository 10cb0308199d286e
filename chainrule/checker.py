"""`check`: the visible cases of one notebook, judged on the student's own machine."""

import ast
import contextlib
import functools
import inspect
import io
import linecache
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from chainrule import calling, cases, codec, display, skip_unattempted, sources, time_limit, written
from chainrule.cases import Call, Case, Outcome, Recording, Status
from chainrule.diagnosis.inspection import look_closer
from chainrule.errors import CheckError
from chainrule.judge import judge
from chainrule.rerun import Rerun, rerun
from chainrule.verdict import Verdict, VerdictStatus

MOST_PRINTED = 10_000  # characters of a student's own output, in one check
WRITTEN = {
    None: "written, for a TA to mark",
    True: "answered, for a TA to mark",
    False: "not answered when last saved",
}


class _Capped(io.TextIOBase):
    """A `print` in an endless loop must not bury the verdict."""

    def __init__(self, room: int) -> None:
        self.stream, self.room = sys.stdout, room

    def write(self, text: str) -> int:
        if self.room > 0:
            self.room -= len(text)
            self.stream.write(text if self.room > 0 else "\n(Further output is left out.)\n")
        return len(text)


class Checker:
    """Make `check` for a notebook: `check = Checker("knn")`. `check.plain = True` turns its HTML off."""

    def __init__(self, notebook: str, namespace: dict[str, Any] | None = None) -> None:
        self.plain = False
        self._path = Path("checks", f"{notebook}.bin").resolve()
        self._namespace = inspect.currentframe().f_back.f_globals if namespace is None else namespace  # type: ignore[union-attr]
        self._mode = os.environ.get("NBGRADER_EXECUTION", "")
        if (skipper := skip_unattempted.install()) and self._path.is_file():
            skipper.exercises = {name for each in self._recordings for name in each.functions}

    @functools.cached_property
    def _recordings(self) -> list[Recording]:
        if not self._path.is_file():
            raise CheckError(
                f"{self._path} is missing. Keep the notebook in the folder that it came in, beside checks/, "
                "and run its first code cell again. (Staff: `chainrule build` makes this file.)"
            )
        return cases.loads(self._path.read_bytes())

    def _find(self, function: Callable) -> Recording:
        for recording in self._recordings:
            if any(self._namespace.get(name) is function for name in recording.functions):
                return recording
        names = ", ".join(recording.functions[0] for recording in self._recordings)
        raise CheckError(f"Pass one of this notebook's functions itself, without calling it: {names}.")

    def _case(self, function: Callable, name: str) -> Case:
        known = {each.name: each for each in self._find(function).cases if not each.call.meter}
        if name not in known:
            names = ", ".join(f'"{each}"' for each in known)
            raise CheckError(f'There is no visible case "{name}". There are: {names}.')
        return known[name]

    def _run(self, call: Call, seconds: float) -> Outcome:
        try:
            return time_limit.within(seconds, lambda: calling.run(call, self._namespace))
        except time_limit.OverTime as stop:
            lineno, line = _where_stuck(stop, self._namespace)
            message = f"it was stopped after {seconds:g} seconds"
            return Outcome(Status.STOPPED, message=message, lineno=lineno, line=line)
        except KeyboardInterrupt as stop:
            lineno, line = _where_stuck(stop, self._namespace)
            raise CheckError(f"Interrupted at line {lineno}: {line}" if line else "Interrupted.") from None

    def _judge(self, recording: Recording, printed: int = 0, closer: bool = False) -> Verdict:
        outcomes, seconds = [], recording.seconds
        with contextlib.redirect_stdout(_Capped(printed)):
            for case in recording.cases:
                outcomes.append(self._run(case.call, seconds))
                if outcomes[-1].status == Status.STOPPED:  # one wait is enough
                    seconds = recording.seconds / 25
        verdict = judge(recording, outcomes)
        if closer and seconds == recording.seconds:
            look_closer(recording, outcomes, verdict, lambda call: self._run(call, seconds))
        notes = [verdict.note, *dict.fromkeys(map(_stub_left, outcomes))]
        verdict.note = "\n".join(filter(None, notes))
        return verdict

    def _failing_helpers(self, recording: Recording) -> list[str]:
        used = sources.reachable(self._namespace.get(name) for name in recording.functions)
        graded = (self._namespace.get(name) for other in self._recordings for name in other.functions)
        # A function belongs to the first exercise that lists it. A later one may list it for its probe.
        owners = {self._find(function).name for function in graded if function in used}
        return [
            other.name
            for other in self._recordings
            if other is not recording and other.name in owners
            if any(credit < 1 for credit in self._judge(other).cases.values())
        ]

    def __call__(self, function: Callable, *partners: Callable) -> None:
        """Run an exercise's visible cases, and say what is wrong."""
        if self._mode == "autograde":  # the hidden cases that follow give the score
            return
        recording = self._find(function)
        verdict = self._judge(recording, MOST_PRINTED, closer=True)
        if verdict.failures and verdict.case_credit < 1 and (helpers := self._failing_helpers(recording)):
            note = (
                f"It calls {helpers[0]}, which fails its own check. Mend that first: the cause may lie there."
            )
            verdict.note = f"{verdict.note}\n{note}".strip()
        if self._mode == "validate" and verdict.status != VerdictStatus.PASSED:
            raise CheckError(str(verdict))
        display.show(str(verdict), display.verdict_html(verdict), self.plain or bool(self._mode))

    def rerun(self, function: Callable, case: str) -> Rerun:
        """Repeat a visible case, and return its `inputs`, `result` and what is `expected`.

        It sets no variable. An exception comes through as usual, so `%debug` works after it.
        """
        __tracebackhide__ = True
        return rerun(self._case(function, case), self._namespace)

    def inputs(self, function: Callable, case: str) -> Any:
        """Return a fresh copy of a visible case's inputs."""
        inputs = codec.decode(self._case(function, case).call.inputs)
        return inputs[0] if len(inputs) == 1 else inputs

    def summary(self) -> None:
        """Check every exercise again, and show a line for each, and for each written question."""
        if self._mode:
            return
        verdicts = [self._judge(recording) for recording in self._recordings]
        rows = [(each.status, each.name, f"{each.points:g}", each.headline) for each in verdicts]
        for question in written.questions(self._path.parents[1] / f"{self._path.stem}.ipynb"):
            status = VerdictStatus.PASSED if question.answered else VerdictStatus.BLANK
            rows.append((status, question.name, f"{question.points:g}", WRITTEN[question.answered]))
        done = sum(each.status == VerdictStatus.PASSED for each in verdicts)
        footer = (
            f"{done} of {len(verdicts)} exercises pass. Grading uses other values, and some further cases."
        )
        table = [("exercise", "points", "visible cases"), *(row[1:] for row in rows)]
        width = max(len(name) for name, _, _ in table)
        lines = [f"{name:{width}}  {points:>6}  {state}" for name, points, state in table]
        display.show("\n".join([*lines, "", footer]), display.table_html(rows, footer), self.plain)


def _where_stuck(stop: BaseException, namespace: dict[str, Any]) -> tuple[int, str]:
    """The `while` loop that the student's code was in, or else its innermost line."""
    places = [(frame.f_code.co_filename, n or 0) for frame, n in calling.student_frames(stop, namespace)]
    loops = [
        (file, node.lineno)
        for file, lineno in places
        for node in ast.walk(sources.parsed(sources.text_of(file)))
        if isinstance(node, ast.While) and node.lineno <= lineno <= (node.end_lineno or 0)
    ]
    file, lineno = (loops or places or [("", 0)])[-1]
    return lineno, linecache.getline(file, lineno).strip()


def _stub_left(outcome: Outcome) -> str:
    """A note for a stub that has code below it, or that lies in another notebook."""
    if outcome.status == Status.BLANK and outcome.message:
        return outcome.message
    tree = sources.parsed(sources.text_of(outcome.file)) if outcome.status == Status.BLANK else None
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.FunctionDef) and node.lineno < outcome.lineno < (node.end_lineno or 0):
            return (
                f"Line {outcome.lineno}, `{outcome.line}`, stops {outcome.name} before the code below it. "
                "Delete that line once you have answered."
            )
    return ""
