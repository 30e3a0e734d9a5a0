"""Partial credit, deadlines, extensions and overrides."""

import re
from pathlib import Path

import pytest

from tests.grading.helpers import EXP, GATHER, OVERWRITES, TWO, grade_into, run, saved, table, totals, write
from tinygrad_lab.grading import GradingError
from tinygrad_lab.grading.classroom import deadlines, scores, sheet

pytestmark = pytest.mark.usefixtures("one_worker")
OUT, BOTH = Path("out"), EXP + GATHER
LATE = ("--deadline", "2026-10-05", "--late-penalty", "10%/day")


def sent(user, time, text=BOTH):
    """An attempt on Blackboard. It has two files, so its row goes by the username."""
    start = f"HW_{user}_attempt_2026-10-{time}"
    return {f"{start}_a.py": text, f"{start}_notes.py": "done = True"}


def said(student):
    return (OUT / "feedback" / f"{student}.txt").read_text("utf-8")


def test_partial_credit_is_the_share_of_cases_that_pass():
    grade_into(OUT, {"ann.py": EXP + OVERWRITES, "bo.py": EXP.replace("grad *", "1 + grad *")}, "--partial")
    failing, cases = map(int, re.search(r"(\d+) of (\d+) cases fail", said("ann")).groups())
    share = (cases - failing) * 100 // cases / 100
    assert 0 < share < 1 and table(OUT) == {"ann": [1, share, pytest.approx(1 + share)], "bo": [0, 0, 0]}
    assert "partial credit" in grade_into(OUT, {"cy.py": OVERWRITES}) and 0 < totals(OUT)["cy"] < 1
    grade_into(OUT, {}, "--no-partial")
    assert totals(OUT) == {"ann": 1, "bo": 0, "cy": 0}


@pytest.mark.parametrize(
    ("points", "part", "mark"), [(1, 0.9999, 0.99), (2.5, 0.999999999, 2.49), (1, 0.29, 0.29), (3, 1, 3)]
)
def test_only_the_whole_gives_full_marks(points, part, mark):
    assert scores.part_of(points, part) == mark


@pytest.mark.parametrize(
    ("time", "penalty", "extension", "cost"),
    [
        ("2026-10-31T23:59:59", "10%/day", "", 0),
        ("2026-11-01T00:00:00", "10%/day", "", 0.1),
        ("2026-11-03T00:00:00", "10%/day", "", 0.3),
        ("2026-12-01T00:00:00", "10%/day", "", 1),
        ("2026-12-01T00:00:00", "20%", "", 0.2),
        ("2026-11-01T03:59:00+00:00", "20%", "", 0),
        ("2026-11-01T02:30:00", "1%/hour", "", 0.04),  # the clocks went back in between
        ("2026-11-02T23:00:00", "10%/day", 2, 0),
        ("2026-11-03T01:00:00", "10%/day", "2026-11-02T23:59:59", 0.1),
        ("2026-10-30T00:00:00", "10%/day", "2026-10-01T23:59:59", 0),  # an extension never shortens
    ],
)
def test_what_lateness_costs(time, penalty, extension, cost):
    terms = deadlines.Terms(False, deadlines.moment("2026-10-31", due=True), penalty, "America/New_York")
    assert deadlines.lateness(time, None, terms, extension).cost == pytest.approx(cost)


@pytest.mark.parametrize("text", ["05/10/2026", "Oct 5", "2026-10", "tomorrow", "2026-10-05 10:00 CST"])
def test_an_unclear_time_is_refused(text):
    with pytest.raises(GradingError, match="Write it as"):
        deadlines.moment(text)


def test_a_mark_is_read_as_spreadsheets_write_it():
    assert {sheet.number(cell) for cell in ("0.5", "0,50", ".5", "5E-01", "\uff10.\uff15")} == {0.5}
    assert {sheet.number(cell) for cell in ("nan", "inf", "50%", "1,000.5", "")} == {None}


def test_an_offset_is_read_as_people_mean_it():
    assert deadlines.moment("5 Oct 2026 5pm UTC+2", due=True) == "2026-10-05T17:00:59+02:00"


def test_late_work_and_extensions():
    files = (
        sent("ann", "05-23-59-30") | sent("bo", "07-08-00-00") | sent("cy", "07-08-00-00") | {"di.py": BOTH}
    )
    printed = grade_into(OUT, files, *LATE, "--extensions", saved("more.csv", "Student;Days\nCY;1\n"))
    assert totals(OUT) == {"ann": 2, "bo": 1.6, "cy": 1.8, "di": 2} and "time unknown: di" in printed
    assert "1 d 8 h 1 min after the deadline: 20% off" in said("bo")
    more = saved("more.csv", "student,exercise,until\nbo,7,2026-10-07\n")
    assert "changed: bo: gather_backward 0.8 -> 1" in grade_into(OUT, {}, "--extensions", more)
    grade_into(OUT, files)  # the terms and the extensions are remembered
    assert totals(OUT) == {"ann": 2, "bo": 1.8, "cy": 1.8, "di": 2}


def test_a_late_resubmission_costs_nothing_that_was_earned_on_time():
    grade_into(OUT, sent("ann", "04-10-00-00", EXP + OVERWRITES), *LATE)
    grade_into(OUT, sent("ann", "06-10-00-00"))
    assert table(OUT) == {"ann": [1, 0.9, 1.9]}


def test_a_later_deadline_leaves_earlier_answers_alone():
    grade_into(OUT, sent("ann", "06-10-00-00", EXP), *LATE)
    grade_into(OUT, sent("ann", "12-10-00-00", GATHER), "--deadline", "2026-10-12")
    assert table(OUT) == {"ann": [0.9, 1, 1.9]}


def test_overrides_outlast_regrades_until_they_are_taken_back():
    rows = 'student,exercise,points,comment\nann,gather_backward,"0,5",Right <b>idea\nbo,,0,Copied\n'
    grade_into(OUT, {"ann.py": EXP + OVERWRITES, "bo.py": BOTH}, "--overrides", saved("mine.csv", rows))
    grade_into(OUT, {"ann.py": BOTH, "bo.py": BOTH + "\n"}, "--secret", "another")
    assert table(OUT) == {"ann": [1, 0.5, 1.5], "bo": [1, 1, 0]}
    assert "where the grader gave 1. Right <b>idea" in said("ann") and "Copied" in said("bo")
    assert "&lt;b&gt;idea" in (OUT / "report.html").read_text("utf-8")
    grade_into(
        OUT, {}, "--overrides", saved("mine.csv", "student,exercise,points\nann,gather_backward,\nbo,,\n")
    )
    assert totals(OUT) == {"ann": 2, "bo": 2}


def test_an_override_that_may_be_a_slip_is_listed():
    rows = "student,exercise,points\nann,exp_backward,10\nbo,,1\nbo,exp_backward,0\ncy,,2\n"
    files = dict.fromkeys(["ann.py", "bo.py", "cy.py"], EXP)
    printed = grade_into(OUT, files, "--overrides", saved("mine.csv", rows))
    assert totals(OUT) == {"ann": 10, "bo": 1, "cy": 2}
    assert "ann: 10 is more than the full 1" in printed and printed.count("more than") == 1
    assert "bo: The mark for exp_backward does not move the total" in printed


def test_an_unknown_time_is_the_instructors_concern_alone():
    assert "time unknown: ann" in grade_into(OUT, {"ann.py": EXP}, "--deadline", "2026-10-05")
    assert "taken off" not in said("ann")


def test_last_weeks_total_is_not_this_weeks():
    mine = ("--overrides", saved("mine.csv", "student,points,comment\nann,0,Copied\n"))
    grade_into(OUT, {"ann.py": EXP}, *mine, only=TWO[2:])
    assert "stays the total of exp_backward" in grade_into(OUT, {"ann.py": GATHER}, *mine, only=TWO[:2])
    assert totals(OUT) == {"ann": 1}


def test_a_spreadsheets_edits_become_overrides_and_its_other_changes_do_not():
    grade_into(OUT, {"007.py": EXP, "bo.py": EXP})
    edited = "student;exp_backward;gather_backward;total;Remark\r\nbo;1;0,5;1;ok\r\n7;1;0;1\r\nMean;1;0;1\r\n"
    write(OUT, {"grades.csv": edited})
    grade_into(OUT, {"007.py": BOTH, "bo.py": BOTH})
    assert table(OUT) == {"007": [1, 1, 2], "bo": [1, 0.5, 1.5]}
    assert (OUT / "grades.edited-1.csv").read_bytes() == edited.encode()


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("--overrides", "student,points\nnobody,1\n", "line 2: 'nobody' is neither"),
        ("--overrides", "student,exercise,points\nann,exp,1\n", "'exp' is not graded here"),
        ("--overrides", "student,points\nann,+1\n", "is not a mark"),
        ("--overrides", "student,points\nann,1,5\n", "more cells"),
        ("--overrides", "student,points\nann,1\nANN,2\n", "contradicts line 2"),
        ("--overrides", "ann,1\n", "lacks a heading"),
        ("--extensions", "student,until\nann,06/10/2026\n", "more than one day"),
        ("--extensions", "student,until\nann,46300\n", "Write a date"),
    ],
)
def test_a_bad_list_is_refused_before_any_work(option, content, message):
    done = run("grade", saved("ann.py", EXP), "--out", OUT, *TWO, option, saved("list.csv", content))
    assert done.code == 2 and message in done.err and not OUT.exists()
