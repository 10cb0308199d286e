"""A course that grades in a moment: ps1 has one.ipynb (a test of 6, a question of 4) and two.ipynb (10)."""

import csv
import io
import json
import zipfile

from autograder.grading.grade_class import grade
from autograder.model import files
from autograder.model.course import Course
from autograder.reports.export import export
from autograder.term.collect.command import collect
from tests.support import ROOT, by_id, gradebook, read, write

CONFIG = (ROOT / "nbgrader_config.py").read_text() + '\nc.Chainrule.timezone = "America/New_York"\n'
CONFIG += 'c.Exchange.root = "exchange"\nc.ExchangeCollect.check_owner = False\n'
CONFIG += 'c.IncludeHeaderFooter.header = ""\n'

CANVAS = '''\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (70),PS 1 (71),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,20.00,(read only)
"Müller, Zoë",101,0071,zoe,"Mon, 9:00",4.50,,90.00
"O'Neil, Sam",102,0072,sam,Tue,3.00,,60.00
"=""=1+1, Eve""",103,0073,eve,Tue,,,
"Student, Test",999,,a1b2c3,Tue,,,
'''
MOODLE = """\
Identifier,"Full name","Email address",Status,Grade,"Maximum Grade","Grade can be changed",\
"Last modified (submission)","Last modified (grade)","Feedback comments"
"Participant 11","Zoë Müller",zoe@example.edu,"Submitted for grading",,20.00,Yes,\
"Monday, 2 February 2026, 4:00 PM",-,"Line one
line ""two""."
"Participant 12","Sam O'Neil",sam@example.edu,"Submitted for grading - 1 day 1 hour late",,20.00,Yes,\
"Tuesday, 3 February 2026, 6:00 PM",-,
"Participant 13","Sam O'Neil",sam2@example.edu,"No submission",,20.00,Yes,-,-,
"""


def zipped(entries):
    with zipfile.ZipFile(raw := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return raw.getvalue()


def table(path):
    return {row["student"]: row for row in csv.DictReader(io.StringIO(path.read_text("utf-8-sig")))}


class Term:
    def __init__(self, root):
        self.root, self.course = root, Course.open(root)

    def configure(self, *lines):
        write(self.root / "nbgrader_config.py", "\n".join([CONFIG, *lines]))
        self.course = Course.open(self.root)

    def work(self, name="one", body="2 * x", why=None):
        filled, function = (
            read(self.root / f"release/ps1/{name}.ipynb"),
            {"one": "double", "two": "twice"}[name],
        )
        by_id(filled, function)["source"] = f"def {function}(x):\n    return {body}"
        if why:
            by_id(filled, "why")["source"] = why
        return json.dumps(filled).encode()

    def both(self, prefix="", **options):
        return {f"{prefix}one.ipynb": self.work(**options), f"{prefix}two.ipynb": self.work("two")}

    def submit(self, student, time, work):
        """Leave in the exchange what `nbgrader submit` would."""
        folder = self.root / f"exchange/chainrule/inbound/{student}+ps1+{time}+Ab-3"
        extra = {"timestamp.txt": time.encode(), "submission_secret.txt": f"{student} {time}".encode()}
        files.write_tree(folder, work | extra)
        return folder

    def collect(self, entries=None, roster=None, groups=None, assignment="ps1", **options):
        download = entries and write(self.root.parent / "download.zip", zipped(entries))
        roster = roster and write(self.root.parent / "roster.csv", roster)
        groups = groups and write(self.root.parent / "groups.csv", groups)
        return "\n".join(collect(self.course, assignment, download, roster, groups=groups, **options).lines())

    def submitted(self, student):
        return files.read_tree(self.root / "submitted" / student / "ps1")

    def grade(self):
        grade(self.course, "ps1", jobs=1, own_code=True)

    def mark(self, student, points, cell="why"):
        """As the formgrader does."""
        with gradebook(self.root) as book:
            found = book.find_grade(cell, "one", "ps1", student)
            found.manual_score, found.needs_manual_grade = points, False
            book.db.commit()

    def export(self):
        export(self.course)
        return table(self.root / "reports/grades.csv")

    def scores(self):
        return {student: row["ps1"] or row["ps1 status"] for student, row in self.export().items()}
