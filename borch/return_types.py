"""The named tuples that ops such as `max` and `sort` return."""

from borch._core.absent import module_getattr
from borch._core.outputs import RESULT_TYPES

_absent = module_getattr(__name__)


def __getattr__(name: str) -> object:
    return RESULT_TYPES[name] if name in RESULT_TYPES else _absent(name)
