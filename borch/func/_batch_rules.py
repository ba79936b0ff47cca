"""How a primitive runs on a whole batch: by its family, by a rule of its own, or in a loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from borch._core import dtypes
from borch._core.dtypes import Array
from borch._core.errors import mistake
from borch._core.primitive import Primitive
from borch._core.strides import extent, restrided
from borch._core.tensor import Tensor
from borch._core.views import view_primitive
from borch._core.windows import Geometry, Window, scatter_window
from borch._ops.joining import stack


class Batch(NamedTuple):
    """The arguments of one call. Those flagged have the batch as their first dimension."""

    size: int
    values: list[Any]
    flags: list[bool]
    examples: Sequence[Any]  # the arguments as the caller sees them

    def full(self, position: int) -> Any:
        """An argument with the batch dimension, even if it had none."""
        value = self.values[position]
        if self.flags[position] or not isinstance(value, Tensor):
            return value
        return value.expand(self.size, *value.shape)

    def aligned(self, position: int, ndim: int) -> Any:
        """An argument that broadcasts against a batch of `ndim`-dimensional examples."""
        value = self.values[position]
        if not self.flags[position] or value.ndim > ndim:
            return value
        return value.view(self.size, *[1] * (ndim + 1 - value.ndim), *value.shape[1:])


Rule = Callable[[Any, Batch], Any]
RULES: dict[str, Rule] = {}  # by the primitive's name


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def run_batched(primitive: Primitive, batch: Batch) -> Any:
    """The primitive's results, with the batch first. A rule declines by returning None."""
    chosen = (
        _FAMILIES.get(primitive.family)
        if primitive.family == "elementwise"
        else RULES.get(primitive.name)
    )
    result = chosen and chosen(primitive, batch)
    return _FAMILIES.get(primitive.family, _loop)(primitive, batch) if result is None else result


def _loop(primitive: Primitive, batch: Batch) -> Any:
    if not batch.size:
        raise mistake(
            RuntimeError,
            f"Batching rule not implemented for {primitive.name}, and there is no example to loop over.",
        )
    columns = [
        value.unbind() if flag else [value] * batch.size
        for value, flag in zip(batch.values, batch.flags, strict=True)
    ]
    results = [primitive(*args) for args in zip(*columns, strict=True)]
    if not isinstance(results[0], tuple):
        return _stacked(primitive, results)
    return tuple(
        [
            None if parts[0] is None else _stacked(primitive, parts)
            for parts in zip(*results, strict=True)
        ]
    )


def _stacked(primitive: Primitive, parts: Sequence[Tensor]) -> Any:
    if any(part.shape != parts[0].shape for part in parts):
        message = f"vmap: We do not support batching operators that can output dynamic shape. Attempted to vmap over {primitive.name}."
        raise mistake(RuntimeError, message, "vmap.dynamic_shape")
    return stack(parts)


def _elementwise(primitive: Any, batch: Batch) -> Any:
    operands = {i: batch.examples[i] for i in primitive.operands if batch.examples[i] is not None}
    ndim = max(value.ndim for value in operands.values() if isinstance(value, Tensor))
    args = [batch.aligned(position, ndim) for position in range(len(batch.values))]
    promoted = {i: value for i, value in operands.items() if i not in primitive.unpromoted}
    if any(batch.flags[i] and value.ndim == 0 for i, value in promoted.items()):
        # A batch of 0-dim tensors has a dimension, and would count for more in promotion.
        dtype = dtypes.common_dtype(
            [v._array if isinstance(v, Tensor) else v for v in promoted.values()]
        )
        args = [
            a.to(dtype) if i in promoted and isinstance(a, Tensor) else a
            for i, a in enumerate(args)
        ]
    return primitive(*args)


def _reduction(primitive: Primitive, batch: Batch) -> Any:
    input, dims, *rest = batch.values
    if any(batch.flags[1:]):
        return _loop(primitive, batch)
    if not dims:  # () would mean "all" to a derivative
        return primitive(input.unsqueeze(1), (1,), False, *rest[1:])
    return primitive(input, tuple([dim + 1 for dim in dims]), *rest)


def _with_batch(region: Geometry, size: int, step: int) -> Geometry:
    return region._replace(shape=(size, *region.shape), strides=(step, *region.strides))


@view_primitive("AsStridedBackward0", base=lambda grad, window: scatter_window(grad, window))
def _window_view(base: Array, window: Window) -> Array:
    length = max(
        extent(base.shape, base.strides, base.itemsize), window.view.end() - window.base.offset
    )
    memory = (
        restrided(base, (-(-length // base.itemsize),), (base.itemsize,)) if base.size else base
    )
    return window.view.on(memory.view(np.uint8))


def window_of_batch(inner: Tensor, window: Window, is_batched: bool = True) -> Any:
    """The same view of every example."""
    if is_batched:
        size, step = len(inner), inner._array.strides[0]
        window = Window(_with_batch(window.base, size, step), _with_batch(window.view, size, step))
    return _window_view(inner, window)


def _view(primitive: Primitive, batch: Batch) -> Any:
    """Any view is a window on memory: take it of the first example, then add the batch's stride."""
    example = batch.examples[0]._array
    views = primitive.kernel(example, *batch.examples[1:])
    found = [
        window_of_batch(batch.values[0], Window.between(example, each))
        for each in (views if isinstance(views, list) else [views])
    ]
    return tuple(found) if isinstance(views, list) else found[0]


_FAMILIES: dict[str, Rule] = {"elementwise": _elementwise, "reduction": _reduction, "view": _view}


@rule("read_window", "scatter_window", "write_window")
def _on_own_buffers(primitive: Primitive, batch: Batch) -> Any:
    *tensors, window = [batch.full(position) for position in range(len(batch.values))]
    if primitive.name == "write_window":
        tensors[1] = batch.aligned(1, len(window.view.shape))
    step = -(-max(region.end() for region in window) // 16) * 16
    return primitive(
        *tensors, Window(*[_with_batch(region, batch.size, step) for region in window])
    )


_SHIFTS: dict[str, Callable[[Any, int], Any]] = {
    **dict.fromkeys(("dim", "first", "second"), lambda dim, size: dim + 1),
    "dims": lambda dims, size: tuple([dim + 1 for dim in dims]),
    "shape": lambda shape, size: (size, *shape),
}


@rule(
    "alias", "among_zeros", "both", "cat", "log_softmax", "log_softmax_backward", "part", "pick", "pieces", "positions",
    "scatter_picked", "softmax", "softmax_backward", "squeezed", "stack", "transpose", "unbind", "unsqueezed",
)  # fmt: skip
def shifted(primitive: Primitive, batch: Batch) -> Any:
    """For ops along named dimensions: batch every tensor, and count the dimensions from 1."""
    named = dict(zip(primitive.parameters, batch.examples, strict=False))
    ranks = [value.ndim for value in batch.examples if isinstance(value, Tensor)]
    needs_a_dim = primitive.name not in (
        "stack",
        "unsqueezed",
        "among_zeros",
        "scatter_picked",
        "alias",
    )
    if named.get("dim", 0) is None or named.get("shape") == () or (needs_a_dim and not ranks[0]):
        return None
    if primitive.name == "cat" and len(set(ranks)) > 1:
        return None
    args = [batch.full(position) for position in range(len(batch.values))]
    for position, name in enumerate(primitive.parameters):
        if name in _SHIFTS:
            args[position] = _SHIFTS[name](args[position], batch.size)
    return primitive(*args)


@rule("viewed")
def _reshape(primitive: Primitive, batch: Batch) -> Any:
    return batch.values[0].view(batch.size, *batch.values[1])


@rule("expanded")
def _expand(primitive: Primitive, batch: Batch) -> Any:
    return primitive(batch.aligned(0, len(batch.values[1])), (batch.size, *batch.values[1]))


@rule("permute", "transposed")
def _permute(primitive: Primitive, batch: Batch) -> Any:
    order = batch.values[1] if batch.values[1:] else reversed(range(batch.examples[0].ndim))
    return batch.values[0].permute(0, *[dim + 1 for dim in order])


@rule("clone", "to_copy")
def _copy(primitive: Primitive, batch: Batch) -> Any:
    return None if "channels" in batch.values[-1].name else primitive(*batch.values)


@rule(
    "copy",
    "fill",
    "zero",
    "masked_fill",
    "uniform",
    "fill_normal",
    "integers",
    "fill_bernoulli",
    "sampled",
)
def _overwrite(primitive: Primitive, batch: Batch) -> Any:
    if primitive.grad_fn in ("MaskedFillBackward1", "FillBackward3") and batch.flags[-1]:
        return None  # their derivatives sum over everything
    ndim = batch.examples[0].ndim
    return primitive(
        batch.full(0), *[batch.aligned(position, ndim) for position in range(1, len(batch.values))]
    )


def _matrix_product(batch: Batch, left: int, right: int) -> Any:
    """`matmul` of two arguments, each a matrix, a vector or a stack of matrices."""
    ranks = batch.examples[left].ndim, batch.examples[right].ndim
    a, b = batch.values[left], batch.values[right]
    product = (a.unsqueeze(-2) if ranks[0] == 1 else a) @ (b.unsqueeze(-1) if ranks[1] == 1 else b)
    return product.squeeze([dim for dim, rank in zip((-2, -1), ranks, strict=True) if rank == 1])


@rule("mm", "mv", "dot", "bmm")
def _product(primitive: Primitive, batch: Batch) -> Any:
    return _matrix_product(batch, 0, 1)


@rule("addmm", "baddbmm")
def _added_product(primitive: Primitive, batch: Batch) -> Any:
    beta, alpha = batch.values[3:5]
    if beta == 0 or not batch.examples[1].is_floating_point():
        return None
    product, added = _matrix_product(batch, 1, 2), batch.aligned(0, batch.examples[1].ndim)
    return (product if alpha == 1 else product * alpha) + (added if beta == 1 else added * beta)
