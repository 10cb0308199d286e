"""Run notebooks top to bottom in a real kernel. Fail on an error, a failed check or claim, or any stderr."""

import argparse
import base64
import os
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from autograder.authoring.stage import staged
from autograder.engine.in_kernel import SUITE_VARIABLE
from autograder.engine.repair.sanitize import ANSI
from autograder.model.course import Course
from autograder.model.suite import save_suite

USAGE = "import resource; print(*resource.getrusage(resource.RUSAGE_SELF)[:2], peak_kb)"
PEAK = "peak_kb = [line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line][0]"


def problems(notebook: Any, blank: bool) -> Iterator[str]:
    for index, cell in enumerate(notebook.cells):
        where = f"cell {index} ({cell.source.partition(chr(10))[0][:50]})"
        for output in cell.get("outputs", ()):
            if output.output_type == "error":
                yield f"{where}: " + ANSI.sub("", "\n".join(output.traceback))[-1500:]
            elif output.get("name") == "stderr":
                yield f"{where} wrote to stderr: {output.text[:500]}"
            elif not blank and (skipped := re.search(r"(?m)^Skipped: .*", output.get("text", ""))):
                yield f"{where}: {skipped[0]}"
        if cell.cell_type == "code" and cell.metadata.get("nbgrader", {}).get("grade"):
            text = "\n".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in cell.outputs)
            expected = r"not attempted" if blank else r"all \d+ cases pass|passes"
            if len(re.findall(rf"(?m)^[\w ]+: (?:{expected})$", text)) != (1 if blank else 2):
                yield f"{where}: {text[:800]}"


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


def run(path: Path, options: argparse.Namespace) -> bool:
    notebook = nbformat.read(path, 4)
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
    resources = {"metadata": {"path": str(path.parent)}}
    client = NotebookClient(notebook, timeout=1800, allow_errors=True, resources=resources)
    client.extra_arguments = ["--log-level=ERROR", "--HistoryManager.enabled=False"]
    client.skip_cells_with_tag = ""  # a release tags its experiments, for Validate
    client.execute()
    seconds = time.perf_counter() - start
    user, system, peak = map(float, "".join(each.text for each in notebook.cells.pop().outputs).split())
    if options.save:
        save(notebook, options.save, path.stem)
    found = list(problems(notebook, options.blank))
    print(*found, sep="\n", end="\n" * bool(found))
    verdict = "FAILED" if found else "ok"
    print(f"{path.stem}: {seconds:.0f} s, {user + system:.0f} s of CPU, {peak / 1024:.0f} MB, {verdict}")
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
        paths = [path for path in course.notebooks(assignment) if options.notebook in (None, path.stem)]
        with staged(course, assignment, paths, options.seed) as stage:
            save_suite(suite := stage.folder.with_name("suite.bin"), stage.suite)
            os.environ[SUITE_VARIABLE] = str(suite)
            passed += [run(stage.folder / path.name if options.blank else path, options) for path in paths]
    print(f"notebooks: {sum(passed)} passed, {passed.count(False)} failed")
    sys.exit(not (passed and all(passed)))


if __name__ == "__main__":
    main()
