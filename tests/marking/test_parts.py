"""Rubrics in the source, the order of answers, and who is handed which."""

import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.authoring.rubric import read_scheme, rubric_problems
from autograder.authoring.source import SourceNotebook
from autograder.feedback.markup import markdown
from autograder.marking.likeness import arrange
from autograder.marking.seats import next_in
from benchmarks.marking import agreement
from tests.support import ROOT, cell, notebook, write

QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("rubric", "points"),
    [
        ("1 point: the cause. 2 points: a cure,\nwith a reason.", [1, 2]),
        ("1 point: 7 × 7. 2 points: both. Give at most 1 point\nto a guess.", [1, 2]),
        ("\n\n- 0.5 points: one\n- 2,5 points: two\n- -1 point: rambles\n\nAccept a sketch.", [0.5, 2.5, -1]),
        ("\n1. The cause (1 point)\n2. A cure (2 points).", [1, 2]),
        ("1 point for each run with the right diagnosis.", [1, 1, 1]),
        ("1 point: the sign; 1 point each for any two of the three causes.", [1, 1, 1]),
        ("2 points for the cause. 1 point if it has units.", [2, 1]),
        ("Use your judgement. 2 points lie on the line.", []),
    ],
)
def test_a_rubric_is_read_as_authors_write_it(rubric, points):
    scheme = read_scheme(f"The answer.\n\n**Rubric.** {rubric}", 3)
    assert scheme.model_answer == "The answer." and [item.points for item in scheme.items] == points
    assert len({item.id for item in scheme.items}) == len(points) and all(item.text for item in scheme.items)


def test_a_rubric_that_does_not_add_up_is_reported(tmp_path):
    texts = {
        "short": "So. **Rubric.** 1 point: a. 1 point: b.",
        "none": "So.",
        "right": "**Rubric.** 3 points: a.",
    }
    cells = [
        cell(text, "markdown", name, solution=True, grade=True, points=3) for name, text in texts.items()
    ]
    (problem,) = rubric_problems([SourceNotebook(write(tmp_path / "one.ipynb", notebook(cells)))])
    assert "short adds up to 2, and the question is worth 3" in problem
    assert not list(rubric_problems(map(SourceNotebook, ROOT.glob("source/*/*.ipynb"))))


@QUICK
@given(st.lists(st.text("ab c$", max_size=12), max_size=12))
def test_every_answer_has_one_place_in_the_order(texts):
    found = arrange(texts)
    assert sorted(found.order) == list(range(len(texts)))
    assert all(
        row != at and 0 < cosine < 1.001 for at, near in enumerate(found.neighbours) for row, cosine in near
    )


@pytest.mark.skipif(
    not os.environ.get("SHORT_ANSWERS"), reason="SHORT_ANSWERS names no file of marked answers"
)
def test_like_answers_have_like_marks():
    together, at_random = agreement(Path(os.environ["SHORT_ANSWERS"]))
    assert together - at_random >= 0.07


@QUICK
@given(st.integers(1, 60), st.integers(1, 6), st.randoms(use_true_random=True))
def test_tas_share_out_every_answer_once(size, tas, rng):
    order = list(map(str, range(size)))
    left, holding = set(order), dict.fromkeys(range(tas))
    for _ in range(100 * size):
        left.discard(last := holding.pop(ta := rng.randrange(tas)))
        holding[ta] = next_in(order, left, taken := set(holding.values()), last)
        assert holding[ta] in left - taken if left - taken else holding[ta] is None
    assert not left


def test_tas_keep_to_their_own_stretches():
    order = list(map(str, range(600)))
    left, holding, in_a_row = set(order), dict.fromkeys(range(6)), 0
    for turn in range(600):
        left.discard(last := holding.pop(turn % 6))
        holding[turn % 6] = next_in(order, left, set(holding.values()), last)
        in_a_row += last is not None and holding[turn % 6] == str(int(last) + 1)
    assert in_a_row > 540


def test_a_formula_in_html_is_typeset_but_not_in_code_or_across_tags():
    html = markdown('<div title="$a$">$a &lt; b$ <code>$c$</code> <b>$5</b> <b>$6</b></div>')
    assert html.count("<math") == 1 and all(each in html for each in ("$c$", "$5", "$6"))
