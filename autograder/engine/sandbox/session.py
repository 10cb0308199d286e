"""A notebook's cells in a sandbox. After a crash or a hang, a fresh child goes on without the offender."""

from dataclasses import dataclass, field
from typing import Any, Self

from autograder.engine.sandbox import scratch
from autograder.engine.sandbox.client import Child, Stopped
from autograder.engine.sandbox.refusals import Refused
from autograder.model.cells import Role
from autograder.model.errors import GraderFault
from autograder.model.files import Files
from autograder.model.policy import Confinement, Policy
from chainrule import codec
from chainrule.cases import Call, Outcome, Status

MOST_STOPS = 200
# Past either of these, only a cell's imports and definitions run, and what is then lost awaits a TA.
MOST_CRASHES_IN_A_CELL = 20
MOST_TIMEOUTS_IN_A_CELL = 5
REFUSALS = {kind.value for kind in Refused}
MOST_OUTPUT = 64 << 20  # characters kept for a whole notebook


@dataclass
class Raised:
    name: str
    message: str
    frames: list[tuple[str, int]] = field(default_factory=list)  # cell and line, outermost first
    undefined: str = ""

    @property
    def out_of_room(self) -> bool:
        return self.name.endswith("MemoryError") or self.message.endswith(
            ("File too large", "allocate memory")
        )


@dataclass
class CellRun:
    """What a cell did."""

    outputs: list[Any] = field(default_factory=list)
    error: Raised | None = None
    result: str | None = None
    complained: bool = False
    refused: str = ""

    @classmethod
    def from_plain(cls, plain: Any) -> Self:
        try:
            error = (raised := plain.get("error")) and Raised(
                clean(raised["name"])[:100],
                clean(raised["message"])[:2000],
                [(cell_name(str(file)), int(line)) for file, line in raised["frames"][:20]],
                clean(raised["undefined"])[:100],
            )
            result = clean(plain["result"])[:200] if "result" in plain else None
            refused = _refusal(plain.get("refused"))
            return cls(list(plain["outputs"]), error or None, result, "complained" in plain, refused)
        except (AttributeError, TypeError, ValueError, LookupError, OverflowError):
            raise codec.NotPlain("not a cell's result") from None


@dataclass
class Step:
    """A cell to run, or the place of an exercise's test."""

    name: str
    source: str
    role: Role = Role.OWN
    keep_going: bool = False  # past a statement that raises
    asked: list[str] = field(default_factory=list)  # helpers that a student's cell may replace
    tested: list[str] = field(default_factory=list)  # the exercise's functions
    released: str = ""  # of a test, the text without its hidden block
    skip: list[int] = field(default_factory=list)
    stopped: str = ""
    timeouts: int = 0
    out_of_room: bool = False
    dropped: bool = False

    @property
    def definitions_only(self) -> bool:
        return len(self.skip) >= MOST_CRASHES_IN_A_CELL or self.timeouts >= MOST_TIMEOUTS_IN_A_CELL


def clean(text: Any) -> str:
    """Text that can be encoded: JSON lets lone surrogates through."""
    return str(text).encode(errors="replace").decode()


def _refusal(plain: Any) -> str:
    return plain if isinstance(plain, str) and plain in REFUSALS else ""


def cell_name(file: str) -> str:
    return file.removeprefix("<cell ").removesuffix(">")


class Session:
    """Steps remember what stopped them, so a later session on the same steps does not hang again."""

    def __init__(
        self, policy: Policy, contents: Files, steps: list[Step], cell_seconds: float, listen: bool = False
    ) -> None:
        """With `listen`, refusals are noticed even if the code catches them and says nothing."""
        self.policy, self.contents, self.steps = policy, contents, list(steps)
        self.cell_seconds, self.listen = cell_seconds, listen and policy.confinement != Confinement.OFF
        self.runs: dict[str, CellRun] = {}
        self.replacement: dict[str, Any] = {}
        self.refused = ""  # in the last call
        self._child: Child | None = None
        self._tested: list[str] = []  # functions whose test was passed since the last request
        self._hung: set[tuple[str, ...]] = set()
        self._done = self._stops = self._output = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._drop()

    def _drop(self) -> None:
        child, self._child, self._done, self._tested = self._child, None, 0, []
        if child:
            child.close()

    def written(self) -> Files:
        """End the child, and return the files that its cells added or changed."""
        child = self.run_cells()
        self._drop()
        return scratch.written(child.scratch, self.policy, self.contents)

    def _stopped(self) -> None:
        self._drop()
        self._stops += 1
        if self._stops > MOST_STOPS:
            raise GraderFault(f"the notebook hung or crashed more than {MOST_STOPS} times")

    def run_cells(self, place: int | None = None) -> Child:
        """Bring a child up to date with the first `place` steps, or with all."""
        while True:
            if self._child is None:
                self._child = Child(self.policy, self.contents)
                if self.listen:
                    self._child.ask("listen", self.cell_seconds)
            if self._done >= (len(self.steps) if place is None else place):
                return self._child
            step = self.steps[self._done]
            self._done += 1
            try:
                self._run(self._child, step)
            except (Stopped, codec.NotPlain) as error:
                stop = error if isinstance(error, Stopped) else Stopped("it sent nonsense")
                step.stopped = step.stopped or str(stop)
                step.dropped = stop.statement is None or step.role == Role.TEST or step.definitions_only
                step.skip.append(stop.statement or 0)
                step.timeouts += stop.slow
                step.out_of_room |= stop.out_of_room
                self._stopped()

    def _news(self, arguments: dict[str, Any]) -> dict[str, Any]:
        tested, self._tested = self._tested, []
        return arguments | {"tested": tested}

    def _run(self, child: Child, step: Step) -> None:
        run = CellRun()
        if step.dropped:
            pass
        elif step.tested:
            self._tested += step.tested
        else:
            sent = ("name", "source", "released", "role", "keep_going", "asked", "skip", "definitions_only")
            fields = {key: getattr(step, key) for key in sent}
            run = CellRun.from_plain(
                child.ask("cell", self.cell_seconds, not step.timeouts, **self._news(fields))
            )
            if child.watch.overran and step.role == Role.TEST and not run.error:
                run.error, run.refused = Raised("Stopped", child.watch.overran), Refused.TIME.value
        if step.stopped:
            run.error = Raised("Stopped", step.stopped)
        if step.out_of_room or (run.error and run.error.out_of_room):
            run.refused = Refused.ROOM.value  # nbgrader has no such limit
        if step.definitions_only:
            run.refused = Refused.MORE_STOPS.value
        if step.name not in self.runs:  # a replay may follow hidden inputs; the first run did not
            self._output += len(codec.encode(run.outputs)) if run.outputs else 0
            run.outputs = run.outputs if self._output < MOST_OUTPUT else []
            self.runs[step.name] = run

    def call(self, call: Call, seconds: float, place: int | None = None) -> Outcome:
        """Call a function once `place` steps have run, or all. A session cannot go back to an earlier one."""
        before, self.refused = self._child, ""
        child = self.run_cells(place)
        try:
            if child is not before and self.replacement:
                child.ask("replace", self.cell_seconds, **self.replacement)
            reply = child.ask(
                "call", seconds, tuple(call.functions) not in self._hung, **self._news({"call": vars(call)})
            )
            if not isinstance(reply, list) or len(reply) != 2 or not isinstance(reply[0], dict):
                raise codec.NotPlain("not a call's result")
            if child.watch.overran:
                self.refused = Refused.TIME.value
                return Outcome(Status.STOPPED, message=child.watch.overran)
            self.refused = _refusal(reply[1])
            return Outcome.from_plain(vars(Outcome(Status.RETURNED)) | {"status": ""} | reply[0])
        except (Stopped, codec.NotPlain) as stop:
            self._hung.add(tuple(call.functions))
            self._stopped()
            return Outcome(
                Status.STOPPED, message=str(stop) if isinstance(stop, Stopped) else "it sent nonsense"
            )
