"""nbgrader's own commands reach our engine, and its own executor and Validate agree with it."""

import shutil

import pytest
from nbgrader.apps import NbGraderAPI

from autograder.authoring.simulate import simulate
from autograder.model.course import Course
from tests.support import auto_scores, by_id, page, read, result, run, shown, solved, write

STOCK = "--Autograde.exporter_class=nbconvert.exporters.NotebookExporter"


@pytest.mark.slow
def test_the_stock_executor_gives_the_same_scores_but_for_retries(course, tmp_path):
    students = simulate(Course.open(course), "a1_knn", 30)
    stock = shutil.copytree(course, tmp_path / "stock")
    assert "Graded 30 submissions" in run(course, "nbgrader", "autograde", "a1_knn")
    run(stock, "nbgrader", "autograde", "a1_knn", STOCK, "--Execute.timeout=300")
    ours, theirs = auto_scores(course, "a1_knn"), auto_scores(stock, "a1_knn")
    retried = [(student, name) for student in students for name in result(course, student).retried]
    for student, name in retried:
        assert ours[student].pop(name) > theirs[student].pop(name)
    assert ours == theirs and retried
    assert len({sum(filter(None, scores.values())) for scores in ours.values()}) > 5


def test_the_formgraders_buttons_run_our_engine(course, monkeypatch):
    monkeypatch.chdir(course)
    write(course / "submitted/x[1]/a1_knn/knn (1).ipynb", solved(course))
    write(course / "submitted/s/a1_knn/knn (1).ipynb", solved(course))
    shutil.rmtree(course / "release")
    shutil.rmtree(course / "source/a1_knn/checks")
    opened = Course.open()
    api = NbGraderAPI(opened.directory, config=opened.config)
    assert (
        api.generate_assignment("a1_knn")["success"] and (course / "release/a1_knn/checks/knn.bin").exists()
    )
    assert api.autograde("a1_knn", "s")["success"] and list(auto_scores(course, "a1_knn")) == ["s"]
    assert api.autograde("a1_knn", "x[1]")["success"]
    assert sum(auto_scores(course, "a1_knn")["x[1]"].values()) == 49
    assert api.generate_feedback("a1_knn", "s")["success"]
    by_button = page(course, "s")
    run(course, "chainrule", "feedback", "a1_knn")
    assert by_button == page(course, "s") and "hidden_score" not in by_button


@pytest.mark.parametrize("answer, says", [
    ("import sys; print('noise', file=sys.stderr); return np.mean(a == b)", None),
    ("return np.sum(a == b)", "This is a count, not a fraction."),
    ("raise NotImplementedError()", "accuracy: not attempted"),
])  # fmt: skip
def test_validate_agrees_with_check(course, answer, says):
    from nbgrader.validator import Validator

    work = solved(course)
    by_id(work, "accuracy")["source"] = f"def accuracy(a, b):\n    {answer}"
    for each in work["cells"]:
        if each["metadata"].get("nbgrader", {}).get("grade_id") == "cross_validate":
            each["source"] = each["source"].replace("accuracy(y[val], ", "np.mean(y[val] == ")
        if each["cell_type"] == "markdown" and each["source"] == "YOUR ANSWER HERE":
            each["source"] = "An answer."
    path = write(course / "release/a1_knn/knn.ipynb", work)
    config = Course.open(course).config
    config.Execute.timeout = 300
    failed = Validator(config=config).validate(str(path)).get("failed", [])
    assert [each["source"] for each in failed] == (["check(accuracy)"] if says else [])
    assert not says or says in failed[0]["raw_error"]


def test_an_untouched_release_runs_without_a_traceback(built_course):
    import nbformat
    from nbclient import NotebookClient

    folder = built_course / "release/a1_knn"
    blank = nbformat.from_dict(read(folder / "knn.ipynb"))
    NotebookClient(
        blank, timeout=300, skip_cells_with_tag="", resources={"metadata": {"path": folder}}
    ).execute()  # raises on an error
    texts = list(map(shown, blank.cells))
    assert sum(text.endswith(": not attempted") for text in texts) == 14
    assert sum(text.startswith("Skipped: ") for text in texts) >= 6
    assert "0 of 14 exercises pass" in "".join(texts)
