"""Small exercises with no list of mistakes, for the tests of the diagnosis."""

from unittest.mock import patch

import numpy as np

from chainrule import calling, cases, codec
from chainrule.cases import Call, Case, Recording
from chainrule.diagnosis import steps
from chainrule.diagnosis.inspection import look_closer
from chainrule.judge import judge
from tests.test_kit_grades import defined

RNG = np.random.default_rng(0)
W, DOUT, B = RNG.normal(size=(7, 5)), RNG.normal(size=(7, 5)), RNG.normal(size=5)
Y = np.array([0, 3, 1, 1, 4, 2, 0])
WANT, IMAGES, STEPS, GATES = map(RNG.standard_normal, [(7, 5), (2, 6, 6, 1), (2, 5, 3), (3, 20)])


def recorded(solution, *inputs):
    made = [Case(f"c{at or ''}", Call(["f"], codec.encode(each))) for at, each in enumerate(inputs)]
    for case in made:
        case.want = calling.run(case.call, defined(solution)).value
        case.steps = calling.run(steps.request(case), defined(solution)).value
    return cases.loads(cases.dumps([Recording("f", ["f"], 1, made)]))[0]


def inspected(recording, source, seconds=5):
    """`seconds` for the search are generous, so that a busy machine changes nothing."""
    namespace = defined(source)
    before, code = dict(namespace), namespace["f"].__code__
    outcomes = [calling.run(case.call, namespace) for case in recording.cases]
    verdict = judge(recording, outcomes)
    with patch("chainrule.diagnosis.search.SECONDS", seconds), patch("chainrule.diagnosis.bench.QUICK", 5):
        look_closer(recording, outcomes, verdict, lambda call: calling.run(call, namespace))
    assert namespace.keys() - before.keys() <= {"__warningregistry__"} and namespace["f"].__code__ is code
    return str(verdict)


def function(body):
    return "def f(x, y):\n    " + body.replace("\n", "\n    ")
