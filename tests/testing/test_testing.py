"""torch.testing gives PyTorch's verdicts, in its words."""

from support.oracle import cases, errors


def verdicts(function, *calls):
    """Compare the whole message, of which `errors` would see only the first line."""
    return cases(
        *[
            f"T = torch.tensor\ntry: print(torch.testing.{function}({call}))\n"
            "except Exception as error: print(type(error).__name__, error)"
            for call in calls
        ]
    )


test_assert_close = verdicts(
    "assert_close",
    "T([1.0, 2]), T([1.000001, 2])",
    "T([1.0, 2, 3]), T([1.0, 4, 3.5])",
    "T([[1, 2], [3, 9]]).t(), T([[1, 4], [0, 9]])",
    "T([1, 2]), T([1, 9]), rtol=0, atol=1",
    "T([True]), T([False])",
    "T([0.0, 1]), T([0.0, math.nan])",
    "T([math.nan]), T([math.nan]), equal_nan=True",
    "T([1j]), T([2j])",
    "leaf(2), leaf(2)",
    "T(1.0), T(2.0)",
    "T(1), T(0)",
    "1.0, 1 + 1e-6",
    "1.0, 1",
    "1.0, 1, check_dtype=False",
    "np.float32(1), 1.0",
    "True, False",
    "None, 1",
    "T(1.0), 1.0",
    "np.ones(2), np.zeros(2)",
    "np.ones(2), T([1.0, 1]).double()",
    "data(2), data(3)",
    "data(2), data(2).double()",
    "data(2), data(2).half(), check_dtype=False",
    "data(2, 2).t(), data(2, 2), check_stride=True",
    "[1, 2], (1, 2, 3)",
    "[1, {'a': T([1.0])}], [1, {'a': T([2.0])}]",
    "[{'a': 1, 'b': 2}], [{'a': 1, 'c': 2}]",
    "[[1, 1]], [[2, 'a']]",
    "1, 2, rtol=1",
    "[1], [2], msg='mine'",
    "[1], [2], msg=lambda text: f'<{text}>'",
)
test_assert_allclose = verdicts(
    "assert_allclose", "[1.0, 2], T([1, 3])", "T([1.0, math.nan]), [1.00001, math.nan]"
)

test_make_tensor = cases(
    *[
        f"torch.testing.make_tensor(2, 3, device='cpu', dtype=torch.{options})"
        for options in (
            "float32, requires_grad=True",
            "float16, low=-math.inf, high=math.inf",
            "cfloat, noncontiguous=True",
            "bool",
            "uint8",
            "int8, low=-1.5, high=1.5, exclude_zero=True",
            "int64, low=-math.inf, high=math.inf",
        )
    ]
)
test_make_tensor_mistakes = errors(
    *[
        f"torch.testing.make_tensor(2, device='cpu', dtype=torch.{options})"
        for options in ("float32, low=10", "uint8, low=300, high=400", "int32, requires_grad=True")
    ]
)
