"""CUDA's switches, which have no effect on the CPU."""

from types import SimpleNamespace as _Namespace

from borch import _absent_device as _absent
from borch._core.absent import module_getattr

matmul = _Namespace(
    allow_tf32=False,
    allow_fp16_reduced_precision_reduction=True,
    allow_bf16_reduced_precision_reduction=True,
    allow_fp16_accumulation=False,
    fp32_precision="none",
)


def _attention_switch(kernel: str) -> _absent.Functions:
    is_on = True

    def enable(enabled: bool) -> None:
        """Allow or forbid one way to compute attention. borch has a single way."""
        nonlocal is_on
        is_on = enabled

    return {f"enable_{kernel}_sdp": enable, f"{kernel}_sdp_enabled": lambda: is_on}


for _kernel in ("flash", "mem_efficient", "math", "cudnn"):
    globals().update(_attention_switch(_kernel))
globals().update(_absent.returning(False, "is_built is_flash_attention_available"))
__getattr__ = module_getattr(__name__)
