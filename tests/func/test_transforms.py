import pytest

import borch
from support.oracle import cases, errors

test_grad = cases(
    "torch.func.grad(lambda x: (x.sin() * x).sum())(data(3))",
    "torch.func.grad(torch.func.grad(lambda x: x.sin() * x))(data())",
    "torch.func.grad(lambda x, w: (x * w).tanh().sum(), 1)(leaf(3), leaf(3)) * 1",
    "torch.func.grad_and_value(lambda p: (p['a'] * p['b'][0]).sum())({'a': data(2), 'b': [data(2)]})",
    "torch.func.grad(lambda x, y: (x.sum(), y), (0, 1), has_aux=True)(data(), data(2))",
    "torch.func.grad(lambda x: x * torch.func.grad(lambda y: x * y * y)(x))(data())",
    "y, back = torch.func.vjp(torch.mul, data(2), data(3, 2)); y, back(data(3, 2))",
    "torch.no_grad()(torch.func.grad(torch.sin))(leaf())",
)

test_grad_errors = errors(
    "torch.func.grad(torch.sin)(data(2))",
    "torch.func.grad(torch.sin, 1)(data())",
    "torch.func.grad(torch.sin)(1.0)",
    "torch.func.grad(lambda x: x.requires_grad_().sin())(data())",
    "torch.func.grad(lambda x: x.sin().backward())(data())",
)

test_vmap = cases(
    "torch.func.vmap(torch.dot)(leaf(4, 3), leaf(4, 3)) * 1",
    "torch.func.vmap(lambda x, w: (w @ x).tanh().sum(), (1, None))(leaf(3, 4), leaf(2, 3)) * 1",
    "torch.func.vmap(torch.func.vmap(torch.mul, (None, 0)), (0, None))(leaf(3), leaf(4)) * 1",
    "torch.func.vmap(lambda x: x.t().reshape(-1)[1:].max(0), out_dims=0)(data(4, 2, 3))",
    "torch.func.vmap(lambda x: x * data(2))(data(3, dtype=torch.double))",
    "torch.func.vmap(lambda x: x.exp(), chunk_size=2)(data(5, 2))",
    "torch.func.vmap(lambda x: x.clone()[1:].mul_(x[0]))(leaf(4, 3)) * 1",
    "torch.func.vmap(lambda x: x.new_zeros(3).index_put_((torch.tensor([1]),), x))(data(4, 1))",
    "torch.func.vmap(lambda x: x + torch.rand(2), randomness='different')(data(3))",
    "torch.func.vmap(lambda x: x + torch.rand(2), randomness='same')(data(3))",
    "torch.func.vmap(lambda x, i: torch.distributions.Categorical(logits=x).log_prob(i))(leaf(3, 2), ints(2, 3)) * 1",
    "torch.func.vmap(repr, out_dims=None)(data(2, 2))",
)

test_vmap_errors = errors(
    "torch.func.vmap(lambda x: x + torch.rand(2))(data(3))",
    "torch.func.vmap(torch.add)(data(2), data(3))",
    "torch.func.vmap(torch.sin, 2)(data(2))",
    "torch.func.vmap(torch.Tensor.item)(data(2))",
    "torch.func.vmap(torch.Tensor.numpy)(data(2))",
    "torch.func.vmap(lambda x: x if x > 0 else -x)(data(2))",
    "torch.func.vmap(lambda x: torch.zeros(2).copy_(x))(data(3, 2))",
)

test_jvp = cases(
    "torch.func.jvp(lambda x, w: (x @ w).softmax(-1)[0].log(), (data(2, 3), data(3, 4)), (data(2, 3), data(3, 4)))",
    "torch.inference_mode()(lambda: torch.func.jvp(lambda x: x.softmax(0), (data(2),), (data(2),)))()",
    """
    with torch.autograd.forward_ad.dual_level():
        print(torch.autograd.forward_ad.make_dual(data(2, 2), data(2, 2)) * 2)
    """,
    "torch.func.jvp(lambda x: x.detach() * x, (data(2),), (data(2),))",
    "torch.func.jvp(lambda x: torch.cat([x.max(0).values, x[0] ** 2]), (leaf(3, 2),), (leaf(3, 2),))[1] * 1",
    "torch.func.jvp(lambda x: (x * 1j).exp().abs(), (data(2, dtype=torch.cfloat),), (data(2, dtype=torch.cfloat),))",
    """
    def f(x):
        out = torch.zeros(3)
        early = out[1:]
        out[1] = x[0] * x[1]
        out[:2].mul_(x)
        return early * 2
    torch.func.jvp(f, (data(2),), (data(2),))
    """,
)

test_nestings = cases(
    "torch.func.hessian(lambda x: (x * 1)[:, 0].sigmoid_().prod())(data(2, 2)).contiguous()",
    "torch.func.hessian(lambda x: x.sin().prod())(data(2)).contiguous()",
    """
    f = lambda w, x: (x @ w).tanh().square().sum()
    torch.func.vmap(torch.func.grad(f), (None, 0))(leaf(3, 2), leaf(5, 3)) * 1
    """,
    """
    f = lambda x: torch.func.vmap(lambda r: (r * x[0]).sin().sum())(x).square().sum()
    torch.func.grad(f)(data(3, 2))
    """,
    """
    w = leaf(3, 3)
    f = lambda x: (w @ x).sin() * x[0]
    [g(f)(data(3)).contiguous() * 1 for g in (torch.func.jacrev, torch.func.jacfwd, torch.func.hessian)]
    """,
    """
    f = lambda x: x.exp()[:2] * x.flip(0)[:2].sigmoid()
    J = torch.func.jacrev, torch.func.jacfwd
    [torch.func.vmap(a(b(f)))(data(2, 3)).contiguous() for a in J for b in J]
    """,
    """
    f = lambda a, b: {'s': a.sum() * b, 't': a.cos()}
    [str(J(f, (0, 1))(data(2), data())) for J in (torch.func.jacrev, torch.func.jacfwd)]
    """,
    """
    def f(w, x):
        out = x.new_zeros(2)
        out[0] = (w * x).sum()
        out[1] = w[0] ** 2
        return out.prod()
    torch.func.vmap(torch.func.grad(f), (None, 0))(data(3), data(4, 3))
    """,
    """
    x = leaf(3)
    y = x.sin() * x.sum()
    torch.func.vmap(lambda v: torch.autograd.grad(y, x, v, retain_graph=True)[0])(torch.eye(3))
    """,
)


@pytest.mark.parametrize("keep", [lambda x: x, lambda x: x[1:], lambda x: x.new_zeros(2).copy_(x)])
def test_a_tensor_that_escapes_from_vmap_does_not_pass_for_its_first_example(keep):
    kept = []
    result = borch.func.vmap(lambda x: kept.append(keep(x)) or x * 2)(borch.ones(3, 2))
    assert result.sum().item() == 12
    with pytest.raises(RuntimeError, match="escaped"):
        kept[0] + 1


def test_a_distribution_checks_the_arguments_of_every_example():
    with pytest.raises(ValueError, match="scale"):
        borch.func.vmap(lambda s: borch.distributions.Normal(0, s).stddev)(
            borch.tensor([[1.0, 2], [3, -1]])
        )


def test_gradcheck_under_vmap_and_in_forward_mode():
    x, checks = borch.rand(3, dtype=borch.float64, requires_grad=True), borch.autograd.gradcheck
    options = ("check_batched_grad", "check_forward_ad", "check_batched_forward_grad")
    assert checks(lambda x: x.softmax(0) * x, x, **dict.fromkeys(options, True))
    assert not checks(
        lambda x: x.detach() * x,
        x,
        check_batched_forward_grad=True,
        check_backward_ad=False,
        raise_exception=False,
    )
