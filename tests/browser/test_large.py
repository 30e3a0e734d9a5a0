"""Real-sized models in the player: labels, the lens, samples and search."""

import pytest

import tinygrad_lab as tl
from tests.viz import networks
from tinygrad_lab import nn, viz

expect = pytest.importorskip(
    "playwright.sync_api", reason="needs Playwright: install the `test` extra"
).expect
pytestmark = pytest.mark.browser

# At every step of every level and definition: labels that overlap, or that leave their card, pill or pane.
CLASHES = """(root) => {
    const player = root.getRootNode().host.player, [view] = player.views, found = new Set();
    let steps = 0;
    const ink = (node) => {
        const { left, right, top, bottom, height, width } = node.getBoundingClientRect();
        const [dx, dy] = node.hasAttribute("transform") ? [0.2 * width, 0] : [0, 0.2 * height];
        return { node, left: left + dx, right: right - dx, top: top + dy, bottom: bottom - dy };
    };
    const look = () => {
        steps++;
        const texts = [...root.querySelectorAll("svg text")].filter((node) => node.textContent);
        const boxes = texts.filter((node) => !node.closest('.token.small, [opacity="0"], .badge')).map(ink);
        boxes.forEach((a, k) => {
            const own = a.node.closest(".card, .pill, .cell")?.querySelector("rect:not(.behind)");
            const frame = (own ?? a.node.closest(".plate, .closeup") ?? root).getBoundingClientRect();
            const isOutside = a.left < frame.left - 1 || a.right > frame.right + 1;
            if (isOutside) found.add(`clipped: ${a.node.textContent}`);
            for (const b of boxes.slice(k + 1)) {
                const apart = a.right <= b.left + 0.5 || b.right <= a.left + 0.5
                    || a.bottom <= b.top || b.bottom <= a.top;
                if (!apart && a.node.ownerSVGElement === b.node.ownerSVGElement)
                    found.add(`${view.heading}: ${a.node.textContent} on ${b.node.textContent}`);
            }
        });
    };
    const walk = () => view.model.trace.levels.forEach((_, level) => {
        view.enter(level, 0);
        player.follow(view);
        for (let step = 0; step < player.steps.length; step++) {
            player.seek(step, false);
            look();
            if (view.current.phase === "backward" && view.item.definition && !view.outer.length) {
                view.openDefinition();
                walk();
                while (view.outer.length) view.goBack();
            }
        }
    });
    walk();
    return [steps, [...found]];
}"""


@pytest.mark.slow
@pytest.mark.parametrize("network", [networks.cnn, networks.transformer, networks.rnn])
def test_no_label_overlaps_another_or_is_clipped(open_view, network):
    steps, clashes = open_view(network().view).root.evaluate(CLASHES)
    assert steps > 20 and clashes == []


def test_a_finding_opens_at_its_layer_and_is_legible_at_600_px(open_view):
    tl.manual_seed(0)
    model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 2))
    model[2].bias.data -= 9
    with viz.watch(model) as run:
        model(tl.randn(32, 16)).sum().backward()
    player = open_view(run, width=600, before=lambda page: page.get_by_text("Play step 1").click())
    expect(player.root.locator('.plate[data-name$="2.weight"]')).to_be_visible()
    assert "dead" in player.text(".causes")
    first, second, *_ = (plate.bounding_box() for plate in player.root.locator(".plate").all())
    assert first["y"] == second["y"]
    assert player.root.locator(".closeup").evaluate("(pane) => pane.scrollWidth <= pane.clientWidth")
    player.root.page.set_viewport_size({"width": 390, "height": 900})  # now it scrolls, and shrinks no more
    assert player.root.locator(".closeup svg").evaluate("(svg) => svg.getScreenCTM().a") > 0.65


def find(player, name):
    player.root.get_by_label("Find a tensor or layer").fill(name)
    player.root.page.keyboard.press("Enter")


def test_a_saved_page_finds_names_and_says_what_it_lacks(open_view):
    player = open_view(networks.cnn(batch=20).view)
    find(player, "4.weight")
    assert player.text("h3") == "conv2d, backward" and "net.4" in player.text(".crumbs")
    assert len(player.numbers("net.4.weight", "grad", ".closeup")) == 9
    player.root.locator(".tile-slot").first.click()
    assert "holds the lens only at the places above" in player.text(".plates [role=status]")
    player.press("Later sample")
    assert "sample: 1 of 20" in player.text(".stepper") and "of 20 samples" in player.text(
        ".plates [role=status]"
    )


PROGRAM = """
import tinygrad_lab as tl
from tinygrad_lab import viz
x = tl.arange(40 * 12 * 20 * 20.0).reshape(40, 12, 20, 20).requires_grad_()
y = tl.nn.functional.max_pool2d(x, 2)
view = viz.show(y, gradient=y.detach())
"""


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["view", "view.widget()"])
def test_a_live_kernel_takes_the_lens_anywhere(lab, ending):
    lab.run(PROGRAM + ending)
    player = lab.player()
    working, plate = player.root.locator(".working"), player.root.locator('.plate[data-name="y"]')
    player.press("Earlier sample")
    expect(working).to_contain_text("y[39,")
    expect(player.root.locator(".tile-frame.empty")).to_have_count(0)
    plate.get_by_role("button", name="Earlier tiles").click()
    expect(plate).to_contain_text("8–11 of 12")
    expect(plate.locator("image")).to_have_count(8)
    plate.locator(".tile-slot").nth(3).click(position={"x": 2, "y": 2})
    expect(working).to_contain_text("y[39, 11, 0, 0] has gradient 191621")  # x is its own cell's number
    lab.page.keyboard.press("ArrowDown")
    lab.page.keyboard.press("ArrowRight")
    expect(working).to_contain_text("y[39, 11, 1, 1] has gradient 191663")
    assert "x[39, 11, 3, 3]" in player.text(".working") and player.root.locator(".lens").count() == 4
    plate.get_by_role("combobox").select_option("0,1")
    expect(plate).to_contain_text("row × column")
    expect(plate.locator(".lens")).to_have_count(2)  # placed again, for these axes


@pytest.mark.slow
def test_after_a_restart_the_player_says_that_its_kernel_has_gone(lab):
    lab.run(PROGRAM + "view")
    player = lab.player()
    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    player.root.locator(".tile-slot").first.click()
    expect(player.root.locator(".plates [role=status]")).to_contain_text("no longer has", timeout=30_000)
    assert player.numbers("x", "grad", ".closeup")


@pytest.mark.slow
def test_a_name_can_be_typed_in_a_notebook(lab):
    """Letters such as a, b, d and x are the notebook's own shortcuts."""
    lab.run(PROGRAM + "addbox = (y * 2).sin().cos().exp().tanh().abs().sqrt()\nviz.show(addbox.log().sum())")
    player = lab.player()
    player.root.focus()
    lab.page.keyboard.type("/addbox\n")
    assert player.text("h3") == "sqrt, backward" and lab.page.locator(".jp-Notebook .jp-Cell").count() == 1
