"""The player's style sheets, read so that a saved picture can have its paint written out.

Slide software knows no CSS variables or mixed colours. Only selectors made of tags, classes and spaces are
understood here: any other is for the pointer, and is passed over.
"""

import functools
import re
from typing import NamedTuple

from ..._paths import data_dir

Chain = tuple[str, ...]  # an element's ancestors and then itself, each as "tag class class"
_PAINT = ("fill", "stroke", "font-", "text-anchor", "opacity")
_MIX = re.compile(r"color-mix\(in srgb, #(\w{6}) (\d+)%, #(\w{6})\)")


class Theme(NamedTuple):
    """The two colours that the player takes from its page. It mixes the others from them."""

    ink: str
    paper: str

    def colour(self, name: str, phase: str = "") -> str:
        return _resolved(f"var(--{name})", _variables((f"g {phase}",), self))


def _rules(name: str) -> list[tuple[str, dict[str, str]]]:
    css = re.sub(r"/\*.*?\*/", "", (data_dir("viz") / name).read_text(encoding="utf-8"), flags=re.DOTALL)
    return [
        (selector.strip(), dict(re.findall(r"([\w-]+): ([^;]+);", body)))
        for selectors, body in re.findall(r"([^{}]+)\{([^{}]*)\}", css)
        for selector in selectors.split(",")
    ]


@functools.cache
def _palette() -> dict[str, str]:
    return next(body for selector, body in _rules("player.css") if selector == ".player")


@functools.cache
def _cascade() -> list[tuple[list[set[str]], dict[str, str]]]:
    """Weakest first, as in a browser: by the count of classes, then in the order written."""
    plain = [rule for rule in _rules("drawing.css") if re.fullmatch(r"[\w. -]+", rule[0])]
    plain.sort(key=lambda rule: (rule[0].count("."), len(re.findall(r"(?:^| )\w", rule[0]))))
    return [([set(part.split(".")) - {""} for part in selector.split()], body) for selector, body in plain]


def _declared(chain: Chain) -> dict[str, str]:
    *ancestors, own = (set(element.split()) for element in chain)
    found = {}
    for (*outer, last), body in _cascade():
        rest = iter(ancestors)
        if last <= own and all(any(part <= ancestor for ancestor in rest) for part in outer):
            found.update(body)
    return found


@functools.lru_cache(maxsize=1024)
def _variables(chain: Chain, theme: Theme) -> dict[str, str]:
    if not chain:
        return _palette() | {"--ink": theme.ink, "--paper": theme.paper}
    return _variables(chain[:-1], theme) | _declared(chain)


def _resolved(value: str, variables: dict[str, str]) -> str:
    def mixed(match: re.Match[str]) -> str:
        share, pairs = int(match[2]), zip(bytes.fromhex(match[1]), bytes.fromhex(match[3]))
        return f"#{bytes((share * a + (100 - share) * b + 50) // 100 for a, b in pairs).hex()}"

    value = re.sub(r"var\(([\w-]+)\)", lambda match: _resolved(variables[match[1]], variables), value)
    return _MIX.sub(mixed, value)


@functools.lru_cache(maxsize=1024)
def paint(chain: Chain, theme: Theme) -> dict[str, str]:
    """What viz/drawing.css gives an element, as SVG attributes."""
    declared = {name: value for name, value in _declared(chain).items() if name.startswith(_PAINT)}
    variables = _variables(chain, theme)
    return {name: _resolved(value, variables).removesuffix("px") for name, value in declared.items()}
