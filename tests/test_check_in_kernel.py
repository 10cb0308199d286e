"""`check` as a student meets it, in one real kernel."""

import json
import shutil
import threading

import pytest
from jupyter_client.manager import start_new_kernel

from autograder.engine.scoring.holds import PASS
from chainrule import cases
from tests.support import by_id, read, write

FLATTEN = "def flatten(images):\n    return images.reshape(len(images), -1)"
RIGHT = f"{FLATTEN}.astype(float)"


class Notebook:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client

    def __call__(self, code, answers=()):
        """Run a cell, and return its text. Its HTML and its status are kept."""
        texts, self.html, answers = [], "", iter(answers)

        def take(message):
            content, data = message["content"], message["content"].get("data", {})
            texts.extend([content.get("text", ""), data.get("text/plain", ""), *content.get("traceback", ())])
            self.html += data.get("text/html", "")

        reply = self.client.execute_interactive(
            code,
            output_hook=take,
            stdin_hook=lambda _: self.client.input(next(answers)),
            allow_stdin=True,
            timeout=120,
        )
        self.status = reply["content"]["status"]
        return "".join(texts)


@pytest.fixture(scope="module")
def folder(built_course, tmp_path_factory):
    folder = shutil.copytree(built_course / "release/a1_knn", tmp_path_factory.mktemp("kernel") / "a1")
    recordings = cases.loads((folder / "checks/knn.bin").read_bytes())
    next(each for each in recordings if each.name == "accuracy").seconds = 0.5
    write(folder / "checks/knn.bin", cases.dumps(recordings))
    return folder


@pytest.fixture(scope="module")
def kernel(folder):
    manager, client = start_new_kernel(cwd=str(folder))
    yield Notebook(manager, client)
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture
def cell(kernel):
    kernel("%reset -f\nimport numpy as np\nfrom chainrule import Checker\ncheck = Checker('knn')")
    return kernel


def test_a_verdict_is_html_and_text_and_a_students_words_stay_text(cell):
    assert PASS.findall(cell(f"{RIGHT}\ncheck(flatten)")) == ["flatten"] and "<b>flatten</b>" in cell.html
    text = cell("def flatten(images):\n    raise ValueError('<img src=x>')\ncheck(flatten)")
    assert "<img src=x>" in text and "&lt;img src=x&gt;" in cell.html and "<img" not in cell.html
    assert "<img src=x>" in cell("check.plain = True\ncheck(flatten)") and not cell.html


def test_the_line_to_try_changes_no_variable_and_shows_function_arguments(cell):
    text = cell(
        "X_train = 'mine'\ndef predict(X_train, y_train, X, k, distance):\n    return y_train\ncheck(predict)"
    )
    names = cell("%who_ls")
    shown = cell(text.partition("To try it:")[2].splitlines()[0].strip())
    assert all(
        part in shown for part in ("distance = the function", "X_train = array", ".result", ".expected")
    )
    assert cell("%who_ls") == names and cell("X_train") == "'mine'"


def test_debug_works_after_the_line_to_try(cell):
    text = cell("def flatten(images):\n    secret = 6 * 7\n    return images[99]\ncheck(flatten)")
    trace = cell(text.partition("To try it:")[2].splitlines()[0].strip())
    assert "IndexError" in trace and "rerun.py" not in trace and "checker.py" not in trace
    assert "84" in cell("%debug", answers=["p 2 * secret", "q"])


def test_an_endless_loop_is_stopped_at_its_line(cell):
    code = "def accuracy(a, b):\n    i = 0\n    while i < len(a):\n        print(a[i])\ncheck(accuracy)"
    text = cell(code)
    assert "stopped after 0.5 seconds\n    at line 3: while i < len(a):" in text and len(text) < 12_000
    assert cell.status == "ok" and cell("1 + 1") == "2"


def test_interrupt_names_the_line_and_none_of_ours(cell, folder):
    def interrupt():
        while not (folder / "started").exists():
            threading.Event().wait(0.01)
        cell.manager.interrupt_kernel()

    threading.Thread(target=interrupt, daemon=True).start()
    loop = "    while True:\n        open('started', 'w').close(); time.sleep(0.05)"
    assert (
        cell(f"import time\ndef flatten(images):\n{loop}\ncheck(flatten)")
        == "Interrupted at line 3: while True:"
    )


def test_a_skipped_cell_hides_no_real_error(cell):
    cell("def flatten(images):\n    raise NotImplementedError()")
    assert cell("counts = flatten(0)").startswith("Skipped: flatten is not attempted")
    assert cell("counts").startswith("Skipped: flatten is not attempted") and cell.status == "ok"
    assert "NameError" in cell("def accuracy(a, b):\n    return counts\naccuracy(0, 0)")
    cell(RIGHT)
    text = cell("counts")
    assert "NameError" in text and "A cell that sets `counts` was skipped" in text and cell.status == "error"


def test_a_skipped_cell_closes_its_progress_bars(cell):
    cell("from tqdm import tqdm\ndef flatten(images):\n    raise NotImplementedError()")
    assert "Skipped" in cell(
        "bar = tqdm(range(9))\nfor i in bar:\n    for j in tqdm(range(9)):\n        flatten(0)"
    )
    assert cell("len(tqdm._instances)") == "0"


def test_without_tensorflow_run_all_goes_on_with_no_traceback(cell):
    cell("import sys\nsys.modules['keras'] = None\ndel check")
    text = cell("from chainrule.quiet import keras\ncheck = Checker('knn')")
    assert "%pip install tensorflow" in text and "Traceback" not in text and cell.status == "ok"
    for code in ("def build() -> keras.Model: ...", "check(build)"):
        assert cell(code).startswith("Skipped: TensorFlow is not available") and cell.status == "ok"


def test_a_download_warns_of_no_missing_widgets(cell):
    """START-HERE.txt installs JupyterLab, which comes without them."""
    assert cell("import sys\nsys.modules['ipywidgets'] = None\n'tqdm.auto' in sys.modules") == "False"
    assert cell("from chainrule.data import storage\nfolder = storage.cache_folder()") == ""


def test_a_failing_helper_is_pointed_out(cell):
    cell("def nearest(dists, k):\n    return dists.argsort()[:, -k:]")
    text = cell("def predict(X_train, y, X, k, d):\n    return y[nearest(d(X, X_train), k)]\ncheck(predict)")
    assert "It calls nearest, which fails its own check" in text


def test_the_summary_lists_written_questions(cell, folder):
    assert "why_test_once" in cell("check.summary()")
    by_id(work := read(folder / "knn.ipynb"), "why_test_once")["source"] = "It would be too high."
    (folder / "mine.ipynb").write_text(json.dumps(work))
    rows = {
        row.partition(" ")[0]: row
        for row in cell("%env JPY_SESSION_NAME=a1/mine.ipynb\ncheck.summary()").splitlines()
    }
    assert rows["why_test_once"].endswith("answered, for a TA to mark")
    assert rows["cost_of_knn"].endswith("not answered when last saved")
