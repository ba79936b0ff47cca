"""Layers, losses and the Module that holds them."""

from borch._core.absent import module_getattr
from borch._core.parameter import Parameter as Parameter
from borch.nn.modules import *

__getattr__ = module_getattr(__name__)
