from support.oracle import cases, errors

test_functional_call = cases(
    """
    net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2))
    weights = {name: p.detach() for name, p in net.named_parameters()}
    loss = lambda w, x, y: F.cross_entropy(torch.func.functional_call(net, w, x[None]), y[None])
    torch.vmap(torch.func.grad(loss), (None, 0, 0))(weights, data(5, 3), ints(2, 5))['0.bias'], type(net[0].weight)
    """,
    """
    nets = [nn.Linear(3, 2) for _ in range(4)]
    state = torch.func.stack_module_state(nets)
    torch.vmap(lambda s, x: torch.func.functional_call(nets[0], s, x), (0, None))(state, data(5, 3)).detach().contiguous(), state
    """,
    """
    net = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    net[1].weight = net[0].weight
    torch.func.functional_call(net, {'0.weight': leaf(2, 2)}, data(1, 2))
    """,
)

test_functional_call_errors = errors(
    "torch.func.functional_call(nn.Linear(1, 1), {'weight': data(1, 1)}, data(1), strict=True)",
    "torch.func.stack_module_state([nn.Linear(1, 1), nn.ReLU()])",
)
