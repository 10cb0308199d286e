"""A small ordinary course with written questions, and a TA who uses the page's own requests."""

import contextlib
import re
import subprocess

import requests

from tests.ordinary import answer, filled, hand_in, tested
from tests.support import ENVIRONMENT, by_id, cell, gradebook

WHY, SHAPE = "sums/why", "sums/shape"
SECRETS = ("14703", "the_staffs_way", "staffs_plot")
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
RUBRIC = "**Rubric.** 1 point: it is not positive. 1 point: nor is it negative."
HIDDEN = "### BEGIN HIDDEN TESTS\nassert double(7351.5) == 14703\n### END HIDDEN TESTS"
SHOW = f"from IPython.display import display\ndisplay({{'image/png': '{PIXEL}'}}, raw=True)"
SKETCH = "### BEGIN SOLUTION\n# **Rubric.**\n# - 1 point: has axes\nstaffs_plot = 1\n### END SOLUTION"
HINT = "<details><summary>Hint $x^2$</summary>\n$$2x$$\n</details>"
CELLS = [
    cell(f"![A figure](data:image/png;base64,{PIXEL})\n\n{HINT}", "markdown"),
    answer("double", "x", "the_staffs_way = 2 * x\n    return the_staffs_way"),
    tested("double", f"assert double(1) == 2\n{HIDDEN}", 6),
    cell("Now for signs.\n\n**Question 1.** Why is the sign of $0$ not 1?", "markdown"),
    cell(f"It is neither.\n\n{RUBRIC}", "markdown", "why", solution=True, grade=True, points=2),
    cell(SHOW),
    cell("**Question 2.** What shape has the plot of `double`?", "markdown"),
    cell("A line.", "markdown", "shape", solution=True, grade=True, points=2),
    cell("Sketch it.", "markdown"),
    cell(SKETCH, grade_id="sketch", solution=True, grade=True, points=1),
]
ANSWERS = {
    "ann": "Zero is not positive, and zero is not negative.",
    "bob": "Bananas ripen in the dark.",
    "cat": "Zero is not positive and it is not negative either.",
    "dan": "No idea.",
    "eve": " No  idea.\n",
    "fay": 'Bananas ripen <script>document.title=1</script> <img src=x onerror="document.title=1">',
    "gus": None,
}


def submit(course, student, why, name="sums.ipynb", body="x + x", **answers):
    work = filled(course, double=f"def double(x):\n    return {body}", **answers)
    if "sketch" not in answers:
        by_id(work, "sketch")["source"] = "# YOUR CODE HERE\nraise NotImplementedError()"
    if why:
        by_id(work, "why")["source"] = why
    return hand_in(course, student, work, name)


def stored(course, student, name="why"):
    """The score and whether it waits, as nbgrader's own API reads them."""
    with gradebook(course) as book:
        grade = book.find_grade(name, "sums", "ps", student)
        return grade.score, grade.needs_manual_grade


class Ta:
    """`send` takes a route and a body, and returns a status and a reply."""

    def __init__(self, send, question=WHY):
        self.send, self.question, self.card = send, question, None

    @classmethod
    def at(cls, link, question=WHY):
        session = requests.Session()
        session.trust_env = False

        def send(route, body):
            response = session.post(link + route, json=body, timeout=300)
            return response.status_code, response.json()

        return cls(send, question)

    def ask(self, route, status=200, **body):
        got, reply = self.send(route, {"tab": "one", "question": self.question} | body)
        assert got == status, reply
        if "brief" in reply:
            self.card = reply
        return reply if status == 200 else reply["error"]

    def key(self, student):
        found = self.ask("search", text=student)["html"]
        return re.search(r'data-student="(\w+)"', found)[1]

    def name(self):
        return self.ask("name", key=self.card["key"])["name"]

    def open(self, student):
        return self.ask("open", key=self.key(student))

    def save(self, *numbers, together=False, **body):
        chosen = [self.card["items"][number - 1]["id"] for number in numbers]
        return self.ask("save", seen=self.card["seen"][: None if together else 1], chosen=chosen, **body)

    def case(self, student):
        """What the forms on a student's submission send."""
        html = self.ask("submission", key=(key := self.key(student)))["html"]
        versions = dict(re.findall(r'data-score="(\w+)"[^>]*data-version="(\w+)"', html))
        case = re.search(r'data-case="(\w+)"', html)[1]
        return html, {"key": key, "case": case, "versions": versions, "notebook": "sums"}


@contextlib.contextmanager
def serving(course, assignment, *tas, port=0):
    """Yield the process of `chainrule mark`, and the links that it printed."""
    command = ["chainrule", "mark", assignment, f"--port={port}", *(f"--ta={ta}" for ta in tas)]
    with subprocess.Popen(command, cwd=course, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as server:
        try:
            links = []
            for line in server.stdout:
                links += re.findall(r"http://127\.0\.0\.1:\S+", line)
                if "Ctrl+C" in line:
                    break
            assert len(links) == len(tas)
            yield server, links
        finally:
            server.kill()
