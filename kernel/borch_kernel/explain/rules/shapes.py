"""Reshaping and joining."""

from __future__ import annotations

import ast
import math

from borch_kernel.explain import edits
from borch_kernel.explain.case import Case, Explanation, code, counted, explains, named, node_of
from borch_kernel.explain.rules.broadcasting import aligned, pair
from borch_kernel.explain.source import called_name, excerpt, text_of

_REARRANGE = ("transpose", "permute", "t", "T", "mT", "movedim", "swapaxes", "expand")


def _written_sizes(case: Case) -> list[ast.expr]:
    """The expressions for the sizes in `x.view(a, b)` or `torch.reshape(x, (a, b))`."""
    given = [each.node for each in case.arguments[1:] if each.node is not None]
    if len(given) == 1 and isinstance(given[0], ast.Tuple | ast.List):
        given = given[0].elts
    return given if len(given) == len(case["wanted"]) else []


@explains("view.count")
def element_count(case: Case) -> Explanation:
    shape, wanted = tuple(case["shape"]), tuple(case["wanted"])
    given, sizes = case.tensor(shape), _written_sizes(case)
    total, known = math.prod(shape), math.prod(n for n in wanted if n != -1)
    problem = (
        f"{total} elements do not divide into groups of {known}"
        if -1 in wanted
        else f"that takes {known} elements and it has {total}"
    )
    found = Explanation(
        f"{named(given)} cannot take the shape {wanted}: {problem}",
        f"A new shape rearranges the same elements, and {named(given)} has shape {shape}.",
        f"Choose sizes whose product is {total}. One of them may be -1, which means the rest.",
    )
    sample = math.prod(shape[1:])

    def resize(position: int, text: str) -> edits.Edits:
        return edits.replace(sizes[position], text) if sizes else []

    keeps_samples = math.prod(wanted[1:]) == sample or wanted[1:] == (-1,)
    if min(len(wanted), len(shape)) > 1 and wanted[0] not in (-1, shape[0]) and keeps_samples:
        found.why += f" This batch holds {shape[0]} samples, not {wanted[0]}: the last batch of an epoch is often smaller."
        found.fix = f"Take the batch size from the tensor, as {code(given, '.size(0)')}."
        is_name = isinstance(node_of(given), ast.Name)
        if given and (is_name or -1 not in wanted):
            found.edits = resize(0, f"{given.name}.size(0)" if is_name else "-1")
    elif len(wanted) == 2 and len(shape) > 2 and wanted[0] in (-1, shape[0]):
        found.why += f" Each of its {counted(shape[0], 'sample')} holds {'*'.join(map(str, shape[1:]))} = {sample}."
        found.fix = f"Use rows of {sample}, or {code(given, '.flatten(1)')}, which works that out. A Linear layer that follows needs `in_features={sample}`."
        found.edits = resize(1, str(sample))
    elif min(wanted, default=0) > 0 and len(wanted) > 1 and total % math.prod(wanted[:-1]) == 0:
        last = total // math.prod(wanted[:-1])
        found.fix = f"The shape {(*wanted[:-1], last)} holds {total} elements."
        found.edits = resize(-1, str(last))
    return found


@explains("view.strides")
def not_contiguous(case: Case) -> Explanation:
    given = case.tensor(case["shape"])
    made = case.origin(given)
    steps = ast.walk(made) if made else ()
    step = next((n for n in steps if isinstance(n, ast.Attribute) and n.attr in _REARRANGE), None)
    call = getattr(step, "parent", None)
    place = call if getattr(call, "func", None) is step else step
    return Explanation(
        f"`view` cannot give {named(given)} the shape {tuple(case['wanted'])}, because its elements are not stored in order",
        f"{f'`{step.attr}`' if step else 'A transpose, permute or slice'} changed the strides, to "
        f"{tuple(case['strides'])}, and did not move the elements in memory. `view` never copies, so "
        "it cannot merge dims that are not neighbours in memory.",
        "Use `reshape`, which copies when it must, or call `.contiguous()` before `view`.",
        edits.rename(case.node, "reshape") if called_name(case.node) == "view" else [],
        cause=excerpt(place, "this changes the strides") if place else None,
    )


@explains("view.two_inferred")
def two_unknown_sizes(case: Case) -> Explanation:
    return Explanation(
        f"The shape {tuple(case['wanted'])} has more than one -1",
        "A size of -1 stands for whatever is left over, and that cannot be shared between two dims.",
        "Write out all the sizes but one. `x.size(0)` gives the batch size.",
    )


@explains("permute.count")
def permutation_length(case: Case) -> Explanation:
    dims, rank = tuple(case["dims"]), case["ndim"]
    fix = f"List each of the dims {tuple(range(rank))} once, in the order that you want."
    if rank == len(dims) + 1:
        fix += (
            f" To do this to each sample of a batch, use {(0, *(d % len(dims) + 1 for d in dims))}."
        )
    return Explanation(
        f"`permute` got {counted(len(dims), 'dim')}, but {named(case.input)} has {rank}",
        "`permute` takes the new order of all the dims.",
        fix,
    )


@explains("transpose.rank")
def transpose_rank(case: Case) -> Explanation | None:
    if called_name(case.node) != "t" or not isinstance(case.node, ast.Call) or not case.input:
        return None
    node = case.input.node
    return Explanation(
        f"`t` transposes a matrix, but {named(case.input)} has {case['ndim']} dims",
        "With more than two dims, you have to say which two are swapped.",
        f"{code(case.input, '.transpose(-2, -1)')} swaps the last two.",
        edits.replace(case.node, f"{edits.as_atom(node)}.transpose(-2, -1)") if node else [],
    )


@explains("expand")
def cannot_expand(case: Case) -> Explanation:
    shape, wanted = tuple(case["shape"]), tuple(case["wanted"])
    pairs = enumerate(zip(reversed(shape), reversed(wanted), strict=False), 1)
    dims = [-back for back, (size, goal) in pairs if size not in (1, goal) and goal != -1]
    return Explanation(
        f"Shape {shape} cannot be stretched to {wanted}",
        "Shapes line up from the right. Only a size of 1 can be stretched, and new dims are added only on the left.",
        "Make the marked sizes equal, or add a dim of size 1 with `unsqueeze` where the values should repeat.",
        figures=[
            aligned("Shapes, lined up from the right", [("has", shape), ("needs", wanted)], dims)
        ],
    )


def _differing(first: tuple[int, ...], other: tuple[int, ...]) -> list[int]:
    return [dim for dim, (a, b) in enumerate(zip(first, other, strict=True)) if a != b]


def _joining_dim(case: Case) -> int | None:
    """The one dim in which the listed tensors differ, if all of them are known."""
    shapes = [each.shape for each in case.tensors]
    if not shapes or len(set(map(len, shapes))) != 1 or not case.sees_all_tensors:
        return None
    dims = {dim for shape in shapes for dim in _differing(shapes[0], shape)}
    return dims.pop() if len(dims) == 1 else None


@explains("cat.sizes")
def cat_sizes(case: Case) -> Explanation:
    first, other = tuple(case["first"]), tuple(case["other"])
    dim = case["dim"] % len(first)
    a, b = pair(case, first, other)
    dims = [each for each in _differing(first, other) if each != dim]
    is_cat = called_name(case.node) in ("cat", "concat", "concatenate")
    by_default = " by default" * (is_cat and len(getattr(case.node, "args", ())) == 1 and dim == 0)
    shapes = [
        (a.name if a else "tensor 0", first),
        (b.name if b else f"tensor {case['position']}", other),
    ]
    found = Explanation(
        f"Cannot join {named(a, 'shape')} {first} and {named(b, 'shape')} {other} along dim {dim}",
        f"`{case.op}` joins on dim {dim}{by_default}, so every other dim must match, but dim "
        f"{dims[0]} differs ({first[dims[0]]} and {other[dims[0]]}).",
        "Pad or crop the tensors until the marked sizes agree.",
        figures=[aligned("Shapes", shapes, dims)],
    )
    if is_cat and (works := _joining_dim(case)) is not None:
        keyword = "axis" if edits.argument(case.node, None, "axis") else "dim"
        found.fix = f"They differ only in dim {works}, so `dim={works}` works."
        found.edits = edits.set_argument(case.node, 1, keyword, str(works))
    return found


@explains("cat.rank")
def cat_ranks(case: Case) -> Explanation:
    low, high = sorted((tuple(case["first"]), tuple(case["other"])), key=len)
    given, dim = case.tensor(low), case["dim"] % len(high)
    found = Explanation(
        f"Cannot join a tensor of shape {low} to one of shape {high}",
        f"`{case.op}` needs the same number of dims in every tensor, and these have {len(low)} and {len(high)}.",
        f"Add the missing dim to {named(given, 'the smaller one')} with `unsqueeze`.",
    )
    if low == high[:dim] + high[dim + 1 :] and len(case.tensors) == 2:
        found.fix = f"{code(given, f'.unsqueeze({dim})')} has shape {(*low[:dim], 1, *low[dim:])}, which joins along dim {dim}."
        found.edits = edits.append(node_of(given), f".unsqueeze({dim})")
    return found


@explains("cat.scalar")
def cat_numbers(case: Case) -> Explanation:
    are_numbers = not any(each.shape for each in case.tensors) and case.sees_all_tensors
    is_plain = len(case.arguments) == len(case.tensors) > 0
    return Explanation(
        "`cat` cannot join single numbers",
        f"It joins along a dim that exists, and tensor {case['position']} of the list has no dims.",
        "`torch.stack` makes a new dim, and so turns single numbers into a vector.",
        edits.rename(case.node, "stack") if are_numbers and is_plain else [],
    )


@explains("stack.sizes")
def stack_sizes(case: Case) -> Explanation:
    first, other = tuple(case["first"]), tuple(case["other"])
    found = Explanation(
        f"Cannot stack tensors of shapes {first} and {other}",
        f"`stack` lays tensors of one shape side by side, and entry {case['position']} differs from entry 0.",
        "Pad or crop them to one shape. `torch.nn.utils.rnn.pad_sequence` pads sequences.",
    )
    listed = edits.argument(case.node, 0, "tensors")
    if listed and called_name(case.node) == "stack" and (dim := _joining_dim(case)) is not None:
        found.fix += f" Or join them end to end, with `cat` along dim {dim}."
        found.edits = edits.replace(case.node, f"torch.cat({text_of(listed)}, dim={dim})")
    return found


@explains("split.sizes")
def split_sizes(case: Case) -> Explanation:
    sizes = list(case["sizes"])
    return Explanation(
        f"The parts {sizes} add up to {sum(sizes)}, but dim {case['dim']} has size {case['size']}",
        "A list given to `split` must account for the whole dim.",
        f"Make the sizes add up to {case['size']}, or pass one number to get parts of that size.",
    )


@explains("join.empty")
def nothing_to_join(case: Case) -> Explanation:
    given = next(iter(case.arguments), None)
    return Explanation(
        f"`{case.op}` has nothing to join, because {named(given, 'the list')} is empty",
        "The loop that should fill it did not run, or never appended.",
        "Check that loop, and that the list is not reset inside it.",
        cause=case.made_here(given),
    )
