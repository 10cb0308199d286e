"""What the diagnosis says from the outputs alone."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from chainrule import codec
from chainrule.cases import Call, Case, Outcome, Recording, Status
from chainrule.diagnosis.inspection import add_details
from chainrule.judge import judge
from tests.diagnosing import DOUT, GATES, IMAGES, RNG, STEPS, WANT, B, W, Y


def told(got, want=WANT, returns=(), hidden=False):
    call = Call(["f"], codec.encode((W, DOUT, B, Y)))
    case = Case("c", call, ["w", "dout", "b", "y"], list(returns), want)
    return str(judge(Recording("f", ["f"], 1, [case]), [Outcome(Status.RETURNED, got)], hidden))


def spoilt(array, where):
    array = array.copy()
    array[where] += RNG.uniform(1, 2, array[where].shape)
    return array


@pytest.mark.parametrize("got, want, says", [
    (WANT.T, WANT, "it looks transposed"),
    (-WANT, WANT, "has its sign flipped"),
    (7 * WANT, WANT, "too large by a factor that here equals `w.shape[0]`"),
    (np.pi / 5, np.pi, "too small by a factor that here equals `w.shape[1]`"),
    (np.trunc(9 * WANT), 9 * WANT, "Integers stand where floats are due"),
    (W + 0.1 * DOUT, W - 0.1 * DOUT, "The step has the right size and the wrong sign"),
    (WANT, WANT + B, "It lacks a term equal to `b`"),
    (WANT, WANT * DOUT, "It lacks a factor of `dout`"),
    (WANT + 1e-6, WANT, "misplaced eps"),
    (W, W.sum(0), "right terms, but they are not yet combined"),
    (B[None], B, "only the shape is not"),
    (WANT**2, abs(WANT), "A square root is missing"),
    (np.roll(WANT, 1), WANT, "right values in the wrong places"),
    (spoilt(WANT, (range(7), Y)), WANT, "only in the true class's column"),
    (spoilt(spoilt(IMAGES, np.s_[:, [0, -1]]), np.s_[:, :, [0, -1]]), IMAGES, "only along the border"),
    (spoilt(STEPS, np.s_[:, 1:]), STEPS, "only in every step after the first"),
    (spoilt(GATES, np.s_[:, 5:10]), GATES, "only in the second of the four blocks"),
])  # fmt: skip
def test_what_the_output_shows_is_said_without_a_hidden_value(got, want, says):
    assert says in told(got, want)
    first, *lines = told(got, want, hidden=True).splitlines()
    assert says in "\n".join(lines) and not re.search(
        r"\d", re.sub(r"shape\[\d\]|float32", "", "".join(lines))
    )


@pytest.mark.parametrize("seed", range(20))
def test_an_unrelated_result_gets_no_hint(seed):
    rng = np.random.default_rng(seed)
    for got, want in [(rng.normal(size=(7, 5)), WANT), (rng.normal(), np.pi), (0.0, 0.3)]:
        assert "Likely cause" not in told(got, want)


def test_right_and_wrong_outputs_are_named_and_a_swap_is_noticed():
    names, want = ["dx", "dW", "db"], (WANT, W, B)
    assert "Right: dx and db. Wrong: dW." in told((WANT, DOUT, B), want, names)
    assert "dx and dW have changed places" in told((W, WANT, B), want, names)


def test_a_known_mistake_needs_more_than_nan_or_the_type_of_an_error():
    def hint(outcome, recorded):
        case = Case("c", Call(["f"], codec.encode(())), want=WANT, mistakes={"m": recorded})
        return judge(Recording("f", ["f"], 1, [case], {"m": "Hint."}), [outcome]).failures[0].hint

    assert hint(Outcome(Status.RETURNED, DOUT), ["value", DOUT]) == "Hint."
    assert not hint(Outcome(Status.RETURNED, WANT * np.nan), ["value", WANT * np.nan])
    error = Outcome(Status.RAISED, name="ValueError", message="bad")
    assert not hint(error, ["symptom", "raised ValueError: bad"])


@pytest.mark.parametrize("ordinary, hint", [(WANT, "A trap."), (DOUT, "")])
def test_a_traps_hint_is_shown_only_when_the_ordinary_cases_pass(ordinary, hint):
    call = Call(["f"], codec.encode(()))
    recording = Recording(
        "f", ["f"], 1, [Case("a", call, want=WANT), Case("b", call, want=WANT, hint="A trap.")]
    )
    outcomes = [Outcome(Status.RETURNED, ordinary), Outcome(Status.RETURNED, W)]
    assert judge(recording, outcomes).failures[-1].hint == hint


ARRAYS = arrays(
    st.sampled_from(["f8", "f4", "i8", "u1", "?"]),
    array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4),
)
PLAIN = st.one_of(ARRAYS, st.integers(), st.floats(), st.none(), st.text(max_size=2))
RESULTS = st.recursive(
    PLAIN, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner), max_leaves=3
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.data(), ARRAYS, RESULTS, st.booleans())
def test_no_result_breaks_the_diagnosis(data, want, anything, hidden):
    alike = data.draw(arrays(st.sampled_from(["f8", "i8", "?"]), want.shape))
    for got in (alike, anything):
        assert told(got, want, hidden=hidden).startswith("f: ")
        assert told((got, {"k": got}), (want, {"k": want}), ["a", "b"], hidden).startswith("f: ")
        assert told(want, anything, hidden=hidden).startswith("f: ")


def test_no_step_is_spoken_of_where_the_input_itself_is_due():
    assert "step" not in told(W + DOUT, W * (1 + 1e-16))


def test_a_mistake_is_ruled_out_by_a_case_that_it_fails_and_the_answer_passes():
    call = Call(["f"], codec.encode(()))
    made = [Case(name, call, want=WANT, mistakes={"m": ["value", DOUT]}) for name in "ab"]
    for second, hint in [(WANT, ""), (W, "Hint.")]:
        outcomes = [Outcome(Status.RETURNED, DOUT), Outcome(Status.RETURNED, second)]
        assert judge(Recording("f", ["f"], 1, made, {"m": "Hint."}), outcomes).failures[0].hint == hint


def test_lists_of_unequal_length_are_shown_where_they_part_unless_hidden():
    assert "From item 1 on it has [8, 9, 3], expected [2, 3]" in told([1, 8, 9, 3], [1, 2, 3])
    assert "From item" not in told([1, 8, 9, 3], [1, 2, 3], hidden=True)


def test_a_factor_is_named_the_right_way_up():
    case = Case("c", Call(["f"], codec.encode((W, 0.3))), ["w", "rate"], [], WANT)
    said = str(judge(Recording("f", ["f"], 1, [case]), [Outcome(Status.RETURNED, WANT / 0.7)]))
    assert "too large by a factor that here equals 1 over `1 - rate`" in said


def test_a_border_that_is_nearly_the_whole_image_is_no_place():
    want = RNG.normal(size=(2, 5, 5, 1))
    got = want + RNG.uniform(1, 2, want.shape)
    got[:, 2, 2] = want[:, 2, 2]
    assert "border" not in told(got, want)


def test_a_mistake_that_fits_only_a_later_case_or_output_is_not_named():
    call = Call(["f"], codec.encode(()))
    made = [Case(name, call, want=WANT, mistakes={"m": ["value", DOUT]}) for name in "ab"]
    outcomes = [Outcome(Status.RETURNED, W), Outcome(Status.RETURNED, DOUT)]
    assert "Hint." not in str(judge(Recording("f", ["f"], 1, made, {"m": "Hint."}), outcomes))
    pair = Case("c", call, [], ["loss", "dw"], (np.pi, WANT), mistakes={"m": ["value", (np.pi, DOUT)]})
    outcomes = [Outcome(Status.RETURNED, (np.e, DOUT))]
    assert "Hint." not in str(judge(Recording("f", ["f"], 1, [pair], {"m": "Hint."}), outcomes))


def test_a_mistake_that_fits_one_of_several_ordinary_failures_is_not_named():
    call = Call(["f"], codec.encode(()))
    made = [Case(name, call, want=WANT, mistakes={"m": ["value", DOUT]}) for name in "abc"]
    for second, named in [(W, False), (DOUT, True)]:
        outcomes = [Outcome(Status.RETURNED, each) for each in (DOUT, second, W)]
        assert ("Hint." in str(judge(Recording("f", ["f"], 1, made, {"m": "Hint."}), outcomes))) == named


def test_a_failure_that_can_be_shown_is_told_before_one_that_is_only_hidden():
    secret, public = (Case(name, Call(["f"], codec.encode(())), want=WANT) for name in ("secret", "public"))
    wrong = Outcome(Status.RETURNED, DOUT)
    hidden = judge(Recording("f", ["f"], 1, [secret, public]), [wrong, wrong], hidden=True)
    add_details(hidden, judge(Recording("f", ["f"], 1, [public]), [wrong]))
    assert "public: the result[0, 0] is" in str(hidden) and "Also failing: secret" in str(hidden)


def test_blocks_are_spoken_of_only_where_an_input_has_their_width():
    want = RNG.normal(size=(3, 12))
    assert "blocks" not in told(spoilt(want, np.s_[:, 3:6]), want)


@pytest.mark.parametrize("sprung, shown", [(2, 2), (3, 0)])
def test_a_bug_that_springs_many_traps_gets_the_hint_of_none(sprung, shown):
    made = [Case(name, Call(["f"], codec.encode(())), want=WANT, hint=f"Trap {name}.") for name in "abc"]
    outcomes = [Outcome(Status.RETURNED, DOUT if at < sprung else WANT) for at in range(3)]
    assert str(judge(Recording("f", ["f"], 1, made), outcomes)).count("About this case") == shown


def test_an_index_is_kept_apart_from_a_long_name():
    assert "w after step 2, at [0, 0], is" in told(DOUT, returns=["w after step 2"])


@pytest.mark.parametrize("where, hint", [(np.s_[:2, 0], "A trap."), (np.s_[:, 1:], "")])
def test_a_traps_hint_needs_the_wrong_entries_to_lie_where_it_was_set(where, hint):
    want = WANT * [0, 1, 1, 1, 1]
    mistakes = {"m": ["value", spoilt(want, np.s_[4:, 0])]}
    trap = Case("c", Call(["f"], codec.encode(())), want=want, hint="A trap.", mistakes=mistakes)
    outcome = Outcome(Status.RETURNED, spoilt(want, where))
    assert judge(Recording("f", ["f"], 1, [trap], {"m": "Hint."}), [outcome]).failures[0].hint == hint


def test_a_lone_1_is_not_taken_for_a_rounded_share():
    assert "fractions" not in told(1.0, 15 / 23)
