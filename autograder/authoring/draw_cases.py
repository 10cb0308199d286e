"""Draw an exercise's cases from a seed. They get their expected values in record.py."""

import inspect
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from autograder.authoring.source import SourceNotebook
from autograder.exercise import CaseSource, Exercise, FunctionName, Known, Pair
from autograder.model import files
from chainrule import codec
from chainrule.cases import Call, Case
from chainrule.probes import backward_pass, forward_pass

PUBLIC_SEED = "public"
DERIVATIVE = re.compile(r"grad(s|ients?)?\b|backward|derivative|jacobian|\bd([A-Za-z]\d?|[A-Z]\w+|scores)\b")
GROWTH = 32  # a loop over an axis runs this many more times at the larger size


def _named(function: FunctionName) -> str:
    name = function if isinstance(function, str) else f"{function.__module__}:{function.__qualname__}"
    if name.startswith("assignments."):
        raise ValueError(
            f"{name} is a probe or judge, which students' `check` must import too. Put it in a module beside "
            'the notebook, and name it as "module:function"'
        )
    return name


class CaseDrawer:
    def __init__(self, notebook: SourceNotebook, exercise: Exercise, seed: str, forbidden: list[str]) -> None:
        self.notebook, self.exercise, self.seed = notebook, exercise, seed
        # A notebook that itself uses one of the course's forbidden libraries is about libraries.
        usual = [] if notebook.libraries(forbidden) else forbidden
        self.forbidden = list(exercise.options.get("forbidden", usual))
        self.starter = notebook.edited(exercise, exercise.starter) if exercise.starter else {}

    def _inputs(self, source: CaseSource, draw: int = 0, **sizes: int) -> Any:
        key = files.digest(self.seed, self.exercise.name, source.name, draw)
        drawn = source.generate(np.random.default_rng(int(key, 16)), **sizes)
        if not isinstance(drawn, tuple):
            raise TypeError(f"the case {source.name!r} must return a tuple of arguments")
        return drawn

    def _call(self, inputs: Any, probe: FunctionName, **more: Any) -> Call:
        encoded = codec.encode(inputs)
        return Call(
            self.exercise.functions,
            encoded,
            _named(probe),
            forbidden=self.forbidden,
            starter=self.starter,
            **more,
        )

    def _parameters(self, probe: FunctionName, count: int) -> list[str]:
        arguments = self.notebook.arguments(self.exercise.functions[0])
        if probe is backward_pass:
            arguments = [*arguments[: count - 1], "dout"]
        elif callable(probe):
            own = inspect.getfullargspec(probe).args[len(self.exercise.functions) :]
            arguments = own if len(own) >= count else arguments
        return arguments[:count] if len(arguments) >= count else ["inputs"]

    def _derives(self, returns: Sequence[str]) -> bool:
        """Whether the names of the exercise and its results say that a derivative is asked for."""
        names = " ".join([*self.exercise.functions, *returns])
        return bool(DERIVATIVE.search(names)) and not re.search("numeric|finite", names)

    def _cases(self, source: CaseSource, draw: int) -> Iterator[Case]:
        drawn, options = self._inputs(source, draw), source.options
        inputs, want = drawn if isinstance(drawn, Known) else (drawn, None)
        ways: list[tuple[str, Any, FunctionName, Any]]
        ways = [(source.name, inputs, options.get("probe", ""), options.get("returns", ()))]
        if isinstance(self.exercise, Pair) and "probe" not in options:
            ways = [
                (f"forward, {source.name}", inputs[:-1], forward_pass, ["out"]),
                (f"backward, {source.name}", inputs, backward_pass, options.get("returns", ())),
            ]
        for name, arguments, probe, returns in ways:
            derivative = probe is not forward_pass and options.get("derivative", self._derives(returns))
            keeps_inputs = options.get("keeps_inputs", False)
            call = self._call(arguments, probe, keeps_inputs=keeps_inputs, derivative=derivative)
            parameters, judge = self._parameters(probe, len(arguments)), _named(options.get("judge", ""))
            yield Case(
                name,
                call,
                parameters,
                list(returns),
                want,
                judge,
                options.get("tol", 0.0),
                options.get("dtype", ""),
                hint=source.hint,
            )

    def _rules(self) -> Iterator[Case]:
        first = self.exercise.cases[0]
        probe = first.options.get("probe", backward_pass if isinstance(self.exercise, Pair) else "")
        if axes := self.exercise.loop_free:
            sizes = inspect.signature(first.generate).parameters
            grown = {axis: self._inputs(first, **{axis: sizes[axis].default + GROWTH}) for axis in axes}
            call = self._call({"": self._inputs(first)} | grown, probe, meter="loops")
            yield Case(f"no loop over {', '.join(axes)}", call, want=dict.fromkeys(axes, GROWTH // 2))
        if self.exercise.memory_rule:
            limit, large = self.exercise.memory_rule
            yield Case(
                "bounded memory", self._call(self._inputs(first, **large), probe, meter="memory"), want=limit
            )

    def cases(self) -> list[Case]:
        hidden = self.seed != PUBLIC_SEED
        sources = [source for source in self.exercise.cases if (source.hidden if hidden else source.visible)]
        if not sources or len({source.name for source in sources}) < len(sources):
            raise ValueError(
                f"it needs a {'hidden' if hidden else 'visible'} case, and a name of its own for each"
            )
        draws = [(source, draw) for source in sources for draw in range(source.draws if hidden else 1)]
        return [*(case for each in draws for case in self._cases(*each)), *self._rules()]
