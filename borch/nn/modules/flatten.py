"""Layers that merge or split dimensions."""

from __future__ import annotations

from collections.abc import Sequence

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.nn.modules.module import Module

__all__ = ["Flatten", "Unflatten"]
__getattr__ = module_getattr(__name__)


class Flatten(Module):
    """Merges dimensions into one: by default all but the batch."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: Tensor) -> Tensor:
        return input.flatten(self.start_dim, self.end_dim)

    def extra_repr(self) -> str:
        return f"start_dim={self.start_dim}, end_dim={self.end_dim}"


class Unflatten(Module):
    """Splits one dimension into several."""

    def __init__(self, dim: int, unflattened_size: Sequence[int]) -> None:
        super().__init__()
        expected = "unflattened_size must be"
        if not isinstance(unflattened_size, tuple | list):
            found = type(unflattened_size).__name__
            raise mistake(TypeError, f"{expected} a tuple of ints, but found type {found}")
        for position, size in enumerate(unflattened_size):
            if not isinstance(size, int):
                found = f"element of type {type(size).__name__} at pos {position}"
                raise mistake(TypeError, f"{expected} tuple of ints, but found {found}")
        self.dim, self.unflattened_size = dim, unflattened_size

    def forward(self, input: Tensor) -> Tensor:
        return input.unflatten(self.dim, self.unflattened_size)

    def extra_repr(self) -> str:
        return f"dim={self.dim}, unflattened_size={self.unflattened_size}"
