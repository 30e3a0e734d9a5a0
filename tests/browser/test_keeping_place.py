"""The player marks a what-if, keeps the focus, passes on the notebook's keys, and fits a narrow cell."""

import nbformat
import numpy as np
import pytest

import tinygrad_lab as tl
from tests.browser.harness import PANEL
from tests.viz.programs import leaf, tie_and_pad
from tinygrad_lab import nn, viz

pytestmark = [pytest.mark.browser, pytest.mark.slow]
expect = pytest.importorskip(
    "playwright.sync_api", reason="needs Playwright: install the `test` extra"
).expect
STILL = {"reduced_motion": "reduce"}
WHAT_IF = "What if every tie went by “split”: not your program's gradients. It used “first”."


def export(player, label):
    player.root.get_by_text("Export").click()
    with player.root.page.expect_download() as waiting:
        player.press(label)
    return waiting.value


def test_a_what_if_is_marked_at_every_step_and_in_exports(open_view):
    player = open_view(tie_and_pad().view, **STILL)
    assert "What if" not in player.root.inner_text()
    player.press("split")
    for move in (lambda: player.press("First step"), player.cells("a", "value").first.click):
        move()
        assert player.text(".what-if span") == WHAT_IF and player.root.locator(".flag").is_visible()
        saved = export(player, "This step as SVG")
        assert WHAT_IF in saved.path().read_text("utf-8") and saved.suggested_filename.endswith(
            "what-if-split.svg"
        )
    player.press("Back to your program")
    player.root.page.keyboard.press("End")
    assert "What if" not in player.root.inner_text() and player.numbers("b") == ["2", "0", "0", "0"]
    assert "What if" not in export(player, "This step as SVG").path().read_text("utf-8")


def test_an_exported_trace_names_its_what_if_and_keeps_the_programs_gradients(open_view):
    player = open_view(tie_and_pad().view, **STILL)
    player.press("split")
    saved = export(player, "The trace as JSON")
    assert saved.suggested_filename == "trace-what-if-split.json"
    view = viz.load(saved.path())
    assert "b (4,): 4 3 0 5 | gradient 2 0 0 0" in repr(view)
    player = open_view(view, **STILL)
    assert player.text(".what-if span") == WHAT_IF and player.numbers("b") == ["2", "1.5", "0", "2.5"]
    player.press("Back to your program")
    assert "what_if" not in export(player, "The trace as JSON").path().read_text("utf-8")


def test_no_button_loses_the_keys(open_view):
    x, layer = leaf([[1, 2, 2]]), nn.Linear(3, 2)
    player = open_view(viz.show(layer(tl.maximum(x, x.flip(1) + 1).softmax(1))), **STILL)
    keyboard, buttons = player.root.page.keyboard, player.root.locator(".view button:visible")
    pressed = set()
    for step in range(6, 9):
        player.root.get_by_role("slider").fill(str(step))
        for k in range(buttons.count()):
            pressed.add(buttons.nth(k).inner_text())
            buttons.nth(k).focus()
            for key in (
                "Enter",
                "ArrowLeft",
                "Home",
            ):  # the second takes the button away, if the first did not
                keyboard.press(key)
            assert player.text(".count").startswith("step 0 "), pressed
            keyboard.press("Escape")
            if player.root.locator(".flag").is_visible():
                player.press("Back to your program")
            player.root.get_by_role("slider").fill(str(step))
    assert {"split", "Open it", "Open its definition"} <= pressed


SETUP = """import tinygrad_lab as tl, random
from tinygrad_lab import viz
x = tl.tensor([1.0, 2.0], requires_grad=True)
x.register_hook(lambda g: g + 0 * random.random())
def long(x):
    for k in range(9):
        x = tl.maximum(x, tl.ones(2)) if k == 0 else [x.sin, x.cos, x.tanh, x.exp][k * k % 7 % 4]()
    return x.sum()
step = tl.compile(lambda y: y * 2)
step(tl.ones(2))
runs = 0"""


@pytest.mark.parametrize(
    ("shown", "target"),
    [
        ("viz.show(long(x), fold=False)", "[type=search]"),
        ("viz.show(x * 2).widget()", ".play"),
        ("viz.show(step)", ".play"),
    ],
)
def test_the_notebook_gets_its_own_keys_and_no_others(lab, shown, target):
    name = lab.run(SETUP, f"runs += 1\nstate = random.getstate()\n{shown}", "pass")
    player, keyboard = lab.player(), lab.page.keyboard
    assert lab.execute("print(state == random.getstate())") == "True"  # the kernel's threads do not count
    player.root.locator("h3").first.click()
    for focused in (player.root, player.root.locator(target)):
        focused.focus()
        for key in ("d", "d", "x", "m", "a", "Shift+M"):
            keyboard.press(key)
    assert lab.page.locator(".jp-CodeCell").count() == 3
    keyboard.press("Control+s")
    lab.page.wait_for_function(f"!{PANEL}.context.model.dirty")
    assert nbformat.read(lab.root / name, 4).cells[1].outputs
    player.root.locator(target).press("Shift+Enter")
    expect(lab.page.locator(".jp-InputPrompt").nth(1)).to_have_text("[4]:", timeout=60_000)
    assert lab.execute("print(runs)") == "2"


class AnAttentionBlockWithAVeryLongName(nn.Module):
    def __init__(self, depth):
        super().__init__()
        self.the_inner_block_with_a_long_name = type(self)(depth - 1) if depth else nn.Linear(3, 4)

    def forward(self, x):
        return self.the_inner_block_with_a_long_name(x * 0.7).tanh()


# The texts that are too small, that leave the player, or that lie on another.
FAULTS = """(root) => {
    const edge = root.getBoundingClientRect(), faults = [];
    for (const text of root.querySelectorAll(".closeup .cell text"))
        if (text.getScreenCTM().a * text.getAttribute("font-size") < 10.9 && text.getClientRects().length)
            faults.push(`small: ${text.textContent}`);
    const parts = "button, summary, input, .count, .key, .flag, .crumbs b, .chip, .hop, h3, .formulas span";
    const boxes = [...root.querySelectorAll(`${parts}, .closeup .name`)]
        .filter((node) => node.checkVisibility()).map((node) => [node, node.getBoundingClientRect()]);
    for (const [k, [node, a]] of boxes.entries()) {
        if (node.matches(parts) && (a.left < edge.left || a.right > edge.right))
            faults.push(`out: ${node.textContent}`);
        for (const [other, b] of boxes.slice(0, k))
            if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
                && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1)
                faults.push(`${node.textContent} on ${other.textContent}`);
    }
    return faults;
}"""


@pytest.mark.parametrize("width", [320, 400, 600])
def test_a_narrow_player_keeps_everything_legible_and_apart(open_view, width):
    x = leaf(
        np.arange(-3, 3).reshape(2, 3) / 7, "WWWWWWWW_the_activations_that_come_out_of_the_embedding_table"
    )
    model = AnAttentionBlockWithAVeryLongName(4)
    player = open_view(viz.show(model(x)), width=width + 32, **STILL)
    for part in (".export", ".legend", ".memory", ".phases"):
        assert player.root.locator(part).is_visible()
    groups = player.root.locator(".pill:not(.op)")
    while True:
        for step in range(int(player.text(".count").split()[-1]) + 1):
            player.root.get_by_role("slider").fill(str(step))
            assert player.root.evaluate(FAULTS) == [], player.text("h3")
            hidden = player.root.locator(".closeup").evaluate("(pane) => pane.scrollWidth - pane.clientWidth")
            assert width < 400 or hidden < 16, player.text("h3")
        player.root.locator(".graph .cell").first.dispatch_event("click")
        assert player.root.evaluate(FAULTS) == []
        if not groups.count():
            break
        groups.first.dispatch_event("click")
    assert player.root.locator(".crumb").count() >= 3
