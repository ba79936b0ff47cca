"""The layer that mixes groups of channels."""

from __future__ import annotations

from borch._core.absent import module_getattr
from borch._core.tensor import Tensor
from borch.nn import functional as F
from borch.nn.modules.module import Module

__all__ = ["ChannelShuffle"]
__getattr__ = module_getattr(__name__)


class ChannelShuffle(Module):
    """Cuts the channels into `groups`, and takes one channel from each group in turn."""

    def __init__(self, groups: int) -> None:
        super().__init__()
        self.groups = groups

    def forward(self, input: Tensor) -> Tensor:
        return F.channel_shuffle(input, self.groups)

    def extra_repr(self) -> str:
        return f"groups={self.groups}"
