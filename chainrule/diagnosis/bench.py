"""Run the student's code again on the visible cases, with other inputs or with an edit."""

import dataclasses
import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from chainrule import calling, codec, sources
from chainrule.cases import Case, Outcome, Status
from chainrule.compare import Difference, Numbers
from chainrule.diagnosis import steps
from chainrule.diagnosis.mistakes import is_distinctive
from chainrule.diagnosis.outputs import outputs_of
from chainrule.diagnosis.search import Mends
from chainrule.findings import assess, differs

QUICK = 0.02  # seconds. A slower call is not repeated with edits
OUTSIDE = {
    "open", "os", "shutil", "pathlib", "Path", "subprocess", "save", "savez", "savetxt", "input", "plt",
}  # fmt: skip


def wrong_outputs(case: Case, outcome: Outcome) -> dict[str, Difference]:
    outputs = outputs_of(case, outcome.value) if outcome.status == Status.RETURNED and not case.judge else {}
    return {name: found for name, pair in outputs.items() if (found := differs(case, *pair, name))}


class Bench:
    """`case` is the failing one among `every`."""

    def __init__(self, every: list[Case], case: Case, namespace: dict[str, Any]) -> None:
        self.case, self.namespace = case, namespace
        self.others = [each for each in every if each is not case and not each.call.meter]
        started = time.process_time()
        self.outcome = self.run(case)
        self.quick = time.process_time() - started < QUICK
        self.wrong = wrong_outputs(case, self.outcome)
        self.first, found = next(iter(self.wrong.items()), ("", None))
        # Whether the first wrong output has values that no edit could hit by chance.
        self.exact = bool(found and found.numbers and self._is_hard_to_hit(found.numbers))

    def _is_hard_to_hit(self, numbers: Numbers) -> bool:
        """A few values that are picked from the inputs are not, however many digits they have."""
        due = numbers.want[numbers.wrong]
        given = (np.asarray(each) for each in steps.arrays(codec.decode(self.case.call.inputs)))
        picked = any(each.dtype.kind == "f" and np.isin(due, each).all() for each in given)
        return is_distinctive(due) and (due.size > 8 or not picked)

    def run(self, case: Case) -> Outcome:
        try:
            if case.call.keeps_inputs:
                call = dataclasses.replace(case.call, forbidden=[], derivative=False)
                return calling.run(call, self.namespace)
            value = calling.result_of(case.call, self.namespace)
            return Outcome(Status.RETURNED, codec.decode(codec.encode(value)) if case.judge else value)
        except Exception:
            return Outcome(Status.RAISED)

    def passes(self, case: Case) -> bool:
        return assess(case, self.run(case)).credit == 1

    def passes_on_floats(self) -> bool:
        """Whether the case has small integers, and passes once they are floats."""
        inputs = codec.decode(self.case.call.inputs)
        small = [isinstance(x, np.ndarray) and x.dtype.kind in "iu" and x.itemsize <= 2 for x in inputs]
        floats = tuple(x.astype(float) if is_small else x for x, is_small in zip(inputs, small, strict=True))
        call = dataclasses.replace(self.case.call, inputs=codec.encode(floats))
        return any(small) and self.passes(dataclasses.replace(self.case, call=call))

    @property
    def is_safe_to_edit(self) -> bool:
        """An edited copy must not reach files or the notebook's own data, nor pass by a lucky draw."""
        if self.case.judge and codec.encode(self.run(self.case).value) != codec.encode(self.outcome.value):
            return False
        for function in sources.reachable(self.namespace.values()):
            for code in sources.nested(function.__code__):
                for name in code.co_names:
                    shared = isinstance(function.__globals__.get(name), np.ndarray | list | dict | set)
                    if name in OUTSIDE or (shared and not name.isupper()):
                        return False
        return True

    def test_of_edits(self) -> Callable[[], Mends]:
        return functools.partial(self._mends, self.passed)

    @functools.cached_property
    def passed(self) -> list[Case]:
        return list(filter(self.passes, self.others))

    def _mends(self, passed: list[Case]) -> Mends:
        """An edit must pass every case, unless it makes an output exactly right where chance could not."""
        case, after = self.case, self.run(self.case)
        if self.exact and not self._first_is_right(case, after):
            return Mends.NOTHING
        if assess(case, after).credit == 1 and all(map(self.passes, self.others)):
            return Mends.EVERYTHING
        if not self.exact:
            return Mends.NOTHING
        # An output that stays wrong must have a bug of its own, which the edit does not touch.
        now, was = outputs_of(case, after.value), outputs_of(case, self.outcome.value)
        touched = any(differs(case, now[name][0], was[name][0], name) for name in wrong_outputs(case, after))
        ordinary = (each for each in self.others if not each.hint and not each.judge)
        alike = (each for each in ordinary if self.first in outputs_of(each, each.want))
        if touched or not all(map(self.passes, passed)):
            return Mends.NOTHING
        return Mends(all(self._first_is_right(each, self.run(each)) for each in alike))

    def _first_is_right(self, case: Case, outcome: Outcome) -> bool:
        outputs = outputs_of(case, outcome.value) if outcome.status == Status.RETURNED else {}
        return self.first in outputs and not differs(case, *outputs[self.first], self.first)
