"""Broadcasting on request, and the grids and combinations that are built on it."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from borch._core import dtypes
from borch._core.errors import mistake, warn
from borch._core.public import function, method
from borch._core.shapes import Ints, Size, broadcast_shape, check_new_shape, unpack_ints
from borch._core.tensor import Tensor, wrap
from borch._ops.axes import spread_tensors
from borch._ops.joining import stack


@function()
def broadcast_to(input: Tensor, size: Sequence[int]) -> Tensor:
    """View stretched to a shape, as `expand` does."""
    return input.expand(size)


@method(name="broadcast_to")
def _broadcast_to_method(input: Tensor, *sizes: Ints, size: Ints | None = None) -> Tensor:
    """View stretched to a shape, as `expand` does."""
    return input.expand(unpack_ints("broadcast_to", "size", sizes, size))


@function()
def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Views of the tensors, all stretched to their common shape."""
    shape = broadcast_shape((), *[each.shape for each in spread_tensors(tensors, listed_ok=False)])
    return tuple([each if each.shape == shape else each.expand(shape) for each in tensors])


@function()
def broadcast_shapes(*shapes: Ints) -> Size:
    """The shape that tensors of these shapes would be stretched to."""
    given = [(shape,) if isinstance(shape, int) else shape for shape in shapes]
    for shape in given:
        if not isinstance(shape, Sequence):
            message = f"Input shapes should be of type ints, a tuple of ints, or a list of ints, got {shape}"
            raise mistake(RuntimeError, message)
    common = [1] * max(map(len, given), default=0)
    for position, shape in enumerate(given):
        for dim in range(-1, -len(shape) - 1, -1):
            size = operator.index(shape[dim])
            if common[dim] == 1:
                if size < 0:
                    raise mistake(
                        ValueError, "Attempting to broadcast a dimension with negative length!"
                    )
                common[dim] = size
            elif size not in (1, common[dim]):
                message = (
                    f"Attempting to broadcast a dimension of length {size} at {dim}! Mismatching argument "
                    f"at index {position} had {shape}; but expected shape should be broadcastable to {common}"
                )
                details = {"left": tuple(common), "right": tuple(shape), "dim": len(common) + dim}
                raise mistake(RuntimeError, message, "broadcast", **details)
    return Size(common)


@function()
def meshgrid(*tensors: Tensor | Sequence[Tensor], indexing: str | None = None) -> Any:
    """Grids of coordinates, one for each vector. With "xy" the first two dimensions are swapped."""
    vectors = spread_tensors(tensors)
    if indexing is None:
        warn(
            "torch.meshgrid: in an upcoming release, it will be required to pass the indexing argument.",
            once=True,
        )
    if not vectors:
        raise mistake(RuntimeError, "meshgrid expects a non-empty TensorList")
    if len(found := dict.fromkeys(each.dtype.name for each in vectors)) > 1:
        message = "meshgrid expects all tensors to have the same dtype"
        raise mistake(RuntimeError, message, "dtype.mismatch", dtypes=tuple(found))
    if indexing not in (None, "ij", "xy"):
        message = f'torch.meshgrid: indexing must be one of "xy" or "ij", but received: {indexing}'
        raise mistake(RuntimeError, message)
    for each in vectors:
        if each.ndim > 1:
            message = f"torch.meshgrid: Expected 0D or 1D tensor in the tensor list but got: a tensor of shape {list(each.shape)}"
            raise mistake(RuntimeError, message)
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = [vectors[axis].numel() for axis in axes]
    return tuple(
        each.view([size if dim == axis else 1 for dim, size in enumerate(shape)]).expand(shape)
        for each, axis in zip(vectors, axes, strict=True)
    )


def _check_vector(input: Tensor) -> None:
    if input.ndim != 1:
        raise mistake(RuntimeError, f"Expect a 1D vector, but got shape {list(input.shape)}")


@function()
def cartesian_prod(*tensors: Tensor) -> Tensor:
    """A row for every way to take one element from each vector."""
    for each in spread_tensors(tensors, listed_ok=False):
        _check_vector(each)
    if len(tensors) == 1:
        return tensors[0]
    return stack([grid.flatten() for grid in meshgrid(tensors, indexing="ij")], 1)


@function(grad_fn="StackBackward0")
def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    """A row for every way to choose `r` elements of a vector."""
    _check_vector(input)
    if r < 0:
        raise mistake(RuntimeError, f"Expect a non-negative number, but got {r}")
    if not r:
        return input.new_empty(0)
    if input.requires_grad:
        dtypes.refuse_half(input.dtype, "Differentiating combinations")
    size = len(input)
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    shape = check_new_shape((math.comb(size + r - 1 if with_replacement else size, r), r), 8)
    flat = itertools.chain.from_iterable(choose(range(size), r))
    return input[wrap(np.fromiter(flat, np.int64, math.prod(shape)).reshape(shape))]


@function()
def unravel_index(indices: Tensor, shape: Any) -> tuple[Tensor, ...]:
    """Convert positions in a flattened tensor of this shape into one index per dimension."""
    if indices.dtype.category != dtypes.INTEGER:
        raise mistake(TypeError, f"expected 'indices' to be integer dtype, but got {indices.dtype}")
    if not isinstance(shape, int | Sequence):
        raise mistake(
            TypeError, f"expected 'shape' to be int or sequence of ints, but got {type(shape)}"
        )
    sizes = (shape,) if isinstance(shape, int) else tuple(shape)
    for size in sizes:
        if not isinstance(size, int):
            raise mistake(
                TypeError, f"expected 'shape' sequence to only contain ints, but got {type(size)}"
            )
    if min(sizes, default=0) < 0:
        raise mistake(ValueError, f"'shape' cannot have negative values, but got {sizes}")
    flat = indices.long()
    parts = [flat // math.prod(sizes[dim + 1 :]) % size for dim, size in enumerate(sizes)]
    return stack(parts, -1).unbind(-1) if parts else ()
