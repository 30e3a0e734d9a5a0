"""NumPy's linear algebra for symbols. Like NumPy, XLA calls LAPACK in float64, so even the signs agree."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays.devices import Shape
from ...arrays.routines import linalg
from ...errors import LinAlgError
from . import hlo
from .functions import where
from .symbol import Symbol, provides


def _lapack(routine: str, operands: Sequence[Symbol], *results: Any, **letters: str) -> list[Symbol]:
    """Each result is the shape that follows the batch's: of floats, or of integers if it is a list."""
    batch = operands[0].shape[:-2]
    like = [Symbol((*batch, *shape), "int32" if isinstance(shape, list) else "float64") for shape in results]

    def layouts(values: Sequence[Symbol]) -> str:  # LAPACK's matrices lie in memory column by column
        orders = ([*range(x.ndim)[::-1]] for x in values)
        orders = (o[1::-1] + o[2:] if len(o) == len(batch) + 2 else o for o in orders)
        return ", ".join(f"dense<{order or ''}> : tensor<{len(order)}xindex>" for order in orders)

    settings = ", ".join(f"{key} = {ord(letter)} : ui8" for key, letter in letters.items())
    text = (
        f"stablehlo.custom_call @lapack_d{routine}_ffi({hlo.slots(operands)}) {{"
        f"api_version = 4 : i32, backend_config = {{{settings}}}, "
        f"operand_layouts = [{layouts(operands)}], result_layouts = [{layouts(like)}]}}"
    )
    return hlo.emit_many(text, [x.astype("float64") for x in operands], like)


def _unless(code: Symbol, name: str, result: Symbol, *matrices: Symbol) -> Symbol:
    """The result, unless LAPACK's code says that it failed. Then the host raises what the plain op would."""

    def test(code: Any, *arrays: Any) -> None:
        if code.any():
            linalg(name, *arrays)
            raise LinAlgError(f"{name} failed on shape {arrays[0].shape}.")

    return hlo.tested(result.astype(matrices[0].dtype), test, code, *matrices)


def _diagonal(shape: Shape) -> Symbol:
    return hlo.iota(shape, len(shape) - 2) == hlo.iota(shape, len(shape) - 1)


def _eliminated(x: Symbol) -> list[Symbol]:
    """Gaussian elimination: the triangles L and U in one matrix, the rows that were swapped, and a code."""
    return _lapack("getrf", [x], x.shape[-2:], [x.shape[-2]], [])


@provides()
def solve(a: Symbol, b: Symbol) -> Symbol:
    return _solved("solve", a, b, a, b)


@provides()
def inv(a: Symbol) -> Symbol:
    return _solved("inv", a, _diagonal(a.shape).astype(a.dtype), a)


def _solved(name: str, a: Symbol, b: Symbol, *given: Symbol) -> Symbol:
    """Eliminate in [a | b], and substitute back."""
    both, _, code = _eliminated(hlo.concatenate([a, b], a.ndim - 1))
    text = (
        '"stablehlo.triangular_solve"($, $) <{left_side = true, lower = false, unit_diagonal = false, '
        "transpose_a = #stablehlo<transpose NO_TRANSPOSE>}>"
    )
    n = a.shape[-1]
    return _unless(code, name, hlo.emit(text, [both[..., :n], both[..., n:]], b.shape), *given)


def _pivots(x: Symbol) -> Symbol:
    """Numbers whose product is the determinant: U's diagonal, with a change of sign for each swap."""
    if not x.size:
        return hlo.constant(np.ones(x.shape[:-1]))
    both, swaps, _ = _eliminated(x)
    pivots = where(_diagonal(x.shape), both, 0).sum(axis=-1)
    return where(swaps == hlo.iota(swaps.shape, swaps.ndim - 1) + 1, pivots, -pivots)


@provides()
def det(x: Symbol) -> Symbol:
    sign, logarithm = slogdet(x.astype("float64"))
    return (sign * np.exp(logarithm)).astype(x.dtype)


@provides()
def slogdet(x: Symbol) -> list[Symbol]:
    pivots = _pivots(x)
    sign = where(pivots < 0, -1.0, (pivots != 0).astype("float64")).prod(axis=-1)
    return [sign.astype(x.dtype), np.log(abs(pivots)).sum(axis=-1).astype(x.dtype)]


@provides()
def cholesky(x: Symbol) -> Symbol:
    both, code = _lapack("potrf", [x], x.shape[-2:], [], uplo="L")
    is_lower = hlo.iota(x.shape, x.ndim - 2) >= hlo.iota(x.shape, x.ndim - 1)
    return _unless(code, "cholesky", where(is_lower, both, 0), x)


@provides()
def eigh(x: Symbol) -> list[Symbol]:
    vectors, values, code = _lapack("syevd", [x], x.shape[-2:], x.shape[-1:], [], mode="V", uplo="L")
    return [_unless(code, "eigh", part, x) for part in (values, vectors)]


@provides()
def svd(x: Symbol, full_matrices: bool) -> list[Symbol]:
    (rows, columns), least = x.shape[-2:], min(x.shape[-2:])
    sides = [(rows, rows), (columns, columns)] if full_matrices else [(rows, least), (least, columns)]
    _, s, u, vt, code = _lapack("gesdd", [x], x.shape[-2:], (least,), *sides, [], mode="SA"[full_matrices])
    return [_unless(code, "svd", part, x) for part in (u, s, vt)]


@provides()
def qr(x: Symbol) -> list[Symbol]:
    """Only Q, which is all that an op asks for."""
    reflections = _lapack("geqrf", [x], x.shape[-2:], x.shape[-1:])
    return [_lapack("orgqr", reflections, x.shape[-2:])[0].astype(x.dtype)]


def cofactors(x: Symbol) -> Symbol:
    """det(x) · x⁻ᵀ with no division, so x may be singular: each s gives way to the others' product."""
    is_finite = np.isfinite(x).all(axis=(-2, -1), keepdims=True)
    u, s, vt = svd(where(is_finite, x, 0).astype("float64"), full_matrices=False)
    others = where(_diagonal(x.shape), 1, s[..., None, :]).prod(axis=-1)
    sign = slogdet(u @ vt)[0][..., None, None]
    return where(is_finite, (sign * u * others[..., None, :]) @ vt, np.nan).astype(x.dtype)
