"""Record who works with whom, and leave each group with one submission."""

import dataclasses
from collections.abc import Collection
from datetime import datetime

from autograder.gradebook.groups import Group, drop_submission, replace_groups
from autograder.gradebook.receipts import save_receipt
from autograder.gradebook.releases import read_releases
from autograder.model import files
from autograder.model.errors import Refusal
from autograder.term.collect.place import Collector


def set_groups(collector: Collector, named: dict[str, list[str]], handing_in: Collection[str]) -> None:
    """`named` replaces the assignment's groups. `handing_in` are the students whose work is about to come."""
    course, book, receipts = collector.course, collector.book, collector.receipts
    members_of = {member: members for members in named.values() for member in members}
    present = set(course.students("submitted", book.name))
    # A folder may hold the upload of someone who is no longer a partner.
    strays = {
        student
        for student in present & receipts.keys()
        if receipts[student].uploader not in ("", *members_of.get(student, [student]))
    }

    def rank(member: str) -> tuple[bool, datetime, int, bool]:
        receipt = receipts.get(member)
        if not receipt or member not in present or member in strays:
            return member in present and member not in strays, datetime.min, 0, member in handing_in
        return True, receipt.time or datetime.min, receipt.attachment, member in handing_in

    groups = [Group(name, max(members, key=rank), members) for name, members in named.items()]
    superseded = strays | (present & members_of.keys()) - {group.submitter for group in groups}
    if (released := superseded & read_releases(book).keys()) and not collector.force:
        raise Refusal(
            f"These groups replace work whose score has gone out: that of {', '.join(sorted(released))}. "
            "Pass --force if that is what you want."
        )
    for student in sorted(superseded):
        drop_submission(book, student)
        for step in ("autograded", "feedback"):
            files.remove(course.path(step, book.name, student))
        if student in receipts:
            receipts[student] = dataclasses.replace(receipts[student], digests=[], uploader="")
            save_receipt(book, student, receipts[student])
        kept = collector.shelve(student, course.path("submitted", book.name, student))
        collector.note(
            student, f"the groups have changed, so these files no longer count. They are kept in {kept}."
        )
    replace_groups(book, groups)
    collector.groups = {member: group for group in groups for member in group.members}
    collector.summary.notes.append(f"{len(members_of)} students are in {len(groups)} groups.")
