"""Samplers that use a varying number of draws for each value, so that they run in sequence.

Each takes `draws`, whose consumption matches PyTorch's.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any


class Draws:
    """Uniform doubles, fetched in batches but never beyond those that will be used."""

    def __init__(self, fetch: Callable[[int], Any], spare_normal: float | None) -> None:
        self._fetch, self.spare_normal = fetch, spare_normal
        self._waiting: list[float] = []
        self._remaining = 0

    def map(self, sampler: Callable[..., float], *parameters: list[float]) -> Iterable[float]:
        """Sample once for each set of parameters. Every sample must use at least one draw."""
        self._remaining = len(parameters[0])
        for each in zip(*parameters, strict=True):
            yield sampler(self, *each)
            self._remaining -= 1

    def uniform(self) -> float:
        if not self._waiting:
            self._waiting = self._fetch(self._remaining)[::-1].tolist()
        return self._waiting.pop()

    def normal(self) -> float:
        spare, self.spare_normal = self.spare_normal, None
        if spare is not None:
            return spare
        angle, radius = math.tau * self.uniform(), math.sqrt(-2 * math.log1p(-self.uniform()))
        self.spare_normal = radius * math.sin(angle)
        return radius * math.cos(angle)


def _log(x: float) -> float:
    return math.log(x) if x > 0 else -math.inf


def _transformed_rejection(
    draws: Draws,
    *,
    center: float,
    a: float,
    b: float,
    squeeze: float,
    height: float,
    limit: float,
    log_mass: Callable[[int], float],
) -> int:
    """Hörmann's method for a bell-shaped distribution on the integers from 0 to `limit`."""
    while True:
        u, v = draws.uniform() - 0.5, draws.uniform()
        margin = 0.5 - abs(u)
        k = math.floor((2 * a / margin + b) * u + center) if margin else -1
        if 0 <= k <= limit and (
            (margin >= 0.07 and v <= squeeze)
            or _log(v * height / (a / margin**2 + b)) <= log_mass(k)
        ):
            return k


def poisson(draws: Draws, rate: float) -> float:
    """For a positive, finite rate."""
    if rate < 10:
        count, product, floor = 0, draws.uniform(), math.exp(-rate)
        while product > floor:
            count, product = count + 1, product * draws.uniform()
        return count
    b = 0.931 + 2.53 * math.sqrt(rate)
    return _transformed_rejection(
        draws,
        center=rate + 0.43,
        a=0.02483 * b - 0.059,
        b=b,
        squeeze=0.9277 - 3.6224 / (b - 2),
        height=1.1239 + 1.1328 / (b - 3.4),
        limit=math.inf,
        log_mass=lambda k: k * math.log(rate) - rate - math.lgamma(k + 1),
    )


def binomial(draws: Draws, trials: float, p: float) -> float:
    """For a positive, finite number of trials, and p above 0 and at most a half."""
    if trials * p < 10:  # add up the waits between successes
        successes, used, log_miss = -1, 0.0, math.log1p(-p)
        while used <= trials:
            successes, used = successes + 1, used - (-_log(draws.uniform()) / log_miss) // 1
        return successes

    def log_weight(k: float) -> float:
        return k * math.log(p / (1 - p)) - math.lgamma(k + 1) - math.lgamma(trials - k + 1)

    spread, at_mode = math.sqrt(trials * p * (1 - p)), log_weight(math.floor((trials + 1) * p))
    b = 1.15 + 2.53 * spread
    return _transformed_rejection(
        draws,
        center=trials * p + 0.5,
        a=0.0248 * b + 0.01 * p - 0.0873,
        b=b,
        squeeze=0.92 - 4.2 / b,
        height=(2.83 + 5.1 / b) * spread,
        limit=trials,
        log_mass=lambda k: log_weight(k) - at_mode,
    )


def gamma(draws: Draws, d: float, boost: float) -> float:
    """Marsaglia and Tsang's method for the shape `d + 1/3`, times a uniform to the power `boost`."""
    scale, slope = (1 - draws.uniform()) ** boost if boost else 1, 1 / math.sqrt(9 * d)
    while True:
        x = draws.normal()
        if (root := 1 + slope * x) > 0:
            cube, u = root * root * root, 1 - draws.uniform()
            if u < 1 - 0.0331 * x**4 or math.log(u) < x * x / 2 + d * (1 - cube + math.log(cube)):
                return scale * d * cube
