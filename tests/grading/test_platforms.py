"""Each learning platform's download goes in, and its own export comes back with one column filled."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.grading.helpers import EXP, GATHER, OVERWRITES, TWO, grade_into, run, saved, totals, write, zipped

pytestmark = pytest.mark.usefixtures("one_worker")
OUT, BOTH = Path("out"), EXP + GATHER
HELPER = "import numpy as np\ndef slope(x):\n    return np.exp(x)\n"
IMPORTS = "from helpers import slope\ndef exp_backward(grad, x):\n    return grad * slope(x)\n"
LATE = ("--deadline", "2026-10-05 23:59", "--late-penalty", "25%/day")


def round_trip(files, export, marks, column, *options, encoding="utf-8", before=None):
    """`export` has {} for each student's cell. Every other byte must come back as it was."""
    roster = saved("export.csv", export.format(*(before or [""] * len(marks))).encode(encoding))
    arguments = ("--out", OUT, "--jobs", 1, *TWO, "--roster", roster, "--gradebook", column, *options)
    done = run("grade", saved("download.zip", zipped(files)), *arguments)
    assert done.code == 0, done.err
    assert (OUT / "gradebook.csv").read_bytes() == export.format(*marks).encode(encoding)
    return done.out


CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section,HW 1 (801),HW 10 (802),Current Score\n"
    ",,,,,Manual Posting,,\n"
    "    Points Possible,,,,,2.00,5.00,(read only)\n"
    '"Lee, Ann",101,00412,alee,"A, B",{},4.50,90\n'
    '"Lee, Ann",102,,alee2,A,{},,\n'
    '"Núñez, José",103,977,jn,A,{},EX,\n'
    '"Wu, Di",104,978,dw,A,{},,\n'
)


def test_canvas():
    files = {
        "leeann_101_9001_answers-2.py": IMPORTS + GATHER,
        "leeann_101_9002_helpers-1.py": HELPER,
        "leeann_102_103_exp_backward.py": IMPORTS,  # 103 is the upload's number
        "leeann_102_9004_helpers.py": HELPER.replace("exp", "sin"),
        "núñezjosé_LATE_103_9005_work.zip": zipped({"a.py": IMPORTS + GATHER, "helpers.py": HELPER}),
        "núñezjosé_LATE_103_9006_notes.pdf": "%PDF",
    }
    printed = round_trip(files, CANVAS, [2, 0, 1.6, 0], "HW 1", "--late-penalty", "20%")
    assert totals(OUT) == {"101": 2, "102": 0, "103": 1.6, "104": 0}
    assert "Canvas marks it as late" in printed and "missing: 104" in printed
    assert not any(kind in printed for kind in ("unmatched", "duplicate", "unreadable", "roster:"))


def test_canvas_with_first_and_last_names_and_a_decimal_comma():
    export = "\ufeffLastName;FirstName;ID;SIS Login ID;Section;HW (8)\r\n    Points Possible;;;;;10,00\r\n"
    export += "Lee;Ann;101;alee;A;{}\r\n"
    round_trip({"leeann_101_9_a.py": EXP}, export, ["2,5"], "HW (8)", "--out-of", 5)


MOODLE = (
    '\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum Grade",'
    '"Last modified (submission)","Feedback comments"\r\n'
    '"Participant 503","Ann Lee",a1@example.edu,Submitted,{},2.00,"Monday, 5 October 2026, 11:59 PM",'
    '"two\nlines"\r\n'
    '"Participant 504","Ann Lee",a2@example.edu,Submitted,{},2.00,"Tuesday, 6 October 2026, 12:00 AM",\r\n'
    '"Participant 505","Bo Chen",bo@example.edu,"No submission",{},2.00,-,\r\n'
)


@pytest.mark.parametrize("joint", ["_/", "/", "_"], ids=["folders", "newer folders", "flat"])
def test_moodle(joint):
    files = {"503/a.py": IMPORTS + GATHER, "503/helpers.py": HELPER, "504/a.py": EXP}
    files = {f"Ann Lee_{n[:3]}_assignsubmission_file{joint}{n[4:]}": text for n, text in files.items()}
    files[f"Ann Lee_503_assignsubmission_onlinetext{joint}onlinetext.html"] = "<p>Hello"
    assert "unreadable" not in round_trip(files, MOODLE, [2, 0.75, 0], "Grade", *LATE)
    assert totals(OUT) == {"a1@example.edu": 2, "a2@example.edu": 0.75, "bo@example.edu": 0}


NAMESAKES = {"Ann Lee_503_assignsubmission_file/a.py": BOTH, "Ann Lee_504_assignsubmission_file/a.py": EXP}


def test_moodles_namesakes_are_never_merged():
    round_trip(
        NAMESAKES,
        "Identifier,Full name,Grade\nParticipant 504,Ann Lee,{}\nParticipant 503,Ann Lee,{}\n",
        [1, 2],
        "Grade",
    )
    grade_into("none", NAMESAKES)
    assert totals(OUT) == {"Ann Lee_503": 2, "Ann Lee_504": 1}
    own_rows = {"Ann Lee_503_assignsubmission_file": 2, "Ann Lee_504_assignsubmission_file": 1}
    assert totals(Path("none")) == own_rows
    printed = grade_into(
        "one", NAMESAKES, "--roster", saved("one.csv", "id,name,Mark\n503,Ann Lee,\n"), "--gradebook", "Mark"
    )
    assert totals(Path("one")) == {"503": 0} | own_rows
    assert "could be theirs" in printed and Path("one/gradebook.csv").read_text().endswith("Lee,\n")


def attempt(user, day, files):
    start = f"Week_1 HW_{user}_attempt_2026-10-0{day}-09-30-00"
    receipt = f"Name: Some One ({user})\r\nAssignment: Week_1 HW\r\nDate Submitted: Monday\r\n"
    return {f"{start}.txt": receipt} | {f"{start}_{name}": text for name, text in files.items()}


BLACKBOARD = (
    '"Last Name","First Name","Username","Student ID","HW [Total Pts: 2 Score] |4711","Notes"\r\n'
    '"Lee","Ann","a_lee","","{}",""\r\n'
    '"Lee","Al","alee","","{}",""\r\n'
    '"Lee","Zoë","lee","00412","{}",""\r\n'
)
ATTEMPTS = (
    attempt("a_lee", 5, {"my_work.py": IMPORTS + GATHER, "helpers.py": HELPER})
    | attempt("alee", 5, {})
    | attempt("lee", 7, {"a.py": BOTH})
)


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8-sig"), ("\t", "utf-16"), (",", "cp1252")])
def test_blackboard(separator, encoding):
    export = BLACKBOARD.replace(",", separator)
    before = ["Needs Grading", "", ""]
    printed = round_trip(ATTEMPTS, export, [2, 0, 1], "HW", *LATE, encoding=encoding, before=before)
    assert totals(OUT) == {"a_lee": 2, "alee": 0, "00412": 1}
    assert [line.split(": ")[1] for line in printed.splitlines() if "unreadable" in line] == ["alee"]


def test_blackboard_without_a_roster():
    grade_into(OUT, ATTEMPTS)
    grade_into(OUT, {"Week_1 HW_a_lee_attempt_2026-10-09-10-00-00_a.py": OVERWRITES})
    assert totals(OUT) == {"a_lee": 1, "alee": 0, "Week_1 HW_lee_attempt_2026-10-07-09-30-00_a": 2}


@pytest.mark.parametrize(
    ("first", "row", "next_week"),
    [
        ("leeann_101_9001_hw.py", "leeann_101_9001_hw", "leeann_LATE_101_9500_hw2.py"),
        (
            "Ann Lee_503_assignsubmission_file/a.py",
            "Ann Lee_503_assignsubmission_file",
            "Ann Lee_777_assignsubmission_file/a.py",
        ),
        (
            "71-9 - Ann Lee - Oct 1, 2026 926 PM/a.py",
            "71-9 - Ann Lee - Oct 1, 2026 926 PM",
            "71-12 - Ann Lee - Oct 8, 2026 926 PM/a.py",
        ),
    ],
    ids=["Canvas", "Moodle", "Brightspace"],
)
def test_without_a_roster_a_row_is_named_after_its_first_submission(first, row, next_week):
    grade_into(OUT, {first: EXP}, only=TWO[2:])
    grade_into(OUT, {next_week: GATHER}, only=TWO[:2])
    assert totals(OUT) == {row: 2}


def test_a_student_whom_format_1_split_by_file_gets_one_row():
    rows = "leeann_101_8_a,0,1,1\nleeann_101_9_helpers,0,0,0\nwudi_104_7_a,1,0,1\n"
    write(OUT, {"grades.csv": "student,exp_backward,gather_backward,total\n" + rows})
    printed = grade_into(OUT, {"leeann_101_8_a.py": IMPORTS + GATHER, "leeann_101_9_helpers.py": HELPER})
    assert totals(OUT) == {"leeann_101_8_a": 2, "wudi_104_7_a": 1}
    assert "The marks of leeann_101_9_helpers are in this row" in printed


def test_brightspace():
    export = (
        "OrgDefinedId,Username,Last Name,First Name,HW Points Grade <Numeric MaxPoints:2>,"
        "End-of-Line Indicator\n"
        "#00412,#alee,Lee-Park,Ann,{},#\n#,#bo,Chen,Bo,{},#\n"
    )
    files = {
        "HW/71-900 - Ann Lee-Park - Oct 5, 2026 926 PM/a.py": IMPORTS + OVERWRITES,
        "HW/71-900 - Ann Lee-Park - Oct 5, 2026 926 PM/helpers.py": HELPER,
        "HW/71-900 - Ann Lee-Park - Oct 6, 2026 1205 AM/a.py": IMPORTS + GATHER,
        "HW/412-900 - Bo Chen - Oct 1, 2026 1000 AM - a.py": OVERWRITES,
        "HW/412-900 - Bo Chen - Oct 2, 2026 1000 AM - a.py": GATHER,
        "HW/index.html": "<html>",
    }
    printed = round_trip(files, export, [1.75, 1], "HW", *LATE)
    assert printed.count("2 attempts") == 2 and "index.html" not in printed and len(totals(OUT)) == 2


CLASSROOM = (
    '"identifier","github_username","github_id","name","Mark"\n'
    '"Lee, Ann","ann-lee","7","",{}\n"s2","Lee","8","Ann Lee",{}\n"s3","","","",{}\n'
)


def test_github_classroom():
    files = {"hw-1-ann-lee/exercises/a.py": BOTH, "hw-1-lee/a.py": EXP, "hw-1-ann-lee/README.md": "#"}
    round_trip(files, CLASSROOM, [2, 1, 0], "Mark")
    assert totals(OUT) == {"Lee, Ann": 2, "s2": 1, "s3": 0}


def test_github_classrooms_grades_tell_the_time():
    export = "github_username,roster_identifier,student_repository_name,submission_timestamp,points_awarded\n"
    export += "ann,s1,hw-ann,2026-10-06 03:59:00 UTC,{}\nbo,s2,hw-bo,2026-10-06 04:01:00 UTC,{}\n"
    files = {"hw-ann/a.py": BOTH, "hw-bo/a.py": BOTH}
    round_trip(files, export, [2, 1.5], "points_awarded", *LATE, "--timezone", "America/New_York")


def test_a_clones_last_commit_tells_the_time():
    folder = write(Path("in/hw-ann"), {"a.py": BOTH})
    when = os.environ | {"GIT_COMMITTER_DATE": "2026-10-06T01:00:00+00:00"}
    git = ["git", "-C", folder, "-c", "user.name=a", "-c", "user.email=a@example.edu"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Done"]):
        subprocess.run([*git, *words], env=when, check=True)
    assert "--timezone is needed" in run("grade", "in", "--out", OUT, *TWO, *LATE).out
    grade_into(OUT, {}, "--timezone", "UTC")
    assert totals(OUT) == {"hw-ann": 1.5}


def test_a_column_in_the_roster_tells_the_time():
    roster = saved("roster.csv", "ID,Student,SIS Login ID,Submitted\n101,Ann Lee,alee,2026-10-07 10:00\n")
    grade_into(OUT, {"leeann_LATE_101_9_a.py": BOTH}, "--roster", roster, *LATE)
    assert totals(OUT) == {"101": 1}


def test_brightspaces_namesakes_wait_for_a_person():
    files = {
        "71-9 - Ann Lee - Oct 1, 2026 926 PM/a.py": BOTH,
        "72-9 - Ann Lee - Oct 1, 2026 930 PM/a.py": EXP,
    }
    export = "OrgDefinedId,Last Name,First Name,HW Points Grade\n#1,Lee,Ann,{}\n#2,Lee,Ann,{}\n"
    assert round_trip(files, export, ["", ""], "HW").count("could be #1 or #2") == 2
    round_trip(files, export, [1, 2], "HW", "--overrides", saved("mine.csv", "student,points\n1,1\n2,2\n"))


def test_names_with_dates_are_not_taken_for_canvass():
    files = {"ann_2026_10_15.py": BOTH, "hw_1_2_bo.py": EXP, "hw_1_2_cy.py": ""}
    run("grade", write(Path("week_3_2_final"), files), "--out", OUT, "--jobs", 1, *TWO)
    assert totals(OUT) == {"ann_2026_10_15": 2, "hw_1_2_bo": 1, "hw_1_2_cy": 0}


def test_a_course_number_is_not_taken_for_a_canvas_student():
    grade_into(OUT, {"cs_101_55501_ann.py": BOTH, "cs_101_55502_bo.py": EXP})
    assert totals(OUT) == {"cs_101_55501_ann": 2, "cs_101_55502_bo": 1}
    grade_into(OUT, {"cs_101_55502_bo.py": BOTH})
    assert totals(OUT) == {"cs_101_55501_ann": 2, "cs_101_55502_bo": 2}


def test_a_homework_number_is_not_taken_for_a_students_id():
    roster = ("--roster", saved("roster.csv", "id,username\n1,ann\n2,bob\n3,cyd\n"))
    grade_into(OUT, {"hw_1_2_ann.py": BOTH, "hw_1_2_bob.py": EXP}, *roster)
    assert totals(OUT) == {"1": 2, "2": 1, "3": 0}
    grade_into(OUT, {"hw_1_2_cyd.py": EXP}, *roster)
    assert totals(OUT) == {"1": 2, "2": 1, "3": 1}


def test_each_of_moodles_worksheets_keeps_its_own_exercises():
    """Every week's column is called Grade."""

    def filled(number, files, only):
        worksheet = saved("sheet.csv", f"Identifier,Full name,Grade\nParticipant {number},Ann Lee,\n")
        files = {f"Ann Lee_{number}_assignsubmission_file/a.py": text for text in files}
        grade_into(OUT, files, "--roster", worksheet, "--gradebook", "Grade", only=only)
        return (OUT / "gradebook.csv").read_text().split(",")[-1].strip()

    assert filled(503, [EXP + OVERWRITES], TWO) == "1"
    assert filled(603, [EXP], ("--only", "tanh_backward")) == "0"
    assert filled(503, [GATHER], TWO[:2]) == "2"
    assert filled(603, [], ()) == "0"


def test_a_gradebooks_own_marks_are_not_wiped():
    files = {"leeann_101_9_a.py": BOTH, "núñezjosé_103_8_a.py": BOTH}
    printed = round_trip(
        files, CANVAS, [2, "1.50", "EX", "N/A"], "hw 1", before=["1.00", "1.50", "EX", "N/A"]
    )
    assert "was 1.00, and is 2" in printed and printed.count("stays") == 3


def test_regrading_one_exercise_keeps_the_whole_assignment_in_the_gradebook():
    options = ("--roster", saved("book.csv", "id,HW,Other\nann,,\nbo,,\n"), "--gradebook", "HW")
    grade_into(OUT, {"ann.py": EXP + OVERWRITES, "bo.py": BOTH}, *options)
    edited = (OUT / "gradebook.csv").read_text().replace("bo,2,", "bo,2,7")
    write(OUT, {"gradebook.csv": edited})
    grade_into(OUT, {"ann.py": GATHER}, *options, only=TWO[:2])
    assert (OUT / "gradebook.csv").read_text() == "id,HW,Other\nann,2,\nbo,2,\n"
    assert (OUT / "gradebook.edited-1.csv").read_text() == edited
    assert "gradebook.csv lacks these changes" in grade_into(OUT, {"bo.py": OVERWRITES})


@pytest.mark.parametrize(
    ("column", "message"),
    [("HW", "'HW 1 (801)', 'HW 10 (802)'"), ("ID", "cannot take"), ("Current Score", "cannot take")],
)
def test_a_wrong_column_is_refused_before_any_work(column, message):
    roster = saved("export.csv", CANVAS.format(*[""] * 4))
    done = run("grade", saved("a.py", EXP), "--out", OUT, "--roster", roster, "--gradebook", column)
    assert done.code == 2 and message in done.err and not OUT.exists()
