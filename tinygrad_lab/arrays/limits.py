"""How large, small and fine the numbers of each dtype are."""

import numpy as np

from ..errors import DtypeError
from .dtypes import DtypeLike, as_dtype, get_default_dtype


class _Limits:
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)


class finfo(_Limits):
    """Of a float dtype. `eps` is the gap from 1 to the next number; below `tiny`, numbers lose digits."""

    def __init__(self, type: DtypeLike = None) -> None:
        dtype = get_default_dtype() if type is None else as_dtype(type)
        if not dtype.is_floating_point:
            raise DtypeError(f"finfo is for floating point dtypes, not {dtype}. Use iinfo for integers.")
        limits = np.finfo(dtype.dtype)
        self.dtype, self.bits, self.resolution = dtype.name, limits.bits, 10.0**-limits.precision
        self.min, self.max, self.eps = float(limits.min), float(limits.max), float(limits.eps)
        self.tiny = self.smallest_normal = float(limits.smallest_normal)

    def __repr__(self) -> str:
        names = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")
        return f"finfo({', '.join(f'{name}={getattr(self, name):g}' for name in names)}, dtype={self.dtype})"


class iinfo(_Limits):
    """Of an integer dtype."""

    def __init__(self, type: DtypeLike) -> None:
        dtype = as_dtype(type)
        if dtype.dtype.kind not in "iu":
            raise DtypeError(f"iinfo is for integer dtypes, not {dtype}. Use finfo for floats.")
        limits = np.iinfo(dtype.dtype)
        self.dtype, self.bits, self.min, self.max = dtype.name, limits.bits, int(limits.min), int(limits.max)

    def __repr__(self) -> str:
        return f"iinfo(min={self.min:g}, max={self.max:g}, dtype={self.dtype})"
