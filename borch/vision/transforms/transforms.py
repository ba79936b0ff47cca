"""The v1 transforms, under the module path that they have in torchvision."""

# ruff: noqa: F401

from borch._core.absent import module_getattr
from borch.vision.transforms._basic import (
    Compose,
    ConvertImageDtype,
    Lambda,
    LinearTransformation,
    Normalize,
    PILToTensor,
    RandomApply,
    RandomChoice,
    RandomOrder,
    ToPILImage,
    ToTensor,
)
from borch.vision.transforms._photometric import (
    ColorJitter,
    GaussianBlur,
    Grayscale,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomErasing,
    RandomGrayscale,
    RandomInvert,
    RandomPosterize,
    RandomSolarize,
)
from borch.vision.transforms._spatial import (
    CenterCrop,
    ElasticTransform,
    FiveCrop,
    Pad,
    RandomAffine,
    RandomCrop,
    RandomHorizontalFlip,
    RandomPerspective,
    RandomResizedCrop,
    RandomRotation,
    RandomVerticalFlip,
    Resize,
    TenCrop,
)
from borch.vision.transforms.functional import InterpolationMode

for _class in [value for value in globals().values() if isinstance(value, type)]:
    if _class is not InterpolationMode:
        _class.__module__ = __name__

__getattr__ = module_getattr(__name__)
