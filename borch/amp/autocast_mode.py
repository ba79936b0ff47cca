"""The block in which PyTorch would run ops in lower precision."""

from __future__ import annotations

import contextlib
from typing import Self

from borch._core import dtypes
from borch._core.absent import module_getattr
from borch._core.device import Device
from borch._core.errors import mistake, unsupported, warn

__getattr__ = module_getattr(__name__)


def is_autocast_available(device_type: str) -> bool:
    """Whether PyTorch knows autocast for this kind of device."""
    return Device(device_type).type in ("cpu", "cuda", "xpu", "mps", "mtia", "hpu", "ipu", "xla")


class autocast(contextlib.ContextDecorator):
    """Changes nothing when disabled or meant for another device. On the CPU it is refused."""

    def __init__(
        self,
        device_type: str,
        dtype: dtypes.DType | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        if not isinstance(device_type, str):
            message = f"Expected `device_type` of type `str`, got: `{type(device_type)}`"
            raise mistake(ValueError, message)
        if not is_autocast_available(device_type):
            raise mistake(RuntimeError, "unsupported scalarType")
        self.device = Device(device_type).type
        is_low = dtype in (None, dtypes.bfloat16, dtypes.float16)
        if enabled and self.device == "cuda":
            warn("CUDA is not available or torch_xla is imported. Disabling autocast.")
        elif enabled and self.device == "cpu" and not is_low:
            warn("In CPU autocast, but the target dtype is not supported. Disabling autocast.")
        self._enabled = enabled and self.device == "cpu" and is_low

    def __enter__(self) -> Self:
        if self._enabled:
            raise unsupported(
                "torch.autocast on the CPU",
                "borch does not lower the precision of ops.",
                "Pass enabled=False, and train in float32.",
            )
        return self

    def __exit__(self, *exception: object) -> None:
        return None
