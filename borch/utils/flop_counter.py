"""Counting of operations for profiling, which is refused."""

from borch._placeholders import placeholder_getattr

__getattr__ = placeholder_getattr(__name__)
