"""Capturing and rewriting a model as a graph, which is refused."""

from borch._placeholders import placeholder_getattr
from borch._placeholders import unchanged as wrap

__getattr__ = placeholder_getattr(__name__)
