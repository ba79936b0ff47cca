"""Switching the recording of ops on and off, with `with` or as a decorator."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any

from borch._core.absent import module_getattr
from borch._core.errors import mistake, type_name
from borch._core.state import inference_blocks
from borch._core.state import mode as _current

__getattr__ = module_getattr(__name__)


def is_grad_enabled() -> bool:
    """Whether ops are being recorded for backward."""
    return _current.grad_enabled


def is_inference_mode_enabled() -> bool:
    """Whether an `inference_mode` block is open."""
    return _current.inference


class _Block:
    """Puts the mode back on exit. One instance can be entered again while it is open."""

    _wanted: tuple[bool, bool | None]  # grad_enabled, and inference or None to leave it

    def __new__(cls, function: Any = None, *args: Any, **kwargs: Any) -> Any:
        block = object.__new__(cls)
        block._outer = []
        return cls()(function) if callable(function) else block  # as in a bare `@no_grad`

    _outer: list[tuple[bool, bool]]

    def __enter__(self) -> None:
        self._outer.append((_current.grad_enabled, _current.inference))
        grad_enabled, inference = self._wanted
        _current.set(grad_enabled, _current.inference if inference is None else inference)
        if inference:
            inference_blocks.append(None)

    def __exit__(self, *exception: object) -> None:
        _current.set(*self._outer.pop())
        if self._wanted[1]:
            inference_blocks.pop()

    def clone(self) -> _Block:
        block = object.__new__(type(self))
        block._outer, block._wanted = [], self._wanted
        return block

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            with self.clone():
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            return (yield from self._resumed_inside(function(*args, **kwargs)))

        return functools.wraps(function)(
            generate if inspect.isgeneratorfunction(function) else call
        )

    def _resumed_inside(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """The mode holds while the generator runs, and not while it waits."""
        resume: Callable[[Any], Any] = generator.send
        received: Any = None
        while True:
            try:
                with self.clone():
                    item = resume(received)
            except StopIteration as stop:
                return stop.value
            try:
                resume, received = generator.send, (yield item)
            except BaseException as error:
                resume, received = generator.throw, error


class no_grad(_Block):
    """Record nothing: results do not require grad."""

    _wanted = (False, None)


class enable_grad(_Block):
    """Record again, inside `no_grad`."""

    _wanted = (True, None)


class inference_mode(_Block):
    """Like `no_grad`, and the tensors made inside can never take part in autograd."""

    def __init__(self, mode: bool = True) -> None:
        self._wanted = (not mode, bool(mode))


class set_grad_enabled(_Block):
    """Switch recording on or off at once. In a `with`, switch it back afterwards."""

    def __init__(self, mode: bool) -> None:
        if not isinstance(mode, bool):
            message = f"set_grad_enabled(): argument 'enabled' (position 1) must be bool, not {type_name(mode)}"
            raise mistake(TypeError, message)
        self._wanted, self._before = (mode, None), _current.grad_enabled
        _current.set(mode, _current.inference)

    def _undo(self) -> None:
        if "_before" in vars(self):
            _current.set(vars(self).pop("_before"), _current.inference)

    def __enter__(self) -> None:
        self._undo()
        super().__enter__()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self._undo()
        return super().__call__(function)
