"""Export to ONNX, which is refused."""

from borch import _absent_device as _absent
from borch._placeholders import placeholder_getattr

globals().update(_absent.returning(False, "is_in_onnx_export"))
__getattr__ = placeholder_getattr(__name__)
