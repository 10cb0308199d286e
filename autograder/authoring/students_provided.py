"""The students' provided.py, which holds no answer that still earns points."""

from autograder.authoring.provided import provided_text
from autograder.model.course import Course
from autograder.model.suite import Suite
from autograder.term.deadlines.lateness import can_earn_points


def still_open(course: Course, suite: Suite) -> set[tuple[str, str]]:
    """The notebooks, as (assignment, notebook), whose answers a student must take from their own work."""
    lenders = {(piece.assignment, piece.notebook) for piece in suite.borrowed if piece.is_answer}
    earlier = {assignment for assignment, _ in lenders} - {suite.assignment}
    early = suite.assignment in course.settings.hand_out_early
    closed = {assignment for assignment in earlier if early or not can_earn_points(course, assignment)}
    return {lender for lender in lenders if lender[0] not in closed}


def students_provided(course: Course, suite: Suite) -> tuple[bytes, list[str]]:
    """Its text as of now, and what the instructor should know of it."""
    withheld = still_open(course, suite)
    notes = [
        f"{assignment} can still earn points, so provided.py takes its functions from each student's own "
        f"notebook. Once it has closed, a new bundle of {suite.assignment} has the staff's versions."
        for assignment in sorted({assignment for assignment, _ in withheld} - {suite.assignment})
    ]
    if suite.assignment in course.settings.hand_out_early:
        notes.append(f"Handed out early: {suite.assignment} has the staff's answers to earlier assignments.")
    return provided_text(suite.borrowed, withheld).encode(), notes
