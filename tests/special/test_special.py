"""torch.special against PyTorch, and against scipy over ranges where PyTorch is less accurate."""

import numpy as np
import pytest
import scipy.special as reference

import borch
from support.oracle import cases, errors, refusals

DIFFERENTIABLE = [
    "erf",
    "erfc",
    "erfcx",
    "erfinv",
    "gammaln",
    "psi",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "entr",
    "ndtr",
    "ndtri",
    "log_ndtr",
    "expit",
]
BESSEL = [
    *[
        f"{kind}{order}"
        for kind in (
            "bessel_j",
            "bessel_y",
            "modified_bessel_i",
            "modified_bessel_k",
            "scaled_modified_bessel_k",
        )
        for order in (0, 1)
    ],
    "airy_ai",
    "spherical_bessel_j0",
]
POLYNOMIALS = [
    *[f"{shift}chebyshev_polynomial_{letter}" for shift in ("", "shifted_") for letter in "tuvw"],
    *[
        "hermite_polynomial_h",
        "hermite_polynomial_he",
        "laguerre_polynomial_l",
        "legendre_polynomial_p",
    ],
]
EDGES = "torch.tensor([-math.inf, -7.5, -2, -0.5, 0, 1e-9, 0.5, 1, 2, 30, 95, math.inf, math.nan])"

test_gradients = cases(
    *[f"torch.special.{name}(leaf(5, dtype=torch.float64).sigmoid())" for name in DIFFERENTIABLE],
    "torch.special.i1(leaf(2) * 0), torch.special.i1e(leaf(2) * 0)",
    "torch.special.polygamma(2, leaf(4).exp()), (leaf(4).exp() * 1).polygamma_(1)",
    "torch.special.multigammaln(leaf(4).exp() + 1, 3)",
    "torch.special.xlog1py(leaf(3), leaf(3).exp()), torch.special.xlog1py(2, leaf(3).exp())",
    "torch.special.zeta(3, leaf(3).exp()), torch.special.zeta(data(3).exp() + 1, leaf(3).exp())",
    "torch.special.gammainc(data(4).exp(), leaf(4).exp()), torch.igammac(data(4).exp(), leaf(4).exp())",
    "torch.igamma(leaf(2).exp(), data(2).exp())",
    "torch.special.softmax(leaf(2, 3), 1), torch.special.log_softmax(leaf(2, 3), 0)",
    "torch.special.logsumexp(leaf(2, 3), 1), torch.special.bessel_j0(leaf(2))",
    slack=10,  # PyTorch's trigamma has nine digits
)
test_edges = cases(
    *[f"torch.special.{name}({EDGES})" for name in DIFFERENTIABLE + BESSEL],
    *[
        f"x = {EDGES}; torch.special.{name}(x[:, None], x)"
        for name in ("gammainc", "gammaincc", "xlog1py")
    ],
    f"torch.special.zeta(torch.tensor([[0.5], [1], [2], [2.5], [3]]), {EDGES})",
)
test_polynomials = cases(
    *[
        f"torch.special.{name}(data(6, 1).double(), torch.tensor([-1, 0, 1, 2.7, 5, 12]))"
        for name in POLYNOMIALS
    ]
)
test_mistakes = errors(
    "torch.special.zeta(2, 3)",
    "torch.special.ndtri(data(2).half())",
    "torch.polygamma(-1, data(2))",
    "torch.mvlgamma(data(2), 0)",
)
test_degree_limit = refusals("torch.special.chebyshev_polynomial_t(data(2), 10**6)")

POSITIVE = np.geomspace(1e-8, 600, 400)
SIGNED = np.concatenate([-POSITIVE, POSITIVE])
UNIT = np.concatenate([np.geomspace(1e-300, 0.5, 200), 1 - np.geomspace(1e-15, 0.5, 200)])


@pytest.mark.parametrize(
    ("name", "expected", "points", "atol"),
    [
        ("airy_ai", lambda x: reference.airy(x)[0], np.linspace(-40, 0, 400), 1e-12),
        ("airy_ai", lambda x: reference.airy(x)[0], np.linspace(0, 90, 400), 0),
        ("bessel_j0", reference.j0, SIGNED, 1e-14),
        ("bessel_j1", reference.j1, SIGNED, 1e-14),
        ("bessel_y0", reference.y0, POSITIVE, 1e-14),
        ("bessel_y1", reference.y1, POSITIVE, 1e-14),
        ("i0", reference.i0, SIGNED, 0),
        ("i1e", reference.i1e, SIGNED, 0),
        ("modified_bessel_k0", reference.k0, POSITIVE, 0),
        ("scaled_modified_bessel_k1", reference.k1e, POSITIVE, 0),
        ("erfcx", reference.erfcx, SIGNED[SIGNED > -25], 0),
        ("erfinv", reference.erfinv, UNIT, 0),
        ("ndtri", reference.ndtri, UNIT, 0),
        ("log_ndtr", reference.log_ndtr, SIGNED[SIGNED < 35], 0),
        ("psi", reference.psi, SIGNED[SIGNED > -500], 1e-14),
    ],
)
def test_double_precision(name, expected, points, atol):
    got = getattr(borch.special, name)(borch.tensor(points)).numpy()
    np.testing.assert_allclose(got, expected(points), 1e-12, atol)


@pytest.mark.parametrize("name", ["gammainc", "gammaincc"])
def test_incomplete_gamma_around_its_step(name):
    a = np.geomspace(0.01, 1e5, 40)[:, None]
    x = np.abs(a + np.sqrt(a) * np.linspace(-4, 9, 27))
    got = getattr(borch.special, name)(borch.tensor(a), borch.tensor(x)).numpy()
    np.testing.assert_allclose(got, getattr(reference, name)(a, x), 1e-10)


def test_single_precision_erf_is_within_two_units():
    points = np.concatenate([np.linspace(-5, 5, 200_001), np.geomspace(1e-30, 0.01, 50_000)])
    x = borch.tensor(points).float()
    exact = reference.erf(x.double().numpy())
    assert (np.abs(x.erf().numpy() - exact) <= 2 * np.spacing(np.abs(exact).astype("f"))).all()
