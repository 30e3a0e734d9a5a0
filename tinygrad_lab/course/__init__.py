"""What the lessons share: plots, two small data sets, and a source viewer. They all work in a browser."""

from ._data import digits, moons
from ._images import images
from ._plot import Plot, plot, show
from ._source import source
from ._style import style

__all__ = ["Plot", "digits", "images", "moons", "plot", "show", "source", "style"]
