"""Seeded random sequences of views, in-place writes and backward, on both libraries."""

import random
import warnings

import numpy as np
import pytest
import torch

import borch

VIEWS = (
    "{a}[{i}]", "{a}[{i}:]", "{a}[..., ::2]", "{a}[None]", "{a}.transpose(0, -1)", "{a}.view(-1)",
    "{a}.reshape(-1)", "{a}.squeeze()", "{a}.expand(2, *{a}.shape)", "{a}.detach()", "{a}.data",
    "{a}.split(2)[-1]", "{a}.unbind(-1)[0]", "{a}.contiguous()", "{a}[..., {i}]",
)  # fmt: skip
FRESH = (
    "{a} * {b}",
    "{a} + {b}",
    "{a}.tanh()",
    "{a}.clone()",
    "{a} * 2",
    "{a}[[0, 0]]",
    "{a}.sum(0)",
)
WRITES = (
    "{a}.mul_({b}.clone())", "{a}.add_({b}.mean())", "{a}.sub_(1)", "{a}.sigmoid_()", "{a}.zero_()",
    "{a}.copy_({b}.clone())", "{a}.clamp_(-0.5, 0.5)", "{a}[{i}] = {b}.sum()", "{a}[{a} > 0] = 0.5",
    "with torch.no_grad(): {a}.mul_(0.5)",
)  # fmt: skip
BACKWARD = (
    "({a} * {a}).sum().backward(retain_graph=True)",
    "{a}.sum().backward(retain_graph=True)",
)


def start(library):
    values = np.random.default_rng(0).normal(size=(3, 3, 3))
    w, u, c = (library.tensor(each) for each in values)
    scope = {"torch": library, "t0": w.requires_grad_(), "t1": u.requires_grad_(), "t2": c}
    exec("t3 = t0 * t1", scope)
    return scope


def attempt(line, scope):
    """Whether the line fails. One line can hold two faults, and either may be reported."""
    try:
        exec(line, scope)
    except (RuntimeError, IndexError):
        return True
    return False


def observe(tensor):
    steps = [step for step, size in zip(tensor.stride(), tensor.shape, strict=True) if size > 1]
    layout = (steps, tensor.storage_offset()) if tensor.numel() else None
    return tuple(tensor.shape), layout, tensor.requires_grad


@pytest.mark.parametrize("seed", range(150))
def test_random_program_matches_torch(seed):
    rng, ours, theirs, program = random.Random(seed), start(borch), start(torch), []
    names = ["t0", "t1", "t2", "t3"]
    warnings.simplefilter("ignore")
    for step in range(40):
        family = rng.choices((VIEWS, FRESH, WRITES, BACKWARD), (4, 2, 4, 2))[0]
        line = rng.choice(family).format(
            a=rng.choice(names[-6:]), b=rng.choice(names), i=rng.randrange(2)
        )
        line = f"t{step + 4} = {line}" if family in (VIEWS, FRESH) else line
        program.append(line)
        story, failure = "\n".join(program), attempt(line, theirs)
        assert attempt(line, ours) == failure, story
        if failure and family is BACKWARD:  # how far a failed backward got is not specified
            for scope in (ours, theirs):
                scope["t0"].grad = scope["t1"].grad = None
        if not failure and family in (VIEWS, FRESH):
            names.append(f"t{step + 4}")
        for name in names:
            assert observe(ours[name]) == observe(theirs[name]), f"{name} after\n{story}"
            np.testing.assert_allclose(
                ours[name].tolist(), theirs[name].tolist(), 1e-9, 1e-12, err_msg=story
            )
        for got, want in ((ours[name].grad, theirs[name].grad) for name in ("t0", "t1")):
            assert (got is None) == (want is None), story
            if want is not None:
                np.testing.assert_allclose(got.tolist(), want.tolist(), 1e-9, 1e-12, err_msg=story)
