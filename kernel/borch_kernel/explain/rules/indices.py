"""Dims and indices that do not exist, or are of the wrong kind."""

from __future__ import annotations

import ast

from borch_kernel.explain import edits
from borch_kernel.explain.case import Case, Explanation, code, counted, explains, named, node_of
from borch_kernel.explain.rules.broadcasting import aligned


def _written_dim(case: Case) -> ast.expr | None:
    """The one place in the call that gives the bad dim."""
    if case.layer:
        call = case.layer.constructor
        given = edits.argument(call, 0, "dim") if "softmax" in case.op.lower() else None
        return given if case.peek(given) == case["dim"] else None
    numbers = [each for each in case.arguments if type(each.value) is int]
    return numbers[0].node if [each.value for each in numbers] == [case["dim"]] else None


@explains("dim.range")
def no_such_dim(case: Case) -> Explanation:
    dim, count, given = case["dim"], max(case["ndim"], 1), case.input
    valid = (
        "only dim 0 or -1 exists"
        if count == 1
        else f"the dims are 0 to {count - 1}, or {-count} to -1 from the end"
    )
    if given is None or len(given.shape) != case["ndim"]:
        return Explanation(
            f"`{case.op}` has no dim {dim} to work on", f"Here {valid}.", "Choose one of those."
        )
    why = f"{named(given)} has shape {given.shape}, which is {counted(len(given.shape), 'dimension')}, so {valid}."
    if dim == count:
        why += f" Code that uses dim {dim} often expects a batch dimension in front, and there is none."
    return Explanation(
        f"{named(given)} has no dim {dim}",
        why,
        f"`dim=-1` always means the last dim. If this is one sample, {code(given, '.unsqueeze(0)')} makes a batch of it.",
        edits.replace(_written_dim(case), "-1")
        if dim == count and "flatten" not in case.op
        else [],
        cause=case.built_here(),
    )


@explains("index.range")
def index_out_of_range(case: Case) -> Explanation:
    index, size = case["index"], case["size"]
    place = (
        f"dim {case['dim']} of {named(case.input)}"
        if "dim" in case.facts.details
        else named(case.input)
    )
    fix = (
        f"Use an index from 0 to {size - 1}."
        if size
        else "There is nothing to pick: see why it is empty."
    )
    if index == size > 0:
        fix += " The last item is also at -1."
    return Explanation(
        f"Index {index} is outside {place}, which has size {size}",
        f"Counting starts at 0, so the positions are the whole numbers below {size}.",
        fix,
    )


@explains("index.count")
def too_many_indices(case: Case) -> Explanation:
    given, rank = case.input, case["ndim"]
    found = Explanation(
        f"{named(given)} has {counted(rank, 'dim')}, but is indexed in {case['count']}",
        "Each index between the brackets picks along one dim.",
        f"Use no more than {rank}. An earlier index or reduction may have removed a dim.",
    )
    if rank == 0 and given:
        found.why = "It holds a single number, so there is no dim to pick along."
        found.fix = f"{code(given, '.item()')} gives the number."
        if given.node and isinstance(case.node, ast.Subscript):
            found.edits = edits.replace(case.node, f"{edits.as_atom(given.node)}.item()")
    return found


@explains("index.dtype", "embedding.dtype", "one_hot.dtype")
def index_dtype(case: Case) -> Explanation:
    # An embedding takes its indices first. Elsewhere they follow the tensor that they index.
    candidates = case.tensors[1:] if case.facts.rule == "index.dtype" else case.tensors
    given = next((each for each in candidates if each.dtype == case["dtype"]), None)
    if case.layer:
        given = case.input
    return Explanation(
        f"Indices must be integers, but {named(given, 'the index')} is {case['dtype']}",
        "An index is a position, so PyTorch takes int64 for it and does not round other numbers.",
        f"If the values are whole numbers, convert them with {code(given, '.long()')}.",
        edits.append(node_of(given), ".long()"),
    )


@explains("index.type")
def index_type(case: Case) -> Explanation:
    is_float = case["found"].endswith(("float", "float32", "float64"))
    return Explanation(
        f"A tensor cannot be indexed with a {case['found']}",
        "An index is an int, a slice, `None`, `...`, or a list or tensor of integers or booleans.",
        "`/` always gives a float: divide with `//`, or convert with `int(...)`."
        if is_float
        else "Pick by position. If you expected a dict or a table here, see what the name was last assigned.",
    )


@explains("index.mask_shape")
def mask_shape(case: Case) -> Explanation:
    mask, shape, dim = tuple(case["mask"]), tuple(case["shape"]), case["dim"]
    given = case.tensor(mask, "bool")
    found = Explanation(
        f"A mask of shape {mask} does not fit a tensor of shape {shape}",
        "A mask has one True or False for each position in the dims that it covers, starting from "
        "the left. It is not broadcast.",
        "Build the mask from a tensor with the same leading sizes.",
    )
    if given and dim in (0, 1) and len(case.tensors) == 2 and mask == (shape[0], 1):
        found.fix = f"{code(given, '.squeeze(1)')} has shape {mask[:1]}, and picks whole rows."
        found.edits = edits.append(given.node, ".squeeze(1)")
    elif given and given.node and len(shape) == 2 and mask == shape[1:]:
        found.fix = f"To pick columns, write `[:, {given.name}]`."
        found.edits = edits.replace(given.node, f":, {edits.as_atom(given.node)}")
    return found


@explains("index.value_shape")
def assigned_shape(case: Case) -> Explanation:
    value, target = tuple(case["value"]), tuple(case["target"])
    return Explanation(
        f"Values of shape {value} do not fit a selection of shape {target}",
        "The right side of the assignment must broadcast to the shape that the index selects.",
        f"Assign one number, or values of shape {target}.",
        figures=[aligned("Shapes", [("selected", target), ("values", value)], [])],
    )


@explains("index.step")
def negative_step(case: Case) -> Explanation:
    is_reversal = isinstance(case.node, ast.Subscript) and ast.unparse(case.node.slice) == "::-1"
    node = node_of(case.input)
    return Explanation(
        "A tensor's slice cannot step backward",
        "Unlike lists and numpy arrays, tensors take only positive steps.",
        f"{code(case.input, '.flip(0)')} reverses dim 0, and likewise for other dims.",
        edits.replace(case.node, f"{edits.as_atom(node)}.flip(0)") if node and is_reversal else [],
    )


@explains("topk.range")
def too_few_to_pick(case: Case) -> Explanation:
    return Explanation(
        f"`{case.op}` was asked for k={case['k']}, but dim {case['dim']} has size {case['size']}",
        "It picks among the elements along one dim, the last by default.",
        f"Keep `k` within {case['size']}, or name another `dim`.",
    )


@explains("gather.rank", "gather.size")
def gather_shapes(case: Case) -> Explanation:
    index = case.tensor(dtype="int64") if len(case.tensors) < 2 else case.tensors[1]
    found = Explanation(
        f"The shape of {named(index, 'the index')} does not suit `{case.op}`",
        "The index needs as many dims as the input, and apart from the chosen dim it cannot be larger in any.",
        "Give the index the shape that you want the result to have.",
    )
    if case.op == "gather" and index and case.input and index.shape == case.input.shape[:-1]:
        dims = [each.value for each in case.arguments if type(each.value) is int]
        if dims in ([-1], [len(index.shape)]):
            found.fix = f"{code(index, '.unsqueeze(-1)')} has shape {(*index.shape, 1)}, and picks one element from each row."
            found.edits = edits.append(index.node, ".unsqueeze(-1)")
    return found
