"""Shapes that do not broadcast."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Sequence

from borch_kernel.cards import Table
from borch_kernel.explain import edits
from borch_kernel.explain.case import Case, Explanation, code, explains, named, node_of
from borch_kernel.explain.site import Argument
from borch_kernel.explain.source import called_name, excerpt

Shape = tuple[int, ...]
_REDUCTIONS = ("sum", "mean", "std", "var", "prod", "amax", "amin", "logsumexp", "max", "min")


def clashes(first: Shape, second: Shape) -> list[int]:
    """The dims, counted from the right as -1, -2, ..., in which two shapes cannot broadcast."""
    pairs = zip(itertools.count(-1, -1), reversed(first), reversed(second))
    return [dim for dim, a, b in pairs if a != b and 1 not in (a, b)]


def aligned(caption: str, shapes: Sequence[tuple[str, Shape]], dims: Sequence[int]) -> Table:
    """Named shapes, lined up from the right, with some dims marked."""
    width = max(len(shape) for _, shape in shapes)
    rows = tuple((name, *[""] * (width - len(shape)), *map(str, shape)) for name, shape in shapes)
    marked = tuple((r, 1 + dim % width) for r in range(len(rows)) for dim in dims)
    return Table(caption, rows, tuple((r, c) for r, c in marked if rows[r][c]))


def pair(case: Case, left: Shape, right: Shape) -> tuple[Argument | None, Argument | None]:
    """The learner's two arguments that have these shapes."""
    first = case.tensor(left)
    return first, next((t for t in case.tensors if t.shape == right and t is not first), None)


def _with_one_at(shape: Shape, dim: int) -> Shape:
    return (*shape[:dim], 1, *shape[dim:])


def _keep_the_dim(case: Case, small: Argument, big: Shape, found: Explanation) -> bool:
    """If a reduction dropped the dim that would line the shapes up, have it kept."""
    call = case.origin(small)
    call = call.value if isinstance(call, ast.Attribute) and call.attr == "values" else call
    if not isinstance(call, ast.Call) or called_name(call) not in _REDUCTIONS:
        return False
    is_function = getattr(getattr(call.func, "value", None), "id", "") == "torch"
    given = edits.argument(call, int(is_function), "dim") or edits.argument(call, None, "axis")
    dim = case.peek(given)
    is_kept = len(call.args) > 1 + is_function or any("keep" in str(k.arg) for k in call.keywords)
    if type(dim) is not int or is_kept:
        return False
    kept = _with_one_at(small.shape, dim % (len(small.shape) + 1))
    if clashes(kept, big):
        return False
    found.why += f" `{called_name(call)}` removed dim {dim}, which shifted the sizes that are left."
    found.fix = f"Pass `keepdim=True`, so that {named(small)} has shape {kept}."
    found.edits = edits.set_argument(call, None, "keepdim", "True")
    found.cause = excerpt(call, f"this removes dim {dim}")
    return True


def _line_up(small: Argument, big: Shape, found: Explanation) -> None:
    shape = small.shape
    options = [
        (_with_one_at(shape, dim), f".unsqueeze({dim})")
        for dim in range(len(shape), 0, -1)
        if len(shape) < len(big)
    ]
    for ones in range(2, len(big) - len(shape) + 1):
        options.append(((*shape, *[1] * ones), f"[...{', None' * ones}]"))
    if len(shape) == 2 and shape[::-1] == big[-2:]:
        options.append((shape[::-1], ".T"))
    for result, suffix in options:
        if not clashes(result, big):
            found.fix = f"{code(small, suffix)} has shape {result}, which lines up with {big}."
            found.edits = edits.append(small.node, suffix)
            return


@explains("broadcast")
def sizes_clash(case: Case) -> Explanation | None:
    if case.op == "matmul" and len(case.tensors) == 2:
        return None  # products.py knows which dims are the batch
    left, right = case["left"], case["right"]
    a, b = pair(case, left, right)
    dims = clashes(left, right)
    shapes = [(a.name if a else "first", left), (b.name if b else "second", right)]
    found = Explanation(
        f"The shapes of {named(a, 'one operand')} {left} and {named(b, 'the other')} {right} do not broadcast",
        f"Shapes line up from the right, so {left[dims[0]]} meets {right[dims[0]]}. Two sizes that "
        "meet must be equal, or one of them must be 1.",
        "Make the marked sizes equal. No added dim or transpose lines these shapes up, so look at "
        "how each tensor was made.",
        figures=[aligned("Shapes, lined up from the right", shapes, dims)],
    )
    if not (a and b):
        found.fix = "Make the marked sizes equal, or make one of them 1."
        return found
    small, big = (a, b) if len(left) < len(right) else (b, a)
    if not _keep_the_dim(case, small, big.shape, found):
        _line_up(small, big.shape, found)
    return found


@explains("broadcast.in_place")
def result_outgrows_target(case: Case) -> Explanation:
    target, result = tuple(case["target"]), tuple(case["result"])
    written = case.tensor(target)
    other = next((each for each in case.tensors if each is not written), None)
    found = Explanation(
        f"A result of shape {result} does not fit into {named(written)}, of shape {target}",
        "An in-place op cannot change the shape of the tensor that it writes to, and broadcasting "
        "the operands gives a larger one.",
        "If the larger result is what you want, assign it, as in `a = a + b`. If not, give the "
        "other operand the shape of the first.",
    )
    if other and other.value.numel() == (written and written.value.numel()):
        found.fix = f"The two hold equally many numbers: {code(other, f'.reshape({target})')} fits."
        found.edits = edits.append(node_of(other), f".reshape({target})")
    return found
