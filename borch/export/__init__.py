"""Capturing a model as a graph, which is refused."""

from borch._placeholders import placeholder_getattr

__getattr__ = placeholder_getattr(__name__)
