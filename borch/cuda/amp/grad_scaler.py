"""A path that `GradScaler` is imported from."""

from borch.cuda import amp as _amp

GradScaler = _amp.GradScaler
