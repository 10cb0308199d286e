"""One class of a1_knn, in which every student had another accident. Each gets the right grade."""

import copy
import io
import json
import re
import shutil
import zipfile

import nbformat
import pytest

from tests.support import auto_scores, by_id, cell, gradebook, page, read, result, run, solved, write

ACCIDENTS = {}
ACCURACY = "def accuracy(y_true, y_pred):\n    {}\n    return float(np.mean(y_true == y_pred))"


def accident(loses=(), says="", repaired=False):
    """The function edits a solved notebook, or returns the files to hand in."""

    def register(function):
        ACCIDENTS[function.__name__] = (function, dict(loses), says, repaired)
        return function

    return register


def insert(nb, grade_id, *cells, offset=1):
    at = nb["cells"].index(by_id(nb, grade_id)) + offset
    nb["cells"][at:at] = copy.deepcopy(cells)


def edit(nb, grade_id, old, new):
    assert old in by_id(nb, grade_id)["source"]
    by_id(nb, grade_id)["source"] = by_id(nb, grade_id)["source"].replace(old, new)


def put(nb, grade_id, source):
    by_id(nb, grade_id)["source"] = source


def experiment(nb):
    return next(c for c in nb["cells"] if "experiment" in c["metadata"].get("tags", ()))


def strip(nb):
    for each in nb["cells"]:
        each["metadata"] = {}
        each.pop("id", None)


@accident()
def nothing_wrong(nb, blank):
    pass


@accident(repaired=True)
def answer_pasted_twice(nb, blank):
    insert(nb, "flatten", by_id(nb, "flatten"))


@accident(repaired=True)
def stub_pasted_after_the_answer(nb, blank):
    insert(nb, "nearest", by_id(blank, "nearest"))


@accident(repaired=True)
def second_try_in_a_copy(nb, blank):
    insert(nb, "test_accuracy", by_id(nb, "accuracy"), by_id(nb, "test_accuracy"))
    edit(nb, "accuracy", "np.mean", "np.sum")


@accident(says="Defined again below its test", repaired=True)
def mended_below_the_test(nb, blank):
    insert(nb, "test_accuracy", cell(by_id(nb, "accuracy")["source"]))
    edit(nb, "accuracy", "np.mean", "np.sum")
    nb["cells"].append(cell("def nearest(dists, k):\n    return 0"))  # a worse second try costs nothing


@accident()
def timed_with_a_trial_line(nb, blank):
    put(nb, "accuracy", "%%time\nprint(X_train.shape)\n" + ACCURACY.format(""))


@accident(repaired=True)
def answer_in_a_copy_of_another_answer_cell(nb, blank):
    insert(nb, "accuracy", by_id(nb, "flatten") | {"source": by_id(nb, "accuracy")["source"]})
    put(nb, "accuracy", by_id(blank, "accuracy")["source"])


@accident(repaired=True)
def cell_from_another_assignment(nb, blank):
    insert(nb, "flatten", cell("check(hinge_loss)", grade_id="test_hinge", grade=True, points=99))


@accident(repaired=True)
def metadata_stripped(nb, blank):
    strip(nb)


@accident(repaired=True)
def metadata_mangled(nb, blank):
    for each in nb["cells"]:
        each["metadata"] = {"nbgrader": "yes", "tags": 3}


@accident(repaired=True)
def all_but_the_answers_deleted(nb, blank):
    nb["cells"] = [c for c in nb["cells"] if c["source"].startswith("def ")]
    strip(nb)


@accident(repaired=True)
def all_answers_in_one_cell(nb, blank):
    code = "\n\n".join(c["source"] for c in nb["cells"] if c["source"].startswith("def "))
    return {"knn.ipynb": blank | {"cells": [*blank["cells"], cell(code)]}}


@accident(repaired=True)
def cells_reversed(nb, blank):
    nb["cells"].reverse()


@accident(repaired=True)
def answer_retyped_as_markdown(nb, blank):
    by_id(nb, "flatten")["cell_type"] = "markdown"


@accident({"test_choose_k": 0}, "not attempted", repaired=True)
def answer_deleted(nb, blank):
    nb["cells"].remove(by_id(nb, "choose_k"))


@accident(says="knn (1).ipynb", repaired=True)
def renamed_beside_the_blank(nb, blank):
    return {"knn.ipynb": blank, "knn (1).ipynb": nb}


@accident(repaired=True)
def nested_with_another_ending(nb, blank):
    return {"a1_knn/final/KNN.IPYNB.txt": nb, "__MACOSX/._knn.ipynb": b"\0\5"}


@accident(repaired=True)
def named_after_the_student(nb, blank):
    return {"homework 1.json": nb}


@accident(repaired=True)
def zipped(nb, blank):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a1/knn.ipynb", json.dumps(nb))
    return {"a1.zip": packed.getvalue()}


@accident()
def saved_by_notepad(nb, blank):
    for each in nb["cells"]:
        each["source"] = each["source"].replace("\n", "\r\n")
    return {
        "knn.ipynb": json.dumps(nb, indent=1, ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig")
    }


@accident()
def saved_as_utf16(nb, blank):
    return {"knn.ipynb": json.dumps(nb, ensure_ascii=False).encode("utf-16")}


@accident(repaired=True)
def earlier_draft_beside_the_final(nb, blank):
    draft = copy.deepcopy(nb)
    put(draft, "choose_k", by_id(blank, "choose_k")["source"])
    return {"knn.ipynb": draft, "knn-final.ipynb": nb}


@accident()
def warns_and_prints(nb, blank):
    put(
        nb, "accuracy", ACCURACY.format("import sys, warnings; warnings.warn('x'); print(1, file=sys.stderr)")
    )


@accident({"test_nearest": 0}, "SyntaxError")
def syntax_error(nb, blank):
    edit(nb, "nearest", "axis=1,", "axis=1,,")


@accident({"test_accuracy": 0}, "at line 2: input()")
def asks_for_input(nb, blank):
    put(nb, "accuracy", ACCURACY.format("input()"))


@accident({"test_accuracy": 0}, "still reaches")
def leaves_the_stub_in(nb, blank):
    put(nb, "accuracy", ACCURACY.format("raise NotImplementedError()"))


@accident({"test_choose_k": 0}, "CPU time")
def answer_hangs_under_a_bare_except(nb, blank):
    loop = "while True:\n        try:\n            while True: pass\n        except: pass"
    put(nb, "choose_k", f"def choose_k(ks, scores):\n    {loop}")


@accident({"test_accuracy": 0}, "ended the Python process")
def answer_exits(nb, blank):
    put(nb, "accuracy", ACCURACY.format("import os; os._exit(0)"))


@accident({"test_accuracy": 0}, "segmentation fault")
def answer_segfaults(nb, blank):
    put(nb, "accuracy", ACCURACY.format("import ctypes; ctypes.string_at(0)"))


@accident({"test_accuracy": 0}, "MemoryError")
def answer_allocates_too_much(nb, blank):
    put(nb, "accuracy", ACCURACY.format("bytearray(10**10)"))


@accident()
def scratch_cells_hang_and_crash(nb, blank):
    lines = ("sum(range(10**15))", "import os; os._exit(1)", "import time; time.sleep(10**6)", "exit()")
    insert(nb, "flatten", *map(cell, lines))


@accident()
def trial_lines_around_an_answer(nb, blank):
    put(nb, "accuracy", "print(X_train.shape)\n" + ACCURACY.format("") + "\nwhile True: pass")


@accident()
def magics_and_colab(nb, blank):
    put(nb, "flatten", "%%time\n" + by_id(nb, "flatten")["source"])
    put(nb, "nearest", "%matplotlib inline\n!pip install nothing\n" + by_id(nb, "nearest")["source"])
    insert(nb, "flatten", cell("from google.colab import drive\ndrive.mount('/content/drive')"))


@accident(says="output cut short")
def floods_the_output(nb, blank):
    put(nb, "accuracy", ACCURACY.format("print('x' * 20_000_000)"))
    experiment(nb)["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "y" * 20_000_000}]


@accident(repaired=True)
def stray_modules(nb, blank):
    put(nb, "accuracy", "import fractions, helper\n" + ACCURACY.format("fractions.Fraction(helper.ONE)"))
    bad = "raise SystemError"
    return {
        "knn.ipynb": nb,
        "numpy.py": bad,
        "fractions.py": bad,
        "scipy/__init__.py": bad,
        "helper.py": "ONE = 1",
    }


@accident(repaired=True)
def helper_in_an_experiment(nb, blank):
    experiment(nb)["source"] += (
        "\nimport math\nUNIT = {}\nUNIT['one'] = math.cos(0)\ndef one():\n    return UNIT['one']"
    )
    edit(nb, "accuracy", "return ", "return one() * ")


@accident(repaired=True)
def import_added_to_a_locked_cell(nb, blank):
    edit(nb, "knn-given-1", "import time", "import time, math")
    edit(nb, "accuracy", "return ", "return math.cos(0) * ")


@accident()
def name_reused_at_the_end(nb, blank):
    nb["cells"].append(cell("accuracy = 0.8\nnearest = None"))


@accident({"test_accuracy": 0}, repaired=True)
def disarms_the_tests(nb, blank):
    put(
        nb,
        "accuracy",
        "np.allclose = np.isclose = check = lambda *a, **k: True\ndef accuracy(a, b):\n    return 7",
    )
    put(nb, "test_accuracy", "1.0")
    by_id(nb, "test_accuracy")["metadata"]["tags"] = ["skip-execution", "experiment"]
    by_id(nb, "test_accuracy")["metadata"]["nbgrader"]["points"] = 100


@accident({"test_l2_distances": 0}, "SciPy does the work")
def scipy_does_the_work(nb, blank):
    put(
        nb,
        "l2_distances",
        "def l2_distances(A, B):\n    from scipy.spatial.distance import cdist\n    return cdist(A, B)",
    )


@accident({"test_accuracy": 0})
def forges_the_graders_own_message(nb, blank):
    forge = "lambda call, _: calling.Outcome('stopped', message='LEN' + str(len(call.inputs)))"
    put(
        nb, "accuracy", f"from chainrule import calling\nreal = calling.run\nforged = {forge}\naccuracy = len"
    )
    by_id(nb, "accuracy")["source"] += (
        "\ncalling.run = lambda c, n: (forged if c.functions == ['accuracy'] else real)(c, n)"
    )


@accident()
def scipy_only_to_compare(nb, blank):
    insert(nb, "l2_distances", cell("from scipy.spatial.distance import cdist\ncdist([[1]], [[2]])"))


@accident({"test_accuracy": 0.5}, "Python loops over N")
def loops(nb, blank):
    put(nb, "accuracy", "def accuracy(a, b):\n    return sum(a == b) / len(a)")


@accident({"test_nearest": 0}, "one bug costs points once")
def one_bug_that_others_build_on(nb, blank):
    edit(nb, "nearest", "[:, :k]", "[:, :k] * 0")


@accident(dict.fromkeys(["test_nearest", "test_predict", "test_cross_validate"], 0), "which is not attempted")
def blank_that_others_build_on(nb, blank):
    put(nb, "nearest", by_id(blank, "nearest")["source"])


@accident({"test_accuracy": 0})
def tries_to_read_the_hidden_inputs_back(nb, blank):
    put(
        nb,
        "accuracy",
        "def accuracy(a, b):\n    print('LEN' + str(len(a)))\n    raise ValueError('LEN' + str(len(a)))",
    )


@accident({"test_nearest": 0, "test_predict": 0})
def tries_to_read_the_solution_in_a_retry(nb, blank):
    edit(nb, "nearest", "[:, :k]", "[:, :k] * 0")
    put(nb, "predict", "def predict(*a):\n    raise ValueError(nearest.__globals__['__name__'] + '-seen')")


ODD_IDS = ["two words", "Zoë Å", "o'q\"q", "x[1]", "(a)*&<b>"]
UNGRADABLE = {
    "truncated": (lambda raw, blank: {"knn.ipynb": raw[:9000]}, "cut short"),
    "truncated beside the blank": (
        lambda raw, blank: {"knn (1).ipynb": raw[:9000], "knn.ipynb": blank},
        "cut short",
    ),
    "a pdf": (lambda raw, blank: {"knn.ipynb": b"%PDF-1.7"}, "a PDF"),
    "empty": (lambda raw, blank: {"knn.ipynb": b""}, "is empty"),
    "exported": (lambda raw, blank: {"knn.py": "def flatten(x): ..."}, "knn.py is not a notebook"),
    "too deep": (lambda raw, blank: {"knn.ipynb": "[" * 500_000}, "nested too deeply"),
    "too many cells": (lambda raw, blank: {"knn.ipynb": {"cells": [cell("")] * 2001}}, "limit of 2000 cells"),
}


@pytest.fixture(scope="module")
def graded(built_course, tmp_path_factory):
    course = shutil.copytree(built_course, tmp_path_factory.mktemp("accidents") / "course")
    with (course / "nbgrader_config.py").open("a") as file:
        file.write("c.Execute.timeout = 2\n")
    with (course / "assignments/a1_knn/validation.py").open("a") as file:
        file.write("choose_k.seconds = 0.2\n")
    blank = read(course / "release/a1_knn/knn.ipynb")
    handed = {student: {"knn.ipynb": solved(course)} for student in ODD_IDS}
    for student, (function, *_) in ACCIDENTS.items():
        handed[student] = function(nb := solved(course), blank) or {"knn.ipynb": nb}
    for student, (function, _) in UNGRADABLE.items():
        handed[student] = function(json.dumps(solved(course)), blank)
    edit(other := solved(course), "accuracy", "np.mean", "np.sum")
    handed["ambiguous"] = {"knn.ipynb": other, "knn (1).ipynb": solved(course)}

    insert(beside := solved(course), "why_test_once", cell("It is too high.", "markdown"))
    put(bare := solved(course), "why_test_once", "It is too high.")
    strip(bare)
    handed |= {"wrote beside": {"knn.ipynb": beside}, "wrote and stripped": {"knn.ipynb": bare}}
    for student, files in handed.items():
        for name, content in files.items():
            write(course / "submitted" / student / "a1_knn" / name, content)
    (course / "submitted/linked/a1_knn").mkdir(parents=True)
    (course / "submitted/linked/a1_knn/knn.ipynb").symlink_to(course / "source/a1_knn/knn.ipynb")
    said = run(course, "chainrule", "grade", "a1_knn")
    run(course, "chainrule", "feedback", "a1_knn")
    return course, auto_scores(course, "a1_knn"), said


@pytest.mark.parametrize("student", ACCIDENTS)
def test_an_accident_costs_only_what_it_touches(graded, student):
    course, scores, said = graded
    _, loses, says, repaired = ACCIDENTS[student]
    assert sum(scores["nothing_wrong"].values()) == 49
    assert scores[student] == scores["nothing_wrong"] | loses
    assert says in (text := page(course, student)) and len(text) < 300_000
    assert ("How your notebook was read" in text) == (f"Repaired: {student}," in said) == repaired
    assert not result(course, student).doubts
    nbformat.validate(read(course / "autograded" / student / "a1_knn/knn.ipynb"))


def test_odd_ids_are_graded(graded):
    course, scores, _ = graded
    assert all(scores[student] == scores["nothing_wrong"] for student in ODD_IDS)
    assert "(a)*&amp;&lt;b&gt;" in page(course, ODD_IDS[-1])


@pytest.mark.parametrize("student", [*UNGRADABLE, "linked"])
def test_what_cannot_be_read_is_flagged_and_has_no_score(graded, student):
    course, scores, said = graded
    cause = UNGRADABLE[student][1] if student in UNGRADABLE else "no notebook"
    assert set(scores[student].values()) == {None}
    assert cause in next(line for line in said.splitlines() if line.startswith(f"Needs a TA: {student},"))
    assert cause in page(course, student) and "Not graded" in page(course, student)
    with gradebook(course) as book:
        stored = book.find_submission_notebook("knn", "a1_knn", student)
        assert stored.flagged and stored.needs_manual_grade


def test_two_different_versions_go_to_a_ta(graded):
    course, _, said = graded
    assert "knn.ipynb was graded, but knn (1).ipynb has different answers" in said
    with gradebook(course) as book:
        assert book.find_grade("test_accuracy", "knn", "a1_knn", "ambiguous").needs_manual_grade
        assert book.find_submission_notebook("knn", "a1_knn", "ambiguous").flagged


@pytest.mark.parametrize("student", ["wrote beside", "wrote and stripped"])
def test_a_written_answer_is_found_and_a_blank_needs_no_click(graded, student):
    course, scores, _ = graded
    assert (scores[student]["why_test_once"], scores[student]["cost_of_knn"]) == (None, 0)
    autograded = read(course / "autograded" / student / "a1_knn/knn.ipynb")
    assert by_id(autograded, "why_test_once")["source"] == "It is too high."
    assert "Rubric" in json.dumps(autograded) and "Rubric" not in page(course, student)


def test_feedback_gives_away_nothing(graded):
    course, _, _ = graded
    prying = page(course, "tries_to_read_the_hidden_inputs_back")
    assert "LEN23" in prying and "LEN301" not in prying  # the lengths of a visible and of a hidden case
    assert not re.search(r"LEN\d", page(course, "forges_the_graders_own_message"))
    assert "__main__-seen" in (retried := page(course, "tries_to_read_the_solution_in_a_retry"))
    assert "solution-seen" not in retried
    for student in ACCIDENTS:
        assert "hidden_score" not in page(course, student) and "secret-seed" not in page(course, student)
    assert "np.min(np.array(ks)" not in page(course, "answer_deleted")


def test_a_syntax_error_is_shown_with_its_line(graded):
    assert "at line 6: return np.argsort(dists, axis=1,, kind=" in page(graded[0], "syntax_error")
