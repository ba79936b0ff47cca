from support.oracle import cases, errors

test_products = cases(
    """
    A = torch.autograd.functional
    f = lambda x, y: (x.exp() * y).sum()
    args, v = (data(2), data(2)), (data(2), data(2))
    A.vjp(f, args), A.jvp(f, args, v), A.vhp(f, args, v), A.hvp(f, args, v)
    """,
)

test_products_errors = errors(
    "torch.autograd.functional.vjp(torch.exp, data(2))",
    "torch.autograd.functional.jvp(torch.exp, data(2), data(3))",
    "torch.autograd.functional.hvp(torch.exp, data(2), data(2))",
    "torch.autograd.functional.vjp(torch.exp, [1.0])",
)

test_matrices = cases(
    "torch.autograd.functional.jacobian(lambda x, y: (x * y, x.sum()), (data(2), data(3, 2)))",
    "torch.autograd.functional.jacobian(lambda x: x.sin() * x[0], leaf(3), create_graph=True) * 1",
    "torch.autograd.functional.jacobian(torch.sin, data(3), vectorize=True).contiguous()",
    "torch.autograd.functional.hessian(lambda x, y: (x ** 3 * y).sum(), (data(2), data()))",
)

test_batched_seeds = cases(
    "x = leaf(3); torch.autograd.grad(x.sin() * x[0], [x, leaf(1)], data(4, 3), is_grads_batched=True, allow_unused=True)",
)

test_forward_ad = cases(
    """
    A = torch.autograd.forward_ad
    with A.dual_level():
        y = (A.make_dual(data(3), data(3)) * data(3)).sin()[1:]
        inside = A.unpack_dual(y).tangent
    inside, A.unpack_dual(y).tangent
    """,
)

test_forward_ad_errors = errors(
    "torch.autograd.forward_ad.make_dual(data(1), data(1))",
)

test_gradcheck = cases(
    "torch.autograd.gradcheck(lambda x, y: (x * y).tanh(), (leaf(2, dtype=torch.double), leaf(3, 2, dtype=torch.double)), check_forward_ad=True)",
    "torch.autograd.gradcheck(lambda z: z * z.abs(), leaf(2, dtype=torch.cdouble))",
    "torch.autograd.gradgradcheck(lambda x: x ** 3, leaf(2, dtype=torch.double))",
    "torch.autograd.gradcheck(lambda x: x * x.detach(), leaf(2, dtype=torch.double), raise_exception=False)",
    order=0,
)

test_gradcheck_errors = errors(
    "torch.autograd.gradcheck(lambda x: x * x.detach(), leaf(2, dtype=torch.double))",
    "torch.autograd.gradcheck(torch.exp, data(2))",
)

test_anomaly = cases(
    """
    with torch.autograd.set_detect_anomaly(True):
        inside = torch.is_anomaly_enabled()
        leaf(2).exp().sum().backward()
    inside, torch.is_anomaly_enabled()
    """,
)

test_anomaly_errors = errors(
    """
    with torch.autograd.detect_anomaly():
        (leaf(2) * 0).sqrt().mul(0).sum().backward()
    """,
    """
    with torch.autograd.detect_anomaly():
        leaf(2).exp().add_(1).sum().backward()
    """,
)
