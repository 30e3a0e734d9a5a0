"""The transformer: its layers, stacks of them, and an encoder joined to a decoder."""

import copy
import math
from collections.abc import Callable
from typing import Any

from ..arrays.devices import DeviceLike
from ..arrays.dtypes import DtypeLike
from ..core.state import state
from ..errors import ArgumentError, ShapeError
from ..tensors.arguments import checked, whole
from ..tensors.creation import full
from ..tensors.tensor import Tensor
from . import functional as F
from . import init
from ._activations import GELU, ReLU
from ._attention import Mask, MultiheadAttention
from ._containers import ModuleList
from ._dropout import Dropout
from ._layers import Linear
from ._module import Module
from ._norms import LayerNorm
from .functional.checks import need_choice, need_tensors

Activation = str | Callable[[Tensor], Tensor]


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
        activation: Activation = F.relu,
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
        blocks = range(1, len(self._attentions) + 2)
        for block in blocks:
            self.add_module(f"norm{block}", LayerNorm(d_model, layer_norm_eps, **shared))
        for block in blocks:
            self.add_module(f"dropout{block}", Dropout(dropout))
        if isinstance(activation, str):
            need_choice("activation", activation, "relu", "gelu")
        self.activation = getattr(F, activation) if isinstance(activation, str) else activation
        self.norm_first = norm_first

    def _residual(
        self, x: Tensor, block: Callable[[Tensor], Tensor], norm: Module, dropout: Module
    ) -> Tensor:
        return x + dropout(block(norm(x))) if self.norm_first else norm(x + dropout(block(x)))

    @staticmethod
    def _attend(
        attention: Module, x: Tensor, source: Tensor, mask: Mask, padding: Mask, causal: bool
    ) -> Tensor:
        """Each position of x gathers from `source`."""
        masks = {"attn_mask": mask, "key_padding_mask": padding, "is_causal": causal}
        return attention(x, source, source, need_weights=False, **masks)[0]

    def _mlp(self, x: Tensor) -> Tensor:
        return self.linear2(self.dropout(self.activation(self.linear1(x))))


class TransformerEncoderLayer(_TransformerLayer):
    """Self-attention, then an MLP."""

    _attentions = ("self_attn",)

    def forward(
        self, src: Tensor, src_mask: Mask = None, src_key_padding_mask: Mask = None, is_causal: bool = False
    ) -> Tensor:
        def attend(x: Tensor) -> Tensor:
            return self._attend(self.self_attn, x, x, src_mask, src_key_padding_mask, is_causal)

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
            return self._attend(self.self_attn, x, x, tgt_mask, tgt_key_padding_mask, tgt_is_causal)

        def recall(x: Tensor) -> Tensor:
            return self._attend(
                self.multihead_attn, x, memory, memory_mask, memory_key_padding_mask, memory_is_causal
            )

        x = self._residual(tgt, attend, self.norm1, self.dropout1)
        x = self._residual(x, recall, self.norm2, self.dropout2)
        return self._residual(x, self._mlp, self.norm3, self.dropout3)


class _Stack(Module):
    """Copies of one layer, in a row. They all start with that layer's weights."""

    def __init__(self, layer: Module, num_layers: int, norm: Module | None) -> None:
        super().__init__()
        if whole(num_layers, "num_layers") < 0:
            raise ArgumentError(f"num_layers cannot be {num_layers}.")
        self.layers = ModuleList(copy.deepcopy(layer) for _ in range(num_layers))
        self.num_layers, self.norm = num_layers, norm


class TransformerEncoder(_Stack):
    """Encoder layers in a row, and then perhaps a norm."""

    @checked
    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__(encoder_layer, num_layers, norm)
        self.enable_nested_tensor, self.mask_check = enable_nested_tensor, mask_check

    def forward(
        self, src: Tensor, mask: Mask = None, src_key_padding_mask: Mask = None, is_causal: bool | None = None
    ) -> Tensor:
        x = src
        for layer in self.layers:
            x = layer(x, src_mask=mask, src_key_padding_mask=src_key_padding_mask, is_causal=bool(is_causal))
        if src_key_padding_mask is not None and mask is None and self._skips_padding(src):
            padding = src_key_padding_mask != 0
            at_the_end = (padding[:, :-1] <= padding[:, 1:]).all()
            x = x.masked_fill((padding & at_the_end).unsqueeze(-1), 0)
        return x if self.norm is None else self.norm(x)

    def _skips_padding(self, src: Tensor) -> bool:
        """Would PyTorch use its nested tensors? Then it leaves zeros where a sequence's end was padded."""
        layer = next(iter(self.layers), None)
        if not (self.enable_nested_tensor and isinstance(layer, TransformerEncoderLayer) and src.ndim == 3):
            return False
        attention, activation = layer.self_attn, layer.activation
        return (
            not (layer.training or layer.norm_first)
            and not (state.grad_enabled and any(x.requires_grad for x in (src, *layer.parameters())))
            and (
                attention.batch_first and attention.in_proj_bias is not None and attention.num_heads % 2 == 0
            )
            and (activation in (F.relu, F.gelu) or isinstance(activation, ReLU | GELU))
        )


class TransformerDecoder(_Stack):
    """Decoder layers in a row, which all read the same memory, and then perhaps a norm."""

    @checked
    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        for layer in self.layers:
            tgt = layer(
                tgt,
                memory,
                tgt_mask=tgt_mask,
                memory_mask=memory_mask,
                tgt_key_padding_mask=tgt_key_padding_mask,
                memory_key_padding_mask=memory_key_padding_mask,
                tgt_is_causal=bool(tgt_is_causal),
                memory_is_causal=memory_is_causal,
            )
        return tgt if self.norm is None else self.norm(tgt)


class Transformer(Module):
    """An encoder reads the source, and a decoder reads the target together with the encoder's output."""

    @checked
    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = F.relu,
        custom_encoder: Module | None = None,
        custom_decoder: Module | None = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: DeviceLike = None,
        dtype: DtypeLike = None,
    ) -> None:
        super().__init__()

        def build(stack: Any, layer: Any, count: int) -> Module:
            options = dim_feedforward, dropout, activation, layer_norm_eps, batch_first, norm_first
            norm = LayerNorm(d_model, layer_norm_eps, True, bias, device, dtype)
            return stack(layer(d_model, nhead, *options, bias, device, dtype), count, norm)

        if custom_encoder is None:
            custom_encoder = build(TransformerEncoder, TransformerEncoderLayer, num_encoder_layers)
        if custom_decoder is None:
            custom_decoder = build(TransformerDecoder, TransformerDecoderLayer, num_decoder_layers)
        self.encoder, self.decoder = custom_encoder, custom_decoder
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first
        for weight in self.parameters():  # so that the copies in each stack differ
            if weight.ndim > 1:
                init.xavier_uniform_(weight)

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Mask = None,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        src_key_padding_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        self._check(src, tgt)
        memory = self.encoder(
            src, mask=src_mask, src_key_padding_mask=src_key_padding_mask, is_causal=src_is_causal
        )
        return self.decoder(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=tgt_is_causal,
            memory_is_causal=memory_is_causal,
        )

    def _check(self, src: Tensor, tgt: Tensor) -> None:
        need_tensors("Transformer", src, tgt)
        axis, layout = (0, "batch, length") if self.batch_first else (1, "length, batch")
        batches = {x.shape[axis] if x.ndim == 3 else None for x in (src, tgt)}
        if len(batches) > 1 or not src.shape[-1:] == tgt.shape[-1:] == (self.d_model,):
            raise ShapeError(
                f"With batch_first={self.batch_first}, src and tgt must be ({layout}, {self.d_model}) "
                f"with one batch size, but got {src.shape} and {tgt.shape}. Ids need an Embedding first."
            )

    @staticmethod
    def generate_square_subsequent_mask(
        sz: int, device: DeviceLike = None, dtype: DtypeLike = None
    ) -> Tensor:
        """−inf above the diagonal and 0 elsewhere: added to the scores, it hides every later position."""
        return full((sz, sz), -math.inf, device=device, dtype=dtype).triu(1)
