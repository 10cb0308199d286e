import zipfile

import pytest
from nbgrader.utils import notebook_hash

from autograder.feedback.release import release_feedback
from autograder.grading.grade_class import grade
from autograder.model.errors import Refusal
from autograder.reports.lms_export import fill
from autograder.term.deadlines.commands import due, extension
from autograder.term.lms.group_file import GroupFile
from autograder.term.lms.students import Directory
from tests.support import page, write
from tests.term.small import CANVAS, MOODLE

PAIR = "group,student\nGroup A,zoe\nGroup A,sam\n"


@pytest.mark.parametrize(
    "content",
    [
        PAIR,
        'name,canvas_user_id,login_id,group_name\n"x",101.0,,A\n"y",102,,A\n"z",103,,\n',
        "Pairs, spring\n\nTeam;Member 1;Member 2\n1;ZOE; sam\n",
        "student,partner\nzoe,sam\nsam,zoe\n",
        'Group,Name\nA,"Müller, Zoë"\nA,Sam O\'Neil\n',
        "zoe,sam\n",
    ],
)
def test_a_file_of_groups_as_people_make_it(term, content):
    term.collect(roster=CANVAS)
    groups = GroupFile(write(term.root / "groups.csv", content)).groups(Directory(term.course, "ps1"))
    assert [sorted(members) for members in groups.values()] == [["sam", "zoe"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(PAIR + "B,zeo\n", "line 4: There is no student 'zeo'"), (PAIR + "B,zoe\n", "line 4: zoe is also in")],
)
def test_a_wrong_file_of_groups_places_nothing(term, content, cause):
    with pytest.raises(Refusal, match=cause):
        term.collect(term.both("z_101_1_"), CANVAS, groups=content)
    assert not term.course.students("submitted", "ps1")


def test_canvass_group_download_is_credited_to_every_member(term):
    download = term.both("groupa_102_1_", why="It is.")
    term.collect(roster=CANVAS)
    assert "named for groups" in term.collect(download)
    assert term.scores()["zoe"] == "work not placed"
    assert "Not placed" not in term.collect(download, CANVAS, groups=PAIR)
    grade(term.course, "ps1", ["zoe"], jobs=1, own_code=True)
    assert term.scores() == {"zoe": "awaiting a TA", "sam": "awaiting a TA", "eve": "not submitted"}
    term.mark("sam", 3)
    fill(term.course, write(term.root / "lms.csv", CANVAS))
    assert (term.root / "reports/lms-filled.csv").read_text().count(",19\n") == 2
    release_feedback(term.course, "ps1", jobs=1)
    for student in ("zoe", "sam"):
        assert "Zoë Müller" in (shown := page(term.root, student, "ps1", "one")) and "Neil" in shown


def test_moodles_group_folder_goes_to_its_members_and_back(term):
    roster = MOODLE.replace("Status,", "Group,Status,").replace('edu,"S', 'edu,Group A,"S')
    roster = roster.replace('edu,"N', 'edu,Default group,"N')
    download = term.both("Group A_77_assignsubmission_file/")
    assert "add --groups" in term.collect(download, roster)
    assert "Not placed" not in term.collect(download, roster, groups=roster)
    term.grade()
    assert list(term.scores().values()) == ["not submitted", "16", "16"]
    release_feedback(term.course, "ps1", jobs=1)
    names = zipfile.ZipFile(term.root / "reports/ps1-feedback.zip").namelist()
    assert names == [f"Group A_77_assignsubmission_file_/{name}-feedback.html" for name in ("one", "two")]


def test_the_latest_upload_counts_by_the_latest_due_date_and_each_partner_can_fetch_it(term):
    term.configure("c.Chainrule.late_percent_per_day = 10")
    term.collect(roster=CANVAS)
    due(term.course, "ps1", "2026-02-02 12:00 UTC")
    times = {"zoe": "2026-02-02 10:00:00.000000 UTC", "sam": "2026-02-03 13:00:00.000000 UTC"}
    term.submit("zoe", times["zoe"], term.both(body="x"))
    term.submit("sam", times["sam"], {"one.ipynb": term.work()})
    assert "The files from sam count" in term.collect(groups=PAIR)
    assert "0 new and 0 changed; 1 unchanged" in term.collect()
    extension(term.course, "ps1", "zoe", "1d")
    term.grade()
    assert term.scores() == {"zoe": "14.4", "sam": "14.4", "eve": "not submitted"}
    release_feedback(term.course, "ps1", jobs=1)
    for student, time in times.items():
        key = notebook_hash(secret=f"{student} {time}", notebook_id="one")
        assert (term.root / f"exchange/chainrule/feedback/{key}.html").is_file()


def test_groups_can_be_given_late_and_taken_back(term):
    download = term.both("z_101_1_", body="x") | term.both("s_102_2_")
    term.collect(download, CANVAS)
    term.grade()
    assert "no longer count" in term.collect(groups=PAIR)
    assert (term.scores()["zoe"], term.scores()["sam"]) == ("16", "16")
    newer = term.both("z_101_3_", body="x + 1") | term.both("s_102_2_")
    term.collect(newer)
    term.grade()
    assert (term.scores()["zoe"], term.scores()["sam"]) == ("10", "10")
    with pytest.raises(Refusal, match="lists no groups"):
        term.collect(newer, groups="group,student\n")
    term.collect(newer, groups="group,student\nA,eve\n")
    term.grade()
    assert (term.scores()["zoe"], term.scores()["sam"]) == ("10", "16")

    release_feedback(term.course, "ps1", jobs=1)
    with pytest.raises(Refusal, match="score has gone out: that of sam"):
        term.collect(groups=PAIR)
