"""Errors. Each is also the built-in type that PyTorch raises for the same slip."""

from typing import Any


class ArgumentError(RuntimeError, ValueError):
    """An argument has a value that makes no sense."""


class ShapeError(ArgumentError):
    """Shapes do not fit together."""


class RangeError(ShapeError, IndexError):
    """An axis, index or window lies outside the tensor."""


class DtypeError(RuntimeError, TypeError):
    """An op is not defined for this dtype."""


class UnsupportedError(NotImplementedError, TypeError):
    """PyTorch may have this argument or feature, but this engine does not."""


class LinAlgError(RuntimeError):
    """A matrix is singular, or not positive definite."""


def changed_since(op: str, role: str, saved: Any) -> RuntimeError:
    label = f"{saved.name!r}, " if saved.name else ""
    return RuntimeError(
        f"{op} saved {role} ({label}shape {saved.shape}) for backward, but it has been "
        "modified by an in-place operation since, so the gradient would be wrong. Write "
        "`x = x + 1` for `x += 1`, change a clone(), or call backward before the update."
    )


def already_freed(op: str, shape: tuple[int, ...]) -> RuntimeError:
    return RuntimeError(
        f"Backward has already run through {op} (result shape {shape}) and "
        "freed the values that it saved, so it cannot run a second time. Compute the forward "
        "pass again, or pass retain_graph=True to the first backward. In a training loop, "
        "detach() whatever you carry from one step to the next."
    )
