"""The Vision Transformer (Dosovitskiy et al., 2020)."""

from __future__ import annotations

import functools
import math
from typing import Any

import borch
from borch import nn
from borch._core.absent import module_getattr
from borch._core.errors import mistake, unsupported
from borch._core.tensor import Tensor
from borch.vision.models._api import declare
from borch.vision.ops.misc import MLP, Maker

__all__ = ["VisionTransformer"]
__getattr__ = module_getattr(__name__)

_layer_norm = functools.partial(nn.LayerNorm, eps=1e-6)
_OLD_NAMES = {"linear_1": "0", "linear_2": "3"}


class MLPBlock(MLP):
    """The two linear layers that act on each token."""

    _version = 2

    def __init__(self, in_dim: int, mlp_dim: int, dropout: float) -> None:
        super().__init__(in_dim, [mlp_dim, in_dim], activation_layer=nn.GELU, dropout=dropout)
        for layer in (self[0], self[3]):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.normal_(layer.bias, std=1e-6)

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any) -> None:
        # The published files name the two layers instead of numbering them.
        for old, new in _OLD_NAMES.items():
            for key in [key for key in state_dict if key.startswith(f"{prefix}{old}.")]:
                state_dict[key.replace(prefix + old, prefix + new)] = state_dict.pop(key)
        super()._load_from_state_dict(state_dict, prefix, *args)


class EncoderBlock(nn.Module):
    """Self-attention and then an MLP, each after a norm and added to its input."""

    def __init__(
        self,
        num_heads: int,
        hidden_dim: int,
        mlp_dim: int,
        dropout: float,
        attention_dropout: float,
        norm_layer: Maker = _layer_norm,
    ) -> None:
        super().__init__()
        self.num_heads, self.ln_1 = num_heads, norm_layer(hidden_dim)
        self.self_attention = nn.MultiheadAttention(
            hidden_dim, num_heads, attention_dropout, batch_first=True
        )
        self.dropout, self.ln_2 = nn.Dropout(dropout), norm_layer(hidden_dim)
        self.mlp = MLPBlock(hidden_dim, mlp_dim, dropout)

    def forward(self, input: Tensor) -> Tensor:
        normed = self.ln_1(input)
        attended = self.self_attention(normed, normed, normed, need_weights=False)[0]
        tokens = self.dropout(attended) + input
        return tokens + self.mlp(self.ln_2(tokens))


class Encoder(nn.Module):
    """Learnt positions, a stack of blocks, and a last norm."""

    def __init__(
        self,
        seq_length: int,
        num_layers: int,
        num_heads: int,
        hidden_dim: int,
        mlp_dim: int,
        dropout: float,
        attention_dropout: float,
        norm_layer: Maker = _layer_norm,
    ) -> None:
        super().__init__()
        self.pos_embedding = nn.Parameter(borch.normal(0, 0.02, (1, seq_length, hidden_dim)))
        self.dropout, self.layers = nn.Dropout(dropout), nn.Sequential()
        for index in range(num_layers):
            block = EncoderBlock(
                num_heads, hidden_dim, mlp_dim, dropout, attention_dropout, norm_layer
            )
            self.layers.add_module(f"encoder_layer_{index}", block)
        self.ln = norm_layer(hidden_dim)

    def forward(self, input: Tensor) -> Tensor:
        return self.ln(self.layers(self.dropout(input + self.pos_embedding)))


class VisionTransformer(nn.Module):
    """Cuts a square image into patches, encodes them, and classifies from one extra token."""

    def __init__(
        self,
        image_size: int,
        patch_size: int,
        num_layers: int,
        num_heads: int,
        hidden_dim: int,
        mlp_dim: int,
        dropout: float = 0.0,
        attention_dropout: float = 0.0,
        num_classes: int = 1000,
        representation_size: int | None = None,
        norm_layer: Maker = _layer_norm,
        conv_stem_configs: None = None,
    ) -> None:
        super().__init__()
        if conv_stem_configs is not None:
            raise unsupported("conv_stem_configs", instead="Assign your own stem to conv_proj.")
        if image_size % patch_size:
            raise mistake(AssertionError, "Input shape indivisible by patch size!")
        self.image_size, self.patch_size, self.num_classes = image_size, patch_size, num_classes
        self.hidden_dim, self.mlp_dim, self.representation_size = (
            hidden_dim,
            mlp_dim,
            representation_size,
        )
        self.dropout, self.attention_dropout, self.norm_layer = (
            dropout,
            attention_dropout,
            norm_layer,
        )
        self.seq_length = (image_size // patch_size) ** 2 + 1
        self.conv_proj = nn.Conv2d(3, hidden_dim, patch_size, patch_size)
        self.class_token = nn.Parameter(borch.zeros(1, 1, hidden_dim))
        self.encoder = Encoder(
            self.seq_length,
            num_layers,
            num_heads,
            hidden_dim,
            mlp_dim,
            dropout,
            attention_dropout,
            norm_layer,
        )
        self.heads, redrawn = nn.Sequential(), [self.conv_proj]
        if representation_size is not None:
            self.heads.pre_logits, self.heads.act = (
                nn.Linear(hidden_dim, representation_size),
                nn.Tanh(),
            )
            redrawn.append(self.heads.pre_logits)
        self.heads.head = nn.Linear(representation_size or hidden_dim, num_classes)
        for layer in redrawn:
            nn.init.trunc_normal_(layer.weight, std=math.sqrt(1 / layer.weight[0].numel()))
        for zeroed in (*(layer.bias for layer in redrawn), *self.heads.head.parameters()):
            nn.init.zeros_(zeroed)

    def _process_input(self, x: Tensor) -> Tensor:
        """The patches as tokens. Feature extractors call it by this name."""
        _, _, height, width = x.shape
        for side, found in (("height", height), ("width", width)):
            if found != self.image_size:
                raise mistake(
                    AssertionError,
                    f"Wrong image {side}! Expected {self.image_size} but got {found}!",
                )
        return self.conv_proj(x).flatten(2).transpose(1, 2)

    def forward(self, x: Tensor) -> Tensor:
        tokens = borch.cat([self.class_token.expand(len(x), -1, -1), self._process_input(x)], 1)
        return self.heads(self.encoder(tokens)[:, 0])


def _make(*shape: int, image_size: int = 224, **options: Any) -> VisionTransformer:
    return VisionTransformer(image_size, *shape, **options)  # type: ignore[arg-type]


for _name, _shape in {
    "vit_b_16": (16, 12, 12, 768, 3072),
    "vit_b_32": (32, 12, 12, 768, 3072),
    "vit_l_16": (16, 24, 16, 1024, 4096),
    "vit_l_32": (32, 24, 16, 1024, 4096),
    "vit_h_14": (14, 32, 16, 1280, 5120),
}.items():
    declare(
        globals(),
        _name,
        functools.partial(_make, *_shape),
        implied=lambda weights: {"image_size": weights.meta["min_size"][0]},
    )
