"""Matrix products, written out or inside a Linear layer."""

from __future__ import annotations

import ast
import math

from borch import nn
from borch_kernel.cards import Matrix, Product
from borch_kernel.explain import edits
from borch_kernel.explain.case import Case, Explanation, code, counted, explains, named
from borch_kernel.explain.rules.broadcasting import clashes
from borch_kernel.explain.site import Argument, is_a
from borch_kernel.explain.source import called_name, cell_of, text_of

_PRODUCTS = ("matmul", "mm", "bmm", "mv", "dot")


def _flatten_first(case: Case, given: Argument) -> edits.Edits:
    """Flatten each sample on its way into the failing layer."""
    if given.node is not None:
        return edits.append(given.node, ".flatten(1)")
    call = case.layer.constructor if case.layer else None
    if call is None or called_name(getattr(call, "parent", None)) != "Sequential":
        return []
    cell = cell_of(call)
    start = cell.span(call)[0]
    prefix = text_of(call.func).removesuffix("Linear")
    return [edits.Edit(cell, start, start, f"{prefix}Flatten(), ")] if prefix else []


@explains("matmul.inner")
def linear_features(case: Case) -> Explanation | None:
    layer, given = case.layer, case.input
    if layer is None or given is None or not is_a(layer.module, nn.Linear):
        return None
    shape, wanted = given.shape, layer.module.in_features
    last, sample = shape[-1], math.prod(shape[1:])
    product = "*".join(map(str, shape[1:]))
    found = Explanation(
        f"Layer `{layer.name}` was built for {counted(wanted, 'feature')} but gets {last}",
        f"Linear reads only the last dim of its input, which must equal `in_features={wanted}`. "
        f"Here {named(given)} has shape {shape}.",
        f"`{layer.name}` needs `in_features={last}`.",
        cause=case.built_here(),
    )
    maps = layer.last_feature_maps()
    if len(shape) == 2 and maps and math.prod(maps[1:]) == last:
        found.why += f" Flattening {maps} gave {'*'.join(map(str, maps[1:]))} = {last} features."
    if len(shape) > 2 and sample == wanted:
        found.why += f" Each sample holds {product} = {wanted} numbers, but not in one row."
        found.fix = f"Flatten each sample first: {code(given, '.flatten(1)')} has shape {(shape[0], wanted)}."
        found.edits = _flatten_first(case, given)
    elif len(shape) == 4:
        found.why += f" These look like feature maps, with {product} = {sample} numbers a sample."
        found.fix = (
            f"Flatten them with `nn.Flatten()` or `.flatten(1)`, and use `in_features={sample}`."
        )
        resize = edits.set_argument(layer.constructor, 0, "in_features", str(sample))
        found.edits = edits.together(_flatten_first(case, given), resize)
    elif len(shape) == 1 and wanted == 1:
        found.fix = f"Give each of the {last} samples a row of its own: {code(given, '.unsqueeze(1)')} has shape {(last, 1)}."
        found.edits = edits.append(given.node, ".unsqueeze(1)")
    elif len(shape) == 2 and math.prod(shape) == wanted and given.node is not None:
        found.fix = f"If this is one sample, make it one row: {code(given, '.reshape(1, -1)')} has shape {(1, wanted)}."
        found.edits = edits.append(given.node, ".reshape(1, -1)")
    else:
        if len(shape) == 2 and shape[0] == wanted and given.node is not None:
            found.fix += f" Or, if the samples are in the columns, pass {code(given, '.T')}."
        found.edits = edits.set_argument(layer.constructor, 0, "in_features", str(last))
    return found


def _rearrangement(a: Argument, b: Argument) -> tuple[str, edits.Edits] | None:
    left, right = a.shape, b.shape
    if clashes(left[:-2], right[:-2]):
        return None
    for operand, other, fits in (
        (b, left[-1], len(right) > 1 and right[-1] == left[-1]),
        (a, right[-2:][0], len(left) > 1 and left[-2] == right[-2:][0]),
    ):
        if fits:
            suffix = ".T" if len(operand.shape) == 2 else ".transpose(-2, -1)"
            turned = (*operand.shape[:-2], *operand.shape[:-3:-1])
            advice = f"{code(operand, suffix)} has shape {turned}, so both inner sizes are {other}."
            if left == right:
                advice += " To multiply element by element, use `*`."
            return advice, edits.append(operand.node, suffix)
    if min(len(left), len(right)) > 1 and right[-1] == left[-2] and a.node and b.node:
        swap = edits.replace(a.node, edits.as_atom(b.node)) + edits.replace(
            b.node, edits.as_atom(a.node)
        )
        return f"In the other order both inner sizes are {right[-1]}: put {named(b)} first.", swap
    return None


@explains("matmul.inner")
def inner_sizes(case: Case) -> Explanation:
    is_direct = len(case.tensors) == 2 and case.op in _PRODUCTS
    a, b = case.tensors if is_direct else (None, None)
    left, right = (a.shape, b.shape) if a and b else (case["left"], case["right"])
    first, second = named(a, "the left operand"), named(b, "the right operand")
    columns, rows = left[-1], right[-2:][0]
    found = Explanation(
        f"Cannot multiply {first} {left} by {second} {right}: {columns} is not {rows}",
        f"A matrix product pairs each row on the left with each column on the right, so they must "
        f"be equally long. But {first} has {counted(columns, 'column' if len(left) > 1 else 'element')} "
        f"and {second} has {counted(rows, 'row' if len(right) > 1 else 'element')}.",
        f"Make the last size of {first} {rows}, or give {second} {counted(columns, 'row')}.",
        cause=case.built_here(),
    )
    if columns == rows:
        found.title = f"The batches of {first} {left} and {second} {right} differ in size"
        found.why = "A batched product multiplies the matrices pair by pair along the first dim."
        found.fix = "Give both the same number of matrices."
        return found
    matrices = (
        Matrix(a.name if a else "left", left[-2] if len(left) > 1 else 1, columns),
        Matrix(b.name if b else "right", rows, right[-1] if len(right) > 1 else 1),
    )
    found.figures = [Product(*matrices)]
    if a and b and (mended := _rearrangement(a, b)):
        found.fix, found.edits = mended
    return found


@explains("matmul.rank", "matmul.scalar")
def wrong_rank(case: Case) -> Explanation | None:
    if len(case.tensors) != 2 or case.op not in _PRODUCTS:
        return None
    a, b = case.tensors
    ranks = f"{named(a)} has {counted(len(a.shape), 'dim')} and {named(b)} has {len(b.shape)}"
    if not (a.shape and b.shape):
        return Explanation(
            "A matrix product cannot take a single number",
            f"Both operands need at least one dim, but {ranks}.",
            "To scale a tensor by a number, use `*`.",
        )
    takes = {"mm": "two matrices", "bmm": "two 3-D batches", "dot": "two vectors"}
    found = Explanation(
        f"`{case.op}` takes only {takes.get(case.op, 'a matrix and a vector')}",
        f"Here {ranks}.",
        "`matmul`, or the `@` operator, takes vectors, matrices and batches whose inner sizes agree.",
    )
    if a.shape[-1] == b.shape[-2:][0] and not clashes(a.shape[:-2], b.shape[:-2]):
        found.edits = edits.rename(case.node, "matmul")
    return found


@explains("broadcast")
def batches_clash(case: Case) -> Explanation | None:
    if case.op != "matmul" or len(case.tensors) != 2:
        return None
    a, b = case.tensors
    found = Explanation(
        f"Cannot multiply {named(a)} {a.shape} by {named(b)} {b.shape}: their batches differ",
        f"The last two dims are the matrices, and those before them are the batch: {a.shape[:-2]} and {b.shape[:-2]}, which must be equal or broadcast.",
        "Give both the same batch dims.",
        id="matmul.batch",
    )
    if isinstance(b.node, ast.Attribute) and b.node.attr == "T":
        found.why += " `.T` reverses all the dims, so it moved the batch to the end."
        found.fix = "Swap only the last two, with `.transpose(-2, -1)`."
        if b.shape[0] == a.shape[-1] and not clashes(a.shape[:-2], b.shape[:1:-1]):
            found.edits = edits.rename(b.node, "transpose(-2, -1)")
    return found
