"""The closed forms of the KL divergence. Most are a cross-entropy less an entropy."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Callable
from typing import Any

import borch
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.distributions.bernoulli import Bernoulli
from borch.distributions.beta import Beta
from borch.distributions.binomial import Binomial
from borch.distributions.categorical import Categorical
from borch.distributions.cauchy import Cauchy
from borch.distributions.continuous_bernoulli import ContinuousBernoulli
from borch.distributions.dirichlet import Dirichlet
from borch.distributions.distribution import Distribution
from borch.distributions.exp_family import ExponentialFamily
from borch.distributions.exponential import Exponential
from borch.distributions.gamma import Gamma
from borch.distributions.geometric import Geometric
from borch.distributions.gumbel import Gumbel
from borch.distributions.half_normal import HalfNormal
from borch.distributions.independent import Independent
from borch.distributions.kl import kl_divergence, register_kl
from borch.distributions.laplace import Laplace
from borch.distributions.multivariate_normal import Gaussian
from borch.distributions.normal import Normal
from borch.distributions.one_hot_categorical import OneHotCategorical
from borch.distributions.pareto import Pareto
from borch.distributions.poisson import Poisson
from borch.distributions.transformed_distribution import TransformedDistribution
from borch.distributions.uniform import Uniform
from borch.distributions.utils import _masked, _sum_rightmost, euler_constant
from borch.nn import functional as F

Families = type | tuple[type, ...]


def _rule(firsts: Families, seconds: Families) -> Callable[[Any], Any]:
    def register(rule: Any) -> Any:
        sides = (side if isinstance(side, tuple) else (side,) for side in (firsts, seconds))
        for pair in itertools.product(*sides):
            register_kl(*pair)(rule)
        return rule

    return register


def _infinite_if(outside: Tensor, divergence: Tensor) -> Tensor:
    return _masked(divergence, outside, math.inf)


def _require_same(first: object, second: object) -> None:
    if first != second:
        raise mistake(NotImplementedError, "")


@_rule(Normal, Normal)
def _normals(p: Normal, q: Normal) -> Tensor:
    ratio, shift = (p.scale / q.scale) ** 2, ((p.loc - q.loc) / q.scale) ** 2
    return 0.5 * (ratio + shift - 1 - ratio.log())


@_rule(HalfNormal, HalfNormal)
def _half_normals(p: HalfNormal, q: HalfNormal) -> Tensor:
    return _normals(p.base_dist, q.base_dist)


@_rule(Gaussian, Gaussian)
def _gaussians(p: Gaussian, q: Gaussian) -> Tensor:
    if p.event_shape != q.event_shape:
        message = "KL-divergence between two Multivariate Normals with different event shapes cannot be computed"
        raise mistake(ValueError, message)
    spread = q._whitened_square(p._factor) + q._squared_distance(p.loc)
    return q._half_log_det() - p._half_log_det() + 0.5 * (spread - p.event_shape[0])


def _outcome_term(p: Tensor, q: Tensor, log_ratio: Tensor) -> Tensor:
    return _masked(_infinite_if(q == 0, p * log_ratio), p == 0, 0)


@_rule(Bernoulli, Bernoulli)
def _trials(p: Bernoulli, q: Bernoulli) -> Tensor:
    success = _outcome_term(p.probs, q.probs, F.softplus(-q.logits) - F.softplus(-p.logits))
    return success + _outcome_term(
        1 - p.probs, 1 - q.probs, F.softplus(q.logits) - F.softplus(p.logits)
    )


@_rule(Binomial, Binomial)
def _binomials(p: Binomial, q: Binomial) -> Tensor:
    if (p.total_count < q.total_count).any():
        message = "KL between Binomials where q.total_count > p.total_count is not implemented"
        raise mistake(NotImplementedError, message)
    each = p.probs * (p.logits - q.logits) + (-p.probs).log1p() - (-q.probs).log1p()
    return _infinite_if(p.total_count > q.total_count, p.total_count * each)


@_rule(Categorical, Categorical)
def _choices(p: Categorical, q: Categorical) -> Tensor:
    return _outcome_term(p.probs, q.probs, p.logits - q.logits).sum(-1)


@_rule(OneHotCategorical, OneHotCategorical)
def _one_hot_choices(p: OneHotCategorical, q: OneHotCategorical) -> Tensor:
    return _choices(p._categorical, q._categorical)


@_rule(Geometric, Geometric)
def _geometrics(p: Geometric, q: Geometric) -> Tensor:
    return -p.entropy() - (-q.probs).log1p() / p.probs - q.logits


@_rule(Poisson, Poisson)
def _poissons(p: Poisson, q: Poisson) -> Tensor:
    return p.rate * (p.rate.log() - q.rate.log()) - (p.rate - q.rate)


@_rule(Bernoulli, Poisson)
def _trial_to_poisson(p: Bernoulli, q: Poisson) -> Tensor:
    return -p.entropy() - (p.probs * q.rate.log() - q.rate)


@_rule(Dirichlet, Dirichlet)
def _dirichlets(p: Dirichlet, q: Dirichlet) -> Tensor:
    return -p.entropy() - q._log_density((q.concentration - 1) * p._mean_logs())


@_rule(Beta, Beta)
def _betas(p: Beta, q: Beta) -> Tensor:
    return _dirichlets(p._dirichlet, q._dirichlet)


@_rule(Cauchy, Cauchy)
def _cauchys(p: Cauchy, q: Cauchy) -> Tensor:
    return ((p.scale + q.scale) ** 2 + (p.loc - q.loc) ** 2).log() - (4 * p.scale * q.scale).log()


def _bounds(p: Any) -> tuple[Any, Any]:
    return getattr(p.support, "lower_bound", -math.inf), getattr(p.support, "upper_bound", math.inf)


def _from_cross_entropy(p: Any, q: Any, cross_entropy: Tensor) -> Tensor:
    (low, high), (lowest, highest) = _bounds(p), _bounds(q)
    outside = borch.as_tensor(low < lowest) | borch.as_tensor(high > highest)
    return _infinite_if(outside, cross_entropy - p.entropy())


def _mean_log(p: Any) -> Tensor:
    if isinstance(p, Beta):
        return p._dirichlet._mean_logs()[..., 0]
    if isinstance(p, Uniform):
        return (p.high.xlogy(p.high) - p.low.xlogy(p.low)) / (p.high - p.low) - 1
    if isinstance(p, Pareto):
        return p.scale.log() + p.alpha.reciprocal()
    return (p.concentration.digamma() if isinstance(p, Gamma) else -euler_constant) - p.rate.log()


def _log_mean_decay(p: Any, rate: Tensor) -> Tensor:
    """The logarithm of the mean of `exp(-rate * x)`."""
    if isinstance(p, Normal):
        return (rate * p.scale) ** 2 / 2 - rate * p.loc
    if isinstance(p, Gumbel):
        return (1 + rate * p.scale).lgamma() - rate * p.loc
    if isinstance(p, Uniform):
        width = rate * (p.high - p.low)
        return (-(-width).expm1() / width).log() - rate * p.low
    return -(p.concentration if isinstance(p, Gamma) else 1) * (rate / p.rate).log1p()


@_rule((Beta, ContinuousBernoulli, Exponential, Gamma, Gumbel, Laplace, Pareto, Uniform), Normal)
def _to_normal(p: Distribution, q: Normal) -> Tensor:
    return p.variance / (2 * q.variance) - _unchecked(q).log_prob(p.mean) - p.entropy()


def _unchecked(q: Any) -> Any:
    twin = copy.copy(q)
    twin._validate_args = False
    return twin


@_rule((Beta, ContinuousBernoulli, Exponential, Gamma, Pareto, Uniform), Exponential)
@_rule((Beta, ContinuousBernoulli, Uniform), ContinuousBernoulli)
def _to_log_linear(p: Distribution, q: Distribution) -> Tensor:
    return _from_cross_entropy(p, q, -_unchecked(q).log_prob(p.mean))


@_rule((Beta, Exponential, Gamma, Pareto, Uniform), Gamma)
def _to_gamma(p: Distribution, q: Gamma) -> Tensor:
    shape = q.concentration
    constant = shape.lgamma() - shape * q.rate.log()
    return _from_cross_entropy(p, q, constant + q.rate * p.mean - (shape - 1) * _mean_log(p))


@_rule((Exponential, Gamma, Gumbel, Normal, Uniform), Gumbel)
def _to_gumbel(p: Distribution, q: Gumbel) -> Tensor:
    tail = (q.loc / q.scale + _log_mean_decay(p, q.scale.reciprocal())).exp()
    return q.scale.log() + (p.mean - q.loc) / q.scale + tail - p.entropy()


@_rule((Laplace, Normal), Laplace)
def _to_laplace(p: Laplace | Normal, q: Laplace) -> Tensor:
    gap = (p.loc - q.loc) / p.scale
    if isinstance(p, Laplace):
        distance = gap.abs() + (-gap.abs()).exp()
    else:
        distance = math.sqrt(2 / math.pi) * (-(gap**2) / 2).exp() + gap * (gap / math.sqrt(2)).erf()
    return (2 * q.scale).log() + distance * p.scale / q.scale - p.entropy()


@_rule((Beta, ContinuousBernoulli, Uniform), Uniform)
def _to_uniform(p: Distribution, q: Uniform) -> Tensor:
    return _from_cross_entropy(p, q, q.entropy())


@_rule((Pareto, Uniform), Pareto)
def _to_pareto(p: Distribution, q: Pareto) -> Tensor:
    return _from_cross_entropy(
        p, q, (q.alpha + 1) * _mean_log(p) - q.alpha.log() - q.alpha * q.scale.log()
    )


@_rule(Uniform, Beta)
def _uniform_to_beta(p: Uniform, q: Beta) -> Tensor:
    logs = borch.stack([_mean_log(p), _mean_log(Uniform(1 - p.high, 1 - p.low, False))], -1)
    return _from_cross_entropy(
        p, q, -q._dirichlet._log_density((q._dirichlet.concentration - 1) * logs)
    )


def _out_of_support(p: Distribution, q: Distribution) -> Tensor:
    return borch.full(
        borch.broadcast_shapes(p.batch_shape, q.batch_shape), math.inf, dtype=p.mean.dtype
    )


_UNBOUNDED = (Gumbel, Laplace, Normal)
_rule((*_UNBOUNDED, Exponential, Gamma, Pareto), (Beta, ContinuousBernoulli, Uniform))(
    _out_of_support
)
_rule((*_UNBOUNDED, Beta, ContinuousBernoulli, Exponential, Gamma), Pareto)(_out_of_support)
_rule(_UNBOUNDED, (Exponential, Gamma))(_out_of_support)
_rule(Poisson, (Bernoulli, Binomial))(_out_of_support)


@_rule(Independent, Independent)
def _independents(p: Independent, q: Independent) -> Tensor:
    _require_same(p.reinterpreted_batch_ndims, q.reinterpreted_batch_ndims)
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


@_rule(TransformedDistribution, TransformedDistribution)
def _transformed(p: TransformedDistribution, q: TransformedDistribution) -> Tensor:
    _require_same((p.transforms, p.event_shape), (q.transforms, q.event_shape))
    return kl_divergence(p.base_dist, q.base_dist)


@_rule(ExponentialFamily, ExponentialFamily)
def _same_family(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        message = "The cross KL-divergence between different exponential families cannot be computed using Bregman divergences"
        raise mistake(NotImplementedError, message)
    return q._log_normalizer(*q._natural_params) - p._tangent_at(q._natural_params)
