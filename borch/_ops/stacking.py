"""numpy's ways to join and split tensors: by rows, by columns and by depth."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from borch._core import dtypes
from borch._core.errors import mistake
from borch._core.public import function, op
from borch._core.shapes import Ints, wrap_dim
from borch._core.signatures import NoOverload
from borch._core.tensor import Tensor
from borch._ops.axes import at_least
from borch._ops.joining import cat
from borch._ops.slicing import sliced


def _padded(name: str, tensors: Sequence[Tensor], ndim: int) -> list[Tensor]:
    if not tensors:
        raise mistake(RuntimeError, f"{name} expects a non-empty TensorList", "join.empty")
    return [at_least(each, ndim) for each in tensors]


@function(out="cast")
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join side by side: vectors end to end, and others along their second dimension."""
    tensors = _padded("hstack", tensors, 1)
    return cat(tensors, int(tensors[0].ndim > 1))


@function(out="cast", aliases=["row_stack"])
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join top to bottom. A vector counts as one row."""
    return cat(_padded("vstack", tensors, 2), 0)


@function(out="cast")
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join along the third dimension, which is added where it is missing."""
    return cat(_padded("dstack", tensors, 3), 2)


@function(out="cast")
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Join side by side. A vector counts as one column."""
    tensors = _padded("column_stack", tensors, 0)
    return cat([each.reshape(each.numel(), 1) if each.ndim < 2 else each for each in tensors], 1)


def _only(*choices: Tensor | Ints | None) -> Ints:
    """The one way in which the cuts were given, as a count or as positions."""
    given = [each for each in choices if each is not None]
    if len(given) != 1:
        raise NoOverload
    cuts = given[0]
    if not isinstance(cuts, Tensor):
        return cuts
    if cuts.dtype is not dtypes.int64:
        problem = f"have dtype of long, but got {cuts.dtype.title}"
    elif cuts.ndim > 1:
        problem = f"be a zero-dimensional or one-dimensional tensor, but got a tensor with {cuts.ndim} dims"
    else:
        return cuts.tolist()
    raise mistake(RuntimeError, f"tensor_split expected tensor_indices_or_sections to {problem}")


@op(overloaded=True)
def tensor_split(
    input: Tensor,
    tensor_indices_or_sections: Tensor | Ints | None = None,
    dim: int = 0,
    *,
    sections: int | None = None,
    indices: Sequence[int] | None = None,
) -> tuple[Tensor, ...]:
    """Views of a number of nearly equal pieces, or of the pieces between given indices."""
    if not input.ndim:
        message = (
            "tensor_split expected at least a 1-dimensional tensor, but got a tensor with 0 dims"
        )
        raise mistake(RuntimeError, message)
    cuts, dim = _only(tensor_indices_or_sections, sections, indices), wrap_dim(dim, input.ndim)
    if isinstance(cuts, int):
        if cuts <= 0:
            raise mistake(RuntimeError, f"number of sections must be larger than 0, got {cuts}")
        least, longer = divmod(input.size(dim), cuts)
        cuts = [piece * least + min(piece, longer) for piece in range(1, cuts)]
    ends = itertools.pairwise([0, *cuts, None])
    return tuple([sliced(input, dim, slice(start, end)) for start, end in ends])


def _declare_split(name: str, axis: int, least_ndim: int, doc: str) -> None:
    def split(
        input: Tensor, sections: Ints | None = None, *, indices: Sequence[int] | None = None
    ) -> tuple[Tensor, ...]:
        cuts, dim = _only(sections, indices), min(axis, input.ndim - 1)
        if input.ndim < least_ndim:
            problem = f"requires a tensor with at least {least_ndim} dimension, but got a tensor with {input.ndim} dimensions!"
        elif isinstance(cuts, int) and (not cuts or input.size(dim) % cuts):
            problem = (
                f"attempted to split along dimension {dim}, but the size of the dimension "
                f"{input.size(dim)} is not divisible by the split_size {cuts}!"
            )
        else:
            return tensor_split(input, cuts, dim)
        raise mistake(RuntimeError, f"torch.{name} {problem}")

    split.__doc__ = doc
    op(name=name, overloaded=True)(split)


_declare_split("hsplit", 1, 1, "Split into groups of columns: equal ones, or at given indices.")
_declare_split("vsplit", 0, 2, "Split into groups of rows: equal ones, or at given indices.")
_declare_split("dsplit", 2, 3, "Split along the third dimension: equally, or at given indices.")
