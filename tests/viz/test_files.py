"""Saving and loading."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pygraphviz
import pytest
from matplotlib.image import imread

from tests.viz import networks
from tests.viz.programs import leaf, tie_and_pad
from tinygrad_lab import viz

AWKWARD = '</script><b>&"x"\\N{a}'


def words(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_any_step_saves_as_svg_and_png(tmp_path):
    view = tie_and_pad().view
    pad = words(view.save(tmp_path / "pad.svg", step=7).read_text(encoding="utf-8"))
    assert "pad, backward" in pad and pad.count("dropped") == 2 and "tie" not in pad
    assert words(view.svg(8)).count("tie") == 4
    light, dark = (imread(view.save(tmp_path / f"{theme}.png", 7, theme)) for theme in ("light", "dark"))
    assert light.shape[1] > 1600 and light[..., :3].mean() > 0.85 and dark[..., :3].mean() < 0.25
    assert (light[..., :3].max(axis=2) < 0.3).sum() > 5000  # the text was drawn


def test_the_animation_has_every_step():
    view = tie_and_pad().view
    assert set(view.steps[1:]) <= set(words(view.svg()))
    assert "@media (prefers-reduced-motion:no-preference)" in view.svg()


def test_the_notebook_output_has_three_forms():
    bundle = tie_and_pad().view._repr_mimebundle_()
    assert set(bundle) == {"text/html", "image/svg+xml", "text/plain"}
    assert "b (4,): 4 3 0 5 | gradient 2 0 0 0" in bundle["text/plain"]


def test_a_users_text_stays_text(tmp_path):
    x = leaf([1, 2], name=AWKWARD)
    view = viz.show(x.exp().sum()).mark(x, 0, AWKWARD)
    assert words(view.svg(-1)).count(AWKWARD) >= 2
    assert view._repr_html_().count("</script>") == 2 and "<b>" not in view._repr_html_()
    graph = pygraphviz.AGraph(string=view.save(tmp_path / "g.dot").read_text(encoding="utf-8"))
    assert (len(graph.nodes()), len(graph.edges())) == (5, 4)
    assert f"{AWKWARD} (2,)" in words(graph.draw(format="svg", prog="dot"))


def test_a_trace_is_strict_json(tmp_path):
    path = viz.show(leaf([0, -1]).log()).save(tmp_path / "g.json")
    trace = json.loads(path.read_text(), parse_constant=pytest.fail)
    assert trace["tensors"][trace["loss"]]["value"]["cells"] == ["-inf", "nan"]


@pytest.mark.parametrize("program", [tie_and_pad, networks.cnn, networks.transformer])
def test_a_trace_keeps_to_its_schema_and_draws_the_same_when_loaded(program, rough_layout, tmp_path):
    view = program().view
    view._trace["tensors"][0].update(why="Why 0", causes=[["dead ReLU", 0.5]])
    assert viz.load(view.save(tmp_path / "g.json")).svg(-1) == view.svg(-1)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_a_saved_picture_has_its_colours_written_out(theme):
    paints = re.findall(r' (?:fill|stroke)="([^"]*)"', tie_and_pad().view.svg(theme=theme))
    assert len(set(paints)) > 10 and all(re.fullmatch(r"#\w{6}|none|white", paint) for paint in paints)


def test_hidden_values_do_not_travel():
    view = viz.show(leaf([123, 456], "x").neg())
    assert words(view.svg(1)).count("123") == 3 and "123" not in words(view.hide_values("x").svg(1))


def test_the_version_1_sample_opens():
    view = viz.load(Path(__file__).with_name("trace_v1.json"))
    assert [route.amount for route in view.routes("a")] == [0, 3, 4, 5]
    assert "maximum, backward" in words(view.svg(-1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda trace: json.dumps({**trace, "version": 3}), "version 3.*Upgrade"),
        (lambda trace: json.dumps(trace)[:500], "not JSON"),
        (lambda trace: "[1, 2]", "not a trace"),
        (lambda trace: json.dumps({**trace, "items": []}), "damaged"),
        (lambda trace: json.dumps(trace).replace('"w": ', '"w": "wide", "was": '), "damaged"),
        (lambda trace: json.dumps(trace).replace('"rect"', '"script"'), r"card.shapes\[0\].tag cannot be"),
        (lambda trace: json.dumps(trace).replace('"pill"', '"pile"'), r"items\[0\] has no pill"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(change, message, tmp_path):
    path = tmp_path / "g.json"
    path.write_text(change(tie_and_pad().view._trace))
    with pytest.raises(ValueError, match=message):
        viz.load(path)


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("g.pdf", {}, ValueError, r"\.html, \.svg"),
        ("g.svg", {"step": 9}, IndexError, "steps 0 to 8"),
        ("g.png", {"theme": "pink"}, ValueError, "'light' or 'dark'"),
        ("g.html", {"step": 1}, ValueError, "every step"),
        ("missing/g.svg", {}, FileNotFoundError, "no folder"),
    ],
)
def test_a_bad_save_writes_nothing(name, options, error, message, tmp_path):
    with pytest.raises(error, match=message):
        tie_and_pad().view.save(tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == []


def test_a_widget_keeps_its_step_for_the_same_program_only():
    widget = tie_and_pad().view.widget()
    assert widget.step == 8
    widget.step = 3
    widget.view = tie_and_pad().view
    assert widget.step == 3
    widget.view = viz.show(leaf(1).exp())
    assert widget.step == widget._canvas.step == 2
    assert "exp, backward" in words(widget._repr_mimebundle_()["image/svg+xml"])
