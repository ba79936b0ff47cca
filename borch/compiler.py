"""`torch.compile` and advice to it. borch has no compiler, so everything runs as written."""

from borch import _absent_device as _absent
from borch._core.absent import module_getattr
from borch._ops.settings import compile
from borch._placeholders import unchanged

__all__ = ["compile"]

disable = allow_in_graph = assume_constant_result = nested_compile_region = unchanged

globals().update(
    _absent.returning(False, "is_compiling is_dynamo_compiling is_exporting")
    | _absent.returning(None, "reset cudagraph_mark_step_begin")
)
__getattr__ = module_getattr(__name__)
