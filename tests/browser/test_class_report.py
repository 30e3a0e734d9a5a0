"""The class report and a student's feedback, on a phone."""

from pathlib import Path

from tests.grading.helpers import EXP, OVERWRITES, grade_into


def test_the_report_and_the_feedback_that_it_links_to_fit_390_px(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "a" * 70 + ".py": EXP + OVERWRITES,
        "bo.py": EXP.replace("np.exp", "np." + "e" * 90),
        "c.ipynb": "{",
    }
    grade_into("out", files, "--partial", only=())
    with browser.new_context(offline=True, viewport={"width": 390, "height": 800}) as context:
        page = context.new_page()
        page.goto(Path("out/report.html").resolve().as_uri())
        page.click(".strip summary")
        assert page.locator(".student .tlg-pill", has_text="exp_backward 1").is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.click(".student a")
        assert "repeated indices overwrite" in page.inner_text("body")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
