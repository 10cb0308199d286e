"""`upgrade` brings our changes into an edited copy, and loses none of the instructor's."""

import json
import shutil

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.authoring.merge import merge_file
from autograder.authoring.scaffold import BASE, init
from autograder.authoring.upgrade import apply_upgrade, plan_upgrade
from autograder.model import files
from autograder.model.course import Course
from tests.small_course import edit
from tests.support import cell, notebook, read, write

LONG = "one\ntwo\nthree\nfour\nfive"


def made(**texts):
    return notebook([cell(text) | {"id": key} for key, text in texts.items()])


def texts(path):
    nbformat.validate(nbformat.read(path, 4))
    return {each["id"]: each["source"] for each in read(path)["cells"]}


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """The course that comes with chainrule, and an instructor's copy of it."""
    ours = tmp_path / "ours"
    write(ours / "nbgrader_config.py", "c = get_config()\n")
    for name in ("hw1", "hw2", "hw3"):
        write(ours / f"source/{name}/n.ipynb", made(a=LONG, b="b", c="c", d="d"))
        write(ours / f"assignments/{name}/entry.py", LONG)
    monkeypatch.setattr(files, "TEMPLATE", ours)
    init(tmp_path / "mine")
    return ours, tmp_path / "mine"


def upgrade(course, **options):
    planned = plan_upgrade(Course.open(course), **options)
    apply_upgrade(Course.open(course), planned)
    return "\n".join(planned.lines)


def test_edits_on_both_sides_are_merged_cell_by_cell(folders):
    ours, mine = folders
    write(ours / "source/hw1/n.ipynb", made(a=LONG.replace("one", "ONE"), new="new", b="ours", d="D"))
    edited = made(a=LONG.replace("five", "FIVE"), own="own", b="mine", c="c", d="d")
    edited["cells"][-1] |= {"execution_count": 3, "metadata": {"scrolled": True}}
    write(mine / "source/hw1/n.ipynb", edited)
    edit(ours / "assignments/hw1/entry.py", "one", "ONE")
    edit(mine / "assignments/hw1/entry.py", "five", "FIVE")
    write(ours / "assignments/hw1/added.py", "")
    before = files.read_tree(mine)
    assert "Add assignments/hw1/added.py" in plan_upgrade(Course.open(mine)).lines
    assert files.read_tree(mine) == before

    assert "Conflict: source/hw1/n.ipynb, in the cells b. Your version stands" in upgrade(mine)
    both = "ONE\ntwo\nthree\nfour\nFIVE"
    merged = texts(mine / "source/hw1/n.ipynb")
    assert list(merged.items()) == [("a", both), ("own", "own"), ("new", "new"), ("b", "mine"), ("d", "D")]
    assert (mine / "assignments/hw1/entry.py").read_text() == both
    assert texts(mine / "reports/upgrade/source/hw1/n.ipynb")["b"] == "ours"
    assert upgrade(mine).endswith("The course is up to date.")


def test_what_is_handed_out_waits_and_what_was_deleted_stays_so(folders):
    ours, mine = folders
    for name in ("hw2", "hw3"):
        write(ours / f"source/{name}/n.ipynb", made(a="changed"))
        write(ours / f"source/{name}/elective.ipynb", made(a="new"))
    write(mine / "bundles/hw2.zip", "")
    for part in ("source", "assignments"):
        shutil.rmtree(mine / part / "hw3")
    assert "Left alone: hw2" in upgrade(mine)
    assert texts(mine / "source/hw2/n.ipynb")["a"] == LONG and not (mine / "source/hw3").exists()
    shutil.rmtree(mine / "bundles")
    upgrade(mine)
    assert (
        texts(mine / "source/hw2/n.ipynb") == {"a": "changed"}
        and (mine / "source/hw2/elective.ipynb").exists()
    )


def test_a_copy_with_no_recorded_version_gets_a_list(folders, tmp_path):
    ours, mine = folders
    (mine / BASE).unlink()
    unedited = shutil.copytree(mine, tmp_path / "unedited")
    write(ours / "source/hw1/n.ipynb", made(a=LONG, b="B", c="c", d="d"))
    before = files.read_tree(mine)
    assert "Differs: source/hw1/n.ipynb, in the cells b" in upgrade(mine) and files.read_tree(mine) == before
    upgrade(mine, unedited=unedited)
    assert texts(mine / "source/hw1/n.ipynb")["b"] == "B" and (mine / BASE).exists()


SIDE = st.lists(
    st.tuples(st.sampled_from("abcdef"), st.sampled_from(["", "!", "?"])), unique_by=lambda pair: pair[0]
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(SIDE, SIDE)
def test_no_edit_of_the_instructors_is_ever_lost(mine, new):
    base = {key: key for key in "abcd"}
    mine, new = ({key: key + change for key, change in side} for side in (mine, new))
    content, _ = merge_file("n.ipynb", *(json.dumps(made(**side)).encode() for side in (base, mine, new)))
    cells = [(each["id"], "".join(each["source"])) for each in json.loads(content)["cells"]]
    assert len(dict(cells)) == len(cells)
    for key in "abcdef":
        assert dict(cells).get(key) == (new if mine.get(key) == base.get(key) else mine).get(key)


def test_a_deleted_file_is_no_conflict_and_a_pasted_cell_is_kept(folders):
    ours, mine = folders
    edit(ours / "assignments/hw1/entry.py", "one", "ONE")
    (mine / "assignments/hw1/entry.py").unlink()
    edit(ours / "source/hw2/n.ipynb", "one", "ONE")
    pasted = read(path := mine / "source/hw2/n.ipynb")
    pasted["cells"].append(pasted["cells"][1] | {"source": "pasted"})  # with the same id
    write(path, pasted)
    said = upgrade(mine)
    assert "Conflict" not in said and "entry.py, which you deleted" in said
    assert [each["source"][:3] for each in read(path)["cells"]] == ["ONE", "b", "c", "d", "pas"]
