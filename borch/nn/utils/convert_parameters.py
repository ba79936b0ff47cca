"""All of a model's parameters as one vector."""

from __future__ import annotations

from collections.abc import Iterable

import borch
from borch._core.absent import module_getattr
from borch._core.errors import mistake
from borch._core.tensor import Tensor
from borch.nn.modules._members import qualified_type

__getattr__ = module_getattr(__name__)


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """Join the parameters' elements end to end."""
    return borch.cat([each.view(-1) for each in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Make the parameters share consecutive pieces of `vec`."""
    if not isinstance(vec, Tensor):
        raise mistake(TypeError, f"expected torch.Tensor, but got: {qualified_type(vec)}")
    for each in parameters:
        each.data, vec = vec[: each.numel()].view_as(each), vec[each.numel() :]
