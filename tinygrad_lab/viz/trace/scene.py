"""Shapes that Python places, and that the player and the SVG writer both draw just as they come.

An `ink` names a colour of the theme: text, quiet, wire, line, value, grad, tie or alarm.
"""

from .._numbers import Json


def text(x: float, y: float, words: str, ink: str = "quiet", anchor: str = "start", size: float = 11) -> Json:
    """Words on the baseline y. From size 12 they are bold. The anchor "up" turns them, to end at y."""
    return {"text": words, "x": round(x, 1), "y": round(y, 1), "ink": ink, "anchor": anchor, "size": size}


def bars(x: float, y: float, width: float, heights: list[float], ink: str) -> Json:
    """Bars that stand side by side on the line y."""
    step = width / len(heights)
    outline = "".join(f"V{y - height:.3g}h{step:.3g}" for height in heights)
    return {"d": f"M{x:g},{y + 0.6:g}{outline}V{y + 0.6:g}z", "ink": ink}
