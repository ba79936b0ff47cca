"""The Kullback-Leibler divergence between two distributions."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, TypeAlias

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.distributions.distribution import Distribution

__getattr__ = module_getattr(__name__)

Rule: TypeAlias = Callable[[Any, Any], Tensor]

_KL_REGISTRY: dict[tuple[type, type], Rule] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[Rule], Rule]:
    """Make the decorated function the rule for a pair of families and their subclasses."""

    def register(rule: Rule) -> Rule:
        _KL_REGISTRY[type_p, type_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """Return the mean of `log p(x) - log q(x)` over `x` from `p`, for each member of the batch."""
    for pair in itertools.product(type(p).__mro__, type(q).__mro__):
        if pair in _KL_REGISTRY:
            return _KL_REGISTRY[pair](p, q)
    names = type(p).__name__, type(q).__name__
    message = f"No KL(p || q) is implemented for p type {names[0]} and q type {names[1]}"
    raise mistake(NotImplementedError, message, "distribution.no_kl", found=names)
