"""The manual is true: its code runs, its links lead somewhere, and its op table is current."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from docs import make_ops
from tinygrad_lab import grading

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def samples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if samples(page)], ids=lambda page: page.name)
@pytest.mark.slow
def test_code_samples_run(page, tmp_path):
    script = tmp_path / "samples.py"
    script.write_text("\n".join(samples(page)), encoding="utf-8")
    result = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_op_table_is_current():
    assert make_ops.PAGE.read_text(encoding="utf-8") == make_ops.page(), "run: python -m docs.make_ops"


def test_the_manual_lists_every_exercise():
    rows = re.findall(r"^\| (\d+)\. .* \| (.*) \|$", (ROOT / "docs/learners.md").read_text("utf-8"), re.M)
    listed = [(int(chapter), name) for chapter, names in rows for name in re.findall(r"`(\w+)`", names)]
    assert listed == [(exercise.chapter, exercise.name) for exercise in grading.exercises()]
    assert f"{len(rows)} lessons and {len(listed)} exercises" in PAGES[0].read_text("utf-8")
