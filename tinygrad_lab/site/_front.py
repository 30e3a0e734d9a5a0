"""The front page: a player that needs no kernel, and the lessons."""

import re
from html import escape
from pathlib import Path
from string import Template
from urllib.parse import quote

import tinygrad_lab as tl

from .. import viz
from ._colab import Address, path_of
from ._course import Lesson

_PAGE = Path(__file__).with_name("page")
_BY_UPLOAD = """<p id="colab"><b>Open in Colab</b> downloads the lesson, and opens Colab in a new tab.
Upload the file there. Its first cell installs the course.</p>"""


def page(lessons: list[Lesson], address: Address | None) -> str:
    first = next((lesson for lesson in lessons if "tour" in lesson.name), lessons[0])
    return Template((_PAGE / "front.html").read_text("utf-8")).substitute(
        style=(_PAGE / "front.css").read_text("utf-8"),
        start=_opens(first),
        invitation="Take the tour" if "tour" in first.name else "Start",
        player=_player(),
        lessons="\n".join(_card(lesson, address) for lesson in lessons),
        colab=_BY_UPLOAD if address and not address.colab else "",
    )


def _player() -> str:
    with tl.enable_grad():
        a = tl.tensor([1.0, 3.0, 2.0], requires_grad=True)
        b = tl.tensor([4.0, 3.0, 0.0], requires_grad=True)
        weights = tl.tensor([2.0, -1.0, 5.0])
        loss = (tl.maximum(a, b) * weights).sum()
    return viz.show(loss)._repr_html_()


def _opens(lesson: Lesson) -> str:
    return f"lab/index.html?path={quote(f'notebooks/{lesson.name}')}"


def _card(lesson: Lesson, address: Address | None) -> str:
    numbered = re.fullmatch(r"(\d+) · (.+)", lesson.title)
    number, title = numbered.groups() if numbered else ("", lesson.title)
    count = f"{lesson.exercises} exercise{'s' * (lesson.exercises != 1)}" if lesson.exercises else ""
    links = ""
    if address and lesson.is_bundled:
        file = quote(path_of(lesson))
        first_download = "" if address.colab else f' data-download="{file}"'
        links = (
            f'<a href="{escape(address.link(lesson))}" target="_blank" rel="noopener"{first_download}>'
            f'Open in Colab</a><a href="{file}" download>.ipynb</a>'
        )
    badge = f'<span class="number">{escape(number)}</span>' if number else ""
    return (
        f'<li><h3>{badge}<a href="{_opens(lesson)}">{escape(title)}</a></h3>'
        f"<p>{_inline(lesson.question)}</p><footer><span>{count}</span>{links}</footer></li>"
    )


def _inline(markdown: str) -> str:
    """Enough of Markdown for a lesson's opening question."""
    text = re.sub(r"`(.+?)`", r"<code>\1</code>", escape(markdown))
    return re.sub(r"\$(.+?)\$", r"<i>\1</i>", text)
