"""Open in Colab links. Colab documents one kind of link to a public notebook: to a file on GitHub.

From any other host, a learner downloads the notebook and uploads it there.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from ..grading.colab import with_setup
from ..grading.errors import GradingError
from ._course import Lesson

_COLAB = "https://colab.research.google.com"
_ON_GITHUB = re.compile(
    r"https://(?:www\.)?github\.com/(?P<repository>[^/]+/[^/]+?)(?:\.git)?(?:/(?:tree|blob|raw)/(?P<place>.+))?"
    r"|https://raw\.githubusercontent\.com/(?P<raw_repository>[^/]+/[^/]+)/(?:refs/heads/)?(?P<raw_place>.+)"
)


class Address(NamedTuple):
    """Where the site's files will be."""

    files: str  # pip can fetch what is under this
    colab: str  # Colab opens what is under this; "" if it cannot

    @classmethod
    def parse(cls, url: str) -> "Address":
        url = url.strip().removesuffix("/index.html").rstrip("/")
        try:
            parts = urlsplit(url)
            is_plain = parts.scheme in ("http", "https") and parts.hostname and "@" not in parts.netloc
        except ValueError:
            is_plain = False
        if not is_plain or not url.isprintable() or re.search(r"[?#]|\.whl$", url):
            raise GradingError(
                "--url is the public address of the folder that you will publish, with no password, ? or #: "
                "https://HOST/FOLDER, or https://github.com/OWNER/REPO/tree/BRANCH/FOLDER."
            )
        url = quote(url, safe="%/:~+,=[]")
        if found := _ON_GITHUB.fullmatch(url):
            repository = found["repository"] or found["raw_repository"]
            place = found["place"] or found["raw_place"] or "main"
            return cls(
                f"https://github.com/{repository}/raw/{place}", f"{_COLAB}/github/{repository}/blob/{place}"
            )
        return cls(url, "")

    def link(self, lesson: Lesson) -> str:
        return f"{self.colab}/{quote(path_of(lesson))}" if self.colab else f"{_COLAB}/#upload=true"


def path_of(lesson: Lesson) -> str:
    return f"colab/{lesson.name}"


def notebooks(lessons: list[Lesson], wheel_url: str) -> Iterator[tuple[str, bytes]]:
    """An instructor's own exercises need a workspace, which a notebook in Colab lacks."""
    for lesson in (lesson for lesson in lessons if lesson.is_bundled):
        text = json.dumps(with_setup(lesson.notebook, wheel_url), indent=1, ensure_ascii=False)
        yield path_of(lesson), text.encode()
