"""Run one function on this engine and on PyTorch, from one seed, and compare what it gives."""

import numpy as np

import tinygrad_lab as tl

TOLERANCE = {"float16": 2e-3, "float32": 2e-6, "float64": 1e-12}  # log, sin and cos round differently


def assert_same(ours, theirs, exact=False, looser=1):
    if isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs)
        for pair in zip(ours, theirs):
            assert_same(*pair, exact, looser)
    elif hasattr(theirs, "detach"):
        assert ours.requires_grad == theirs.requires_grad
        ours, theirs = ours.detach().numpy(), theirs.detach().numpy()
        limit = 0 if exact else TOLERANCE.get(theirs.dtype.name, 0) * looser
        if limit:
            np.testing.assert_allclose(ours, theirs, rtol=limit, atol=limit, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, strict=True)
    else:
        assert ours == theirs


def same_from_a_seed(torch, program, seed=7, **closeness):
    """The results agree, and both streams stand at the same place afterwards."""
    results = []
    for library in (tl, torch):
        library.manual_seed(seed)
        results.append((program(library), library.randn(3), library.randint(10**6, (3,))))
    assert_same(results[0][0], results[1][0], **closeness)
    assert_same(results[0][1:], results[1][1:])
