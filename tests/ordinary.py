"""A small course of plain `assert` cells, with no assignments/ folder."""

from tests.support import by_id, cell, notebook, read, run, typed, write


def answer(name, signature, body):
    source = f"def {name}({signature}):\n    ### BEGIN SOLUTION\n    {body}\n    ### END SOLUTION"
    return cell(source, grade_id=name, solution=True)


def tested(name, source, points):
    return cell(source, grade_id=f"test_{name}", grade=True, points=points)


HIDDEN = "assert np.allclose(double(np.array([7351.5])), [14703]), 'expected 14703'"
CELLS = [
    cell("# Sums", "markdown"),
    cell("import numpy as np\nfrom numpy.testing import assert_equal", grade_id="imports"),
    cell("SCALE = 2"),
    answer("double", "x", "return SCALE * x"),
    tested(
        "double",
        f"assert np.allclose(double(np.ones(2)), 2)\n### BEGIN HIDDEN TESTS\n{HIDDEN}\n### END HIDDEN TESTS",
        2,
    ),
    answer("total", "path", "return sum(map(int, open(path).read().split()))"),
    tested("total", "assert_equal(total('data/numbers.txt'), 6)", 3),
    answer("sign", "x", "return (x > 0) - (x < 0)"),
    tested("sign", "sum(sign(x) == y for x, y in [(2, 1), (0, 0), (-3, -1), (-1, -1)])", 4),
    cell("Why is the sign of 0 not 1?", "markdown"),
    cell("It is neither positive nor negative.", "markdown", "why", solution=True, grade=True, points=1),
]
FULL = {"test_double": 2, "test_total": 3, "test_sign": 4, "why": 0}


def make_course(folder, cells=CELLS, config=""):
    write(folder / "nbgrader_config.py", f"c = get_config()\n{config}\n")
    write(folder / "source/ps/sums.ipynb", notebook(cells))
    write(folder / "source/ps/data/numbers.txt", "1 2 3")
    run(folder, "nbgrader", "generate_assignment", "ps")
    return folder


def filled(course, **answers):
    """The release with the solutions, and then `answers`, in it."""
    release = read(course / "release/ps/sums.ipynb")
    for each in read(course / "source/ps/sums.ipynb")["cells"]:
        if (info := each["metadata"].get("nbgrader", {})).get("solution") and each["cell_type"] == "code":
            by_id(release, info["grade_id"])["source"] = typed(each["source"])
    for grade_id, source in answers.items():
        by_id(release, grade_id)["source"] = source
    return release


def hand_in(course, student, content, name="sums.ipynb"):
    return write(course / "submitted" / student / "ps" / name, content)
