"""Reading and writing image files."""

from borch._core.absent import module_getattr
from borch.vision.io.image import *

__getattr__ = module_getattr(__name__)
