"""Rosters as spreadsheets save them, and submissions as learning platforms name them."""

import pytest

from tinygrad_lab.grading import GradingError
from tinygrad_lab.grading.classroom import roster

PLAIN = "Student ID,Name,Email\n00412,José Núñez,jnunez@example.edu\n977,Ann Lee,alee@example.edu\n"
SAVED = {
    "plain": PLAIN.encode(),
    "semicolons": PLAIN.replace(",", ";").encode(),
    "bom and crlf": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": PLAIN.replace("\n", "\r").encode(),
    "windows": PLAIN.encode("cp1252"),
    "unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "letter case": PLAIN.replace("Student ID", " STUDENT_id ").encode(),
    "title": ("Deep learning, autumn;;\n;;\n" + PLAIN.replace(",", ";")).encode(),
    "title that is a heading": ("Student,,\n" + PLAIN).encode(),
    "empty rows": PLAIN.replace("\n", "\n,,\n\n").encode(),
    "sep line": ("sep=;\n" + PLAIN.replace(",", ";")).encode(),
    "ids as formulas": PLAIN.replace("00412", '="00412"').replace("977", "977.0").encode(),
    "points row": PLAIN.replace("Email\n", "Email\n  Points Possible,,\n").encode(),
}


def read(tmp_path, content, **options):
    (tmp_path / "roster.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return roster.read(tmp_path / "roster.csv", **options)


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_class(tmp_path, content):
    students = read(tmp_path, content)
    assert list(students.students) == ["00412", "977"] and students.notes == []
    assert students.match("jose nunez")[0] == ["00412"]


@pytest.mark.parametrize(
    ("label", "students"),
    [
        ("412", ["00412"]),
        ("JNunez", ["00412"]),
        ("alee@example.edu", ["977"]),
        ("Lee, Ann", ["977"]),
        ("hw1_alee_final", ["977"]),
        ("leeann_LATE_55501_412_jnunez", ["977"]),  # Canvas: 412 is the upload's number
        ("José Núñez_977_assignsubmission_file_", ["00412"]),  # Moodle: 977 is its own number
        ("Week 1_alee_attempt_2026-01-05-10-00-00_work", ["977"]),
        ("412-977 - Ann Lee - Jan 5, 2026 1000 AM", ["977"]),
        ("alee_and_jnunez", ["00412", "977"]),
        ("saleem", []),
    ],
)
def test_matching(tmp_path, label, students):
    assert read(tmp_path, PLAIN).match(label)[0] == students


def test_other_layouts(tmp_path):
    assert list(read(tmp_path, "ann\nbob\n").students) == ["ann", "bob"]
    assert list(read(tmp_path, "Surname,First name\nLee,Ann\n").students) == ["Ann Lee"]
    assert list(read(tmp_path, "Matrikel;Vorname\n7;Ann\n", id_column="matrikel").students) == ["7"]
    assert read(tmp_path, "id,name\n1,Ann Lee\n2,Ann Lee\n").match("ann_lee")[0] == ["1", "2"]
    assert read(tmp_path, "id\nann\nann.lee\n").match("hw_ann_lee")[0] == ["ann.lee"]
    assert "line 3 has no id" in read(tmp_path, "id,name\n1,Ann\n,Bob\n").notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n", "--id-column"),
        ("id,name\n", "no students"),
        ("id,name\n1,Ann\n1,Bob\n", "lines 2 and 3"),
        ("id,name\n1.23E+11,Ann\n", "rounded the id"),
        ('id,name\n1,"Ann\n2,Bob\n', "quote"),
        (b"PK\3\4", "Save it as CSV"),
    ],
)
def test_an_ambiguous_roster_is_refused(tmp_path, content, message):
    with pytest.raises(GradingError, match=message):
        read(tmp_path, content)
