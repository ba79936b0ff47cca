from support.oracle import cases, errors

test_sequential = cases(
    "m = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Flatten(0)); m(leaf(4, 2)), m[1:], m[-1], len(m)",
    "import collections; m = nn.Sequential(collections.OrderedDict(a=nn.ReLU(), b=nn.Tanh())); m[0] = nn.Identity(); m, m.b",
    "m = nn.Sequential(nn.ReLU(), nn.Tanh()); m.insert(1, nn.Sigmoid()).append(nn.Identity()); del m[0]; m.pop(-1), m",
    "m = nn.Sequential(nn.ReLU()); m += nn.Sequential(nn.Tanh()); m *= 2; m + m, 2 * m",
)
test_module_containers = cases(
    "m = nn.ModuleList([nn.Sequential(nn.ReLU()) for _ in range(3)] + [nn.Tanh()]); m, m[1:], m + m, nn.ModuleList()",
    "m = nn.ModuleList([nn.ReLU()]); m += [nn.Tanh()]; m.insert(0, nn.Sigmoid()); del m[1:2]; m",
    "m = nn.ModuleDict({'b': nn.ReLU(), 'a': nn.Tanh()}); m.update([('c', nn.Linear(1, 1))]); m.pop('a'), m, list(m), 'b' in m",
)
test_parameter_containers = cases(
    "m = nn.ParameterList([data(2, 3), 4]); m.append(data(1)); m, m[::2], m[-1], m.state_dict()",
    "m = nn.ParameterDict({'b': data(2), 'a': 3}); m['c'] = data(1); repr(m), m.popitem(), m | {'z': data(1)}, m.get('q')",
)
test_mistakes = errors(
    "nn.Sequential([nn.ReLU()])",
    "nn.Sequential(nn.ReLU)",
    "nn.Sequential(F.relu)",
    "nn.Sequential(F.gelu)",
    "nn.Sequential(torch.tanh)",
    "nn.Sequential(nn.ReLU())[3]",
    "nn.Sequential(nn.ReLU())['a']",
    "nn.ModuleList(nn.ReLU())",
    "nn.ModuleList([nn.ReLU()])(data(1))",
    "nn.ModuleDict([(1,)])",
    "nn.ParameterList(data(2))",
    "nn.ParameterDict()[1]",
    "nn.ParameterList()(1)",
)
