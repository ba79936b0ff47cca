"""The recorded graph."""

from __future__ import annotations

from collections.abc import Iterable

from borch._core.absent import module_getattr
from borch._core.graph import Node as Node
from borch._core.mutation import mark_written
from borch._core.tensor import Tensor

__getattr__ = module_getattr(__name__)


def increment_version(tensor: Tensor | Iterable[Tensor]) -> None:
    """Tell autograd of a write that it could not see, such as one through numpy."""
    for each in [tensor] if isinstance(tensor, Tensor) else tensor:
        mark_written(each)
