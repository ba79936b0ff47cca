"""Exact high-order directional derivatives.

A jet holds the Taylor coefficients f^(k)(0) / k! along its leading axis, so a jet of order N has
shape (N + 1, ...). Everything here is differentiable, except `limit_of_ratio`.
"""

from borch.jet._calculus import (
    MAX_ORDER,
    antiderivative_jet,
    compose_jet,
    compose_jet_riccati,
    derivative_jet,
    jet_to_tower,
    tower_to_jet,
)
from borch.jet._level import jet
from borch.jet._limits import lhopital_ratio, limit_of_ratio, removable_value
from borch.jet._networks import affine_jet, affine_joint_jet, layer_jet, mlp_jet, mlp_joint_jet

__all__ = [
    "MAX_ORDER",
    "affine_jet",
    "affine_joint_jet",
    "antiderivative_jet",
    "compose_jet",
    "compose_jet_riccati",
    "derivative_jet",
    "jet",
    "jet_to_tower",
    "layer_jet",
    "lhopital_ratio",
    "limit_of_ratio",
    "mlp_jet",
    "mlp_joint_jet",
    "removable_value",
    "tower_to_jet",
]
