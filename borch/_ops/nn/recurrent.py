"""The top-level forms of the recurrent layers and cells, such as `torch.lstm`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from borch._core.public import FUNCTIONS, checked, function
from borch._core.tensor import Tensor

GATE_COUNTS = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


def _declare(cell: str, description: str, state: str) -> None:
    """`state` annotates `hx`, which is a pair for an LSTM."""

    def dense(
        input: Tensor,
        hx: Any,
        params: Sequence[Tensor],
        has_biases: bool,
        num_layers: int,
        dropout: float,
        train: bool,
        bidirectional: bool,
        batch_first: bool,
    ) -> Any:
        from borch._ops.nn._recurrent_stack import Stack, run_dense

        stack = Stack(cell, params, has_biases, num_layers, dropout, train, bidirectional)
        return run_dense(stack, input, hx, batch_first)

    def packed(
        data: Tensor,
        batch_sizes: Tensor,
        hx: Any,
        params: Sequence[Tensor],
        has_biases: bool,
        num_layers: int,
        dropout: float,
        train: bool,
        bidirectional: bool,
    ) -> Any:
        from borch._ops.nn._recurrent_stack import Stack, run_packed

        stack = Stack(cell, params, has_biases, num_layers, dropout, train, bidirectional)
        return run_packed(stack, data, batch_sizes, hx)

    def step(
        input: Tensor,
        hx: Any,
        w_ih: Tensor,
        w_hh: Tensor,
        b_ih: Tensor | None = None,
        b_hh: Tensor | None = None,
    ) -> Any:
        from borch._ops.nn._recurrent_stack import Weights, run_cell

        return run_cell(cell, input, hx, Weights(w_ih, w_hh, b_ih, b_hh))

    for form in (dense, packed, step):
        form.__annotations__["hx"] = state
    on_dense, on_packed = (checked(form, cell, overloaded=True) for form in (dense, packed))

    def layers(*args: Any, **kwargs: Any) -> Any:
        second = args[1] if len(args) > 1 else kwargs.get("batch_sizes")
        is_packed = isinstance(second, Tensor) and second.ndim == 1
        return (on_packed if is_packed else on_dense)(*args, **kwargs)

    layers.__name__ = layers.__qualname__ = cell
    layers.__doc__ = f"Run layers of {description} over a batch of sequences, dense or packed."
    FUNCTIONS[cell] = layers
    step.__doc__ = f"One time step of {description}."
    function(name=f"{cell}_cell")(step)


_declare("lstm", "long short-term memory", "Sequence[Tensor]")
_declare("gru", "gated recurrent units", "Tensor")
_declare("rnn_tanh", "recurrent tanh units", "Tensor")
_declare("rnn_relu", "recurrent ReLU units", "Tensor")
