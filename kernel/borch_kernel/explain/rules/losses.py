"""Losses and their labels."""

from __future__ import annotations

import ast
import math

from borch import nn
from borch_kernel.explain import edits
from borch_kernel.explain.case import (
    ANY,
    Case,
    Explanation,
    code,
    counted,
    explains,
    named,
    node_of,
)
from borch_kernel.explain.rules.dtypes import cast_to
from borch_kernel.explain.site import Argument, is_a
from borch_kernel.explain.source import called_name, cell_of, name_of, text_of

_WITH_LOGITS = {
    "BCELoss": "BCEWithLogitsLoss",
    "binary_cross_entropy": "binary_cross_entropy_with_logits",
}


def _operands(case: Case) -> tuple[Argument | None, Argument | None]:
    """The predictions and the target, if the learner's line passes both."""
    if len(case.tensors) < 2:
        return None, None
    by_keyword = edits.argument(case.node, None, "target")
    target = next((each for each in case.tensors if each.node is by_keyword), case.tensors[1])
    return next(each for each in case.tensors if each is not target), target


@explains(ANY)
def class_called_with_tensors(case: Case) -> Explanation | None:
    kind, node = case.callee, case.node
    if not (is_a(kind, type) and issubclass(kind, nn.Module) and isinstance(node, ast.Call)):
        return None
    is_loss = kind.__name__.endswith("Loss")
    if len(node.args) != len(case.tensors) or len(node.args) != (2 if is_loss else 1):
        return None
    name, names = name_of(node.func), ", ".join(each.name for each in case.tensors)
    found = Explanation(
        f"The tensors went to the constructor of `{name}`",
        f"`{name}` is a class. The first pair of brackets builds the {'loss' if is_loss else 'layer'} from its settings, so {named(case.tensors[-1])} was read as a setting.",
        f"Build it first, then call it: `{name}({'' if is_loss else '...'})({names})`.",
        id="module.called_class",
    )
    if is_loss and not node.keywords:
        found.edits = edits.replace(node.func, f"{text_of(node.func)}()")
    return found


@explains(ANY)
def labels_first(case: Case) -> Explanation | None:
    first, second = _operands(case)
    is_classifier = case.op.lower().replace("_", "").startswith(("crossentropy", "nll"))
    if not (is_classifier and first and second and first.node and second.node):
        return None
    if first.dtype != "int64" or "float" not in second.dtype or len(second.shape) < 2:
        return None
    fits = first.shape == second.shape[:1] + second.shape[2:]
    return Explanation(
        f"`{case.op}` takes the scores first and the labels second",
        f"Here {named(first)} comes first and holds integers, while {named(second)} has a float for each class.",
        "Swap the two arguments.",
        edits.swap(first.node, second.node) if fits else [],
        id="loss.swapped",
    )


@explains("loss.target_dtype")
def label_dtype(case: Case) -> Explanation:
    _, labels = _operands(case)
    return Explanation(
        f"Class labels must be int64, but {named(labels, 'the target')} is {case['dtype']}",
        f"`{case.op}` uses each label as an index into the scores of its sample, and indices are integers.",
        f"Convert them with {code(labels, '.long()')}.",
        edits.append(node_of(labels), ".long()"),
        cause=case.made_here(labels),
    )


@explains("loss.target_range")
def label_range(case: Case) -> Explanation:
    scores, labels = _operands(case)
    classes, lowest, highest = case["classes"], case["lowest"], case["highest"]
    found = Explanation(
        f"Label {case['index']} has no score: there {'is' if classes == 1 else 'are'} only {counted(classes, 'output')}",
        f"{counted(classes, 'output')} in {named(scores, 'the input')} mean classes 0 to {classes - 1}, and "
        f"{named(labels, 'the labels')} runs from {lowest} to {highest}.",
        f"Give the model's last layer {highest + 1} outputs, or number the classes from 0 without gaps.",
    )
    if lowest < 0:
        found.fix = f"Number the classes from 0. If {lowest} marks samples to skip, pass `ignore_index={lowest}`."
    elif classes == 1 and highest == 1:
        found.fix = "For two classes give the last layer 2 outputs, or keep one and use `nn.BCEWithLogitsLoss`."
    elif lowest >= 1 and highest == classes and labels and labels.node:
        found.fix = f"If your classes are numbered from 1, subtract one: `{labels.name} - 1`. If there is a class 0 too, the model needs {highest + 1} outputs."
        found.edits = edits.replace(labels.node, f"{edits.as_atom(labels.node)} - 1")
    return found


def _class_label_shapes(found: Explanation, scores: Argument, labels: Argument) -> None:
    given, target = scores.shape, labels.shape
    wanted = given[:1] + given[2:] if len(given) > 1 else ()
    is_integer = labels.dtype == "int64"
    cast = "" if is_integer else ".long()"
    found.why = f"With scores of shape {given}, the loss takes one class index for each sample, so {named(labels)} must be {wanted}, and it is {target}."
    found.fix = f"Give {named(labels)} the shape {wanted}."
    if target == given and not labels.value.is_floating_point():
        found.fix = (
            f"If the labels are one-hot, {code(labels, '.argmax(dim=1)')} gives the class indices."
        )
        found.edits = edits.append(labels.node, ".argmax(dim=1)") if len(given) > 1 else []
        if len(given) == 1:
            found.why = f"The loss needs a score for each sample and class, but {named(scores)} has one number for each sample."
            found.fix = "Pass the model's raw scores, before any `argmax`."
            call = scores.node
            if isinstance(call, ast.Call) and called_name(call) == "argmax":
                owner = getattr(call.func, "value", call)
                is_function = name_of(owner) == "torch" and call.args
                found.edits = edits.replace(call, text_of(call.args[0] if is_function else owner))
    elif len(given) > 1 and target == (*wanted[:1], 1, *wanted[1:]):
        found.fix = f"Remove the dim of size 1: {code(labels, '.squeeze(1)' + cast)}."
        found.edits = edits.append(labels.node, ".squeeze(1)" + cast)
    elif len(given) == 3 and target == given[:2]:
        found.why += " The classes must be in dim 1, and here they seem to be last."
        found.fix = f"Move them there with {code(scores, '.transpose(1, 2)')}."
        found.edits = edits.append(scores.node, ".transpose(1, 2)") if is_integer else []
    elif len(given) == 2 and math.prod(target) == given[0]:
        found.fix = f"{code(labels, '.flatten()' + cast)} has shape {wanted}."
        found.edits = edits.append(labels.node, ".flatten()" + cast)
    elif len(given) > 1 and target and given[0] != target[0]:
        found.why += f" There are {given[0]} predictions and {target[0]} labels."
        found.fix = "Check that both come from the same batch, and that no `view(-1, ...)` in the model changes the batch size."


@explains("loss.target_shape")
def target_shape(case: Case) -> Explanation:
    given, target = tuple(case["input"]), tuple(case["target"])
    scores, labels = _operands(case)
    if scores and labels:
        given, target = scores.shape, labels.shape
    found = Explanation(
        f"The shape of {named(labels, 'the target')} {target} does not suit {named(scores, 'the input')} {given}",
        f"`{case.op}` compares the two element by element, so their shapes must be the same.",
        "Give the model one output for each value of the target.",
    )
    op = case.op.lower().replace("_", "")
    if op.startswith(("crossentropy", "nll")):
        found.why, found.fix = (
            "The loss takes one class index for each sample.",
            "Drop the class dim from the target's shape.",
        )
        if scores and labels:
            _class_label_shapes(found, scores, labels)
    elif labels and scores and math.prod(given) == math.prod(target):
        suffix = (
            ".unsqueeze(1)"
            if given == (*target, 1) and len(target) == 1
            else ".squeeze(-1)"
            if target == (*given, 1)
            else ""
        )
        suffix += cast_to(scores.dtype) if suffix and labels.dtype != scores.dtype else ""
        if suffix:
            found.fix = f"{code(labels, suffix)} has shape {given}."
            found.edits = edits.append(labels.node, suffix)
    elif len(given) == 2 and target == given[:1]:
        found.fix = f"For one label among {given[1]} classes use `nn.CrossEntropyLoss`. For yes or no, give the model one output."
    return found


@explains("loss.probabilities")
def not_probabilities(case: Case) -> Explanation:
    scores, labels = _operands(case)
    span = f"from {case['lowest']:.4g} to {case['highest']:.4g}"
    if math.isnan(case["lowest"]):
        return Explanation(
            f"The {case['which']} of `{case.op}` contains NaN",
            "NaN is not between 0 and 1. It comes from missing values in the data, or from weights that grew without bound.",
            "Check the data with `.isnan().any()`, scale the inputs, and lower the learning rate.",
        )
    if case["which"] == "target":
        return Explanation(
            f"Targets must lie between 0 and 1, but {named(labels, 'the target')} runs {span}",
            f"`{case.op}` reads each target as the probability of a yes.",
            "Label the two classes 0 and 1. For more classes, use `nn.CrossEntropyLoss`.",
        )
    call = case.layer.constructor if case.layer else case.node
    better = _WITH_LOGITS.get(called_name(call), "BCEWithLogitsLoss")
    is_here = call is not None and case.node is not None and cell_of(call) is cell_of(case.node)
    renamed = edits.rename(call, better) if is_here and called_name(call) in _WITH_LOGITS else []
    return Explanation(
        f"`{case.op}` takes probabilities, but {named(scores, 'its input')} runs {span}",
        "These look like logits, the raw scores from before a sigmoid.",
        f"Use `{better}`, which applies the sigmoid itself and is more accurate, or pass {code(scores, '.sigmoid()')}.",
        renamed or edits.append(node_of(scores), ".sigmoid()"),
    )


@explains("loss.class_weights")
def class_weights(case: Case) -> Explanation:
    return Explanation(
        f"`weight` has shape {tuple(case['shape'])}, but there are {case['classes']} classes",
        "The loss takes one weight for each class, not for each sample.",
        f"Pass {case['classes']} weights. To weigh samples, use `reduction='none'` and multiply.",
        cause=case.built_here(),
    )
