from support.oracle import cases, errors

SDPA = "F.scaled_dot_product_attention"
QKV = "leaf(2, 2, 3, 4), leaf(2, 2, 5, 4), leaf(2, 2, 5, 4)"
PADDING = "torch.tensor([[0, 0, 1], [0, 0, 0]]).bool()"

test_scaled_dot_product = cases(
    f"{SDPA}({QKV})",
    f"{SDPA}({QKV}, is_causal=True, scale=0.3)",
    f"{SDPA}({QKV}, torch.arange(15).view(3, 5) > 6)",
    f"{SDPA}({QKV}, leaf(3, 5))",
    f"{SDPA}({QKV}, dropout_p=0.4, is_causal=True)",
    f"{SDPA}(leaf(3, 4), leaf(5, 4), leaf(5, 2), torch.arange(15).view(3, 5) > 6)",
    f"{SDPA}(leaf(1, 4, 3, 2), leaf(1, 2, 3, 2), leaf(1, 2, 3, 2), enable_gqa=True)",
    f"x = leaf(2, 3, 2, 4).transpose(1, 2); {SDPA}(x, x, x)",
    f"with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH): y = {SDPA}({QKV})\ny",
)
test_multihead = cases(
    "m = nn.MultiheadAttention(4, 2, 0.3); x = leaf(3, 2, 4); m, m.state_dict(), m(x, x, x), m(x, x, x, need_weights=False)",
    f"m = nn.MultiheadAttention(4, 2, batch_first=True); x = leaf(2, 3, 4); m(leaf(2, 5, 4), x, x, {PADDING}, average_attn_weights=False)",
    "m = nn.MultiheadAttention(4, 2, 0, False, True, True, 3, 5); m.state_dict(), m(leaf(2, 4), leaf(6, 3), leaf(6, 5), attn_mask=data(2, 2, 6))",
    "x = leaf(3, 2, 4); nn.MultiheadAttention(4, 1)(x, x, x, None, False, torch.zeros(3, 3), is_causal=True)",
)
test_transformer = cases(
    "m = nn.Transformer(4, 2, 2, 1, 8, batch_first=True); mask = m.generate_square_subsequent_mask(5)\n"
    f"m, m.state_dict(), mask, m(leaf(2, 3, 4), leaf(2, 5, 4), tgt_mask=mask, src_key_padding_mask={PADDING})",
    "m = nn.TransformerEncoderLayer(4, 2, 8, 0.2, nn.GELU(), norm_first=True, bias=False); m, m(leaf(3, 2, 4))",
    "m = nn.TransformerDecoderLayer(4, 2, 8, activation='gelu', norm_first=True); m(leaf(3, 4), leaf(5, 4))",
    order=1,
    slack=5,
)
ENCODER = (
    "layer = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True).eval(); x = data(2, 3, 4)\n"
    "stack = nn.TransformerEncoder(layer, 2).eval(); torch.set_grad_enabled(False)\n"
)
test_inference_kernels = cases(
    *[
        f"# {call}\n{ENCODER}{call}"
        for call in (
            f"stack(x, src_key_padding_mask={PADDING})",
            f"stack(x, src_key_padding_mask={PADDING}.flip(1))",
            "layer(x, torch.eye(3)), layer(x, is_causal=True)",
            "layer.self_attn(x, x, x, torch.tensor([[1, 1, 1], [0, 0, 1]]).bool(), need_weights=False)",
            "layer.register_forward_hook(lambda *_: None); layer(x, torch.eye(3))",
        )
    ],
    slack=5,
)
test_mistakes = errors(
    f"{SDPA}({QKV}, ints(2, 3, 5))",
    f"{SDPA}({QKV}, data(4, 4))",
    f"{SDPA}(data(3, 4), data(3, 4), data(3, 4), data(3, 3), is_causal=True)",
    "nn.MultiheadAttention(5, 2)",
    *[
        f"x = data(3, 2, 4); nn.MultiheadAttention(4, 2)({arguments})"
        for arguments in (
            "x[0, 0], x, x",
            "x, x[0], x",
            "x[..., :3], x, x",
            "x, x, x[:2]",
            "x, x[:, :1], x[:, :1]",
            "x, x, x, data(3, 2) > 0",
            "x, x, x, ints(2, 2, 3)",
            "x, x, x, attn_mask=data(2, 2)",
            "x, x, x, is_causal=True",
        )
    ],
    "nn.Transformer(4, 2, 1, 1, 8)(data(3, 2, 4), data(3, 5, 4))",
    "nn.TransformerEncoderLayer(4, 2, activation='tanh')",
)
