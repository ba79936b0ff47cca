"""Dropout of whole residual branches."""

from __future__ import annotations

from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.nn import Module


def stochastic_depth(input: Tensor, p: float, mode: str, training: bool = True) -> Tensor:
    """Zero each "row", or the whole "batch", with probability `p`, and scale up what is kept."""
    if not 0 <= p <= 1:
        raise mistake(ValueError, f"drop probability has to be between 0 and 1, but got {p}")
    if mode not in ("batch", "row"):
        raise mistake(ValueError, f"mode has to be either 'batch' or 'row', but got {mode}")
    if not training or not p:
        return input
    kept = input.new_empty(len(input) if mode == "row" else 1).bernoulli_(1 - p)
    return input * (kept / (1 - p or 1)).view(-1, *[1] * (input.ndim - 1))


class StochasticDepth(Module):
    """`stochastic_depth` as a layer, which does nothing in evaluation."""

    def __init__(self, p: float, mode: str) -> None:
        super().__init__()
        self.p, self.mode = p, mode

    def forward(self, input: Tensor) -> Tensor:
        return stochastic_depth(input, self.p, self.mode, self.training)

    def extra_repr(self) -> str:
        return f"p={self.p}, mode={self.mode}"
