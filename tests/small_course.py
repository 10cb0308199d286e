"""A course of `check` exercises with no deep learning in it, which builds in a moment."""

import textwrap

from autograder.authoring.build import build
from autograder.model.course import Course
from tests.ordinary import answer, tested
from tests.support import ROOT, by_id, cell, notebook, read, solved, write

CONFIG = (ROOT / "nbgrader_config.py").read_text() + '\nc.IncludeHeaderFooter.header = ""\n'
ENTRY = """
from autograder.exercise import Exercise

{name} = Exercise("{name}"{options})

@{name}.case("small")
def _(rng):
    return (int(rng.integers(10, 99)),)

@{name}.case("large", visible=False)
def _(rng):
    return (int(rng.integers(1000, 9999)),)
"""


def add_notebook(course, assignment, title, exercises, given="", options=""):
    """`exercises` gives the body of each function of x. Each is worth 4 points."""
    cells = [cell(f'from chainrule import Checker\n{given}\ncheck = Checker("{title}")', grade_id="given")]
    for name, body in exercises.items():
        hidden = f'from autograder import hidden_score\nhidden_score("{assignment}", "{name}")'
        test = f"check({name})\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
        cells += [answer(name, "x", body), tested(name, test, 4)]
        write(course / "assignments" / assignment / f"{name}.py", ENTRY.format(name=name, options=options))
    if not (course / "nbgrader_config.py").exists():
        write(course / "nbgrader_config.py", CONFIG)
    write(course / "source" / assignment / f"{title}.ipynb", notebook(cells))


def built(course, *assignments):
    return [line for name in assignments for line in build(Course.open(course), name, jobs=1)]


def configure(course, *lines):
    write(course / "nbgrader_config.py", "\n".join([CONFIG, *lines]))


def edit(path, old, new):
    assert old in (text := path.read_text())
    path.write_text(text.replace(old, new))


def work(course, assignment, title, blank=False, **bodies):
    """The release with the solutions in it, but for the functions whose `bodies` are given."""
    filled = (
        read(course / "release" / assignment / f"{title}.ipynb")
        if blank
        else solved(course, assignment, title)
    )
    for name, body in bodies.items():
        by_id(filled, name)["source"] = f"def {name}(x):\n{textwrap.indent(body, '    ')}"
    return filled


def hand_in(course, student, assignment, title, **options):
    path = course / "submitted" / student / assignment / f"{title}.ipynb"
    return write(path, work(course, assignment, title, **options))
