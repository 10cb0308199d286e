"""`chainrule export --into`: a file for the LMS whose import changes our scores and nothing else."""

import csv
import io
import re
from datetime import UTC, datetime
from pathlib import Path

from autograder.gradebook.receipts import read_receipts
from autograder.gradebook.releases import Channel
from autograder.gradebook.store import Book, open_book, open_gradebook, read_assignment_names
from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.reports.export import as_text, handed_in, number
from autograder.term.lms.roster import CANVAS, MOODLE, Person, Roster
from autograder.term.lms.sheet import Row, Sheet, plain
from autograder.term.lms.students import match
from autograder.term.lms.titles import scale_factor, titled
from autograder.term.standing import Standing, by_status, exercises, mark_released

POINTS = re.compile(r"\d+([.,](\d\d?|\d{4,}))?")  # 1,000 could be one or a thousand
# In the order that Canvas's import needs.
IDENTITY: tuple[str, ...] = ("Student", "LastName", "FirstName", "ID", "SIS User ID", "SIS Login ID")
IDENTITY += ("Integration ID", "Root Account", "Section")
DECIMAL = re.compile(r"-?\d+([.,])\d\d?")


def _column(roster: Roster, title: str) -> int | None:
    sheet = roster.sheet
    found = titled(title, sheet.header.cells)
    if len(found) > 1:
        titles = " and ".join(repr(sheet.header[at]) for at in found)
        raise Refusal(
            f"{sheet.path} has the columns {titles}. Name the assignment, and give one with --column."
        )
    return found[0] if found else None


def _worksheet_of(course: Course, roster: Roster, names: list[str], named: bool) -> str:
    """A worksheet does not name its assignment, but its participant ids belong to just one."""
    keys = {person.key for person in roster.people}
    with open_gradebook(course) as gradebook:
        collected = {
            name: {
                each.key for each in read_receipts(Book(gradebook, name)).values() if each.system == MOODLE
            }
            for name in read_assignment_names(course)
        }
    fitting = [name for name, theirs in collected.items() if theirs & keys]
    if named and names[0] not in fitting and (fitting or collected[names[0]]):
        raise Refusal(f"{roster.sheet.path} is not the worksheet of {names[0]}. Download that one.")
    if not named and len(fitting) != 1:
        raise Refusal(
            f"{roster.sheet.path} is one assignment's worksheet. Say which: chainrule export NAME --into ..."
        )
    return names[0] if named else fitting[0]


def _out_of(roster: Roster, person: Person, column: int, possible: Row | None) -> float | None:
    sheet = roster.sheet
    row, at = (possible, column) if possible else (person.rows[0], sheet.column("Maximum grade"))
    if not row[at]:
        return None
    if not POINTS.fullmatch(row[at]):
        raise sheet.refusal(
            row, f"{sheet.header[column]!r} is out of {row[at]!r}, which is not a number of points."
        )
    return float(row[at].replace(",", "."))


def _points_possible(sheet: Sheet) -> Row | None:
    return next((row for row in sheet.rows if "pointspossible" in map(plain, row.cells)), None)


def _decimal_mark(sheet: Sheet) -> str:
    """The one that the file uses already."""
    marks = (
        found[1] for row in sheet.rows for cell in row.cells if (found := DECIMAL.fullmatch(cell.strip()))
    )
    return next(marks, "," if sheet.separator == ";" else ".")


def _fill(
    course: Course,
    roster: Roster,
    assignment: str,
    people: dict[str, Standing],
    column: int,
    scale: bool | None,
    maximum: float | None,
) -> tuple[dict[Person, str], dict[Person, Standing], list[str]]:
    """Return each score that was filled in, the standing behind it, and what to tell staff."""
    sheet, title = roster.sheet, roster.sheet.header[column]
    points, mark = sum(exercises(course, assignment).values()), _decimal_mark(sheet)
    possible, changeable = _points_possible(sheet), sheet.column("Grade can be changed")
    matched, filled, notes = match(course, assignment, roster.people), {}, []
    if maximum and scale is None:
        scale = True
    for person, student in matched.items():
        if student not in people or (score := people[student].score) is None:
            continue
        out_of = _out_of(roster, person, column, possible)
        if out_of is None and not maximum and scale is not False:
            raise Refusal(
                f"{sheet.path} does not say what {title!r} is out of, and {assignment} is out of {points:g}. "
                "Give the column's maximum with --out-of POINTS."
            )
        if maximum and out_of not in (None, maximum):
            raise Refusal(f"In {sheet.path}, {title!r} is out of {out_of:g}. Leave out --out-of.")
        theirs = f"In {sheet.path}, {title!r}"
        score = people[student].score_to_scale if scale else score
        text = number(score * scale_factor(assignment, points, theirs, maximum or out_of or points, scale))
        for row in person.rows:
            if plain(row[column]) in ("ex", "excused", "na") or plain(row[changeable]) in ("no", "false"):
                notes.append(f"{student} is left as it was: the file has it as excused, unassigned or locked")
                continue
            filled[person] = text
            if POINTS.fullmatch(row[column]) and float(row[column].replace(",", ".")) == float(text):
                continue
            if plain(row[column]):
                notes.append(f"{student} had {row[column]}, and now has {text}")
            sheet.put(row, column, text.replace(".", mark))
    listed = set(matched.values())
    absent = [student for student, each in people.items() if student not in listed and each.score is not None]
    strangers = [
        person.name or person.login or person.email for person in roster.people if person not in matched
    ]
    if not matched:
        raise Refusal(
            f"{sheet.path} lists none of this course's students. docs/lms.md says how they are matched."
        )
    notes += [
        f"left as it was, {line}" for line in by_status([people[s] for s in sorted(listed) if s in people])
    ]
    if strangers:
        notes.append(f"in the file, but not in the gradebook: {', '.join(strangers)}")
    if absent:
        notes.append(f"graded, but not in the file: {', '.join(absent)}")
    first = f"{assignment}: filled {len(filled)} of {len(roster.people)} in {title!r}."
    return (
        filled,
        {person: people[matched[person]] for person in filled},
        [first, *(f"  {note}." for note in notes)],
    )


def _canvas_file(roster: Roster, scores: dict[int, dict[Person, str]], people: list[Person]) -> bytes:
    """Clean CSV, however the roster was saved, since Canvas reads no other."""
    sheet = roster.sheet
    identity = {name: sheet.column(name) for name in IDENTITY}
    identity = {name: at for name, at in identity.items() if at is not None or name == "Section"}
    writer = csv.writer(text := io.StringIO())
    writer.writerow([*identity, *(sheet.header[at] for at in scores)])
    if possible := _points_possible(sheet):
        maxima = [possible[at].replace(",", ".") for at in scores]
        writer.writerow(["    Points Possible", *[""] * (len(identity) - 1), *maxima])
    for person in people:
        who = [person.key if name == "ID" else as_text(person.rows[0][at]) for name, at in identity.items()]
        writer.writerow([*who, *(each[person] for each in scores.values())])
    return text.getvalue().encode()


def _canvas_files(roster: Roster, scores: dict[int, dict[Person, str]], output: Path) -> dict[Path, bytes]:
    """Canvas takes every cell for a new grade, an empty one too. So a file has only cells that we filled."""
    scores = {column: filled for column, filled in scores.items() if filled}
    complete = {
        person for person in roster.people if scores and all(person in each for each in scores.values())
    }
    written = {output: _canvas_file(roster, scores, [each for each in roster.people if each in complete])}
    for column, filled in scores.items():
        if rest := [each for each in roster.people if each in filled and each not in complete]:
            path = output.with_stem(f"{output.stem}-{len(written) + 1}")
            written[path] = _canvas_file(roster, {column: filled}, rest)
    return written


def _restamp(sheet: Sheet, people: list[Person]) -> list[str]:
    """Uploading feedback makes a grade look newer than the worksheet, and Moodle then skips its row."""
    if not people or (modified := sheet.column("Last modified (grade)")) is None:
        return []
    for row in (row for person in people for row in person.rows):
        sheet.put(row, modified, f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} +0000")
    if (comments := sheet.column("Feedback comments")) is not None:  # they would undo newer ones
        sheet.drop(comments)
    return ["  Feedback has gone out, so the filled rows are dated now, or Moodle would skip them."]


def fill(
    course: Course,
    path: Path,
    assignment: str = "",
    output: Path | None = None,
    title: str = "",
    scale: bool | None = None,
    out_of: float | None = None,
) -> list[str]:
    roster, classes = Roster(path), handed_in(course, assignment)
    if roster.system == MOODLE:
        name = _worksheet_of(course, roster, list(classes), bool(assignment))
        classes, title = {name: classes[name]}, title or "Grade"
    if (title or out_of) and len(classes) > 1:
        option = "--column" if title else "--out-of"
        raise Refusal(f"{option} is for one assignment. Name it: one of {', '.join(classes)}.")
    columns = {name: _column(roster, title or name) for name in classes}
    if all(column is None for column in columns.values()):
        headings = [
            cell
            for cell in roster.sheet.header.cells
            if roster.system != CANVAS or re.search(r"\(\d+\)", cell)
        ]
        raise Refusal(
            f"{path} has no column for {title or ', '.join(classes)}. Name the assignment, and give "
            f"its column with --column. There are: {', '.join(map(repr, headings)) or 'none'}."
        )
    lines, scores, sent = [], {}, {}
    for name, column in columns.items():
        if column is None:
            lines.append(f"{name}: no column has this title. Export it alone, with --column.")
            continue
        scores[column], sent[name], notes = _fill(course, roster, name, classes[name], column, scale, out_of)
        lines += notes
        if roster.system == MOODLE:
            stamped = [
                person for person, each in sent[name].items() if each.release and each.release.had_feedback
            ]
            lines += _restamp(roster.sheet, stamped)
    output = output or course.root / "reports" / f"{path.stem}-filled.csv"
    written = (
        _canvas_files(roster, scores, output) if roster.system == CANVAS else {output: roster.sheet.content()}
    )
    for name, people in sent.items():
        with open_book(course, name) as book:
            mark_released(book, people.values(), Channel.EXPORT)
    for each, content in written.items():
        files.write(each, content)
        lines.append(f"Wrote {each}.")
    if len(written) > 1:
        lines.append(
            f"Import all {len(written)}: the later ones have the students who lack some of the scores."
        )
    return lines
