"""The older profiler, which is refused like the newer."""

from borch._placeholders import placeholder_getattr
from borch.profiler import record_function as record_function

__getattr__ = placeholder_getattr(__name__)
