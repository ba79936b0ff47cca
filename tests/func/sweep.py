"""Runs each transform over the differentiable ops of PyTorch's op database, on both libraries.

    python tests/func/sweep.py [--only REGEX] [--cap N] [--seed N] [--transforms NAME ...]

It prints a line for each sample that does not match. Where PyTorch itself has no rule for a
transform, the answer is worked out from its plain autograd, so ours is checked there too.
"""

import argparse
import collections
import functools
import itertools
import math
import random
import re
import sys
import warnings
from pathlib import Path

import numpy as np
import torch

import borch
import borch.jet

sys.path.insert(0, str(Path(__file__).parents[1] / "conformance/scoreboard"))
from bridge import Side, describe, to_numpy
from invariants import ORDER_FREE, SIGN_FREE, UNINITIALISED
from judge import classify, explain, reseed, thin

from ops import POOL, public_ops

BATCH = 2
LARGEST = 2000  # elements of an input
TOLERANCES = {"half": 1e-2, "bfloat16": 1e-1, "float": 1e-4, "cfloat": 1e-4}  # for ops that round
# PyTorch's third derivative of a norm treats its statistics as constants. tests/jet checks ours.
NO_ORACLE_FOR_JETS = re.compile(r"(batch|layer|instance|group)_norm")


def _bent(y):
    """Adds curvature, so that a linear op's second derivatives are not just zeros."""
    return (y.double() + 0.5).atan()


class Problem:
    """One sample of one op in one library, as a function from its tensors to a tuple of tensors."""

    def __init__(self, op, sample, side, seed):
        self.op, self.sample, self.side, self.seed = op, sample, side, seed
        self.lib, self.func = side.lib, side.lib.func
        items = Side(torch).walk((sample.input, sample.args, sample.kwargs))
        self.originals = list({id(x): x for _, x in items if isinstance(x, torch.Tensor)}.values())
        self.tensors = [side.convert(x, {}) for x in self.originals]
        self.moving = [i for i, x in enumerate(self.originals) if x.requires_grad]
        self.primals = tuple(self.tensors[i] for i in self.moving)
        if op.op is getattr(torch.Tensor, op.name, None):
            self.function = getattr(side.lib.Tensor, op.name)
        elif str(getattr(op.op, "__module__", "")).startswith("torch.testing"):
            self.function = side.function(op.op)
        else:
            self.function = side.find(op.name)

    def call(self, *tensors):
        sample, made = self.sample, dict(zip(map(id, self.originals), tensors, strict=True))
        first, args, kwargs = self.side.convert((sample.input, sample.args, sample.kwargs), made)
        result = self.function(first, *args, **kwargs)
        result = self.side.convert(sample.output_process_fn_grad, {})(result)
        outputs = [x for _, x in self.side.walk(result) if isinstance(x, self.lib.Tensor)]
        if self.op.name in SIGN_FREE:
            outputs = [x.abs() for x in outputs]
        return tuple(outputs)

    def floats(self, *tensors):
        """The floating-point outputs, with complex ones as their parts."""
        outputs = [self.lib.view_as_real(x.resolve_conj()) if x.is_complex() else x for x in self.call(*tensors)]  # fmt: skip
        return tuple(x for x in outputs if x.is_floating_point())

    def with_primals(self, primals, tensors=None):
        tensors = [x.clone() for x in tensors or self.tensors]  # some ops update their buffers
        for position, primal in zip(self.moving, primals, strict=True):
            tensors[position] = primal
        return tensors

    def f(self, *primals):
        return self.floats(*self.with_primals(primals))

    def noise(self, like, key):
        values = np.random.default_rng([self.seed, key]).normal(size=tuple(like.shape))
        return self.lib.tensor(values).to(like.dtype)

    def loss_of(self, *tensors):
        return sum((_bent(y) * self.noise(y, i)).sum() for i, y in enumerate(self.floats(*tensors)))

    def loss(self, *primals):
        return self.loss_of(*self.with_primals(primals))

    def small(self, z):
        """The op as a map between two short vectors, whose Jacobians are cheap."""
        steps = [z[0] * self.noise(x, 10 + i) + z[1] * self.noise(x, 20 + i) for i, x in enumerate(self.primals)]  # fmt: skip
        outputs = self.f(*[x + step for x, step in zip(self.primals, steps, strict=True)])
        rows = [sum((_bent(y) * self.noise(y, k + i)).sum() for i, y in enumerate(outputs)) for k in (0, 5)]  # fmt: skip
        return self.lib.stack(rows)

    def origin(self):
        return self.lib.zeros(2, dtype=self.lib.float64)

    def batches(self):
        """Each tensor, or a batch of two different ones, with where its batch dimension is."""
        rng = random.Random(self.seed)
        chosen = [rng.random() < 0.6 for _ in self.tensors]
        chosen[rng.randrange(len(chosen))] = True
        last = not self.op.name.startswith("as_strided")  # these read the layout itself
        dims = [rng.choice((0, 0, x.ndim * last)) if flag else None for x, flag in zip(self.tensors, chosen, strict=True)]  # fmt: skip
        return [
            x.clone() if dim is None else self.lib.stack([x, self._another(x)], dim)
            for x, dim in zip(self.tensors, dims, strict=True)
        ], tuple(dims)

    def _another(self, x):
        if x.is_floating_point():
            return x * 0.875
        return x.flip(-1) if x.ndim and self.seed % 2 else x


def _looped(p, function, batches, dims):
    results = [
        function(*[x if dim is None else x.select(dim, i) for x, dim in zip(batches, dims, strict=True)])
        for i in range(BATCH)
    ]  # fmt: skip
    return [p.lib.stack(column) for column in zip(*results, strict=True)]


def _tangents(p):
    return tuple(p.noise(x, 30 + i) for i, x in enumerate(p.primals))


def _per_sample(p):
    return p.func.grad(p.loss_of, tuple(p.moving))


def _grad_of(p, mapping):
    batches, dims = p.batches()

    def total(*tensors):
        return sum((y * p.noise(y, 0)).sum() for y in mapping(lambda *x: (p.loss_of(*x),), tensors, dims))  # fmt: skip

    return p.func.grad(total, tuple(p.moving))(*batches)


def _mapped(p, function, batches, dims):
    return p.func.vmap(function, dims)(*batches)


def _vjp(p):
    outputs, pull_back = p.func.vjp(p.f, *p.primals)
    return outputs, pull_back(tuple(p.noise(y, i) for i, y in enumerate(outputs)))


def _taylor(p):
    return borch.jet.jet(lambda z: p.small(z)[0], p.origin(), p.origin() + 1, 3)


def _taylor_by_autograd(p):
    t = torch.zeros((), dtype=torch.float64, requires_grad=True)
    tower = [p.small(t.expand(2))[0]]
    for _ in range(3):
        tower += torch.autograd.grad(tower[-1] + 0 * t, t, create_graph=True)
    return torch.stack([each / math.factorial(k) for k, each in enumerate(tower)]).detach()


def _jacobian(f, z):
    return torch.autograd.functional.jacobian(f, z, create_graph=z.requires_grad)


# name: (the transform, the same from plain autograd or a loop)
TRANSFORMS = {
    "vmap": (
        lambda p: _mapped(p, p.call, *p.batches()),
        lambda p: _looped(p, p.call, *p.batches()),
    ),
    "grad": (lambda p: p.func.grad(p.loss, tuple(range(len(p.primals))))(*p.primals), None),
    "vjp": (_vjp, None),
    "jvp": (
        lambda p: p.func.jvp(p.f, p.primals, _tangents(p)),
        lambda p: torch.autograd.functional.jvp(p.f, p.primals, _tangents(p)),
    ),
    "jacrev": (lambda p: p.func.jacrev(p.small)(p.origin()), lambda p: _jacobian(p.small, p.origin())),
    "jacfwd": (lambda p: p.func.jacfwd(p.small)(p.origin()), lambda p: _jacobian(p.small, p.origin())),
    "hessian": (
        lambda p: p.func.hessian(lambda z: p.small(z)[0])(p.origin()),
        lambda p: torch.autograd.functional.hessian(lambda z: p.small(z)[0], p.origin()),
    ),
    "jacfwd(jacrev)": (
        lambda p: p.func.jacfwd(p.func.jacrev(p.small))(p.origin()),
        lambda p: _jacobian(functools.partial(_jacobian, p.small), p.origin()),
    ),
    "vmap(grad)": (
        lambda p: _mapped(p, _per_sample(p), *p.batches()),
        lambda p: _looped(p, _per_sample(p), *p.batches()),
    ),
    "grad(vmap)": (
        lambda p: _grad_of(p, functools.partial(_mapped, p)),
        lambda p: _grad_of(p, functools.partial(_looped, p)),
    ),
    "jet": (lambda p: (_taylor if p.lib is borch else _taylor_by_autograd)(p), None),
}  # fmt: skip


def _attempt(transform, op, sample, lib, seed):
    """The results as arrays, or the exception."""
    side = Side(lib)
    try:
        result = transform(Problem(op, sample, side, seed))
        return [(to_numpy(x), x.requires_grad) for _, x in side.walk(result)]
    except Exception as error:
        return error


def _difference(got, want, tolerance):
    if len(got) != len(want):
        return f"{len(got)} results, torch {len(want)}"
    for position, ((a, tracked), (b, wanted)) in enumerate(zip(got, want, strict=True)):
        if (a.shape, a.dtype, tracked) != (b.shape, b.dtype, wanted):
            return (
                f"[{position}] is {a.dtype}{a.shape} {tracked}, torch {b.dtype}{b.shape} {wanted}"
            )
        slack = max(tolerance, 1e-4) if b.dtype == np.float32 else tolerance
        a, b = a + 0.0, b + 0.0
        scale = np.abs(b[np.isfinite(b)]).max(initial=1)
        close = np.isclose(a, b, slack, slack * scale) | ~(np.isfinite(a) | np.isfinite(b))
        if not close.all():
            return f"[{position}] has {a[~close][0]:.6g}, torch {b[~close][0]:.6g}"
    return None


def judge(name, op, sample, seed):
    """The verdict on one sample under one transform, and its reason."""
    if name == "jet" and NO_ORACLE_FOR_JETS.search(op.name):
        return "skipped", ""
    (direct, plain), tolerance = TRANSFORMS[name], TOLERANCES.get(op.name, 1e-6)
    want = _attempt(direct, op, sample, torch, seed)
    torch_can = not isinstance(want, Exception)
    if not torch_can and plain:
        want = _attempt(plain, op, sample, torch, seed)
    if isinstance(want, Exception):
        return "skipped", explain(want)
    got = _attempt(direct, op, sample, borch, seed)
    if isinstance(got, Exception):
        return (classify(got) if torch_can else "skipped"), explain(got)
    if name == "jet" and np.isnan(want[0][0]).any():
        return "skipped", "nested autograd loses the answer to NaN"
    problem = _difference(got, want, tolerance)
    if problem and torch_can and plain:  # PyTorch's two routes disagree at kinks, and by its bugs
        other = _attempt(plain, op, sample, torch, seed)
        if not isinstance(other, Exception) and not _difference(got, other, tolerance):
            return "match by autograd", problem
    return ("WRONG", problem) if problem else ("match", "")


def _draws(op, sample):
    before = torch.manual_seed(0).get_state()
    _attempt(lambda p: p.call(*p.tensors), op, sample, torch, 0)
    return not torch.equal(before, torch.get_rng_state())


def _usable(sample):
    items = Side(torch).walk((sample.input, sample.args, sample.kwargs))
    tensors = [x for _, x in items if isinstance(x, torch.Tensor)]
    return any(x.requires_grad for x in tensors) and all(x.numel() <= LARGEST for x in tensors)


def differentiable_ops():
    return {
        name: op
        for name, op in public_ops().items()
        if op.supports_autograd
        and torch.float64 in op.supported_backward_dtypes("cpu")
        and op.name not in UNINITIALISED
    }


def samples_of(op, cap, seed):
    """Samples without random draws, whose results have one order."""
    reseed(seed, op.full_name)
    pool = op.sample_inputs("cpu", torch.float64, requires_grad=True, set_seed=False)
    samples = [sample for sample in itertools.islice(pool, POOL) if _usable(sample)]
    if op.name in ORDER_FREE:
        samples = [s for s in samples if op.name == "topk" and s.args[3:] != (False,)]
    return [sample for sample in thin(samples, cap) if not _draws(op, sample)]


def sweep(only="", cap=1, seed=0, transforms=tuple(TRANSFORMS)):
    """Yield (verdict, transform, op, description) for each sample and transform."""
    for name, op in differentiable_ops().items():
        if not re.search(only, name):
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results = [
                (transform, sample, *judge(transform, op, sample, seed + index))
                for index, sample in enumerate(samples_of(op, cap, seed))
                for transform in transforms
            ]
        for transform, sample, verdict, reason in results:
            call = describe((sample.input, *sample.args, sample.kwargs))
            yield verdict, transform, name, f"{call} -> {reason}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="ops whose name matches")
    parser.add_argument("--cap", type=int, default=4, help="samples per op")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--transforms", nargs="+", default=list(TRANSFORMS), choices=TRANSFORMS)
    counts, ops = collections.Counter(), set()
    for verdict, transform, op, description in sweep(**vars(parser.parse_args())):
        counts[verdict] += 1
        ops.add(op)
        if verdict not in ("match", "skipped"):
            print(verdict, transform, op, description, flush=True)
    print(f"{len(ops)} ops:", dict(counts))
    return int(any(counts[verdict] for verdict in ("WRONG", "crash", "missing")))


if __name__ == "__main__":
    sys.exit(main())
