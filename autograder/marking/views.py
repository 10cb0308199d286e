"""What the page is sent: pieces of HTML, and the little data that its script needs."""

from dataclasses import asdict
from typing import Any

from autograder.feedback import markup
from autograder.feedback.page import TEMPLATES, heading_of
from autograder.gradebook.hand_marks import HandMark, read_comments, read_scored
from autograder.gradebook.history import read_history
from autograder.gradebook.holds import HoldKind
from autograder.marking import settling
from autograder.marking.classroom import Classroom
from autograder.marking.desk import Desk, version
from autograder.marking.handed_in import previews
from autograder.marking.progress import read_progress
from autograder.marking.questions import Question
from autograder.marking.rubric_edits import rubric_version
from autograder.marking.seats import Seat
from autograder.model.cells import Json
from autograder.model.errors import Refusal
from autograder.model.result import ResultStatus
from autograder.reports.needs import NeedKind
from autograder.term.deadlines.dates import show_time
from autograder.term.standing import Status

MOST_COMMENTS, MOST_FOUND = 100, 30


def render(room: Classroom, name: str, **values: Any) -> str:
    zone = room.course.settings.timezone
    shared = {
        "heading": heading_of(room.course, room.book.name),
        "key": room.key,
        "when": lambda time: show_time(time, zone),
    }
    return TEMPLATES.get_template(f"marking/{name}.html").render(shared | values)


def full_name(room: Classroom, student: str) -> str:
    person = room.people[student]
    name = person.marks.name if person.marks else person.name
    return f"{name} ({student})" if name else student


def _answer(desk: Desk, seat: Seat, question: Question, student: str, free: set[str]) -> Json:
    """Claims it for the seat, with its duplicates that are `free`."""
    room, place = desk.room, question.place
    if student not in room.piles[place].answers:
        raise Refusal("That answer is blank, or its submission has been replaced.")
    taken = desk.seats.taken(place, seat)
    students = [
        student,
        *(each for each in room.piles[place].duplicates(student) if each in free - taken.keys()),
    ]
    desk.seats.claim(seat, place, students)
    scored = [read_scored(room.book, place, each)[each] for each in students]
    work, hand = room.work(student, place.notebook), scored[0].hand
    context = work.show(work.context_cells(question))
    html = render(
        room,
        "answer",
        question=question,
        cells=work.show(work.answer_cells(question)),
        context=context,
        scored=scored[0],
        released=room.people[student].release,
        needs=[need for need in room.needs.get(student, []) if need.notebook == place.notebook],
    )
    stands = hand.score is not None and not hand.awaiting
    return {
        "html": html,
        "key": room.key(student),
        "open_by": taken.get(student),
        "seen": [[room.key(each.student), desk.version(question, each)] for each in scored],
        "together": not (context or question.about_output or stands),
        "draft": draft_of(hand) if stands else {"chosen": [], "points": "", "comment": hand.comment},
    }


def draft_of(hand: HandMark) -> Json:
    typed = hand.typed or not hand.chosen
    return {"chosen": hand.chosen, "points": f"{hand.score:g}" if typed else "", "comment": hand.comment}


def card(desk: Desk, seat: Seat, question: Question, student: str | None, unmarked: set[str]) -> Json:
    """A question with one answer to it, or with none if there is none left to hand out."""
    room, place = desk.room, question.place
    flagged, rubric = desk.flagged(question), room.rubric(question)
    total = len(room.piles[place].answers)
    desk.seats.leave(seat)
    shown = {
        "question": str(place),
        "points": question.points,
        "brief": render(room, "brief", question=question, rubric=rubric),
        "items": [asdict(item) | {"html": markup.comment(item.text)} for item in rubric.items],
        "rubric": rubric_version(rubric),
        "comments": [[text, markup.comment(text)] for text in read_comments(room.book, place, MOST_COMMENTS)],
        "marked": total - len(unmarked),
        "total": total,
        "queue": len(room.needs),
    }
    if student:
        return shown | _answer(desk, seat, question, student, unmarked - flagged)
    later = [*room.questions.values()]
    later = later[later.index(question) + 1 :] + later[: later.index(question)]
    following = next((each for each in later if desk.unmarked(each) - desk.flagged(each)), None)
    left = {"flagged": len(unmarked & flagged), "elsewhere": len(unmarked - flagged), "following": following}
    return shown | {"html": render(room, "done", total=total, queue=len(room.needs), **left), "key": None}


def overview(room: Classroom) -> str:
    room.refresh()
    rows, looks = read_progress(room)
    tas = sorted({ta for row in rows for ta in row.by_ta})
    return render(room, "progress", rows=rows, looks=looks, tas=tas, queue=len(room.needs))


def queue(room: Classroom) -> str:
    room.refresh(also=room.needs)
    kinds = list(NeedKind)
    cases = sorted(room.needs.items(), key=lambda case: (kinds.index(case[1][0].kind), room.key(case[0])))
    return render(room, "queue", cases=cases)


def search(room: Classroom, text: str) -> str:
    words = text.casefold().split()
    names = {
        s: full_name(room, s) for s, person in room.people.items() if person.status != Status.NOT_SUBMITTED
    }
    found = [(s, name) for s, name in names.items() if words and all(w in name.casefold() for w in words)]
    return render(room, "found", found=sorted(found)[:MOST_FOUND], more=len(found) > MOST_FOUND, asked=words)


def _notebook(room: Classroom, student: str, title: str) -> Json:
    person = room.people[student]
    assert person.marks
    scored, result = settling.read_cells(room, student, title), person.results.get(title)
    has_work = not result or result.status == ResultStatus.GRADED
    return {
        "title": title,
        "cells": room.work(student, title).whole() if has_work else [],
        "marks": person.marks.notebooks[title].marks,
        "scored": scored,
        "seen": {name: version(each) for name, each in scored.items()},
        "questions": [
            p.cell for p, pile in room.piles.items() if p.notebook == title and student in pile.answers
        ],
        "candidates": settling.candidates(room, student, title),
        "needs": [need for need in room.needs.get(student, []) if need.notebook == title],
        "notes": [*result.repairs, *filter(None, [result.problem])] if result else [],
    }


def submission(room: Classroom, student: str) -> str:
    """All of one student's work, with what settles it."""
    room.catch_up([student], [student])
    person, found = room.people[student], room.needs.get(student, [])
    files, more_files = previews(room.course, room.book.name, student) if found else ([], 0)
    waiting = [hold for hold in person.holds if not hold.declined]
    return render(
        room,
        "submission",
        person=person,
        needs=found,
        case=settling.case_version(room, student),
        notebooks=[
            _notebook(room, student, title) for title in (person.marks.notebooks if person.marks else ())
        ],
        files=files,
        more_files=more_files,
        can_decline=any(hold.kind is HoldKind.REGRADE and hold.old is not None for hold in waiting),
        needs_time=any(need.kind is NeedKind.LATENESS or "timestamp.txt" in need.text for need in found),
        history=read_history(room.book, student),
    )
