"""`tensor[index]`, for reading and for writing.

Integers, slices and None are applied first, each as a view. Tensors and lists then index that
view together. This order is why `x[0, :, [0, 1]]` differs from numpy.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from borch._core import dtypes
from borch._core.dtypes import Array, Number
from borch._core.errors import mistake, type_name, warn
from borch._core.mutation import update
from borch._core.overrides import dispatch, overriders
from borch._core.parameter import PLAIN_TYPES
from borch._core.primitive import primitive
from borch._core.public import export_methods, note_call, op, special_method
from borch._core.shapes import Shape, expands_to
from borch._core.tensor import Tensor, legacy_type_name, wrap
from borch._kernels.indices import add_at
from borch._ops.construction import array_from
from borch._ops.reshaping import unsqueezed
from borch._ops.slicing import alias, selected, sliced

_LONGEST_TUPLE_LIKE_LIST = 31


def _key(indices: Sequence[Array | None]) -> tuple[Any, ...]:
    return tuple([slice(None) if index is None else index for index in indices])


def _out_of_bounds(index: int, dim: int, size: int) -> IndexError:
    message = f"index {index} is out of bounds for dimension {dim} with size {size}"
    return mistake(IndexError, message, "index.range", index=index, dim=dim, size=size)


def _indexed_shape(shape: Shape, indices: Sequence[Array | None]) -> Shape:
    """Check index arrays against a tensor's shape, and return the shape of what they pick."""
    dim, shapes, dims, bounded = 0, [], [], []
    for index in indices:
        if index is not None and index.dtype == bool:
            for axis, size in enumerate(index.shape):
                if size != shape[dim + axis]:
                    message = (
                        f"The shape of the mask {list(index.shape)} at index {axis} does not match "
                        f"the shape of the indexed tensor {list(shape)} at index {dim + axis}"
                    )
                    raise mistake(
                        IndexError,
                        message,
                        "index.mask_shape",
                        mask=index.shape,
                        shape=shape,
                        dim=dim,
                    )
            shapes += [(int(np.count_nonzero(index)),)] * index.ndim
            dims += range(dim, dim + index.ndim)
            dim += index.ndim - 1
        elif index is not None:
            bounded.append((len(dims), index, shape[dim]))
            shapes.append(index.shape)
            dims.append(dim)
        dim += 1
    try:
        picked = shapes[0] if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    except ValueError:
        listed = ", ".join(str(list(each)) for each in shapes)
        message = (
            f"shape mismatch: indexing tensors could not be broadcast together with shapes {listed}"
        )
        raise mistake(IndexError, message, "index.broadcast", shapes=tuple(shapes)) from None
    for position, index, size in bounded if 0 not in picked else ():
        if size == 0:
            raise mistake(IndexError, "index is out of bounds for dimension with size 0")
        if index.max() >= size or index.min() < -size:
            raise _out_of_bounds(
                int(index[(index >= size) | (index < -size)].flat[0]), position, size
            )
    rest = [size for axis, size in enumerate(shape) if axis not in dims]
    start = dims[0] if dims and dims[-1] - dims[0] == len(dims) - 1 else 0
    return (*rest[:start], *picked, *rest[start:])


def _index_derivative(grad: Tensor, input_shape: Shape, indices: Sequence[Tensor | None]) -> Any:
    return _index_put.in_place(grad.new_zeros(input_shape), grad, True, *indices)


@primitive("IndexBackward0", input=_index_derivative)
def _index(input: Array, *indices: Array | None) -> Any:
    try:
        return input[_key(indices)]
    except IndexError as error:
        failure = error
    _indexed_shape(input.shape, indices)
    raise failure


def _overwritten_derivative(
    grad: Tensor, accumulate: bool, indices: Sequence[Tensor | None]
) -> Any:
    return grad if accumulate else _index_put(grad, grad.new_zeros(()), False, *indices)


@update(
    "IndexPutBackward0",
    repeats_ok=True,
    input=_overwritten_derivative,
    values=lambda grad, indices: _index(grad, *indices),
)
def _index_put(input: Array, values: Array, accumulate: bool, *indices: Array | None) -> None:
    shape = _indexed_shape(input.shape, indices)
    if not expands_to(values.shape, shape):
        message = (
            f"shape mismatch: value tensor of shape {list(values.shape)} cannot be broadcast to "
            f"indexing result of shape {list(shape)}"
        )
        raise mistake(RuntimeError, message, "index.value_shape", value=values.shape, target=shape)
    if 0 in shape:
        return
    if accumulate:
        add_at(input, _key(indices), values)
    else:
        input[_key(indices)] = values


def _index_tensor(index: Tensor) -> Tensor:
    if index.dtype is dtypes.uint8:
        warn(
            "indexing with dtype torch.uint8 is now deprecated, please use a dtype torch.bool instead."
        )
        return index != 0
    if index.dtype not in (dtypes.int64, dtypes.bool_, dtypes.int32):
        message = "tensors used as indices must be long, int, byte or bool tensors"
        raise mistake(IndexError, message, "index.dtype", dtype=index.dtype.name)
    return index


def _is_tuple_like(index: Any) -> bool:
    """Whether PyTorch reads a list as one index per dimension, as numpy once did."""
    if not isinstance(index, list) or len(index) > _LONGEST_TUPLE_LIKE_LIST:
        return False
    nested = Tensor | Sequence | np.ndarray | slice | type(None) | type(...)
    if not any(isinstance(item, nested) for item in index):
        return False
    warn(
        "Using a non-tuple sequence for multidimensional indexing is deprecated and will be "
        "changed in pytorch 2.9; use x[tuple(seq)] instead of x[seq]."
    )
    return True


def _normalised(item: Any) -> Any:
    """Reduce one item of an index to an int, bool, slice, None, Ellipsis or index tensor."""
    if item is None or item is ... or type(item) in (int, slice, bool):
        return item
    if isinstance(item, int | np.integer):
        return int(item)
    if isinstance(item, Sequence | np.ndarray) or hasattr(item, "to_numpy"):
        array = array_from(
            item, dtypes.int64 if getattr(item, "dtype", np.dtype(bool)).char in "HILQ" else None
        )
        item = wrap(
            array if array.dtype in (bool, np.uint8) else array.astype(np.int64, copy=False)
        )
    if not isinstance(item, Tensor):
        message = (
            "only integers, slices (`:`), ellipsis (`...`), None and long or byte Variables "
            f"are valid indices (got {type_name(item)})"
        )
        raise mistake(IndexError, message, "index.type", found=type_name(item))
    if item.ndim == 0 and item.dtype.category <= dtypes.INTEGER:
        return bool(item) if item.dtype in (dtypes.bool_, dtypes.uint8) else item.item()
    return _index_tensor(item)


def _dims_used(item: Any) -> int:
    if isinstance(item, Tensor):
        return item.ndim if item.dtype is dtypes.bool_ else 1
    return type(item) is int or type(item) is slice


def _checked_slice(item: slice, size: int) -> slice:
    start, stop, step = item.indices(size)
    if step < 0:
        raise mistake(ValueError, "step must be greater than zero", "index.step")
    return slice(start, stop, step)


def _apply_basic(tensor: Tensor, index: Any, *, reading: bool) -> tuple[Any, list[Tensor | None]]:
    """Return the view made by the basic items, and the index tensors that remain for it."""
    alone = type(index) is not tuple and not isinstance(index, tuple) and not _is_tuple_like(index)
    items = [_normalised(item) for item in ((index,) if alone else index)]
    used, ndim = sum(map(_dims_used, items)), tensor._array.ndim
    if used > ndim:
        message = f"too many indices for tensor of dimension {ndim}"
        if alone and reading and type(items[0]) is int:
            message = (
                "invalid index of a 0-dim tensor. Use `tensor.item()` in Python or "
                "`tensor.item<T>()` in C++ to convert a 0-dim tensor to a number"
            )
        elif alone and reading and type(items[0]) is slice:
            message = "slice() cannot be applied to a 0-dim tensor."
        raise mistake(IndexError, message, "index.count", count=used, ndim=ndim)
    indices: list[Tensor | None] = []
    dim = covered = 0
    for position, item in enumerate(items):
        if type(item) is int:
            size = tensor.size(dim)
            if not -size <= item < size:
                raise _out_of_bounds(item, position, size)
            tensor = selected(tensor, dim, item)
        elif type(item) is slice:
            size = tensor.size(dim)
            part = _checked_slice(item, size)
            if (alone and reading) or part != slice(0, size, 1):
                tensor = sliced(tensor, dim, part)
            dim += 1
        elif item is ...:
            dim += ndim - used
        elif item is None:
            tensor, dim = unsqueezed(tensor, dim), dim + 1
        else:
            if type(item) is bool:
                tensor, item = unsqueezed(tensor, dim), wrap(np.zeros(int(item), np.int64))
            indices += [*[None] * (dim - covered), item]
            dim = covered = dim + _dims_used(item)
    return tensor, indices


def _handlers(self: Tensor, index: Any, *others: Any) -> list[Any]:
    return [] if type(self) in PLAIN_TYPES else overriders((self, index, *others))


@special_method
def __getitem__(self: Tensor, index: Any) -> Any:
    if type(index) is int and type(self) in PLAIN_TYPES:
        shape = self._array.shape
        if shape and -shape[0] <= index < shape[0]:
            return selected(self, 0, index)
    if handlers := _handlers(self, index):
        return dispatch(Tensor.__getitem__, handlers, (self, index), {})
    try:
        view, indices = _apply_basic(self, index, reading=True)
        if indices:
            return _index(view, *indices)
        return alias(self) if view is self else view
    except Exception as error:
        note_call(error, "__getitem__", (("input", self), ("index", index)))
        raise


def _without_leading_ones(value: Tensor) -> Any:
    shape = value._array.shape
    start = next((dim for dim, size in enumerate(shape) if size != 1), len(shape))
    return value.view(shape[start:]) if start else value


def _assign(tensor: Tensor, index: Any, value: Tensor | Number) -> None:
    if not isinstance(value, Tensor | int | float | complex | np.integer):
        message = f"can't assign a {type_name(value)} to a {legacy_type_name(tensor)}"
        raise mistake(TypeError, message, "index.value_type", found=type_name(value))
    view, indices = _apply_basic(tensor, index, reading=False)
    if not isinstance(value, Tensor):
        number = operator.index(value) if isinstance(value, np.integer) else value
        value = wrap(dtypes.checked_number(number, tensor.dtype))
    if indices:
        index_put_(view, indices, _without_leading_ones(value))
    elif value.shape == view.shape:
        view.copy_(value)
    elif value.ndim == 0:
        view.fill_(value)
    else:
        view.copy_(_without_leading_ones(value).expand_as(view))


@special_method
def __setitem__(self: Tensor, index: Any, value: Any) -> None:
    if handlers := _handlers(self, index, value):
        dispatch(Tensor.__setitem__, handlers, (self, index, value), {})
        return
    try:
        _assign(self, index, value)
    except Exception as error:
        note_call(error, "__setitem__", (("input", self), ("index", index), ("value", value)))
        raise


@special_method
def __delitem__(self: Tensor, index: Any) -> None:
    raise mistake(TypeError, "Tensor does not support deleting items")


def _put_arguments(
    input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool
) -> list[Any]:
    if not isinstance(indices, tuple | list):
        raise mistake(
            TypeError,
            f"index_put(): argument 'indices' must be tuple of Tensors, not {type_name(indices)}",
        )
    checked = [None if index is None else _index_tensor(index) for index in indices]
    if sum(1 if index is None else _dims_used(index) for index in checked) > input.ndim:
        raise mistake(
            IndexError,
            f"too many indices for tensor of dimension {input.ndim} (got {len(indices)})",
        )
    if values.dtype is not input.dtype:
        by_one_mask = [index.dtype for index in checked if index is not None] == [dtypes.bool_]
        if accumulate or not by_one_mask or values.numel() != 1:
            message = (
                "Index put requires the source and destination dtypes match, got "
                f"{input.dtype.title} for the destination and {values.dtype.title} for the source."
            )
            raise mistake(
                RuntimeError,
                message,
                "dtype.mismatch",
                dtypes=(input.dtype.name, values.dtype.name),
            )
        values = values.to(input.dtype)
    return [values, accumulate, *checked]


def index_put_(
    input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False
) -> Tensor:
    return _index_put.in_place(input, *_put_arguments(input, indices, values, accumulate))


@op(in_place=index_put_)
def index_put(
    input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False
) -> Any:
    """A copy in which `[indices]` is set to `values`, or has them added if `accumulate`."""
    return _index_put(input, *_put_arguments(input, indices, values, accumulate))


export_methods("index_put_")
