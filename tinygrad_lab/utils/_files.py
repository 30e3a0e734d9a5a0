"""Where `save` and `load` were first defined, and so where a pickle may look for them."""

from .files import load as load
from .files import save as save
