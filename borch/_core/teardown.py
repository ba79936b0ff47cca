"""Keeps the freeing of a deep graph from overflowing the stack in WebAssembly.

Freeing a node frees the one before it, recursively. CPython flattens that when the C stack runs
low, but in a browser another stack runs out first, which kills the kernel. So there a random one
in 32 nodes hands its inputs to a queue when it dies, and the next recorded op empties the queue.
"""

from __future__ import annotations

import sys
from typing import Any

IS_NEEDED = sys.platform == "emscripten"

if IS_NEEDED:
    import random

    _draw = random.Random(0).getrandbits

_queue: list[Any] = []


class Relay:
    __slots__ = ("edges",)

    def __init__(self, edges: Any) -> None:
        self.edges = edges

    def __del__(self, queue: list[Any] = _queue) -> None:  # globals are gone at shutdown
        queue.append(self.edges)


def relay_for(edges: Any) -> Relay | None:
    """What a new node with these edges must hold."""
    while _queue:
        _queue.pop()
    return None if _draw(5) else Relay(edges)
