"""Signal processing."""

from borch._core.absent import module_getattr

__getattr__ = module_getattr(__name__)
