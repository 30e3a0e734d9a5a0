"""Convolution, on inputs of shape (batch, channels, height, width).

Unfold lays each window of an image out as a column. After that a convolution is one matmul: see
`Conv.definition`.
"""

import math
from typing import Any

from ...arrays.devices import Shape
from ...errors import ArgumentError, ShapeError
from ...modes import composite
from ...ops.convolution import Conv
from ...ops.windows import Fold, Unfold
from ...tensors.arguments import checked
from ...tensors.tensor import Tensor
from ._padding import bordered
from .checks import Sizes, need_choice, need_same_dtype, need_shape, need_tensors, per_axis


def need_image(name: str, input: Tensor, n: int) -> None:
    need_tensors(name, input)
    if input.ndim not in (n + 1, n + 2) or 0 in input.shape[-n:]:
        axes = "channels, " + ("length", "height, width", "depth, height, width")[n - 1]
        raise ShapeError(
            f"{name} needs an input of shape (batch, {axes}) or ({axes}), but got {input.shape}. "
            "Add a missing axis with unsqueeze."
        )


def windows_of(n: int, kernel: Sizes, stride: Sizes, dilation: Sizes) -> Unfold:
    return Unfold(
        per_axis("kernel_size", kernel, n), per_axis("stride", stride, n), per_axis("dilation", dilation, n)
    )


def reaches(windows: Unfold) -> list[int]:
    """How far a window's last cell lies from its first, along each axis."""
    return [d * (k - 1) for k, d in zip(windows.kernel, windows.dilation)]


def conv_padding(padding: Sizes | str, kernel: Shape, stride: Sizes, dilation: Sizes) -> tuple[Shape, Shape]:
    """The cells to add before and after each axis. "same" keeps the size, and "valid" adds none."""
    if not isinstance(padding, str):
        return (per_axis("padding", padding, len(kernel), least=0),) * 2
    need_choice("padding", padding, "same", "valid")
    windows = windows_of(len(kernel), kernel, stride, dilation)
    if padding == "same" and max(windows.stride) > 1:
        raise ArgumentError(f"padding='same' keeps the size, so it needs a stride of 1, not {stride}.")
    totals = [reach if padding == "same" else 0 for reach in reaches(windows)]
    return tuple(total // 2 for total in totals), tuple(total - total // 2 for total in totals)


def _check_filters(
    name: str, n: int, input: Tensor, weight: Tensor, bias: Tensor | None, groups: int
) -> None:
    need_image(name, input, n)
    need_same_dtype(name, input, weight, bias)
    if weight.ndim != n + 2 or groups < 1 or len(weight) % groups:
        raise ShapeError(
            f"{name} needs a weight with {n + 2} axes, the first of which divides into groups={groups}, "
            f"but got shape {weight.shape}."
        )
    sides = (len(weight), weight.shape[1] * groups)
    inputs, outputs = sides if "transpose" in name else sides[::-1]
    if input.shape[-n - 1] != inputs:
        raise ShapeError(
            f"{name} with a weight of shape {weight.shape} and groups={groups} needs {inputs} input "
            f"channels, but shape {input.shape} has {input.shape[-n - 1]}. Channels come before the "
            "spatial axes: permute the input if they are last, or change in_channels."
        )
    need_shape(name, (outputs,), input, bias=bias)


def _convolve(
    n: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Any,
    dilation: Sizes,
    groups: int,
) -> Tensor:
    _check_filters(f"conv{n}d", n, x, weight, bias, groups)
    kernel = weight.shape[2:]
    border = conv_padding(padding, kernel, stride, dilation)
    op = Conv(windows_of(n, kernel, stride, dilation), *border, groups, bias is not None)
    filters = (weight,) if bias is None else (weight, bias)
    return op(x, *filters) if x.ndim == n + 2 else op(x.unsqueeze(0), *filters).squeeze(0)


@checked
@composite
def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Slide filters along a sequence. The weight is (out_channels, in_channels / groups, length).

    Backward: each result's gradient returns to its window, times the filter, and to the filter, times
    the window. Overlapping windows add.
    """
    return _convolve(1, input, weight, bias, stride, padding, dilation, groups)


@checked
@composite
def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Slide filters over an image. The weight is (out_channels, in_channels / groups, height, width).

    Backward: each result's gradient returns to its window, times the filter, and to the filter, times
    the window. Overlapping windows add.
    """
    return _convolve(2, input, weight, bias, stride, padding, dilation, groups)


@checked
@composite
def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Slide filters over a volume. The weight is (out_channels, in_channels / groups, depth, height, width).

    Backward: each result's gradient returns to its window, times the filter, and to the filter, times
    the window. Overlapping windows add.
    """
    return _convolve(3, input, weight, bias, stride, padding, dilation, groups)


def _stamp(
    n: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    output_padding: Sizes,
    groups: int,
    dilation: Sizes,
) -> Tensor:
    name = f"conv_transpose{n}d"
    _check_filters(name, n, input, weight, bias, groups)
    windows = windows_of(n, weight.shape[2:], stride, dilation)
    crop, extra = per_axis("padding", padding, n, 0), per_axis("output_padding", output_padding, n, 0)
    if any(e >= max(s, d) for e, s, d in zip(extra, windows.stride, windows.dilation)):
        raise ArgumentError(f"output_padding {output_padding} must be less than the stride or the dilation.")
    batch, positions, share = input.shape[: -n - 1], input.shape[-n:], len(weight) // groups
    size = tuple((p - 1) * s + reach + 1 for p, s, reach in zip(positions, windows.stride, reaches(windows)))
    if any(full + e <= 2 * c for full, e, c in zip(size, extra, crop)):
        raise ShapeError(f"padding {padding} crops away all of {name}'s result, of size {size}.")
    filters = weight.reshape(groups, share, math.prod(weight.shape[1:]))
    columns = filters.mT @ input.reshape(*batch, groups, share, math.prod(positions))
    image = Fold(windows, size)(
        columns.reshape(*batch, weight.shape[1] * groups, *windows.kernel, *positions)
    )
    output = bordered(image, tuple(-c for c in crop), [e - c for e, c in zip(extra, crop)])
    return output if bias is None else output + bias.reshape(len(bias), *[1] * n)


@checked
@composite
def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """The adjoint of conv1d: its steps in reverse, with Fold for Unfold and a crop for the padding.

    Backward: each cell collects the gradients of the window it painted, times the filter.
    """
    return _stamp(1, input, weight, bias, stride, padding, output_padding, groups, dilation)


@checked
@composite
def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """The adjoint of conv2d: its steps in reverse, with Fold for Unfold and a crop for the padding.

    Backward: each cell collects the gradients of the window it painted, times the filter.
    """
    return _stamp(2, input, weight, bias, stride, padding, output_padding, groups, dilation)


@checked
@composite
def conv_transpose3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """The adjoint of conv3d: its steps in reverse, with Fold for Unfold and a crop for the padding.

    Backward: each cell collects the gradients of the window it painted, times the filter.
    """
    return _stamp(3, input, weight, bias, stride, padding, output_padding, groups, dilation)


@checked
@composite
def unfold(
    input: Tensor, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
) -> Tensor:
    """Each window as a column: the result is (batch, channels · kernel cells, positions)."""
    need_image("unfold", input, 2)
    border = per_axis("padding", padding, 2, least=0)
    return (
        windows_of(2, kernel_size, stride, dilation)(bordered(input, border, border))
        .flatten(-2)
        .flatten(-4, -2)
    )


@checked
@composite
def fold(
    input: Tensor,
    output_size: Sizes,
    kernel_size: Sizes,
    dilation: Sizes = 1,
    padding: Sizes = 0,
    stride: Sizes = 1,
) -> Tensor:
    """Add columns back into an image: the adjoint of unfold. Where windows overlap, they sum."""
    need_tensors("fold", input)
    windows, border = windows_of(2, kernel_size, stride, dilation), per_axis("padding", padding, 2, least=0)
    size = tuple(n + 2 * b for n, b in zip(per_axis("output_size", output_size, 2), border))
    layout = windows.infer_shape(size)
    cells, count = math.prod(layout[:2]), math.prod(layout[2:])
    if input.ndim not in (2, 3) or input.shape[-2] % cells or input.shape[-1] != count:
        raise ShapeError(f"This fold needs shape (batch, channels · {cells}, {count}), not {input.shape}.")
    image = Fold(windows, size)(input.reshape(*input.shape[:-2], input.shape[-2] // cells, *layout))
    crop = tuple(-b for b in border)
    return bordered(image, crop, crop)
