"""Schedulers, which change an optimizer's learning rates as training goes on."""

from borch._core.absent import module_getattr
from borch.optim._schedules.base import LRScheduler, _LRScheduler
from borch.optim._schedules.composite import ChainedScheduler, SequentialLR
from borch.optim._schedules.cyclic import CosineAnnealingWarmRestarts, CyclicLR, OneCycleLR
from borch.optim._schedules.decay import (
    ConstantLR,
    CosineAnnealingLR,
    ExponentialLR,
    LambdaLR,
    LinearLR,
    MultiplicativeLR,
    MultiStepLR,
    PolynomialLR,
    StepLR,
)
from borch.optim._schedules.plateau import ReduceLROnPlateau
from borch.optim.optimizer import Optimizer

__all__ = [
    "ChainedScheduler",
    "ConstantLR",
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "MultiplicativeLR",
    "OneCycleLR",
    "Optimizer",
    "PolynomialLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
    "_LRScheduler",
]
__getattr__ = module_getattr(__name__)

for _name in set(__all__) - {"Optimizer"}:
    globals()[_name].__module__ = __name__
