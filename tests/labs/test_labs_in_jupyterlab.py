"""The labs in real JupyterLab: type, click, read the page, and reopen it with no kernel."""

import functools
import html
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import nbformat
import pytest

from tests.browser import harness
from tinygrad_lab.viz import labs

pytestmark = [pytest.mark.browser, pytest.mark.slow]
expect = pytest.importorskip(
    "playwright.sync_api", reason="needs Playwright: install the `test` extra"
).expect
expect.set_options(timeout=30_000)

CELLS = [
    "import tinygrad_lab as tl\nfrom tinygrad_lab import viz\nfrom tinygrad_lab.viz import labs",
    "x = tl.tensor([2.0, -1.0], requires_grad=True)\nlabs.predict((x.relu() * 7319).sum(), x)",
    "labs.ties()",
    "kept = labs.adjoint('pad', [1, 2, 3], [10, 20, 30, 40, 50], start=1, extent=5)",
    "def cube(x):\n    assert x[0] != 9, 'not nine'\n    return (x**3).sum()\nlabs.playground(cube, [1, 2])",
    "model = tl.nn.Linear(1, 1, bias=False)\nmodel.weight.data = tl.ones(1, 1)\n"
    "sgd = tl.optim.SGD(model.parameters(), lr=1 / 16)\n"
    "run = labs.training(model, [[2.0]], [6.0], steps=3, optimizer=sgd)",
    "a = tl.tensor([1.0, 2.0], requires_grad=True)\nviz.show(a.maximum(tl.tensor(2.0)).sum()).widget()",
]
PREDICT, TIES, ADJOINT, PLAYGROUND, TRAINING = range(5)
KERNEL = f"{harness.PANEL}.sessionContext.session.kernel"
WAKE = "To wake it, run the cells above, then this one."

# A thread can run only one Playwright, and the main thread's may be serving other tests.
THREAD = ThreadPoolExecutor(1)


def in_thread(function):
    return functools.wraps(function)(lambda *a, **k: THREAD.submit(function, *a, **k).result())


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    if harness.find_chromium() is None:
        pytest.skip("needs Chromium: put `chromium` on PATH, or name it in $CHROMIUM")
    stack, home = ExitStack(), tmp_path_factory.mktemp("labs")

    @in_thread
    def start():
        tab = harness.Lab(stack.enter_context(harness.launch()), *stack.enter_context(harness.serve(home)))
        tab.notebook = tab.run(*CELLS)
        expect(tab.page.locator(".tl-lab:not(.tl-still)")).to_have_count(5)
        return tab

    try:
        yield start()
    finally:
        in_thread(stack.close)()


def shown(tab, k):
    return tab.page.locator(".jp-NotebookPanel .tl-lab:visible").nth(k)


def enter(lab, label, text):
    lab.get_by_label(label, exact=True).fill(text)
    lab.get_by_label(label, exact=True).press("Enter")


def cells(lab, name):
    return lab.locator(f'table[data-name="{name}"] td')


@in_thread
def test_predict(tab):
    lab = shown(tab, PREDICT)
    assert "7319" not in lab.inner_html()
    lab.get_by_label("∂L/∂x[1]").fill("5")
    lab.get_by_role("button", name="Check").click()
    expect(lab).to_contain_text(
        "You said 5. x[1] has gradient 0: dead unit in relu. A dead ReLU passes nothing back."
    )
    expect(lab.locator(".tl-wrong input")).to_have_value("5")
    lab.get_by_label("∂L/∂x[1]").fill("")
    expect(lab).not_to_contain_text("You said")
    lab.get_by_label("∂L/∂x[1]").press_sequentially("12.5\n")  # faster than the kernel answers
    expect(lab).to_contain_text("You said 12.5.")
    lab.get_by_role("button", name="Reveal").press("Enter")
    expect(lab).to_contain_text("x[0] has gradient 7319")


@in_thread
def test_ties(tab):
    lab = shown(tab, TIES)
    wide = tab.page.viewport_size
    tab.page.set_viewport_size(wide | {"width": 600})
    tab.page.wait_for_function(
        "table => table.clientWidth < 600 && table.scrollWidth <= table.clientWidth",
        arg=lab.locator(".tl-scroll").element_handle(),
    )
    tab.page.set_viewport_size(wide)
    enter(lab, "a", "4 x 2 6")
    expect(lab.get_by_role("alert")).to_contain_text("“x” is not a number")
    enter(lab, "a", "4 1 2 6")
    expect(cells(lab, "split a")).to_have_text(["1", "0", "4", "5"])
    expect(lab.get_by_role("alert")).to_have_count(0)
    lab.get_by_label("Op", exact=True).select_option("amax")
    expect(cells(lab, "split x")).to_have_text(["0", "2", "2", "0", "2"])


@in_thread
def test_adjoint(tab):
    lab = shown(tab, ADJOINT)
    expect(lab.locator(".tl-sum b")).to_have_text(["200", "200"])
    lab.get_by_role("slider").first.press("ArrowRight")
    expect(cells(lab, "backward")).to_have_text(["30", "40", "50"])
    expect(lab.locator(".tl-sum b")).to_have_text(["260", "260"])


@in_thread
def test_playground(tab):
    lab = shown(tab, PLAYGROUND)
    gradient = harness.Player(lab.locator(".player")).cells("x").locator("text")
    expect(gradient).to_have_text(["3", "12"])
    enter(lab, "x[0]", "9")
    expect(lab.locator(".tl-alert")).to_contain_text("cube raised AssertionError: not nine")
    enter(lab, "x[0]", "4")
    expect(gradient).to_have_text(["48", "12"])


@in_thread
def test_training(tab):
    lab = shown(tab, TRAINING)
    expect(lab.locator(".tl-facts b")).to_have_text(["3", "1"])
    lab.get_by_role("slider").press("ArrowLeft")
    expect(lab.locator(".tl-facts b")).to_have_text(["2 of 3", "4"])
    lab.get_by_role("button", name="Train 100 more").click()
    expect(lab.locator('[data-name="step"]')).to_have_text("103")


@in_thread
def test_pause_in_the_background_and_while_a_cell_trains(tab):
    lab = shown(tab, TRAINING)
    step = lab.locator('[data-name="step"]')
    for call in ("run.train(10**9, wait=False)", "run.train(10**9)"):
        before = step.inner_text()
        tab.page.evaluate(f"code => void {KERNEL}.requestExecute({{code, store_history: false}})", call)
        expect(step).not_to_have_text(before)
        lab.get_by_role("button", name="Pause").click()
        expect(lab.get_by_role("button", name="Train 999,")).to_be_enabled()
        expect(lab.get_by_role("button", name="Train 999,")).to_be_focused()
        assert tab.execute("print(f'{len(run.losses):,}')") == step.inner_text()
    lab.get_by_role("button", name="Reset").click()
    lab.get_by_role("button", name="Train 100 more").click()
    expect(lab.locator(".tl-facts b")).to_have_text(["100", "0"])


@in_thread
def test_plain_keys_stay_in_a_lab_and_a_box_passes_on_ctrl_s(tab):
    lab, model = shown(tab, ADJOINT), f"{harness.PANEL}.context.model"
    for control in (lab.get_by_role("slider").first, shown(tab, TRAINING).get_by_text("Reset", exact=True)):
        control.press("x")
        control.press("a")
        control.press("b")
    assert tab.page.locator(".jp-CodeCell").count() == len(CELLS)
    tab.page.evaluate(f"{model}.dirty = true")
    lab.get_by_label("y", exact=True).press("Control+s")
    tab.page.wait_for_function(f"!{model}.dirty")


@in_thread
def test_a_narrow_lab_keeps_its_table_whole_and_its_chart_legible(tab):
    wide = tab.page.viewport_size
    tab.page.set_viewport_size(wide | {"width": 450})
    shown(tab, TIES).get_by_label("Op", exact=True).select_option("maximum")
    expect(cells(shown(tab, TIES), "split b")).to_have_count(4)
    tab.page.wait_for_function(
        "table => table.clientWidth < 320 && table.scrollWidth <= table.clientWidth",
        arg=shown(tab, TIES).locator(".tl-scroll").element_handle(),
    )
    chart = shown(tab, TRAINING).locator(".tl-panels svg:visible")
    assert chart.evaluate("svg => svg.getScreenCTM().a * svg.getAttribute('font-size')") > 10.5
    tab.page.set_viewport_size(wide)


def widget_player(tab):
    return harness.Player(tab.page.locator(".jp-Notebook .jp-Cell").nth(6).locator(".player:visible"))


@in_thread
def test_a_restart_and_a_reopened_notebook_show_the_last_edit(tab):
    expect(tab.page.locator(".tl-lab:visible")).to_have_count(5)  # no still beside a live lab
    enter(shown(tab, ADJOINT), "y", "1 1 1 1 1")
    enter(shown(tab, PLAYGROUND), "x[1]", "5")
    tab.page.get_by_label("Ties", exact=True).last.select_option("split")
    widget_player(tab).press("Previous step")
    expect(tab.page.locator(".tl-still .tl-sum b")).to_have_text(["6", "6"])
    expect(tab.page.locator('.tl-saved [data-ties="split"]')).to_have_count(1)
    tab.execute("import asyncio; await asyncio.sleep(0.5)")  # the still follows a moment later
    expect(tab.page.get_by_text(WAKE).locator("visible=true")).to_have_count(0)

    tab.page.evaluate(f"{harness.PANEL}.sessionContext.restartKernel()")
    expect(tab.page.get_by_text(WAKE).locator("visible=true")).to_have_count(6)
    expect(shown(tab, ADJOINT).get_by_label("y", exact=True)).to_be_disabled()
    expect(shown(tab, ADJOINT).locator(".tl-sum b")).to_have_text(["6", "6"])
    tab.save()
    assert tab.errors == []

    tab.open(tab.notebook, kernel=False)
    expect(tab.page.locator(".tl-still:visible")).to_have_count(5)
    expect(tab.page.locator(".jp-OutputArea-child:visible")).to_have_count(6)  # and no dead widget
    expect(tab.page.get_by_text(WAKE).locator("visible=true")).to_have_count(6)
    player = widget_player(tab)
    assert player.text(".count") == "step 3 of 4"
    player.press("Next step")
    expect(player.cells("a").locator("text")).to_have_text(["0", "0.5"])
    expect(shown(tab, ADJOINT).locator(".tl-sum b")).to_have_text(["6", "6"])
    assert harness.Player(shown(tab, PLAYGROUND).locator(".player")).numbers("x")[1] == "75"

    stranger = nbformat.read(tab.root / tab.notebook, 4)
    stranger.cells[0].source += " "  # no longer the notebook that was signed
    nbformat.write(stranger, tab.root / "stranger.ipynb")
    tab.open("stranger.ipynb", kernel=False)
    expect(shown(tab, ADJOINT).locator(".tl-sum b")).to_have_text(["6", "6"])
    expect(shown(tab, TRAINING).get_by_alt_text("The loss went from 16")).to_be_visible()


WIDGET = """<div class="tl-live-KEY"><p id="pulse"></p><p class="tl-controls"><button>Go</button></p></div>
<script type="module">
const code = new Blob([parent.source], { type: "text/javascript" });
const { default: pulse } = await import(URL.createObjectURL(code));
const model = { get: () => "KEY", send() {}, on: (name, listener) => (window.answer = listener) };
window.remove = pulse.render({ model, el: document.getElementById("pulse") });
</script>"""


@in_thread
def test_a_front_end_with_a_frame_for_each_output_that_never_says_the_kernel_has_gone(tab):
    lab = labs.ties()
    outputs = {"live": WIDGET.replace("KEY", lab._saved.key), "still": lab._saved.bundle()["text/html"]}
    frames = {name: f'<iframe id="{name}" srcdoc="{html.escape(x)}"></iframe>' for name, x in outputs.items()}
    with tab.page.context.browser.new_context(offline=True) as context:
        page = context.new_page()
        page.set_content(frames["still"])
        still, live = page.frame_locator("#still").locator(".tl-still"), page.frame_locator("#live")
        expect(still).to_be_visible()
        expect(still).to_contain_text("To wake it")

        page.evaluate("code => { window.source = code }", str(lab._saved.pulse._esm))
        page.evaluate("frame => document.body.insertAdjacentHTML('beforeend', frame)", frames["live"])
        expect(still).to_be_hidden()
        live.get_by_role("button").click()
        expect(live.get_by_role("status")).to_contain_text("has not answered yet")
        live.locator("body").evaluate("() => answer()")
        expect(live.locator(".tl-pulse")).to_be_hidden()
        live.locator("body").evaluate("() => window.remove()")
        expect(still).to_be_visible()
