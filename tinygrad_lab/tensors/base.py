"""What a tensor is (an array and, if it needs a gradient, a node) and how an op on tensors is recorded."""

from __future__ import annotations

import operator
import warnings
import weakref
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from numpy import asarray, generic, ndarray

from ..core import backend, dtypes
from ..core.backend import Array, Shape, quiet, xp
from ..core.errors import DtypeError, ShapeError
from ..core.graph import Node, Saved, Version
from ..core.modes import Setting, state
from ..core.op import OUTPUT, Op, Traced, Value, Values
from .operands import admit

_new, _shape = object.__new__, operator.attrgetter("shape")


def wrap(array: Array, version: Version | None = None, kind: type | None = None) -> Any:
    """A Tensor around `array`, with no copy and no history."""
    tensor: Any = _new(kind or TensorBase._result_class)
    tensor._array = array
    tensor._version = version or Version()
    tensor._node = tensor._base = tensor._grad = tensor._mark = tensor._saved = tensor._name = None
    return tensor


def apply(op: Op, *operands: Value) -> Any:
    """Run an op on tensors, and record it if one of them needs a gradient."""
    if op.view and isinstance(operands[0], TensorBase):
        operands[0]._share()
    tensors, arrays = admit(op, operands, wrap)
    output, notes = _forward(op, arrays)
    result = _as_tensor(op, tensors, arrays, output)
    taps = state.taps
    if taps:
        result._mark = Mark()
    if state.grad_enabled:
        result._node = _record(op, tensors, arrays, result, notes)
    for tap in taps:
        tap.on_op(op, tensors, arrays, result)
    return result


def _forward(op: Any, arrays: Sequence[Array]) -> tuple[Array, Values]:
    """The op's result, and a fused op's notes. It runs quietly: log(0) is -inf, with no warning."""
    if op.check_first:
        op.infer_shape(*map(_shape, arrays))
    try:
        if op._takes_notes:
            return quiet().run(op.forward_with_notes, *arrays)
        return quiet().run(op.forward, *arrays), ()
    except ValueError:  # broadcasting checks itself, so its error is worded only when it is needed
        op.infer_shape(*map(_shape, arrays))
        raise


def _as_tensor(op: Op, tensors: Sequence[TensorBase], arrays: Sequence[Array], output: Array) -> Any:
    """The op's result as a Tensor, with no history yet."""
    if type(output) is not ndarray:
        if isinstance(output, generic):  # NumPy turns 0-d results into scalars, which cannot be written to
            return wrap(asarray(output))
        if not backend.is_gpu_array(output):
            raise TypeError(f"The forward method of {op.name} returned {output!r}, where an array is needed.")
    for array in arrays:  # what shares an operand's memory must share its version too
        if output is array or (output.base is not None and backend.overlap(output, array)):
            is_view = op.view and array is tensors[0]._array
            return tensors[0]._view(op, output) if is_view else wrap(output.copy())
    result = wrap(output)
    if output.ndim > 1 and not output.flags.c_contiguous:  # only elementwise ops pass a transpose on
        result._scrambled = not op.elementwise or any(tensor._scrambled for tensor in tensors)
    return result


def _record(
    op: Op, tensors: Sequence[TensorBase], arrays: Sequence[Array], result: TensorBase, notes: Values
) -> Node | None:
    """The op's node, if it needs one. It keeps only the arrays that the needed gradients read."""
    inputs: list[Node | None] = []
    kept, output, needed = {}, result._array, False
    for tensor in tensors:
        source, reads = tensor._node if tensor._base is None else tensor.node, op.reads[len(inputs)]
        if source is None or reads is None:
            inputs.append(None)
        else:
            inputs.append(source)
            needed = True
            for k in reads:
                kept[k] = output if k == OUTPUT else arrays[k]
    if not needed or output.dtype.kind != "f":
        return None
    operands: list[Saved] = []
    for tensor in tensors:
        operands.append(_remember(tensor, arrays[len(operands)]))
    node = Node(op, inputs, operands, _remember(result, output), kept)
    if notes:
        node.notes, node.note_bytes = notes, sum([note.nbytes for note in notes if note is not output])
    return node


def _remember(tensor: TensorBase, array: Array) -> Saved:
    """The graph's record of a value. While nothing else can reach its memory, all its uses share one."""
    if array is tensor._array:  # and not a cast of it
        if (saved := tensor._saved) is not None:
            return saved
        if array.base is None and not tensor._version.shared:
            saved = tensor._saved = Saved(tensor, array)
            return saved
    return Saved(tensor, array).copy_picture()


def revive(array: Array, saved: Saved, node: Node | None) -> Any:
    """A saved value as a Tensor again, at its old place in the graph."""
    tensor = wrap(array, saved.version)
    tensor._node, tensor._mark, tensor._name = node, saved.mark, saved.name
    tensor._saved = None if saved.version.shared else saved
    return tensor


def _apply_foreign(op: Op, *operands: Value) -> Any:
    """Run a user's op. Its methods might write to the arrays that they are handed, now or later."""
    for operand in operands:
        if isinstance(operand, TensorBase):
            operand._mark_shared()
    result = apply(op, *operands)
    result._mark_shared()
    return result


class Mark:
    """Stands for one value while a tap is watching, so that the tap can file its notes under it."""


class TensorBase(Traced):
    """A tensor's state, and its place in the graph."""

    _result_class: ClassVar[type[TensorBase]]  # Tensor, which is built on this class
    _apply, _apply_foreign = staticmethod(apply), staticmethod(_apply_foreign)

    __slots__ = ("_array", "_base", "_grad", "_mark", "_name", "_node", "_saved", "_version")
    _version: Version
    _node: Node | None
    _saved: Saved | None  # the graph's record of the present value
    _grad: Any
    _mark: Mark | None
    _name: str | None
    _leaf: Node | None = None  # kept while requires_grad is off, with its hooks
    _scrambled = False  # see `_share`

    # A view also knows how it was made: which tensor owns the memory, and which ops lead from there.
    _base: TensorBase | None
    _path: tuple[Op, ...] = ()
    _seen = 0  # the version's count when `_node` was last right
    _frozen = False  # made under no_grad from a tensor that needs gradients

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        return wrap(None, kind=cls)

    @property
    def name(self) -> str | None:
        """What the visualizer and error messages call it."""
        return self._name

    @name.setter
    def name(self, name: str | None) -> None:
        self._forget()
        self._name = name

    @property
    def shape(self) -> Shape:
        return self._array.shape

    @property
    def ndim(self) -> int:
        return self._array.ndim

    @property
    def dtype(self) -> dtypes.dtype:
        return dtypes.DTYPES[self._array.dtype]

    @property
    def device(self) -> backend.device:
        return backend.device_of(self._array)

    @property
    def node(self) -> Node | None:
        """This tensor's node in the graph, or None if it needs no gradient."""
        if self._base is not None and self._seen != self._version.count:
            self._replay(self._base)
        return self._node

    @property
    def grad_fn(self) -> Node | None:
        """The node of the op that made this tensor; None for a leaf."""
        node = self.node
        return None if node is None or node.op is None else node

    @property
    def is_leaf(self) -> bool:
        return self.grad_fn is None

    @property
    def requires_grad(self) -> bool:
        return self.node is not None

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        self.requires_grad_(wanted)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Ask for this tensor's gradient, or stop asking."""
        if bool(requires_grad) == self.requires_grad:
            return self
        if not self.is_leaf:
            raise RuntimeError(
                f"Only a leaf can stop requiring gradients, and this tensor is the result of {self.node}. "
                "Use detach() to get its values without their history."
            )
        if requires_grad and not self.dtype.is_floating_point:
            raise DtypeError(
                f"Only floating point tensors can require gradients, and this one is {self.dtype}: "
                "whole numbers cannot change a little. Write 1.0 for 1, or call .float()."
            )
        if requires_grad and self._leaf is None:
            self._leaf = Node(None, (), (), Saved(self, self._array), {})
            self._leaf.owner = weakref.ref(self)
            self._leaf.output.picture = None  # a leaf outlives its values; each use has its own picture
            self._base, self._frozen = None, False  # its history starts here, even if it is a view
        self._node = self._leaf if requires_grad else None
        return self

    @property
    def grad(self) -> Any:
        """The sum of the gradients that `backward` has delivered, or None."""
        if self._grad is None and (node := self.grad_fn) and node.owner is None:
            message = "Only leaves keep their .grad. Call retain_grad() on this tensor before backward."
            warnings.warn(message, stacklevel=2)
        return self._grad

    @grad.setter
    def grad(self, grad: Any) -> None:
        if grad is not None and not isinstance(grad, TensorBase):
            raise TypeError(f"A .grad is a Tensor or None, not {type(grad).__name__}.")
        if grad is not None and layout_of(grad._array) != layout_of(self._array):
            raise ShapeError(
                f"A .grad must match its tensor ({self.shape}, {self.dtype}, {self.device}), "
                f"but this one is ({grad.shape}, {grad.dtype}, {grad.device})."
            )
        self._grad = grad

    def _forget(self) -> None:
        """This tensor is about to change, so the graph's record of it must stand alone from here on."""
        if self._saved is not None:
            self._saved.copy_picture()
            self._saved = None

    def _mark_shared(self) -> None:
        """From here on the memory can change without this tensor's knowledge."""
        self._forget()
        self._version.shared = True

    def _share(self) -> Array:
        """The array, fit for sharing. Ops order their results' memory for speed, which no view may show."""
        self._mark_shared()
        if self._scrambled:
            old, node = self._array, self._node
            self._array, self._scrambled = old.copy(), False
            if node is not None and node.kept.get(OUTPUT) is old:  # so that the old array can go
                node.kept[OUTPUT], node.notes = self._array, ()
        return self._array

    def _view(self, op: Op, array: Array) -> Any:
        view = wrap(array, self._version)
        if op.reads[0] is not None:  # detach() shares the memory, but not the history
            base, path = (self, ()) if self._base is None else (self._base, self._path)
            view._base, view._path, view._seen = base, (*path, op), self._version.count
            view._frozen = self._frozen or (not state.grad_enabled and self.requires_grad)
        return view

    def _replay(self, base: TensorBase) -> None:
        """The memory was written to, so this view's history is out of date: take the view again."""
        self._seen = self._version.count
        if base._version is self._version:  # unless `base.data = ...` has moved the base elsewhere
            link = self._node if base._leaf else None  # it must outlast a spell of requires_grad=False
            with Setting("grad_enabled", not self._frozen):
                for op in self._path:
                    base = apply(op, base)
            self._adopt(base)
            self._node = self._node or link

    def _adopt(self, other: TensorBase) -> None:
        """Take over the history of `other`, which holds the values that this tensor now holds."""
        old, new = self._node, other._node
        if old is not None and new is not None and old.op is not None:
            old.owner, new.owner = None, old.owner  # retain_grad follows the tensor
        self._node, self._mark = new, other._mark


def layout_of(array: Array) -> tuple[Any, ...]:
    return array.shape, array.dtype, xp(array)
