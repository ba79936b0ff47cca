"""Random graphs of small integers, and their gradients worked out without the engine.

The reference computes in Python's integers, one cell at a time. It pulls: a node's gradient is
the sum over its consumers, asked for recursively. The engine pushes, in floats that stay exact.
"""

import functools
import itertools
import math
import operator
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

import borch

SHAPES = [(), (2,), (3,), (2, 1), (1, 3), (2, 2), (2, 3), (3, 2), (3, 3)]
LARGEST = 2**24  # of a value's bound, so that gradients and inner products stay far below 2**53
OPS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "matmul": operator.matmul,
    "linear": lambda x, W: x @ W.T,
}


class Node(NamedTuple):
    value: np.ndarray  # of Python integers
    tracked: bool
    bound: int  # what the value would be if nothing cancelled or vanished
    op: str = ""  # empty for a leaf
    operands: tuple[int, ...] = ()


def integers(shape):
    cells = st.lists(st.integers(-3, 3), min_size=math.prod(shape), max_size=math.prod(shape))
    return cells.map(lambda each: np.array(each, object).reshape(shape))


def result_shape(op, left, right):
    """None if the op does not take these shapes."""
    if op in ("matmul", "linear"):
        right = right[::-1] if op == "linear" else right
        fits = len(left) == len(right) == 2 and left[1] == right[0]
        return (left[0], right[1]) if fits else None
    pairs = zip(left[::-1], right[::-1], strict=False)
    return np.broadcast_shapes(left, right) if all(1 in p or p[0] == p[1] for p in pairs) else None


def _source_cell(cell, shape):
    return tuple(0 if size == 1 else i for i, size in zip(cell[len(cell) - len(shape) :], shape, strict=True))  # fmt: skip


def terms(op, left, right):
    """Yield (result cell, left cell, right cell) for each pair of cells that the op combines."""
    for cell in np.ndindex(result_shape(op, left, right)):
        if op in ("matmul", "linear"):
            for k in range(left[1]):
                yield cell, (cell[0], k), (k, cell[1]) if op == "matmul" else (cell[1], k)
        else:
            yield cell, _source_cell(cell, left), _source_cell(cell, right)


def _combined(op, left, right):
    result = np.zeros(result_shape(op, left.shape, right.shape), object)
    combine = OPS[op] if op in ("add", "sub") else operator.mul
    for cell, i, j in terms(op, left.shape, right.shape):
        result[cell] += combine(left[i], right[j])
    return result


def contribution(op, left, right, side, grad):
    """What a result with gradient `grad` gives to its left (0) or right (1) operand."""
    share = np.zeros((left, right)[side].shape, object)
    for cell, i, j in terms(op, left.shape, right.shape):
        slopes = {"add": (1, 1), "sub": (1, -1)}.get(op, (right[j], left[i]))
        share[(i, j)[side]] += grad[cell] * slopes[side]
    return share


def _bound(op, left, right):
    return left.bound + right.bound if op in ("add", "sub") else 3 * left.bound * right.bound


@st.composite
def graphs(draw):
    """A list of nodes, each newer than its operands, with the output's position and its seed."""
    nodes = [
        Node(draw(integers(shape)), not position or draw(st.booleans()), 3)
        for position, shape in enumerate(draw(st.lists(st.sampled_from(SHAPES), min_size=2, max_size=5)))
    ]  # fmt: skip
    for _ in range(draw(st.integers(3, 12))):
        op = draw(st.sampled_from(list(OPS)))
        pairs = [
            (i, j)
            for (i, a), (j, b) in itertools.product(reversed(list(enumerate(nodes))), repeat=2)
            if result_shape(op, a.value.shape, b.value.shape) is not None
            and _bound(op, a, b) < LARGEST
        ]
        if pairs:
            pair = draw(st.sampled_from(pairs))
            a, b = nodes[pair[0]], nodes[pair[1]]
            nodes.append(Node(_combined(op, a.value, b.value), a.tracked or b.tracked, _bound(op, a, b), op, pair))  # fmt: skip
    output = draw(st.sampled_from([i for i, node in enumerate(nodes) if node.tracked][::-1][:3]))
    return nodes, output, draw(integers(nodes[output].value.shape))


def reference_gradients(nodes, output, seed):
    """Each node's gradient, or None where no gradient arrives."""

    @functools.cache
    def pulled(position):
        if position == output:
            return seed
        shares = [
            contribution(node.op, *[nodes[i].value for i in node.operands], side, pulled(consumer))
            for consumer, node in enumerate(nodes)
            for side, operand in enumerate(node.operands)
            if operand == position and pulled(consumer) is not None
        ]
        return np.array(sum(shares), object) if shares and nodes[position].tracked else None

    return [pulled(position) for position in range(len(nodes))]


def tensor(values):
    return borch.tensor(np.array(values, np.float64))


def leaves_of(nodes, scale=1):
    return [tensor(n.value * scale).requires_grad_(n.tracked) for n in nodes if not n.op]


def run(nodes, leaves):
    """The tensor at every node."""
    tensors = list(leaves)
    for node in nodes[len(leaves) :]:
        tensors.append(OPS[node.op](*[tensors[i] for i in node.operands]))
    return tensors
