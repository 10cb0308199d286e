"""Right answers to a1_knn, written apart from our solutions and with students' habits. None loses a point."""

import json

import pytest

from autograder.engine.grade_submission import grade_submission
from autograder.model.course import Course
from autograder.model.submission import Submission
from tests.engine.notebooks import at_the_end, below, in_the_experiment_below, put
from tests.support import by_id, plan_for, solved

HABITS = {}
DISTANCES = """def l2_distances(A, B):
    A, B = np.float64(A), np.float64(B)
    gram = A.dot(B.T)
    return np.abs(np.add.outer(np.square(A).sum(1), np.square(B).sum(1)) - gram - gram) ** 0.5
"""
WRONG_DISTANCES = DISTANCES.replace("- gram - gram", "- gram")
ACCURACY = "def accuracy(y_true, y_pred):\n    return np.count_nonzero(y_true == y_pred) / y_true.size\n"
WRONG_ACCURACY = ACCURACY.replace("==", "!=")
ONE_FOLD = """def one_fold(job):
    X, y, ks, (train, val), distance = job
    voters = y[train][np.argsort(distance(X[val], X[train]), kind="stable")]
    return [(majority_vote(voters[:, :k]) == y[val]).mean() for k in ks]
def cross_validate(X, y, ks, folds, distance):
    global JOBS
    JOBS = [(X, y, ks, fold, distance) for fold in folds]
    numbers = range(len(folds))
    {}
    return np.transpose(columns)
def job(number):
    return one_fold(JOBS[number])
"""


def habit(function):
    HABITS[function.__name__] = function
    return function


def with_pool(imports, line):
    return lambda nb: put(nb, "cross_validate", f"{imports}\n{ONE_FOLD.format(line)}")


def last_cell(source):
    return lambda nb: at_the_end(nb, source)


HABITS |= {
    "thread_pool": with_pool(
        "from multiprocessing.pool import ThreadPool", "columns = ThreadPool().map(job, numbers)"
    ),
    "process_pool": with_pool(
        "import multiprocessing as mp", "with mp.Pool() as p: columns = p.map(job, numbers)"
    ),
    "process_executor": with_pool(
        "from concurrent.futures import ProcessPoolExecutor as Pool",
        "with Pool() as p: columns = list(p.map(job, numbers))",
    ),
    "joblib": with_pool(
        "from joblib import Parallel, delayed", "columns = Parallel(2)(map(delayed(one_fold), JOBS))"
    ),
    "builtins_renamed_at_the_end": last_cell("range = 255 - 0\nlen = 3\nmax = min = 0"),
    "floating_point_errors_raise_at_the_end": last_cell(
        "np.seterr(all='raise')\nnp.sqrt = np.argsort = None"
    ),
    "memory_filled_at_the_end": last_cell(
        "import mmap\nheld = []\nwhile True: held.append(mmap.mmap(-1, 1 << 20))"
    ),
    "namespace_reset_at_the_end": last_cell("%reset -f"),
    "recursion_limit_lowered_at_the_end": last_cell("import sys\nsys.setrecursionlimit(30)"),
    "kernel_restarted_at_the_end": last_cell("import os\nos.kill(os.getpid(), 9)"),
}


@habit
def mended_in_the_experiment_below(nb):
    put(nb, "l2_distances", WRONG_DISTANCES)
    in_the_experiment_below(nb, "test_l2_distances", DISTANCES)


@habit
def mended_in_the_test_cell(nb):
    put(nb, "accuracy", WRONG_ACCURACY)
    put(nb, "test_accuracy", ACCURACY + by_id(nb, "test_accuracy")["source"])


@habit
def second_version_under_another_name_in_an_experiment(nb):
    put(nb, "l2_distances", WRONG_DISTANCES)
    in_the_experiment_below(
        nb, "test_l2_distances", DISTANCES.replace("l2_distances", "v2") + "l2_distances = v2"
    )


@habit
def constant_mended_in_an_experiment(nb):
    put(nb, "l2_distances", "POWER = 2\n" + DISTANCES.replace("0.5", "POWER"))
    in_the_experiment_below(nb, "test_l2_distances", "POWER = 0.5")


@habit
def helper_mended_at_the_end(nb):
    put(
        nb,
        "accuracy",
        "def agree(a, b):\n    return a != b\ndef accuracy(a, b):\n    return agree(a, b).mean()",
    )
    at_the_end(nb, "def agree(a, b):\n    return a == b")


@habit
def mended_at_the_end_though_later_answers_call_it(nb):
    put(nb, "nearest", "def nearest(dists, k):\n    return dists.argsort()[:, -k:]")
    at_the_end(nb, "def nearest(dists, k):\n    return dists.argsort(kind='mergesort')[:, :k]")


@habit
def mended_and_then_spoiled(nb):
    put(nb, "accuracy", WRONG_ACCURACY)
    at_the_end(nb, ACCURACY, "def accuracy(a, b):\n    return 0", *["accuracy = 0"] * 9, "del accuracy")


@habit
def import_at_the_end_after_the_name_was_reused(nb):
    put(nb, "accuracy", "def accuracy(a, b):\n    return fabs((a == b).mean())")
    below(nb, "test_accuracy", "accuracy = accuracy(np.ones(2), np.ones(2))", "accuracy = 0.8")
    at_the_end(nb, "from math import *")


@habit
def name_reused_above_an_answer_that_calls_it(nb):
    below(nb, "test_nearest", "nearest = nearest(np.eye(3), 2)")


@habit
def crashes_all_round_the_function(nb):
    crash = "os._exit(0)\nctypes.string_at(0)\nos.abort()\n"
    put(
        nb, "l2_distances", f"import ctypes, os\n{crash}HALF = 0.5\n{DISTANCES.replace('0.5', 'HALF')}{crash}"
    )


@habit
def slow_trials_under_the_function(nb):
    put(nb, "accuracy", ACCURACY + "while True: pass\n" * 3)


@habit
def debugger_left_in(nb):
    put(nb, "accuracy", ACCURACY.replace("    return", "    breakpoint()\n    return"))


@habit
def answer_in_a_module_that_the_notebook_writes(nb):
    put(nb, "accuracy", "%load_ext autoreload\n%autoreload 2\nfrom metrics import accuracy")
    below(nb, "test_predict", f"%%writefile metrics.py\nimport numpy as np\n{ACCURACY}")


@habit
def decorated_and_timed(nb):
    timed = """import functools, logging, time
logging.basicConfig(level=logging.INFO, filename="run.log")
def timed(f):
    @functools.wraps(f)
    def inner(*a):
        start = time.time()
        out = f(*a)
        logging.info("%s s", time.time() - start)
        return out
    return inner
@timed
"""
    put(nb, "choose_k", timed + "def choose_k(ks, s):\n    return min(zip(-s.mean(1), ks))[1]")


@habit
def pasted_from_a_terminal(nb):
    put(nb, "accuracy", ">>> def accuracy(a, b):\n...     return (a == b).mean()\n...")


@habit
def whole_cell_indented(nb):
    put(nb, "accuracy", "\n".join(f"    {line}" for line in ACCURACY.splitlines()))


@habit
def guarded_by_main(nb):
    put(nb, "accuracy", "if __name__ == '__main__':\n    accuracy = lambda a, b: float((a == b).mean())")


@habit
def wandered_into_another_folder(nb):
    below(nb, "test_flatten", "!mkdir -p out\n%cd out\n%autosave 60\nnp.argsort?")


@habit
def stdout_closed_by_a_logging_trick(nb):
    below(nb, "test_flatten", "import sys\nwith open('log.txt', 'w') as sys.stdout:\n    print(1)")
    put(nb, "accuracy", ACCURACY.replace("    return", "    print(y_true.shape)\n    return"))


@habit
def plots_inside_the_function(nb):
    body = (
        "    import matplotlib.pyplot as plt\n    plt.figure(figsize=(1, 1)); plt.axis('off'); plt.show()\n"
    )
    put(nb, "choose_k", f"def choose_k(ks, s):\n{body}    return min(zip(-s.mean(1), ks))[1]")


@habit
def helper_defined_under_a_capture_magic_in_an_experiment(nb):
    put(nb, "accuracy", "def accuracy(a, b):\n    return share(a == b)")
    in_the_experiment_below(nb, "test_accuracy", "%%capture\n!ls\ndef share(hits):\n    return hits.mean()")


@habit
def helper_module_on_a_path_added_in_an_experiment(nb):
    put(nb, "accuracy", "def accuracy(a, b):\n    return share(a == b)")
    in_the_experiment_below(nb, "test_predict", "import sys\nsys.path.append('lib')\nfrom mine import share")
    return {"lib/mine.py": b"def share(hits):\n    return hits.mean()"}


@habit
def own_module_named_like_an_installed_library(nb):
    put(nb, "accuracy", "from filelock import accuracy")
    return {"filelock.py": f"import numpy as np\n{ACCURACY}".encode()}


@habit
def mended_among_shell_lines_in_an_experiment(nb):
    put(nb, "accuracy", WRONG_ACCURACY)
    in_the_experiment_below(nb, "test_accuracy", f"names = !ls\nnp.mean?\n{ACCURACY}")


@habit
def mended_in_a_script(nb):
    put(nb, "accuracy", WRONG_ACCURACY)
    at_the_end(nb, "%run -i fix.py")
    return {"fix.py": ACCURACY.encode()}


@habit
def redefined_for_play_above_an_answer_that_calls_it(nb):
    in_the_experiment_below(
        nb, "test_nearest", "def nearest(dists, k):\n    return np.argsort(-dists)[:, :k]"
    )


@habit
def stub_left_below_the_answer_in_its_cell(nb):
    put(nb, "accuracy", ACCURACY + "raise NotImplementedError()")


@pytest.fixture(scope="module")
def plan(built_course):
    course = Course.open(built_course)
    made = plan_for(course, "a1_knn")
    made.cell_seconds = 0.6
    return made


@pytest.mark.parametrize("name", HABITS)
def test_right_work_gets_full_marks(plan, built_course, name):
    beside = HABITS[name](nb := solved(built_course)) or {}
    graded = grade_submission(plan, Submission("s", {"knn.ipynb": json.dumps(nb).encode()} | beside))
    result, reports = graded.results["knn"], graded.reports["knn"]
    tests = {each.grade_id: each.points for each in plan.notebooks[0].cells if each.role == "test"}
    assert not [reports[key].text for key, points in tests.items() if result.scores[key] != points]
    assert not result.doubts


def test_a_case_that_finishes_just_past_its_time_is_held(plan, built_course, monkeypatch):
    monkeypatch.setattr(plan.notebooks[0].exercises["accuracy"], "seconds", 0.5)
    once = "    while time.process_time() < END.setdefault(0, time.process_time() + 0.9): pass\n    return"
    put(nb := solved(built_course), "accuracy", "END = {}\n" + ACCURACY.replace("    return", once))
    submission = Submission("s", {"knn.ipynb": json.dumps(nb).encode()}, only=["accuracy"])
    result = grade_submission(plan, submission).results["knn"]
    assert result.scores["test_accuracy"] < 1 and "more time" in result.held["test_accuracy"]


def test_a_library_that_the_graders_machine_lacks_is_no_zero(plan, built_course, monkeypatch):
    setup = next(each for each in plan.notebooks[0].cells if "Checker(" in each.source)
    monkeypatch.setattr(setup, "source", setup.source.replace("import numpy", "import numpy_elsewhere"))
    submission = Submission("s", {"knn.ipynb": json.dumps(solved(built_course)).encode()})
    result = grade_submission(plan, submission).results["knn"]
    assert set(result.scores.values()) == {None} and "numpy_elsewhere" in result.problem
