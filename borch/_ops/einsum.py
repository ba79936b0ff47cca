"""Einstein summation, as views and batched matrix products.

Operands are combined from left to right and results are stored as PyTorch stores them, because
whether a later `view` succeeds depends on it.
"""

from __future__ import annotations

import functools
import math
import operator
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

from borch._core.errors import mistake, type_name
from borch._core.public import function
from borch._core.tensor import Tensor
from borch._ops.matmul import bmm
from borch._ops.reshaping import reshaped

# A letter, or for a dimension under an ellipsis its negative position counted from the last.
Label = str | int

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_DOTS = "."  # stands for a whole ellipsis in parsed subscripts


class Term(NamedTuple):
    """A tensor and the label of each of its dimensions."""

    tensor: Tensor
    labels: list[Label]

    def spanned(self) -> set[Label]:
        """The labels along which it is not merely broadcast."""
        return {a for a, size in zip(self.labels, self.tensor.shape, strict=True) if size != 1}

    def permuted(self, order: Sequence[Label]) -> Any:
        """The tensor with the dimensions that `order` names first, in that order."""
        front = [self.labels.index(label) for label in order if label in self.labels]
        return self.tensor.permute(front + [d for d in range(len(self.labels)) if d not in front])

    def aligned(self, order: Sequence[Label]) -> Any:
        """A view with one dimension for each label in `order`."""
        sizes = dict(zip(self.labels, self.tensor.shape, strict=True))
        return self.permuted(order).view([sizes.get(label, 1) for label in order])

    def summed(self, labels: set[Label]) -> Term:
        dims = [dim for dim, label in enumerate(self.labels) if label in labels]
        return Term(self.tensor.sum(dims, keepdim=True), self.labels) if dims else self


def _invalid(problem: str, rule: str = "einsum.equation", **details: Any) -> RuntimeError:
    return mistake(RuntimeError, f"einsum(): {problem}", rule, **details)


def _subscripts(text: str, start: int, operand: int | None) -> str:
    """Read one operand's subscripts, or the output's. `start` is where they are in the equation."""
    found, position = "", 0
    while position < len(text):
        character = text[position]
        if character == _DOTS:
            repeated = _DOTS in found
            if repeated or not text.startswith("...", position):
                raise _invalid(f"found '.' for {_misplaced_dot(operand, repeated)}")
            position += 2
        elif character not in _LETTERS + " ":
            raise _invalid(
                f"invalid subscript given at index {start + position} in the equation string, "
                "subscripts must be in [a-zA-Z]"
            )
        found += character.strip()
        position += 1
    return found


def _misplaced_dot(operand: int | None, repeated: bool) -> str:
    if operand is None and repeated:
        return "output but an ellipsis (...) was already found"
    if operand is None:
        return "output that is not part of any ellipsis (...)"
    if repeated:
        return f"operand {operand} for which an ellipsis was already found"
    return f"operand {operand} that is not part of any ellipsis"


@functools.lru_cache(maxsize=256)
def _parsed(equation: str, count: int) -> tuple[list[str], str]:
    """The subscripts of each of `count` operands, and of the output."""
    left, arrow, right = equation.partition("->")
    inputs, start = [], 0
    for operand, text in enumerate(left.split(",")):
        if operand == count:
            raise _invalid("fewer operands were provided than specified in the equation")
        inputs.append(_subscripts(text, start, operand))
        start += len(text) + 1
    if len(inputs) < count:
        raise _invalid("more operands were provided than specified in the equation")
    used = "".join(inputs)
    if not arrow:
        return inputs, _DOTS + "".join(each for each in _LETTERS if used.count(each) == 1)
    output = _subscripts(right, len(left) + 2, None)
    for letter in output.replace(_DOTS, ""):
        if letter not in used:
            problem = "does not appear in the equation for any input operand"
        elif output.count(letter) > 1:
            problem = "appears more than once in the output"
        else:
            continue
        raise _invalid(f"output subscript {letter} {problem}")
    return inputs, output


def _labels(subscripts: str, covered: int) -> list[Label]:
    before, dots, after = subscripts.partition(_DOTS)
    return [*before, *range(-covered if dots else 0, 0), *after]


def _covered(subscripts: str, tensor: Tensor, operand: int) -> int:
    """How many of the tensor's dimensions its ellipsis stands for."""
    has_dots = _DOTS in subscripts
    letters, ndim = len(subscripts) - has_dots, tensor.ndim
    if letters == ndim or (has_dots and letters < ndim):
        return ndim - letters
    raise _invalid(
        f"the number of subscripts in the equation ({letters}) "
        f"{'is more than' if has_dots else 'does not match'} the number of dimensions ({ndim}) "
        f"for operand {operand}{'' if has_dots else ' and no ellipsis was given'}",
        "einsum.rank", operand=operand, subscripts=subscripts.replace(_DOTS, "..."), ndim=ndim,
    )  # fmt: skip


def _merge_sizes(sizes: dict[Label, int], term: Term, operand: int) -> None:
    own: dict[Label, int] = {}
    for dim, (label, size) in enumerate(zip(term.labels, term.tensor.shape, strict=True)):
        seen = sizes.get(label, 1)
        if seen != 1 and size not in (1, seen) and label not in own:
            problem = (
                f"subscript {label} has size {size} for operand {operand} which does not broadcast "
                f"with previously seen size {seen}"
                if isinstance(label, str)
                else f"dimension {dim} covered by ellipsis in operand {operand}has size {size} which "
                f"does not broadcast with previously seen ellipsis with size {seen} for the "
                "respective dimension"
            )
        elif own.setdefault(label, size) != size:
            seen = own[label]
            problem = (
                f"subscript {label} is repeated for operand {operand} but the sizes don't match, "
                f"{size} != {seen}"
            )
        else:
            sizes[label] = size if seen == 1 else seen
            continue
        subscript = label if isinstance(label, str) else "..."
        raise _invalid(problem, "einsum.size", operand=operand, label=subscript, sizes=(seen, size))


def _without_repeats(term: Term) -> Term:
    for second, label in enumerate(term.labels):
        if (first := term.labels.index(label)) != second:
            rest = [each for dim, each in enumerate(term.labels) if dim not in (first, second)]
            return _without_repeats(Term(term.tensor.diagonal(0, first, second), [*rest, label]))
    return term


def _combined(
    left: Term, right: Term, needed: set[Label], order: list[Label], sizes: dict[Label, int]
) -> Term:
    """Multiply two terms and sum over the labels that are not `needed` afterwards."""
    in_left, in_right = left.spanned(), right.spanned()
    left, right = (
        left.summed(in_left - in_right - needed),
        right.summed(in_right - in_left - needed),
    )
    inner = [label for label in order if label in (in_left & in_right) - needed]
    kept = [label for label in order if label in needed]
    if not inner:
        return Term(left.aligned(kept) * right.aligned(kept), kept)
    batch = [label for label in kept if label in in_left and label in in_right]
    rows = [label for label in kept if label in in_left and label not in in_right]
    columns = [label for label in order if label not in batch + rows + inner]
    if rows and columns and order.index(columns[-1]) < order.index(rows[0]):
        left, right, rows, columns = right, left, columns, rows
    spanned = left.spanned() | right.spanned()
    extent = {label: sizes[label] if label in spanned else 1 for label in order}

    def stack(term: Term, *groups: list[Label]) -> Any:
        shape = tuple([math.prod([extent[label] for label in group]) for group in groups])
        return reshaped(term.permuted([label for group in groups for label in group]), shape)

    product = bmm(stack(left, batch, rows, inner), stack(right, batch, inner, columns))
    labels = batch + rows + columns
    return Term(reshaped(product, tuple([extent[label] for label in labels])), labels)


def _evaluate(equation: str, operands: Sequence[Tensor]) -> Any:
    inputs, output = _parsed(equation, len(operands))
    covered = [_covered(*pair, i) for i, pair in enumerate(zip(inputs, operands, strict=True))]
    terms, sizes = [], dict[Label, int]()
    for position, tensor in enumerate(operands):
        term = Term(tensor, _labels(inputs[position], covered[position]))
        _merge_sizes(sizes, term, position)
        terms.append(_without_repeats(term))
    kept = _labels(output, max(covered))
    summed = sorted(sizes.keys() - kept, key=lambda label: (isinstance(label, str), label))
    result = terms[0]
    if len(terms) == 1:
        arranged = result.permuted(kept + summed)
        return arranged.sum(list(range(len(kept), len(sizes)))) if summed else arranged
    for position, term in enumerate(terms[1:], 2):
        needed = set(kept).union(*[later.spanned() for later in terms[position:]])
        result = _combined(result, term, needed, kept + summed, sizes)
    return result.aligned(kept) if summed else result.tensor


def _spelt(sublist: Any) -> str:
    numbers = [each if each is Ellipsis else operator.index(each) for each in sublist]
    if not all(each is Ellipsis or 0 <= each < len(_LETTERS) for each in numbers):
        message = "einsum(): subscript in subscript list is not within the valid range [0, 52)"
        raise mistake(ValueError, message, "einsum.equation")
    return "".join("..." if each is Ellipsis else _LETTERS[each] for each in numbers)


@function()
def einsum(*args: Any) -> Any:
    """Sum products as an equation says: `einsum("ij,jk->ik", a, b)` is `a @ b`.

    Letters that the output lacks are summed over. Instead of an equation, each operand may be
    followed by a list of integers, and the last of those by one for the output.
    """
    if args and isinstance(args[0], Tensor):
        equation = ",".join(map(_spelt, args[1::2]))
        equation += f"->{_spelt(args[-1])}" if len(args) % 2 and len(args) > 1 else ""
        operands = args[:-1:2]
    else:
        equation, operands = args[0] if args else "", args[1:]
    if len(operands) == 1 and isinstance(operands[0], list | tuple):
        return einsum(equation, *operands[0])
    if not operands:
        message = (
            "einsum(): must specify the equation string and at least one operand, "
            "or at least one operand and its subscripts list"
        )
        raise mistake(ValueError, message, "einsum.equation")
    if not isinstance(equation, str):
        found = type_name(equation)
        message = f"einsum(): argument 'equation' (position 1) must be str, not {found}"
        details = {"parameter": "equation", "expected": "str", "found": found}
        raise mistake(TypeError, message, "argument.type", **details)
    for position, operand in enumerate(operands):
        if not isinstance(operand, Tensor):
            found = type_name(operand)
            message = f"expected Tensor as element {position} in argument 1, but got {found}"
            details = {"parameter": "operands", "expected": "Tensor", "found": found}
            raise mistake(TypeError, message, "argument.type", **details)
    return _evaluate(equation, operands)
