"""Modules that work out the shapes of their parameters from their first input."""

from __future__ import annotations

from typing import Any

from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch.nn.parameter import is_lazy

__getattr__ = module_getattr(__name__)


class LazyModuleMixin:
    """List this before the Module base, and define `initialize_parameters(input)`.

    That method runs before the first `forward` and must materialize every uninitialized parameter
    and buffer. The module then turns into `cls_to_become`.
    """

    cls_to_become: type[Any] | None = None

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._load_hook = self._register_load_state_dict_pre_hook(self._lazy_load_hook)
        self._initialize_hook = self.register_forward_pre_hook(
            self._infer_parameters, with_kwargs=True
        )

    def initialize_parameters(self: Any, *args: Any, **kwargs: Any) -> None:
        """Give the uninitialized tensors their shapes and values, going by the input."""
        message = f"initialize_parameters is not implemented for {type(self).__name__}"
        raise mistake(NotImplementedError, message)

    def has_uninitialized_params(self: Any) -> bool:
        """Whether any of this module's own parameters or buffers still lacks a shape."""
        return any(map(is_lazy, (self._parameters | self._buffers).values()))

    def _lazy_load_hook(self: Any, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
        for name, own in (self._parameters | self._buffers).items():
            saved = state_dict.get(prefix + name)
            if is_lazy(own) and saved is not None and not is_lazy(saved):
                own.materialize(saved.shape)

    def _infer_parameters(self, module: Any, args: Any, kwargs: Any = None) -> None:
        module.initialize_parameters(*args, **(kwargs or {}))
        if module.has_uninitialized_params():
            raise mistake(
                RuntimeError, f"module {module._get_name()} has not been fully initialized"
            )
        for handle in ("_initialize_hook", "_load_hook"):
            vars(module).pop(handle).remove()
        module.__class__ = module.cls_to_become or type(module)
