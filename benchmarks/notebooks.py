"""Time each notebook in a real kernel, and keep its plots. `chainrule verify` makes the same checks."""

import argparse
import base64
import re
import sys
import time
from pathlib import Path
from typing import Any

import nbformat

from autograder.authoring.run_notebooks import RunAll, runs_of
from autograder.authoring.source import source_notebooks
from autograder.authoring.stage import staged
from autograder.model.course import Course

USAGE = "import resource; print(*resource.getrusage(resource.RUSAGE_SELF)[:2], peak_kb)"
PEAK = "peak_kb = [line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line][0]"


def save(notebook: Any, folder: Path, name: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, folder / f"{name}.ipynb")
    for old in folder.glob(f"{name}-*.png"):
        old.unlink()
    texts = []
    for index, cell in enumerate(notebook.cells):
        for number, output in enumerate(cell.get("outputs", ())):
            if image := output.get("data", {}).get("image/png"):
                (folder / f"{name}-{index:03}-{number}.png").write_bytes(base64.b64decode(image))
            elif text := output.get("text") or output.get("data", {}).get("text/plain"):
                texts.append(
                    f"[{index}] " + "\n".join(line.rpartition("\r")[2] for line in text.rstrip().split("\n"))
                )
    (folder / f"{name}.txt").write_text("\n".join(texts))


def run(job: RunAll, options: argparse.Namespace) -> bool:
    job.notebook = notebook = nbformat.v4.rwbase.rejoin_lines(nbformat.from_dict(job.notebook))
    if options.cifar:
        text = "\n".join(cell.source for cell in notebook.cells)
        if "data.fashion_mnist()" not in text or not re.search("(?i)cifar-?10", text):  # it offers no swap
            return True
        notebook.cells = [cell for cell in notebook.cells if "claim" not in cell.metadata.get("tags", ())]
        for cell in notebook.cells:
            cell.source = cell.source.replace(
                "data.fashion_mnist()", f"data.cifar10({str(options.cifar.resolve())!r})"
            )
    notebook.cells.append(nbformat.v4.new_code_cell(f"{PEAK}\n{USAGE}"))
    start = time.perf_counter()
    notebook = job.execute({})
    seconds = time.perf_counter() - start
    user, system, peak = map(float, "".join(each.text for each in notebook.cells.pop().outputs).split())
    if options.save:
        save(notebook, options.save, job.name)
    found = [*job.problems(notebook), *job.warnings(notebook)]
    print(*found, sep="\n", end="\n" * bool(found))
    verdict = "FAILED" if found else "ok"
    print(f"{job.name}: {seconds:.0f} s, {user + system:.0f} s of CPU, {peak / 1024:.0f} MB, {verdict}")
    return not found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", nargs="*")
    parser.add_argument("--notebook", help="only this one")
    parser.add_argument(
        "--save", type=Path, help="a folder for the run notebooks, their text and their plots"
    )
    parser.add_argument("--blank", action="store_true", help="run the untouched release")
    parser.add_argument("--cifar", type=Path, help="run the image notebooks on this cifar-10-binary.tar.gz")
    parser.add_argument("--seed", default="", help="for the hidden cases, in place of the course's")
    options = parser.parse_args()
    course, passed = Course.open(), []
    for assignment in options.assignments or course.assignments():
        sources = [
            each for each in source_notebooks(course, assignment) if options.notebook in (None, each.name)
        ]
        with staged(course, assignment, [each.path for each in sources], options.seed) as stage:
            passed += [run(job, options) for job in runs_of(stage, sources) if job.blank == options.blank]
    print(f"notebooks: {sum(passed)} passed, {passed.count(False)} failed")
    sys.exit(not (passed and all(passed)))


if __name__ == "__main__":
    main()
