"""Conveniences for adding, splitting and moving dimensions, made of the basic views."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from borch._core.errors import facts_of, mistake, type_name, warn
from borch._core.public import attribute, function, op
from borch._core.shapes import Ints, wrap_dim
from borch._core.signatures import NoOverload
from borch._core.tensor import Tensor
from borch._ops.reshaping import infer_shape
from borch._ops.slicing import alias


@op()
def ravel(input: Tensor) -> Tensor:
    """The elements as one contiguous vector, copied only if need be."""
    return input.contiguous().view(-1)


@op()
def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """View with one dimension split into several. One of the sizes may be -1."""
    shape, dim = input._array.shape, wrap_dim(dim, input.ndim)
    if not sizes:
        raise mistake(RuntimeError, "unflatten: sizes must be non-empty")
    try:
        parts = infer_shape(tuple(sizes), (input.size(dim),))
    except (RuntimeError, IndexError) as error:
        facts = facts_of(error)
        if facts is None or facts.rule != "view.count":
            raise mistake(RuntimeError, f"unflatten got an unexpected error:\n{error}") from None
        message = f"unflatten: Provided sizes {list(sizes)} don't multiply up to the size of dim {dim} ({shape[dim]}) in the input tensor"
        raise mistake(RuntimeError, message, facts.rule, **facts.details) from None
    return input.view(*shape[:dim], *parts, *shape[dim + 1 :])


def _distinct_dims(role: str, dims: Sequence[int], ndim: int) -> list[int]:
    wrapped = [wrap_dim(dim, ndim) for dim in dims]
    if len(set(wrapped)) < len(wrapped):
        message = f"movedim: repeated dim in `{role}` ({list(dims)})"
        raise mistake(RuntimeError, message, "dim.repeated")
    return wrapped


@op(aliases=["moveaxis"], overloaded=True)
def movedim(input: Tensor, source: Ints, destination: Ints) -> Tensor:
    """View with some dimensions moved to new positions. The others keep their order."""
    if isinstance(source, int) and isinstance(destination, int):
        source, destination = (source,), (destination,)
    if isinstance(source, int) or isinstance(destination, int):
        raise NoOverload
    if len(source) != len(destination):
        message = (
            f"movedim: Invalid source or destination dims: source ({list(source)} dims) should "
            f"contain the same number of dims as destination ({list(destination)} dims)"
        )
        raise mistake(RuntimeError, message)
    moving = _distinct_dims("source", source, input.ndim)
    placed = dict(zip(_distinct_dims("destination", destination, input.ndim), moving, strict=True))
    if not input.ndim:
        return alias(input)
    staying = (dim for dim in range(input.ndim) if dim not in moving)
    return input.permute([placed[i] if i in placed else next(staying) for i in range(input.ndim)])


@op(in_place=lambda input, axis0, axis1: input.transpose_(axis0, axis1))
def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """`transpose`, under numpy's name."""
    return input.transpose(axis0, axis1)


def _conjugate_transpose(input: Tensor, name: str, title: str) -> Tensor:
    if input.ndim == 1:
        message = (
            f"tensor.{name} is only supported on matrices or batches of matrices. Got 1-D tensor."
        )
        raise mistake(RuntimeError, message, "transpose.rank", ndim=1)
    if not input.ndim:
        warn(f"{title} is deprecated on 0-D tensors. Consider using x.conj().", once=True)
        return input.conj()
    return input.transpose(-2, -1).conj()


@op()
def adjoint(input: Tensor) -> Tensor:
    """The conjugate, with the last two dimensions swapped."""
    return _conjugate_transpose(input, "adjoint()", "adjoint()")


@attribute("mH")
def _batched_adjoint(input: Tensor) -> Tensor:
    """The conjugate, with the last two dimensions swapped."""
    return _conjugate_transpose(input, "mH", "Tensor.mH")


@attribute("H")
def _matrix_adjoint(input: Tensor) -> Tensor:
    """The conjugate transpose of a matrix."""
    if input.ndim not in (0, 2):
        advice = " For batches of matrices, consider using tensor.mH" if input.ndim > 2 else ""
        message = f"tensor.H is only supported on matrices (2-D tensors). Got {input.ndim}-D tensor.{advice}"
        raise mistake(RuntimeError, message, "transpose.rank", ndim=input.ndim)
    return _conjugate_transpose(input, "H", "Tensor.H")


def spread_tensors(given: Sequence[Any], *, listed_ok: bool = True) -> Sequence[Tensor]:
    """Read tensors given as `f(a, b)` or as `f([a, b])`."""
    if listed_ok and len(given) == 1 and isinstance(given[0], list | tuple):
        given = given[0]
    for position, each in enumerate(given):
        if not isinstance(each, Tensor):
            found = type_name(each)
            message = f"expected Tensor as element {position} in argument 0, but got {found}"
            details = {"parameter": "tensors", "expected": "Tensor", "found": found}
            raise mistake(TypeError, message, "argument.type", **details)
    return given


def at_least(input: Tensor, ndim: int) -> Tensor:
    """Add dimensions of size 1: a vector becomes a row, and a matrix gains a depth."""
    if input.ndim >= ndim:
        return input
    if not input.ndim:
        return input.view((1,) * ndim)
    return at_least(input.unsqueeze(0 if input.ndim == 1 else 2), ndim)


def _padding_to(ndim: int) -> Callable[..., Any]:
    def pad(*tensors: Tensor | Sequence[Tensor]) -> Any:
        padded = tuple([at_least(each, ndim) for each in spread_tensors(tensors)])
        return padded[0] if len(tensors) == 1 and isinstance(tensors[0], Tensor) else padded

    pad.__doc__ = f"Each tensor, with dimensions of size 1 added until it has at least {ndim}."
    return pad


for _ndim in (1, 2, 3):
    function(name=f"atleast_{_ndim}d")(_padding_to(_ndim))
