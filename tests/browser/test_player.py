"""The player, from an HTML export opened with no network."""

import json

import numpy as np
import pytest
from matplotlib.image import imread

import tinygrad_lab as tl
from benchmarks.visualizer import transformer
from tests.viz.programs import leaf, tie_and_pad, with_rule
from tinygrad_lab import viz
from tinygrad_lab.viz import _numbers
from tinygrad_lab.viz.render import html

pytestmark = pytest.mark.browser
expect = pytest.importorskip(
    "playwright.sync_api", reason="needs Playwright: install the `test` extra"
).expect
STILL = {"reduced_motion": "reduce"}
COUNT_FRAMES = """() => {
    const ask = requestAnimationFrame;
    window.frames_ = 0;
    window.requestAnimationFrame = (draw) => (frames_++, ask(draw));
}"""


def test_ties_pad_and_scrubbing(open_view):
    player = open_view(tie_and_pad().view, **STILL)
    assert player.tokens() == ["3", "4", "5", "2"]
    assert player.root.locator(".tag.tie").count() == 4
    assert player.text(".check") == "✓ Conserved: 14 in, 12 + 2 out."
    player.press("all")
    assert player.numbers("b") == player.numbers("b", pane=".closeup") == ["2", "3", "0", "5"]
    assert player.text(".check").startswith("⚠ Not conserved: 14 in, 12 + 10 out.")
    player.press("first")
    assert player.numbers("b") == ["2", "0", "0", "0"]
    player.root.get_by_role("slider", name="Step").fill("7")
    assert player.root.locator(".token.dropped text").all_text_contents() == ["1", "6"]
    assert (player.numbers("a"), player.text(".memory")) == ([], "32 bytes saved")


def test_playing_moves_the_numbers_and_stops_at_the_end(open_view):
    x = leaf([1, 2, 3])
    player = open_view(viz.show(tl.narrow(x, 0, 1, 1), [7]))
    page = player.root.page
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    player.press("Previous step")
    player.press("Play")
    token = player.root.locator(".token:not(.filled)")
    start = token.bounding_box()["y"]
    page.clock.run_for(500)
    assert token.bounding_box()["y"] > start + 30 and player.numbers("x", pane=".closeup") == []
    page.clock.run_for(1000)
    assert player.numbers("x", pane=".closeup") == ["0", "7", "0"]
    assert player.root.locator(".token.filled text").all_text_contents() == ["0", "0"]
    expect(player.root.get_by_role("button", name="Play")).to_be_visible()


@pytest.mark.slow
def test_nothing_animates_out_of_sight_or_under_reduced_motion(open_view):
    player = open_view(tie_and_pad().view)
    page = player.root.page
    player.press("Play")
    page.evaluate("document.body.style.paddingBottom = '5000px'; scrollTo(0, 4000)")
    page.wait_for_function("!document.querySelector('.tinygrad-player').player.visible")
    page.evaluate(COUNT_FRAMES)
    step = player.root.locator(".count").text_content()
    page.wait_for_timeout(1800)
    assert (page.evaluate("frames_"), player.root.locator(".count").text_content()) == (0, step)
    page.evaluate("scrollTo(0, 0)")
    expect(player.root.locator(".count")).not_to_have_text(step)

    page.emulate_media(**STILL)
    player.press("Pause")
    page.evaluate("frames_ = 0")
    player.press("Next step")
    assert page.evaluate("frames_") == 0


def test_a_player_that_was_hidden_lays_itself_out_again(open_view):
    player = open_view(tie_and_pad().view, **STILL)
    page, graph = player.root.page, player.root.locator(".world")
    before = graph.bounding_box()
    next_frames = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
    page.evaluate(f"document.body.style.width = '700px'; {next_frames}")
    page.evaluate("document.body.style.display = 'none'")
    player.root.get_by_label("Last step").dispatch_event("click")
    page.evaluate(f"document.body.style.width = document.body.style.display = ''; {next_frames}")
    page.evaluate(next_frames)
    assert graph.bounding_box() == before


def test_a_click_lights_every_path_with_the_chain_rule(open_view):
    x, w = leaf([2, 5]), leaf([3, 4])
    loss = (x * w).sum() + x[0] ** 2
    player = open_view(viz.show(loss), **STILL)
    player.cells("x").nth(0).click()
    assert player.text(".chain h3") == "Why ∂L/∂x[0] = 7"
    assert player.root.locator(".product").all_inner_texts() == ["1 × 1 × 4 × 1 = 4", "1 × 1 × 1 × 3 = 3"]
    assert player.text(".chain .working") == "∂L/∂x[0] = 4 + 3 = 7"
    assert player.root.locator(".card.dim").evaluate_all("(cards) => cards.map((c) => c.dataset.name)") == [
        "w"
    ]
    player.root.page.keyboard.press("ArrowRight")
    assert player.text(".chain h3") == "Why ∂L/∂x[1] = 4"
    player.root.page.keyboard.press("Escape")
    expect(player.root.locator(".notes")).to_be_visible()


def test_where_routes_are_many_the_pointer_picks_them(open_view):
    a, b = leaf([[1, 2], [3, 4]]), leaf([[5, 6], [7, 8]])
    c = a @ b
    player = open_view(viz.show(c, [[1, 1], [1, 10]]), **STILL)
    player.cells("c", pane=".closeup").nth(3).hover()
    assert player.tokens() == ["+60", "+80", "+30", "+40"]
    player.press("Previous step")
    player.cells("c", "value", ".closeup").nth(1).hover()
    assert player.text(".working") == "c[0, 1] = 1 × 6 + 2 × 8 = 22"


@pytest.mark.slow
def test_a_transformer_opens_by_clicks_and_pans_and_zooms(open_view):
    with viz.record():
        loss = transformer(2)()
    player = open_view(viz.show(loss), width=780, **STILL)
    player.press("Open Block")
    assert player.text(".crumbs").startswith("graph › Block")
    assert player.text(".source code") == "parts = self.qkv(self.norm1(x)).split(x.shape[2], dim=2)"
    name = player.root.locator(".card .name").first

    def zoom():
        return name.evaluate("(text) => text.getScreenCTM().a")

    assert zoom() * 12 >= 10  # pixels of text
    frame, before = player.root.locator(".graph").bounding_box(), name.bounding_box()["y"]
    mouse = player.root.page.mouse
    mouse.move(frame["x"] + 300, frame["y"] + 200)
    mouse.down()
    mouse.move(frame["x"] + 300, frame["y"] + 100)
    mouse.up()
    assert name.bounding_box()["y"] == pytest.approx(before - 100, abs=1)
    player.press("Fit the graph")
    fitted, world = zoom(), player.root.locator(".world").bounding_box()
    assert world["height"] <= frame["height"] and world["width"] <= frame["width"]
    player.press("Zoom in")
    assert zoom() == pytest.approx(1.25 * fitted, rel=1e-3)
    player.press("graph")
    assert player.text("h3") == "Block, backward"


def test_a_fused_op_opens_into_its_definition(open_view):
    x = leaf([1, 2])
    player = open_view(viz.show(tl.softmax(x, 0), [1, 0]), **STILL)
    assert player.root.locator(".jacobian td").all_inner_texts() == ["0.20", "−0.20", "−0.20", "0.20"]
    player.press("Open its definition")
    assert player.root.locator(".pill text").all_text_contents() == ["sub", "exp", "sum", "div"]
    assert player.numbers("x") == ["0.20", "−0.20"]
    player.root.page.keyboard.press("Escape")
    assert player.text("h3") == "softmax, backward"


@pytest.mark.slow
def test_the_export_menu_saves_the_step_on_screen(open_view):
    view = tie_and_pad().view
    player = open_view(view, **STILL)
    player.press("split")

    def download(label):
        player.root.get_by_text("Export").click()
        with player.root.page.expect_download() as waiting:
            player.press(label)
        return waiting.value.path()

    picture = download("This step as SVG").read_text(encoding="utf-8")
    assert ">2.5<" in picture and "maximum, backward" in picture and "var(" not in picture
    with download("This step as PNG").open("rb") as file:
        assert imread(file).shape[1] > 1800
    trace = json.loads(download("The trace as JSON").read_text(encoding="utf-8"))
    assert trace == view._trace | {"what_if": "split"}


def test_every_control_has_a_label_and_odd_numbers_read_well(open_view):
    x = leaf([0, -1, 4])
    player = open_view(viz.show(x.sqrt() * -1), **STILL)
    assert player.numbers("x") == ["−∞", "NaN", "−0.25"]
    unnamed = "(nodes) => nodes.filter((node) => !(node.ariaLabel || node.textContent.trim())).length"
    assert player.root.locator("button, input, summary, [role=button]").evaluate_all(unnamed) == 0


def test_python_and_the_player_write_numbers_alike(open_view):
    page = open_view(tie_and_pad().view).root.page
    rng = np.random.default_rng(0)
    numbers = [0, 0.125, 0.0625, 99.96, 0.99999, 12345.5, 1e5, 0.00099999, 2.5e-7, "nan", "-inf"]
    numbers += map(_numbers.encode, rng.standard_normal(500) * 10.0 ** rng.integers(-7, 8, 500))
    written = page.evaluate(
        f"(xs) => {{ {html.bundle()}; return xs.map(decode).map((x) => [short(x), precise(x)]); }}", numbers
    )
    assert written == [[_numbers.short(x), _numbers.precise(x)] for x in numbers]


def test_a_tall_graph_in_a_narrow_cell_leaves_room_and_keeps_the_step_in_view(open_view):
    q, k, v = (leaf(np.arange(12).reshape(3, 4) / 7, name) for name in "qkv")
    player = open_view(viz.show((q @ k.T / 2).softmax(-1) @ v), width=560, **STILL)
    frame = player.root.locator(".graph").bounding_box()
    assert frame["height"] <= 340
    for name in ("k", "k.T"):
        card = player.root.locator(f'.card[data-name="{name}"]').bounding_box()
        assert frame["y"] <= card["y"] and card["y"] + card["height"] <= frame["y"] + frame["height"]


def test_the_paths_to_a_gradient_cut_short_say_so(open_view):
    x = leaf([1, 2])
    loss = with_rule(lambda g, x: 1 / 0)(x).sum() + (x * 3).sum()
    player = open_view(viz.show(loss), **STILL)
    player.cells("x").nth(0).click()
    assert "only part" in player.text(".chain .mark")
