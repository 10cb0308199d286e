"""Make small blind edits to the solutions, and list those that lose no points.

Whether a survivor changes behaviour at all is for a reader to say.
"""

import argparse
import ast
import copy
import random
import re
from collections.abc import Iterator

from autograder.authoring.plan import plan_of
from autograder.authoring.source import SourceNotebook, without_markers
from autograder.authoring.stage import staged
from autograder.authoring.trials import Expect, Trial, run_trial
from autograder.engine import pool
from autograder.model.course import Course
from autograder.model.plan import Plan
from chainrule import symbols

SWAPS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.FloorDiv: ast.Mult}
COMPARISONS = {
    ast.Lt: ast.Gt,
    ast.Gt: ast.Lt,
    ast.LtE: ast.Lt,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
}


def edit(node: ast.AST) -> ast.AST | None:
    """Swap an operator, an axis or a constant."""
    new = copy.deepcopy(node)
    if isinstance(new, ast.BinOp | ast.AugAssign) and type(new.op) in SWAPS:
        new.op = SWAPS[type(new.op)]()
    elif isinstance(new, ast.Compare) and type(new.ops[0]) in COMPARISONS:
        new.ops[0] = COMPARISONS[type(new.ops[0])]()
    elif isinstance(new, ast.UnaryOp) and isinstance(new.op, ast.USub):
        return new.operand
    elif isinstance(new, ast.Constant) and isinstance(new.value, bool):
        new.value = not new.value
    elif isinstance(new, ast.Constant) and isinstance(new.value, int | float):
        new.value = 0 if new.value == 1 else new.value + 1
    else:
        return None
    return new


def mutants(source: str) -> Iterator[tuple[str, str]]:
    """Yield each edited line and cell, for edits inside the solution blocks."""
    spans = [match.span() for match in re.finditer(r"(?s)BEGIN SOLUTION.*?END SOLUTION", source)]
    raw = source.encode()
    starts = [0, *(match.end() for match in re.finditer(b"\n", raw))]
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.expr | ast.AugAssign) and (new := edit(node)) and node.end_lineno:
            start, end = (
                starts[node.lineno - 1] + node.col_offset,
                starts[node.end_lineno - 1] + (node.end_col_offset or 0),
            )
            if any(first < len(raw[:start].decode()) < last for first, last in spans):
                text = f"({ast.unparse(new)})" if isinstance(new, ast.expr) else ast.unparse(new)
                edited = (raw[:start] + text.encode() + raw[end:]).decode()
                yield edited.split("\n")[node.lineno - 1].strip(), without_markers(edited)


def loses_points(plan: Plan, trial: Trial) -> tuple[Trial, bool]:
    problems = run_trial(plan, trial)[1]
    if any("loses points" not in problem for problem in problems):
        raise RuntimeError(problems)
    return trial, bool(problems)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", nargs="*")
    parser.add_argument("--notebook", help="only this one")
    parser.add_argument("--per-exercise", type=int, default=8, help="edits drawn at random (2 in Keras labs)")
    parser.add_argument("--draw", default="0", help="seeds the choice of edits")
    parser.add_argument("--jobs", type=int, default=0)
    options = parser.parse_args()
    course = Course.open()
    for assignment in options.assignments or course.assignments():
        paths = [path for path in course.notebooks(assignment) if options.notebook in (None, path.stem)]
        with staged(course, assignment, paths, jobs=options.jobs) as stage:
            plan = plan_of(course, stage.suite, course.policy(own_code=True))
        trials = []
        for source in map(SourceNotebook, paths):
            solution, marked = source.solution, {cell.grade_id: cell.source for cell in source.code}
            for name, exercise in next(
                n for n in stage.suite.notebooks if n.name == source.name
            ).exercises.items():
                own = [
                    key for key in solution if symbols.defined(solution[key]) & set(exercise.hidden.functions)
                ]
                edits = [(key, *mutant) for key in own for mutant in mutants(marked[key])]
                random.Random(f"{options.draw} {name}").shuffle(edits)
                for key, line, text in edits[
                    : 2 if source.libraries(["keras", "tensorflow"]) else options.per_exercise
                ]:
                    trials.append(
                        Trial(source.name, f"{name}: {line}", solution | {key: text}, Expect.FULL, name)
                    )
        if not trials:
            raise SystemExit(f"{assignment}: found nothing to edit.")
        results = list(pool.run(loses_points, plan, trials, len(trials), options.jobs, assignment))
        for label in sorted(f"{trial.notebook}: {trial.label}" for trial, lost in results if not lost):
            print("survives:", label)
        print(f"{assignment}: {sum(lost for _, lost in results)} of {len(results)} edits lose points")


if __name__ == "__main__":
    main()
