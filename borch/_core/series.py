"""Levels at which tensors carry derivatives forward: a tangent, or a whole Taylor series."""

from __future__ import annotations

from typing import Any

from borch._core.levels import Level
from borch._core.mutation import store
from borch._core.primitive import Primitive
from borch._core.tensor import Tensor
from borch._core.windows import Window, read_window, write_window


class ForwardLevel(Level):
    """A tensor's note is a list of tensors of its own shape, one per order of derivative.

    Only bases have notes, and a write replaces its base's. A view reads its part when it is used.
    """

    def derivatives(self, value: Any) -> list[Tensor] | None:
        if not isinstance(value, Tensor) or value._view is None:
            return self.notes.get(value)
        found = self.notes.get(value._view.base)
        if found is None or not (value.is_floating_point() or value.is_complex()):
            return None
        window = Window.between(value._view.base._array, value._array)
        return [read_window(each, window) for each in found]

    def _propagate(
        self, primitive: Primitive, args: tuple[Any, ...], incoming: list[Any], result: Any
    ) -> list[Any]:
        """Return the derivatives of each output, or None, given those of each argument."""
        raise NotImplementedError

    def _apply(self, primitive: Primitive, args: tuple[Any, ...]) -> Any:
        result = primitive(*args)
        if (
            primitive.grad_fn is None
            or primitive.family == "view"
            or not any(map(self.follows, args))
        ):
            return result
        outputs = result if isinstance(result, tuple) else (result,)
        outgoing = self._propagate(
            primitive, args, [self.derivatives(value) for value in args], result
        )
        for output, derivatives in zip(outputs, outgoing, strict=False):
            if derivatives is not None:
                self.notes.put(output, derivatives)
        return result

    def _store(self, target: Tensor, values: Tensor) -> None:
        new = self.derivatives(values)
        store(target, values)
        base = target if target._view is None else target._view.base
        old = self.notes.get(base)
        if not (new or old) or not (target.is_floating_point() or target.is_complex()):
            return
        new = (
            [each.to(target.dtype) for each in new]
            if new
            else [target.new_zeros(target.shape)] * len(old)
        )
        if base is not target:
            self.notes.put(target, new)  # for the alias that an in-place op saves as its result
            window = Window.between(base._array, target._array)
            old = old or [base.new_zeros(base.shape)] * len(new)
            new = [write_window(whole, part, window) for whole, part in zip(old, new, strict=True)]
        self.notes.put(base, new)
