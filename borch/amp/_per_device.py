"""The older spellings of `autocast` and `GradScaler`, which fix the device."""

from __future__ import annotations

from typing import Any

from borch._core.dtypes import DType
from borch._core.errors import warn
from borch.amp import autocast_mode, grad_scaler


def classes_for(device: str) -> dict[str, type]:
    def deprecated(name: str) -> None:
        message = (
            f"`torch.{device}.amp.{name}(args...)` is deprecated. "
            f"Please use `torch.amp.{name}('{device}', args...)` instead."
        )
        warn(message, FutureWarning)

    class autocast(autocast_mode.autocast):
        def __init__(
            self, enabled: bool = True, dtype: DType | None = None, cache_enabled: bool = True
        ) -> None:
            deprecated("autocast")
            super().__init__(device, dtype, enabled, cache_enabled)

    class GradScaler(grad_scaler.GradScaler):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            deprecated("GradScaler")
            super().__init__(device, *args, **kwargs)

    for each in (autocast, GradScaler):
        each.__module__, each.__qualname__ = f"borch.{device}.amp", each.__name__
    return {"autocast": autocast, "GradScaler": GradScaler}
