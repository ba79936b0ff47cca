"""Limits as t goes to 0, read from jets."""

from __future__ import annotations

import math

from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.jet._calculus import check_order, order_of


def removable_value(jet: Tensor) -> Tensor:
    """The limit of f: its coefficient of order 0."""
    order_of(jet=jet)
    return jet[0]


def lhopital_ratio(num_jet: Tensor, den_jet: Tensor, order: int = 1) -> Tensor:
    """The limit of f / g, where both vanish below `order`. It is differentiable."""
    highest = order_of(num_jet=num_jet, den_jet=den_jet)
    if check_order(order) > highest:
        raise mistake(ValueError, f"order is {order}, but the jets stop at order {highest}")
    return num_jet[order] / den_jet[order]


def limit_of_ratio(num_jet: Tensor, den_jet: Tensor, *, atol: float = 1e-12) -> Tensor:
    """The limit of f / g from above: 0, a ratio or a signed infinity, by their leading orders.

    Coefficients within `atol` of zero count as zero. Each element has its own leading order.
    """
    order_of(num_jet=num_jet, den_jet=den_jet)
    if not (den_jet.abs() > atol).any(0).all():
        raise mistake(
            ValueError,
            "The denominator vanishes at every order of its jet, so the limit cannot be read from it",
        )
    num, den = (jet.detach().movedim(0, -1) for jet in (num_jet, den_jet))
    num, den = num + den.new_zeros(den.shape), den + num.new_zeros(num.shape)
    # How many coefficients vanish before the first that does not.
    num_order, den_order = (
        (jet.abs() <= atol).cumprod(-1).sum(-1, keepdim=True) for jet in (num, den)
    )
    ratio = num.gather(-1, num_order.minimum(den_order)) / den.gather(-1, den_order)
    limit = ratio.where(num_order >= den_order, ratio.sign() * math.inf).masked_fill(
        num_order > den_order, 0
    )
    return limit.squeeze(-1)
