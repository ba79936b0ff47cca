"""Moving pixels: resizing, sampling on a grid and shuffling."""

from __future__ import annotations

from typing import Any

from borch._core.errors import mistake, warn
from borch._core.public import namespaced
from borch._core.tensor import Tensor
from borch._ops.nn import grid_sampling
from borch._ops.nn.shuffling import channel_shuffle, pixel_shuffle, pixel_unshuffle
from borch.nn.functional._interpolation import (
    interpolate,
    upsample,
    upsample_bilinear,
    upsample_nearest,
)

__all__ = [
    "GRID_SAMPLE_INTERPOLATION_MODES", "GRID_SAMPLE_PADDING_MODES", "affine_grid",
    "channel_shuffle", "grid_sample", "interpolate", "native_channel_shuffle", "pixel_shuffle",
    "pixel_unshuffle", "upsample", "upsample_bilinear", "upsample_nearest",
]  # fmt: skip

GRID_SAMPLE_INTERPOLATION_MODES = {
    "bilinear": grid_sampling.BILINEAR,
    "nearest": grid_sampling.NEAREST,
    "bicubic": grid_sampling.BICUBIC,
}
GRID_SAMPLE_PADDING_MODES = {
    "zeros": grid_sampling.ZEROS,
    "border": grid_sampling.BORDER,
    "reflection": grid_sampling.REFLECTION,
}

native_channel_shuffle = channel_shuffle


def _alignment(align_corners: bool | None) -> bool:
    if align_corners is None:
        warn(
            "Default grid_sample and affine_grid behavior has changed to align_corners=False since "
            "1.3.0. Please specify align_corners=True if the old behavior is desired. "
            "See the documentation of grid_sample for details."
        )
    return bool(align_corners)


@namespaced()
def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Any:
    """Read `input` at the (x, y) or (x, y, z) in the last dimension of `grid`, from -1 to 1."""
    numbers = GRID_SAMPLE_INTERPOLATION_MODES.get(mode), GRID_SAMPLE_PADDING_MODES.get(padding_mode)
    if None in numbers:
        problem = (
            f"padding_mode to be 'zeros', 'border', or 'reflection', but got: '{padding_mode}'"
        )
        if numbers[0] is None:
            problem = f"mode to be 'bilinear', 'nearest' or 'bicubic', but got: '{mode}'"
        raise mistake(ValueError, f"nn.functional.grid_sample(): expected {problem}")
    return grid_sampling.grid_sampler(input, grid, *numbers, _alignment(align_corners))


@namespaced()
def affine_grid(theta: Tensor, size: Any, align_corners: bool | None = None) -> Any:
    """The grid for `grid_sample` that maps each pixel of a result of `size` through `theta`."""
    aligned, rank = _alignment(align_corners), len(size) - 2
    if not theta.dtype.is_floating_point:
        raise mistake(
            ValueError, f"Expected theta to have floating point type, but got {theta.dtype}"
        )
    if rank not in (2, 3):
        message = (
            "affine_grid only supports 4D and 5D sizes, for 2D and 3D affine transforms, "
            f"respectively. Got size {size}."
        )
        raise mistake(NotImplementedError, message)
    if theta.shape[1:] != (rank, rank + 1):
        message = (
            f"Expected a batch of {rank}D affine matrices of shape Nx{rank}x{rank + 1} "
            f"for size {size}. Got {theta.shape}."
        )
        raise mistake(ValueError, message, "grid.theta", theta=theta._array.shape, size=tuple(size))
    if aligned and min(size[2:]) == 1:
        warn(
            "Since version 1.3.0, affine_grid behavior has changed for unit-size grids when "
            "align_corners=True. This is not an intended use case of affine_grid. "
            "See the documentation of affine_grid for details."
        )
    if min(size) < 1:
        raise mistake(ValueError, f"Expected non-zero, positive output size. Got {size}")
    return grid_sampling.affine_grid_generator(theta, size, aligned)
