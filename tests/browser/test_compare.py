"""Several views under one set of controls: in an HTML export, and in a saved notebook."""

import json
from pathlib import Path

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.grading.helpers import OVERWRITES, defined
from tests.viz.programs import leaf, with_rule
from tinygrad_lab import grading, viz

pytestmark = pytest.mark.browser
STILL = {"reduced_motion": "reduce"}
UNSUMMED = "def unbroadcast(grad, shape):\n    return grad\n"


def squares(graphs=False):
    x = leaf([1, 2, 3], name="<b>x</b>")
    wrong = viz.show(with_rule(lambda g, x: g * x)(x)).mark(x, 1, "This should be <i>4</i>.")
    right = viz.show(with_rule(lambda g, x: 2 * g * x)(x))
    return viz.compare({"Yours": wrong, "<u>Right</u>": right}, graphs=graphs)


def texts(player, selector):
    return [view.text(selector) for view in player.views()]


def test_one_set_of_controls_moves_both(open_view):
    player = open_view(squares(), **STILL)
    yours, right = player.views()
    assert player.root.page.get_by_role("slider").count() == 1
    assert (texts(player, "h2"), yours.text(".mark")) == (
        ["Yours", "<u>Right</u>"],
        "This should be <i>4</i>.",
    )
    assert texts(player, ".working") == ["∂L/∂<b>x</b>[1] = 1 × 2 = 2", "∂L/∂<b>x</b>[1] = 1 × 4 = 4"]
    player.press("Previous step")
    assert [title.endswith("forward") for title in texts(player, "h3")] == [True, True]
    player.root.get_by_role("slider").fill("0")
    assert yours.tokens() == right.tokens() == []
    player.root.press("End")
    assert (yours.tokens(), right.tokens()) == (["1", "2", "3"], ["2", "4", "6"])


def test_numbers_travel_together_at_the_chosen_speed(open_view):
    player = open_view(squares())
    page = player.root.page
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)

    def heights_after(milliseconds):
        player.press("Previous step")
        player.press("Play")
        page.clock.run_for(milliseconds)
        return [view.root.locator(".token").first.bounding_box()["y"] for view in player.views()]

    start, later = heights_after(0), heights_after(320)
    assert later[0] == later[1] > start[0] + 20
    player.press("Speed: 1×")
    assert heights_after(160) == pytest.approx(later, abs=6)
    page.clock.run_for(400)
    assert [view.numbers("<b>x</b>", pane=".closeup") for view in player.views()] == [[*"123"], [*"246"]]
    assert player.root.get_by_role("button", name="Play").is_visible()


def test_pointing_and_choosing_a_cell_are_mirrored(open_view):
    x, seed = leaf([1, 2, 3], name="x"), [5, 7]
    views = {"slice": viz.show(x[1:], seed), "gather": viz.show(x[[0, 2]], seed)}
    player = open_view(viz.compare(views), width=1100, **STILL)
    first, second = player.views()
    second.cells("x", pane=".closeup").nth(0).hover()
    assert (first.tokens(), second.tokens()) == (["0"], ["5", "0"])  # the zeros are those filled in
    assert texts(player, ".working") == ["No route is drawn for x[0].", "∂L/∂x[0] = 5 × 1 = 5"]
    first.cells("x").nth(2).hover()
    assert set(second.root.locator(".twin").evaluate_all("(all) => all.map((c) => c.dataset.cell)")) == {"2"}
    first.cells("x").nth(1).click()
    assert texts(player, ".chain h3") == ["Why ∂L/∂x[1] = 5", "Why ∂L/∂x[1] = 0"]
    player.root.press("ArrowRight")
    assert texts(player, ".chain h3") == ["Why ∂L/∂x[2] = 7"] * 2
    player.root.press("Escape")
    assert player.root.locator(".tracing").count() == 0


def test_a_cell_has_no_twin_in_a_tensor_of_another_shape(open_view):
    views = {str(shape): viz.show(leaf(np.ones(shape), name="x").sum()) for shape in ((2, 3), (3, 2))}
    player = open_view(viz.compare(views), **STILL)
    player.views()[0].cells("x").nth(2).click()
    assert player.root.locator(".tracing h2").all_inner_texts() == ["(2, 3)"]


def test_the_shorter_program_waits_at_the_end_of_each_pass(open_view):
    x = leaf([1, 2])
    player = open_view(viz.compare({"one": viz.show(x.exp()), "two": viz.show(x.tanh().sum())}), **STILL)
    assert player.text(".count") == "step 4 of 4"
    seen = []
    for step in "1234":
        player.root.get_by_role("slider").fill(step)
        seen.append(texts(player, "h3"))
    assert seen == [
        ["exp, forward", "tanh, forward"],
        ["exp, forward", "sum, forward"],
        ["exp, backward", "sum, backward"],
        ["exp, backward", "tanh, backward"],
    ]


def test_groups_and_definitions_open_in_both(open_view):
    model = tl.nn.Sequential(tl.nn.Sequential(tl.nn.Linear(2, 2), tl.nn.Tanh()), tl.nn.ReLU())
    with viz.record():
        views = {str(row): viz.show(model(leaf([row])).softmax(1)) for row in ([1, 2], [3, 4])}
    player = open_view(viz.compare(views), width=1200, **STILL)
    top = texts(player, ".crumbs")
    player.root.locator(".view").nth(1).get_by_role("button", name="Open Seq").first.click()
    inside = texts(player, ".crumbs")
    assert inside[0] == inside[1] != top[0] and len(set(texts(player, "h3"))) == 1
    player.root.press("Escape")
    assert texts(player, ".crumbs") == top
    player.press("Go to softmax")
    player.press("Open its definition")
    assert player.root.locator(".pill text").all_text_contents() == ["sub", "exp", "sum", "div"] * 2
    player.root.press("Escape")
    assert texts(player, "h3") == ["softmax, backward"] * 2


def test_views_stand_level_when_wide_and_stack_when_narrow(open_view):
    def corners(width):
        player = open_view(squares(graphs=True), width=width, **STILL)
        assert player.root.page.evaluate("document.documentElement.scrollWidth") <= width
        return [view.root.locator("h3").bounding_box() for view in player.views()]

    (left, right), (upper, lower) = corners(1000), corners(390)
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    assert upper["x"] == lower["x"] and upper["y"] < lower["y"]


@pytest.mark.slow
def test_a_stored_trace_plays_beside_a_new_one_and_both_export(open_view):
    stored = viz.load(Path(__file__).parents[1] / "viz" / "trace_v1.json")
    player = open_view(viz.compare({"Stored": stored, "New": viz.show(leaf([1, 2]).exp())}), **STILL)
    assert player.text(".count").endswith(f"of {len(stored.steps) - 1}")

    def download(label):
        player.root.get_by_text("Export").click()
        with player.root.page.expect_download() as waiting:
            player.press(label)
        return waiting.value.path().read_text(encoding="utf-8")

    picture = download("This step as SVG")
    assert all(words in picture for words in (">Stored<", ">New<", "exp, backward"))
    assert json.loads(download("“Stored” as JSON"))["items"] == stored._trace["items"]


@pytest.mark.slow
def test_each_card_of_a_saved_notebook_has_one_set_of_controls(lab):
    grad = grading.check(defined("unbroadcast", UNSUMMED))._evidence.inputs["grad"]
    name = lab.run(
        f"from tinygrad_lab import grading\n{UNSUMMED}grading.check(unbroadcast)",
        f"{OVERWRITES}grading.check(gather_backward)",
    )
    lab.save()
    lab.open(name, kernel=False)
    other, player = lab.player(1), lab.player(0)
    yours, right = player.views()
    assert lab.page.locator(".tlg-chip").all_inner_texts() == ["no unbroadcast", "repeated indices overwrite"]
    assert lab.page.get_by_role("button", name="Play", exact=True).count() == 2
    assert yours.numbers("x", pane=".closeup") == [f"{g:g}" for g in grad]
    assert right.numbers("x", pane=".closeup") == [f"{grad.sum():g}"]
    assert yours.root.locator(".closeup .outline.marked").count() == 1
    player.root.press("ArrowLeft")
    assert yours.text("h3") == right.text("h3") == "unbroadcast, forward"
    assert other.text(".count") == "step 2 of 2"
