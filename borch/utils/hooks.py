"""The handle that registering a hook returns."""

from borch._core.absent import module_getattr
from borch._core.hooks import RemovableHandle

__all__ = ["RemovableHandle"]
__getattr__ = module_getattr(__name__)
