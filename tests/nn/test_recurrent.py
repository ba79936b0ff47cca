"""Recurrent layers, their cells, and packed sequences."""

import pytest

import borch
from support.oracle import cases, errors, refusals

# Swaps a layer's parameters for leaves, so that their gradients are compared too.
ON_LEAVES = """
def on_leaves(m):
    for name, p in list(m.named_parameters()):
        m._parameters[name] = leaf(*p.shape, dtype=p.dtype) * 0.5
    return m
U = nn.utils.rnn
"""
DOUBLE = "dtype=torch.float64"

test_layers = cases(
    *[
        ON_LEAVES + source
        for source in (
            "on_leaves(nn.RNN(2, 3))(leaf(4, 2, 2), leaf(1, 2, 3))",
            "on_leaves(nn.RNN(2, 3, 2, 'relu', False, True))(leaf(2, 4, 2))",
            "on_leaves(nn.GRU(2, 3, 2, bidirectional=True))(leaf(3, 2, 2), leaf(4, 2, 3))",
            "on_leaves(nn.GRU(2, 3, bias=False))(leaf(10, 2), leaf(1, 3))[1]",
            "on_leaves(nn.LSTM(2, 3))(leaf(10, 2, 2), (leaf(1, 2, 3), leaf(1, 2, 3)))",
            "on_leaves(nn.LSTM(2, 3, 2, False, True, bidirectional=True))(leaf(2, 3, 2))",
            "on_leaves(nn.LSTM(2, 3, batch_first=True))(leaf(3, 2))[1][1]",
            "on_leaves(nn.LSTM(2, 3, 2, proj_size=2, bidirectional=True))(leaf(3, 2, 2))",
            f"on_leaves(nn.LSTM(2, 3, batch_first=True, {DOUBLE}))(leaf(2, 3, 2, {DOUBLE}))",
            "on_leaves(nn.LSTM(2, 3))(leaf(3, 0, 2))",
            "on_leaves(nn.RNN(2, 3))(leaf(3, 2, 2))[0].mul_(2)",
            "on_leaves(nn.GRU(2, 3, batch_first=True))(leaf(2, 3, 2))[0].mul_(2)",
            "h = leaf(1, 2, 3); on_leaves(nn.LSTM(2, 3))(data(2, 2, 2), (h, h))",
            "on_leaves(nn.RNNCell(2, 3))(leaf(2, 2), leaf(2, 3))",
            "on_leaves(nn.RNNCell(2, 3, False, 'relu'))(leaf(2), leaf(3)) ** 2",
            "m = on_leaves(nn.GRUCell(2, 3)); m(leaf(2, 2), m(leaf(2, 2)))",
            "m = on_leaves(nn.LSTMCell(2, 3)); m(leaf(2, 2), m(leaf(2, 2))), m(leaf(2))",
            *[
                f"x = U.pack_padded_sequence(leaf(4, 3, 2), [2, 4, 1], enforce_sorted=False)\n"
                f"on_leaves(nn.{layer}, bidirectional=True))(x, {state})"
                for layer, state in (
                    ("RNN(2, 3", "None"),
                    ("GRU(2, 3, 2", "leaf(4, 3, 3)"),
                    ("LSTM(2, 3, proj_size=1", "(leaf(2, 3, 1), leaf(2, 3, 3))"),
                )
            ],
        )
    ],
    slack=5,
)
test_seeded = cases(
    "m = nn.LSTM(2, 3, 2, False, True, 0.5, True, 1); m, m.state_dict(), m.all_weights",
    "m = nn.RNNCell(2, 3, False, 'relu'); m, m.state_dict(), nn.GRUCell(1, 2).state_dict()",
    "m = nn.LSTM(2, 3, 3, dropout=0.5, batch_first=True); m(leaf(2, 4, 2)), m.eval()(data(2, 4, 2))",
    "nn.GRU(2, 3, 2, dropout=0.3, bidirectional=True)(leaf(4, 2, 2)), torch.rand(2)",
    "nn.RNN(2, 3, 2, dropout=0.3)(nn.utils.rnn.pack_sequence([leaf(3, 2), leaf(1, 2)]))",
    "nn.LSTM(2, 3)(nn.utils.rnn.pack_sequence([leaf(2, 2), leaf(2, 2)]))",
    "m = copy.deepcopy(nn.GRU(2, 3)).double(); m.flatten_parameters(); m(data(2, 2).double())",
    "nn.GRU(2, 3).half()(data(3, 2, 2).half()), nn.LSTMCell(2, 3).half()(data(2, 2).half())",
    "m = nn.GRU(2, 3); torch.gru(leaf(2, 1, 2), leaf(1, 1, 3), m._flat_weights, True, 1, 0, False, False, False)",
)
test_transforms = cases(
    "m = nn.GRU(2, 3).requires_grad_(False); torch.func.grad(lambda x: m(x)[0].sum())(data(3, 2, 2))",
    "m = nn.LSTMCell(2, 3).requires_grad_(False); torch.func.jacfwd(m)(data(2))[1].contiguous()",
    """
    m = nn.RNN(2, 3)
    torch.func.functional_call(m, {k: leaf(*v.shape) for k, v in m.named_parameters()}, data(3, 2))
    """,
)
test_packing = cases(
    *[
        f"U = nn.utils.rnn; {source}"
        for source in (
            "U.pack_padded_sequence(leaf(2, 3, 2), torch.tensor([3, 1]), True)",
            "U.pack_padded_sequence(data(3, 40), ints(3, 40) + 1, enforce_sorted=False)",
            "U.pad_packed_sequence(U.pack_sequence([leaf(3, 2), leaf(1, 2)]), True, -1, 5)",
            "U.pad_packed_sequence(U.pack_sequence([leaf(1), leaf(3), leaf(2)], False))",
            "U.pad_packed_sequence(U.pack_sequence([leaf(1, 2), leaf(3, 2)], False), True)",
            "U.unpack_sequence(U.pack_sequence([leaf(1, 2), leaf(3, 2)], False))",
            "U.pad_sequence([leaf(2, 2), leaf(1, 2), leaf(3, 2)], padding_side='left')",
            "U.pad_sequence((ints(5, n) for n in (2, 0, 3)), True, -100), U.pad_sequence(data(2, 3))",
            "x = data(3, 2); U.unpad_sequence(x, torch.tensor([3, 1])), x",
            "p = U.pack_sequence([data(2), data(1)]); p.long(), p.to('cpu') is p, repr(p), copy.copy(p)",
        )
    ]
)
test_refusals = refusals("nn.GRU(2, 3, dtype=torch.cfloat)(data(3, 2).cfloat())")
test_mistakes = errors(
    "nn.LSTM(2, 3)(data(4, 1, 3))",
    "nn.LSTM(2, 3)(data(2))",
    "nn.RNN(2, 3)(data(1, 1, 4, 2))",
    "nn.GRU(2, 3)(data(4, 1, 2).double())",
    "nn.GRU(2, 3)(ints(3, 4, 2))",
    "nn.GRU(2, 3)(data(4, 1, 2), data(1, 1, 3).double())",
    "nn.GRU(2, 3, batch_first=True)(data(4, 5, 2), data(4, 1, 3))",
    "nn.GRU(2, 3)(data(4, 1, 2), data(1, 3))",
    "nn.GRU(2, 3)(data(4, 1, 2), (data(1, 1, 3),) * 2)",
    "nn.GRU(2, 3)(data(0, 1, 2))",
    "nn.LSTM(2, 3)(data(4, 1, 2), data(1, 1, 3))",
    "nn.LSTM(2, 3, 2)(data(4, 1, 2), data(2, 1, 3))",
    "nn.LSTM(2, 3)(data(4, 1, 2), data(2, 1, 1, 3))",
    "nn.LSTM(2, 3)(data(4, 1, 2), (data(1, 1, 3), data(1, 2, 3)))",
    "nn.LSTM(2, 3)(data(4, 2), (data(1, 1, 3),) * 2)",
    "nn.Sequential(nn.LSTM(2, 3), nn.LSTM(3, 3))(data(4, 1, 2))",
    "nn.LSTM(2, 3)(nn.utils.rnn.pack_sequence([data(2, 5), data(1, 5)]))",
    "nn.LSTM(2, 3.0)",
    "nn.LSTM(2, 3, 0)",
    "nn.LSTM(2, 3, dropout=2)",
    "nn.LSTM(2)",
    "nn.GRU(2, 3, proj_size=1)",
    "nn.RNN(2, 3, nonlinearity='sigmoid')",
    "nn.LSTMCell(2, 3)(data(4, 1, 2))",
    "nn.LSTMCell(2, 3)(data(1, 2), data(1, 3))",
    "nn.GRUCell(2, 3)(data(1, 3))",
    "nn.GRUCell(2, 3)(data(1, 2), data(2, 3))",
    "nn.RNNCell(2, 3)(data(1, 2), data(1, 4))",
    "nn.utils.rnn.pack_padded_sequence(data(3, 2), [1, 3])",
    "nn.utils.rnn.pack_padded_sequence(data(3, 2), [3, 0])",
    "nn.utils.rnn.pack_padded_sequence(data(3, 2), [3])",
    "nn.utils.rnn.pad_sequence([[1], [2]])",
    "nn.utils.rnn.pad_sequence([data(2, 2), data(1, 3)])",
)


def test_a_length_beyond_the_input_is_rejected():
    with pytest.raises(RuntimeError, match="length of 4 exceeds the 3 steps"):
        borch.nn.utils.rnn.pack_padded_sequence(borch.ones(3, 2), [4, 1])
