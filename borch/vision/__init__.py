"""torchvision's interface: image transforms, datasets and models. docs/vision.md describes it."""

from borch._core.absent import module_getattr
from borch._shim import VERSIONS

__version__ = VERSIONS["torchvision"]
__getattr__ = module_getattr(__name__)


def get_image_backend() -> str:
    """Name the library that opens image files."""
    return "PIL"


def disable_beta_transforms_warning() -> None:
    """Do nothing, as in torchvision: there is no such warning any more."""
