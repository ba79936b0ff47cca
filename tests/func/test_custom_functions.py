"""`autograd.Function` under the transforms."""

import textwrap

import pytest

import borch
from support.oracle import cases, errors

# The derivative rules are deliberately not those of `forward`, so a bypassed rule shows.
FUNCTIONS = """
func = torch.func

class Scale(torch.autograd.Function):
    generate_vmap_rule = True
    @staticmethod
    def forward(x, w):
        return x * x * w
    @staticmethod
    def setup_context(ctx, inputs, output):
        x, w = inputs
        ctx.save_for_backward(x, w, output)
        ctx.save_for_forward(x, w, output)
    @staticmethod
    def backward(ctx, grad):
        x, w, y = ctx.saved_tensors
        return grad * w * x.cos() * 2, grad * y
    @staticmethod
    def jvp(ctx, dx, dw):
        x, w, _ = ctx.saved_tensors
        return dx * x.sin() + 3 * dw * w

class Sort(torch.autograd.Function):
    @staticmethod
    def forward(x, dim):
        order = torch.tensor(np.argsort(x.detach().numpy(), dim))
        return x.gather(dim, order), order
    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.dim = inputs[1]
        ctx.mark_non_differentiable(output[1])
        ctx.save_for_backward(output[1])
        ctx.save_for_forward(output[1])
    @staticmethod
    def backward(ctx, grad, _):
        return 2 * grad.gather(ctx.dim, ctx.saved_tensors[0].argsort(ctx.dim)), None
    @staticmethod
    def jvp(ctx, dx, _):
        return 3 * dx.gather(ctx.dim, ctx.saved_tensors[0]), None
    @staticmethod
    def vmap(info, in_dims, x, dim):
        return Sort.apply(x.movedim(in_dims[0], -1), dim), (x.ndim - 1, x.ndim - 1)

class Reverse(torch.autograd.Function):
    generate_vmap_rule = True
    forward = staticmethod(lambda x: x.view_as(x))
    setup_context = staticmethod(lambda ctx, inputs, output: None)
    backward = staticmethod(lambda ctx, grad: -grad)

class Bare(torch.autograd.Function):
    forward = staticmethod(lambda x: x * 2)
    setup_context = staticmethod(lambda ctx, inputs, output: None)
    backward = staticmethod(lambda ctx, grad: grad * 5)

class Old(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.y = x.exp()
        return ctx.y.clone()
    backward = staticmethod(lambda ctx, grad: grad * ctx.y * 2)
    jvp = staticmethod(lambda ctx, dx: dx * ctx.y * 3)

scale = lambda x, w: Scale.apply(x, w).tanh().sum()
sort = lambda x: (Sort.apply(x, 0)[0].cumsum(0) ** 2).sum()
"""


def with_functions(*sources):
    return [
        f"# {' '.join(source.split())}{FUNCTIONS}{textwrap.dedent(source)}" for source in sources
    ]


test_generated_rule = cases(*with_functions(
    "func.vmap(Scale.apply)(data(4, 3), data(4, 3))",
    "func.vmap(scale, (0, None))(leaf(4, 3), leaf(3)) * 1",
    "func.vmap(scale, (None, 1))(leaf(2, 3), leaf(3, 4)) * 1",
    "func.vmap(func.vmap(scale, (0, None)), (None, 0))(leaf(4, 3), leaf(2, 3)) * 1",
    "func.vmap(func.grad(scale, (0, 1)), (0, None))(data(4, 3), data(3))",
    "func.grad(lambda w, x: func.vmap(scale, (0, None))(x, w).sum())(data(3), data(4, 3))",
    "func.vmap(lambda x: Scale.apply(x, x).sum() * Reverse.apply(x))(leaf(4, 3)) * 1",
    "func.vmap(func.grad(lambda x: (Reverse.apply(x) * x.sin()).sum()))(data(4, 3))",
))  # fmt: skip

test_own_rule = cases(*with_functions(
    "func.vmap(lambda x: Sort.apply(x, 0))(data(4, 3))[1].tolist()",
    "func.vmap(func.vmap(sort))(leaf(2, 4, 3)) * 1",
    "func.vmap(func.grad(sort))(data(4, 3)).contiguous()",
    "func.vmap(lambda x, w: sort(w) * x, (0, None))(data(4, 3), leaf(3)) * 1",
    "func.vmap(func.grad(lambda w, x: Sort.apply(w, 0)[0] @ x), (None, 0))(data(3), data(4, 3))",
))  # fmt: skip

test_forward_mode = cases(*with_functions(
    "func.jvp(scale, (data(3), data(3)), (data(3), data(3)))",
    "w = data(3); func.jvp(lambda x: scale(x, w), (data(3),), (data(3),))",
    "func.jvp(func.vmap(scale), (data(2, 3), data(2, 3)), (data(2, 3), data(2, 3)))",
    "func.jvp(func.vmap(sort), (data(2, 3),), (data(2, 3),))",
    "[J(sort)(data(3)).contiguous() for J in (func.jacfwd, func.jacrev, func.hessian)]",
    "func.hessian(scale, 1)(data(3), data(3)).contiguous()",
    "func.vmap(func.jacfwd(scale))(data(2, 3), data(2, 3)).contiguous()",
    """
    from_ad = torch.autograd.forward_ad
    with from_ad.dual_level():
        tangent = from_ad.unpack_dual(Old.apply(from_ad.make_dual(data(3), data(3)))).tangent
    tangent
    """,
    "torch.autograd.functional.jacobian(Old.apply, data(3), vectorize=True)",
))  # fmt: skip

test_missing_rules = errors(*with_functions(
    "func.vmap(Bare.apply)(data(2, 3))",
    "func.vmap(lambda x: x * Bare.apply(data()))(data(2, 3))",
    "func.jvp(Bare.apply, (data(3),), (data(3),))",
    "func.vmap(Old.apply)(data(2, 3))",
    "func.grad(Old.apply)(data())",
    "func.jvp(Old.apply, (data(3),), (data(3),))",
))  # fmt: skip


def test_jet_names_the_function():
    scope = {"torch": borch}
    exec(FUNCTIONS, scope)
    with pytest.raises(borch.BorchError, match="Bare"):
        borch.jet.jet(scope["Bare"].apply, borch.ones(2), borch.ones(2), 2)
