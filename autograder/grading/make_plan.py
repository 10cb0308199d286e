"""The plan by which a class is graded."""

from autograder.authoring.plan import plan_of
from autograder.grading.solution_trial import try_solution
from autograder.model.course import Course
from autograder.model.plan import Plan
from autograder.model.policy import Policy
from autograder.model.suite import Suite


def make_plan(course: Course, suite: Suite, policy: Policy, remember: bool = True) -> Plan:
    plan = plan_of(course, suite, policy)
    try_solution(course, suite, plan, remember)
    return plan
