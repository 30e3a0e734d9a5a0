"""The parts of `as_torch` that can be undone, so that tests can hold them beside the real PyTorch."""

import pytest

import tinygrad_lab as tl
from tinygrad_lab.interop._stream import PyTorchStream


@pytest.fixture
def pytorchs_stream(monkeypatch):
    monkeypatch.setattr(tl.Generator, "stream_class", PyTorchStream)
    monkeypatch.setattr(tl.default_generator, "stream", PyTorchStream(0))
