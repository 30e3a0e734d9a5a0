"""The double is as strict as it claims. `test_wheel` has the refusals that CuPy can show without a GPU."""

import numpy as np
import pytest

from tests.cuda.double import MODULES, cupy
from tests.cuda.double_array import SYNCS


@pytest.mark.parametrize("foreign", [np.ones(2), np.array(1.0), [1.0, 2.0]], ids=["array", "0-d", "list"])
@pytest.mark.parametrize(
    "call",
    [
        lambda x, foreign: x + foreign,
        lambda x, foreign: foreign * x,
        lambda x, foreign: x.__iadd__(foreign),
        lambda x, foreign: x @ foreign,
        lambda x, foreign: cupy.exp(foreign),
        lambda x, foreign: cupy.where(x > 0, x, foreign),
        lambda x, foreign: cupy.concatenate([x, foreign]),
        lambda x, foreign: x[foreign],
    ],
)
def test_host_operands_are_refused(call, foreign):
    with pytest.raises(TypeError):
        call(cupy.ones(2), foreign)


def test_nothing_crosses_unasked():
    x = cupy.ones(2)
    for call in (lambda: np.asarray(x), lambda: np.sum(x), lambda: x.__setitem__(..., np.ones(2))):
        with pytest.raises(TypeError):
            call()


def test_indices_wrap_and_writes_have_no_order():
    x = cupy.arange(3)
    assert x[cupy.asarray([4, -5])].tolist() == [1, 1]
    x[cupy.asarray([0, 3])] = cupy.asarray([7, 8])
    assert x.tolist() == [7, 1, 2]  # NumPy lets the last win
    with pytest.raises(AssertionError, match="overlap"):
        x[1:] = x[:-1]
    with pytest.raises(TypeError):
        cupy.add.at(x.astype("int8"), x, x)


def test_results_differ_from_numpys_as_cupys_do():
    assert type(cupy.ones(2).sum()) is type(cupy.ones(2)[0]) is cupy.ndarray
    assert (cupy.ones((2, 3)).T + 1).flags.c_contiguous
    assert (cupy.full((), 1e-37, "float32") / 100).item() == 0
    assert (cupy.ones(()) // 0.1).item() == 10
    assert MODULES["cupyx.scipy.special"].erf(cupy.ones(1, "float16")).dtype == "float64"
    assert cupy.linalg.inv(cupy.zeros((2, 2))).shape == (2, 2)  # no error


def test_syncs_are_counted_where_they_happen():
    x = cupy.ones(())
    SYNCS.clear()
    for reads in (float, int, bool, cupy.argwhere, cupy.ndarray.item):
        reads(x)
    assert x[x > 0].shape == (1,) and (x + x).sum().shape == ()
    assert SYNCS.count("test_syncs_are_counted_where_they_happen") == len(SYNCS) == 6
