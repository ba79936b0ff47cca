"""nn.utils: clipping, constraints on weights, and pruning."""

from support.oracle import cases, errors

SETUP = """
import importlib
U = nn.utils
P, Z, prune = (importlib.import_module(f"{torch.__name__}.nn.utils.{n}") for n in ("parametrize", "parametrizations", "prune"))
class Upper(nn.Module):
    def forward(self, x): return x.triu()
class Doubled(nn.Module):
    def forward(self, x): return x * 2
    def right_inverse(self, x): return x / 2
m, x = nn.Linear(3, 4), data(5, 3)
def grads():
    m(x).pow(2).sum().backward()
    return {name: p.grad for name, p in m.named_parameters()}
"""


def with_layer(*sources):
    return [f"# {' '.join(source.split())}{SETUP}{source}" for source in sources]


test_gradients_and_vectors = cases(
    *with_layer(
        "g = grads(); U.clip_grad_norm_(m.parameters(), 1), g, U.clip_grad_norm_(m.bias, 9, 'inf')",
        "g = grads(); U.clip_grad_value_(m.parameters(), 0.5), g, U.get_total_norm(g.values(), 1)",
        "U.clip_grad_norm_(m.parameters(), 1)",
        "v = data(16); U.vector_to_parameters(v, m.parameters()); v += 1; U.parameters_to_vector(m.parameters())",
        "U.skip_init(nn.Linear, 2, 3), torch.rand(2)",
        "b = nn.BatchNorm1d(4); b(m(x)); U.fuse_linear_bn_eval(m.eval(), b.eval()).state_dict()",
        "c = nn.ConvTranspose1d(2, 3, 2, bias=False).eval(); U.fuse_conv_bn_eval(c, nn.BatchNorm1d(3).eval(), True).state_dict()",
    )
)
test_normalizing_hooks = cases(
    *with_layer(
        "U.weight_norm(m); m.weight, grads(), m.state_dict(), U.remove_weight_norm(m).state_dict()",
        "U.weight_norm(m, dim=None); m.weight, grads()",
        "U.spectral_norm(m); (m(x) + m(x)).sum().backward(); copy.deepcopy(m.state_dict()), m.state_dict()._metadata['']",
        "U.spectral_norm(m, dim=1); grads(), m.eval()(x), U.remove_spectral_norm(m).state_dict()",
    )
)
test_parametrize = cases(
    *with_layer(
        "w = m.weight; P.register_parametrization(m, 'weight', Upper()); m, m.weight, grads(), m.parametrizations.weight.original is w",
        "P.register_parametrization(m, 'bias', Doubled()); P.register_parametrization(m, 'bias', Doubled()); m.bias = data(4); m.state_dict(), m.bias",
        "for n in ('bias', 'weight'): P.register_parametrization(m, n, Doubled())\n"
        "P.remove_parametrizations(m, 'bias', False); repr(m), m.bias, P.remove_parametrizations(m, 'weight'), m.weight",
        "P.register_parametrization(m, 'weight', Upper())\nwith P.cached(): same = m.weight is m.weight\nsame, m.weight is m.weight, copy.deepcopy(m)(x)",
        "old = U.weight_norm(nn.Linear(3, 4)).state_dict(); Z.weight_norm(m).load_state_dict(old); m, grads()",
        "Z.spectral_norm(m); grads(), m.state_dict()",
        *[
            f"Z.orthogonal(m, orthogonal_map={name!r}); m.weight.tolist(), grads()"
            for name in (None, "cayley", "matrix_exp")
        ],
        "Z.orthogonal(nn.Linear(4, 2), use_trivialization=False).weight.tolist()",
    ),
    slack=5,
)
test_prune = cases(
    *with_layer(
        "prune.l1_unstructured(m, 'weight', 0.25); prune.ln_structured(m, 'weight', 1, 2, 0); m.weight, grads(), prune.is_pruned(m)",
        "prune.random_structured(m, 'weight', 1, 1); prune.random_unstructured(m, 'weight', 3); prune.remove(m, 'weight').state_dict()",
        "prune.global_unstructured([(m, 'weight'), (m, 'bias')], prune.L1Unstructured, amount=0.5); m.state_dict()",
        "prune.L1Unstructured(2).prune(x)",
    )
)
test_functional_call = cases(
    *with_layer(
        "U.stateless.functional_call(m, {'weight': leaf(2, 3), 'bias': None}, x), m.weight",
        "s = nn.Sequential(m, nn.Linear(4, 3), nn.Linear(3, 4)); s[2].bias = m.bias; U.stateless.functional_call(s, {'0.bias': leaf(4)}, (x,))",
        "try: U.stateless.functional_call(m, {'w': x}, x, strict=True)\nexcept RuntimeError as e: print(e)",
    )
)
test_namespace = cases("nn.utils.clip_grad_norm_.__name__, hasattr(nn, 'linear')")
test_mistakes = errors(
    *with_layer(
        "grads()['bias'][0] = math.inf; U.clip_grad_norm_(m.parameters(), 1, error_if_nonfinite=True)",
        "U.clip_grad_value_(m.parameters(), 1)",
        "U.weight_norm(U.weight_norm(m))",
        "U.remove_spectral_norm(m)",
        "U.spectral_norm(nn.LazyLinear(2))",
        "P.register_parametrization(m, 'weight', nn.Flatten(0))",
        "P.register_parametrization(m, 'w', Upper())",
        "P.register_parametrization(m, 'weight', Upper()).weight = data(4, 3)",
        "pickle.dumps(Z.weight_norm(m))",
        "prune.l1_unstructured(m, 'bias', 5)",
        "prune.ln_structured(m, 'bias', 1, 2, 0)",
    )
)
