"""Whether attention layers in evaluation follow PyTorch's kernels for inference."""

from borch._core.absent import module_getattr

__getattr__ = module_getattr(__name__)

_is_fastpath_enabled = True


def get_fastpath_enabled() -> bool:
    """Whether the kernels for inference are followed."""
    return _is_fastpath_enabled


def set_fastpath_enabled(value: bool) -> None:
    """With False, attention layers compute the same with and without gradients."""
    global _is_fastpath_enabled
    _is_fastpath_enabled = value
