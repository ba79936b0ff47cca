"""The layers that a Transformer stacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.nn import functional as F
from borch.nn.functional._attention import as_scores
from borch.nn.modules._attention import MultiheadAttention, is_inference
from borch.nn.modules._naming import copy_init_into
from borch.nn.modules.activation import GELU, ReLU
from borch.nn.modules.dropout import Dropout
from borch.nn.modules.linear import Linear
from borch.nn.modules.module import Module
from borch.nn.modules.normalization import LayerNorm

Block = Callable[[Tensor], Tensor]


def _get_activation_fn(activation: str | Block) -> Block:
    if not isinstance(activation, str):
        return activation
    if activation not in ("relu", "gelu"):
        raise mistake(RuntimeError, f"activation should be relu/gelu, not {activation}")
    return getattr(F, activation)


class _Layer(Module):
    """Blocks of attention and then a feed-forward block, each with a residual path and a norm."""

    _attentions: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Block = F.relu,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        shared = {"bias": bias, "device": device, "dtype": dtype}
        for name in self._attentions:
            self.add_module(
                name, MultiheadAttention(d_model, nhead, dropout, batch_first=batch_first, **shared)
            )
        self.linear1 = Linear(d_model, dim_feedforward, **shared)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, **shared)
        blocks = range(1, len(self._attentions) + 2)
        for number in blocks:
            self.add_module(f"norm{number}", LayerNorm(d_model, layer_norm_eps, **shared))
        for number in blocks:
            self.add_module(f"dropout{number}", Dropout(dropout))
        self.norm_first, self.activation = norm_first, _get_activation_fn(activation)
        self._note_activation()

    def _note_activation(self) -> None:
        """A step of construction that only the encoder's layer needs."""

    def _run_blocks(self, x: Tensor, *blocks: Block) -> Tensor:
        for number, block in enumerate(blocks, 1):
            norm = getattr(self, f"norm{number}")
            x = x + block(norm(x)) if self.norm_first else norm(x + block(x))
        return x

    def _sa_block(
        self, x: Tensor, attn_mask: Any, key_padding_mask: Any, is_causal: bool = False
    ) -> Tensor:
        return self.dropout1(
            _attended(self.self_attn, x, x, attn_mask, key_padding_mask, is_causal)
        )

    def _ff_block(self, x: Tensor) -> Tensor:
        hidden = self.dropout(self.activation(self.linear1(x)))
        return getattr(self, f"dropout{len(self._attentions) + 1}")(self.linear2(hidden))


def _attended(
    layer: Module, x: Tensor, source: Tensor, mask: Any, padding: Any, is_causal: bool
) -> Tensor:
    masks = {"attn_mask": mask, "key_padding_mask": padding}
    return layer(x, source, source, **masks, need_weights=False, is_causal=is_causal)[0]


class TransformerEncoderLayer(_Layer):
    """Self-attention and a feed-forward network. `norm_first` normalises before each, not after."""

    _attentions = ("self_attn",)

    def _note_activation(self) -> None:
        kinds = ((F.relu, ReLU), (F.gelu, GELU))
        found = [self.activation is f or isinstance(self.activation, c) for f, c in kinds]
        self.activation_relu_or_gelu = found.index(True) + 1 if any(found) else 0

    def _suits_inference_kernel(self, src: Tensor) -> bool:
        return (
            self.self_attn._suits_inference_kernel(src)
            and bool(self.activation_relu_or_gelu)
            and self.norm1.eps == self.norm2.eps
            and not any(each._forward_hooks or each._forward_pre_hooks for each in self.modules())
        )

    def _infer(self, src: Tensor, mask: Any, padding: Any) -> Tensor:
        """PyTorch's kernel for inference has no dropout, and any mask value but 0 blocks."""
        mask, padding = (None if each is None else each != 0 for each in (mask, padding))
        activation = F.relu if self.activation_relu_or_gelu == 1 else F.gelu
        return self._run_blocks(
            src,
            lambda x: self.self_attn._infer(x, attn_mask=mask, key_padding_mask=padding)[0],
            lambda x: self.linear2(activation(self.linear1(x))),
        )

    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        """The masks are those of `MultiheadAttention`: True blocks attention."""
        padding, mask = as_scores(
            src.dtype, src_key_padding_mask=src_key_padding_mask, src_mask=src_mask
        )
        is_standard = isinstance(self.self_attn, MultiheadAttention)
        if is_inference(self, [src]) and is_standard and self._suits_inference_kernel(src):
            return self._infer(src, mask, padding)
        return self._run_blocks(
            src, lambda x: self._sa_block(x, mask, padding, is_causal=is_causal), self._ff_block
        )


class TransformerDecoderLayer(_Layer):
    """Self-attention, attention to the encoder's `memory`, and a feed-forward network."""

    _attentions = ("self_attn", "multihead_attn")

    def _mha_block(
        self, x: Tensor, mem: Tensor, attn_mask: Any, key_padding_mask: Any, is_causal: bool = False
    ) -> Tensor:
        return self.dropout2(
            _attended(self.multihead_attn, x, mem, attn_mask, key_padding_mask, is_causal)
        )

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        """The masks are those of `MultiheadAttention`: True blocks attention."""
        return self._run_blocks(
            tgt,
            lambda x: self._sa_block(x, tgt_mask, tgt_key_padding_mask, tgt_is_causal),
            lambda x: self._mha_block(
                x, memory, memory_mask, memory_key_padding_mask, memory_is_causal
            ),
            self._ff_block,
        )


copy_init_into(TransformerEncoderLayer, TransformerDecoderLayer)
# Where PyTorch's pickles look for them.
TransformerEncoderLayer.__module__ = "borch.nn.modules.transformer"
TransformerDecoderLayer.__module__ = "borch.nn.modules.transformer"
