"""The role of an image."""

from __future__ import annotations

from borch._core.tensor import Tensor
from borch.vision.tv_tensors._tv_tensor import TVTensor


class Image(TVTensor):
    """An image of shape (..., channels, height, width)."""

    @staticmethod
    def _shaped(tensor: Tensor) -> Tensor:
        if tensor.ndim < 2:
            raise ValueError(f"Tensor must be 2D or higher, got {tensor.ndim}D tensor.")
        return tensor.unsqueeze(0) if tensor.ndim == 2 else tensor

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, )"
