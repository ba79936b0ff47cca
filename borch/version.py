"""The version of PyTorch that borch matches."""

from __future__ import annotations

import re
from typing import Any

from borch._core.absent import module_getattr

__getattr__ = module_getattr(__name__)


def _release(version: Any) -> tuple[int, ...]:
    parts = (
        version
        if isinstance(version, tuple)
        else re.findall(r"\d+", re.split(r"[^\d.]", str(version))[0])
    )
    return (*map(int, parts), 0, 0, 0)[:3]


class TorchVersion(str):
    """A version string that orders as a version, so that `torch.__version__ >= "2.2"` is true."""

    __slots__ = ()

    def __lt__(self, other: Any) -> bool:
        return _release(self) < _release(other)

    def __gt__(self, other: Any) -> bool:
        # A local version, marked by "+", comes after the release itself.
        return (_release(self), "+" in self) > (_release(other), "+" in str(other))

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __ge__(self, other: Any) -> bool:
        return not self < other


__version__ = TorchVersion("2.13.0+lite")
cuda = hip = xpu = rocm = None
debug = False
