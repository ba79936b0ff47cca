from support.oracle import cases, errors

test_operators = cases(
    "leaf(2, 3) + leaf(3)",
    "leaf(2, 1) - leaf(3)",
    "leaf(2, 3) * leaf()",
    "leaf(3) / leaf(2, 3)",
    "1 - leaf(2)",
    "2 / leaf(2)",
    "2 * leaf(2)",
    "leaf(2) / 3",
    "-leaf(2)",
    "+leaf(2)",
    "abs(leaf(3))",
    "leaf(4) % 0.3",
    "leaf(4) % leaf(4)",
    "data(4) // 0.3",
    "(ints(9, 6) - 4) // 3",
    "data(2) == None",
    "data(2) / 0",
    "(data(4) > 0) & ~(data(4) > 0) | True",
)

test_operators_errors = errors(
    "data(4, 3) * data(4)",
    "data(2) + [1]",
    "data(2) < None",
    "ints(3, 2) // 0",
    "(data(2) > 0) - (data(2) > 0)",
    "1 - (data(2) > 0)",
    "-(data(2) > 0)",
    "~data(2)",
    "data(2) & data(2)",
)

test_powers = cases(
    "leaf(3) ** 2",
    "leaf(3) ** 0",
    "leaf(3).abs() ** 0.5",
    "2 ** leaf(3)",
    "leaf(3).abs() ** leaf(3)",
    "ints(4, 5) ** 0.5",
    "(ints(5, 9) - 2) ** (ints(5, 9) - 2)",
    "(data(3) > 0) ** 2",
)

test_powers_errors = errors(
    "ints(4, 5) ** -1",
)

test_function_forms = cases(
    "torch.add(leaf(2), leaf(2), alpha=3)",
    "torch.rsub(leaf(2), leaf(2), alpha=2)",
    "torch.add(1, 2)",
    "torch.mul(other=leaf(2), input=leaf(2))",
    "data(2).add_(-0.1, data(2))",
    "torch.div(ints(9, 8) - 4, 3, rounding_mode='trunc')",
)

test_function_forms_errors = errors(
    "ints(2, 2).add(1, alpha=0.5)",
    "torch.add(data(2), [1])",
)

test_promotion = cases(
    "ints(5, 3) + data(3)",
    "ints(5, 3) * 2.5",
    "ints(5, 3) / 2",
    "data(3) + data(dtype=torch.double)",
    "ints(5, 3) + data(dtype=torch.double)",
    "leaf(3) * leaf(3, dtype=torch.double)",
    "ints(5, 3).byte() + 300",
    "ints(5, 3).byte() + ints(5, 3).char()",
    "(data(3) > 0) + 1",
    "data(3).half() * 1e5",
    "leaf(3) * 1j",
    "np.float64(2) * data(2)",
    "np.float32(2) * ints(3, 2)",
    "data(2) + np.ones(2)",
    "ints(2, 2).byte() == 257",
    "torch.set_default_dtype(torch.double); ints(5, 3) / 2",
    """
    names = 'bool uint8 int8 short int long half bfloat16 float double cfloat cdouble'.split()
    [torch.promote_types(getattr(torch, a), getattr(torch, b)) for a in names for b in names]
    """,
)

test_promotion_errors = errors(
    "np.ones(2) * data(2)",
    "ints(2, 2) + 2**64",
)

test_layout_of_results = cases(
    "data(3, 4).t() + 1",
    "data(3, 4).t() + data(4, 3)",
    "data(4, 3) + data(3, 4).t()",
    "data(3) * data(3, 4).t()",
    "data(2, 3, 4).permute(2, 0, 1).exp()",
    "data(2, 3, 4).permute(2, 0, 1)[::2] > 0",
    "data(3, 4).t().double()",
    "data(3, 4).t().clone()",
    "data(3).expand(2, 3).clone()",
    "data(2, 3, 4).permute(2, 0, 1).sum(0)",
    "torch.zeros_like(data(3, 4).t())",
)

test_selection = cases(
    "leaf(5).clamp(-0.3, 0.4)",
    "leaf(5).clamp(leaf(5), leaf(5))",
    "ints(9, 5).clamp(max=2.5)",
    "torch.where(data(4) > 0, leaf(2, 4), 0)",
    "torch.where(data(4) > 0, 1.0, 0)",
    "leaf(4).where(data(4) > 0, leaf())",
    "leaf(2, 3).masked_fill(data(3) > 0, -math.inf)",
    "leaf(3).masked_fill(data(2, 3) > 0, leaf())",
)

test_selection_errors = errors(
    "torch.where(data(2), 1, 0)",
    "data(2).masked_fill(data(2), 1)",
    "data(2).masked_fill(data(3) > 0, 1)",
    "ints(2, 2).masked_fill(data(2) > 0, -math.inf)",
    "torch.allclose(data(2), data(2).double())",
)

test_a_scalar_is_rounded_to_half_precision_except_as_a_factor = cases(
    *[
        f"x = data(200).to(torch.{dtype}); x + 0.3265, x % 0.3265, x * 0.3265, x / 0.3265"
        for dtype in ("float16", "bfloat16")
    ],
    slack=0,
)
