"""`chainrule upgrade`: bring the course that comes with this chainrule into an instructor's edited copy."""

import json
import zipfile
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from nbgrader.exchange import default

from autograder.authoring.built import built_suite
from autograder.authoring.merge import cells_of, merge_file
from autograder.authoring.scaffold import ABOUT, BASE, assignment_of, course_files, save_base, shipped
from autograder.gradebook.store import open_book, read_assignment_names
from autograder.model import files
from autograder.model.archives import zip_entries
from autograder.model.cells import read_json
from autograder.model.course import Course
from autograder.model.errors import Refusal

SET_ASIDE = "reports/upgrade"  # where the new version of each file with a conflict is put


@dataclass
class Upgrade:
    lines: list[str] = field(default_factory=list)
    writes: dict[str, bytes | None] = field(default_factory=dict)  # None deletes
    conflicts: int = 0
    base: files.Files | None = None  # to record once it is done
    empty: bool = False


def handed_out(course: Course, assignment: str) -> bool:
    exchange = course.root / default.Exchange(config=course.config).root / course.directory.course_id
    traces = [exchange / "outbound" / assignment, course.root / "bundles" / f"{assignment}.zip"]
    traces.append(course.root / "gradescope" / f"{assignment}-autograder.zip")
    return any(path.exists() for path in traces) or bool(course.students("submitted", assignment))


def _changed_cells(old: bytes, new: bytes) -> list[str]:
    before, after = cells_of(old), cells_of(new)
    return [key for key in before | after if before.get(key) != after.get(key)]


def _difference(name: str, old: bytes | None, new: bytes | None, verbs: tuple[str, str, str]) -> str:
    """`verbs` are for a file that is added, removed and changed. Empty if it is the same."""
    if old is None or new is None:
        return "" if old == new else f"{verbs[0 if old is None else 1]} {name}"
    if not name.endswith(".ipynb"):
        return "" if old == new else f"{verbs[2]} {name}"
    cells = _changed_cells(old, new)
    more = f" and {len(cells) - 5} more" if len(cells) > 5 else ""
    return f"{verbs[2]} {name}, in the cells {', '.join(cells[:5])}{more}" if cells else ""


def _differences(mine: files.Files, new: files.Files) -> Upgrade:
    verbs = ("Only in the new course:", "Only in yours:", "Differs:")
    lines = [
        line
        for name in sorted(mine | new)
        if (line := _difference(name, mine.get(name), new.get(name), verbs))
    ]
    advice = (
        f"This copy has no {BASE} to say which version it came from, so your edits cannot be told from "
        "ours, and nothing was changed. To merge all the same, make an unedited copy with the chainrule that "
        "made this one (`chainrule init DIR`), and run `chainrule upgrade --base DIR`."
    )
    return Upgrade([*lines, advice]) if lines else Upgrade(["Nothing differs from the new course."], base=new)


def _recorded_base(root: Path) -> tuple[files.Files, dict]:
    try:
        with zipfile.ZipFile(root / BASE) as archive:
            base = {entry.name: entry.read() for entry in zip_entries(archive, BASE)}
    except zipfile.BadZipFile:
        raise Refusal(
            f"{root / BASE} is damaged. Restore it, or delete it to list the differences."
        ) from None
    return base, json.loads(base.pop(ABOUT))


def plan_upgrade(course: Course, unedited: Path | None = None) -> Upgrade:
    """Change nothing yet. `unedited` is a copy of the course as it was before the instructor's edits."""
    mine = course_files(course.root)
    for name in (name for name in mine if name.endswith(".ipynb")):
        read_json(course.root / name)  # refuses one that is broken
    about: dict
    if unedited:
        base = course_files(unedited)
        about = {"version": unedited, "empty": not any(map(assignment_of, base))}
    elif (course.root / BASE).exists():
        base, about = _recorded_base(course.root)
    else:
        return _differences(mine, shipped(empty=False))
    new = shipped(about["empty"])
    frozen = {name for name in course.source_folders() if handed_out(course, name)}
    dropped = set(map(assignment_of, base)) - set(map(assignment_of, mine))
    upgrade = Upgrade([f"From {about['version']} to {metadata.version('chainrule')}."], empty=about["empty"])
    upgrade.base = {name: raw for name, raw in new.items() if assignment_of(name) not in frozen}
    upgrade.base |= {name: raw for name, raw in base.items() if assignment_of(name) in frozen}
    changed = [name for name in sorted(base | new) if base.get(name) != new.get(name)]
    for name in (name for name in changed if assignment_of(name) not in frozen | dropped):
        if name in base and name not in mine:
            upgrade.lines.append(f"Left alone: {name}, which you deleted.")
            continue
        content, conflicts = merge_file(name, base.get(name), mine.get(name), new.get(name))
        if content != mine.get(name):
            upgrade.writes[name] = content
            upgrade.lines.append(
                _difference(name, mine.get(name), content, ("Add", "Remove", "Update")) or f"Update {name}"
            )
        if conflicts:
            upgrade.conflicts += 1
            where = f", in the cells {', '.join(conflicts)}" if any(conflicts) else ""
            theirs = (
                f"The new one goes to {SET_ASIDE}/." if name in new else "The new course has no such file."
            )
            upgrade.lines.append(f"Conflict: {name}{where}. Your version stands. {theirs}")
            upgrade.writes[f"{SET_ASIDE}/{name}"] = new.get(name)
    for assignment in sorted(frozen & set(map(assignment_of, changed))):
        upgrade.lines.append(f"Left alone: {assignment}, which has been handed out. Upgrade again next term.")
    if len(upgrade.lines) == 1:
        upgrade.lines.append("The course is up to date.")
    return upgrade


def apply_upgrade(course: Course, upgrade: Upgrade) -> None:
    """The base is recorded last, so that a run that was killed can be repeated."""
    if upgrade.writes:
        for name in read_assignment_names(course).intersection(course.assignments()):
            if handed_out(course, name):  # its tests are fixed before any file that it shares can change
                with course.lock(name), open_book(course, name) as book:
                    built_suite(course, book, [])
    for name, content in upgrade.writes.items():
        if content is None:
            (course.root / name).unlink(missing_ok=True)
        else:
            files.write(course.root / name, content)
    if upgrade.base is not None:
        save_base(course.root, upgrade.base, upgrade.empty)
