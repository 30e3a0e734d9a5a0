"""Which of equal cells comes first in `sort` and `topk`.

PyTorch promises nothing, and leaves it to C++'s sorting routines. These follow the same steps as GCC's,
which its Linux builds use. Each rearranges `order`, a list of positions, by `key[position]`.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..tensors.data import from_numpy
from ..tensors.tensor import Tensor
from ._wrapping import wrap

_MOST_CELLS = 30_000  # this is plain Python, so more than these keep the stable order
Order = list[int]


def _partition(order: Order, key: Order, start: int, end: int) -> int:
    """Quicksort's step, round the median of three cells. It gives where the upper part starts."""
    places = start + 1, (start + end) // 2, end - 1
    a, b, c = (key[order[k]] for k in places)
    median = places[(1 if b < c else 2 if a < c else 0) if a < b else (0 if a < c else 2 if b < c else 1)]
    order[start], order[median] = order[median], order[start]
    pivot, low, high = key[order[start]], start + 1, end - 1
    while True:
        while key[order[low]] < pivot:
            low += 1
        while pivot < key[order[high]]:
            high -= 1
        if low >= high:
            return low
        order[low], order[high] = order[high], order[low]
        low, high = low + 1, high - 1


def _finish(order: Order, key: Order, start: int, end: int) -> None:
    order[start:end] = sorted(order[start:end], key=key.__getitem__)


def _sort(order: Order, key: Order, count: int) -> Order:
    parts = [(0, count)]
    for start, end in parts:
        if end - start > 16:
            cut = _partition(order, key, start, end)
            parts += [(start, cut), (cut, end)]
    _finish(order, key, 0, count)
    return order


def _sift(heap: Order, key: Order, top: int, size: int, new: int) -> None:
    """Put `new` in place of the cell at `top`: the hole sinks to the bottom, and `new` rises from there."""
    hole = top
    while (child := 2 * hole + 1) < size:
        child += child + 1 < size and key[heap[child + 1]] >= key[heap[child]]
        heap[hole], hole = heap[child], child
    while hole > top and key[heap[parent := (hole - 1) // 2]] < key[new]:
        heap[hole], hole = heap[parent], parent
    heap[hole] = new


def _first_by_heap(key: Order, k: int) -> Order:
    heap = list(range(k))
    for top in reversed(range(k // 2)):
        _sift(heap, key, top, k, heap[top])
    for position in range(k, len(key)):
        if key[position] < key[heap[0]]:
            _sift(heap, key, 0, k, position)
    for size in reversed(range(1, k)):
        last, heap[size] = heap[size], heap[0]
        _sift(heap, key, 0, size, last)
    return heap


def _first(key: Order, k: int, in_order: bool) -> Order:
    if k * 64 <= len(key):
        return _first_by_heap(key, k)
    order, start, end = list(range(len(key))), 0, len(key)
    while end - start > 3:
        cut = _partition(order, key, start, end)
        start, end = (cut, end) if cut < k else (start, cut)
    _finish(order, key, start, end)
    return (_sort(order, key, k - 1) if in_order else order)[:k]


def _positions(
    x: Tensor, stable: Tensor, dim: int, descending: bool, arrange: Callable[[Order], Order], always: bool
) -> Tensor:
    """The stable positions, with those of each row that has a tie among them put in PyTorch's order."""
    if x.is_cuda or not x.ndim or not stable.numel():
        return stable
    rows, found = np.moveaxis(x.array, dim, -1), np.moveaxis(stable.array, dim, -1).copy()
    taken = np.take_along_axis(rows, found, -1)
    is_tied = (taken[..., 1:] == taken[..., :-1]).any(-1) | ((rows == taken[..., -1:]).sum(-1) > 1) | always
    if not 0 < is_tied.sum() * rows.shape[-1] <= _MOST_CELLS:
        return stable
    for row in map(tuple, np.argwhere(is_tied)):
        ranks = np.unique(rows[row], return_inverse=True)[1]  # NaN ranks highest
        found[row] = arrange((-ranks if descending else ranks).tolist())
    return from_numpy(np.moveaxis(found, -1, dim).copy())


def _whole_row(key: Order) -> Order:
    return _sort(list(range(len(key))), key, len(key))


def _is_the_engines() -> bool:
    """Did one of the engine's own functions make this call? They count on a stable order."""
    frame, home = sys._getframe(1), __name__.rpartition(".")[0]
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(home):  # the wrappers
        frame = frame.f_back
    return frame.f_globals.get("__name__", "").startswith("tinygrad_lab.")


def _reordering(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(*args: Any, **options: Any) -> Any:
        result = method(*args, **options)
        names = ("k", "dim", "largest", "sorted") if is_topk else ("dim", "descending", "stable")
        given: Any = dict(zip(("input", *names), args)) | options
        x, dim = given["input"], given.get("dim", given.get("axis", -1))
        stable = result[1] if isinstance(result, tuple) else result
        if is_topk:
            in_order = given.get("sorted", True)
            arrange = functools.partial(_first, k=int(given["k"]), in_order=in_order)
            found = _positions(x, stable, dim, given.get("largest", True), arrange, always=not in_order)
        elif not (given.get("stable") or _is_the_engines()) and x.ndim and x.shape[dim] > 16:
            found = _positions(x, stable, dim, given.get("descending", False), _whole_row, always=False)
        else:
            return result
        if found is stable:
            return result
        pair: Any = type(result)
        return pair(x.gather(dim, found), found) if isinstance(result, tuple) else found

    is_topk = method.__name__ == "topk"
    return call


def order_as_pytorch() -> None:
    for name in ("argsort", "sort", "topk"):
        wrap(Tensor, name, _reordering)
