"""One-hot rows. Large ones are stored as their labels, and multiply by picking rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from borch._core import dtypes
from borch._core.deferral import Recipe, defer
from borch._core.dtypes import TO_NUMPY, Array, DType
from borch._core.errors import mistake
from borch._core.levels import is_transformed
from borch._core.primitive import CONSTANT, Primitive, PrimitiveNode, primitive
from borch._core.public import namespaced
from borch._core.state import deferred, mode
from borch._core.tensor import Tensor, node_of, wrap
from borch._ops._selections import one_hot_rows, rows_product, rows_transposed_product
from borch._ops.reshaping import reshaped, reshaped_result, transposed

# Below either size, the dense product is as fast and its memory does not matter.
_FEWEST_CLASSES, _FEWEST_ELEMENTS = 128, 2**17


def _checked_classes(labels: Array, classes: int) -> int:
    if not labels.size:
        if classes <= 0:
            raise mistake(RuntimeError, "Can not infer total number of classes from empty tensor.")
        return classes
    lowest, highest = int(labels.min()), int(labels.max())
    classes = highest + 1 if classes == -1 else classes
    if lowest < 0 or highest >= classes:
        rule, label = (
            ("non-negative", lowest) if lowest < 0 else ("smaller than num_classes", highest)
        )
        message = f"Class values must be {rule}."
        raise mistake(RuntimeError, message, "one_hot.range", index=label, size=classes)
    return classes


@primitive()
def _one_hot(labels: Array, classes: int) -> Array:
    return one_hot_rows(labels, _checked_classes(labels, classes), np.dtype(np.int64))


class Selection(Recipe):
    """One-hot rows, as their labels. Nobody else holds `labels`, and nothing writes to them."""

    def __init__(self, labels: Array, classes: int, dtype: DType) -> None:
        super().__init__((*labels.shape, classes), TO_NUMPY[dtype])
        self.labels, self.classes = labels, classes

    def build(self) -> Array:
        try:
            return one_hot_rows(self.labels, self.classes, self.dtype)
        except (MemoryError, ValueError):  # the second is for sizes beyond the address space
            size = self.size * self.dtype.itemsize
            message = (
                f"DefaultCPUAllocator: can't allocate memory: you tried to allocate {size} bytes."
            )
            raise mistake(RuntimeError, message, "memory", shape=self.shape, size=size) from None

    def converted(self, dtype: DType) -> Tensor:
        return defer(Selection(self.labels, self.classes, dtype))


@namespaced()
def one_hot(input: Tensor, num_classes: int = -1) -> Any:
    """Turn each class index into a row of zeros with a single 1. The result is int64."""
    if input.dtype is not dtypes.int64:
        message = "one_hot is only applicable to index tensor of type LongTensor."
        raise mistake(RuntimeError, message, "one_hot.dtype", dtype=input.dtype.name)
    if input.ndim and not is_transformed([input]):
        classes = _checked_classes(input._array, num_classes)
        if classes >= _FEWEST_CLASSES and classes * input.numel() >= _FEWEST_ELEMENTS:
            return defer(Selection(input._array.copy(), classes, dtypes.int64))
    return _one_hot(input, num_classes)


def selection_of(tensor: Tensor) -> Selection | None:
    """The labels behind a tensor that is still compact, and needs no gradient."""
    recipe = deferred.get(id(tensor))
    return recipe if isinstance(recipe, Selection) and tensor._edge is None else None


def _picked_rows(bias: Array | None, rows: None, table: Array, labels: Array) -> Array:
    """`rows` stands where the one-hot operand does in PyTorch's `next_functions`."""
    picked = rows_product(labels, table)
    return picked if bias is None else picked + bias


@primitive(
    "MmBackward0",
    widen=True,
    upstream=lambda grad, labels: _mm(None, None, grad, labels),
    labels=CONSTANT,
)
def _summed_rows(upstream: Array, labels: Array, classes: int) -> Array:
    return rows_transposed_product(labels, upstream, classes)


_RULES: dict[str, Any] = {
    "rows": lambda grad: None,
    "table": lambda grad, labels, table_shape: _summed_rows(grad, labels, table_shape[0]),
    "labels": CONSTANT,
}
_mm = Primitive(_picked_rows, "MmBackward0", widen=True, **_RULES)
_mv = Primitive(_picked_rows, "MvBackward0", widen=True, **_RULES)
_addmm = Primitive(_picked_rows, "AddmmBackward0", widen=True, bias=lambda grad: grad, **_RULES)


def compact_product(input: Tensor, table: Tensor, bias: Tensor | None = None) -> Tensor | None:
    """`input @ table + bias` if `input` is a compact one-hot that fits, and otherwise None."""
    selection, dtype = selection_of(input), table.dtype
    if selection is None or table.ndim not in (1, 2) or len(table) != selection.classes:
        return None
    if dtype is not input.dtype or dtype is dtypes.bool_ or dtype.is_complex:
        return None
    if bias is not None and (bias.dtype is not dtype or bias.shape != table.shape[1:]):
        return None
    saves_input = mode.recording and table.requires_grad
    if saves_input and selection.inference:
        return None
    step = _addmm if bias is not None else _mm if table.ndim == 2 else _mv
    result: Tensor = step(bias, None, table, wrap(selection.labels.reshape(-1)))
    if saves_input and isinstance(node := node_of(result), PrimitiveNode):
        node._watched.append((input, 0, None))  # a later write to it is an error, as when dense
    if selection.ndim == 2:
        return result
    shape = selection.labels.shape + table._array.shape[1:]
    return reshaped_result(result, shape) if bias is None else reshaped(result, shape)


def compact_linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor | None:
    """`compact_product` for a layer's weight."""
    if selection_of(input) is None or weight.ndim != 2:
        return None
    return compact_product(input, transposed(weight), bias)
