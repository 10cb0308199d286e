"""Whether the release that was built is still what the source gives."""

from collections.abc import Iterator
from pathlib import Path

from autograder.model.cells import read_notebook
from autograder.model.plan import CHECKS
from autograder.model.suite import Suite
from chainrule import cases, codec
from chainrule.compare import difference
from chainrule.findings import differs

LAST_BITS = 1e-5  # another machine may draw slightly other floats


def same_draw(old: cases.Case, new: cases.Case) -> bool:
    """Whether two cases have the same inputs and options."""

    def settings(case: cases.Case) -> list[object]:
        call = {key: value for key, value in vars(case.call).items() if key not in ("inputs", "derivative")}
        return [case.name, case.returns, case.judge, case.tol, case.dtype, case.hint, call]

    def drawn(case: cases.Case) -> object:
        inputs = codec.decode(case.call.inputs)
        return (
            [each for each in inputs if not hasattr(each, "bit_generator")] if not case.call.meter else None
        )

    return settings(old) == settings(new) and not difference(drawn(old), drawn(new), tol=LAST_BITS)


def _same_case(old: cases.Case, new: cases.Case) -> bool:
    return same_draw(old, new) and bool(new.judge or not differs(new, old.want, new.want))


def stale_parts(release: Path, suite: Suite) -> Iterator[str]:
    """Name each notebook whose cells differ, and each exercise whose visible cases or hints do."""
    for notebook in suite.notebooks:
        path, checks = release / f"{notebook.name}.ipynb", release / CHECKS / f"{notebook.name}.bin"
        texts = [cell.source for cell in read_notebook(path)[0]] if path.exists() else []
        if texts != [cell.released for cell in notebook.cells]:
            yield path.name
        built = {each.name: each for each in cases.loads(checks.read_bytes())} if checks.exists() else {}
        for name, exercise in notebook.exercises.items():
            old, new = built.get(name), exercise.visible
            if new and not (
                old
                and (old.points, old.hints, len(old.cases)) == (new.points, new.hints, len(new.cases))
                and all(map(_same_case, old.cases, new.cases))
            ):
                yield name
