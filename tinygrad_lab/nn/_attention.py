"""Multi-head attention, and the transformer layers that are built on it."""

import math
from collections.abc import Callable
from typing import Any

from ..arrays.devices import DeviceLike
from ..arrays.dtypes import DtypeLike
from ..errors import ArgumentError, ShapeError
from ..tensors.arguments import checked
from ..tensors.creation import empty, zeros_like
from ..tensors.tensor import Tensor
from . import functional as F
from . import init
from ._layers import Dropout, LayerNorm, Linear
from ._module import Module, Parameter
from .functional import attention_weights
from .functional.checks import need_choice, need_mask, need_tensors

Mask = Tensor | None


def _penalty(name: str, mask: Tensor, dtype: DtypeLike, *shapes: tuple[int, ...]) -> Tensor:
    """A mask as numbers to add to the scores. Here True means "may not look", and becomes −inf."""
    need_mask(name, mask)
    if mask.shape not in shapes:
        raise ShapeError(f"{name} must have shape {' or '.join(map(str, shapes))}, not {mask.shape}.")
    if mask.dtype.is_floating_point:
        return mask
    return zeros_like(mask, dtype=dtype).masked_fill(mask, -math.inf)


class MultiheadAttention(Module):
    """Several attentions side by side, each in its own slice of the features.

    Inputs are (length, batch, features), or (batch, length, features) with `batch_first`.
    """

    @checked
    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        batch_first: bool = False,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        super().__init__()
        if num_heads < 1 or embed_dim % num_heads:
            raise ShapeError(f"embed_dim {embed_dim} must be divisible by num_heads {num_heads}.")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.dropout, self.batch_first = dropout, batch_first
        stacked = empty(3 * embed_dim, embed_dim, device=device, dtype=dtype)  # for query, key and value
        self.in_proj_weight = Parameter(init.xavier_uniform_(stacked))
        self.register_parameter("in_proj_bias", Parameter(stacked.new_zeros(3 * embed_dim)) if bias else None)
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        if bias:
            init.zeros_(self.out_proj.bias)

    def _heads(self, inputs: tuple[Tensor, ...]) -> list[Tensor]:
        """Project the query, key and value, and lay each out as (batch, heads, length, head_dim)."""
        need_tensors("MultiheadAttention", *inputs)
        batch_axis = 0 if self.batch_first else 1
        sizes = {(x.ndim, x.shape[-1:], x.shape[batch_axis] if x.ndim == 3 else 1) for x in inputs}
        if len(sizes) > 1 or inputs[0].ndim not in (2, 3) or inputs[1].shape != inputs[2].shape:
            layout = "batch, length" if self.batch_first else "length, batch"
            raise ShapeError(
                f"With batch_first={self.batch_first}, the query, key and value must be ({layout}, "
                f"{self.embed_dim}), the last two of one length, but got {[x.shape for x in inputs]}."
            )
        biases = [None] * 3 if self.in_proj_bias is None else self.in_proj_bias.chunk(3)
        projected = map(F.linear, inputs, self.in_proj_weight.chunk(3), biases)
        split = (x.unflatten(-1, (self.num_heads, self.head_dim)) for x in projected)
        return [
            x.transpose(-3, -2) if x.ndim == 3 or self.batch_first else x.permute(1, 2, 0, 3) for x in split
        ]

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
        dropout, weights = self.dropout if self.training else 0.0, None
        if need_weights:
            weights = F.dropout(attention_weights(q, k, mask), dropout)
            mixed, weights = weights @ v, weights.mean(-3) if average_attn_weights else weights
        else:
            mixed = F.scaled_dot_product_attention(q, k, v, mask, dropout)
        mixed = mixed.permute(2, 0, 1, 3) if batch and not self.batch_first else mixed.transpose(-3, -2)
        return self.out_proj(mixed.flatten(-2)), weights


class _TransformerLayer(Module):
    """Attention blocks, then a small MLP. Each adds to its input, so gradients have a direct road back."""

    _attentions: tuple[str, ...]

    @checked
    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Callable[[Tensor], Tensor] = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        super().__init__()
        shared: dict[str, Any] = {"bias": bias, "device": device, "dtype": dtype}
        for name in self._attentions:
            self.add_module(
                name, MultiheadAttention(d_model, nhead, dropout, batch_first=batch_first, **shared)
            )
        self.linear1 = Linear(d_model, dim_feedforward, **shared)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, **shared)
        for block in range(1, len(self._attentions) + 2):
            self.add_module(f"norm{block}", LayerNorm(d_model, layer_norm_eps, **shared))
            self.add_module(f"dropout{block}", Dropout(dropout))
        if isinstance(activation, str):
            need_choice("activation", activation, "relu", "gelu")
        self.activation = getattr(F, activation) if isinstance(activation, str) else activation
        self.norm_first = norm_first

    def _residual(
        self, x: Tensor, block: Callable[[Tensor], Tensor], norm: Module, dropout: Module
    ) -> Tensor:
        return x + dropout(block(norm(x))) if self.norm_first else norm(x + dropout(block(x)))

    def _mlp(self, x: Tensor) -> Tensor:
        return self.linear2(self.dropout(self.activation(self.linear1(x))))


class TransformerEncoderLayer(_TransformerLayer):
    """Self-attention, then an MLP."""

    _attentions = ("self_attn",)

    def forward(
        self, src: Tensor, src_mask: Mask = None, src_key_padding_mask: Mask = None, is_causal: bool = False
    ) -> Tensor:
        def attend(x: Tensor) -> Tensor:
            return self.self_attn(x, x, x, src_key_padding_mask, False, src_mask, is_causal=is_causal)[0]

        x = self._residual(src, attend, self.norm1, self.dropout1)
        return self._residual(x, self._mlp, self.norm2, self.dropout2)


class TransformerDecoderLayer(_TransformerLayer):
    """Self-attention, then attention to the encoder's output (the memory), then an MLP."""

    _attentions = ("self_attn", "multihead_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        def attend(x: Tensor) -> Tensor:
            return self.self_attn(x, x, x, tgt_key_padding_mask, False, tgt_mask, is_causal=tgt_is_causal)[0]

        def recall(x: Tensor) -> Tensor:
            return self.multihead_attn(
                x, memory, memory, memory_key_padding_mask, False, memory_mask, is_causal=memory_is_causal
            )[0]

        x = self._residual(tgt, attend, self.norm1, self.dropout1)
        x = self._residual(x, recall, self.norm2, self.dropout2)
        return self._residual(x, self._mlp, self.norm3, self.dropout3)
