"""Attaches a module's backward hooks to the graph of one call."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from borch._core.errors import mistake, warn
from borch._core.state import mode
from borch._core.tensor import Tensor
from borch.autograd.function import Function

Hook = Callable[..., Any]


class BackwardHookFunction(Function):
    """Passes tensors through unchanged, to give their gradients one node to meet at."""

    @staticmethod
    def forward(ctx: Any, *tensors: Tensor) -> Any:
        ctx.mark_non_differentiable(*[each for each in tensors if not each.requires_grad])
        return tensors

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        return grads


def _gated(values: tuple[Any, ...], on_gradients: Hook) -> tuple[Any, ...] | None:
    """Route the tensors through one node, or return None if none of them has a gradient.

    `on_gradients` gets and returns one entry per value, with None for those that are no tensors.
    """
    places = [i for i, each in enumerate(values) if isinstance(each, Tensor)]
    if not (mode.recording and any(values[i].requires_grad for i in places)):
        return None
    passed = dict(
        zip(places, BackwardHookFunction.apply(*[values[i] for i in places]), strict=True)
    )
    count = len(values)

    def hook(_: Any, grads: Sequence[Tensor | None]) -> tuple[Tensor | None, ...]:
        by_place = dict(zip(places, grads, strict=True))
        results = on_gradients(tuple(map(by_place.get, range(count))))
        return tuple([results[i] for i in places])

    next(each.grad_fn for each in passed.values() if each.requires_grad).register_hook(hook)
    rebuilt = [passed.get(i, each) for i, each in enumerate(values)]
    return tuple(rebuilt) if type(values) is tuple else type(values)(*rebuilt)


def _replaced(grads: Any, returned: Any, subject: str, role: str) -> Any:
    if returned is not None and len(returned) != len(grads):
        message = f"{subject} returned an invalid number of {role}, got {len(returned)}, but expected {len(grads)}"
        raise mistake(RuntimeError, message)
    return grads if returned is None else returned


class BackwardHook:
    """The full backward hooks of one call: `before` see its outputs' gradients, `after` both."""

    def __init__(self, module: Any, after: Sequence[Hook], before: Sequence[Hook]) -> None:
        self.module, self.after, self.before = module, after, before
        self.grad_outputs: Any = None
        self.input_count, self.inputs_are_gated = 0, False

    def setup_input_hook(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        gated = _gated(args, self._on_input_gradients)
        self.input_count, self.inputs_are_gated = len(args), gated is not None
        return gated or args

    def setup_output_hook(self, result: Any) -> Any:
        if not isinstance(result, Tensor | tuple):
            warn(
                "For backward hooks to be called, module output should be a Tensor or a tuple of "
                f"Tensors but received {type(result)}"
            )
        if isinstance(result, tuple):
            return _gated(result, self._on_output_gradients) or result
        return (_gated((result,), self._on_output_gradients) or (result,))[0]

    def _on_output_gradients(self, grads: Any) -> Any:
        for hook in self.before:
            grads = _replaced(grads, hook(self.module, grads), "Backward pre hook", "grad_output")
        if self.inputs_are_gated:
            self.grad_outputs = grads
            return grads
        if self.after:
            warn(
                "Full backward hook is firing when gradients are computed with respect to module "
                "outputs since no inputs require gradients."
            )
        for hook in self.after:
            returned = hook(self.module, (None,) * self.input_count, grads)
            if returned is not None and any(each is not None for each in returned):
                message = (
                    "Backward hook for Modules where no input requires gradient should always "
                    "return None or None for all gradients."
                )
                raise mistake(RuntimeError, message)
        return grads

    def _on_input_gradients(self, grads: Any) -> Any:
        grad_outputs, self.grad_outputs = self.grad_outputs, None
        # In a second backward pass, gradients can reach the inputs without passing the outputs.
        for hook in self.after if grad_outputs is not None else ():
            returned = hook(self.module, grads, grad_outputs)
            grads = _replaced(grads, returned, "Backward hook", "grad_input")
        return grads


def hook_last_step(module: Any, hooks: Sequence[Hook], args: tuple[Any, ...], result: Any) -> None:
    """Attach old-style hooks, which see only the step that made the first output."""
    while not isinstance(result, Tensor):
        if isinstance(result, dict):
            result = next(each for each in result.values() if isinstance(each, Tensor))
        else:
            result = result[0]
    step = result.grad_fn
    if step is None:
        return
    for hook in hooks:
        step.register_hook(functools.partial(hook, module))
    producers = {each.grad_fn for each in args if isinstance(each, Tensor)} - {None}
    if producers != {node for node, _ in step.next_functions}:
        warn(
            "Using a non-full backward hook when the forward contains multiple autograd Nodes is "
            "deprecated and will be removed in future versions. This hook will be missing some "
            "grad_input. Please use register_full_backward_hook to get the documented behavior.",
            FutureWarning,
        )
