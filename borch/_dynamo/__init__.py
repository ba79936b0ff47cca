"""The compiler behind `torch.compile`. Advice to it is accepted, and inspection is refused."""

from borch import _absent_device as _absent
from borch._dynamo import config
from borch._dynamo.eval_frame import OptimizedModule
from borch._placeholders import placeholder_getattr
from borch.compiler import allow_in_graph, assume_constant_result, disable, is_compiling, reset

globals().update(_absent.returning(None, "graph_break mark_dynamic maybe_mark_dynamic mark_static"))
__getattr__ = placeholder_getattr(__name__)
