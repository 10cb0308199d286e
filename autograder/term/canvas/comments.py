"""`chainrule feedback --release --canvas`: attach the pages to a comment on each submission."""

import re
from collections.abc import Callable, Iterator

from autograder.gradebook.releases import Channel
from autograder.gradebook.store import open_book
from autograder.model import files
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.term.canvas.client import CanvasCourse, Json, in_parallel
from autograder.term.canvas.scores import read_submissions
from autograder.term.standing import Standing, mark_released

# A comment names the version of each page, so Canvas says what has arrived, even if a reply was lost.
VERSION = re.compile(r"(?m)^Feedback on (.+)\.ipynb \(version (\w{8})\)")


def _version(page: bytes) -> str:
    return files.digest(page)[:8]


def _delivered(submission: Json) -> dict[str, str]:
    """The newest version of each notebook's page."""
    comments = sorted(submission.get("submission_comments") or (), key=lambda each: each["id"])
    return {
        name: version
        for comment in comments
        if comment.get("attachments") and comment.get("author_id") != submission["user_id"]
        for name, version in VERSION.findall(comment["comment"])
    }


def attach_pages(
    course: Course,
    canvas: CanvasCourse,
    assignment: str,
    people: list[Standing],
    pages_of: Callable[[Standing], dict[str, bytes]],
    resend: bool,
    dry_run: bool,
) -> Iterator[str]:
    """Lines to print as they come. Pages are read when needed, since a class's may not fit in memory."""
    theirs = canvas.assignment(assignment)
    submissions = read_submissions(course, canvas, assignment, theirs, "submission_comments")
    failed = [
        f"{each.student} is not a student of this assignment in Canvas."
        for each in people
        if each.student not in submissions
    ]
    people, changes = [each for each in people if each.student in submissions], []
    for person in people:
        delivered = {} if resend else _delivered(submissions[person.student])
        if names := [
            name for name, page in pages_of(person).items() if delivered.get(name) != _version(page)
        ]:
            changes.append((person, names))
    unchanged = len(people) - len(changes)
    yield f"{assignment}: pages for {len(changes)} to attach to {theirs['name']!r}; {unchanged} unchanged."
    yield from (f"  {person.student}: {', '.join(names)}" for person, names in changes)

    def attach(change: tuple[Standing, list[str]]) -> None:
        person, names = change
        path, pages = (
            f"{theirs['path']}/submissions/{submissions[person.student]['user_id']}",
            pages_of(person),
        )
        ids = [
            canvas.upload(f"{path}/comments/files", f"{name}-feedback.html", pages[name]) for name in names
        ]
        text = "\n".join(f"Feedback on {name}.ipynb (version {_version(pages[name])})" for name in names)
        canvas.call("PUT", path, comment={"text_comment": text, "file_ids": ids})

    if not dry_run:
        with open_book(course, assignment) as book:
            mark_released(book, [person for person, _ in changes], Channel.FEEDBACK)
        outcomes = list(in_parallel(attach, changes, "Attaching"))
        failed += [f"{person.student}: {error}" for (person, _), error in outcomes if error]
        yield f"Attached the pages of {sum(not error for _, error in outcomes)}."
    yield from (f"Not attached: {line}" for line in failed)
    if failed and not dry_run:
        raise Refusal("Some pages were not attached: see above.")
