"""The course's look, for those who plot with matplotlib."""

from importlib.util import find_spec

from IPython import get_ipython

from ._svg import BLUE, GREEN, GREY, ORANGE, PURPLE

_LOOK = {
    "figure.figsize": (9, 3),
    "figure.constrained_layout.use": True,
    "font.size": 11,
    "axes.prop_cycle": f"cycler(color={[BLUE, ORANGE, PURPLE, GREEN, GREY]})",
    "axes.facecolor": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 12,
    "legend.frameon": False,
    "lines.linewidth": 2,
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], GREY),
}


def style() -> None:
    """Make matplotlib's plots readable in light and dark themes, if matplotlib is installed."""
    if not find_spec("matplotlib"):
        return
    import matplotlib.pyplot as plt

    if hasattr(shell := get_ipython(), "kernel"):
        from matplotlib_inline.backend_inline import set_matplotlib_formats

        shell.run_line_magic("matplotlib", "inline")
        set_matplotlib_formats("retina", facecolor="none")
    plt.style.use(_LOOK)
