"""The double against the real CuPy, which imports without a GPU.

The double has only the names and parameters that it declares, and the engine's tests pass on it. So
if CuPy accepts every call that the double accepts, it accepts every call that those tests make.
"""

import ast
import importlib
import inspect
import itertools
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import tinygrad_lab as tl
from tests.cuda import double, double_array
from tinygrad_lab.arrays import routines
from tinygrad_lab.arrays.dtypes import DTYPES
from tinygrad_lab.core.record import wrap


@pytest.fixture(scope="module")
def cupy():
    """Of wider scope than `gpu`, so it sees the real module."""
    module = pytest.importorskip("cupy", reason="needs CuPy's wheel, but no GPU: pip install cupy-cuda12x")
    assert module is not double.cupy
    return SimpleNamespace(
        real=module, modules={name: importlib.import_module(name) for name in double.MODULES}
    )


def pairs(ours, theirs, path):
    """Each public member of the double, at any depth, with the real one."""
    for name in vars(ours):
        if name.startswith("_") and (not name.startswith("__") or not inspect.isfunction(vars(ours)[name])):
            continue
        assert hasattr(theirs, name), f"CuPy has no {path}.{name}"
        member, real = getattr(ours, name), getattr(theirs, name)
        if not name.startswith("_"):
            yield f"{path}.{name}", member, real
        if isinstance(member, SimpleNamespace) or member in (double.ndarray, double.MemoryPool):
            yield from pairs(member, real, f"{path}.{name}")


def signature_of(function):
    if getattr(function, "nin", None) == 1:  # erf is a ufunc
        return inspect.signature(lambda x: None)
    try:
        return inspect.signature(function)
    except ValueError:  # compiled code, whose docstring starts with its signature
        text = re.match(r"[\w.]+\((.*)\)", function.__doc__)[1]
        parameters = [re.sub(r"=.*", "=None", part).split()[-1] for part in text.split(", ") if part]
        return inspect.signature(eval(f"lambda {', '.join(parameters)}: None"))


def assert_accepts(path, ours, theirs):
    """The shortest and the longest call of ours both bind, each argument to a parameter of its name."""
    mine = inspect.signature(ours).parameters.values()
    placed = [p for p in mine if p.kind is not p.KEYWORD_ONLY]
    bound = theirs.bind(*(p.name for p in placed), **{p.name: p.name for p in mine if p not in placed})
    assert all(given == name or type(given) is tuple for name, given in bound.arguments.items()), path
    theirs.bind(*(p.name for p in placed if p.default is p.empty))


def test_cupy_has_every_name_and_signature_of_the_double(cupy):
    found = [
        pair for name, module in double.MODULES.items() for pair in pairs(module, cupy.modules[name], name)
    ]
    functions = [(path, ours, real) for path, ours, real in found if inspect.isfunction(ours)]
    assert len(functions) > 50
    for path, ours, real in functions:
        assert_accepts(path, ours, signature_of(real))
    assert_accepts("ufunc.at", double_array.ufunc.at, signature_of(cupy.real.ufunc.at))


def test_the_double_has_every_name_in_the_engines_source():
    """This also covers the lines that no test reaches."""

    def is_library(node):
        if isinstance(node, ast.Call):
            return getattr(node.func, "id", "") in ("xp", "library_for")
        return getattr(node, "id", "") in ("arrays", "library", "cupy")

    used = set()
    for path in Path(tl.__file__).parent.rglob("*.py"):
        if re.search(r"\b(xp|library_for)\(", source := path.read_text("utf-8")):
            nodes = ast.walk(ast.parse(source))
            used |= {
                node.attr for node in nodes if isinstance(node, ast.Attribute) and is_library(node.value)
            }
    assert len(used) > 30
    assert used - set(dir(list)) - set(dir(dict)) <= set(vars(double.cupy))  # `arrays` also names collections


@pytest.mark.parametrize("name", double_array.UFUNCS)
def test_cupy_picks_the_same_result_dtype(cupy, name):
    """CuPy runs the first loop of a ufunc to which the operands cast safely."""
    ours, real = double_array.UFUNCS[name], getattr(cupy.real, name)
    assert ours.nin == real.nin
    for dtypes in itertools.product(DTYPES, repeat=ours.nin):
        if len(set(dtypes)) > 1 and "f" not in [dtype.kind for dtype in dtypes]:
            continue  # the engine brings integers to one dtype first
        try:
            expected = ours(*(double.ones(1, dtype) for dtype in dtypes)).dtype
        except TypeError:
            continue
        loops = (loop for loop in real.types if "E" not in loop)  # bfloat16's, if ml_dtypes is installed
        loop = next(loop for loop in loops if all(map(np.can_cast, dtypes, loop)))
        assert np.dtype(loop[-1]) == expected, dtypes


def unbacked(cupy, shape):
    """A real CuPy array at a made-up address. Views of it are real; reading it would need a GPU."""
    cuda = cupy.real.cuda
    return cupy.real.ndarray(
        shape, tl.float32, cuda.MemoryPointer(cuda.UnownedMemory(4096, 4096, None, 0), 0)
    )


VIEWS = [
    lambda x: x[1, 2, 3],
    lambda x: x[None, :, 1:, ::2],
    lambda x: x[:, 3:],
    lambda x: x.narrow(2, 1, 2).reshape(6, 2),
    lambda x: x.permute(2, 0, 1).flatten(1),
    lambda x: x[0, 0, 0].reshape(1, 1).squeeze(),
    lambda x: x.view(-1, 2).T.detach(),
    lambda x: x[:, :1].expand(5, 2, 3, 4),
    lambda x: x[0, 0, 0].expand(2),
    lambda x: x.diagonal(1, 1, 2),
]


@pytest.mark.parametrize("view", VIEWS)
def test_the_engines_views_on_real_cupy_arrays(cupy, monkeypatch, view):
    def facts(x):
        y = view(x)
        steps = [stride for size, stride in zip(y.shape, y.array.strides) if size > 1 and y.numel()]
        return y.shape, steps, y.version is x.version, routines.overlap(x.array, y.array)

    monkeypatch.setitem(sys.modules, "cupy", cupy.real)
    monkeypatch.setattr(cupy.real, "asarray", lambda x: x)  # it would ask the driver which GPU is current
    x = wrap(unbacked(cupy, (2, 3, 4)))
    assert x.is_cuda and facts(x) == facts(tl.ones(2, 3, 4))


def test_the_double_refuses_what_cupy_refuses(cupy):
    for library, x in ((cupy.real, unbacked(cupy, (2,))), (double.cupy, double.ones(2, "float32"))):
        assert not isinstance(x, np.ndarray) and not hasattr(x.flags, "writeable")
        assert library.lib.stride_tricks.as_strided(x, (2,), (0,)).base is None and x[0].base is x
        for call in (
            lambda x, library: x.__array__(),
            lambda x, library: range(x[0]),
            lambda x, library: x.sum(where=True),
            lambda x, library: x.max(initial=0),
            lambda x, library: x.reshape(shape=(2,)),
            lambda x, library: library.add(x, x, where=True),
            lambda x, library: library.clip(x, 0),
            lambda x, library: library.clip(x, min=0),
            lambda x, library: library.argsort(x, stable=True),
            lambda x, library: library.lib.stride_tricks.as_strided(x, writeable=False),
        ):
            with pytest.raises(TypeError):
                call(x, library)
        with pytest.raises(NotImplementedError):
            library.multiply.at(x, 0, 1)
        assert not hasattr(library, "errstate")


def test_the_real_cupy_reports_syncs_and_a_missing_driver(cupy, monkeypatch):
    assert callable(cupy.real._core.syncdetect._declare_synchronize)  # `test_syncs` counts with it
    with cupy.modules["cupyx"].errstate(linalg="raise"):
        assert cupy.modules["cupyx"].geterr()["linalg"] == "raise"
    monkeypatch.setitem(sys.modules, "cupy", cupy.real)
    if cupy.real.is_available():
        assert tl.ones(2, device="cuda").sum().item() == 2
    else:
        with pytest.raises(RuntimeError, match="no NVIDIA GPU and driver"):
            tl.ones(2, device="cuda")
