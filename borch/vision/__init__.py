"""torchvision's interface: image transforms, datasets and models. docs/vision.md describes it."""

from borch._core.absent import module_getattr
from borch._shim import VERSIONS

__version__ = VERSIONS["torchvision"]
__getattr__ = module_getattr(__name__)
