"""Special functions."""

import borch as _borch
from borch._core.absent import module_getattr as _module_getattr
from borch._ops.special_functions import i0e, i1, i1e
from borch.special._bessel import (
    airy_ai,
    bessel_j0,
    bessel_j1,
    bessel_y0,
    bessel_y1,
    modified_bessel_i0,
    modified_bessel_i1,
    modified_bessel_k0,
    modified_bessel_k1,
    scaled_modified_bessel_k0,
    scaled_modified_bessel_k1,
    spherical_bessel_j0,
)
from borch.special._polynomials import (
    chebyshev_polynomial_t,
    chebyshev_polynomial_u,
    chebyshev_polynomial_v,
    chebyshev_polynomial_w,
    hermite_polynomial_h,
    hermite_polynomial_he,
    laguerre_polynomial_l,
    legendre_polynomial_p,
    shifted_chebyshev_polynomial_t,
    shifted_chebyshev_polynomial_u,
    shifted_chebyshev_polynomial_v,
    shifted_chebyshev_polynomial_w,
)
from borch.special._probability import (
    entr,
    erfcx,
    log_ndtr,
    log_softmax,
    logsumexp,
    ndtr,
    ndtri,
    softmax,
    xlog1py,
    zeta,
)

digamma, erf, erfc, erfinv = _borch.digamma, _borch.erf, _borch.erfc, _borch.erfinv
exp2, expm1, log1p, logit = _borch.exp2, _borch.expm1, _borch.log1p, _borch.logit
i0, polygamma, round, sinc = _borch.i0, _borch.polygamma, _borch.round, _borch.sinc
xlogy = _borch.xlogy
expit, psi, gammaln, multigammaln = _borch.sigmoid, _borch.digamma, _borch.lgamma, _borch.mvlgamma
gammainc, gammaincc = _borch.igamma, _borch.igammac

__getattr__ = _module_getattr(__name__)
