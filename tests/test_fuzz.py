"""Seeded property tests: any bytes give a grade or a named refusal, never a crash."""

import contextlib
import copy
import json
import random

import nbformat
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from autograder.engine.grade_submission import grade_submission
from autograder.engine.repair import read_notebook as reading
from autograder.engine.repair.rebuild import rebuild
from autograder.engine.sandbox.client import close_sandboxes
from autograder.engine.sandbox.session import CellRun
from autograder.model.course import Course
from autograder.model.submission import Submission
from chainrule import codec
from chainrule.cases import Outcome
from chainrule.judge import judge
from tests.support import by_id, plan_for, solved

seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
words = st.sampled_from(["array", "dict", "set", "bytes", "rng", "tuple", "<f8", "|b1", "|O", "list"])
json_like = st.recursive(
    scalars | words,
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(words, inner, max_size=3),
    max_leaves=12,
)
numeric = arrays.arrays(
    st.sampled_from(["f8", "f4", "i8", "u1", "?", "c16"]),
    arrays.array_shapes(min_dims=0, min_side=0, max_side=4),
)
plain = st.recursive(
    scalars | numeric | st.binary(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.tuples(inner, inner)
        | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=8,
)
JUNK = [
    None,
    3,
    -1.5,
    True,
    "",
    "\ud800\0<script>",
    [],
    [[1]],
    {},
    {"a": {"b": []}},
    ["x", 1],
    "code",
    "markdown",
]


@pytest.fixture(scope="module")
def plan(built_course):
    course = Course.open(built_course)
    yield plan_for(course, "a1_knn")
    close_sandboxes()


@seeded
@given(plain)
def test_plain_data_comes_back_the_same(value):
    np.testing.assert_equal(codec.decode(codec.encode(value)), value)


@settings(seeded, max_examples=400)
@given(json_like, st.binary(max_size=40))
def test_any_header_decodes_or_is_refused(header, body):
    raw = json.dumps(header).encode()
    for message in (len(raw).to_bytes(4, "little") + raw + body, body):
        with contextlib.suppress(codec.NotPlain):
            value = codec.decode(message)
            assert len(codec.encode(value)) < 100 * len(message) + 100
            for kind in (Outcome, CellRun):
                with pytest.raises(codec.NotPlain):
                    kind.from_plain(value)


def test_a_damaged_reply_decodes_or_is_refused():
    rng, refused = random.Random(0), 0
    whole = codec.encode(vars(Outcome("returned", (np.eye(3), {"a": [1.5, np.arange(2)]}))))
    for _ in range(3000):
        message = bytearray(whole)
        message[rng.randrange(len(whole))] = rng.choice(b'019-[]{},"e\xff')
        try:
            assert Outcome.from_plain(codec.decode(bytes(message))).status == "returned"
        except codec.NotPlain:
            refused += 1
    assert 0 < refused < 3000


@seeded
@given(plain)
def test_any_result_is_judged_and_a_constant_never_gets_full_marks(plan, value):
    value = codec.decode(codec.encode(value))
    for exercise in plan.notebooks[0].exercises.values():
        verdict = judge(
            exercise.hidden, [Outcome("returned", value)] * len(exercise.hidden.cases), hidden=True
        )
        assert 0 <= verdict.credit < 1 and verdict.failures


@seeded
@given(st.binary(max_size=60) | json_like.map(lambda value: json.dumps({"cells": value}).encode()))
def test_any_bytes_are_read_or_refused_by_name(content):
    try:
        assert reading.read(content)
    except reading.Unreadable as refusal:
        assert str(refusal).startswith(("is ", "has "))


def damage(notebook, rng):
    cells = notebook["cells"]
    for _ in range(rng.randint(1, 25)):
        target = rng.choice(cells)
        kind = rng.randrange(5)
        if kind == 0:
            cells.insert(rng.randrange(len(cells)), copy.deepcopy(target))
        elif kind == 1:
            cells.remove(target)
        elif kind == 2:
            target[rng.choice(["source", "metadata", "id", "cell_type", "outputs", "attachments"])] = (
                rng.choice(JUNK)
            )
        elif kind == 3:
            keys = ("text", "name", "data", "ename", "evalue")
            kinds = ["stream", "error", "display_data", *JUNK]
            target["outputs"] = [
                {"output_type": rng.choice(kinds)} | {key: rng.choice(JUNK) for key in keys},
                rng.choice(JUNK),
            ]
        else:
            target["source"] = str(target["source"])[: rng.randrange(300)]
    return notebook


@pytest.mark.parametrize("seed", range(25))
def test_a_damaged_notebook_is_graded(plan, built_course, seed):
    handed = json.dumps(damage(solved(built_course), random.Random(seed))).encode()
    graded = grade_submission(plan, Submission("s", {"knn.ipynb": handed}))
    assert graded.results["knn"].status == "graded", graded.results["knn"].problem
    assert 0 < sum(filter(None, graded.results["knn"].scores.values())) <= 49
    nbformat.validate(json.loads(graded.notebooks["knn"]))


def test_no_answer_is_lost_when_cells_are_shuffled_copied_and_stripped(plan, built_course):
    ours, whole = plan.notebooks[0].cells, solved(built_course)
    answers = {each.grade_id: by_id(whole, each.grade_id)["source"] for each in ours if each.role == "answer"}
    for seed in range(60):
        rng, cells = random.Random(seed), copy.deepcopy(whole["cells"])
        cells += copy.deepcopy(rng.sample(cells, 8))
        for each in rng.sample(cells, rng.randrange(len(cells))):
            each.update(rng.choice([{"metadata": {}}, {"id": "x"}, {"metadata": {}, "id": ""}]))
        rng.shuffle(cells)
        pieces = rebuild(ours, reading.read(json.dumps({"cells": cells}).encode())).pieces
        assert [piece.ours for piece in pieces if piece.ours] == ours
        assert {piece.ours.grade_id: piece.source for piece in pieces if piece.role == "answer"} == answers


@pytest.mark.parametrize("seed", range(6))
def test_noise_on_the_graders_socket_earns_nothing_and_breaks_nothing(plan, built_course, seed):
    rng, work = random.Random(seed), solved(built_course)
    body = rng.choice([rng.randbytes(30), codec.encode({"reply": rng.choice(JUNK)}), codec.encode(seed)])
    noise = rng.choice([len(body), 1 << 31]).to_bytes(4, "little") + body
    send = f"[s.sendall({noise!r}) for s in gc.get_objects() if type(s) is socket.socket and s.fileno() > 0]"
    by_id(work, "choose_k")["source"] = f"import gc, socket\ndef choose_k(*_):\n    {send}"
    result = grade_submission(plan, Submission("s", {"knn.ipynb": json.dumps(work).encode()})).results["knn"]
    assert (result.status, sum(result.scores.values())) == ("graded", 47)
