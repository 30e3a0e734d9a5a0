"""A learner on a built site, in Chromium, from a subfolder of a plain host on loopback."""

import copy
import json
import zipfile
from urllib.parse import urljoin

import pytest

from tests.browser.harness import PANEL, Player
from tests.browser.test_large import PROGRAM
from tests.grading.helpers import cube_exercise, run, totals, write
from tests.site.pages import Tab, serve
from tinygrad_lab import grading

pytestmark = [pytest.mark.browser, pytest.mark.slow]
expect = pytest.importorskip(
    "playwright.sync_api", reason="needs Playwright: install the `test` extra"
).expect
PATIENT = {"timeout": 240_000}
LESSON, MORE = "02_local_rules.ipynb", "more_exercises.ipynb"
ONLY = ("--only", 2, "--only", "cube_backward")


def answer(body, name="mul_backward", parameters="grad, a, b"):
    return f"def {name}({parameters}):\n    {body}\n\n\ngrading.check({name})"


@pytest.fixture
def visit(browser):
    """Open a site's front page. The test fails if the page asks any other host for anything."""
    tabs = []

    def visit(url, **options):
        tabs.append((Tab(browser, url, **options), url))
        return tabs[-1][0]

    yield visit
    for tab, url in tabs:
        tab.page.context.close()
        own = (urljoin(url, "/"), "blob:", "data:")
        assert [asked for asked in tab.asked if not asked.startswith(own)] == []
        assert tab.errors == []


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    return write(tmp_path_factory.mktemp("mine"), cube_exercise())


@pytest.fixture(scope="module")
def site(build, mine, tmp_path_factory):
    """A handout: lesson 2, and a private exercise."""
    out = tmp_path_factory.mktemp("host") / "autumn term" / "course"
    return build(out, *ONLY, "--private", mine, "--url", "https://github.com/owner/repo/tree/pages/course")


@pytest.fixture(scope="module")
def url(site):
    with serve(site.parents[1]) as host:
        yield f"{host}/autumn%20term/course/"


def test_the_front_page_plays_and_links_to_colab(site, url, visit):
    page = visit(url).page
    player = Player(page.locator(".player"))
    assert (player.numbers("a"), player.numbers("b")) == (["0", "−1", "5"], ["2", "0", "0"])
    player.press("split")
    assert player.numbers("b") == ["2", "−0.5", "0"]
    player.press("First step")
    assert player.numbers("a") == []
    link = page.locator("li", has_text="Local rules").get_by_text("Open in Colab").get_attribute("href")
    assert link == f"https://colab.research.google.com/github/owner/repo/blob/pages/course/colab/{LESSON}"
    (wheel,) = site.glob("*.whl")
    assert f"github.com/owner/repo/raw/pages/course/{wheel.name}" in (site / "colab" / LESSON).read_text(
        "utf-8"
    )
    page.set_viewport_size({"width": 360, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth <= 360")


def test_a_handout_has_its_own_lessons_and_no_private_solution(site):
    listed = json.loads((site / "api/contents/notebooks/all.json").read_bytes())["content"]
    assert sorted(entry["name"] for entry in listed) == [LESSON, MORE]
    texts = [path.read_bytes() for ending in ("json", "ipynb", "py") for path in site.rglob(f"*.{ending}")]
    assert not any(b"grad * 3 * x**2" in text for text in texts)


def use_a_lab_and_the_lens(tab):
    lab = tab.run_cell("labs.playground")
    lab.get_by_role("textbox").first.fill("0.25")
    tab.page.keyboard.press("Enter")
    w = Player(lab.locator(".tl-lab:not(.tl-still) .player")).cells("w").locator("text")
    expect(w).to_have_text("2", **PATIENT)  # x times the slope of tanh at 0
    large = Player(tab.run_cell("labs.playground", PROGRAM + "view").locator(".player"))
    large.press("Earlier sample")  # which only the kernel has
    expect(large.root.locator(".working")).to_contain_text("y[39,", **PATIENT)


def test_a_wrong_answer_is_fixed_kept_downloaded_and_graded(url, visit, mine, tmp_path):
    """One long visit, since each start of Python takes many seconds."""
    tab = visit(url)
    tab.page.get_by_role("link", name="Local rules").click()
    tab.wait_for(LESSON)
    tab.run_cell("import tinygrad_lab")
    endless = tab.run_cell("def mul_backward", answer("while True:\n        pass"))
    expect(endless).to_contain_text("a loop that never ends", **PATIENT)
    wrong = tab.run_cell("def mul_backward", answer("return grad * a, grad * b"))
    expect(wrong).to_contain_text("multiplied by the other one", **PATIENT)
    expect(wrong.locator(".player")).to_be_attached(**PATIENT)
    right = answer("return grad * b, grad * a  # ∂")
    expect(tab.run_cell("def mul_backward", right)).to_contain_text("✓", **PATIENT)
    use_a_lab_and_the_lens(tab)
    unchecked = answer("return grad * np.exp(x)", "exp_backward", "grad, x")
    tab.type_over("def exp_backward", unchecked)
    tab.page.wait_for_function(f"!{PANEL}.model.dirty")

    tab.page.reload()
    tab.wait_for(LESSON, kernel=False)
    assert right in tab.sources() and unchecked in tab.sources()
    tab.page.set_viewport_size({"width": 390, "height": 800})
    tab.page.wait_for_function(f"{PANEL}.node.offsetWidth > 300")
    tab.page.set_viewport_size({"width": 1280, "height": 1000})

    tab.page.get_by_role("link", name="All lessons").click()
    tab.page.get_by_role("link", name="More exercises").click()
    tab.wait_for(MORE)
    expect(tab.page.locator(".jp-NotebookPanel")).to_have_count(1)
    tab.run_cell("import grading")
    tab.run_cell("def cube_backward", answer("return 3 * x * x * grad", "cube_backward", "grad, x"))
    expect(tab.run_cell("grading.progress()")).to_contain_text("3 of 7 pass", **PATIENT)

    handed_in = tab.download(tmp_path / "submissions" / "ada.zip")
    with zipfile.ZipFile(handed_in) as archive:
        assert archive.testzip() is None and "a  # ∂" in archive.read(f"notebooks/{LESSON}").decode()
    done = run(
        "grade", handed_in.parent, "--out", tmp_path / "marks", "--exercises", mine, *ONLY, "--jobs", 1
    )
    assert done.code == 0, done.err
    points = sum(grading.exercise(name).points for name in ("mul_backward", "exp_backward"))
    assert totals(tmp_path / "marks") == {"ada": points + 2.5}


def test_a_second_tab_loses_nothing_and_a_missing_lesson_is_named(url, visit, tmp_path):
    first = visit(f"{url}lab/index.html?path=notebooks/{LESSON}")
    first.wait_for(LESSON)
    second = copy.copy(first)
    second.page = first.page.context.new_page()
    second.page.goto(f"{url}lab/index.html?path=notebooks/{LESSON}")
    second.wait_for(LESSON)
    theirs = answer("return grad * b, grad * a")
    second.type_over("def mul_backward", theirs)
    second.page.wait_for_function(f"!{PANEL}.model.dirty")
    first.page.wait_for_function(f"{PANEL}.model.toString().includes('return grad * b, grad * a')")
    second.page.close()

    first.type_over("def exp_backward", answer("return grad * np.exp(x)", "exp_backward", "grad, x"))
    first.page.wait_for_function(f"!{PANEL}.model.dirty")  # so no dialog asked which copy to keep
    handed_in = first.download(tmp_path / "submissions" / "ada.zip")
    assert run("grade", handed_in.parent, "--out", tmp_path / "marks", "--only", 2, "--jobs", 1).code == 0
    points = sum(grading.exercise(name).points for name in ("mul_backward", "exp_backward"))
    assert totals(tmp_path / "marks") == {"ada": points}

    first.cell("(03_your_own_engine.ipynb)").locator('a[href*="/files/notebooks/03_your"]').click()
    expect(first.page.locator(".tl-work")).to_contain_text("03_your_own_engine.ipynb is not part of")
    first.page.evaluate(f"{PANEL}.model.cells.get(0).sharedModel.setSource('[More]({MORE})')")
    first.cell("[More]").locator('a[href*="/files/"]').click()
    first.wait_for(MORE, kernel=False)
