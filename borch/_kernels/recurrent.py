"""The time loops of one recurrent layer in one direction.

Sequences are packed: the rows of all steps are stacked, and a step with fewer rows continues the
first sequences only. A forward loop turns `gates`, the inputs' share of the pre-activations, into
activations, and moves the states `h` and `c` to their final values, all in place. A backward loop
moves the gradients of the final states, in place, to those of the initial ones.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from borch._kernels.products import matrix_product
from borch._kernels.simd import accelerated
from borch._kernels.ufuncs import tanh

Floats = NDArray[Any]
Steps = Sequence[tuple[slice, int]]  # each step's rows and their count, in the order of computing

_CHUNK = 1 << 16  # elements that stay in the cache


def _per_row(gates: Floats, state: Floats) -> Floats:
    return np.empty((len(gates), state.shape[1]), gates.dtype)


def _split(gates: Floats, count: int) -> Floats:
    """The gates along the first axis."""
    return gates.reshape(len(gates), count, gates.shape[1] // count).swapaxes(0, 1)


def _right_factor(weight: Floats, steps: Steps) -> Floats:
    """The transposed weight. Products are faster with it stored by rows, which pays if repeated."""
    return np.ascontiguousarray(weight.T) if len(steps) > 8 else weight.T


def elman_forward(gates: Floats, h: Floats, w_hh: Floats, relu: bool, steps: Steps) -> Floats:
    """Return the state before each step. The outputs are `gates` themselves."""
    before, recurrent = _per_row(gates, h), _right_factor(w_hh, steps)
    for rows, count in steps:
        state, new = h[:count], gates[rows]
        before[rows] = state
        new += matrix_product(state, recurrent)
        state[...] = np.maximum(new, 0, out=new) if relu else tanh(new, new)
    return before


def elman_backward(
    grad: Floats, dh: Floats, outputs: Floats, w_hh: Floats, relu: bool, steps: Steps
) -> Floats:
    """Return the gradient of the pre-activations."""
    slopes = (outputs > 0).astype(outputs.dtype) if relu else 1 - outputs * outputs
    for rows, count in reversed(steps):
        step = slopes[rows]
        step *= dh[:count] + grad[rows]
        dh[:count] = matrix_product(step, w_hh)
    return slopes


@accelerated
def gru_forward(
    gates: Floats, h: Floats, w_hh: Floats, b_hh: Floats | None, steps: Steps
) -> tuple[Floats, Floats, Floats]:
    """Return the outputs, the state before each step, and the state's share of the candidate."""
    outputs, before, recalled = (_per_row(gates, h) for _ in range(3))
    recurrent, split = _right_factor(w_hh, steps), 2 * h.shape[1]
    reset, update, candidates = _split(gates, 3)
    for rows, count in steps:
        state = h[:count]
        before[rows] = state
        from_state = matrix_product(state, recurrent)
        if b_hh is not None:
            from_state += b_hh
        both = np.exp(-(gates[rows, :split] + from_state[:, :split]))
        both += 1
        np.reciprocal(both, out=gates[rows, :split])
        recalled[rows] = from_state[:, split:]
        candidates[rows] = candidate = np.tanh(reset[rows] * recalled[rows] + candidates[rows])
        state -= candidate
        state *= update[rows]
        state += candidate
        outputs[rows] = state
    return outputs, before, recalled


@accelerated
def gru_backward(
    grad: Floats, dh: Floats, saved: Sequence[Floats], w_hh: Floats, steps: Steps
) -> tuple[Floats, Floats]:
    """Return the gradients of the input's and of the state's share of the pre-activations."""
    gates, before, recalled = saved
    reset, update, candidate = _split(gates, 3)
    of_candidate, of_state = (1 - update) * (1 - candidate * candidate), np.empty_like(gates)
    slopes = _split(of_state, 3)
    slopes[2] = of_candidate * reset
    slopes[0] = slopes[2] * recalled * (1 - reset)
    slopes[1] = (before - candidate) * update * (1 - update)
    for rows, count in reversed(steps):
        total = dh[:count] + grad[rows]
        slopes[:, rows] *= total
        of_candidate[rows] *= total
        total *= update[rows]
        np.add(matrix_product(of_state[rows], w_hh), total, out=dh[:count])
    of_input = of_state.copy()
    _split(of_input, 3)[2] = of_candidate
    return of_input, of_state


@accelerated
def lstm_forward(
    gates: Floats, h: Floats, c: Floats, w_hh: Floats, w_hr: Floats | None, steps: Steps
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the outputs, both states before each step, and the tanh of the cell after it."""
    outputs, before = _per_row(gates, h), _per_row(gates, h)
    cells, squashed = _per_row(gates, c), _per_row(gates, c)
    recurrent = _right_factor(w_hh, steps)
    # sigmoid(x) = tanh(x / 2) / 2 + 1 / 2, so one call of tanh serves all four gates.
    scale = np.array([0.5, 0.5, 1, 0.5], gates.dtype).repeat(c.shape[1])
    shift = 1 - scale
    admit, forget, candidate, reveal = _split(gates, 4)
    for rows, count in steps:
        state, cell, step = h[:count], c[:count], gates[rows]
        before[rows], cells[rows] = state, cell
        step += matrix_product(state, recurrent)
        step *= scale
        tanh(step, step)
        step *= scale
        step += shift
        cell *= forget[rows]
        cell += admit[rows] * candidate[rows]
        new = reveal[rows] * tanh(cell, squashed[rows])
        outputs[rows] = state[...] = new if w_hr is None else matrix_product(new, w_hr.T)
    return outputs, before, cells, squashed


def _lstm_slopes(gates: Floats, cells: Floats, squashed: Floats) -> tuple[Floats, Floats]:
    """The factors of the gates' and the cell's gradients that do not depend on later steps."""
    of_gates, into_cell = np.empty(gates.shape, gates.dtype), _per_row(gates, squashed)
    height = max(_CHUNK // max(gates.shape[1], 1), 1)
    for start in range(0, len(gates), height):
        rows = slice(start, start + height)
        admit, _, candidate, reveal = _split(gates[rows], 4)
        part = np.subtract(1, gates[rows], of_gates[rows])
        part *= gates[rows]
        slopes = _split(part, 4)
        slopes[0] *= candidate
        slopes[1] *= cells[rows]
        np.multiply(1 - candidate * candidate, admit, out=slopes[2])
        slopes[3] *= squashed[rows]
        np.multiply(1 - squashed[rows] * squashed[rows], reveal, out=into_cell[rows])
    return of_gates, into_cell


@accelerated
def lstm_backward(
    grad: Floats,
    dh: Floats,
    dc: Floats,
    saved: Sequence[Floats],
    w_hh: Floats,
    w_hr: Floats | None,
    steps: Steps,
) -> tuple[Floats, Floats | None]:
    """Return the gradients of the pre-activations and of the projection."""
    gates, _, cells, squashed = saved
    _, forget, _, reveal = _split(gates, 4)
    of_gates, into_cell = _lstm_slopes(gates, cells, squashed)
    slopes = _split(of_gates, 4)
    of_outputs = grad if w_hr is None else grad.copy()
    for rows, count in reversed(steps):
        total, cell = dh[:count] + grad[rows], dc[:count]
        if w_hr is not None:
            of_outputs[rows] = total
            total = matrix_product(total, w_hr)
        slopes[3, rows] *= total
        total *= into_cell[rows]
        cell += total
        slopes[:3, rows] *= cell
        cell *= forget[rows]
        dh[:count] = matrix_product(of_gates[rows], w_hh)
    return of_gates, None if w_hr is None else matrix_product(of_outputs.T, reveal * squashed)
