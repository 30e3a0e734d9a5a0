"""Multi-head attention."""

import math
from collections.abc import Sequence

from ..arrays.devices import DeviceLike
from ..arrays.dtypes import DtypeLike
from ..errors import ArgumentError, ShapeError
from ..tensors.arguments import checked
from ..tensors.creation import zeros, zeros_like
from ..tensors.functions import cat
from ..tensors.generators import stream_of
from ..tensors.tensor import Tensor
from . import functional as F
from . import init
from ._layers import Linear
from ._module import Module, Parameter
from .functional import attention_weights
from .functional.checks import need_mask, need_tensors

Mask = Tensor | None


class _Mismatch(ShapeError, AssertionError):
    """PyTorch asserts some of these shapes, and raises for others."""


def _penalty(name: str, mask: Tensor, dtype: DtypeLike, *shapes: tuple[int, ...]) -> Tensor:
    """A mask as numbers to add to the scores. Here True means "may not look", and becomes −inf."""
    need_mask(name, mask)
    if mask.shape not in shapes:
        raise _Mismatch(f"{name} must have shape {' or '.join(map(str, shapes))}, not {mask.shape}.")
    if mask.dtype.is_floating_point:
        return mask
    return zeros_like(mask, dtype=dtype).masked_fill(mask, -math.inf)


class NonDynamicallyQuantizableLinear(Linear):
    """PyTorch's class for `out_proj`. A program that resets each `type(m) == nn.Linear` passes it by."""


class MultiheadAttention(Module):
    """Several attentions side by side, each in its own slice of the features.

    Inputs are (length, batch, features), or (batch, length, features) with `batch_first`.
    """

    add_zero_attn = False  # for an older pickle

    @checked
    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        super().__init__()
        if min(embed_dim, num_heads) < 1 or embed_dim % num_heads:
            raise _Mismatch(f"embed_dim {embed_dim} must be divisible by num_heads {num_heads}.")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = (embed_dim if size is None else size for size in (kdim, vdim))
        self.dropout, self.batch_first, self.add_zero_attn = dropout, batch_first, add_zero_attn

        def add(name: str, is_used: bool, *shape: int) -> None:
            made = Parameter(zeros(shape, device=device, dtype=dtype)) if is_used else None
            self.register_parameter(name, made)

        stacked = self.kdim == self.vdim == embed_dim  # then one weight serves query, key and value
        add("in_proj_weight", stacked, 3 * embed_dim, embed_dim)
        for name, size in zip("qkv", (embed_dim, self.kdim, self.vdim)):
            add(f"{name}_proj_weight", not stacked, embed_dim, size)
        add("in_proj_bias", bias, 3 * embed_dim)
        add("bias_k", add_bias_kv, 1, 1, embed_dim)
        add("bias_v", add_bias_kv, 1, 1, embed_dim)
        if stream_of(None).in_pytorchs_order:
            self.out_proj: Linear = NonDynamicallyQuantizableLinear(embed_dim, embed_dim, bias, device, dtype)
            self._draw_weights()
        else:
            self._draw_weights()
            self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        if bias:
            init.zeros_(self.out_proj.bias)

    def _draw_weights(self) -> None:
        for weight in self.parameters(recurse=False):
            if weight.ndim > 1:
                (init.xavier_uniform_ if weight.ndim == 2 else init.xavier_normal_)(weight)

    def _check(self, inputs: tuple[Tensor, ...], weights: Sequence[Tensor]) -> None:
        need_tensors("MultiheadAttention", *inputs)
        (query, key, value), widths = inputs, [weight.shape[1] for weight in weights]
        batches = {(x.ndim, x.shape[0 if self.batch_first else 1] if x.ndim == 3 else 1) for x in inputs}
        fits = len(batches) == 1 and query.ndim in (2, 3) and key.shape[:-1] == value.shape[:-1]
        if not fits or [x.shape[-1] for x in inputs] != widths:
            layout = "batch, length" if self.batch_first else "length, batch"
            raise _Mismatch(
                f"With batch_first={self.batch_first}, the query, key and value must be ({layout}, "
                f"features), with {widths} features and the last two of one length, but got "
                f"{[x.shape for x in inputs]}."
            )

    def _heads(self, inputs: tuple[Tensor, ...]) -> list[Tensor]:
        """Project the query, key and value, and lay each out as (batch, heads, length, head_dim)."""
        if self.in_proj_weight is None:
            weights = self.q_proj_weight, self.k_proj_weight, self.v_proj_weight
        else:
            weights = self.in_proj_weight.chunk(3)
        self._check(inputs, weights)
        biases = [None] * 3 if self.in_proj_bias is None else self.in_proj_bias.chunk(3)
        projected = map(F.linear, inputs, weights, biases)
        split = (x.unflatten(-1, (self.num_heads, self.head_dim)) for x in projected)
        return [
            x.transpose(-3, -2) if x.ndim == 3 or self.batch_first else x.permute(1, 2, 0, 3) for x in split
        ]

    def _lengthened(self, x: Tensor, name: str) -> Tensor:
        """Keys or values, with a learned one and one of zeros after them if those were asked for."""
        if (learned := getattr(self, name, None)) is not None:
            x = cat([x, learned.reshape(self.num_heads, 1, -1).expand(*x.shape[:-2], 1, -1)], -2)
        return F.pad(x, (0, 0, 0, 1)) if self.add_zero_attn else x

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Mask = None,
        need_weights: bool = True,
        attn_mask: Mask = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """The output, and the attention weights if they are needed. Masks are True where it may not look."""
        if is_causal and attn_mask is None:
            raise ArgumentError("is_causal only describes attn_mask. Pass one: tl.ones(n, n).triu(1).bool().")
        q, k, v = self._heads((query, key, value))
        batch, pairs, mask = q.shape[:-3], (q.shape[-2], k.shape[-2]), None
        if attn_mask is not None:
            mask = _penalty("attn_mask", attn_mask, q.dtype, pairs, (math.prod(q.shape[:-2]), *pairs))
            mask = mask.reshape(*q.shape[:-2], *pairs) if mask.ndim == 3 else mask
        if key_padding_mask is not None:
            padding = _penalty("key_padding_mask", key_padding_mask, q.dtype, (*batch, pairs[1]))
            padding = padding.reshape(*batch, 1, 1, pairs[1])
            mask = padding if mask is None else mask + padding
        k, v = self._lengthened(k, "bias_k"), self._lengthened(v, "bias_v")
        if mask is not None and k.shape[-2] > pairs[1]:
            mask = F.pad(mask, (0, k.shape[-2] - pairs[1]))
        dropout, weights = self.dropout if self.training else 0.0, None
        if need_weights:
            weights = F.dropout(attention_weights(q, k, mask), dropout)
            mixed, weights = weights @ v, weights.mean(-3) if average_attn_weights else weights
        else:
            mixed = F.scaled_dot_product_attention(q, k, v, mask, dropout)
        return self._merged(mixed), weights

    def _merged(self, heads: Tensor) -> Tensor:
        """Put the heads side by side again, and project them."""
        # PyTorch works length first. That decides the order in which a dropout after this draws its mask.
        if heads.ndim == 3 or (self.batch_first and not stream_of(None).in_pytorchs_order):
            return self.out_proj(heads.transpose(-3, -2).flatten(-2))
        output = self.out_proj(heads.permute(2, 0, 1, 3).flatten(-2))
        return output.transpose(0, 1) if self.batch_first else output
