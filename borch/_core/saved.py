"""Checks on the tensors that a node keeps for its backward step."""

from __future__ import annotations

from collections.abc import Iterable

from borch._core import anomaly
from borch._core.errors import mistake
from borch._core.graph import Node, op_label
from borch._core.tensor import Tensor, detached, edge_of, legacy_type_name, memory_of


def version_to_watch(tensor: Tensor) -> int:
    """The count of writes that `tensor` must still have when it is used in backward."""
    memory = tensor._memory
    if memory is None:
        return 0
    if memory.inference:
        message = (
            "Inference tensors cannot be saved for backward. Please do not use Tensors created in "
            "inference mode in computation tracked by autograd. To work around this, you can make "
            "a clone to get a normal tensor and use it in autograd, or use `torch.no_grad()` "
            "instead of `torch.inference_mode()`."
        )
        raise mistake(RuntimeError, message, "autograd.inference")
    return memory.version


def check_unchanged(node: Node, watched: Iterable[tuple[Tensor, int, int | None]]) -> None:
    """Each entry is a saved tensor, its version then, and which output of `node` it is, if any."""
    for tensor, expected, output in watched:
        memory = tensor._memory
        if memory is not None and memory.version != expected:
            raise _overwritten(node, tensor, expected, output)


def _overwritten(node: Node, tensor: Tensor, expected: int, output: int | None) -> RuntimeError:
    source = edge_of(tensor) if output is None else (node, output)
    origin = ""
    if source is not None and isinstance(source[0], Node):
        origin = f", which is output {source[1]} of {op_label(source[0])},"
    hint = (
        "the backtrace further above shows the operation that failed to compute its gradient. The "
        "variable in question was changed in there or anywhere later. Good luck!"
        if anomaly.enabled
        else "enable anomaly detection to find the operation that failed to compute its gradient, "
        "with torch.autograd.set_detect_anomaly(True, check_nan=False)."
    )
    message = (
        "one of the variables needed for gradient computation has been modified by an inplace "
        f"operation: [{legacy_type_name(tensor)} {list(tensor.shape)}]{origin} is at version "
        f"{tensor._version}; expected version {expected} instead. Hint: {hint}"
    )
    owner = tensor if tensor._view is None else tensor._view.base
    return mistake(
        RuntimeError,
        message,
        "autograd.overwritten",
        saved_by=op_label(node),
        shape=tuple(tensor.shape),
        is_result=output is not None,
        is_leaf=owner.requires_grad and owner.is_leaf,
        written_at=memory_of(tensor).written_at,
    )


def already_freed(node: Node) -> RuntimeError:
    message = (
        "Trying to backward through the graph a second time (or directly access saved tensors "
        "after they have already been freed). Saved intermediate values of the graph are freed "
        "when you call .backward() or autograd.grad(). Specify retain_graph=True if you need to "
        "backward through the graph a second time or if you need to access saved tensors after "
        "calling backward."
    )
    return mistake(RuntimeError, message, "autograd.freed", saved_by=op_label(node))


def reconnected(saved: Tensor, node: Node, output: int) -> Tensor:
    """Give a saved output its history back. It is saved without, or it would form a cycle."""
    tensor = detached(saved)
    tensor._edge = node, output, saved._array.shape, saved._array.dtype
    return tensor
