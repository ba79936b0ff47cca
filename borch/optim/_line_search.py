"""A search along one direction for a step that meets the strong Wolfe conditions.

It is algorithms 3.5 and 3.6 of Nocedal and Wright's Numerical Optimization, with cubic
interpolation, and with PyTorch's safeguards so that both try the same steps.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from borch._core.dtypes import Array

_DECREASE, _CURVATURE, _NARROWEST = 1e-4, 0.9, 1e-9


class Probe(NamedTuple):
    """The loss and its derivatives at one length of step."""

    length: Any
    loss: float
    grad: Array
    slope: Any


def _cubic_minimum(a: Probe, b: Probe, low: Any, high: Any) -> Any:
    """Where the cubic through two probes is least, kept between `low` and `high`."""
    run = a.length - b.length
    bend = a.slope + b.slope - (3 * (a.loss - b.loss) / run if run else np.nan)
    discriminant = bend**2 - a.slope * b.slope
    if not discriminant >= 0:
        return (low + high) / 2
    left, right = (a, b) if run <= 0 else (b, a)
    root = np.sqrt(discriminant)
    back = (right.slope + root - bend) / (right.slope - left.slope + 2 * root)
    return min(max(right.length - (right.length - left.length) * back, low), high)


class WolfeSearch:
    """One search from `start`. `probe(length)` evaluates the loss, at most `budget + 1` times."""

    def __init__(
        self, probe: Callable[[Any], Probe], start: Probe, reach: Any, budget: int
    ) -> None:
        self.probe, self.start, self.reach, self.budget = probe, start, reach, budget

    def _is_too_high(self, point: Probe) -> bool:
        return point.loss > self.start.loss + _DECREASE * point.length * self.start.slope

    def _is_flat(self, point: Probe) -> bool:
        return abs(point.slope) <= -_CURVATURE * self.start.slope

    def run(self, length: Any) -> Probe:
        """Lengthen the step until an acceptable one is found or enclosed."""
        last, point = self.start, self.probe(length)
        for used in range(self.budget):
            overshot = self._is_too_high(point) or (used > 1 and point.loss >= last.loss)
            if not overshot and self._is_flat(point):
                return point
            if overshot or point.slope >= 0:
                return self._narrow(last, point, self.budget - used)
            shortest = point.length + 0.01 * (point.length - last.length)
            length = _cubic_minimum(last, point, shortest, point.length * 10)
            last, point = point, self.probe(length)
        return self._narrow(self.start, point, 0)

    def _narrow(self, first: Probe, second: Probe, budget: int) -> Probe:
        best, other = (first, second) if first.loss <= second.loss else (second, first)
        was_near_end = False
        for _ in range(budget):
            low, high = sorted((best.length, other.length))
            if (high - low) * self.reach < _NARROWEST:
                break
            length, margin = _cubic_minimum(best, other, low, high), 0.1 * (high - low)
            is_near_end = min(high - length, length - low) < margin
            if is_near_end and (was_near_end or not low < length < high):
                length = high - margin if abs(length - high) < abs(length - low) else low + margin
                is_near_end = False
            was_near_end, point = is_near_end, self.probe(length)
            if self._is_too_high(point) or point.loss >= best.loss:
                best, other = (best, point) if best.loss <= point.loss else (point, best)
            elif self._is_flat(point):
                return point
            else:
                turned = point.slope * (other.length - best.length) >= 0
                best, other = point, best if turned else other
        return best
