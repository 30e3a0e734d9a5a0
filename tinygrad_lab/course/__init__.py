"""What the lessons share: plots, two small data sets, and a source viewer. They all work in a browser."""

from ._data import digits, moons
from ._images import images
from ._plot import Plot, plot, show
from ._source import source
from ._style import style
from ._tape import Tape, tape

__all__ = ["Plot", "Tape", "digits", "images", "moons", "plot", "show", "source", "style", "tape"]
