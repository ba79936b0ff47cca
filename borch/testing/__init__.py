"""Assertions and random inputs for tests."""

from borch._core.absent import module_getattr as _module_getattr
from borch.testing._comparison import assert_allclose, assert_close
from borch.testing._creation import make_tensor

__getattr__ = _module_getattr(__name__)
