"""What an author writes under `assignments/`. docs/exercises.md is the guide."""

import difflib
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np

Rng = np.random.Generator
Inputs = tuple[Any, ...]
Generator = Callable[..., Inputs]
FunctionName = Callable[..., Any] | str  # a public function, or "module:function"
BUG_LEFT_IN = "changed the code but left its bug in"


class Known(NamedTuple):
    """What a generator returns when the expected value is not the solution's output, as in a challenge."""

    inputs: Inputs
    want: Any


class Options(TypedDict, total=False):
    """How a case is run and judged. Set them on the exercise, or override them on one case."""

    probe: FunctionName
    judge: FunctionName
    returns: Sequence[str]
    tol: float
    dtype: str
    keeps_inputs: bool
    derivative: bool
    forbidden: Sequence[str]


def _checked(name: str, options: Options) -> Options:
    """A misspelt option would otherwise be ignored, and the exercise judged by the defaults."""
    for key in options.keys() - Options.__annotations__.keys():
        known = [*Options.__annotations__, "visible", "hidden", "draws", "hint", "loop_free", "seconds"]
        near = difflib.get_close_matches(key, known, 1, 0.5)
        advice = f"Did you mean {near[0]}=?" if near else f"There are: {', '.join(Options.__annotations__)}."
        raise TypeError(f"{name!r} has an option {key}=, which does not exist. {advice}")
    if options.get("dtype", "") not in ("", "kind", "exact"):
        raise TypeError(f'{name!r} has dtype={options["dtype"]!r}. It must be "kind" or "exact".')
    return options


@dataclass
class CaseSource:
    name: str
    generate: Generator
    visible: bool
    hidden: bool
    draws: int
    options: Options
    hint: str = ""


@dataclass
class Variant:
    """A known mistake or another correct solution: edits to the solution's text, or whole functions."""

    name: str
    edits: list[tuple[str, str]]
    code: str
    hint: str = ""


class Exercise:
    """A graded function. `loop_free` names sizes of the first case that Python may not loop over."""

    def __init__(
        self,
        name: str,
        *,
        functions: Sequence[str] = (),
        loop_free: Sequence[str] = (),
        seconds: float = 0,
        **options: Unpack[Options],
    ) -> None:
        self.name = name
        self.functions = list(functions or [name])
        self.loop_free = list(loop_free)
        self.seconds = seconds
        self.options = _checked(name, options)
        self.cases: list[CaseSource] = []
        self.mistakes: list[Variant] = []
        self.alternatives: list[Variant] = []
        self.starter: Variant | None = None
        self.memory_rule: tuple[int, dict[str, int]] | None = None

    def case(
        self,
        name: str,
        *,
        visible: bool = True,
        hidden: bool = True,
        draws: int = 1,
        hint: str = "",
        **options: Unpack[Options],
    ) -> Callable[[Generator], Generator]:
        """Register `generate(rng, **sizes)`. All of its hidden `draws` must pass for the case to.

        A `hint` makes the case a trap: it is shown when this case fails and those with no hint pass.
        """

        merged = self.options | _checked(name, options)

        def register(generate: Generator) -> Generator:
            self.cases.append(CaseSource(name, generate, visible, hidden, draws, merged, hint))
            return generate

        return register

    def memory(self, limit: int, **sizes: int) -> None:
        """Allow `limit` bytes at the peak, on the first case at these sizes."""
        self.memory_rule = (limit, sizes)

    def mistake(
        self,
        name: str,
        old: str = "",
        new: str = "",
        *,
        hint: str,
        also: Sequence[tuple[str, str]] = (),
        code: str = "",
    ) -> None:
        """`name` completes "31% of the class ...". `old` must occur once in the exercise's solution."""
        self.mistakes.append(_variant(name, old, new, also, code, hint))

    def starts_as(
        self, old: str = "", new: str = "", *, hint: str, also: Sequence[tuple[str, str]] = (), code: str = ""
    ) -> None:
        """Release the solution with this bug, and not as a stub. `hint` is for a repair that misses it."""
        self.starter = _variant("the starting code", old, new, also, code)
        # The `pass` makes it an attempt.
        self.mistakes.append(_variant(BUG_LEFT_IN, old, new, also, f"{self.starter.code}\npass", hint))

    def alternative(
        self, name: str, old: str = "", new: str = "", *, also: Sequence[tuple[str, str]] = (), code: str = ""
    ) -> None:
        """Another correct solution, which must get full marks."""
        self.alternatives.append(_variant(name, old, new, also, code))


class Pair(Exercise):
    """`<name>_forward` and `<name>_backward`. A case returns the forward inputs, then `dout`.

    Each case counts twice, once for each direction. `returns` names the gradients. A case with a probe
    of its own counts once, and that probe gets both functions.
    """

    def __init__(
        self, name: str, *, loop_free: Sequence[str] = (), seconds: float = 0, **options: Unpack[Options]
    ) -> None:
        functions = [f"{name}_forward", f"{name}_backward"]
        super().__init__(name, functions=functions, loop_free=loop_free, seconds=seconds, **options)


def _variant(
    name: str, old: str, new: str, also: Sequence[tuple[str, str]], code: str, hint: str = ""
) -> Variant:
    return Variant(name, [(old, new), *also] if old else list(also), textwrap.dedent(code).strip(), hint)
