"""Image transforms: the v1 classes. `v2` has the newer ones, and `functional` plain functions."""

from borch._core.absent import module_getattr
from borch.vision.transforms.autoaugment import (
    AutoAugment,
    AutoAugmentPolicy,
    RandAugment,
    TrivialAugmentWide,
)
from borch.vision.transforms.transforms import *

__getattr__ = module_getattr(__name__)
