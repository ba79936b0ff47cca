"""Arguments of the wrong kind, and names that PyTorch does not have."""

from __future__ import annotations

import ast
import difflib
from types import ModuleType

import numpy as np

from borch._core.absent import public_name, torch_names
from borch._core.tensor import Tensor
from borch_kernel.explain import edits
from borch_kernel.explain.case import ANY, OUTSIDE, Case, Explanation, code, explains, named
from borch_kernel.explain.rules.broadcasting import clashes
from borch_kernel.explain.rules.general import first_line
from borch_kernel.explain.site import UNKNOWN, Argument, is_a
from borch_kernel.explain.source import name_of, text_of

_NUMPY_NAMES = {
    "astype": "to",
    "copy": "clone",
    "array": "tensor",
    "expand_dims": "unsqueeze",
    "power": "pow",
}
_PROPERTIES = ("shape", "dtype", "device", "ndim", "T", "data", "grad", "requires_grad")


def _culprit(case: Case) -> Argument | None:
    kind = case["found"].rpartition(".")[2]
    alike = [each for each in case.arguments if type(each.value).__name__ == kind]
    by_keyword = edits.argument(case.node, None, case["parameter"])
    return next((each for each in alike if each.node is by_keyword), alike[0] if alike else None)


def _holds_numbers(value: object) -> bool:
    if type(value) is np.ndarray:
        return value.dtype.kind in "biuf"
    if type(value) is list:
        return bool(value) and all(type(each) in (int, float) for each in value)
    return type(value) in (int, float)


@explains("argument.type")
def wrong_kind(case: Case) -> Explanation:
    given, parameter, expected = _culprit(case), case["parameter"], case["expected"]
    value, node = (given.value, given.node) if given else (UNKNOWN, None)
    kind = "None" if case["found"] == "NoneType" else f"a {case['found']}"
    is_element = "element" in case.facts.details
    found = Explanation(
        f"{case.subject} needs {expected} for `{parameter}`, but {'one item' if is_element else named(given, 'the argument')} is {kind}",
        "PyTorch checks the kind of each argument, and does not convert it.",
        f"Pass {expected} as `{parameter}`.",
    )
    if expected == "Tensor" and _holds_numbers(value) and node:
        is_double = is_a(value, np.ndarray) and value.dtype == np.float64
        options = ", dtype=torch.float32" * is_double
        found.fix = f"Convert it with `torch.tensor({name_of(node)}{options})`."
        found.edits = edits.wrap(node, "torch.tensor", options)
    elif case["found"] == "float" and "int" in expected:
        found.fix = (
            "Sizes and dims are whole numbers. `/` always gives a float: use `//`, or `int(...)`."
        )
        found.edits = edits.wrap(node, "int") if type(value) is float and value.is_integer() else []
    elif case["found"] == "NoneType":
        found.fix = (
            "See where the None comes from: a function or a `forward` may be missing its `return`."
        )
    elif case["found"] == "tuple" and expected == "Tensor":
        found.why += (
            " Recurrent layers return `(output, state)`, and attention returns `(output, weights)`."
        )
        found.fix = "Unpack the tuple first, as in `output, _ = layer(x)`."
    elif parameter == "tensors" and len(case.tensors) > 1 and not is_element:
        nodes = [each.node for each in case.tensors if each.node]
        found.fix = "Put the tensors in one list."
        found.edits = edits.bracket(nodes) if len(nodes) == len(case.tensors) else []
    return found


@explains("argument.count")
def wrong_arguments(case: Case) -> Explanation:
    found = Explanation(
        f"The arguments do not fit {case.subject}",
        first_line(case.error).removesuffix(", but expected one of:"),
        f"See what it takes by running `torch.{case.op}?` in a cell.",
    )
    args = getattr(case.node, "args", [])
    listed = [each for each in case.arguments if each.node in args]
    if case.op in ("tensor", "cat", "stack") and len(args) > 1:
        found.fix = f"`torch.{case.op}` takes its items in one list."
        are_numbers = case.op == "tensor" and all(
            type(each.value) in (int, float) for each in listed
        )
        if are_numbers or (case.op != "tensor" and len(case.tensors) == len(args)):
            found.edits = edits.bracket(args)
    return found


@explains("result.attribute")
def part_of_a_result(case: Case) -> Explanation:
    fields, node = case["fields"], case.node
    is_tensors = isinstance(node, ast.Attribute) and hasattr(Tensor, case["name"])
    return Explanation(
        f"`{case['op']}` returned {' and '.join(f'`{each}`' for each in fields)} together, not a tensor",
        f"The result is a named tuple, which has no `{case['name']}`.",
        f"Pick the part that you want, such as `.{fields[0]}`.",
        edits.append(getattr(node, "value", None), f".{fields[0]}") if is_tensors else [],
    )


@explains(ANY, OUTSIDE)
def misspelt_name(case: Case) -> Explanation | None:
    node = case.node
    if type(case.error) is not AttributeError or not isinstance(node, ast.Attribute):
        return None
    owner = case.peek(node.value)
    if is_a(owner, Tensor):
        path, holder = "torch.Tensor", Tensor
    elif is_a(owner, ModuleType) and owner.__name__.partition(".")[0] == "borch":
        path, holder = public_name(owner.__name__), owner
    else:
        return None
    if case.error.name != node.attr:
        return None
    names = {each.lower(): each for each in reversed(torch_names(path)) if each[0] != "_"}
    close = difflib.get_close_matches(node.attr.lower(), names, 1, 0.75)
    meant = _NUMPY_NAMES.get(node.attr) or (names[close[0]] if close else "")
    is_certain = meant.lower() == node.attr.lower() and hasattr(holder, meant)
    return Explanation(
        f"`{path}` has no `{node.attr}`",
        "That is numpy's name for it."
        if node.attr in _NUMPY_NAMES
        else "Real PyTorch does not have this name either. Capitals matter.",
        f"Did you mean `{meant}`?"
        if meant
        else f"Type `{name_of(node.value)}.` and press Tab to see its names.",
        edits.rename(node, meant) if is_certain else [],
        id="name.unknown",
    )


@explains(ANY, OUTSIDE)
def tensor_meets_array(case: Case) -> Explanation | None:
    if not isinstance(case.node, ast.BinOp) or len(case.tensors) != 1:
        return None
    others = [each for each in case.arguments if type(each.value) in (np.ndarray, list)]
    if not others or not (type(case.error) is TypeError or case.facts.rule == "autograd.numpy"):
        return None
    tensor, other = case.tensors[0], others[0]
    kind = "numpy array" if type(other.value) is np.ndarray else "list"
    options = f", dtype=torch.{tensor.dtype}" * tensor.value.is_floating_point()
    fits = _holds_numbers(other.value) and not isinstance(case.node.op, ast.MatMult)
    return Explanation(
        f"{named(tensor)} is a tensor, but {named(other)} is a {kind}",
        f"Arithmetic needs tensors or plain numbers on both sides. A {kind} is not converted for you.",
        f"Convert it with `torch.tensor({other.name}{options})`.",
        edits.wrap(other.node, "torch.tensor", options)
        if fits and not clashes(tensor.shape, np.shape(other.value))
        else [],
        id="argument.array",
    )


@explains(OUTSIDE)
def brackets(case: Case) -> Explanation | None:
    """`x.shape()` has one pair too many, and `x.size[0]` one too few."""
    node = case.node
    member = node.func if isinstance(node, ast.Call) else getattr(node, "value", None)
    if type(case.error) is not TypeError or not isinstance(member, ast.Attribute):
        return None
    if not is_a(case.peek(member.value), Tensor):
        return None
    tensor = Argument(member.value, name_of(member.value), None)
    if isinstance(node, ast.Call) and member.attr in _PROPERTIES:
        index = (
            f"[{text_of(node.args[0])}]" if member.attr == "shape" and len(node.args) == 1 else ""
        )
        return Explanation(
            f"`{member.attr}` is an attribute of a tensor, not a method",
            "It is read without round brackets.",
            f"Write {code(tensor, f'.{member.attr}{index}')}.",
            edits.replace(node, text_of(member) + index) if index or not node.args else [],
            id="name.not_a_method",
        )
    if isinstance(node, ast.Subscript) and member.attr == "size":
        return Explanation(
            "`size` is a method of a tensor",
            "It is called with round brackets. `shape` is the attribute that holds the same sizes.",
            f"Write {code(tensor, f'.shape[{name_of(node.slice)}]')}.",
            edits.rename(member, "shape"),
            id="name.not_called",
        )
    return None
