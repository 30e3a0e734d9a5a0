"""What a backward rule gets for a value that it did not ask for."""

from typing import Any, NoReturn

from .devices import Shape


class Placeholder:
    """It has a shape and a dtype, but no numbers."""

    __slots__ = ("dtype", "shape")
    shape: Shape
    dtype: Any

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError(
            f"A backward rule used a value of shape {self.shape} that was not kept for it. "
            "List that operand's number, or OUTPUT, in the op's `reads`."
        )

    __array__ = __array_ufunc__ = __getitem__ = __bool__ = __float__ = __neg__ = __abs__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __matmul__ = __lt__ = __le__ = __eq__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rpow__ = __rmatmul__ = __gt__ = __ge__ = _refuse
    reshape = astype = sum = _refuse
    T = mT = property(_refuse)
    __hash__ = object.__hash__
