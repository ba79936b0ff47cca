"""Attention with several heads."""

from __future__ import annotations

import math
from typing import Any

import borch
from borch._core import dtypes
from borch._core.errors import mistake, warn
from borch._core.tensor import Tensor
from borch._ops.nn.attention import additive_mask, scaled_dot_product_attention
from borch.nn.functional._dropout import dropout
from borch.nn.functional._linear import linear

__all__ = ["multi_head_attention_forward", "scaled_dot_product_attention"]


def as_scores(dtype: dtypes.DType, **masks: Tensor | None) -> list[Any]:
    """Turn masks in which True blocks attention into scores to add. Masks of floats are kept."""
    given = {name: mask.dtype for name, mask in masks.items() if mask is not None}
    for name, found in given.items():
        if found is not dtypes.bool_ and not found.is_floating_point:
            message = f"only bool and floating types of {name} are supported"
            raise mistake(
                AssertionError, message, "attention.mask_dtype", mask=name, dtype=found.name
            )
    if len(set(given.values())) > 1:
        warn(
            f"Support for mismatched {' and '.join(given)} is deprecated. Use same type for both instead."
        )
    return [
        additive_mask(mask, dtype) if mask is not None and mask.dtype is dtypes.bool_ else mask
        for mask in masks.values()
    ]


def check_heads(embed_dim: int, heads: int, message: str) -> None:
    if embed_dim % heads:
        raise mistake(AssertionError, message, "attention.heads", embed_dim=embed_dim, heads=heads)


def _check_ranks(query: Tensor, key: Tensor, value: Tensor, padding: Any, mask: Any) -> None:
    rank = query.dim()
    if rank not in (2, 3):
        message = (
            f"query should be unbatched 2D or batched 3D tensor but received {rank}-D query tensor"
        )
        raise mistake(AssertionError, message)
    if key.dim() != rank or value.dim() != rank:
        problem = f"`key` and `value` to be {rank}-D but found {key.dim()}-D and {value.dim()}-D tensors respectively"
    elif padding is not None and padding.dim() != rank - 1:
        problem = f"`key_padding_mask` to be `None` or {rank - 1}-D but found {padding.dim()}-D tensor instead"
    elif mask is not None and mask.dim() not in (2, 3):
        problem = f"`attn_mask` to be `None`, 2-D or 3-D but found {mask.dim()}-D tensor instead"
    else:
        return
    kind = "batched" if rank == 3 else "unbatched"
    raise mistake(AssertionError, f"For {kind} ({rank}-D) `query`, expected {problem}")


def _check_sizes(query: Tensor, key: Tensor, value: Tensor, embed_dim: int, packed: bool) -> None:
    if (found := query.size(-1)) != embed_dim:
        message = f"was expecting embedding dimension of {embed_dim}, but got {found}"
        raise mistake(
            AssertionError, message, "attention.features", expected=embed_dim, found=found
        )
    if packed and key.shape != value.shape:
        raise mistake(
            AssertionError, f"key shape {key.shape} does not match value shape {value.shape}"
        )
    if key.shape[:2] != value.shape[:2]:
        message = (
            f"key's sequence and batch dims {key.shape[:2]} do not match value's {value.shape[:2]}"
        )
        raise mistake(AssertionError, message)


def _packed_projections(inputs: list[Tensor], weight: Tensor, bias: Tensor | None) -> list[Tensor]:
    """Project query, key and value, in one product for those that are the same tensor."""
    query, key, value = inputs
    counts = [1, 1, 1] if key is not value else [3] if query is key else [1, 2]
    projected: list[Tensor] = []
    for count in counts:
        rows = slice(len(projected) * query.size(-1), (len(projected) + count) * query.size(-1))
        part = (
            (weight, bias) if count == 3 else (weight[rows], None if bias is None else bias[rows])
        )
        projected += linear(inputs[len(projected)], *part).chunk(count, -1)
    return projected


def _by_head(sequence: Tensor, batch: int, heads: int, width: int) -> Tensor:
    """(length, batch, heads * width) as (batch, heads, length, width)."""
    length = len(sequence)
    if sequence.shape[1:] != (batch, heads * width):
        message = f"shape '{[length, batch * heads, width]}' is invalid for input of size {sequence.numel()}"
        raise mistake(
            RuntimeError, message, "attention.batch", expected=batch, found=sequence.size(1)
        )
    return sequence.view(length, batch, heads, width).permute(1, 2, 0, 3)


def _static_heads(name: str, static: Tensor, batch: int, heads: int, width: int) -> Tensor:
    for dim, size in ((0, batch * heads), (2, width)):
        if static.size(dim) != size:
            message = f"expecting {name}.size({dim}) of {size}, but got {static.size(dim)}"
            raise mistake(AssertionError, message)
    return static.unflatten(0, (batch, heads))


def _merged_masks(mask: Any, padding: Any, shape: tuple[int, int, int, int]) -> Any:
    """Both masks as one that broadcasts to `shape`: (batch, heads, queries, keys)."""
    batch, heads, queries, keys = shape
    if mask is not None:
        expected = (batch * heads, queries, keys)[-mask.dim() :]
        if mask.shape != expected:
            message = f"The shape of the {mask.dim()}D attn_mask is {mask.shape}, but should be {expected}."
            raise mistake(
                RuntimeError, message, "attention.mask", expected=expected, found=tuple(mask.shape)
            )
        mask = mask if mask.dim() == 2 else mask.reshape(shape)
    if padding is None:
        return mask
    for dim, size in enumerate((batch, keys)):
        if padding.size(dim) != size:
            message = (
                f"Expected key_padded_mask.shape[{dim}] to be {size}, but got {padding.size(dim)}"
            )
            raise mistake(
                AssertionError,
                message,
                "attention.padding",
                expected=(batch, keys),
                found=tuple(padding.shape),
            )
    padding = padding[:, None, None]
    return padding if mask is None else mask + padding


def _extended(tensor: Tensor, dim: int, count: int = 1) -> Tensor:
    """`tensor` with zeros appended along `dim`."""
    shape = list(tensor.shape)
    shape[dim] = count
    return borch.cat([tensor, tensor.new_zeros(shape)], dim)


def _attention_weights(query: Tensor, key: Tensor, mask: Any, dropout_p: float) -> Tensor:
    scores = (query * math.sqrt(1 / query.size(-1))) @ key.transpose(-2, -1)
    if mask is not None and mask.dtype is not scores.dtype:
        own = scores.dtype.c_name
        message = f"Input dtypes must be the same, got: input {mask.dtype.c_name}, batch1: {own}, batch2: {own}"
        raise mistake(RuntimeError, message)
    weights = dropout((scores if mask is None else scores + mask).softmax(-1), dropout_p)
    return weights.view(weights.shape)  # the step that PyTorch records last


def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """What `nn.MultiheadAttention` computes, on inputs of shape (length, batch, features)."""
    _check_ranks(query, key, value, key_padding_mask, attn_mask)
    padding, mask = as_scores(query.dtype, key_padding_mask=key_padding_mask, attn_mask=attn_mask)
    inputs, is_batch = [query, key, value], query.dim() == 3
    if not is_batch:
        if (
            mask is not None
            and mask.dim() == 3
            and mask.shape != (wanted := (num_heads, len(query), len(key)))
        ):
            raise mistake(
                AssertionError, f"Expected `attn_mask` shape to be {wanted} but got {mask.shape}"
            )
        inputs = [each.unsqueeze(1) for each in inputs]
        padding = None if padding is None else padding.unsqueeze(0)
    if is_causal and mask is None:
        message = "Need attn_mask if specifying the is_causal hint. You may use the Transformer module method `generate_square_subsequent_mask` to create this mask."
        raise mistake(RuntimeError, message, "attention.causal_hint")
    is_causal = is_causal and padding is None and not need_weights
    _check_sizes(inputs[0], inputs[1], inputs[2], embed_dim_to_check, not use_separate_proj_weight)
    queries, batch, features = inputs[0].shape
    check_heads(features, num_heads, f"embed_dim {features} not divisible by num_heads {num_heads}")

    if use_separate_proj_weight:
        biases = [None] * 3 if in_proj_bias is None else in_proj_bias.chunk(3)
        q, k, v = map(linear, inputs, (q_proj_weight, k_proj_weight, v_proj_weight), biases)
    elif in_proj_weight is None:
        raise mistake(
            AssertionError, "use_separate_proj_weight is False but in_proj_weight is None"
        )
    else:
        q, k, v = _packed_projections(inputs, in_proj_weight, in_proj_bias)

    keys = len(k) if static_k is None else static_k.size(1)
    mask = _merged_masks(None if is_causal else mask, padding, (batch, num_heads, queries, keys))
    if (bias_k is None) != (bias_v is None):
        raise mistake(AssertionError, "bias_k and bias_v must be given together")
    if bias_k is not None and bias_v is not None:
        if static_k is not None or static_v is not None:
            raise mistake(
                AssertionError,
                f"bias cannot be added to static {'value' if static_k is None else 'key'}.",
            )
        k, v = (borch.cat([x, b.expand(1, batch, -1)]) for x, b in ((k, bias_k), (v, bias_v)))
    layout = (batch, num_heads, features // num_heads)
    q = _by_head(q, *layout)
    k = _by_head(k, *layout) if static_k is None else _static_heads("static_k", static_k, *layout)
    v = _by_head(v, *layout) if static_v is None else _static_heads("static_v", static_v, *layout)
    if add_zero_attn:
        k, v = _extended(k, 2), _extended(v, 2)
    if mask is not None and k.size(2) > keys:
        mask = _extended(mask, -1, k.size(2) - keys)

    dropout_p, weights = dropout_p if training else 0.0, None
    if need_weights:
        weights = _attention_weights(q, k, mask, dropout_p)
        mixed = weights @ v
        weights = weights.mean(1) if average_attn_weights else weights
    else:
        mixed = scaled_dot_product_attention(q, k, v, mask, dropout_p, is_causal)
    rows = mixed.permute(2, 0, 1, 3).reshape(queries * batch, features)
    output = linear(rows, out_proj_weight, out_proj_bias).view(queries, batch, len(out_proj_weight))
    if is_batch:
        return output, weights
    return output.squeeze(1), None if weights is None else weights.squeeze(0)
