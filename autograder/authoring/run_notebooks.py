"""Run notebooks from top to bottom in a real kernel, as a student's Run All does."""

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError
from traitlets.config import Config

from autograder.authoring.source import SourceNotebook
from autograder.authoring.stage import Staged
from autograder.engine.in_kernel import SUITE_VARIABLE
from autograder.engine.repair.sanitize import ANSI
from autograder.model.cells import Cell, Json, Role, parse_cells, read_json
from autograder.model.suite import save_suite

CELL_SECONDS = 1800
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


@dataclass
class RunAll:
    name: str
    notebook: Json
    folder: Path
    suite: Path
    blank: bool  # it is the untouched release, and not the source

    def execute(self, environment: dict[str, str]) -> Any:
        """Return the notebook with its outputs."""
        notebook = nbformat.v4.rwbase.rejoin_lines(nbformat.from_dict(self.notebook))
        resources = {"metadata": {"path": str(self.folder)}}
        client = NotebookClient(notebook, timeout=CELL_SECONDS, allow_errors=True, resources=resources)
        client.kernel_name = "python3"  # this environment's, as in grading
        client.extra_arguments = ["--log-level=ERROR", "--HistoryManager.enabled=False"]
        client.skip_cells_with_tag = ""  # a release tags its experiments, for Validate
        with tempfile.TemporaryDirectory() as folder:
            if os.name == "posix":  # two kernels that start at once can pick the same TCP port
                client.config = Config(KernelManager={"transport": "ipc", "ip": f"{folder}/kernel"})
            return client.execute(env=os.environ | environment | {SUITE_VARIABLE: str(self.suite)})

    def problems(self, executed: Any) -> Iterator[str]:
        for where, cell, outputs in self._cells(executed):
            # An ordinary test is meant to raise on a blank.
            for output in (
                outputs if not (self.blank and cell.role == Role.TEST and not cell.exercise) else ()
            ):
                if output.output_type == "error":
                    yield f"{where} raises:\n" + ANSI.sub("", "\n".join(output.traceback))[-1500:]
            text = "\n".join(
                each.get("text") or each.get("data", {}).get("text/plain", "") for each in outputs
            )
            # What the student reads: `check`, and in the source the hidden cases too.
            expected = "not attempted" if self.blank else r"all \d+ cases pass|passes"
            if cell.exercise and len(re.findall(rf"(?m)^[\w ]+: (?:{expected})$", text)) != (
                1 if self.blank else 2
            ):
                yield f"{where} says: {text[:800]}"

    def warnings(self, executed: Any) -> Iterator[str]:
        for where, _, outputs in self._cells(executed):
            for output in outputs:
                if output.get("name") == "stderr":
                    yield f"{where} writes to stderr: {output.text[:500]}"
                elif not self.blank and (skipped := re.search(r"(?m)^Skipped: .*", output.get("text", ""))):
                    yield f"{where} did not run. {skipped[0]}"

    def _cells(self, executed: Any) -> Iterator[tuple[str, Cell, list[Any]]]:
        for number, (cell, raw) in enumerate(zip(parse_cells(executed), executed.cells, strict=True), 1):
            which, first = (
                "untouched release" if self.blank else "source",
                cell.source.partition("\n")[0][:50],
            )
            yield f"{self.name}: in the {which}, cell {number} (`{first}`)", cell, raw.get("outputs", [])


def runs_of(stage: Staged, sources: list[SourceNotebook]) -> list[RunAll]:
    """Each source, and then each release that has exercises. They last as long as the stage."""
    save_suite(suite := stage.folder.with_name(".suite.bin"), stage.suite)
    runs = [RunAll(each.name, each.json, each.path.parent, suite, False) for each in sources]
    return runs + [
        RunAll(each.name, read_json(stage.folder / each.path.name), stage.folder, suite, True)
        for each in sources
        if each.tests
    ]


def run_all(environment: dict[str, str], run: RunAll) -> tuple[list[str], list[str]]:
    """Return problems and warnings."""
    try:
        executed = run.execute(environment)
    except (DeadKernelError, TimeoutError) as error:
        return [f"{run.name} does not run to its end: {error}"], []
    return list(run.problems(executed)), list(run.warnings(executed))
