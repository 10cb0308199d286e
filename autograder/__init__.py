"""The staff tool. It knows nothing about deep learning; docs/architecture.md maps it."""


def hidden_score(assignment: str, exercise: str) -> float:
    """The hidden block of a test cell. Only a Jupyter kernel runs it: our engine reads its arguments."""
    import sys

    from autograder.engine.in_kernel import score_in_kernel

    return score_in_kernel(assignment, exercise, sys._getframe(1).f_globals)
