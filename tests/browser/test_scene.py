"""The player and the SVG writer draw one scene. These hold equal the little that each works out itself."""

import re
from pathlib import Path

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.viz import networks
from tests.viz.programs import leaf, tie_and_pad
from tinygrad_lab import viz
from tinygrad_lab.viz.render import html, tiles

pytestmark = [pytest.mark.browser, pytest.mark.slow]
F = tl.nn.functional


def small_cnn():
    x, w = leaf(np.arange(25).reshape(1, 1, 5, 5) % 7 - 3), leaf([[[[1, -2], [0.5, 3]]]])
    y = F.max_pool2d(F.conv2d(x, w).relu(), 2).reshape(2, 2) @ leaf([[1, 2], [0, -1]])
    return viz.show((y / 9).softmax(1).flatten().repeat(2).sum())


def broken():
    x, values = leaf([0, -1, 4], "x"), np.ones((2, 3, 20, 20))
    values[1, 2, 7, 9] = np.nan
    loss = x.sqrt().sum() + (leaf(values) * 2).sum()
    return viz.show(loss, labels={x: {0: ["a", "b", "c"]}}).hide_values("x")


VIEWS = {
    "ties": lambda: tie_and_pad().view,
    "small": small_cnn,
    "broken": broken,
    "version 1": lambda: viz.load(Path(__file__).parents[1] / "viz" / "trace_v1.json"),
    "version 1, large": lambda: viz.load(Path(__file__).parents[1] / "viz" / "trace_v1_large.json"),
    "cnn": lambda: networks.cnn().view,
    "transformer": lambda: networks.transformer().view,
}
NAMES = list(VIEWS)

# At each step: the texts and rectangles of each picture in the player, and those of the saved SVG.
INK = """(root, saved) => {
    const { player } = root.getRootNode().host, page = document.body.appendChild(document.createElement("p"));
    const rgb = (css) => css.startsWith("color")
        ? `rgb(${css.match(/[\\d.]+/g).map((k) => Math.round(255 * k)).join(", ")})` : css;
    const inkOf = (picture) => [...picture.querySelectorAll("text, rect")]
        .filter((node) => !node.closest('[opacity="0"]') && (node.tagName === "rect" || node.textContent))
        .map((node) => {
            const style = getComputedStyle(node), number = (name) => Number(node.getAttribute(name));
            const into = picture.getScreenCTM().inverse().multiply(node.getScreenCTM());
            const { x, y } = new DOMPoint(number("x"), number("y")).matrixTransform(into);
            const look = node.tagName === "text"
                ? [node.textContent, style.fontSize, style.fontWeight, style.textAnchor, Math.round(into.b)]
                : [...["width", "height", "rx"].map(number), rgb(style.stroke), Number(style.fillOpacity)];
            return [[node.tagName, rgb(style.fill), ...look].join(" "), x, y];
        });
    return saved.map((svg, step) => {
        player.seek(step, false);
        page.innerHTML = svg;
        const pictures = ".world, .plate > svg, svg.small, :not(.wordy) > .closeup > svg";
        return [[...root.querySelectorAll(pictures)].map(inkOf), inkOf(page.firstChild)];
    });
}"""


def without(saved, picture):
    """What is left of the saved ink after a picture's has been taken out, wherever on the page that lies."""
    look, x, y = picture[0]
    fewest = picture
    for dx, dy in [(at[1] - x, at[2] - y) for at in saved if at[0] == look]:
        left, missing = list(saved), []
        for ink in picture:
            same = (at for at in left if at[0] == ink[0])
            twin = next(
                (at for at in same if abs(at[1] - dx - ink[1]) + abs(at[2] - dy - ink[2]) < 0.3), None
            )
            left.remove(twin) if twin else missing.append(ink)
        if not missing:
            return left
        fewest = min(fewest, missing, key=len)
    pytest.fail(f"The saved picture lacks {fewest}")


@pytest.mark.parametrize("name", NAMES)
def test_both_put_the_same_texts_and_boxes_in_the_same_places_and_colours(open_view, name):
    view = VIEWS[name]()
    view._trace["opening"]["level"] = 0
    player = open_view(view, width=1240, reduced_motion="reduce")
    for pictures, saved in player.root.evaluate(INK, [view.svg(k) for k in range(len(view.steps))]):
        assert len(pictures) > 1
        for picture in pictures:
            saved = without(saved, picture)
        rest = [ink for ink in saved if ink[2] > 44]  # below the bar, only the column of words is left
        assert len({round(x) for _, x, _ in rest}) == 1, "\n".join(map(str, rest))


# For each step that opens on one cell's routes: those that Python laid out, and those of the pointer.
FANS = """(trace) => {
    const model = new Model(trace);
    return model.items.flatMap((item) => {
        const lenses = Array.isArray(item.lenses) ? item.lenses : [];
        return [model, ...lenses.map((lens) => model.through(lens, item))].flatMap((near) =>
            ["forward", "backward"].flatMap((phase) => {
                const own = near.items[item.id], { many, focus, stage } = own[phase];
                if (!many || !focus) return [];
                const cell = { tensor: focus[0], cell: focus[1] };
                return [stage, stage.narrow ?? []].flat()
                    .map((each) => [each.routes, new Fan(near, own, phase, cell, each).overlay()]);
            }));
    });
}"""


def flattened(thing):
    if isinstance(thing, dict):
        return [each for key in sorted(thing) for each in (key, *flattened(thing[key]))]
    return [each for part in thing for each in flattened(part)] if isinstance(thing, list) else [thing]


def in_the_player(page, function, argument):
    return page.evaluate(f"(argument) => {{ {html.bundle()}; return ({function})(argument); }}", argument)


@pytest.mark.parametrize("name", [NAMES[1], *NAMES[-2:]])
def test_pointing_at_the_cell_in_focus_would_change_nothing(open_view, name):
    view = VIEWS[name]()
    pairs = in_the_player(open_view(view).root.page, FANS, view._trace)
    assert len(pairs) > 8
    for laid_out, pointed in pairs:
        assert flattened(pointed) == pytest.approx(flattened(laid_out), abs=0.006)


@pytest.mark.parametrize("part", ["value", "grad"])
def test_tiles_have_the_same_colours(open_view, part):
    page, colours = open_view(tie_and_pad().view).root.page, tiles.palette(part)
    theirs = in_the_player(page, f"(letters) => letters.map((each) => colourOf(each, '{part}'))", [*colours])
    assert [rgb.to_bytes(3) + bytes([alpha]) for rgb, alpha in theirs] == [*colours.values()]


def test_a_shape_from_a_file_brings_no_markup(open_view):
    view = tie_and_pad().view
    odd = {"tag": "text", "kind": '"><b>', "at": {"x": '"><b>', "onclick": "alert(1)"}, "text": "<b>"}
    view._trace["tensors"][0]["card"]["shapes"].append(odd)
    assert not re.search("<b>|onclick", view.svg(-1))
    player = open_view(view)
    assert player.root.locator(".graph :is(b, [onclick])").count() == 0 and "<b>" in player.text(".graph")
