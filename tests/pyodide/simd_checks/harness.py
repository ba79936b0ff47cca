"""Drawing awkward arrays, and holding a twin to its numpy kernel and to that kernel in float64."""

import importlib
import math
import os
import random
import sys

import numpy as np

GUARD = 64  # bytes on each side of an array
POISON = 0xFF  # a NaN in both precisions, so that reading past an array shows too
SPECIALS = (math.nan, math.inf, -math.inf, 0.0, -0.0)
EXTREMES = (1e-45, 1e-38, 1e-20, 1e-4, 9.1, 20, 87.4, 88.7, 88.8, 103, 105, 1e10, 1e20, 3e38)

# With the switch off, borch's own kernels are the numpy versions, all the way down.
os.environ["BORCH_SIMD"] = "0"
simd = importlib.import_module("borch._kernels.simd")
assert simd.module is None

module, served, _guarded = None, set(), []


class DeclinedError(Exception):
    """A twin handed its call on."""


def _decline(*args, **kwargs):
    raise DeclinedError


def guarded(shape, dtype):
    block = np.full(2 * GUARD + math.prod(shape) * np.dtype(dtype).itemsize, POISON, np.uint8)
    _guarded.append(block)
    return block[GUARD:-GUARD].view(dtype).reshape(shape)


def allocate(shape, dtype):
    return guarded(np.frombuffer(shape, np.int32).tolist(), dtype)


def use(path):
    global module
    module = simd.load(path or simd.MODULE_PATH)
    module.allocate_with(allocate)


def twin(name):
    return module.twin(name, _decline)


def assert_guards_intact():
    blocks, _guarded[:] = list(_guarded), []
    for block in blocks:
        assert block[:GUARD].min() == block[-GUARD:].min() == POISON, "wrote outside an array"


def once(check):
    check.rounds = 1
    return check


class Draw(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.unruly = self.random() < 0.25  # whether this round's arrays hold NaN and infinities

    def size(self, most=19):
        return self.choice(
            [1, self.randint(1, min(most, 5)), *self.choices(range(1, most + 1), k=3)]
        )

    def shape(self, most_dims=4, most=7):
        return tuple(self.size(most) for _ in range(self.randint(0, most_dims)))

    def sprinkle(self, array, values, count):
        for _ in range(count if array.size else 0):
            array.flat[self.randrange(array.size)] = self.choice(values)

    def dense(self, *shape, dtype=np.float32, extreme=False):
        array = guarded(shape, dtype)
        array[...] = self.numbers.standard_normal(shape) * (3 if extreme else 1)
        if extreme:
            self.sprinkle(array, EXTREMES + tuple(-each for each in EXTREMES), 6)
        self.sprinkle(array, SPECIALS, self.randint(0, 2) * self.unruly)
        return array

    def array(self, *shape, **options):
        """Contiguous, or else any mixture of permuted, stepped, reversed and repeated axes."""
        if self.random() < 0.4 or not shape:
            return self.dense(*shape, **options)
        order = self.sample(range(len(shape)), len(shape))
        steps = self.choices([1, 2, -1, 0], [9, 1, 1, 1], k=len(shape))
        stored = self.dense(*[max(shape[a] * abs(steps[a]), 1) for a in order], **options)
        view = stored.transpose(np.argsort(order))[tuple(slice(None, None, s or 1) for s in steps)]
        return np.broadcast_to(view, shape) if 0 in steps or 0 in shape else view

    def broadcastable(self, shape):
        sizes = [size if self.random() < 0.8 else 1 for size in shape]
        return sizes[self.choice([0, 0, self.randint(0, len(shape))]) :]


def _copied(value, floats=None):
    if type(value) in (tuple, list):
        return type(value)(_copied(each, floats) for each in value)
    if not isinstance(value, np.ndarray):
        return value
    return value.astype(floats if floats and value.dtype.kind == "f" else value.dtype, order="C")


def _arrays(value):
    if type(value) in (tuple, list):
        return [array for each in value for array in _arrays(each)]
    return [np.asarray(value)] if isinstance(value, np.ndarray | np.generic) else []


def _reference_counts(args):
    return [sys.getrefcount(each) for each in args if isinstance(each, np.ndarray)]


def _assert_close(got, plain, exact, ulps, scale):
    assert (got.shape, got.dtype) == (plain.shape, plain.dtype), (got.shape, plain.shape)
    if not ulps or got.dtype.kind != "f":
        assert np.array_equal(got, plain, equal_nan=True), (got, plain)
        return
    finite, limits = np.isfinite(plain), np.finfo(got.dtype)
    assert np.array_equal(got[~finite], plain[~finite], equal_nan=True), (got, plain)
    if scale is None:  # a sum's error follows the size of its terms
        scale = max(np.abs(plain[finite]).max(initial=0), 1)
    allowed = ulps * (limits.eps * (np.abs(exact) + scale) + float(limits.smallest_subnormal))
    # Where float32 overflows or cancels on the way, its own result is as right as the exact one.
    error = np.fmin(np.abs(got - exact), np.abs(got - plain) * 2)
    wrong = finite & ~(error <= allowed)
    assert not wrong.any(), (got[wrong][:4], plain[wrong][:4], exact[wrong][:4])


def agree(kernel, *args, ulps=16, scale=None, may_decline=False):
    """Compare the results, and the arguments after the call. With no `ulps`, bit for bit."""
    plain_args, exact_args = _copied(args), _copied(args, np.float64)
    references = _reference_counts(args)
    try:
        result = twin(kernel.__name__)(*args)
    except DeclinedError:
        assert may_decline, f"declined {[getattr(each, 'shape', each) for each in args]}"
        for now, before in zip(_arrays(args), _arrays(plain_args), strict=True):
            assert np.array_equal(now, before, equal_nan=True), "wrote, and then declined"
        return None
    finally:
        assert_guards_intact()
    served.add(kernel.__name__)
    assert references == _reference_counts(args) or id(result) in map(id, args)
    outcomes = (result, args), (kernel(*plain_args), plain_args), (kernel(*exact_args), exact_args)
    for got, plain, exact in zip(*map(_arrays, outcomes), strict=True):
        _assert_close(got, plain, exact, ulps, scale)
    return result
