"""PyTorch's names for how cells lie in memory. Every tensor here is dense, with a stride for each axis."""

import enum


class _Named(enum.Enum):
    def __repr__(self) -> str:
        return f"torch.{self.name}"

    __str__ = __repr__


class layout(_Named):
    strided = enum.auto()


class memory_format(_Named):
    preserve_format = enum.auto()  # as the input lies
    contiguous_format = enum.auto()  # in reading order


strided, (preserve_format, contiguous_format) = layout.strided, memory_format
