"""Modes that every op consults."""

from __future__ import annotations

import contextvars
import threading
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

if TYPE_CHECKING:
    from borch._core.primitive import Primitive
    from borch._core.tensor import Tensor


class _Mode(threading.local):
    grad_enabled = True
    inference = False
    recording = True  # grad_enabled and not inference, kept ready for the hot path
    overrides_enabled = True

    def set(self, grad_enabled: bool, inference: bool) -> None:
        self.grad_enabled, self.inference = grad_enabled, inference
        self.recording = grad_enabled and not inference


class Transform(Protocol):
    """One level of a function transform, such as vmap. The innermost sees every primitive."""

    def apply(self, primitive: Primitive, args: tuple[Any, ...]) -> Any: ...

    def store(self, target: Tensor, values: Tensor) -> None: ...


mode = _Mode()
transforms: list[Transform] = []
# One entry per open inference_mode block in any thread: testing a list is cheaper than `mode`.
inference_blocks: list[None] = []

with np.errstate(all="ignore"):
    # numpy keeps its error state in a context variable, so `quiet().run(f, ...)` silences f at a
    # tenth of the cost of errstate, and leaves the user's own numpy settings alone.
    quiet = contextvars.copy_context().copy
