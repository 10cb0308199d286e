"""`check`: the visible cases of one notebook, judged on the student's own machine."""

import contextlib
import functools
import inspect
import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from chainrule import calling, cases, codec, skip_unattempted
from chainrule.errors import CheckError
from chainrule.judge import Verdict, judge


class Checker:
    """Make `check` for a notebook: `check = Checker("knn")`."""

    def __init__(self, notebook: str, namespace: dict[str, Any] | None = None) -> None:
        self._path = Path("checks", f"{notebook}.bin").resolve()
        self._namespace = inspect.currentframe().f_back.f_globals if namespace is None else namespace  # type: ignore[union-attr]
        self._mode = os.environ.get("NBGRADER_EXECUTION", "")
        if (skipper := skip_unattempted.install()) and self._path.is_file():
            skipper.exercises = lambda: [name for each in self._recordings for name in each.functions]

    @functools.cached_property
    def _recordings(self) -> list[cases.Recording]:
        if not self._path.is_file():
            raise CheckError(
                f"{self._path} is missing. Keep the notebook in the folder that it came in, beside checks/, "
                "and run its first code cell again. (Staff: `chainrule build` makes this file.)"
            )
        return cases.loads(self._path.read_bytes())

    def _find(self, function: Callable) -> cases.Recording:
        for recording in self._recordings:
            if any(self._namespace.get(name) is function for name in recording.functions):
                return recording
        names = ", ".join(recording.functions[0] for recording in self._recordings)
        raise CheckError(f"Pass one of this notebook's functions itself, without calling it: {names}.")

    def _judge(self, recording: cases.Recording) -> Verdict:
        return judge(recording, [calling.run(case.call, self._namespace) for case in recording.cases])

    def __call__(self, function: Callable, *partners: Callable) -> None:
        """Run an exercise's visible cases, and say what is wrong."""
        if self._mode == "autograde":  # the hidden cases that follow give the score
            return
        verdict = self._judge(self._find(function))
        if self._mode == "validate" and verdict.status != "passed":
            raise CheckError(str(verdict))
        print(verdict)

    def inputs(self, function: Callable, case: str) -> Any:
        """Return a fresh copy of a visible case's inputs."""
        known = [each for each in self._find(function).cases if not each.call.meter]
        named = [each for each in known if each.name == case]
        if not named:
            names = ", ".join(dict.fromkeys(f'"{each.name}"' for each in known))
            raise CheckError(f'There is no visible case "{case}". There are: {names}.')
        inputs = codec.decode(named[0].call.inputs)
        return inputs[0] if len(inputs) == 1 else inputs

    def summary(self) -> None:
        """Check every exercise again, and print a line for each."""
        if self._mode:
            return
        with contextlib.redirect_stdout(io.StringIO()):
            rows = [(recording, self._judge(recording)) for recording in self._recordings]
        width = max(len("exercise"), *(len(recording.name) for recording, _ in rows))
        print(f"{'exercise':{width}}  points  visible cases")
        for recording, verdict in rows:
            print(f"{recording.name:{width}}  {recording.points:6g}  {verdict.headline}")
        done = sum(verdict.status == "passed" for _, verdict in rows)
        print(f"\n{done} of {len(rows)} exercises pass. Grading uses other values, and some further cases.")
