"""The marking page with 2,000 simulated students and six TAs, and the order of real answers.

One TA is in Chromium. The other five send the page's requests, since TAs have laptops of their own.
SHORT_ANSWERS may name a CSV of marked answers, with the columns question_id, student_answer and mark.
"""

import contextlib
import csv
import json
import os
import random
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

import psutil
import requests

from autograder.authoring.build import build
from autograder.authoring.rubric import scheme_of
from autograder.authoring.scaffold import init
from autograder.authoring.simulate import simulate, written_answer
from autograder.gradebook.hand_marks import Place, read_scored
from autograder.gradebook.holds import Basis
from autograder.gradebook.ledger import write_results
from autograder.gradebook.store import open_book
from autograder.grading.grade_class import grade
from autograder.marking.pile import Pile
from autograder.marking.work import Answer
from autograder.model import files
from autograder.model import result as stored
from autograder.model.cells import Role, read_notebook
from autograder.model.course import Course
from autograder.model.submission import read_submission
from autograder.term.penalties import settle_lateness
from benchmarks.timing import ENVIRONMENT
from tests.handout.browsing import chromium
from tests.marking.support import Ta, serving

ASSIGNMENT, NOTEBOOK, SIZE, TAS = "a1_knn", "knn", 2000, 6
SECONDS, PAUSE = 25, 0.5  # a TA who gives an answer half a second is far quicker than a real one
# From the key going down to the frame that shows the next answer.
STOPWATCH = """() => {
    window.waits = [];
    addEventListener("keydown", (event) => event.key === "Enter" && (window.pressed = event.timeStamp), true);
    const stop = () => waits.push((performance.now() - pressed) / 1000);
    new MutationObserver(() => requestAnimationFrame(() => setTimeout(stop)))
        .observe(document.querySelector("#answer"), { childList: true });
}"""


def agreement(path: Path) -> tuple[float, float]:
    """How often an answer has the mark of the one before it: in the page's order, and expected at random."""
    questions = defaultdict(list)
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            questions[row["question_id"]].append((row["student_answer"], row["mark"]))
    together, at_random = [], []
    for answers in questions.values():
        pile, size = Pile(), len(answers)
        pile.update({f"{n}": Answer(text, files.digest(text.split())) for n, (text, _) in enumerate(answers)})
        marks = [answers[int(n)][1] for n in pile.order]
        together.append(statistics.fmean(one == other for one, other in pairwise(marks)))
        at_random.append(sum(count * (count - 1) for count in Counter(marks).values()) / (size * (size - 1)))
    return statistics.fmean(together), statistics.fmean(at_random)


def make_class(folder: Path, size: int) -> tuple[Course, Place]:
    """One graded submission, copied for everyone with written answers of their own."""
    init(folder, [ASSIGNMENT])
    build(course := Course.open(folder), ASSIGNMENT)
    (model,) = simulate(course, ASSIGNMENT, 1)
    grade(course, ASSIGNMENT, own_code=True)
    source = read_notebook(course.path("source", ASSIGNMENT) / f"{NOTEBOOK}.ipynb")[0]
    answers = {c.grade_id: scheme_of(c).model_answer for c in source if c.role == Role.WRITTEN}
    words = " ".join(
        cell.source for cell in source if cell.role == Role.PLAIN and "base64" not in cell.source
    )
    vocabulary, rng = [word for word in words.split() if word.isalpha()], random.Random(0)
    notebooks = {
        step: json.loads((course.path(step, ASSIGNMENT, model) / f"{NOTEBOOK}.ipynb").read_bytes())
        for step in ("submitted", "autograded")
    }
    results = stored.load(course.path("autograded", ASSIGNMENT, model))
    results[NOTEBOOK].blank = []
    results[NOTEBOOK].scores |= dict.fromkeys(answers)
    with open_book(course, ASSIGNMENT) as book:
        for student in (f"simulated-{number:04}" for number in range(size - 1)):
            texts = {
                name: f"{written_answer(text, rng)} {' '.join(rng.choices(vocabulary, k=25))}"
                for name, text in answers.items()
            }
            for step, notebook in notebooks.items():
                for cell in notebook["cells"]:
                    name = cell["metadata"].get("nbgrader", {}).get("grade_id")
                    cell["source"] = texts.get(name, cell["source"])
                path = course.path(step, ASSIGNMENT, student) / f"{NOTEBOOK}.ipynb"
                files.write(path, json.dumps(notebook).encode())
            stored.save(course.path("autograded", ASSIGNMENT, student), results)
            basis = Basis(read_submission(course, ASSIGNMENT, student).work)
            write_results(book, student, None, results, {}, basis)
        book.db.commit()
    settle_lateness(course, ASSIGNMENT)
    return course, Place(NOTEBOOK, next(iter(answers)))


@contextlib.contextmanager
def marking(links: list[str], place: Place, acknowledged: dict[str, float]) -> Iterator[list[float]]:
    """These TAs mark until the block ends or the server dies. Yield the list of their waits."""
    waits, done = list[float](), threading.Event()

    def mark(link: str) -> None:
        ta, rng = Ta.at(link, str(place)), random.Random()
        with contextlib.suppress(requests.RequestException):
            ta.ask("next")
            while not done.wait(rng.uniform(0, 2 * PAUSE)):
                student, points = ta.name(), rng.randrange(200) / 100
                body = {
                    "tab": "one",
                    "question": str(place),
                    "seen": ta.card["seen"][:1],
                    "points": f"{points}",
                }
                start = time.perf_counter()
                status, reply = ta.send("save", body)
                waits.append(time.perf_counter() - start)
                if status == 200:
                    acknowledged[student], ta.card = points, reply
                else:
                    print(f"  refused: {reply['error']}")
                    ta.ask("next")

    with ThreadPoolExecutor(len(links)) as pool:
        running = [pool.submit(mark, link) for link in links]
        try:
            yield waits
        finally:
            done.set()
        for each in running:
            each.result()


def in_chromium(page: Any) -> list[float]:
    page.evaluate(STOPWATCH)
    end, answers = time.monotonic() + SECONDS, 0
    while time.monotonic() < end:
        for key in ("1", "2", "Enter"):
            page.keyboard.press(key)
        page.wait_for_timeout(1000 * PAUSE / 2)
        page.wait_for_selector("body[aria-busy=false]")
        answers += 1
    page.wait_for_timeout(200)
    waits, loads = page.evaluate("[waits, performance.getEntriesByType('navigation').length]")
    print(f"  {len(waits)} answers marked with {3 * answers} keys, and {loads - 1} page loads")
    return waits


def show(label: str, waits: list[float]) -> None:
    median, high = (1000 * statistics.quantiles(waits, n=20)[at] for at in (9, 18))
    print(f"  {label}: median {median:.0f} ms, 95th percentile {high:.0f} ms, of {len(waits)}")


def main(size: int = SIZE) -> None:
    if path := os.environ.get("SHORT_ANSWERS"):
        together, at_random = agreement(Path(path))
        print(f"The same mark as the answer before: {together:.1%} in order, {at_random:.1%} at random")
    with tempfile.TemporaryDirectory() as scratch, chromium() as page:
        course, place = make_class(Path(scratch, "course"), size)
        acknowledged: dict[str, float] = {}
        start = time.perf_counter()
        with serving(course.root, ASSIGNMENT, *(f"TA {n}" for n in range(TAS))) as (server, links):
            process = psutil.Process(server.pid)
            took, memory = time.perf_counter() - start, process.memory_info().rss / 1e6
            print(f"{size} students and {TAS} TAs: served after {took:.1f} s, in {memory:.0f} MB")
            page.set_viewport_size({"width": 1280, "height": 720})
            page.goto(f"{links[0]}#{place}")
            page.wait_for_selector(".paper")
            cpu = sum(process.cpu_times()[:2])
            with marking(links[1:], place, acknowledged) as waits:
                shown = in_chromium(page)
            cpu = (sum(process.cpu_times()[:2]) - cpu) / (len(waits) + len(shown))
            show("Enter to the next answer on the screen", shown)
            show("the other TAs' saves", waits)
            print(f"  the server's CPU time: {1000 * cpu:.0f} ms an answer")
            for view in ("progress", "queue"):
                start = time.perf_counter()
                Ta.at(links[0]).ask(view)
                print(f"  the {view} view: {time.perf_counter() - start:.2f} s")

            command = ["chainrule", "grade", ASSIGNMENT, "--force"]
            quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            with subprocess.Popen(command, cwd=course.root, env=ENVIRONMENT, **quiet) as grading:
                with marking(links, place, acknowledged) as waits:
                    time.sleep(SECONDS * 0.6)
                    server.kill()
                assert grading.poll() in (None, 0)
                grading.terminate()
            show("saves while `grade --force` runs", waits)
        with open_book(course, ASSIGNMENT) as book:
            kept = {student: each.hand.score for student, each in read_scored(book, place).items()}
        lost = sum(kept[student] != points for student, points in acknowledged.items())
        print(f"  after the server was killed: {lost} of {len(acknowledged)} acknowledged marks lost")
