"""One axis of a chart: its range, its ticks, and where a value falls."""

from __future__ import annotations

import math

import numpy as np

from borch.viz._values import Array

_TICKS = 5
_MARGIN = 0.03


class Axis:
    """Spans finite `values` between two pixel positions. On a log axis they are exponents."""

    def __init__(self, values: Array, start: float, end: float, is_log: bool = False) -> None:
        low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
        magnitude = max(abs(low), abs(high))
        if high - low <= max(magnitude * 1e-9, 1e-290):
            spread = magnitude / 10 if magnitude > 1e-290 else 1.0
            low, high = low - spread, high + spread
        margin = (high - low) * _MARGIN
        self.low, self.high = low - margin, high + margin
        self.start, self.end, self.is_log = start, end, is_log
        self.is_whole = bool((values == np.round(values)).all())

    def place(self, values: Array) -> Array:
        return self.start + (values - self.low) / (self.high - self.low) * (self.end - self.start)

    def ticks(self) -> list[tuple[float, str]]:
        """Round values, each as its pixel position and its text."""
        if not self.is_log:
            values = _round_values(self.low, self.high, self.is_whole)
            places = values
        elif self.high - self.low > 2:
            places = _round_values(max(self.low, -307), min(self.high, 307), is_whole=True)
            values = 10.0**places
        else:
            if self.high - self.low > 1:
                decades = np.arange(math.floor(self.low), math.ceil(self.high))
                values = np.outer(10.0**decades, [1, 2, 5]).ravel()
            else:
                values = _round_values(10**self.low, 10**self.high, is_whole=False)
            values = values[(values >= 10**self.low) & (values <= 10**self.high) & (values > 0)]
            places = np.log10(values)
        return list(zip(self.place(places).tolist(), _distinct_texts(values), strict=True))


def _round_values(low: float, high: float, is_whole: bool) -> Array:
    rough = max((high - low) / (_TICKS + 1), 1 if is_whole else 1e-300)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
    multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
    return np.array([each * step for each in multiples])


def _distinct_texts(values: Array) -> list[str]:
    for digits in range(6, 16):
        texts = [f"{value:.{digits}g}" for value in values]
        if len(set(texts)) == len(texts):
            break
    return texts
