"""The player as HTML that needs no kernel, server or network: one inline module, a picture and the trace."""

import base64
import functools
import gzip
import hashlib
import json
import re

from ..._paths import data_dir
from ..trace.schema import Trace
from .brush import escaped

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.MULTILINE)
_JSDOC = re.compile(r"/\*\*.*?\*/\s?", re.DOTALL)
_SHEETS = ("player.css", "drawing.css", "plates.css")
_PLAIN_TRACE = 100_000  # characters; a longer trace is compressed


@functools.cache
def bundle(main: str = "hosts.js", sheets: tuple[str, ...] = _SHEETS) -> str:
    """The player's modules as one, each after those that it imports. `import` would fail on file://."""
    folder = data_dir("viz")
    done: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in done:
            source = (folder / name).read_text(encoding="utf-8")
            for needed in _IMPORT.findall(source):
                add(needed)
            done[name] = re.sub(
                r"^ *(export |//.*\n)?", "", _IMPORT.sub("", _JSDOC.sub("", source)), flags=re.MULTILINE
            )

    add(main)
    css = "".join((folder / name).read_text(encoding="utf-8") for name in sheets)
    return "".join(done.values()) + f"const STYLE = {json.dumps(css)};\n"


def dumps(trace: object) -> str:
    """JSON that is safe inside a script element."""
    return json.dumps(trace, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def fragment(views: list[tuple[Trace, str, str]], live: str = "") -> str:
    """One player. Each view is a trace, an SVG for where scripts do not run, and that SVG's description.

    `live` is the address at which a lone view's kernel answers.
    """
    # The tag names this version of the code, so outputs saved by other versions keep their own.
    tag = f"tinygrad-player-{hashlib.sha256(bundle().encode()).hexdigest()[:8]}"
    elements = []
    for trace, picture, summary in views:
        data, packed = dumps(trace), ""
        if len(data) > _PLAIN_TRACE:
            data, packed = (
                f'"{base64.b64encode(gzip.compress(data.encode(), mtime=0)).decode()}"',
                " data-gzip",
            )
        packed += f' data-live="{escaped(live)}"' if live else ""
        source = f"data:image/svg+xml;base64,{base64.b64encode(picture.encode()).decode()}"
        elements.append(
            f'<img alt="{escaped(summary)}" style="max-width:100%" src="{source}">'
            f'<script type="application/json"{packed}>{data}</script>'
        )
    body = "".join(elements)
    if len(views) > 1:
        columns = "repeat(auto-fit,minmax(min(340px,100%),1fr))"
        body = f'<div style="display:grid;gap:10px;grid-template-columns:{columns}">{body}</div>'
    body = f'<{tag} class="tinygrad-player" style="display:block">{body}</{tag}>'
    return f'{body}<script type="module">{bundle()}defineElement("{tag}", STYLE);</script>'


def page(body: str, title: str) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta name="color-scheme" content="light dark">'
        f"<title>{escaped(title)}</title></head>"
        f'<body style="max-width:1200px;margin:24px auto;padding:0 16px">{body}</body></html>\n'
    )
