"""A student's and a TA's day, in headless Chromium."""

import base64
import io
import sys

import pytest
from matplotlib.figure import Figure
from playwright.sync_api import expect

from autograder.feedback.release import release_feedback
from autograder.grading.grade_class import grade
from autograder.model import files
from autograder.model.course import Course
from autograder.term.collect.command import collect
from tests.handout.browsing import chromium, jupyter, screenshot
from tests.handout.environments import make_environment
from tests.support import by_id, cell, gradebook, read, run, solved, write

QUESTION, BLANK = "why_test_once", ("cost_of_knn", "one_split")
COUNT = "def accuracy(y_true, y_pred):\n    return np.sum(y_true == y_pred)"
ANSWER = "Too high: the best of 200 scores is partly luck on that one test set."
COMMENT = "Right. Say also what they should have done <instead>."
RAN = "top.ran = 1"
SVG = f'<svg xmlns="http://www.w3.org/2000/svg" onload="{RAN}"><script>{RAN}</script></svg>'
MARKUP = f"""<script>{RAN}</script><img src=x onerror="{RAN}">{SVG}<iframe srcdoc="<script>{RAN}</script>">
</iframe><style>body {{ display: none }}</style>

[a link](javascript:top.ran=1) <a href="javascript:{RAN}">another</a>"""


@pytest.fixture(scope="module")
def browser_page():
    with chromium() as page:
        yield page


@pytest.fixture
def page(browser_page):
    yield browser_page
    browser_page.goto("about:blank")


def command(page, name, **arguments):
    page.evaluate("([name, given]) => void jupyterapp.commands.execute(name, given)", [name, arguments])


@pytest.mark.slow
def test_a_student_on_a_shared_server(course, kit, page, tmp_path):
    """The student has the kit and nbgrader, and is told only where the exchange is."""
    setting, home = f"c.Exchange.root = {str(tmp_path / 'exchange')!r}\n", tmp_path / "student"
    with (course / "nbgrader_config.py").open("a") as config:
        config.write(setting)
    run(course, "nbgrader", "release_assignment", "a1_knn")
    python = make_environment(tmp_path / "env", kit, ["nbgrader"])
    run(tmp_path, python, "-c", "import importlib.util; assert not importlib.util.find_spec('autograder')")
    write(tmp_path / "user/config/nbgrader_config.py", setting)
    home.mkdir()
    with jupyter(python, home, tmp_path / "user") as address:
        page.goto(address("lab"))
        page.wait_for_selector(".jp-Launcher")
        command(page, "nbgrader:open-assignment-list")
        page.get_by_role("button", name="Fetch", exact=True).click()
        page.locator("#fetched_assignments_list").get_by_text("a1_knn").click()

        work, trace = read(path := home / "a1_knn/knn.ipynb"), tmp_path / "experiment-ran"
        for each in solved(course)["cells"]:
            if (info := each["metadata"].get("nbgrader", {})).get("solution"):
                code = each["cell_type"] == "code"
                by_id(work, info["grade_id"])["source"] = each["source"] if code else ANSWER
        experiment = next(c for c in work["cells"] if "experiment" in c["metadata"].get("tags", ()))
        experiment["source"] += f"\nopen({str(trace)!r}, 'w')"
        write(path, work)
        page.get_by_role("button", name="Validate").click()
        expect(page.locator(".jp-Dialog")).to_contain_text("Success! Your notebook passes all the tests")
        assert not trace.exists()
        page.locator(".jp-Dialog button.jp-mod-accept").click()
        page.get_by_role("button", name="Submit").click()
        page.get_by_role("button", name="Fetch Feedback").wait_for()

        opened = Course.open(course)
        collect(opened, "a1_knn", None, None, False)
        (student,) = opened.students("submitted", "a1_knn")
        handed = files.read_tree(course / "submitted" / student / "a1_knn")
        assert set(handed) == {"knn.ipynb", "checks/knn.bin", "timestamp.txt", "submission_secret.txt"}
        grade(opened, "a1_knn", jobs=1)
        with gradebook(course) as book:
            for name in (QUESTION, *BLANK):
                mark = book.find_grade(name, "knn", "a1_knn", student)
                mark.manual_score, mark.needs_manual_grade = 2, False
            book.db.commit()
        release_feedback(opened, "a1_knn", jobs=1)
        page.get_by_role("button", name="Fetch Feedback").click()
        page.get_by_text("view feedback").wait_for()
        screenshot(page, "assignment-list")
        assert "55 / 55" in next(home.glob("a1_knn/feedback/*/knn.html")).read_text()

        # A fresh release, as a student meets it: run the first two cells, type an answer, run its check.
        write(path, work := read(course / "release/a1_knn/knn.ipynb"))
        command(page, "docmanager:open", path="a1_knn/knn.ipynb")
        page.wait_for_function(
            "jupyterapp.shell.currentWidget.sessionContext?.session?.kernel?.status == 'idle'"
        )
        for grade_id in ("colab-setup", "knn-given-1", "accuracy", "test_accuracy"):
            index = work["cells"].index(by_id(work, grade_id))
            go = "i => { const book = jupyterapp.shell.currentWidget.content; book.activeCellIndex = i; "
            page.evaluate(go + "return book.scrollToItem(i, 'center') }", index)
            if grade_id == "accuracy":
                page.locator(".jp-Cell.jp-mod-active .cm-content").fill(COUNT)
            command(page, "notebook:run-cell")
        output = page.locator(".jp-Cell.jp-mod-active .jp-OutputArea-output")
        expect(output).to_contain_text("Likely cause: This is a count, not a fraction.")
        screenshot(page, "jupyterlab")


def plot():
    figure, image = Figure(figsize=(4, 1.6), layout="tight"), io.BytesIO()
    figure.subplots().plot([1, 3, 5, 9, 15], [0.79, 0.81, 0.82, 0.81, 0.8], marker="o")
    figure.savefig(image, format="png")
    return base64.b64encode(image.getvalue()).decode()


def shown(data):
    return {"output_type": "display_data", "data": data, "metadata": {}}


def submission(course):
    work = solved(course)
    by_id(work, "accuracy")["source"] = COUNT
    by_id(work, QUESTION)["source"] = ANSWER
    above = work["cells"][: work["cells"].index(by_id(work, QUESTION))]
    experiment = [each for each in above if "experiment" in each["metadata"].get("tags", ())][-1]
    experiment["outputs"] = [shown({"image/png": plot()})]
    active = {"text/html": MARKUP, "text/markdown": MARKUP, "image/svg+xml": SVG, "text/plain": MARKUP}
    active |= {"application/javascript": RAN, "text/latex": MARKUP}
    outputs = [shown({mime: text}) for mime, text in active.items()]
    outputs.append({"output_type": "error", "ename": MARKUP, "evalue": MARKUP, "traceback": [MARKUP]})
    work["cells"] += [cell(MARKUP, "markdown"), cell(MARKUP, "raw"), cell(f"'''{MARKUP}'''")]
    work["cells"][-1]["outputs"] = outputs
    return work


def assert_inert(page):
    page.wait_for_load_state("load")
    assert page.evaluate("top.ran") is None and page.locator("body").is_visible()
    assert not page.locator("iframe, [onerror], [onload], a[href^='javascript:top']").count()
    assert RAN in page.inner_text("body")


def test_a_ta_marks_an_answer_and_the_student_reads_it(course, page, tmp_path):
    write(course / "submitted/simulated/a1_knn/knn.ipynb", submission(course))
    with (course / "nbgrader_config.py").open("a") as config:
        config.write(f"c.Exchange.root = {str(tmp_path / 'exchange')!r}\n")
    (tmp_path / "exchange").mkdir()
    with jupyter(sys.executable, course, tmp_path / "user") as address:
        page.goto(manage := address("formgrader/manage_submissions/a1_knn"))
        page.locator("td.autograde a").click()
        page.get_by_text("Successfully autograded").wait_for()
        with gradebook(course) as book:
            notebook = book.find_submission_notebook("knn", "a1_knn", "simulated")
            # The words in the student's own cells may be meant for the blank boxes.
            assert {each.name for each in notebook.grades if each.needs_manual_grade} == {QUESTION, *BLANK}
            page.goto(address(f"formgrader/submissions/{notebook.id}/"))
        assert_inert(page)
        assert page.locator(f"img[src*='{plot()[:200]}']").evaluate("image => image.naturalWidth") == 400
        rubric = page.locator(f".cell:has(#{QUESTION}) + .cell")
        expect(rubric).to_contain_text("Model answer (staff only). Too high")
        expect(rubric).to_contain_text("Rubric. 1 point")
        zeros = [(f"#{name}", "0") for name in BLANK]
        for field, text in [*zeros, (f"#{QUESTION}", "1.5"), (f"#{QUESTION}-comment", COMMENT)]:
            with page.expect_response(lambda response: response.request.method == "PUT"):
                page.locator(field).fill(text)
                page.locator(field).blur()
        page.locator(f"#{QUESTION}").evaluate("field => field.scrollIntoView({block: 'center'})")
        screenshot(page, "formgrader")
        page.goto(manage)
        page.locator("td.generate-feedback a").click()
        page.get_by_text("Successfully generated feedback").wait_for()

    page.set_viewport_size({"width": 390, "height": 780})
    page.goto((course / "feedback/simulated/a1_knn/knn.html").as_uri())
    screenshot(page, "feedback-phone")
    assert_inert(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("link", name=QUESTION).click()
    expect(page.locator(".verdict", has_text=QUESTION)).to_contain_text("1.5 / 2")
    expect(page.locator(".comment")).to_contain_text(COMMENT)
    page.locator(".comment").evaluate("comment => comment.scrollIntoView({block: 'center'})")
    screenshot(page, "comment-phone")
    for secret in ("awaits a TA", "Rubric", "Model answer", "hidden_score"):
        assert secret not in page.content()
