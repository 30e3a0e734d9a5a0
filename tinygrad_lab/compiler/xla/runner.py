"""Compile a program's module with XLA, and carry arrays in and out of it. This file alone needs jaxlib."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays.devices import Array, library_for, to_device, xp
from ...kernels.memory import keep_freed_memory
from ..program import NotCapturedError, Program, Var
from . import hlo
from .bundles import Bundles
from .module import Module, given_to, module_of, needed
from .rounding import with_rounded_products
from .symbol import Symbol

_OPTIONS = {
    "xla_allow_excess_precision": False,  # a cast to float16 and back must round
    "xla_cpu_enable_fast_min_max": False,  # a maximum must pass NaN on
    # What is `settled` must stay so. And algebra is not exact in floats: a / b / b is not a / (b · b).
    "xla_disable_hlo_passes": "cse_barrier_expander,algsimp",
    # Sums alone go to YNNPACK. Its products and convolutions use one core, where Eigen's use all.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE",
}
# XLA copies a chain of cheap ops into the kernel of each result that needs it. For a thousand ops on single
# numbers that takes minutes. So a long chain of tiny values is not fused, and is one kernel if it can be.
_DEEP, _TINY = 80, 16  # instructions, and cells
_UNFUSED = {"xla_disable_hlo_passes": "algsimp,fusion", "xla_backend_optimization_level": 0}
_ONE_KERNEL = _UNFUSED | {
    "xla_disable_hlo_passes": "algsimp,fusion,fusion-wrapper",
    "xla_cpu_experimental_ynn_fusion_type": "",
}
_OWN_KERNELS = ("convolution", "scatter", "sort", "custom_call")


@functools.cache
def _libraries() -> tuple[Any, Any]:
    try:
        import jax.extend.backend
        from jaxlib import xla_client
    except ImportError as error:
        raise ImportError(
            "backend='xla' needs jax and jaxlib. Install this package's `xla` extra, or use backend='numpy'."
        ) from error
    return jax, xla_client


@functools.cache
def _device(wants_gpu: bool) -> Any:
    """On the CPU the client is our own, since jax's hands each call to another thread."""
    jax, xla = _libraries()
    if not wants_gpu:
        return xla.make_cpu_client(asynchronous=False).devices()[0]
    return jax.extend.backend.backends().get("cuda", _device(False).client).devices()[0]


def _compiled(module: Module, device: Any) -> Any:
    text, options, made = module.text, _libraries()[1].CompileOptions(), needed(module.outputs)
    settings: dict[str, Any] = {}
    if device.platform == "cpu" and _is_a_chain(made):
        is_plain = not any(f"stablehlo.{name}" in text for name in _OWN_KERNELS)
        text, settings = (_as_one_kernel(module, text), _ONE_KERNEL) if is_plain else (text, _UNFUSED)
    else:
        text = with_rounded_products(text)
    if "@lapack" in text:
        from jaxlib import lapack

        lapack.prepare_lapack_call("getrf_ffi", np.float64)  # this loads all of its routines
    options.env_option_overrides = list((_OPTIONS | settings).items())
    try:
        return device.client.compile_and_load(text, [device], options)
    except _libraries()[0].errors.JaxRuntimeError as error:
        raise NotCapturedError(f"XLA refused its module: {str(error).splitlines()[0]}") from error


def _is_a_chain(made: Sequence[Symbol]) -> bool:
    """Is it deep, with nearly all of its values tiny and the rest, such as the bundles, small?"""
    depth: dict[Symbol, int] = {}
    for x in made:
        depth[x] = 1 + max((depth[operand] for operand in x.operands), default=0)
    sizes = [x.size for x in made]
    is_tiny = sum(size <= _TINY for size in sizes) > 0.9 * len(sizes) and sum(sizes) < 4 * _TINY * len(sizes)
    return is_tiny and max(depth.values()) > _DEEP


def _as_one_kernel(module: Module, text: str) -> str:
    """The same module, with a new main function that only calls the old one."""
    inputs = [Symbol(x.shape, x.dtype) for x in module.inputs]
    marks = 'mhlo.frontend_attributes = {xla_cpu_small_call = "true", inlineable = "false"}'
    outputs = hlo.emit_many(f"func.call @body({hlo.slots(inputs)}) {{{marks}}}", inputs, module.outputs)
    body, main = text.replace("@main", "private @body"), Module(inputs, outputs).text
    return body.removesuffix("}\n") + main.partition("\n")[2]


class Xla:
    """`run(*arrays)` returns the outputs, each in memory of its own, and does the writes."""

    def __init__(self, program: Program) -> None:
        self._jax, self._xla = _libraries()
        given = given_to(program)
        self._in = Bundles([Symbol(var.shape, var.dtype) for var in given], _on_cuda(given))
        buffers = [Symbol(x.shape, x.dtype) for x in self._in.joined()]
        module = module_of(program, self._in.split(buffers))
        self._out = Bundles(module.outputs, _on_cuda(program.results))
        numbers = {var: k for k, var in enumerate(given)}
        self._before = [(e.op, [numbers[var] for var in e.inputs]) for e in module.before]
        self._after, self._written = module.after, [numbers[var] for var in program.writes]
        self._results, self._count = program.results, len(program.outputs)
        self._has_cuda = any(var.device == "cuda" for var in (*given, *self._results))
        needs_cpu = any("@lapack" in x.text for x in needed(module.outputs))
        self._device = _device(self._has_cuda and not needs_cpu)
        self._sharding = self._jax.sharding.SingleDeviceSharding(self._device)
        self._types = [self._jax.core.ShapedArray(x.shape, x.dtype) for x in buffers]
        self.executable = _compiled(Module(buffers, self._out.joined()), self._device)
        if any(var.nbytes > 200_000 for equation in program.equations for var in equation.outputs):
            keep_freed_memory()

    def run(self, *arrays: Array) -> tuple[Array, ...]:
        given = list(arrays)
        for op, numbers in self._before:
            if numbers:
                op.test(*[given[k] for k in numbers])
            else:
                given.append(op.forward())
        buffers = [
            self._enter(
                np.concatenate([given[k] for k in group], None) if group[1:] else given[group[0]], kind
            )
            for group, kind in zip(self._in.groups, self._types)
        ]
        outs = self.executable.execute_sharded(buffers).disassemble_into_single_device_arrays()
        results = (
            self._from_any_device(outs)
            if self._has_cuda
            else self._out.split([np.asarray(x) for (x,) in outs])
        )
        for test, outputs in self._after:
            test(*[results[k] for k in outputs])
        for k, new in zip(self._written, results[self._count :]):
            arrays[k][...] = new
        return tuple([x.copy() for x in results[: self._count]])  # XLA's memory is not ours to write to

    def _enter(self, array: Array, kind: Any) -> Any:
        if self._has_cuda and self._device.platform != "cpu" and xp(array) is not np:
            with self._jax.enable_x64(True):  # for this thread and this block alone
                return self._jax.dlpack.from_dlpack(array.copy())
        array = to_device(array, "cpu") if self._has_cuda else array
        return self._xla.batched_device_put(kind, self._sharding, [array], [self._device], enable_x64=True)

    def _from_any_device(self, outs: Sequence[Any]) -> list[Array]:
        cupy, on_cuda, arrays = library_for("cuda"), _on_cuda(self._results), []
        for group, (x,) in zip(self._out.groups, outs):
            if group[0] in on_cuda and self._device.platform != "cpu":
                arrays.append(cupy.from_dlpack(x.block_until_ready()).copy())
                cupy.cuda.get_current_stream().synchronize()  # before XLA takes that memory back
            else:
                arrays.append(to_device(np.asarray(x), "cuda" if group[0] in on_cuda else "cpu"))
        return self._out.split(arrays)


def _on_cuda(values: Sequence[Var]) -> set[int]:
    return {k for k, var in enumerate(values) if var.device == "cuda"}
