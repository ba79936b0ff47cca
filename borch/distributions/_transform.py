"""The base class of transforms, and the transforms that are made of others."""

from __future__ import annotations

import copy
import functools
import math
from typing import Any

import borch
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.distributions import constraints
from borch.distributions.constraints import Constraint
from borch.distributions.distribution import Shape
from borch.distributions.utils import _sum_rightmost


def with_event_dim(constraint: Constraint, event_dim: int) -> Constraint:
    extra = event_dim - constraint.event_dim
    return constraints.independent(constraint, extra) if extra > 0 else constraint


class Transform:
    """A function with an inverse and a Jacobian. `cache_size=1` remembers the last pair of values."""

    bijective = False
    domain: Any
    codomain: Any

    def __init__(self, cache_size: int = 0) -> None:
        if cache_size not in (0, 1):
            raise mistake(ValueError, "cache_size must be 0 or 1")
        self._cache_size = cache_size
        self._last: tuple[Any, Any] = (None, None)

    @property
    def event_dim(self) -> int:
        """How many dimensions one value spans."""
        if self.domain.event_dim != self.codomain.event_dim:
            raise mistake(ValueError, "Please use either .domain.event_dim or .codomain.event_dim")
        return self.domain.event_dim

    @property
    def inv(self) -> Transform:
        """The inverse transform."""
        return _InverseTransform(self)

    @property
    def sign(self) -> Any:
        """1 if the function rises, and -1 if it falls."""
        raise NotImplementedError

    def with_cache(self, cache_size: int = 1) -> Transform:
        """Return the same transform with another `cache_size`."""
        if cache_size == self._cache_size:
            return self
        twin = copy.copy(self)
        Transform.__init__(twin, cache_size)
        return twin

    def __call__(self, x: Tensor) -> Tensor:
        return self._last[1] if x is self._last[0] else self._kept(x, self._call(x))[1]

    def _inv_call(self, y: Tensor) -> Tensor:
        return self._last[0] if y is self._last[1] else self._kept(self._inverse(y), y)[0]

    def _kept(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        if self._cache_size:
            self._last = x, y
        return x, y

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """Return the logarithm of how much volume grows at `x`, whose image is `y`."""
        raise NotImplementedError

    def forward_shape(self, shape: Shape) -> Shape:
        """Return the shape of the output for an input of `shape`."""
        return shape

    def inverse_shape(self, shape: Shape) -> Shape:
        """Return the shape of the input for an output of `shape`."""
        return shape

    def _settings(self) -> tuple[Any, ...] | None:
        """What makes two transforms of this class equal. None if only identity does."""
        return None

    def __eq__(self, other: object) -> bool:
        ours = self._settings()
        if ours is None or not isinstance(other, type(self)):
            return self is other
        same = (a == b for a, b in zip(ours, other._settings() or (), strict=True))
        return all(each.all() if isinstance(each, Tensor) else each for each in same)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _InverseTransform(Transform):
    def __init__(self, transform: Transform) -> None:
        super().__init__()
        self._inv, self.bijective = transform, transform.bijective
        self.domain, self.codomain = transform.codomain, transform.domain

    @property
    def inv(self) -> Transform:
        return self._inv

    @property
    def sign(self) -> Any:
        return self._inv.sign

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self._inv.with_cache(cache_size).inv

    def _call(self, x: Tensor) -> Tensor:
        return self._inv._inv_call(x)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self._inv.log_abs_det_jacobian(y, x)

    def forward_shape(self, shape: Shape) -> Shape:
        return self._inv.inverse_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self._inv.forward_shape(shape)

    def _settings(self) -> tuple[Any, ...]:
        return (self._inv,)

    def __repr__(self) -> str:
        return f"_InverseTransform({self._inv!r})"


class ComposeTransform(Transform):
    """Applies its `parts` one after another."""

    def __init__(self, parts: list[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts = [part.with_cache(cache_size) for part in parts] if cache_size else parts
        self.bijective = all(part.bijective for part in parts)
        needed, gained = 0, 0  # dimensions of one input value, and those added so far
        for part in parts:
            needed = max(needed, part.domain.event_dim - gained)
            gained += part.codomain.event_dim - part.domain.event_dim
        self.domain = with_event_dim(parts[0].domain, needed) if parts else constraints.real
        self.codomain = (
            with_event_dim(parts[-1].codomain, needed + gained) if parts else constraints.real
        )

    @property
    def inv(self) -> Transform:
        return ComposeTransform([part.inv for part in reversed(self.parts)])

    @property
    def sign(self) -> Any:
        return math.prod(part.sign for part in self.parts)

    def with_cache(self, cache_size: int = 1) -> Transform:
        return ComposeTransform(self.parts, cache_size)

    def __call__(self, x: Tensor) -> Tensor:
        return functools.reduce(lambda value, part: part(value), self.parts, x)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        total, event_dim = None, self.domain.event_dim
        for position, part in enumerate(self.parts, 1):
            image = y if position == len(self.parts) else part(x)
            spare = event_dim - part.domain.event_dim
            term = _sum_rightmost(part.log_abs_det_jacobian(x, image), spare)
            total = term if total is None else total + term
            x, event_dim = image, spare + part.codomain.event_dim
        return borch.zeros_like(x) if total is None else total

    def forward_shape(self, shape: Shape) -> Shape:
        return functools.reduce(lambda size, part: part.forward_shape(size), self.parts, shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self.inv.forward_shape(shape)

    def _settings(self) -> tuple[Any, ...]:
        return (self.parts,)

    def __repr__(self) -> str:
        listed = ",\n    ".join(map(repr, self.parts))
        return f"{type(self).__name__}(\n    {listed}\n)"


class IndependentTransform(Transform):
    """Treats `reinterpreted_batch_ndims` more dimensions as part of one value."""

    def __init__(
        self, base_transform: Transform, reinterpreted_batch_ndims: int, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        self.base_transform = base = base_transform.with_cache(cache_size)
        self.reinterpreted_batch_ndims, self.bijective = reinterpreted_batch_ndims, base.bijective
        self.domain = constraints.independent(base.domain, reinterpreted_batch_ndims)
        self.codomain = constraints.independent(base.codomain, reinterpreted_batch_ndims)

    @property
    def sign(self) -> Any:
        return self.base_transform.sign

    def _call(self, x: Tensor) -> Tensor:
        require_dims(x.shape, self.domain.event_dim)
        return self.base_transform(x)

    def _inverse(self, y: Tensor) -> Tensor:
        require_dims(y.shape, self.codomain.event_dim)
        return self.base_transform.inv(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return _sum_rightmost(
            self.base_transform.log_abs_det_jacobian(x, y), self.reinterpreted_batch_ndims
        )

    def forward_shape(self, shape: Shape) -> Shape:
        return self.base_transform.forward_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self.base_transform.inverse_shape(shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_transform!r}, {self.reinterpreted_batch_ndims})"


def require_dims(shape: Shape, count: int) -> None:
    if len(shape) < count:
        raise mistake(ValueError, "Too few dimensions on input")
