"""`x.storage()`: the block of memory under a tensor, with which books explain views and strides."""

from collections.abc import Iterator
from typing import Any

from ..arrays.devices import Array
from ..core.record import wrap
from ..errors import UnsupportedError
from ..tensors.pictures import share
from ..tensors.tensor import Tensor


def _whole_block(array: Array) -> Array:
    """The array that this one is a view of, as a row in the order of memory."""
    owner = array
    while (owner := getattr(owner, "base", None)) is not None:
        array = owner if hasattr(owner, "strides") and hasattr(owner, "base") else array
    array = array.transpose(sorted(range(array.ndim), key=lambda axis: -array.strides[axis]))
    if not array.flags.c_contiguous:
        raise UnsupportedError("This tensor views another library's memory, with gaps. clone() it first.")
    return array.reshape(-1)


class Storage:
    """The block as one row, of cells or of bytes. Writing to it changes every tensor that views it."""

    def __init__(self, x: Tensor, typed: bool) -> None:
        row = _whole_block(share(x)).view(x.array.dtype if typed else "uint8")
        self._cells, self._typed = wrap(row, x.version), typed
        self.dtype, self.device = self._cells.dtype, x.device

    def __len__(self) -> int:
        return len(self._cells)

    size = __len__

    def __getitem__(self, index: int) -> Any:
        return self._cells[index].item()

    def __setitem__(self, index: int | slice, value: Any) -> None:
        self._cells[index] = value

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def tolist(self) -> list[Any]:
        return self._cells.tolist()

    def nbytes(self) -> int:
        return self._cells.nbytes

    def element_size(self) -> int:
        return self.dtype.itemsize

    def data_ptr(self) -> int:
        return self._cells.data_ptr()

    def __repr__(self) -> str:
        kind = f"TypedStorage(dtype={self.dtype}, " if self._typed else "UntypedStorage("
        lines = "".join(f" {cell}\n" for cell in self)
        return f"{lines}[torch.storage.{kind}device={self.device}) of size {len(self)}]"
