"""`chainrule similar`, on simulated classes and on small ordinary courses."""

import csv
import random
import shutil

import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.similarity import page
from autograder.similarity.compare_class import SOLUTIONS, compare
from autograder.similarity.features import CodeReader
from autograder.similarity.ranking import Rarity
from autograder.similarity.views import View
from benchmarks.copying import edits, honest, written
from benchmarks.copying.course import ASSIGNMENT, MODEL_ANSWER, write_class, write_notebook
from tests import ordinary
from tests.support import by_id, cell, read, run, write


def features(body, helper="", view=View.NORMAL):
    source = "def f(x, y):\n    " + body.replace("\n", "\n    ")
    return set(filter(view.has, CodeReader({"f"}, [helper, source]).answers(source)["f"].features))


@pytest.mark.parametrize(
    "one, other",
    [
        ("a = x + 1\nb = y * 2\nreturn a / b", "q = 2.0 * y\nreturn (1 + x) / q"),
        ("return np.sum(x @ y, axis=1)", "return x.dot(y).sum(1)"),
        ("return x * x - y + 1", "return 1 - y + np.square(x)"),
        ("n, d = x.shape\nreturn y[:, np.newaxis] > n", "return len(x) < y.reshape(-1, 1)"),
        ("return x / y", '"""Divide."""\nunused = y ** 3\nprint(unused)\nx = x / y  # here\nreturn x'),
        ("return [v + y for v in x if v]", "o = []\nfor e in x:\n  if e:\n    o.append(y + e)\nreturn o"),
        ("return x if y else -x", "if not y:\n  r = -x\nelse:\n  r = x\nreturn r"),
        ("return [i * v for i, v in enumerate(x)]", "return [x[k] * k for k in range(len(x))]"),
        ("for i in range(y):\n  x[i][i] = 1", "k = 0\nwhile k < y:\n  x[k, k] = 1\n  k += 1"),
        (
            "for i in range(y):\n  for j in range(3):\n    x[i, j] = i\nreturn x",
            "for a, b in np.ndindex(y, 3):\n  x[a, b] = a\nreturn x",
        ),
        (
            "t = 0\nfor v in x:\n  if v == y:\n    continue\n  t += v\nreturn t",
            "t = 0\nfor v in x:\n  if v != y:\n    t += v\nreturn t",
        ),
        ("return np.clip(x, 0, None) * (1 / y)", "return np.maximum(0, x) / y"),
        ("def g(v):\n  return np.exp(-v)\nreturn g(x) / g(y)", "return np.exp(-x) / np.exp(-y)"),
        ("return np.exp(x) / y", "%time 1\nz = np.exp(x)\nprint 'z'\nreturn z / y"),
    ],
)
def test_a_disguise_leaves_the_features_as_they_were(one, other):
    assert features(one) == features(other) != set()


@pytest.mark.parametrize(
    "one, other",
    [
        ("return x - y", "return y - x"),
        ("return x @ y", "return y @ x"),
        ("return x.sum(0)", "return x.sum(1)"),
        ("x[0] = 1\nreturn y", "x[0] = 2\nreturn y"),
        ("o = x.copy()\nnp.add.at(o, y, 1)\nreturn o", "o = x.copy()\nreturn o"),
    ],
)
def test_different_code_has_different_features(one, other):
    assert features(one) != features(other)


@pytest.mark.parametrize(
    "one, other, same",
    [
        ("return x / np.sum(x, axis=1, keepdims=True)", "return x * (1 / x.sum(-1))[..., None]", True),
        ("return np.exp(x.reshape(len(y), -1)).max((1, 2))", "return np.exp(x).max(2).max(1)", True),
        ("return np.exp(x).sum(1)", "return np.exp(x.sum(1))", False),
    ],
)
def test_the_outline_ignores_shapes_and_axes_but_not_what_is_computed(one, other, same):
    first, second = (features(body, view=View.OUTLINE) for body in (one, other))
    assert first and (first == second) == same and features(one) != features(other)


def test_the_literal_view_erases_names_but_keeps_spelling_and_temporaries():
    typed, renamed, respelt, merged = (
        features(body, view=View.LITERAL)
        for body in (
            "s = np.sum(x, axis=1)\nreturn s + y",
            "total = np.sum(x, axis=1)  # rows\nreturn y + total",
            "s = x.sum(axis=1)\nreturn s + y",
            "return np.sum(x, axis=1) + y",
        )
    )
    assert typed == renamed and typed not in (respelt, merged, set())


@pytest.mark.parametrize("copy, kind", [("s11 light", "quarter"), ("s15 thorough", "whole")])
def test_a_copy_that_was_disguised_apart_from_the_detector_ranks_first(tmp_path, copy, kind):
    [pair] = written.write_class(tmp_path, copy, kind, seed=1)
    assert ranked(tmp_path)[0] == pair


def test_helpers_that_call_each_other_cannot_multiply_the_work():
    helpers = "\n".join(f"def h{at}(v):\n    return h{at + 1}(v) + h{at + 1}(-v) + h0(v)" for at in range(60))
    assert features("return h0(x)", helpers)


def test_a_helper_in_another_cell_is_put_in_place():
    assert features("return mine(y) + x", "def mine(v):\n    return v.T @ v") == features(
        "return x + y.T @ y"
    )


@pytest.mark.parametrize(
    "source",
    [
        "x = a\n" + "x = x + x * x\n" * 3000,
        "y = " + "a + " * 3000 + "a",
        "y = a + 0x" + "f" * 9000,
        "f(a, b\0)",
    ],
    ids=["doubling", "deep", "long number", "null byte"],
)
def test_extreme_code_still_has_features(source):
    assert CodeReader(set(), [source]).answers(source)[""].features


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.text("():\n\r\t\f\\'\"#%=x ", max_size=4))
def test_damaged_code_is_read_and_its_lines_exist(seed, damage):
    rng = random.Random(seed)
    source = honest.function(rng.choice(list(honest.WAYS)), honest.habits(rng), rng)
    at = rng.randrange(len(source))
    source = source[:at] + damage + source[at + rng.randrange(4) :]
    for answer in CodeReader(set(), [source]).answers(source).values():
        assert all(1 <= line <= len(answer.listing) for line in answer.lines)


def evidence(answers, groups=None):
    works = [{"f": 4 * np.array(each)} for each in answers]
    return Rarity("f", works, np.array(groups or range(len(works)))).matrix(len(works), View.NORMAL)


def test_a_short_rare_answer_outweighs_a_long_usual_one():
    found = evidence([range(100)] * 10 + [range(100, 105)] * 2 + [[200 + at] for at in range(28)])
    assert found[10, 11] > found[0, 1] > found[0, 10] == 0


def test_partners_do_not_make_their_answer_look_usual():
    answers = [[1, 2, 3], [1, 2, 4], *([10 + at] for at in range(8))]
    with_partner = evidence([*answers, answers[1]], [*range(10), 1])
    assert with_partner[0, 1] == pytest.approx(evidence(answers)[0, 1])


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    root = tmp_path_factory.mktemp("simulated")
    return root, write_class(root, 24, 1, seed=5)


@pytest.fixture
def root(simulated, tmp_path):
    return shutil.copytree(simulated[0], tmp_path / "course")


def work(root, student):
    return root / "submitted" / student / ASSIGNMENT / "work.ipynb"


def ranked(root, **options):
    comparison = compare(Course.open(root), ASSIGNMENT, jobs=1, **options)
    page.write(comparison, ASSIGNMENT, root / "reports")
    return [{comparison.sources[at].name for at in pair[:2]} for pair in comparison.pairs]


def shown(root, assignment=ASSIGNMENT):
    return BeautifulSoup((root / f"reports/{assignment}-similar.html").read_text(), "html.parser")


def whole_copy(simulated):
    return next(set(pair) for pair, kind in simulated[1].items() if kind == "whole")


def test_the_command_ranks_a_disguised_copy_first_and_writes_only_reports(root, simulated):
    before = set(root.rglob("*"))
    assert "Compared 24 submissions" in run(root, "chainrule", "similar", ASSIGNMENT, "--jobs", "2")
    assert {path.relative_to(root).parts[0] for path in set(root.rglob("*")) - before} == {"reports"}
    with (root / f"reports/{ASSIGNMENT}-similar.csv").open() as sheet:
        rows = list(csv.DictReader(sheet))
    assert {rows[0]["student"], rows[0]["other"]} == whole_copy(simulated)
    scores = [float(row["score"]) for row in rows]
    assert scores == sorted(scores, reverse=True)
    pairs = shown(root).select("details")
    assert len(pairs) == page.PAIRS_SHOWN < len(rows)
    assert "only 2 of" in pairs[0].text and pairs[0].select("mark")


def test_partners_are_not_a_pair(root, simulated):
    partners = whole_copy(simulated)
    assert partners not in ranked(root, partners=dict.fromkeys(partners, "team"))


def test_our_solutions_are_found_without_a_release(root):
    shutil.copytree(root / "source", root / "submitted/finder")
    shutil.rmtree(root / "release")
    assert ranked(root)[0] == {"finder", SOLUTIONS}


def test_a_model_answer_alone_is_found(root):
    own = honest.student(random.Random(1))
    write_notebook(root / "submitted/quoter", own, f"I think: {MODEL_ANSWER.upper()}")
    assert {"quoter", SOLUTIONS} in ranked(root)
    [quote] = shown(root).find("h2", string="Passages from our model answers").find_next_siblings("details")
    assert quote.summary.b.text == "quoter" and MODEL_ANSWER in quote.text


@pytest.mark.parametrize(
    "folder, given_folder", [("submitted/old/numpy", ""), ("submitted/old/hw1", "submitted")]
)
def test_an_earlier_term_is_compared_with_the_class_but_not_with_itself(root, folder, given_folder):
    rng, term = random.Random(2), root.parent / "spring"
    original = honest.student(rng)
    write_notebook(
        root / "submitted/heir", {name: edits.disguise(code, rng) for name, code in original.items()}
    )
    write_notebook(root / "scratch", original)
    shutil.copytree(root / "scratch" / ASSIGNMENT, term / folder)
    shutil.copytree(term / "submitted/old", term / "submitted/twin")
    old, twin = str(term / "submitted/old"), str(term / "submitted/twin")
    pairs = ranked(root, against=[term / given_folder])
    assert {"heir", old} in pairs[:3] and {old, twin} not in pairs
    assert shown(root).select_one("ol li").text == f"heir, {old}, {twin}"


@pytest.mark.parametrize(
    "folder, cause", [("nowhere", "is not a folder"), ("release", "holds no answers"), (".", "own class")]
)
def test_a_wrong_folder_is_refused(root, folder, cause):
    with pytest.raises(Refusal, match=cause):
        ranked(root, against=[root / folder])


def test_messy_files_are_compared_and_unreadable_ones_are_named(root, simulated):
    copier = min(whole_copy(simulated))
    messy = read(work(root, copier))
    by_id(messy, "softmax")["source"] = "def softmax(scores:\n  oops("
    for each in messy["cells"]:
        each.update(metadata={}, id="")
    work(root, copier).unlink()
    write(work(root, copier).parent / "final/Untitled (2).ipynb", messy)
    write(work(root, "broken"), '{"cells": [')
    for idle in ("idle", "idler"):
        shutil.copytree(root / "release", root / "submitted" / idle)
    pairs = ranked(root)
    assert pairs[0] == whole_copy(simulated)
    assert not any({"idle", "broken"} & pair for pair in pairs)
    assert "cut short" in shown(root).find("td", string="broken").parent.text


def test_a_class_with_nothing_to_compare_gets_a_page_that_says_so(tmp_path):
    for folder in ("source", "release", "submitted/idle"):
        write_notebook(tmp_path / folder, {})
    assert ranked(tmp_path) == []
    assert "No two submissions share anything" in shown(tmp_path).text


def test_clues_are_shown_as_text_and_change_no_score(root, simulated):
    ranked(root)
    sheet = root / f"reports/{ASSIGNMENT}-similar.csv"
    before, tag = sheet.read_text(), "<img src=x onerror=alert(1)>"
    for student in whole_copy(simulated):
        notebook = read(work(root, student))
        for each in notebook["cells"]:
            each["source"] += f"  # {tag}" * each["source"].startswith("def ")
        notebook["cells"].append(cell("zebra_total = 1") | {"id": "9f3ab2c1"})
        write(work(root, student), notebook)
    ranked(root)
    assert sheet.read_text() == before
    assert {"9f3ab2c1", tag, "zebra_total"} <= {each.text for each in shown(root).details.select("td code")}
    shutil.move(root / "submitted" / min(whole_copy(simulated)), root / "submitted" / f"=1+{tag}")
    ranked(root)
    assert f"\n'=1+{tag}," in sheet.read_text()
    assert not shown(root).select("img")


def test_the_same_wrong_output_is_shown_after_grading(tmp_path):
    course = ordinary.make_course(tmp_path)
    for student, total in [
        ("a", "int(open(path).read()[0])"),
        ("b", "int(open(path).read()[:2])"),
        ("c", "6"),
    ]:
        ordinary.hand_in(
            course, student, ordinary.filled(course, total=f"def total(path):\n    return {total}")
        )
    run(course, "chainrule", "grade", "ps", "--jobs", "1")
    page.write(compare(Course.open(course), "ps", jobs=1), "ps", course / "reports")
    [pair] = [each for each in shown(course, "ps").select("details") if "Wrong output" in each.text]
    assert "a and b" in pair.summary.text and "ACTUAL: 1" in pair.text
