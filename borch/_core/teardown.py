"""Keeps the freeing of a deep graph from overflowing the stack in WebAssembly.

Freeing a node frees the one before it, recursively. CPython flattens that when the C stack runs
low, but in a browser another stack runs out first, which kills the kernel. So there a random one
in 32 nodes hands its inputs to a queue when it dies, and the next such node empties the queue.
"""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable

    from borch._core.graph import Node

_queue: list[Any] = []


class Relay:
    __slots__ = ("edges",)

    def __init__(self, edges: Any) -> None:
        self.edges = edges

    def __del__(self, queue: list[Any] = _queue) -> None:  # globals are gone at shutdown
        queue.append(self.edges)


def guard(node: Node) -> None:
    while _queue:
        _queue.pop()
    node._relay = Relay(node._edges)


# Gives 0 for the nodes to guard. Any fixed pattern would miss the chains of some loop.
draw: Callable[[], int] | None = None
if sys.platform == "emscripten":
    import random

    draw = functools.partial(random.Random(0).getrandbits, 5)
