"""What PyTorch demands of a pooling window and its input, in the order in which it looks."""

from __future__ import annotations

from borch._core.errors import mistake
from borch._core.shapes import Ints, Shape, check_new_shape, wrap_dim
from borch._core.tensor import Tensor
from borch._kernels.patches import Window
from borch._ops.nn.images import has_elements_per_item, labelled, per_axis, wrong_rank

Settings = tuple[Ints, Ints | None, Ints, Ints]  # kernel size, stride, padding, dilation

_NAMES = ("kernel_size", "stride", "padding", "dilation")


def bad_argument(message: str, parameter: str, value: object) -> RuntimeError:
    return mistake(RuntimeError, message, "pool.argument", parameter=parameter, value=value)


def _too_small(message: str, size: Shape, window: Window) -> RuntimeError:
    return mistake(RuntimeError, message, "pool.too_small", shape=size, **window._asdict())


def _window(settings: Settings, rank: int) -> Window:
    kernel, stride, padding, dilation = settings
    stride = kernel if stride is None or stride == () else stride
    return Window(*[per_axis(each, rank) for each in (kernel, stride, padding, dilation)])


def _count(size: Shape, window: Window, ceil_mode: bool) -> Shape:
    """With `ceil_mode` a last window may overhang, provided that it starts inside the input."""
    if not ceil_mode:
        return window.places(size)
    counts = []
    for n, k, s, p, d in window.axes(size):
        last = -((d * (k - 1) + 1 - n - 2 * p) // s)
        counts.append(last if last * s >= n + p else last + 1)
    return tuple(counts)


def check_line(name: str, input: Tensor, **arguments: Shape) -> None:
    """Check a 1-d pooling that is about to run as a 2-d one."""
    if input.ndim not in (2, 3):
        message = (
            f"Expected 2 to 3 dimensions, but got {input.ndim}-dimensional tensor for argument #1 "
            f"'self' (while checking arguments for {name})"
        )
        raise wrong_rank(message, input, 1)
    for parameter, values in arguments.items():
        if len(values) != 1:
            message = f"{name}() argument '{parameter}' should contain one int (got {len(values)})"
            raise bad_argument(message, parameter, values)


def planar_settings(name: str, input: Tensor, settings: Settings) -> Settings:
    """Check a 1-d window, and make it a 2-d one that is one row high."""
    window = _window(settings, 1)
    check_line(name, input, **dict(zip(_NAMES, window, strict=True)))
    return (1, *window.kernel), (1, *window.stride), (0, *window.padding), (1, *window.dilation)


def _check_filled(input: Tensor, rank: int, prefix: str = "") -> None:
    if not has_elements_per_item(input, rank):
        message = (
            f"{prefix}Expected {rank + 1}D or {rank + 2}D (batch mode) tensor with optional 0 dim "
            f"batch size for input, but got:{list(input.shape)}"
        )
        raise wrong_rank(message, input, rank)


def check_max_pool1d(input: Tensor, settings: Settings, ceil_mode: bool) -> None:
    """PyTorch words the errors differently when a 1-d pooling returns no indices."""
    _check_filled(input, 1, "max_pool1d: ")
    window = _window(settings, 1)
    for name, values in zip(_NAMES, window, strict=True):
        if len(values) != 1:
            kinds = "None, an int, list of ints," if name == "stride" else "an int, list of ints"
            message = (
                f"{name} must be {kinds} or tuple of ints of size 1 but got size {len(values)}"
            )
            raise bad_argument(f"max_pool1d() {message}", name, values)
    for name, (value,) in zip(_NAMES, window, strict=True):
        if value < (name != "padding"):
            need = "non-negative" if name == "padding" else "greater than zero"
            raise bad_argument(f"max_pool1d() {name} must be {need}, but got {value}", name, value)
        if name == "padding" and value > window.kernel[0] // 2:
            message = (
                "max_pool1d() padding should be at most half of kernel size, "
                f"but got padding={value} and kernel_size={window.kernel[0]}"
            )
            raise bad_argument(message, name, value)
    size = input._array.shape[-1:]
    if (count := _count(size, window, ceil_mode)[0]) < 1:
        raise _too_small(f"max_pool1d() Invalid computed output size: {count}", size, window)


def _check_lengths(name: str, window: Window, rank: int) -> None:
    for parameter, values in zip(_NAMES, window, strict=True):
        if len(values) != rank:
            verb = "be either" if parameter == "dilation" else "either be"
            verb = "be" if name == "avg_pool3d" else verb
            options = "omitted, a single int" if parameter == "stride" else "a single int"
            number = "two" if rank == 2 else "three"
            message = f"{name}: {parameter} must {verb} {options}, or a tuple of {number} ints"
            raise bad_argument(message, parameter, values)


def _check_steps(window: Window) -> None:
    for kernel, stride, pad, dilation, reach in zip(*window, window.reach(), strict=True):
        if not stride:
            raise bad_argument("stride should not be zero", "stride", window.stride)
        if pad < 0:
            raise bad_argument(f"pad must be non-negative, but got pad: {pad}", "padding", pad)
        if pad > int(reach / 2):
            message = (
                "pad should be at most half of effective kernel size, "
                f"but got pad={pad}, kernel_size={kernel} and dilation={dilation}"
            )
            raise bad_argument(message, "padding", pad)
    for name, symbol, values in (
        ("kernel size", "k", window.kernel),
        ("stride", "d", window.stride),
        ("dilation", "dilation", window.dilation),
    ):
        if min(values) < 1:
            listed = labelled(symbol + "{}: {}", "THW", values)
            message = f"{name} should be greater than zero, but got {listed}"
            raise bad_argument(message, name.replace(" ", "_"), values)


def _check_volume(name: str, input: Tensor, window: Window) -> None:
    shape = input._array.shape
    if not has_elements_per_item(input, 3):
        subject = name if name == "avg_pool3d" else "max_pool3d_with_indices_out_cpu_template"
        message = (
            f"{subject}(): Expected input's non-batch dimensions to have positive length, but input "
            f"has a shape of {list(shape)} and non-batch dimension 0 has length zero!"
        )
        raise wrong_rank(message, input, 3)
    if name == "avg_pool3d" and any(n < k for n, k, *_ in window.axes(shape[-3:])):
        message = (
            f"input image ({labelled('{}: {}', 'THW', shape[-3:])}) smaller than kernel size "
            f"({labelled('k{}: {}', 'THW', window.kernel)})"
        )
        raise _too_small(message, shape[-3:], window)


def _check_padding(window: Window) -> None:
    if any(p > k // 2 for k, p in zip(window.kernel, window.padding, strict=True)):
        pattern = "padW = {3}, padH = {2}, kW = {1}, kH = {0}"
        if len(window.kernel) == 3:
            pattern = "kT: {0} kW: {2} kH: {1} padT: {3} padW: {5} padH: {4}"
        listed = pattern.format(*window.kernel, *window.padding)
        message = f"pad should be smaller than or equal to half of kernel size, but got {listed}"
        raise bad_argument(message, "padding", window.padding)


def checked_window(
    name: str, input: Tensor, rank: int, settings: Settings, ceil_mode: bool
) -> tuple[Window, Shape]:
    """The window of a 2-d or 3-d pooling, and the number of its places along each axis."""
    window, shape = _window(settings, rank), input._array.shape
    _check_lengths(name, window, rank)
    if name == "avg_pool2d":
        wrap_dim(-3, len(shape), scalar_ok=False)
    elif len(shape) - rank not in (1, 2):
        message = f"non-empty {rank + 1}D or {rank + 2}D (batch mode) tensor expected for input"
        raise wrong_rank(message, input, rank)
    _check_steps(window)
    if rank == 2:
        _check_filled(input, rank)
    else:
        _check_volume(name, input, window)
    _check_padding(window)
    count = _count(shape[-rank:], window, ceil_mode)
    if min(count) < 1:
        given, found = ("x".join(map(str, (shape[-rank - 1], *n))) for n in (shape[-rank:], count))
        message = (
            f"Given input size: ({given}). Calculated output size: ({found}). "
            "Output size is too small"
        )
        raise _too_small(message, shape[-rank:], window)
    return window, count


def check_adaptive(name: str, input: Tensor, count: Shape) -> None:
    """Check the input of a 2-d or 3-d adaptive pooling to the size `count`."""
    rank, shape = len(count), input._array.shape
    if len(shape) - rank not in (1, 2):
        got = f"got{':' if 'max' in name else ''} {list(shape)}"
        raise wrong_rank(
            f"{name}(): Expected {rank + 1}D or {rank + 2}D tensor, but {got}", input, rank
        )
    first = len(shape) - 2 if name == "adaptive_avg_pool2d" else 1
    if 0 in shape[first:]:
        message = (
            f"{name}(): Expected input to have non-zero size for non-batch dimensions, but input "
            f"has sizes {list(shape)} with dimension {shape.index(0, first)} being empty"
        )
        raise wrong_rank(message, input, rank)
    check_new_shape((*shape[:-rank], *count), 8)
