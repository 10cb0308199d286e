"""Settle what is in the queue, and override scores."""

import os
import re
import subprocess
import sys
from dataclasses import replace

from autograder.gradebook.flags import drop_flags, set_flagged
from autograder.gradebook.hand_marks import HandMark, Place, Scored, read_scored, write_hand_mark
from autograder.gradebook.holds import HoldKind, save_hold
from autograder.gradebook.tables import now
from autograder.marking.classroom import Classroom
from autograder.marking.desk import Stale, read_points, read_text, version, what_changed
from autograder.marking.handed_in import handed_in
from autograder.model import files
from autograder.model.errors import Refusal
from autograder.model.submission import TIMESTAMP
from autograder.term.deadlines.dates import read_time


def case_version(room: Classroom, student: str) -> str:
    """Changes with what the queue says about a student."""
    return files.digest(room.needs.get(student), room.people[student].holds)[:16]


def check_case(room: Classroom, student: str, seen: str) -> None:
    room.catch_up([student], [student])
    if student not in room.people or case_version(room, student) != seen:
        raise Stale("This submission changed, or was settled, while you had it open. Look at it again.")


def read_cells(room: Classroom, student: str, title: str) -> dict[str, Scored]:
    """By grade id, in the order of the notebook."""
    names = [name for name, _ in room.book.graded[title].values()]
    order = dict.fromkeys(
        [cell.grade_id for cell in room.source.get(title, []) if cell.grade_id in names] + names
    )
    found = {name: read_scored(room.book, Place(title, name), student).get(student) for name in order}
    return {name: scored for name, scored in found.items() if scored}


def set_scores(
    room: Classroom,
    ta: str,
    student: str,
    title: str,
    typed: dict[str, str],
    seen: dict[str, str],
    reason: str,
    settle: bool,
) -> None:
    """`typed` has the cells to change. An empty one goes back to the grader's score.

    With `settle`, the scores that the grader doubted stand, and the notebook's flags are cleared.
    """
    reason = read_text(reason, "a reason, which goes into the score's history" if typed else "")
    points = dict(room.book.graded[title].values())

    def write() -> None:
        for name, old in read_cells(room, student, title).items():
            place = Place(title, name)
            in_a_pile = place in room.piles and student in room.piles[place].answers
            if name in typed:
                score = read_points(typed[name], points[name]) if typed[name].strip() else None
                new = HandMark(
                    score, score is None and old.auto is None, old.hand.comment, (), True, ta, now()
                )
            elif settle and old.hand.awaiting and not in_a_pile:
                new = replace(old.hand, awaiting=False, who=ta, time=now())
            else:
                continue
            if version(old) != seen.get(name):
                raise Stale(f"{name}: {what_changed(old)}")
            if settle and not in_a_pile and new.score is None and old.auto is None:
                raise Refusal(f"{name} has no score yet. Give it one, even if that is 0.")
            write_hand_mark(room.book, place, old, new)
        if settle:
            drop_flags(room.book, student, title)
            set_flagged(room.book, student, title, False)

    room.change([student], ta, f"a TA set the score: {reason}", write)
    room.catch_up([student], [student])


def decline(room: Classroom, student: str) -> None:
    """Keep the old score, in place of a new result that waits."""
    for hold in room.people[student].holds:
        if hold.kind is HoldKind.REGRADE and hold.old is not None:
            save_hold(room.book, student, replace(hold, declined=True))
    room.catch_up([student], [student])


def candidates(room: Classroom, student: str, title: str) -> list[str]:
    """The files that the grader could not choose between. One inside a zip cannot be set aside."""
    result = room.people[student].results.get(title)
    doubts = "; ".join(result.review) if result else ""
    names = handed_in(room.course, room.book.name, student) if doubts else {}
    named = [name for name in names if re.search(rf"(^|but |[,;] ){re.escape(name)}[, ]", doubts)]
    named = [name for name in named if name != TIMESTAMP]
    return named if len(named) > 1 else []


def choose_file(room: Classroom, student: str, title: str, chosen: str) -> None:
    """The others are kept, outside the submission."""
    if chosen not in (names := candidates(room, student, title)):
        raise Stale(f"{chosen} is not one of the files to choose from.")
    shelf = room.course.state / "set-aside" / room.book.name / student / f"{now():%Y-%m-%dT%H-%M-%S}"
    for name in set(names) - {chosen}:
        path = room.course.path("submitted", room.book.name, student) / name
        files.write(shelf / name, path.read_bytes())
        path.unlink()


def set_time(room: Classroom, student: str, text: str) -> None:
    time = read_time(text, room.course.settings.timezone)
    path = room.course.path("submitted", room.book.name, student) / TIMESTAMP
    files.write(path, f"{time:%Y-%m-%d %H:%M:%S.%f} UTC".encode())


def regrade(room: Classroom, ta: str, student: str, accept: bool) -> None:
    """In a process of its own, since grading forks. What it prints may quote a solution, so no TA sees it."""
    command = [
        sys.executable,
        "-m",
        "autograder",
        "grade",
        room.book.name,
        f"--student={student}",
        "--jobs=1",
    ]
    named = os.environ | {"LOGNAME": ta}  # whom the history names
    done = subprocess.run(
        command + (["--accept"] if accept else []), cwd=room.folder, env=named, capture_output=True, text=True
    )
    if done.returncode:
        print(f"Grading {student} failed:\n{done.stdout}{done.stderr}", file=sys.stderr)
        raise Refusal("Grading failed. The cause is in the terminal that runs `chainrule mark`.")
