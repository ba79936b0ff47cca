"""Jets through affine layers and multilayer perceptrons."""

from __future__ import annotations

from collections.abc import Sequence

from borch._core.errors import mistake
from borch._core.state import transforms
from borch._core.tensor import Tensor
from borch._ops.joining import cat, stack
from borch._ops.matmul import linear
from borch.jet import _series
from borch.jet._calculus import check_order, order_of
from borch.jet._riccati import riccati_jet

Layer = tuple[Tensor, Tensor | None, str | None]


def _check_activation(activation: str | None, riccati: bool) -> None:
    if activation is not None and activation not in _series.FUNCTIONS:
        raise mistake(
            ValueError,
            f"Unknown activation {activation!r}. Choose from {', '.join(sorted(_series.FUNCTIONS))}",
        )
    if activation is not None and riccati and activation not in _series.RICCATI:
        message = f"riccati=True needs an activation whose derivative is a polynomial in itself ({', '.join(_series.RICCATI)}), but got {activation!r}"
        raise mistake(ValueError, message)


def _activated(jet: Tensor, activation: str | None, riccati: bool) -> Tensor:
    _check_activation(activation, riccati)
    if activation in _series.RICCATI and jet._array.dtype.char in "fd" and not transforms:
        return riccati_jet(jet, activation)
    return jet if activation is None else stack(_series.FUNCTIONS[activation](list(jet.unbind())))


def affine_jet(z_jet: Tensor, W: Tensor, b: Tensor | None = None) -> Tensor:
    """The jet of `z @ W.T + b`. The bias reaches order 0 only."""
    order_of(z_jet=z_jet)
    result: Tensor = linear(z_jet, W, None)
    return result if b is None else cat([result[:1] + b, result[1:]])


def affine_joint_jet(
    input_jet: Tensor, weight_jet: Tensor, bias_jet: Tensor | None = None
) -> Tensor:
    """The jet of `z @ W.T + b`, where the weights and the bias move too."""
    order = order_of(input_jet=input_jet, weight_jet=weight_jet, bias_jet=bias_jet)
    inputs, weights = input_jet.unbind(), weight_jet.unbind()
    sums = [
        _series.total(linear(inputs[k], weights[n - k], None) for k in range(n + 1))
        for n in range(order + 1)
    ]
    return stack(
        sums
        if bias_jet is None
        else [each + bias for each, bias in zip(sums, bias_jet, strict=True)]
    )


def layer_jet(
    z_jet: Tensor,
    W: Tensor,
    b: Tensor | None,
    activation: str | None,
    order: int | None = None,
    *,
    riccati: bool = False,
) -> Tensor:
    """The jet of `activation(z @ W.T + b)`. `order`, if given, must be the jet's.

    Every activation has an O(N^2) recurrence. `riccati=True` insists on one with sigma' = P(sigma).
    """
    own = order_of(z_jet=z_jet)
    if order is not None and check_order(order) != own:
        raise mistake(ValueError, f"order is {order}, but z_jet has order {own}")
    return _activated(affine_jet(z_jet, W, b), activation, riccati)


def line_series(x0: Tensor, v: Tensor, order: int) -> list[Tensor]:
    """The coefficients of x0 + t v."""
    check_order(order)
    zero = (x0 + v).new_zeros((x0 + v).shape)
    return [x0 + zero, v + zero, *[zero] * (order - 1)][: order + 1]


def mlp_jet(
    x0: Tensor, v: Tensor, layers: Sequence[Layer], order: int, *, riccati: bool = False
) -> Tensor:
    """The jet of a network along x0 + t v. A layer is `(W, b, activation name or None)`."""
    jet: Tensor = stack(line_series(x0, v, order))
    for W, b, activation in layers:
        jet = layer_jet(jet, W, b, activation, riccati=riccati)
    return jet


def mlp_joint_jet(input_jet: Tensor, layers: Sequence[Layer], *, riccati: bool = False) -> Tensor:
    """`mlp_jet` where the weights move too. A layer is `(weight_jet, bias_jet, activation)`."""
    order_of(input_jet=input_jet)
    for weight_jet, bias_jet, activation in layers:
        input_jet = _activated(
            affine_joint_jet(input_jet, weight_jet, bias_jet), activation, riccati
        )
    return input_jet
