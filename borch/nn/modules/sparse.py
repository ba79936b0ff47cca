"""Tables of learned vectors."""

from __future__ import annotations

from typing import Any, Self

import borch
from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.nn import functional as F
from borch.nn import init
from borch.nn.functional._embedding import wrap_padding_idx
from borch.nn.modules.module import Module
from borch.nn.parameter import Parameter

__all__ = ["Embedding", "EmbeddingBag"]
__getattr__ = module_getattr(__name__)


def _table_shape(embeddings: Tensor) -> tuple[int, int]:
    if embeddings.dim() != 2:
        raise mistake(AssertionError, "Embeddings parameter is expected to be 2-dimensional")
    return embeddings.size(0), embeddings.size(1)


class _Table(Module):
    def _set_table(
        self, shape: tuple[int, int], padding_idx: int | None, weight: Tensor | None, **where: Any
    ) -> None:
        self.num_embeddings, self.embedding_dim = shape
        self.padding_idx = wrap_padding_idx(padding_idx, shape[0])
        if weight is not None and weight.shape != shape:
            message = "Shape of weight does not match num_embeddings and embedding_dim"
            raise mistake(AssertionError, message)
        values = borch.empty(shape, **where) if weight is None else weight
        self.weight = Parameter(values, requires_grad=False)
        if weight is None:
            self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw standard normal vectors, and zero the one for padding."""
        init.normal_(self.weight)
        if self.padding_idx is not None:
            self.weight.detach()[self.padding_idx] = 0

    def _described(self, **defaults: Any) -> str:
        """The table's size, and the settings that differ from `defaults`."""
        changed = [
            f"{k}={getattr(self, k)!r}" for k, v in defaults.items() if getattr(self, k) != v
        ]
        return ", ".join([f"{self.num_embeddings}, {self.embedding_dim}", *changed])


class Embedding(_Table):
    """Looks up one of `num_embeddings` learned vectors for each index: (...) to (..., embedding_dim)."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        shape = (num_embeddings, embedding_dim)
        self._set_table(shape, padding_idx, _weight, device=device, dtype=dtype)
        self.weight.requires_grad = not _freeze

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        """An Embedding of the given rows, which are not trained unless `freeze` is False."""
        settings = (padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse)
        rows, width = _table_shape(embeddings)
        return cls(rows, width, *settings, _weight=embeddings, _freeze=freeze)

    def forward(self, input: Tensor) -> Tensor:
        settings = (self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse)
        return F.embedding(input, self.weight, self.padding_idx, *settings)

    def extra_repr(self) -> str:
        return self._described(
            padding_idx=None, max_norm=None, norm_type=2, scale_grad_by_freq=False, sparse=False
        )


class EmbeddingBag(_Table):
    """The "sum", "mean" or "max" of the vectors in each bag of indices."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        self.mode, self.include_last_offset = mode, include_last_offset
        shape = (num_embeddings, embedding_dim)
        self._set_table(shape, padding_idx, _weight, device=device, dtype=dtype)
        self.weight.requires_grad = True

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> Self:
        """An EmbeddingBag of the given rows, which are not trained unless `freeze` is False."""
        settings = (max_norm, norm_type, scale_grad_by_freq, mode, sparse)
        rows, width = _table_shape(embeddings)
        bag = cls(rows, width, *settings, embeddings, include_last_offset, padding_idx)
        return bag.requires_grad_(not freeze)

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        """Each row of a 2-D `input` is a bag. A 1-D one is cut into bags at `offsets`."""
        settings = (self.max_norm, self.norm_type, self.scale_grad_by_freq, self.mode, self.sparse)
        cuts = (self.include_last_offset, self.padding_idx)
        return F.embedding_bag(input, self.weight, offsets, *settings, per_sample_weights, *cuts)

    def extra_repr(self) -> str:
        return self._described(
            max_norm=None, norm_type=2, scale_grad_by_freq=False, mode=None, padding_idx=None
        )
