"""Derivatives and integrals of sampled values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from borch._core import dtypes
from borch._core.dtypes import Number
from borch._core.errors import mistake
from borch._core.public import function, named_step, op
from borch._core.shapes import Ints, wrap_dim, wrap_dims
from borch._core.signatures import NoOverload
from borch._core.tensor import Tensor
from borch._ops.joining import cat
from borch._ops.slicing import sliced

_EVEN_END_WEIGHTS = (-1.5, 2, -0.5), (0.5, -2, 1.5)


def _neighbours(input: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """The earlier and the later of each adjacent pair."""
    return sliced(input, dim, slice(-1)), sliced(input, dim, slice(1, None))


def _check_extension(input: Tensor, extension: Tensor, dim: int) -> None:
    if extension.ndim != input.ndim:
        raise mistake(
            RuntimeError, "diff expects prepend or append to be the same dimension as input"
        )
    for axis, (own, found) in enumerate(zip(input.shape, extension.shape, strict=True)):
        if axis != dim and own != found:
            message = (
                "diff expects the shape of tensor to prepend or append to match that of input except along "
                f"the differencing dimension; input.size({axis}) = {own}, but got tensor.size({axis}) = {found}"
            )
            raise mistake(RuntimeError, message)


@op(out="cast")
def diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:
    """The differences between neighbours along `dim`, taken `n` times."""
    if not input.ndim:
        raise mistake(RuntimeError, "diff expects input to be at least one-dimensional")
    if n < 0:
        raise mistake(RuntimeError, f"order must be non-negative but got {n}")
    dim = wrap_dim(dim, input.ndim)
    parts = [each for each in (prepend, input, append) if each is not None]
    for part in parts:
        _check_extension(input, part, dim)
    result = cat(parts, dim) if n and len(parts) > 1 else input
    if not n or not result.size(dim):
        return result.clone()
    for _ in range(min(n, result.size(dim))):
        earlier, later = _neighbours(result, dim)
        result = later ^ earlier if result.dtype is dtypes.bool_ else later - earlier
    return result


def _along(vector: Tensor, dim: int, ndim: int) -> Tensor:
    return vector.reshape(len(vector), *[1] * (ndim - 1 - dim))


def _weighted(input: Tensor, dim: int, start: int, count: int, *weights: Any) -> Tensor:
    """Combine each of `count` elements from `start` with the two that follow it."""
    first, second, third = (
        weight * input.narrow(dim, start + shift, count) for shift, weight in enumerate(weights)
    )
    return first + second + third


def _parabola_weights(before: Tensor, after: Tensor, at: int) -> tuple[Tensor, Tensor, Tensor]:
    """What gives the slope at point `at` of the parabola through three points with these gaps."""
    span = before + after
    tops = (
        (-(2 * before + after), span, -before),
        (-after, after - before, before),
        (after, -span, 2 * after + before),
    )[at]
    return tops[0] / (before * span), tops[1] / (before * after), tops[2] / (after * span)


def _slope(input: Tensor, spacing: Tensor | Number, dim: int, edge_order: int) -> Tensor:
    inner = input.size(dim) - 2
    starts, rises = (0, inner - 1), input.diff(dim=dim)
    if isinstance(spacing, Tensor) and spacing.ndim:
        if input.requires_grad:
            dtypes.refuse_half(input.dtype, "Differentiating torch.gradient with coordinates")
        gaps: Any = _along(spacing.diff(), dim, input.ndim)
        middle = _weighted(input, dim, 0, inner, *_parabola_weights(*_neighbours(gaps, 0), 1))
        if edge_order == 2:
            ends = [
                _weighted(input, dim, i, 1, *_parabola_weights(gaps[i], gaps[i + 1], at))
                for i, at in zip(starts, (0, 2), strict=True)
            ]
    else:
        gaps = spacing
        middle = (input.narrow(dim, 2, inner) - input.narrow(dim, 0, inner)) / gaps / 2
        if edge_order == 2:
            ends = [
                _weighted(input, dim, i, 1, *weights) / gaps
                for i, weights in zip(starts, _EVEN_END_WEIGHTS, strict=True)
            ]
    if edge_order == 1:
        ends = [(rises / gaps).narrow(dim, i, 1) for i in (0, -1)]
    return cat([ends[0], middle, ends[1]], dim)


def _spacings(spacing: Any, dim: Ints | None, count: int) -> Sequence[Tensor | Number]:
    """One spacing for each of the `count` dimensions."""
    if not isinstance(spacing, list | tuple):
        if not isinstance(spacing, Number | Tensor | None) or bool(getattr(spacing, "ndim", False)):
            raise NoOverload
        return [1 if spacing is None else spacing] * count
    if len(spacing) != count and dim is None:
        problem = (
            f"spacing to be unspecified, a scalar, or a list of length equal to 'self.dim() = {count}', "
            f"since dim argument was not given, but got a list of length {len(spacing)}"
        )
    elif len(spacing) != count:
        problem = (
            "spacing to be unspecified, a scalar or it's spacing and dim arguments to have the same length, "
            f"but got a spacing argument of length {len(spacing)} and a dim argument of length {count}."
        )
    elif (rank := max([getattr(each, "ndim", 0) for each in spacing], default=0)) > 1:
        problem = f"each element of spacing to have one dimension, but got an element with {rank} dimensions!"
    else:
        return spacing
    raise mistake(RuntimeError, f"torch.gradient expected {problem}")


@function(overloaded=True)
def gradient(
    input: Tensor, *, spacing: Any = None, dim: Ints | None = None, edge_order: int = 1
) -> tuple[Tensor, ...]:
    """Estimate the derivative along each dimension, given steps or coordinates as `spacing`."""
    if input.dtype is dtypes.uint8:
        raise mistake(RuntimeError, "torch.gradient does not support uint8 input.")
    dims = range(input.ndim) if dim is None else wrap_dims(dim, input.ndim)
    spacings = _spacings(spacing, dim, len(dims))
    if edge_order not in (1, 2):
        raise mistake(RuntimeError, "torch.gradient only supports edge_order=1 and edge_order=2.")
    if any(input.size(each) <= edge_order for each in dims):
        raise mistake(
            RuntimeError, "torch.gradient expected each dimension size to be at least edge_order+1"
        )
    dtypes.require_kind(input.dtype, "ifc", "gradient")
    pairs = zip(spacings, dims, strict=True)
    return tuple([_slope(input, step, each, edge_order) for step, each in pairs])


def _check_samples(name: str, y: Tensor, x: Tensor | None, dx: Number | None) -> None:
    if x is not None and dx is not None:
        raise NoOverload
    if y.dtype is dtypes.bool_ or (x is not None and x.dtype is dtypes.bool_):
        subject = "`y`" if x is None else "`x` or `y`"
        raise mistake(
            RuntimeError, f"{name}: received a bool input for {subject}, but bool is not supported"
        )
    if isinstance(dx, complex | bool):
        raise mistake(RuntimeError, f"{name}: Currently, we only support dx as a real number.")


def _doubled_areas(name: str, y: Tensor, x: Tensor, dim: int) -> Tensor:
    if x.ndim == 1:
        if len(x) != y.size(dim):
            raise mistake(
                RuntimeError, f"{name}: There must be one `x` value for each sample point"
            )
        x = _along(x, dim, y.ndim)
    left, right = _neighbours(x.reshape(*[1] * (y.ndim - x.ndim), *x.shape or [1]), dim)
    earlier, later = _neighbours(y, dim)
    return (earlier + later) * (right - left)


_halved = named_step(lambda total: total / 2, "DivBackward1")
_scaled = named_step(lambda total, dx: total * (1 if dx is None else dx), "MulBackward1")


@function(aliases=["trapz"], overloaded=True)
def trapezoid(
    y: Tensor, x: Tensor | None = None, *, dx: Number | None = None, dim: int = -1
) -> Tensor:
    """Integrate along `dim` by the trapezoidal rule, at the points `x` or in steps of `dx`."""
    dim = wrap_dim(dim, y.ndim, scalar_ok=False)
    if not y.size(dim):
        return y.new_zeros(y.shape[:dim] + y.shape[dim + 1 :])
    _check_samples("trapezoid", y, x, dx)
    if x is not None:
        return _halved(_doubled_areas("trapezoid", y, x, dim).sum(dim))
    return _scaled(y.sum(dim) - (y.select(dim, 0) + y.select(dim, -1)) / 2, dx)


@function(overloaded=True)
def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, *, dx: Number | None = None, dim: int = -1
) -> Tensor:
    """The running integrals along `dim`, by the rule of `trapezoid`."""
    dim = wrap_dim(dim, y.ndim, scalar_ok=False)
    _check_samples("cumulative_trapezoid", y, x, dx)
    if x is not None:
        return _halved(_doubled_areas("cumulative_trapezoid", y, x, dim).cumsum(dim))
    earlier, later = _neighbours(y, dim)
    return _scaled((earlier + later) / 2, dx).cumsum(dim)
