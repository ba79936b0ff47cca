"""Arithmetic, activations and optimizer steps."""

import numpy as np

from simd_checks.harness import agree, once, twin

# isort: split
from borch._kernels import activations, erf, gelu, masks, optimizers

EXACT_UNARY = (np.negative, np.square, np.sqrt, activations.relu)
EXACT_BINARY = (np.add, np.subtract, np.multiply, np.divide)
EXACT_GRADIENTS = (
    activations.relu_backward,
    activations.sigmoid_backward,
    activations.tanh_backward,
)
FUNCTIONS = (
    np.exp,
    np.expm1,
    np.log,
    np.log1p,
    np.tanh,
    erf.erf,
    activations.sigmoid,
    activations.silu,
)


def _shape(draw):
    return draw.choice([draw.shape(), (draw.size(1500),), (draw.size(4), draw.size(700))])


def check_unary(draw):
    x = draw.array(*_shape(draw), extreme=True)
    for kernel in EXACT_UNARY:
        agree(kernel, x, ulps=0, may_decline=0 in x.strides)
    for kernel in FUNCTIONS:
        agree(kernel, x, ulps=3, scale=0, may_decline=0 in x.strides)


@once
def check_functions_across_all_floats(draw):
    spaced = np.arange(0, 2**32, 2**32 // 40_009, np.int64).astype(np.uint32).view(np.float32)
    for x in (spaced, np.linspace(-105, 105, 20_001, dtype=np.float32), draw.dense(20_000)):
        for kernel in FUNCTIONS:
            agree(kernel, x, ulps=3, scale=0)
        for by_tanh in (False, True):
            agree(gelu.gelu, x, by_tanh, ulps=3, scale=np.abs(x))
            agree(gelu.gelu_backward, np.ones_like(x), x, by_tanh, scale=1)


def check_angles(draw):
    x = draw.dense(*_shape(draw), extreme=draw.random() < 0.2)
    x *= draw.choice([1e-20, 1, 10, 1000, 200_000])
    if draw.random() < 0.3:  # near the zeros, where a poor reduction shows most
        x[...] = np.round(x) * (np.pi / 2)
    for kernel in (np.sin, np.cos):
        agree(kernel, x, ulps=2, scale=0, may_decline=not (abs(x) <= 2**20).all())


@once
def check_exact_values(draw):
    x = np.array([0.0, -0.0, 30, -30], np.float32)
    for name in ("sin", "expm1", "log1p"):
        assert twin(name)(x[:2]).tobytes() == x[:2].tobytes()
    for name in ("tanh", "erf"):
        assert twin(name)(x).tobytes() == np.array([0.0, -0.0, 1, -1], np.float32).tobytes()
    assert twin("exp")(x)[:2].tolist() == [1, 1]
    assert twin("log")(np.ones(1, np.float32)) == 0
    assert twin("sigmoid")(x)[:3].tolist() == [0.5, 0.5, 1]
    assert twin("gelu")(x, False).tolist() == [0, 0, 30, 0]


def check_broadcasting(draw):
    shape = _shape(draw)
    x, y = (draw.array(*draw.broadcastable(shape), extreme=True) for _ in range(2))
    number = draw.choice([2, -1, 0, 0.1, 1e39, 2**40, float("nan")])
    for kernel in EXACT_BINARY:
        for pair in ((x, y), (x, number), (number, y)):
            in_order = all(np.asarray(each).flags.c_contiguous for each in pair)
            result = agree(kernel, *pair, ulps=0, may_decline=not in_order)
            if result is not None and all(0 not in np.asarray(each).strides for each in pair):
                usual = np.asarray(kernel(*pair))
                assert result.flags.c_contiguous == usual.flags.c_contiguous, "stored differently"


def check_given_output(draw):
    shape, kernel = _shape(draw), draw.choice(EXACT_BINARY)
    x, y = draw.dense(*shape), draw.array(*draw.broadcastable(shape))
    agree(kernel, x, y, draw.dense(*shape), ulps=0)
    expected = kernel(x, y)
    assert twin(kernel.__name__)(x, y, x) is x
    assert np.array_equal(x, expected, equal_nan=True)


def check_gradients(draw):
    shape = _shape(draw)
    grad, x = draw.array(*shape), draw.dense(*shape, extreme=True)
    for kernel in EXACT_GRADIENTS:
        agree(kernel, grad, x, ulps=0)
    agree(activations.leak, grad, x, draw.choice([0.01, -2, 0]), ulps=0)
    agree(activations.silu_backward, grad, x, ulps=64)
    # Infinity times the slope would show just where the tanh rounds to 1.
    agree(gelu.gelu_backward, np.asarray(grad.clip(-9, 9)), x, draw.random() < 0.5)


def check_select(draw):
    shape = _shape(draw)
    mask = np.asarray(draw.array(*draw.broadcastable(shape)) > 0)
    operands = [draw.dense(*shape), draw.array(*draw.broadcastable(shape))]
    draw.shuffle(operands)
    agree(masks.select, mask, *operands, ulps=0)
    value = draw.choice([-np.inf, 0, draw.dense()])
    agree(masks.fill_where, mask, draw.dense(*shape), value, ulps=0)


def check_optimizer_steps(draw):
    shape, share = (draw.size(700), *draw.shape(1)), draw.choice([0.1, 0.5, 0.999, 1, 0])
    target, mean, square = (draw.dense(*shape) for _ in range(3))
    grad = draw.array(*shape)
    np.abs(square, out=square)
    agree(optimizers.scale, target, share, ulps=0)
    for kernel in (optimizers.add_scaled, optimizers.plus_scaled, optimizers.blend):
        agree(kernel, target, grad, share, ulps=0)
    agree(optimizers.blend_square, square, grad, share, ulps=0)
    agree(optimizers.root_plus, square, 1e-8, *draw.choice([(), (0.3,)]), ulps=0)
    agree(optimizers.add_quotient, target, grad, square, -0.01, ulps=0)
    agree(optimizers.adam_step, target, grad, mean, square, share, 0.99, 1e-8, 0.3, -0.01, ulps=0)
