"""Helpers for functions that take part in the `__torch_function__` protocol."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from borch._core.absent import module_getattr
from borch._core.overrides import dispatch, overriders

__getattr__ = module_getattr(__name__)


def is_tensor_like(inp: object) -> bool:
    """Whether `inp` is a tensor, or a look-alike that defines `__torch_function__`."""
    return hasattr(type(inp), "__torch_function__")


def has_torch_function(relevant_args: Iterable[Any]) -> bool:
    """Whether any of the values would take over a call."""
    return bool(overriders(relevant_args))


def has_torch_function_variadic(*args: Any) -> bool:
    """`has_torch_function` for values given one by one."""
    return has_torch_function(args)


has_torch_function_unary = has_torch_function_variadic


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[Any], *args: Any, **kwargs: Any
) -> Any:
    """Let the overriding values among `relevant_args` handle a call of `public_api`."""
    return dispatch(public_api, overriders(relevant_args), args, kwargs)
