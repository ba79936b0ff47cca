"""The derivative of a recurrent layer in tensor ops, for gradients that need a history of their own.

It replays the layer step by step. A cell takes the input's and the state's share of the
pre-activations and the two states. It returns the new states, and a function from their gradients
to those of its four arguments.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from borch._core.public import FUNCTIONS
from borch._core.tensor import Tensor
from borch._kernels.recurrent import Steps

Stepped = tuple[Tensor, Tensor, Callable[[Tensor, Tensor], tuple[Any, ...]]]


def _joined(parts: list[Tensor], dim: int = 0) -> Any:
    return FUNCTIONS["cat"](parts, dim)


def _elman(relu: bool, from_input: Tensor, from_state: Tensor, h: Tensor, c: Tensor) -> Stepped:
    new = (from_input + from_state).relu() if relu else (from_input + from_state).tanh()

    def pull_back(dh: Tensor, dc: Tensor) -> tuple[Any, ...]:
        grad = dh * (new > 0 if relu else 1 - new * new)
        return grad, grad, 0, dc

    return new, c, pull_back


def _gru(from_input: Tensor, from_state: Tensor, h: Tensor, c: Tensor) -> Stepped:
    seen, recalled = from_input.chunk(3, 1), from_state.chunk(3, 1)
    reset, update = (seen[0] + recalled[0]).sigmoid(), (seen[1] + recalled[1]).sigmoid()
    candidate = (seen[2] + reset * recalled[2]).tanh()

    def pull_back(dh: Tensor, dc: Tensor) -> tuple[Any, ...]:
        of_candidate = dh * (1 - update) * (1 - candidate * candidate)
        gates = [
            of_candidate * recalled[2] * reset * (1 - reset),
            dh * (h - candidate) * update * (1 - update),
        ]
        of_input, of_state = [*gates, of_candidate], [*gates, of_candidate * reset]
        return _joined(of_input, 1), _joined(of_state, 1), dh * update, dc

    return candidate + update * (h - candidate), c, pull_back


def _lstm(from_input: Tensor, from_state: Tensor, h: Tensor, c: Tensor) -> Stepped:
    parts = (from_input + from_state).chunk(4, 1)
    admit, forget, reveal = (parts[index].sigmoid() for index in (0, 1, 3))
    candidate = parts[2].tanh()
    cell = forget * c + admit * candidate
    squashed = cell.tanh()

    def pull_back(dh: Tensor, dc: Tensor) -> tuple[Any, ...]:
        dc = dc + dh * reveal * (1 - squashed * squashed)
        gates = [
            dc * candidate * admit * (1 - admit),
            dc * c * forget * (1 - forget),
            dc * admit * (1 - candidate * candidate),
            dh * squashed * reveal * (1 - reveal),
        ]
        grad = _joined(gates, 1)
        return grad, grad, 0, dc * forget

    return reveal * squashed, cell, pull_back


_CELLS: dict[str, Callable[..., Stepped]] = {
    "lstm": _lstm,
    "gru": _gru,
    "rnn_tanh": functools.partial(_elman, False),
    "rnn_relu": functools.partial(_elman, True),
}


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return input @ weight.T if bias is None else input @ weight.T + bias


def _continued(first_rows: Tensor, state: Tensor) -> Any:
    """`state` with its first rows replaced. The other sequences sit this step out."""
    count = len(first_rows)
    return first_rows if count == len(state) else _joined([first_rows, state[count:]])


def derivatives(
    grads: Any,
    input: Tensor,
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None,
    b_hh: Tensor | None,
    h: Tensor,
    c: Any,
    w_hr: Tensor | None,
    cell: str,
    steps: Steps,
) -> list[Tensor | None]:
    length = math.prod(input.shape[:-1])
    inputs, c = input.reshape(length, input.size(-1)), h if c is None else c
    from_input, history = _linear(inputs, w_ih, b_ih), []
    for rows, count in steps:
        state = h[:count]
        new, new_cell, pull_back = _CELLS[cell](
            from_input[rows], _linear(state, w_hh, b_hh), state, c[:count]
        )
        history.append((rows, count, state, new, pull_back))
        h, c = _continued(new if w_hr is None else new @ w_hr.T, h), _continued(new_cell, c)
    shapes = (length, h.size(1)), h.shape, c.shape
    grad, dh, dc = (
        h.new_zeros(shape) if given is None else given.reshape(shape)
        for given, shape in zip(grads, shapes, strict=True)
    )
    per_step = []
    for rows, count, state, new, pull_back in reversed(history):
        total = dh[:count] + grad[rows]
        of_input, of_state, carried, of_cell = pull_back(
            total if w_hr is None else total @ w_hr, dc[:count]
        )
        dh, dc = _continued(of_state @ w_hh + carried, dh), _continued(of_cell, dc)
        per_step.append((rows.start, of_input, of_state, state, total, new))
    _, *columns = zip(*sorted(per_step, key=lambda step: step[0]), strict=True)
    of_input, of_state, states, totals, unprojected = (_joined(list(each)) for each in columns)
    return [
        (of_input @ w_ih).reshape(input.shape),
        of_input.T @ inputs,
        of_state.T @ states,
        of_input.sum(0),
        of_state.sum(0),
        dh,
        dc,
        None if w_hr is None else totals.T @ unprojected,
    ]
