"""The engine's own source, shown in a lesson."""

import inspect
import pkgutil
import textwrap
from html import escape
from pathlib import Path
from typing import Any

from IPython import get_ipython
from IPython.display import HTML, display
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from .._writing import printable


def source(*things: Any) -> None:
    """Show the installed source of functions or classes. It starts folded, since it can spoil an exercise.

    Give each one itself, or its name inside tinygrad_lab, as in "ops.Mul". A notebook can be older than
    the engine, so a name that has moved gets a message and the lesson goes on.
    """
    for thing in things:
        if isinstance(thing, str):
            try:
                thing = pkgutil.resolve_name(f"tinygrad_lab.{thing}")
            except (ImportError, AttributeError, ValueError):
                print(
                    f"This version of the engine has no {thing}. Look for it in {Path(__file__).parents[1]}."
                )
                continue
        thing = inspect.unwrap(thing)
        lines, first = inspect.getsourcelines(thing)
        file = "/".join(thing.__module__.split(".")[:-1] + [Path(inspect.getfile(thing)).name])
        text, place = textwrap.dedent("".join(lines)), f"{file}, line {first}"
        if get_ipython() is None:
            print(printable(f"# {place}\n{text}"))
        else:
            title = f"<code>{escape(thing.__qualname__)}</code> in {escape(place)}"
            code = highlight(text, PythonLexer(), HtmlFormatter(prestyles="white-space:pre;overflow-x:auto"))
            display(HTML(f'<details><summary style="cursor:pointer">{title}</summary>{code}</details>'))
