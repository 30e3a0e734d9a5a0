"""What the lessons share: the plots are read back through their own ticks, and the data is scikit-learn's."""

import base64
import io
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import tinygrad_lab as tl
from tinygrad_lab import course
from tinygrad_lab.course._svg import BLUE, ORANGE, RED, Picture


def elements(svg, name):
    return list(ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{name}"))


def words(svg):
    return {e.text: (float(e.get("x")), float(e.get("y")) - 4.5) for e in elements(svg, "text") if e.text}


def drawn(svg, color, paint="stroke"):
    return [e.get("d") for e in elements(svg, "path") if e.get(paint) == color][-1]


def points(path):
    return np.array(re.findall(r"[ML](\S+) ([-\d.]+)", path), float)


@pytest.fixture
def shown(monkeypatch):
    pictures = []
    monkeypatch.setattr(Picture, "show", lambda picture: pictures.append(picture.svg()))
    return pictures


def test_points_stand_at_their_ticks():
    svg = course.plot(log="y").line(tl.tensor([20.0, 40, 80]), [1e-8, 1e-4, 1e-6]).svg()
    ticks = words(svg)
    expected = [(ticks[x][0], ticks[y][1]) for x, y in [("20", "10⁻⁸"), ("40", "10⁻⁴"), ("80", "10⁻⁶")]]
    np.testing.assert_allclose(points(drawn(svg, BLUE)), expected, atol=0.1)
    assert ticks["10⁻⁴"][1] < ticks["10⁻⁸"][1] and ticks["20"][0] < ticks["80"][0]


def test_bars_rise_from_zero_over_their_names():
    svg = course.plot().bars(["b", "a"], [4, -2]).svg()
    ticks = words(svg)
    boxes = np.array(re.findall(r"M(\S+) (\S+?)V(\S+?)h(\S+?)V", drawn(svg, BLUE, "fill")), float)
    for (left, floor, top, width), name, height in zip(boxes, "ba", ["4", "−2"], strict=True):
        assert left < ticks[name][0] < left + width
        assert (floor, top) == pytest.approx((ticks["0"][1], ticks[height][1]), abs=0.1)


def test_a_field_is_orange_where_the_score_is_positive():
    svg = course.plot().field([0, 40], [100, 200, 300], [[-1, 3]] * 3).svg()
    across, ticks = points(drawn(svg, ORANGE, "fill"))[:, 0], words(svg)
    assert (across.min(), across.max()) == pytest.approx((ticks["10"][0], ticks["40"][0]), abs=0.1)


@pytest.mark.parametrize("log", ["", "y"])
@pytest.mark.parametrize(
    "ys",
    [
        [],
        [0],
        [3, 3],
        [np.nan],
        [1, np.inf, 2],
        [-1, 0],
        [1e-320, 1e308],
        [1, 1 + 1e-15],
        [1e-9, 1.001e-9],
        [1e-300, 1e300],
    ],
)
@pytest.mark.filterwarnings("error")
def test_awkward_numbers_still_give_a_picture(ys, log):
    svg = course.plot(log=log).line(ys).dots(ys).bars(ys).svg()
    assert len(words(svg)) >= 2 and not re.search("nan|inf", svg)


def test_a_point_with_no_place_leaves_a_gap():
    path = drawn(course.plot(log="y").line([1, 2, 0, 3, np.nan, 4, 5]).svg(), BLUE)
    assert re.sub("[^ML]", "", path) == "MLMML"


def test_words_stay_words(shown):
    odd = '<b> & "x"'
    course.show(course.plot(odd, x=odd + "1").bars({odd + "2": 1}, label=odd + "3").note(0, 1, odd + "4"))
    assert {odd, *(odd + str(k) for k in range(1, 5))} <= set(words(shown[0]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: course.plot().line([1, 2], [1]), "x has 2 numbers and y has 1"),
        (lambda: course.plot().line(np.ones((2, 2))), r"shape \(2, 2\)"),
        (lambda: course.plot().dots([1], [1], color="C1"), "one of blue"),
        (lambda: course.plot().field([0, 1], [0, 1, 2], np.ones((2, 3))), "a row for each of the 3 ys"),
        (lambda: course.plot(log="y", ylim=(0, 1)), "positive on a log axis"),
        (lambda: course.images({"v": [1, 2]}), "rows and columns"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_an_image_colours_each_cell_by_sign_and_size(shown):
    course.images(gradients={"g": tl.tensor([[4.0, -4, 0], [2, np.nan, 1e-9]])})
    data = elements(shown[0], "image")[0].get("href").partition(",")[2]
    pixels = np.array(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGBA"))
    hues = [[f"#{bytes(pixel[:3]).hex()}" for pixel in row] for row in pixels]
    assert hues == [[ORANGE, BLUE, "#7b8699"], [ORANGE, RED, ORANGE]]
    assert pixels[0, 0, 3] == pixels[0, 1, 3] == 255 > pixels[1, 0, 3] > pixels[1, 2, 3]


@pytest.mark.slow
def test_the_data_is_scikit_learns():
    from sklearn import datasets, model_selection

    data = datasets.load_digits()
    pixels = (data.images / 16).astype(np.float32)
    split = model_selection.train_test_split(
        pixels, data.target, test_size=0.25, stratify=data.target, random_state=0
    )
    for ours, theirs in zip(course.digits(), split, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    for ours, theirs in zip(course.moons(561, 0.08, 3), datasets.make_moons(561, noise=0.08, random_state=3)):
        np.testing.assert_allclose(ours, theirs, atol=1e-15, strict=True)


@pytest.mark.slow
def test_none_of_it_needs_what_a_browser_may_lack():
    program = """
import sys
sys.modules.update(dict.fromkeys(["matplotlib", "PIL", "scipy", "sklearn"]))
from tinygrad_lab import course
course.style()
course.images({"a": course.digits()[0][0]})
course.plot("b").dots(*course.moons()[0].T).show()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "<Images: a>\n<Plot: b>\n"
