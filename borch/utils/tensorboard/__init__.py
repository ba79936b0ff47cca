"""Logging for TensorBoard."""

from borch._core.absent import module_getattr
from borch.utils.tensorboard.writer import SummaryWriter

__getattr__ = module_getattr(__name__)
