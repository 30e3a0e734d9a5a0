"""The array of the CuPy double: NumPy's arithmetic, behind CuPy's rules.

It has only what the engine uses, so anything new fails here until it is added, and `test_wheel` then
checks the addition against the real CuPy. Where CuPy's answer is undefined, it differs from NumPy's.
"""

import sys
from types import SimpleNamespace

import numpy as np

SYNCS = []  # each time that the host would wait for the GPU: the name of the function that made it wait
SCALARS = (bool, int, float, np.bool_, np.number)
_TINY = np.finfo("float32").tiny


def sync():
    frame = sys._getframe(1)
    while frame.f_globals["__name__"].startswith("tests.cuda.double"):
        frame = frame.f_back
    SYNCS.append(frame.f_code.co_name)


def host(x):
    """The NumPy array behind one of ours."""
    if type(x) is not ndarray:
        raise TypeError(f"Unsupported type {type(x)}: this needs an array on the GPU")
    return x._host


def operand(x):
    """A kernel takes numbers too, but no list and no NumPy array, not even a 0-d one."""
    return x if isinstance(x, SCALARS) else host(x)


def fresh(values):
    """What a kernel returns: never a scalar, and in reading order whatever its operands' layout."""
    values = np.asarray(values, order="C")
    if values.dtype.char == "f":  # float32 subnormals are flushed to zero
        np.multiply(values, 0, out=values, where=abs(values) < _TINY)
    return ndarray(values)


def kernel(function, *args, **options):
    with np.errstate(all="ignore"):
        return fresh(function(*args, **options))


def _axis_last(values, axis):
    """CuPy scans and sorts with the axis moved to the end, and returns a view of that."""
    moved = fresh(np.moveaxis(values, axis, -1))
    return moved._view(np.moveaxis(moved._host, -1, axis))


class ufunc:
    def __init__(self, name, function=None):
        self.__name__, self.nin = name, getattr(np, name).nin
        self._function = function or getattr(np, name)

    def __call__(self, *args, out=None):
        if len(args) != self.nin:
            raise TypeError(f"Wrong number of arguments for {self.__name__}")
        result = kernel(self._function, *map(operand, args))
        if out is None:
            return result
        np.copyto(host(out), result._host, "same_kind")
        return out

    def at(self, a, indices, b=None):
        if self.__name__ != "add":
            raise NotImplementedError(f"`{self.__name__}.at` is not supported yet")
        if a.dtype.kind != "f" and a.dtype.name not in ("int32", "uint32", "uint64"):  # as in CuPy 14.0
            raise TypeError("cupy.add.at only supports (u)int32, uint64 and floats")
        with np.errstate(all="ignore"):
            np.add.at(a._host, *a._backwards(a._key(indices)[0], operand(b)))


def _floor_divide(a, b):
    """CuPy rounds the quotient first, so 1.0 // 0.1 is 10, where NumPy and PyTorch give 9."""
    return np.floor(a / b) if np.result_type(a, b).kind == "f" else np.floor_divide(a, b)


def _remainder(a, b):
    return a - np.floor(a / b) * b if np.result_type(a, b).kind == "f" else np.remainder(a, b)


_AS_NUMPY = """
    add subtract multiply divide power negative absolute fmod maximum minimum fmin sqrt exp expm1 log log1p
    log2 log10 sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh floor ceil trunc rint
    equal not_equal less less_equal greater greater_equal isnan isinf isfinite logical_and logical_or
    logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert left_shift right_shift hypot arctan2
"""
UFUNCS = {name: ufunc(name) for name in _AS_NUMPY.split()}
UFUNCS |= {"floor_divide": ufunc("floor_divide", _floor_divide), "remainder": ufunc("remainder", _remainder)}


def _operator(name, reflected=False):
    def method(self, other):
        if getattr(other, "__array_ufunc__", 0) is None:  # a Tensor, which wants to handle it
            return NotImplemented
        return getattr(np, name)(*((other, self) if reflected else (self, other)))

    return method


def _operators(name):
    return _operator(name), _operator(name, True), lambda self, other: UFUNCS[name](self, other, out=self)


def _forwarded(name):
    return property(lambda self: getattr(self._host, name))


class ndarray:
    """Not a subclass of NumPy's array, so NumPy can do nothing with it unnoticed."""

    __slots__ = ("__weakref__", "_host", "base")
    __array_priority__ = 100

    def __init__(self, values, base=None):
        self._host, self.base = values, base

    shape, ndim, size, strides = map(_forwarded, ("shape", "ndim", "size", "strides"))
    dtype, itemsize, nbytes = map(_forwarded, ("dtype", "itemsize", "nbytes"))

    @property
    def flags(self):
        """There is no `writeable`."""
        flags = self._host.flags
        return SimpleNamespace(c_contiguous=flags.c_contiguous, f_contiguous=flags.f_contiguous)

    @property
    def data(self):
        return SimpleNamespace(ptr=self._host.ctypes.data)

    def __len__(self):
        return len(self._host)

    def __iter__(self):
        return (self[k] for k in range(len(self)))

    # Reading values on the host is explicit, and waits. There is no __index__.

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def get(self):
        sync()
        return np.array(self._host, order="C")

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __format__(self, spec):
        return format(self.get(), spec)

    def __repr__(self):
        return repr(self.get())

    def __reduce__(self):
        return ndarray, (self.get(),)

    # Arithmetic

    def __array_ufunc__(self, function, method, *inputs, **options):
        if not all(isinstance(x, (*SCALARS, ndarray, np.ndarray)) for x in inputs):
            return NotImplemented
        if method != "__call__" or options:
            raise TypeError(f"NumPy's {function.__name__} cannot run this on the GPU")
        return matmul(*inputs) if function is np.matmul else UFUNCS[function.__name__](*inputs)

    def __array_function__(self, function, types, args, options):
        """CuPy would pass the call to its own function. The engine must say `xp(x).f` for that."""
        return NotImplemented

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("power")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __eq__, __ne__, __lt__, __le__ = map(_operator, ("equal", "not_equal", "less", "less_equal"))
    __gt__, __ge__, __matmul__ = map(_operator, ("greater", "greater_equal", "matmul"))

    def __neg__(self):
        return UFUNCS["negative"](self)

    def __abs__(self):
        return UFUNCS["absolute"](self)

    def __invert__(self):
        return UFUNCS["invert"](self)

    # Reductions have no `where` and no `initial`.

    def sum(self, axis=None, dtype=None, *, keepdims=False):
        return kernel(self._host.sum, axis, dtype, keepdims=keepdims)

    def prod(self, axis=None, dtype=None, *, keepdims=False):
        return kernel(self._host.prod, axis, dtype, keepdims=keepdims)

    def max(self, axis=None, *, keepdims=False):
        return kernel(self._host.max, axis, keepdims=keepdims)

    def min(self, axis=None, *, keepdims=False):
        return kernel(self._host.min, axis, keepdims=keepdims)

    def all(self, axis=None, *, keepdims=False):
        return kernel(self._host.all, axis, keepdims=keepdims)

    def any(self, axis=None, *, keepdims=False):
        return kernel(self._host.any, axis, keepdims=keepdims)

    def argmax(self, axis=None, *, keepdims=False):
        return kernel(self._host.argmax, axis, keepdims=keepdims).astype("longlong")

    def argmin(self, axis=None, *, keepdims=False):
        return kernel(self._host.argmin, axis, keepdims=keepdims).astype("longlong")

    def clip(self, min=None, max=None):
        return kernel(self._host.clip, min, max)

    def cumsum(self, axis, dtype=None):
        return _axis_last(kernel(self._host.cumsum, axis, dtype)._host, axis)

    def cumprod(self, axis, dtype=None):
        return _axis_last(kernel(self._host.cumprod, axis, dtype)._host, axis)

    def argsort(self, axis=-1, kind=None):
        if kind not in (None, "stable"):
            raise ValueError("kind can only be None or 'stable'")
        return _axis_last(self._host.argsort(axis, "stable"), axis)

    def nonzero(self):
        sync()
        return tuple(map(fresh, self._host.nonzero()))

    # Copies and views

    def astype(self, dtype, order="K", *, copy=True):
        with np.errstate(all="ignore"):
            values = self._host.astype(dtype, order, copy=copy)
        return self if values is self._host else ndarray(values)

    def copy(self, order="C"):
        return ndarray(self._host.copy(order))

    def _view(self, values):
        return ndarray(values, self if self.base is None else self.base)

    def view(self):
        return self._view(self._host.view())

    def reshape(self, *shape):
        values = self._host.reshape(*shape)
        return self._view(values) if np.may_share_memory(values, self._host) else ndarray(values)

    def transpose(self, *axes):
        return self._view(self._host.transpose(*axes))

    def swapaxes(self, axis1, axis2):
        return self._view(self._host.swapaxes(axis1, axis2))

    @property
    def T(self):
        return self.transpose()

    # Indexing

    def _key(self, key):
        """The key for NumPy, and whether it holds arrays. Those wrap round, however far out of range."""
        parts = list(key) if isinstance(key, tuple) else [key]
        if not any(part is ... for part in parts):
            parts.append(...)
        if all(part is None or part is ... or type(part) in (int, slice) for part in parts):
            return tuple(parts), False
        masks = [type(part) is ndarray and part.dtype.kind == "b" for part in parts]
        used = [p.ndim if mask else p is not None and p is not ... for p, mask in zip(parts, masks)]
        axis = 0
        for k, part in enumerate(parts):
            if masks[k]:
                parts[k] = part.get()  # the result's size depends on the mask, so this waits
            elif used[k] and type(part) not in (int, slice):
                parts[k] = host(part).astype("int64", casting="safe") % max(self.shape[axis], 1)
            axis += self.ndim - sum(used) if part is ... else used[k]
        return tuple(parts), True

    def _backwards(self, key, values):
        """The cells that a key names and their values, last first: threads run in no fixed order."""
        cells = np.arange(self.size).reshape(self.shape)[key]
        values = np.broadcast_to(np.asarray(values).astype(self.dtype), cells.shape)
        return np.unravel_index(cells.ravel()[::-1], self.shape), values.ravel()[::-1]

    def __getitem__(self, key):
        key, has_arrays = self._key(key)
        return ndarray(np.array(self._host[key], order="C")) if has_arrays else self._view(self._host[key])

    def __setitem__(self, key, value):
        key, has_arrays = self._key(key)
        value = value if type(value) is np.ndarray and not value.ndim else operand(value)
        if np.shares_memory(value, self._host if has_arrays else self._host[key]):
            raise AssertionError("CuPy does not check for overlap, so this assignment is a race")
        with np.errstate(all="ignore"):
            key, value = self._backwards(key, value) if has_arrays else (key, value)
            self._host[key] = value


def matmul(a, b, *, out=None):
    result = kernel(np.matmul, host(a), host(b))
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError("Output array has an invalid size")
    out[...] = result
    return out
