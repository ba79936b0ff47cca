"""Seeded random sequences of views, indexing and in-place writes, under nested transforms."""

import random

import numpy as np
import pytest

import borch
from borch.func import grad, hessian, jacfwd, vmap

VALUES = (
    "{a}[{i}]", "{a}[{i}:]", "{a}[..., ::2]", "{a}[None]", "{a}.transpose(0, -1)", "{a}.view(-1)",
    "{a}.reshape(-1)", "{a}.squeeze()", "{a}.expand(2, *{a}.shape)", "{a}.diagonal()", "{a}.contiguous()",
    "{a} * {b}", "{a} @ {b}", "{a}.tanh()", "{a}.sum(0)", "{a}.cumsum(0)", "{a}.max(0).values",
    "{a}[k]", "{a}[..., k]", "{a}[k, k]", "{a}.new_zeros(3, 3)", "torch.stack([{a}, {b}])",
)  # fmt: skip
WRITES = (
    "{a}.mul_({b}.clone())", "{a}.add_({b}.mean())", "{a}.sigmoid_()", "{a}.zero_()", "{a}.copy_({b}.clone())",
    "{a}[{i}] = {b}.sum()", "{a}[k[:1]] = {b}.sum()", "{a}.index_add_(0, k, {b}[:2].clone())",
)  # fmt: skip
DIMS = (0, None, 0)


def function_of(lines):
    def f(x, w, k):
        tensors = {"t0": x * 1, "t1": w * 1, "t2": x * w}
        exec("\n".join(lines), {"torch": borch, "k": k}, tensors)
        return sum((each * factor).sin().sum() for factor, each in enumerate(tensors.values(), 1))

    return f


def valid_program(rng, x, w, k):
    lines, names = [], ["t0", "t1", "t2"]
    for step in range(3, 15):
        writes = rng.random() < 0.4
        operands = {"a": rng.choice(names[-4:]), "b": rng.choice(names), "i": rng.randrange(2)}
        line = rng.choice(WRITES if writes else VALUES).format(**operands)
        longer = [*lines, line if writes else f"t{step} = {line}"]
        try:
            grad(function_of(longer), 1)(x[0], w, k[0])
            vmap(function_of(longer), DIMS)(x, w, k)
        except (RuntimeError, IndexError):
            continue
        lines, names = longer, names if writes else [*names, f"t{step}"]
    return lines


@pytest.mark.parametrize("seed", range(25))
def test_nested_transforms_agree_with_a_loop_over_backward(seed):
    borch.manual_seed(seed)
    x, w, k = borch.randn(2, 3, 3).double(), borch.randn(3, 3).double(), borch.randint(2, (2, 2))
    lines = valid_program(random.Random(seed), x, w, k)
    f = function_of(lines)
    slopes = borch.stack([grad(f, 1)(x[i], w, k[i]) for i in range(2)])
    curvature = borch.autograd.functional.hessian(lambda w: f(x[0], w, k[0]), w)
    for got, want in (
        (vmap(grad(f, 1), DIMS)(x, w, k), slopes),
        (vmap(jacfwd(f, 1), DIMS)(x, w, k), slopes),
        (jacfwd(lambda w: vmap(f, DIMS)(x, w, k))(w), slopes),
        (grad(lambda w: vmap(f, DIMS)(x, w, k).sum())(w), slopes.sum(0)),
        (hessian(f, 1)(x[0], w, k[0]), curvature),
    ):
        np.testing.assert_allclose(
            got.tolist(), want.tolist(), 1e-8, 1e-8, err_msg="\n".join(lines)
        )
