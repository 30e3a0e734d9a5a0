"""The class report: marks, links, mistakes and flags."""

import re
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from tests.grading.copying import CHAPTERS, INDEPENDENT, SOLUTIONS
from tests.grading.helpers import EXP, GATHER, OVERWRITES, grade_into, saved, table, totals
from tinygrad_lab.grading.check import result

pytestmark = pytest.mark.usefixtures("one_worker")
OUT = Path("out")


def section(title):
    text = (OUT / "report.txt").read_text("utf-8")
    return re.search(rf"^{title}.*\n((?:  .*\n)*)", text, re.MULTILINE)[1]


def test_each_student_has_their_marks_and_a_link():
    roster = saved("roster.csv", "id\nann\nbo #1\ncy\ndi\nev\n")
    printed = grade_into(OUT, {"ann.py": EXP + GATHER, "bo #1.py": EXP + OVERWRITES}, "--roster", roster)
    assert "Median 1.5 of 2, among the 2 who handed in" in printed
    rows = BeautifulSoup((OUT / "report.html").read_text("utf-8"), "html.parser").select(
        ".student:not(.head)"
    )
    assert rows[1].get_text(" ").split() == ["bo", "#1", "1", "exp_backward", "1", "gather_backward", "0"]
    assert len(rows) == 5 and all((OUT / row.a["href"]).is_file() for row in rows)


def test_one_unnamed_mistake_is_one_line_and_two_are_two():
    times = {
        "ann": "3 * grad",
        "bo": "grad * 3.0",
        "cy": "5 * grad",
        "di": "np.sin(grad)",
        "ev": "np.tan(grad)",
    }
    files = {f"{name}.py": EXP.replace("grad *", f"{term} *") for name, term in times.items()}
    files |= {"fay.py": EXP.replace("np.exp", "np.expo"), "gil.py": "\n\n" + EXP.replace("np.exp", "np.expo")}
    grade_into(OUT, files)
    found = re.findall(r"(\d+)  unnamed.*\n(.*)", section("Commonest"))
    assert sorted(students for students, _ in found) == ["1", "1", "1", "2", "2"]
    assert [students for students, why in found if "factor of 3" in why or "expo" in why] == ["2", "2"]
    for suffix in ("txt", "html"):
        assert "right but for a factor of 5" in (OUT / f"feedback/cy.{suffix}").read_text("utf-8")


def test_one_name_with_two_sentences_is_two_mistakes():
    def fixed(setting):
        return re.sub(r"(def sgd_step.*\n)", rf"\1    {setting}\n", SOLUTIONS["sgd_step"])

    files = {"ann.py": fixed("lr = 1.0"), "bo.py": fixed("lr = 1"), "cy.py": fixed("momentum = 0.0")}
    grade_into(OUT, files, only=("--only", "sgd_step"))
    first, second = re.findall(r"(\d+)  (\w+): .*\n(.*)", section("Commonest"))
    assert (first[0], second[0]) == ("2", "1") and first[1] == second[1]
    assert "`lr`" in first[2] and "`momentum`" in second[2]


def test_feedback_is_the_same_on_any_console(monkeypatch):
    monkeypatch.setattr(result, "for_console", lambda text: text.replace("✓", "[ok]"))
    grade_into(OUT, {"ann.py": EXP})
    assert "✓ exp_backward" in (OUT / "feedback/ann.txt").read_text("utf-8")


def test_flags_change_no_mark_and_outlast_a_partial_regrade():
    def work(answers):
        return "\n".join(answers[name] for name in CHAPTERS[3])

    own = {name: work(answers) for name, answers in INDEPENDENT.items()}
    files = {"ann.py": own["plain"], "bo.py": own["loops"], "cy.py": own["loops"], "di.py": work(SOLUTIONS)}
    printed = grade_into(OUT, files, only=("--only", 3))
    assert "flag: pasted: di:" in printed and "flag: shared: bo, cy:" in printed
    assert set(totals(OUT).values()) == {len(CHAPTERS[3])}
    flags, marks = section("Flags"), table(OUT)
    assert "flag" not in grade_into(OUT, {"ann.py": own["plain"] + "\n"}, only=("--only", "Value"))
    assert section("Flags") == flags and table(OUT) == marks
    grade_into(OUT, {"cy.py": EXP})
    assert section("Flags") == flags and "pasted" in (OUT / "report.html").read_text("utf-8")
    assert "solutions" not in (OUT / "feedback/di.txt").read_text("utf-8")
