"""The import contract on underscored names finds what it should."""

import pytest

pytest.importorskip("importlinter", reason="needs import-linter: install the `dev` extra")

from tests.contracts import offences

HERE, THERE = ("tinygrad_lab", "nn", "a.py"), ("tinygrad_lab", "tensors", "b.py")


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ("from ..tensors.b import _secret", 1),
        ("from tinygrad_lab.viz._view import View", 1),
        ("def f(x): return x._secret", 1),
        ("from ._own import thing", 0),
        ("from .._paths import data_dir", 0),
        ("class A:\n    _mine = 1\nA()._mine", 0),
    ],
)
def test_underscores(source, count):
    assert len(list(offences({HERE: source, THERE: "_secret = 1"}))) == count
