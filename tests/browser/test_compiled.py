"""The player of a compiled program, in a saved page and in JupyterLab."""

import pytest

import tinygrad_lab as tl
from tests.viz.test_compiled import called, training_step, wasteful
from tinygrad_lab import viz


def test_keys_go_through_the_passes_and_equations_find_their_source(open_view):
    player = open_view(viz.show(called(wasteful, tl.ones(250))))
    assert player.text("h3").lower() == "captured"
    player.root.press("ArrowRight")
    assert player.text(".went") == "− cos = cos(x) nothing needs it"
    player.root.locator(".row", has_text="= tanh").click()
    assert "np.tanh(" in player.text(".line.on")
    player.root.press("End")
    assert player.text(".curves .keys") == "3 kB with no plan 1 kB peak with the plan"
    player.root.press("ArrowUp")
    assert player.text(".now") == "tanh = tanh(add) 1 kB in use"
    assert player.root.locator(".buffer.live").count() == 1


@pytest.mark.slow
def test_the_source_opens_past_a_long_signature_and_follows_each_pass(open_view):
    weights = {f"a_long_name_for_weight_number_{k}": tl.ones(2) for k in range(60)}
    player = open_view(viz.show(called(lambda: wasteful(sum(weights.values())))))
    seen = """(pane) => [...pane.children]
        .filter((line) => line.offsetTop >= pane.scrollTop)
        .filter((line) => line.offsetTop < pane.scrollTop + pane.clientHeight)
        .map((line) => line.textContent.trim())"""
    assert player.root.locator(".code").evaluate(seen)[0] == "# forward"
    player.press("dead code")
    assert any("np.exp(" in line for line in player.root.locator(".code").evaluate(seen))
    assert 18 <= player.root.locator(".row").count() < 25  # one change, and enough around it to fill the pane


def test_playing_runs_to_the_end_and_stops(open_view):
    player = open_view(viz.show(called(wasteful, tl.ones(2))))
    player.root.page.clock.install()
    player.press("Play")
    assert player.text(".count") == "step 1 of 5"
    player.root.page.clock.run_for(30_000)
    assert player.text(".count") == "step 5 of 5" and player.text(".now").startswith("sum = ")
    assert player.root.get_by_role("button", name="Play", exact=True).count() == 1


@pytest.mark.slow
def test_names_stay_text_and_every_step_fits_600_pixels(open_view):
    name = "</script><img src=x><b>"
    data = {name: tl.ones(2)}

    def step():
        return data[name] * 2

    step.__name__ = name
    for view in viz.show(called(step), title=name), viz.show(training_step()), viz.show(called(lambda: None)):
        player = open_view(view, width=600)
        for title in view.steps:
            player.press(title)
            assert player.root.page.locator("img").count() == 0
            assert player.root.evaluate("(root) => root.scrollWidth <= root.clientWidth")
        assert (name in player.root.inner_text()) == (name in repr(view))


@pytest.mark.slow
def test_it_plays_in_a_notebook_that_is_reopened_with_no_kernel(lab):
    name = lab.run(
        "import tinygrad_lab as tl\nfrom tinygrad_lab import viz\n"
        "step = tl.compile(lambda x: x.exp() + x.exp())\nstep(tl.ones(3))\nview = viz.show(step)",
        "viz.show(step)",
    )
    lab.save()
    lab.open(name, kernel=False)
    player = lab.player(1)
    assert lab.page.locator(".jp-NotebookPanel .player").count() == 2
    for _ in range(3):
        player.root.press("ArrowRight")
    assert "the same as exp" in player.text(".went")
