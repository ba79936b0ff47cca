"""Arithmetic on truncated power series, held as lists of coefficient tensors."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from borch._core.tensor import Tensor

Series = list[Tensor]

# sigma' = P(sigma), with the coefficients of P in ascending order.
RICCATI = {"tanh": (1, 0, -1), "sigmoid": (0, 1, -1), "exp": (0, 1), "tan": (1, 0, 1)}


def total(terms: Iterable[Tensor]) -> Tensor:
    return functools.reduce(operator.add, terms)


def _product_term(a: Series, b: Series, n: int) -> Tensor:
    if a is b and n:  # a square has each cross term twice
        doubled = total(a[k] * a[n - k] for k in range((n + 1) // 2)) * 2
        return doubled if n % 2 else doubled + a[n // 2] * a[n // 2]
    return total(a[k] * b[n - k] for k in range(n + 1))


def product(a: Series, b: Series) -> Series:
    return [_product_term(a, b, n) for n in range(min(len(a), len(b)))]


def quotient(a: Series, b: Series) -> Series:
    result = [a[0] / b[0]]
    for n in range(1, len(a)):
        result.append((a[n] - _product_term(b[1:], result, n - 1)) / b[0])
    return result


def derivative(u: Series) -> Series:
    return [each if k == 1 else each * k for k, each in enumerate(u) if k]


def chain(u: Series, start: Tensor, slope: Series) -> Series:
    """The series of y, from y(0) and the series of dy/du."""
    return [start, *[each / n for n, each in enumerate(product(derivative(u), slope), 1)]]


def riccati(u: Series, start: Tensor, polynomial: Sequence[float]) -> Series:
    """The series of y, where dy/du is a polynomial in y. Each order needs only those below it."""
    y, rate = [start], derivative(u)
    powers: list[Series] = [y, *[[] for _ in polynomial[2:]]]
    slope: Series = []
    for n in range(len(rate)):
        for lower, power in itertools.pairwise(powers):
            power.append(_product_term(lower, y, n))
        pairs = zip(polynomial[1:], powers, strict=False)
        terms = [
            power[n] if factor == 1 else power[n] * factor for factor, power in pairs if factor
        ]
        term = total(terms) if terms else start.new_zeros(start.shape)
        slope.append(term if n else term + polynomial[0])
        y.append(_product_term(rate, slope, n) / (n + 1))
    return y


def sine_and_cosine(u: Series) -> tuple[Series, Series]:
    sine, cosine, rate = [u[0].sin()], [u[0].cos()], derivative(u)
    for n in range(len(rate)):
        sine.append(_product_term(rate, cosine, n) / (n + 1))
        cosine.append(_product_term(rate, sine, n) / -(n + 1))
    return sine, cosine


def _by_riccati(name: str) -> Callable[[Series], Series]:
    return lambda u: riccati(u, getattr(u[0], name)(), RICCATI[name])


def _gaussian(u: Series) -> Series:
    return FUNCTIONS["exp"]([each * -0.5 for each in product(u, u)])


def _gelu(u: Series) -> Series:
    density = [each / math.sqrt(2 * math.pi) for each in _gaussian(u)]
    return product(u, chain(u, (u[0] * -math.sqrt(0.5)).erfc() * 0.5, density))


def _arctan(u: Series) -> Series:
    square = product(u, u)
    one = [u[0].new_ones(()), *[u[0].new_zeros(())] * (len(u) - 1)]
    return chain(u, u[0].atan(), quotient(one, [square[0] + 1, *square[1:]]))


FUNCTIONS: dict[str, Callable[[Series], Any]] = {name: _by_riccati(name) for name in RICCATI} | {
    "softplus": lambda u: chain(u, u[0].logaddexp(u[0].new_zeros(())), FUNCTIONS["sigmoid"](u)),
    "silu": lambda u: product(u, FUNCTIONS["sigmoid"](u)),
    "gelu": _gelu,
    "sin": lambda u: sine_and_cosine(u)[0],
    "cos": lambda u: sine_and_cosine(u)[1],
    "arctan": _arctan,
    "gaussian": _gaussian,
    "relu": lambda u: [each.masked_fill(u[0] <= 0, 0) for each in u],
}
