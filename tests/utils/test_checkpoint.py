from support.oracle import cases, errors

SETUP = """
import importlib
C = importlib.import_module(torch.__name__ + ".utils.checkpoint")
model = nn.Sequential(nn.Linear(3, 3), nn.Dropout(), nn.Tanh(), nn.Linear(3, 2), nn.Tanh())
x = data(4, 3).requires_grad_()
"""
test_gradients = cases(
    *[
        f"{SETUP}y = {call}; torch.rand(1); y.sum().backward()\n"
        "y, x.grad, model[0].weight.grad, torch.rand(1)"
        for call in (
            "C.checkpoint(model, x, use_reentrant=False)",
            "C.checkpoint(model, x)",
            "C.checkpoint(model, x, use_reentrant=True, preserve_rng_state=False)",
            "C.checkpoint(lambda k, a: (model(a) * k, 1), 2, x, use_reentrant=True)[0]",
            "C.checkpoint_sequential(model, 2, x, use_reentrant=True)",
            "C.checkpoint_sequential(model, 2, x.detach(), use_reentrant=True)",
        )
    ]
)
test_mistakes = errors(
    f"{SETUP}torch.autograd.grad(C.checkpoint(model, x, use_reentrant=True).sum(), x)",
    f"{SETUP}C.checkpoint(model, x, use_reentrant=True, scale=2)",
    f"{SETUP}C.checkpoint(model, x.detach(), use_reentrant=True).sum().backward()",
)
