"""What every twin owes its caller: to decline what it cannot serve, and to keep no memory."""

import itertools
import sys

import numpy as np

from simd_checks import harness
from simd_checks.harness import DeclinedError, agree, once, twin

# isort: split
from borch._kernels import indices, maxima, recurrent, softmax, sums
from borch._kernels.convolution import sweep
from borch._kernels.patches import Window
from borch._kernels.products import matrix_product

WINDOW = Window((2, 2), (1, 1), (0, 0), (1, 1))


def _declines(kernel, *args, **kwargs):
    try:
        twin(kernel.__name__)(*args, **kwargs)
    except DeclinedError:
        return True
    return False


def _ones(*shape):
    return np.ones(shape, np.float32)


def check_empty_arrays_go_to_numpy(draw):
    sizes = [draw.size(), draw.size(), 0]
    draw.shuffle(sizes)
    left, right = draw.array(*sizes[:2]), draw.array(*sizes[1:])
    product = harness.module.twin("matrix_product", matrix_product)(left, right)
    assert np.array_equal(product, np.zeros((sizes[0], sizes[2])))
    empty = draw.array(*sizes)
    assert _declines(np.add, empty, 1.0) and _declines(np.exp, empty)
    assert _declines(sums.total, empty, (2,)) and _declines(softmax.softmax, empty, 2)
    assert _declines(sweep, empty[None], WINDOW, 1, (1, 1), _ones(1, sizes[0], 2, 2))


@once
def check_other_operands_go_to_numpy(draw):
    x, frozen = _ones(4, 4), _ones(4, 4)
    frozen.flags.writeable = False
    unaligned = np.zeros(65, np.uint8)[1:].view(np.float32).reshape(4, 4)
    others = (x.astype(">f4"), x.astype("f2"), x.astype("i4"), x.astype("f8"), unaligned)
    for other in (*others, x.view(np.recarray), x.tolist(), np.float64(1), 1j, None, _ones(3, 3)):
        assert _declines(np.add, x, other) and _declines(matrix_product, x, other)
    assert _declines(np.add, x, 10**400) and _declines(np.add, 1.0, 2.0)
    assert (
        _declines(np.add, x, x, out=x) and _declines(np.add, x) and _declines(np.add, x, x, frozen)
    )
    assert _declines(np.add, x, x.T, x) and _declines(np.add, x[1:], 1, x[:-1])
    assert _declines(np.exp, _ones(*[1] * 13))
    assert _declines(sums.total, x, (2,)) and _declines(softmax.softmax, x, 2)
    assert _declines(sweep, x[None, None], WINDOW, 1, (3, 3), _ones(1, 2, 2, 2))
    assert _declines(sweep, x[None, None], WINDOW, 1, (2**20, 2**20), _ones(1, 1, 2, 2))
    assert _declines(indices.add_rows, x, np.array([4], np.intp), _ones(1, 4))
    assert _declines(maxima.table_maxima, x, np.array([[4]], np.intp), _ones(4, 1), None)
    assert _declines(maxima.write_positions, x, np.full((4, 4), 2**32, np.int64), 4, True)
    states = _ones(4, 1), _ones(4, 1)
    assert _declines(recurrent.lstm_forward, x, *states, _ones(4, 1), None, [(slice(2, 6), 4)])
    assert (x == 1).all()


@once
def check_lack_of_memory_goes_to_numpy(draw):
    """Each allocation fails in turn. An in-place kernel must not have written by then."""
    draw.unruly = False
    gates, h, c, weight = draw.dense(2, 12), draw.dense(2, 3), draw.dense(2, 3), draw.dense(12, 3)
    images, kernel = draw.dense(2, 2, 3, 3).mT, draw.dense(3, 2, 2, 2)
    for call in (
        (recurrent.lstm_forward, gates, h, c, weight, None, [(slice(0, 2), 2)]),
        (sweep, images, WINDOW, 1, (2, 2), kernel, draw.dense(2, 3, 2, 2)),
        (matrix_product, gates, weight),
    ):
        for budget in itertools.count():
            grants = iter([harness.allocate] * budget)
            harness.module.allocate_with(lambda *args, grants=grants: next(grants)(*args))
            try:
                if agree(*call, may_decline=True) is not None:
                    break
            finally:
                harness.module.allocate_with(harness.allocate)
        assert budget > 1


@once
def check_memory_growth_between_calls(draw):
    import pyodide_js

    def heap_size():
        return pyodide_js._module.HEAP8.length

    left, right, ballast = draw.dense(9, 20), draw.dense(20, 11), []
    harness.module.allocate_with(None)
    try:
        for _ in range(3):
            before = heap_size()
            while heap_size() == before:
                ballast.append(np.empty(1 << 25, np.uint8))
            fresh = ballast[-1][-left.nbytes :].view(np.float32).reshape(left.shape)
            fresh[...] = left
            agree(matrix_product, fresh, right)
            agree(np.add, left, fresh, ulps=0)
        # The result is larger than all memory so far, which therefore grows inside the call.
        ballast.clear()
        rows = heap_size() // (4 * 1024) + 1
        outer = twin("matrix_product")(_ones(rows, 1), _ones(1, 1024))
        assert outer[0, 0] == outer[-1, -1] == 1
    finally:
        harness.module.allocate_with(harness.allocate)


@once
def check_nothing_leaks(draw):
    images, weight = _ones(1, 1, 3, 3).mT, _ones(2, 1, 2, 2)
    convolve, add = twin("sweep"), twin("add")

    def work():
        for _ in range(300):
            convolve(images, WINDOW, 1, (2, 2), weight)
            add(images, 1)
            _declines(sweep, images, WINDOW, 1, (2, 2), weight, None, weight)
        return sys.getallocatedblocks()

    harness.module.allocate_with(None)
    try:
        before = work()
        assert work() - before < 30
    finally:
        harness.module.allocate_with(harness.allocate)
