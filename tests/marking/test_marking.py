"""Marking by question, through the requests that the page makes."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from autograder.feedback.release import release_feedback
from autograder.feedback.write import write_feedback
from autograder.gradebook.history import read_history
from autograder.gradebook.store import open_book
from autograder.grading.grade_class import grade
from autograder.marking.links import Links
from autograder.model.course import Course
from autograder.term.deadlines.commands import due
from autograder.term.standing import read_standings
from tests.marking.support import CELLS, PIXEL, SECRETS, SHAPE, Ta, serving, stored, submit
from tests.ordinary import make_course
from tests.support import cell, gradebook, page, run, write


def regrade(*students):
    grade(Course.open(), "ps", list(students) or None, jobs=1, own_code=True)


def feedback(folder, student):
    write_feedback(Course.open(), "ps", [student], jobs=1)
    return page(folder, student, "ps", "sums")


def rows(ta, **points):
    return [
        {"id": item["id"], "text": item["text"], "wording": item["wording"]}
        | {"points": points.get(f"item{number}", str(item["points"]))}
        for number, item in enumerate(ta.card["items"], 1)
    ]


def test_one_ta_marks_a_question_with_like_answers_together_and_no_blank(folder, tas):
    ada, seen = tas[0], []
    card = ada.ask("next")
    assert "Why is the sign" in card["brief"] and "It is neither" in card["brief"]
    assert "Now for signs" not in card["brief"] and card["total"] == 6
    while ada.card["key"]:
        seen.append(ada.name())
        assert not re.search(rf"\b{seen[-1]}\b", str(ada.card))
        assert ada.card["draft"] == {"chosen": [], "points": "", "comment": ""}
        ada.save(1)
    assert all(
        abs(seen.index(a) - seen.index(b)) == 1 for a, b in [("ann", "cat"), ("bob", "fay"), ("dan", "eve")]
    )
    assert {stored(folder, student) for student in seen} == {(1, False)} and len(seen) == 6
    with open_book(Course.open(), "ps") as book:
        last = read_history(book, "cat")[-1]
    assert (last.reason.who, last.cells) == ("Ada", {"sums/why": (None, 1)})


def test_a_question_about_a_plot_or_a_function_shows_the_students_own(tas):
    ada = tas[0]
    assert PIXEL not in ada.open("ann")["html"]
    html = ada.ask("next", question=SHAPE)["html"]
    assert PIXEL in html and "Straight." in html and "x + x" in re.sub("<[^>]*>", "", html)


def test_nobody_is_handed_an_answer_that_another_has_open(tas):
    ada, ben = tas
    assert len(ada.open("dan")["seen"]) == 2
    handed = set()
    while (
        ben.ask("next", key=ben.card and ben.card["key"], shuffled=True)["key"] and ben.name() not in handed
    ):
        handed.add(ben.name())
    assert handed == {"ann", "bob", "cat", "fay"}
    assert ben.open("eve")["open_by"] == "Ada"


def test_duplicates_are_marked_and_undone_at_once(folder, tas):
    ada = tas[0]
    ada.open("eve")
    assert ada.save(2, together=True, comment="Try.")["saved"] == 2
    assert stored(folder, "dan") == stored(folder, "eve") == (1, False)
    assert ada.ask("undo")["undone"]["comment"] == "Try." and ada.name() == "eve"
    assert stored(folder, "dan") == stored(folder, "eve") == (0, True)
    assert ada.card["comments"] == [] and "nothing to undo" in ada.ask("undo", 400)


def test_a_stale_write_is_refused(folder, tas):
    ada, ben = tas
    ada.open("ann"), ben.open("ann")
    ben.save(1, 2)
    assert "Ben gave it 2" in ada.save(1, status=409)
    ada.open("ann")
    ada.save(1)
    assert "changed since" in ben.ask("undo", 400)
    ada.open("cat")
    with gradebook(folder) as book:
        book.find_grade("why", "sums", "ps", "cat").manual_score = 0.5
        book.find_grade("why", "sums", "ps", "cat").needs_manual_grade = False
        book.db.commit()
    assert "The formgrader gave it 0.5" in ada.save(1, status=409)
    ada.open("bob")
    submit(folder, "bob", "A new answer.")
    regrade()
    assert "changed" in ada.save(1, status=409)
    assert [stored(folder, each) for each in ("ann", "cat", "bob")] == [(1, False), (0.5, False), (0, True)]


def test_a_save_whose_reply_was_lost_can_be_sent_again(folder, tas):
    ada = tas[0]
    card = ada.open("ann")
    ada.save(1)
    ada.card = card
    ada.save(1)
    assert stored(folder, "ann") == (1, False)


def test_work_that_changes_or_arrives_while_the_page_is_served_comes_up(folder, tas):
    ada = tas[0]
    ada.ask("next")
    while ada.card["key"]:
        ada.save(1, together=True)
    submit(folder, "ann", "Second thoughts."), submit(folder, "hal", "A late one.")
    regrade()
    shown = [ada.ask("next")["html"], ada.save(1)["html"]]
    assert any("Second thoughts" in each and "needs a new look" in each for each in shown)
    assert any("A late one" in each for each in shown) and not ada.save(1)["key"]


def test_typed_points(folder, tas):
    ada = tas[0]
    for text in ("3", "-1", "nan", "1e0", "1,5,0", "two"):
        ada.open("ann")
        assert text in ada.save(points=text, status=400)
    assert stored(folder, "ann") == (0, True)
    ada.save(points=" 1,5")
    assert stored(folder, "ann") == (1.5, False)


def test_a_mark_is_charged_todays_late_penalty(folder, tas):
    write(folder / "submitted/ann/ps/timestamp.txt", "2026-02-02 13:00:00 UTC")
    with (folder / "nbgrader_config.py").open("a") as config:
        config.write("c.Chainrule.late_percent_per_day = 50\n")
    due(Course.open(), "ps", "2026-02-02 12:00")
    regrade()
    tas[0].open("ann")
    tas[0].save(1, 2)
    with gradebook(folder) as book:
        assert book.find_submission_notebook("sums", "ps", "ann").late_submission_penalty == 4


def test_changing_an_items_points_rescores_all_who_got_it(folder, tas):
    ada, ben = tas
    for student, numbers, points in [
        ("ann", (1, 2), ""),
        ("cat", (1,), ""),
        ("bob", (2,), ""),
        ("fay", (1,), "2"),
    ]:
        ada.open(student)
        ada.save(*numbers, points=points)
    old, added = ada.card["rubric"], {"points": "-0,5", "text": "Rambles"}
    assert ada.ask("rubric", rubric=old, items=[*rows(ada, item1="0.25"), added, {}])["rescored"] == 2
    assert [stored(folder, each)[0] for each in ("ann", "cat", "bob", "fay")] == [1.25, 0.25, 1, 2]
    assert "Another TA" in ben.ask("rubric", 409, rubric=old, items=[])
    ben.open("dan")
    ben.save(2, 3)
    assert stored(folder, "dan") == (0.5, False)

    release_feedback(Course.open(), "ps", jobs=1)
    lower = {"rubric": ben.card["rubric"], "items": rows(ben, item2="0.5")}
    assert "lowers 2 scores that have been released" in ben.ask("rubric", 400, **lower)
    assert stored(folder, "bob") == (1, False)
    ben.ask("rubric", confirmed=True, **lower)
    assert stored(folder, "bob") == (0.5, False)


def test_students_read_only_the_wording_that_staff_chose(folder, tas):
    ada = tas[0]
    ada.open("cat")
    ada.save(1, comment="**Close**: $x^2$ <script>\nNext line")
    assert ada.card["comments"][0][0].startswith("**Close**")
    shown = feedback(folder, "cat")
    assert re.search(r"(?s)Earned.*Part 1.*Missed.*Part 2", shown) and "or is it negative" not in shown
    assert re.search(r"<strong>Close</strong>: <span><math.*</math></span> &lt;script&gt;<br>", shown)
    ada.open("bob")
    ada.save(points="0")
    assert feedback(folder, "bob").count("Missed") == 2
    items = rows(ada)
    items[1]["wording"] = "Consider the *other* side"
    ada.ask("rubric", rubric=ada.card["rubric"], items=items)
    assert re.search(r"(?s)Missed.*Consider the <em>other</em> side", feedback(folder, "cat"))


def test_progress_gives_each_tas_mean_and_marks_that_differ(tas):
    ada, ben = tas
    for ta, student, numbers in [(ada, "dan", ()), (ben, "eve", (1, 2)), (ben, "bob", (1,))]:
        ta.open(student)
        ta.save(*numbers)
    text = " ".join(re.sub("<[^>]*>", " ", ada.ask("progress")["html"]).split())
    assert "why 3 / 6 1 1 / 2 0 (1) 1.5 (2)" in text
    assert "Ben gave 2. Like answers got 0." in text and "Bananas" not in text
    ada.open("eve")
    ada.save()
    assert "No mark differs" in ada.ask("progress")["html"]


def test_a_flag_holds_the_score_back_until_it_is_settled(folder, tas):
    ada, ben = tas
    submit(folder, "cat", "Another try.", name="sums (1).ipynb")  # so the grader has flagged it too
    regrade()
    ada.ask("scores", action="settle", **ada.case("cat")[1])
    ada.open("cat")
    ada.save(1)
    assert read_standings(Course.open(), "ps")["cat"].status == "graded"
    ada.ask("flag", key=ada.key("cat"), note="Copied <b>?")
    assert "cat" not in [each.student for each in release_feedback(Course.open(), "ps", jobs=1).ready]
    assert "Ada flagged why: Copied &lt;b&gt;?" in ben.ask("queue")["html"]
    assert ben.ask("scores", action="settle", **ben.case("cat")[1])["settled"]
    assert read_standings(Course.open(), "ps")["cat"].score == 7


def everything_served(ta, students):
    sent = [ta.client.get(ta.link).text, ta.ask("progress"), ta.ask("queue")]
    sent += [ta.case(student)[0] for student in students]
    sent += [ta.ask("next", question=f"sums/{name}") for name in ("why", "shape", "sketch")]
    return re.sub("<[^>]*>", "", str(sent))


def test_a_link_reaches_no_solution_or_hidden_test(folder, tas):
    source = (folder / "source/ps/sums.ipynb").read_bytes()
    write(folder / "submitted/hal/ps/sums.ipynb", source)
    write(folder / "submitted/hal/ps/notes.txt", source)
    write(folder / "submitted/hal/ps/submission_secret.txt", "exchange-secret")
    regrade()
    served = everything_served(tas[0], ["hal", "bob", "ann"])
    assert "only the source notebook has" in served and "Has axes" in served and "mine = 1" in served
    assert not [each for each in (*SECRETS, "exchange-secret") if each in served]
    for name in ("sums.ipynb", "notes.txt", "submission_secret.txt", "../../../source/ps/sums.ipynb"):
        asked = {"key": tas[0].key("hal"), "name": name}
        assert tas[0].client.get(f"{tas[0].link}file", query_string=asked).status_code == 404


@pytest.mark.slow
def test_it_works_where_stock_nbgrader_graded(tmp_path, monkeypatch, start):
    scheme = "Tidy up.\n\n=== BEGIN MARK SCHEME ===\nLook for names.\n=== END MARK SCHEME ==="
    folder = make_course(tmp_path, [*CELLS, cell(scheme, "markdown", "tidy", task=True, points=1)])
    submit(
        folder,
        "ann",
        "Zero <u onclick=x>is</u> *neither*.",
        body="x + 1",
        shape="Straight.",
        sketch="mine = 1",
    )
    run(folder, "nbgrader", "autograde", "ps")
    monkeypatch.chdir(folder)
    ada, _ = start()
    assert not [each for each in SECRETS if each in everything_served(ada, ["ann"])]
    assert PIXEL in ada.ask("next", question=SHAPE)["html"]
    assert "Look for names" in ada.ask("next", question="sums/tidy")["brief"]
    html = ada.ask("next")["html"]
    assert "<em>neither</em>" in html and "&lt;u onclick=x&gt;" in html
    ada.save(1, 2, comment="Good.")
    assert stored(folder, "ann") == (2, False)
    with gradebook(folder) as book:
        assert book.find_comment("why", "sums", "ps", "ann").comment == "Good."


def test_nothing_is_served_without_a_valid_link_or_to_another_site(tas):
    ada, ben = tas
    for path in ("/", "/wrong/", "/wrong/static/keys.js", "/static/keys.js", "/é/", ada.link[:-2] + "/"):
        assert ada.client.get(path).status_code == 403
    shell = ada.client.get(ada.link, headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"})
    assert shell.status_code == 200 and shell.headers["Referrer-Policy"] == "no-referrer"
    for headers in ({"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}, {"Origin": "null"}):
        assert ada.client.post(f"{ada.link}progress", json={}, headers=headers).status_code == 403
    assert ada.client.post(f"{ada.link}progress", data="{}").status_code == 415
    Links(Course.open(), "ps").change(revoke=["Ada"])
    assert "revoked" in ada.ask("next", 403) and ben.ask("next")["key"]


@pytest.mark.parametrize("body", [{"seen": 3}, {"seen": [["a"]]}, {"seen": [["a", "b"]]}, {"question": "x"}])
def test_a_malformed_request_is_refused(tas, body):
    assert tas[0].ask("save", 400, **{"seen": tas[0].ask("next")["seen"]} | body)


def test_no_acknowledged_mark_is_lost_beside_grade_or_on_a_kill(folder):
    with serving(folder, "ps", "Ada") as (server, (link,)), ThreadPoolExecutor() as pool:
        assert re.findall(r"Ben +http", run(folder, "chainrule", "mark", "ps", "--ta", "Ben"))
        ada, acknowledged = Ta.at(link), {}
        keys = {student: ada.key(student) for student in ("ann", "bob", "cat")}
        grading = pool.submit(run, folder, "chainrule", "grade", "ps", "--force", "--jobs", "1")
        for turn in range(10_000):
            student, points = ("ann", "bob", "cat")[turn % 3], turn % 200 / 100
            status, card = ada.send("open", {"question": ada.question, "key": keys[student]})
            body = {"question": ada.question, "seen": card.get("seen"), "points": str(points)}
            if status == 200 and ada.send("save", body)[0] == 200:
                acknowledged[student] = (points, False)
            time.sleep(0.05)
            if grading.done() and turn > 3:
                break
        grading.result()
        server.kill()
    assert {student: stored(folder, student) for student in ("ann", "bob", "cat")} == acknowledged
