"""What students get works with nothing else, and holds nothing that it should not."""

import io
import json
import re
import shutil
import tomllib
import zipfile

import numpy as np
import pytest
from packaging.requirements import Requirement

from autograder.handout.bundle import bundle
from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.suite import read_suite, suite_path
from chainrule import cases, codec, libraries
from tests.handout.environments import kit_requirements, make_environment
from tests.installed import install
from tests.support import ROOT, by_id, read, run, solved, write

# Runs a notebook's cells but for the experiments.
RUN_CELLS = """
import importlib.util, json, pathlib, sys
for cell in json.loads(pathlib.Path(sys.argv[1]).read_bytes())["cells"]:
    if cell["cell_type"] == "code" and "experiment" not in cell["metadata"].get("tags", ()):
        exec("".join(cell["source"]))
check.summary()
from chainrule import data
from chainrule.data import text
print("data:", data.fashion_mnist().X_train.shape, len(text.novel("alice")) > 0, data.__file__)
print("present:", list(filter(importlib.util.find_spec, ["nbgrader", "autograder", "tensorflow", "scipy"])))
"""
# Without the modules that Windows lacks, and with no file opened in the locale's encoding.
NOT_LINUX = """
import sys, warnings
warnings.filterwarnings("error", category=EncodingWarning, module="chainrule")
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
"""
STRICT = ("-X", "warn_default_encoding")
ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
COLAB = """
import os, shutil, sys, types
uploads = sys.argv[2:]
def upload():
    return {os.path.basename(shutil.copy(uploads.pop(0), ".")): b""}
sys.modules["google.colab"] = types.SimpleNamespace(files=types.SimpleNamespace(upload=upload))
"""


def unpacked(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def bundled(built_course, tmp_path_factory):
    course = shutil.copytree(built_course, tmp_path_factory.mktemp("bundled") / "course")
    write(course / "release/a1_knn/.ipynb_checkpoints/knn-checkpoint.ipynb", solved(course))
    run(course, "chainrule", "bundle")
    return course


def test_the_zip_alone_leads_to_passing_checks(bundled, tmp_path):
    zipfile.ZipFile(bundled / "bundles/a1_knn.zip").extractall(tmp_path / "Zoë's work")
    folder = tmp_path / "Zoë's work/a1_knn"
    (named,) = set(re.findall(r"pip install jupyterlab (\S+)", (folder / "START-HERE.txt").read_text()))
    python = make_environment(tmp_path / "env", folder / named)
    write(folder / "knn.ipynb", solved(bundled))
    said = run(folder, python, *STRICT, "-c", NOT_LINUX + RUN_CELLS, "knn.ipynb", env=ASCII)
    assert "14 of 14 exercises pass" in said and "present: []" in said
    assert f"data: (10000, 28, 28, 1) True {tmp_path / 'env'}" in said


def test_the_first_cell_sets_up_on_a_stand_in_for_colab(bundled, kit, tmp_path):
    python = make_environment(tmp_path / "env", None, ["pip", *kit_requirements(kit)])
    work, archive = write(tmp_path / "knn.ipynb", solved(bundled)), bundled / "bundles/a1_knn.zip"
    (content := tmp_path / "content").mkdir()
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_COMPILE": "0"}
    script = "import sys\nsys.excepthook = lambda kind, error, trace: print(error)\n" + COLAB + RUN_CELLS
    assert "not the assignment's zip" in run(content, python, "-c", script, work, work, ok=False)
    said = run(content, python, "-c", script, work, archive, env=offline)
    assert "Ready: a1_knn" in said and "14 of 14 exercises pass" in said
    restarted = run(content, python, "-c", script, work, env=offline)
    assert "Choose" not in restarted and "14 of 14 exercises pass" in restarted


def test_elsewhere_the_first_cell_does_nothing(built_course, capsys):
    first, names = read(built_course / "release/a1_knn/knn.ipynb")["cells"][0], {}
    exec(first["source"], names)
    assert first["metadata"]["nbgrader"]["locked"] and capsys.readouterr() == ("", "")
    assert [name for name in names if name[0] != "_"] == ["sys"]


def test_the_zip_holds_no_secret(bundled, kit):
    contents = unpacked((bundled / "bundles/a1_knn.zip").read_bytes())
    assert sorted(contents) == [
        f"a1_knn/{name}" for name in ("START-HERE.txt", kit.name, "checks/knn.bin", "knn.ipynb")
    ]
    everything = contents | unpacked(contents[f"a1_knn/{kit.name}"])
    secrets = [(bundled / ".chainrule/seed").read_bytes(), b"hidden_score", b"BEGIN SOLUTION"]
    secrets += files.read_tree(bundled / "datasets/staff").values()
    assert not [name for name, raw in everything.items() for secret in secrets if secret in raw]
    shipped = {each.name: each for each in cases.loads(contents["a1_knn/checks/knn.bin"])}
    for exercise in read_suite(suite_path(bundled, "a1_knn")).notebooks[0].exercises.values():
        hidden = {case.call.inputs for case in exercise.hidden.cases}
        assert hidden - {case.call.inputs for case in shipped.pop(exercise.hidden.name).cases}
    assert not shipped


def test_the_kit_holds_the_public_data_and_no_assignments_solution(kit):
    contents = unpacked(kit.read_bytes())
    assert {name.split("/")[0].split("-")[0] for name in contents} == {"chainrule", "chainrule_kit"}
    data = {name[21:]: raw for name, raw in contents.items() if name.startswith("chainrule/data/files/")}
    assert data == files.read_tree(ROOT / "datasets/public") and "licences/fashion-mnist.txt" in data
    assert b"MIT License" in next(raw for name, raw in contents.items() if name.endswith("/LICENSE"))
    code = "".join(b"".join(raw for name, raw in contents.items() if name.endswith(".py")).decode().split())
    solutions = [
        "".join(block.split())
        for path in ROOT.glob("source/*/*.ipynb")
        for each in read(path)["cells"]
        for block in re.findall(r"(?s)BEGIN SOLUTION(.*?)#* END SOLUTION", each["source"])
    ]
    assert len(solutions) > 100 and not [text for text in solutions if len(text) >= 40 and text in code]


@pytest.mark.parametrize("system, machine, build", [
    ("linux", "x86_64", "tensorflow-cpu"), ("linux", "aarch64", "tensorflow"),
    ("darwin", "arm64", "tensorflow"), ("win32", "AMD64", "tensorflow"),
    ("darwin", "x86_64", None), ("win32", "ARM64", None),
])  # fmt: skip
def test_tensorflow_is_asked_for_only_where_it_has_a_wheel(bundled, system, machine, build):
    staff = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    kit = kit_requirements(next(bundled.glob("bundles/*.whl")))

    def needed(lines, extra):
        where = {
            "sys_platform": system,
            "platform_machine": machine,
            "python_version": "3.12",
            "extra": extra,
        }
        return {
            each.name for each in map(Requirement, lines) if not each.marker or each.marker.evaluate(where)
        }

    for names in (needed(staff, ""), needed(kit, "keras")):
        assert {name for name in names if "tensorflow" in name} == ({build} if build else set())
    assert {"numpy", "matplotlib"} <= needed(kit, "") == set(libraries.NEEDS)


def test_an_installed_staff_wheel_makes_the_same_files(bundled, tmp_path):
    scripts = install(tmp_path / "env")
    run(tmp_path, scripts / "chainrule", "init", "new")
    assert (tmp_path / "new/source/header.ipynb").read_bytes() == (ROOT / "source/header.ipynb").read_bytes()
    course = shutil.copytree(bundled, tmp_path / "course", ignore=shutil.ignore_patterns("bundles"))
    run(course, scripts / "chainrule", "bundle", "a1_knn")
    assert files.read_tree(course / "bundles") == files.read_tree(bundled / "bundles")
    run(course, scripts / "chainrule", "gradescope", "a1_knn")
    names = zipfile.ZipFile(course / "gradescope/a1_knn-autograder.zip").namelist()
    assert "setup.sh" in names and not [name for name in names if "_course" in name]


@pytest.mark.parametrize("grade_id, change", [
    ("accuracy", {"source": "def accuracy(a, b):\n    return np.mean(a == b)"}),
    ("test_accuracy", {"outputs": [{"output_type": "stream", "name": "stdout", "text": "passes"}]}),
])  # fmt: skip
def test_a_release_that_was_worked_in_is_refused(course, grade_id, change):
    work = read(path := course / "release/a1_knn/knn.ipynb")
    by_id(work, grade_id).update(change)
    write(path, work)
    with pytest.raises(Refusal, match="knn.ipynb has been worked in.*chainrule build a1_knn"):
        bundle(Course.open(course), "a1_knn")
    assert not (course / "bundles").exists()


@pytest.mark.parametrize("dtype", "?bhilqpBHILQPefdFD")
def test_every_c_type_is_sent_by_its_size(dtype):
    """A C long has 32 bits on Windows, and 64 elsewhere."""
    array = np.arange(3).astype(dtype)
    message = codec.encode(array)
    assert re.fullmatch(r"[<|][biufc]\d+", json.loads(message[4 : -array.nbytes])[1])
    assert (back := codec.decode(message)).dtype == array.dtype and (back == array).all()
