"""What programs ask about their hardware before they start, with a GPU and without."""

import importlib
import sys

import pytest

import tinygrad_lab as tl
from tests import devices


def test_with_no_gpu_the_answers_are_pytorchs(torch, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    questions = """accelerator.is_available() accelerator.current_accelerator(check_available=True)
        backends.mps.is_available() mps.is_available() xpu.is_available() xpu.device_count()
        backends.cudnn.benchmark backends.cudnn.deterministic backends.cuda.matmul.allow_tf32
        get_default_device().type get_float32_matmul_precision() are_deterministic_algorithms_enabled()
        cuda.empty_cache() ones(1).is_cpu ones(1).get_device()"""
    for question in questions.split():
        assert eval(f"tl.{question}") == eval(f"torch.{question}"), question
    assert tl.cuda.device_count() == tl.accelerator.device_count() == tl.cuda.memory_allocated() == 0
    for call in (tl.cuda.get_device_name, tl.cuda.current_device, lambda: tl.set_default_device("cuda")):
        with pytest.raises(RuntimeError, match="CuPy"):
            call()
    assert importlib.import_module("tinygrad_lab.backends.cudnn") is tl.backends.cudnn


def test_with_a_gpu(gpu):
    assert tl.accelerator.current_accelerator().type == devices.current and tl.cuda.device_count() == 1
    assert tl.cuda.get_device_name(0) == tl.cuda.get_device_name("cuda") != ""
    assert tl.cuda.get_device_capability() > (3, 0) and tl.cuda.current_device() == 0
    before = tl.cuda.memory_allocated()
    made = [tl.cuda.FloatTensor(100_000), tl.ones(1).cuda(0, non_blocking=True), tl.ones(1).to(0)]
    assert tl.cuda.memory_reserved() >= tl.cuda.memory_allocated() >= before + 300_000
    assert [x.type() for x in made] == ["torch.cuda.FloatTensor"] * 3
    with pytest.raises(RuntimeError, match="CUDA_VISIBLE_DEVICES"):
        tl.cuda.set_device(1)


def test_the_default_device(gpu):
    tl.set_default_device("cuda")
    try:
        model, on_cpu = tl.nn.Linear(2, 1), tl.ones(3, device="cpu")
        made = [tl.tensor([1]), tl.randn(4, 2), tl.arange(2), tl.eye(2), tl.Tensor(2), model.weight]
        assert all(x.is_cuda for x in made) and on_cpu[[0, 1]].is_cpu and tl.zeros_like(on_cpu).is_cpu
        before, optimizer = model.bias.item(), tl.optim.Adam(model.parameters(), lr=0.5)
        model(made[1]).sum().backward()
        optimizer.step()
        assert model.bias.item() == pytest.approx(before - 0.5, abs=1e-5)
    finally:
        tl.set_default_device(None)
    assert tl.ones(1).is_cpu


def test_the_number_of_threads():
    before = tl.get_num_threads()
    try:
        for count in (2, 1):
            tl.set_num_threads(count)
            assert tl.get_num_threads() == count
    finally:
        tl.set_num_threads(before)
