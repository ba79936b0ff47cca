"""Intel's maths library, which borch does not use."""

from borch import _absent_device as _absent
from borch._core.absent import module_getattr

globals().update(_absent.returning(False, "is_available"))
__getattr__ = module_getattr(__name__)
