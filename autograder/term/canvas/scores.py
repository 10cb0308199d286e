"""`chainrule export --canvas`: post the final scores."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from autograder.gradebook.receipts import read_receipts
from autograder.gradebook.releases import Channel
from autograder.gradebook.sent import Route, read_sent, save_sent
from autograder.gradebook.store import Book, open_book
from autograder.model.course import Course
from autograder.model.errors import Refusal
from autograder.model.marks import show_points, show_span
from autograder.term.canvas.client import CanvasCourse, Json, NotFound, in_parallel
from autograder.term.canvas.collect import read_people
from autograder.term.deadlines.lateness import LatePolicy, read_policy
from autograder.term.lms.students import match
from autograder.term.lms.titles import scale_factor
from autograder.term.standing import Standing, by_status, exercises, mark_released

PER_JOB = 200


@dataclass
class Post:
    person: Standing
    submission: Json
    score: float

    @property
    def present(self) -> float | None:
        """Before any deduction by Canvas."""
        return self.submission.get("entered_score", self.submission.get("score"))

    def __str__(self) -> str:
        old = "no grade" if self.present is None else show_points(self.present)
        return f"{self.person.student}: {old} -> {show_points(self.score)}"


def _same(one: float | None, other: float | None) -> bool:
    return one == other or (one is not None and other is not None and abs(one - other) < 0.005)


def read_submissions(
    course: Course, canvas: CanvasCourse, assignment: str, theirs: Json, *include: str
) -> dict[str, Json]:
    """By our id for the student."""
    ids = {person.key: student for person, student in match(course, assignment, read_people(canvas)).items()}
    listed = canvas.listed(f"{theirs['path']}/submissions", include=list(include))
    return {ids[str(each["user_id"])]: each for each in listed if str(each["user_id"]) in ids}


def _edited(post: Post, ours: list[float | None] | None) -> bool:
    """Whether a person gave, changed or cleared the grade in Canvas."""
    if _same(post.present, post.score):
        return False
    if ours:
        return not any(_same(post.present, each) for each in ours)
    by_missing_policy = not post.submission.get("grader_id")
    return post.present is not None and not by_missing_policy


def _canvas_charges(canvas: CanvasCourse) -> bool:
    try:
        return canvas.call("GET", f"{canvas.path}/late_policy")["late_policy"][
            "late_submission_deduction_enabled"
        ]
    except NotFound:
        return False


def _seconds_to_charge(policy: LatePolicy, post: Post) -> int:
    """How late Canvas's own late policy is to take the work to be."""
    assert post.person.marks
    lateness, deadline = post.person.marks.lateness, policy.deadline
    if policy.charges or lateness.closed:
        return 0
    extended = any(each in deadline.extensions for each in deadline.members(post.person.student))
    if (extended or lateness.slip_days) and not lateness.doubt:
        return int(policy.seconds_to_pay(lateness))
    return int(post.submission.get("seconds_late") or 0)


class ScoreExport:
    """One assignment's scores. Making it posts nothing, and `describe` says what `send` would."""

    def __init__(
        self,
        course: Course,
        canvas: CanvasCourse,
        assignment: str,
        people: dict[str, Standing],
        scale: bool | None,
        overwrite: bool,
    ) -> None:
        self.course, self.canvas, self.assignment, self.people = course, canvas, assignment, people
        theirs = self.theirs = canvas.assignment(assignment)
        title = f"In Canvas, {theirs['name']!r}"
        if theirs.get("grading_type") in ("pass_fail", "not_graded"):
            raise Refusal(f"{title} takes no points. Set it to display the grade as points.")
        points = sum(exercises(course, assignment).values())
        factor = scale_factor(assignment, points, title, theirs.get("points_possible") or 0, scale)
        submissions, posts = read_submissions(course, canvas, assignment, theirs, "group"), []
        self.excused: list[str] = []
        self.left: list[str] = []  # why final scores stay unposted until someone acts
        for student, person in people.items():
            if person.score is None:
                continue
            if student not in submissions:
                self.left.append(f"{student} is not a student of this assignment in Canvas")
            elif submissions[student].get("excused"):
                self.excused.append(student)
            else:
                score = person.score_to_scale if scale else person.score
                posts.append(Post(person, submissions[student], round(score * factor, 2)))
        with open_book(course, assignment) as book:
            self.posts, policy = self._allowed(book, posts, overwrite), read_policy(course, book)
        self.changes = [each for each in self.posts if not _same(each.present, each.score)]
        late = [each for each in self.posts if each.submission.get("late")]
        self.late = [(each, _seconds_to_charge(policy, each)) for each in late]
        if late and not _canvas_charges(canvas):
            self.late = []
        self.waivers = [
            pair for pair in self.late if pair[1] != int(pair[0].submission.get("seconds_late") or 0)
        ]

    def describe(self) -> list[str]:
        notes = [str(each) for each in self.changes]
        for post, seconds in self.waivers:
            left = f"only {show_span(seconds)}" if seconds else "nothing"
            notes.append(f"{post.person.student}: Canvas's late policy is to charge for {left}")
        if charged := sum(seconds > 0 for _, seconds in self.late):
            notes.append(f"Canvas's own late policy lowers {charged} of the scores")
        if self.excused:
            notes.append(f"left as it was, excused in Canvas: {', '.join(self.excused)}")
        notes += [f"left as it was, {line}" for line in by_status(list(self.people.values()))]
        notes += [f"not posted: {line}" for line in self.left]
        unchanged = len(self.posts) - len(self.changes)
        title = self.theirs["name"]
        first = f"{self.assignment}: {len(self.changes)} to post to {title!r}; {unchanged} unchanged."
        return [first, *(f"  {note}." for note in notes)]

    def _allowed(self, book: Book, posts: list[Post], overwrite: bool) -> list[Post]:
        receipts, sent, together = read_receipts(book), read_sent(book, Route.CANVAS_SCORE), defaultdict(list)
        for post in posts:  # a grade for one member of such a group is a grade for all
            shared = not self.theirs.get("grade_group_students_individually")
            group = (post.submission.get("group") or {}).get("id") if shared else None
            together[group or post.person.student].append(post)
        allowed = []
        for group in together.values():
            reasons = []
            for post in group:
                student, receipt = post.person.student, receipts.get(post.person.submitter)
                newest = max((each["id"] for each in post.submission.get("attachments") or ()), default=0)
                if receipt and 0 < receipt.attachment < newest:
                    reasons.append(
                        f"{student} has handed in again. Run `chainrule collect {book.name} --canvas`"
                    )
                elif not overwrite and _edited(post, sent.get(student)):
                    reasons.append(f"{post} would undo a change made in Canvas. --overwrite allows that")
                elif post.score != group[0].score:
                    reasons.append(
                        f"{student} shares a grade in Canvas with {group[0].person.student}, but not here"
                    )
            self.left += reasons
            if not reasons:
                allowed += group
        return allowed

    def _waive(self, waiver: tuple[Post, int]) -> None:
        post, seconds = waiver
        # It stays marked late. The status "none" is left to staff, and `collect` reads it as an extension.
        path = f"{self.theirs['path']}/submissions/{post.submission['user_id']}"
        self.canvas.call(
            "PUT", path, submission={"late_policy_status": "late", "seconds_late_override": seconds}
        )

    def send(self) -> Iterator[str]:
        path = f"{self.theirs['path']}/submissions"
        for _, outcome in in_parallel(self._waive, self.waivers, "Late policy"):
            if isinstance(outcome, Refusal):
                raise outcome
        messages: list[str] = []
        with open_book(self.course, self.assignment) as book:
            changed = {each.person.student for each in self.changes}
            same = [each for each in self.posts if each.person.student not in changed]
            self._note(book, same, confirmed=True)
            mark_released(book, [each.person for each in same if not each.person.release], Channel.EXPORT)
            for start in range(0, len(self.changes), PER_JOB):
                batch = self.changes[start : start + PER_JOB]
                self._note(book, batch, confirmed=False)
                mark_released(book, [each.person for each in batch], Channel.EXPORT)
                grades = {each.submission["user_id"]: {"posted_grade": f"{each.score:.2f}"} for each in batch}
                job = self.canvas.wait_for(
                    self.canvas.call("POST", f"{path}/update_grades", grade_data=grades)
                )
                messages += filter(None, [job.get("message")])
            if not self.changes:
                return
            # A job that failed has still done part of its work, so only Canvas's own list can say which.
            now = {each["user_id"]: each for each in self.canvas.listed(path)}
            for post in self.changes:
                post.submission = now.get(post.submission["user_id"], post.submission)
            posted = [each for each in self.changes if _same(each.present, each.score)]
            self._note(book, posted, confirmed=True)
        yield f"{self.assignment}: posted {len(posted)}."
        if missed := [each.person.student for each in self.changes if not _same(each.present, each.score)]:
            self.left += missed
            yield " ".join([f"  Canvas did not take the scores of {', '.join(missed)}.", *messages])
        if self.theirs.get("post_manually"):
            yield "  Students see them once you choose Post grades in Canvas's gradebook."

    @staticmethod
    def _note(book: Book, posts: list[Post], confirmed: bool) -> None:
        ours = {
            each.person.student: [each.score] if confirmed else [each.score, each.present] for each in posts
        }
        save_sent(book, Route.CANVAS_SCORE, ours)


def export_canvas(
    course: Course,
    classes: dict[str, dict[str, Standing]],
    scale: bool | None,
    overwrite: bool,
    dry_run: bool,
) -> Iterator[str]:
    """Lines to print as they come. Every assignment is checked before anything is posted."""
    canvas, exports = CanvasCourse(course), []
    for name, people in classes.items():
        try:
            exports.append(ScoreExport(course, canvas, name, people, scale, overwrite))
        except NotFound as error:
            if len(classes) == 1:
                raise
            yield f"{name} is left out. {error}"
    for export in exports:
        yield from export.describe()
        if not dry_run:
            with course.lock(export.assignment):
                yield from export.send()
    if dry_run:
        yield "This was a dry run: nothing was posted."
    elif len(exports) < len(classes) or any(export.left for export in exports):
        raise Refusal("Some final scores were not posted: see above.")
