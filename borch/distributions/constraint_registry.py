"""Finds the transform from unconstrained numbers onto a constraint."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.constraints import Constraint
from borch.distributions.transforms import (
    AffineTransform,
    ComposeTransform,
    ExpTransform,
    IndependentTransform,
    LowerCholeskyTransform,
    PositiveDefiniteTransform,
    SigmoidTransform,
    SoftmaxTransform,
    StickBreakingTransform,
    Transform,
    identity_transform,
)

__getattr__ = module_getattr(__name__)

Factory: TypeAlias = Callable[[Any], Transform]


class ConstraintRegistry:
    """Call it with a constraint to get a transform onto it."""

    def __init__(self) -> None:
        self._registry: dict[type, Factory] = {}

    def register(self, constraint: Any, factory: Factory | None = None) -> Any:
        """Serve a class of constraints by `factory(constraint)`. It also works as a decorator."""
        if factory is None:
            return functools.partial(self.register, constraint)
        self._registry[type(constraint) if isinstance(constraint, Constraint) else constraint] = (
            factory
        )
        return factory

    def __call__(self, constraint: Constraint) -> Transform:
        if type(constraint) not in self._registry:
            raise mistake(
                NotImplementedError, f"Cannot transform {type(constraint).__name__} constraints"
            )
        return self._registry[type(constraint)](constraint)


def _above(constraint: Any) -> Transform:
    return ComposeTransform([ExpTransform(), AffineTransform(constraint.lower_bound, 1)])


def _below(constraint: Any) -> Transform:
    return ComposeTransform([ExpTransform(), AffineTransform(constraint.upper_bound, -1)])


def _between(constraint: Any) -> Transform:
    low, high = constraint.lower_bound, constraint.upper_bound
    if not isinstance(low, Tensor) and not isinstance(high, Tensor) and (low, high) == (0, 1):
        return SigmoidTransform()
    return ComposeTransform([SigmoidTransform(), AffineTransform(low, high - low)])


def _registry(onto_simplex: type[Transform]) -> ConstraintRegistry:
    registry = ConstraintRegistry()
    for kind, factory in (
        (constraints.real, lambda _: identity_transform),
        (
            constraints.independent,
            lambda c: IndependentTransform(
                registry(c.base_constraint), c.reinterpreted_batch_ndims
            ),
        ),
        (constraints.greater_than, _above),
        (constraints.greater_than_eq, _above),
        (constraints.less_than, _below),
        (constraints.interval, _between),
        (constraints.half_open_interval, _between),
        (constraints.simplex, lambda _: onto_simplex()),
    ):
        registry.register(kind, factory)
    return registry


biject_to, transform_to = _registry(StickBreakingTransform), _registry(SoftmaxTransform)
transform_to.register(constraints.lower_cholesky, lambda _: LowerCholeskyTransform())
for _constraint in (constraints.positive_definite, constraints.positive_semidefinite):
    transform_to.register(_constraint, lambda _: PositiveDefiniteTransform())
