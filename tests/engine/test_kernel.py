"""In an ordinary nbgrader course, cells run as they do in a real kernel, and in the same surroundings."""

import dataclasses
import json
import os

import pytest
from nbformat import v3

from autograder.engine.grade_submission import grade_submission
from autograder.model.course import Course
from autograder.model.submission import Submission, read_folder
from tests.ordinary import tested as asserts
from tests.support import by_id, cell, notebook, plan_for, read, run, typed, write

EXTENSION = """
calls = []
def load_ipython_extension(shell):
    shell.events.register("pre_run_cell", lambda info: calls.append(info.raw_cell))
    shell.events.register("post_run_cell", lambda result: calls.append(result.result))
"""
DOUBLER = """import ast
class Doubler(ast.NodeTransformer):
    def visit_Constant(self, node):
        return ast.Constant(42) if node.value == 2021 else node
get_ipython().ast_transformers.append(Doubler())"""
FAKE = "import math\ndef fake(reply):\n    math.gamma = lambda *_: reply"


def given(name, source):
    return cell(source, grade_id=f"given_{name}")


def answer(name, source, before=""):
    return cell(
        f"{before}\n### BEGIN SOLUTION\n{source}\n### END SOLUTION".lstrip(), grade_id=name, solution=True
    )


# An instructor's cells, and a test of them that stock nbgrader passes.
IDIOMS = {
    "count": (
        ["first = get_ipython().execution_count"],
        "assert get_ipython().execution_count == first + 1 > 1",
    ),
    "history": (
        ["6 * 7", "%%capture told\n%history"],
        "n = len(In) - 3\nassert '6 * 7' in told.stdout and Out[n] == eval(f'_{n}') == eval(eval(f'_i{n}'))\n"
        "assert any('6 * ' + '7' in each[2] for each in get_ipython().history_manager.get_tail(9))",
    ),
    "hooks": (["%load_ext hooked", "5 + 6"], "import hooked\nassert hooked.calls[-3:-1] == ['5 + 6', 11]"),
    "autoreload": (
        ["%load_ext autoreload\n%autoreload 2", "%%writefile lib.py\nN = 1", "import lib"]
        + ["!echo 'N = 22' > lib.py; touch -d '1 hour' lib.py"],
        "%autoreload 0\nassert lib.N == 22",
    ),
    "transformer": ([DOUBLER, "year = 2021"], "get_ipython().ast_transformers.clear()\nassert year == 42"),
    "loop": (
        ["import asyncio\ntask = asyncio.create_task(asyncio.sleep(0.01, 'done'))", "said = await task"],
        "assert said == 'done' and asyncio.get_event_loop().is_running()",
    ),
    "future": (["from __future__ import annotations", "def f(x: unknown): ..."], "assert f.__annotations__"),
    "store": (["kept = 3\n%store kept\ndel kept\n%autosave 60", "%store -r kept"], "assert kept == 3"),
    "bash": (["%%bash --out heard\necho hi"], "assert heard == 'hi\\n'"),
    "executable": (
        ["import os\nsaid = !./tool.sh"],
        "assert said == ['tool'] and not os.access('hooked.py', os.X_OK)",
    ),
    "chmod": (
        [
            "%%writefile mine.sh\necho mine",
            "!chmod +x mine.sh\nimport shutil\nshutil.copy2('mine.sh', 'copy.sh')",
        ],
        "said = !./copy.sh\nassert said == ['mine']\n"
        "assert os.path.getmtime('copy.sh') == os.path.getmtime('mine.sh')",
    ),
    "readable": (["n = open('../../../data/n.txt').read()"], "assert n == '7'"),
    "helper_notebook": (["from loader import base"], "assert base == 1"),
    "earlier_files": ([], "assert open('made/model.txt').read() == 'trained' and os.path.isdir('empty')"),
    "spawn": (
        [
            "import multiprocessing as mp\nwith mp.get_context('spawn').Pool(1) as pool:\n"
            "    out = pool.map(abs, [-1])"
        ],
        "assert out == [1]",
    ),
    "shared": (
        [
            "from multiprocessing import shared_memory\n"
            "block = shared_memory.SharedMemory(create=True, size=1)\n"
            "value, queue, manager = mp.Value('i', 0), mp.Queue(), mp.Manager()\nitems = manager.list()\n"
            "def work():\n    with value.get_lock():\n        value.value += 1\n"
            "    queue.put(2); items.append(3); block.buf[0] = 4\n"
            "(worker := mp.Process(target=work)).start()\nworker.join()"
        ],
        "assert [value.value, queue.get(), *items, block.buf[0]] == [1, 2, 3, 4]\n"
        "block.unlink(); manager.shutdown()",
    ),
    "joblib": (
        [
            "from joblib import Parallel, delayed\n"
            "pids = Parallel(n_jobs=-1)(delayed(os.getpid)() for _ in range(9))"
        ],
        "assert len(pids) == 9 and os.getpid() not in pids",
    ),
    "patched_by_a_helper": (
        [given("fake", FAKE), answer("reply", "fake('yes')")],
        "assert math.gamma(1) == 'yes'",
    ),
    "patched_in_a_stub": (
        [answer("erf", "x = 1", "import math\nmath.erf = len")],
        "assert math.erf('ab') == 2",
    ),
    "helper_replaced": (
        [given("first", "def check_it():\n    return 1"), "def check_it():\n    return 2"],
        "assert check_it() == 2",
    ),
    "helper_to_be_written": (
        [given("model", "checkpoint = lambda: 0"), answer("checkpoint", "checkpoint = lambda: 5")],
        "assert checkpoint() == 5",
    ),
}
FIRST = [
    cell("base = 1"),
    answer(
        "train",
        "import os\nos.makedirs('made'); os.mkdir('empty')\nopen('made/model.txt', 'w').write('trained')",
    ),
    asserts("train", "assert base == 1", 1),
]
SECOND = [
    each
    for name, (cells, test) in IDIOMS.items()
    for each in (*(cell(one) if isinstance(one, str) else one for one in cells), asserts(name, test, 1))
]


def make_course(folder):
    write(folder / "nbgrader_config.py", "c = get_config()\nc.Chainrule.readable = ['data']")
    write(folder / "data/n.txt", "7")
    write(folder / "secret.txt", "the answers")
    write(folder / "source/hw/first.ipynb", notebook(FIRST))
    write(folder / "source/hw/second.ipynb", notebook(SECOND))
    write(folder / "source/hw/hooked.py", EXTENSION)
    write(folder / "source/hw/tool.sh", "echo tool").chmod(0o755)
    loader = "import json\nexec(''.join(json.load(open('first.ipynb'))['cells'][0]['source']))"
    write(folder / "source/hw/loader.py", loader)
    run(folder, "nbgrader", "generate_assignment", "hw")
    for name, cells in (("first", FIRST), ("second", SECOND)):
        nb = read(folder / f"release/hw/{name}.ipynb")
        for each in cells:
            if (info := each["metadata"].get("nbgrader", {})).get("solution"):
                by_id(nb, info["grade_id"])["source"] = typed(each["source"])
        write(folder / f"submitted/s/hw/{name}.ipynb", nb)
    return folder


@pytest.fixture(scope="module")
def hw(tmp_path_factory):
    course = Course.open(folder := make_course(tmp_path_factory.mktemp("kernel")))
    return (
        plan_for(course, "hw"),
        read_folder(folder / "submitted/s/hw", "s", []).files,
        folder,
    )


@pytest.fixture(scope="module")
def reports(hw):
    """Only the second notebook is graded, as after a change to its tests."""
    return grade_submission(hw[0], Submission("s", hw[1], ["second"])).reports["second"]


@pytest.mark.parametrize("idiom", IDIOMS)
def test_an_idiom_works(reports, idiom):
    assert reports[f"test_{idiom}"].text == "passes"


def first_with(hw, source):
    nb = json.loads(hw[1]["first.ipynb"])
    by_id(nb, "train")["source"] = source
    return nb


def grade_first(hw, nb):
    graded = grade_submission(hw[0], Submission("s", {"first.ipynb": json.dumps(nb).encode()}, ["first"]))
    return graded.results["first"], graded.notebooks["first"].decode()


def test_a_notebook_in_format_3_is_graded(hw):
    cells = [
        v3.new_code_cell(input=c["source"], metadata=c["metadata"]) for c in first_with(hw, "x = 1")["cells"]
    ]
    old = json.loads(v3.writes_json(v3.new_notebook(worksheets=[v3.new_worksheet(cells=cells)])))
    assert grade_first(hw, old)[0].scores == {"test_train": 1}
    assert "version 3" in grade_first(hw, {"worksheets": [3]})[0].problem


def test_a_students_transformer_cannot_disarm_a_test(hw):
    source = "base = 0\nget_ipython().input_transformers_post.append(lambda lines: ['pass'])"
    result = grade_first(hw, first_with(hw, source))[0]
    assert result.scores == {"test_train": 0} and not result.doubts


def test_a_refusal_in_an_earlier_cell_holds_the_test(hw):
    source = f"try:\n    open('{hw[2]}/base', 'w')\nexcept OSError:\n    base = 0"
    result = grade_first(hw, first_with(hw, source))[0]
    assert result.scores == {"test_train": 0} and "outside its folder" in result.held["test_train"]


def test_a_link_brings_nothing_from_outside_to_the_next_notebook(hw):
    secret = hw[2] / "secret.txt"
    mode = secret.stat().st_mode
    source = f"import os\nos.symlink({str(secret)!r}, 'link')\n!chmod 777 link; touch -d 2001-01-01 link"
    second = json.loads(hw[1]["second.ipynb"])
    second["cells"] = [cell("print('see', open('link').read())")]
    files = {"first.ipynb": first_with(hw, source), "second.ipynb": second}
    plan = hw[0]
    graded = grade_submission(
        plan, Submission("s", {name: json.dumps(nb).encode() for name, nb in files.items()})
    )
    assert b"the answers" not in graded.notebooks["second"]
    assert secret.stat().st_mode == mode and os.path.getmtime(secret) > 1.5e9


@pytest.mark.parametrize(
    ("body", "reason"),
    [("bytearray(10**10)", "more memory"), ("while time.process_time() < end: pass", "more time")]
    + [("while True: pass", None)],
)
def test_a_test_that_needs_a_little_more_than_the_limits_is_held(hw, body, reason):
    source = (
        "import time\nclass One:\n    def __eq__(self, other):\n        end = time.process_time() + 0.9\n"
    )
    nb = first_with(hw, f"{source}        {body}\n        return other == 1\nbase = One()")
    result = grade_first((dataclasses.replace(hw[0], cell_seconds=0.5),), nb)[0]
    assert result.scores == {"test_train": 0}
    assert reason in result.held["test_train"] if reason else not result.doubts
