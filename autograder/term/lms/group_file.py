"""The file of `collect --groups`: a row for each student with their group's name, or a row for each group."""

import re
from pathlib import Path

from autograder.model.errors import Refusal
from autograder.term.lms.sheet import Sheet, plain
from autograder.term.lms.students import IDENTITY_HEADINGS, Directory, identity_columns

GROUP = ("Group name", "Group", "Team name", "Team", "Group ID", "Team ID")
MEMBER = re.compile(
    r"(student|member|partner|username|login|email)[a-z]*\d[a-z]*|partner(id|email)?s?|members?"
)
NO_GROUP = ("", "defaultgroup", "na", "none")
LARGEST_GROUP = 20


def _is_header(headings: set[str]) -> bool:
    named = headings & IDENTITY_HEADINGS and headings & set(map(plain, GROUP))
    return bool(named) or any(map(MEMBER.fullmatch, headings))


class GroupFile:
    def __init__(self, path: Path) -> None:
        sheet = self.sheet = Sheet(path, _is_header)
        name, who = sheet.column(*GROUP), identity_columns(sheet)
        others = [at for at, heading in enumerate(sheet.headings) if MEMBER.fullmatch(heading)]
        # Each member is one or more ways to name them.
        self.rows = []
        for row in sheet.rows:
            if others or not sheet.headings:
                cells = [row[at] for at in others or range(len(row.cells))]
                members = [[each] for cell in cells for each in cell.split(";")]
                members.insert(0, [row[at] for at in who])
            elif plain(row[name]) in NO_GROUP:
                continue
            else:
                members = [[row[at] for at in who]]
            if members := [each for each in members if any(map(plain, each))]:
                self.rows.append((row, row[name], members))
        self.names = {name for _, name, _ in self.rows if name}

    def groups(self, directory: Directory) -> dict[str, list[str]]:
        """The members, by the group's name."""
        groups: dict[str, list[str]] = {}
        group_of: dict[str, str] = {}
        for row, name, members in self.rows:
            try:
                students = sorted({directory.find(*each) for each in members})
                name = name or " and ".join(students)  # so partners may each name the other
                for student in students:
                    if student not in group_of:
                        groups.setdefault(name, []).append(student)
                    if group_of.setdefault(student, name) != name:
                        raise Refusal(f"{student} is also in the group {group_of[student]!r}. Keep one.")
                if len(groups.get(name, ())) > LARGEST_GROUP:
                    raise Refusal(f"{name!r} is past the limit of {LARGEST_GROUP} members. Is it a section?")
            except Refusal as refusal:
                raise self.sheet.refusal(row, refusal) from None
        return groups
