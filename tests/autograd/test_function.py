from support.oracle import cases, errors

test_custom_function = cases(
    """
    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, scale):
            ctx.save_for_backward(x)
            ctx.scale = scale
            print(ctx.needs_input_grad, torch.is_grad_enabled())
            return scale * x ** 3
        @staticmethod
        def backward(ctx, grad):
            return grad * 3 * ctx.scale * ctx.saved_tensors[0] ** 2, None
    y = Cube.apply(leaf(3), 2)
    y, repr(y.grad_fn), history(y), Cube.apply(data(2), 1)
    """,
    """
    class Exp(torch.autograd.Function):
        @staticmethod
        def forward(x):
            return x.exp(), x.argmax(), x * 2
        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(output[0])
        @staticmethod
        def backward(ctx, first, index, unused):
            return first * ctx.saved_tensors[0] + 2 * unused
    Exp.apply(leaf(3))[:2]
    """,
    """
    class Reverse(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x)
        backward = staticmethod(lambda ctx, grad: -grad)
    x = leaf(2)
    Reverse.apply(x), x.is_leaf
    """,
    """
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.mark_dirty(x)
            return x.mul_(2)
        backward = staticmethod(lambda ctx, grad: 2 * grad)
    x = leaf(4) * 1
    Double.apply(x[:2]), Double.apply(x)
    """,
)

test_custom_function_errors = errors(
    """
    class Few(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x, y: x + y)
        backward = staticmethod(lambda ctx, grad: grad)
    Few.apply(leaf(), leaf()).backward()
    """,
    """
    class Misshapen(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.sum())
        backward = staticmethod(lambda ctx, grad: torch.ones(3))
    Misshapen.apply(leaf(2)).backward()
    """,
    """
    class Once(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)
        backward = staticmethod(torch.autograd.function.once_differentiable(lambda ctx, grad: grad * 2))
    x = leaf()
    torch.autograd.grad(Once.apply(x) ** 2, x, create_graph=True)[0].backward()
    """,
)
