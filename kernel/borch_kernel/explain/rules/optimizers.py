"""What an optimizer is given."""

from __future__ import annotations

from borch import nn
from borch_kernel.explain import edits
from borch_kernel.explain.case import ANY, Case, Explanation, code, explains, named
from borch_kernel.explain.site import is_a
from borch_kernel.explain.source import name_of


@explains(ANY)
def not_the_parameters(case: Case) -> Explanation | None:
    is_optimizer = is_a(case.callee, type) and ".optim." in f"{case.callee.__module__}."
    node = edits.argument(case.node, 0, "params")
    if not is_optimizer or node is None or not isinstance(case.error, TypeError):
        return None
    given = next((each for each in case.arguments if each.node is node), None)
    is_method = getattr(node, "attr", "") == "parameters"
    if given is None or not (is_method or is_a(given.value, nn.Module)):
        return None
    suffix = "()" if is_method else ".parameters()"
    return Explanation(
        f"The optimizer needs the model's parameters, but `{name_of(node)}` is {'a method' if is_method else 'the model'}",
        "An optimizer knows nothing of models. It takes the tensors that it is to update.",
        f"Pass {code(given, suffix)}.",
        edits.append(node, suffix),
        id="optim.not_parameters",
    )


@explains("optim.params_type")
def not_a_list_of_tensors(case: Case) -> Explanation:
    if case["found"] != "Tensor":
        return Explanation(
            f"The optimizer updates tensors, but was given a {case['found']}",
            "It takes one flat list of tensors, as `model.parameters()` gives.",
            "For several models, pass `[*a.parameters(), *b.parameters()]`.",
        )
    node = edits.argument(case.node, 0, "params")
    return Explanation(
        f"The optimizer takes a list of tensors, and {named(case.input)} is one tensor",
        "Looping over a tensor would give its rows, which are not what you want to train.",
        "Put it in square brackets.",
        edits.bracket([node]) if node else [],
    )


@explains("optim.empty")
def no_parameters(case: Case) -> Explanation:
    found = Explanation(
        "The optimizer was given no parameters",
        "A module finds only the layers and the `nn.Parameter`s that are assigned to `self`. Also, the result of `parameters()` can be read only once.",
        "Assign each layer to `self` in `__init__`, and wrap your own weights in `nn.Parameter`.",
    )
    call = edits.argument(case.node, 0, "params")
    model = case.peek(getattr(getattr(call, "func", None), "value", None))
    for name, value in vars(model).items() if is_a(model, nn.Module) else ():
        if type(value) in (list, tuple) and any(is_a(each, nn.Module) for each in value):
            found.why = f"The layers in `self.{name}` are in a plain {type(value).__name__}, where `parameters()` does not look."
            found.fix = f"Write `self.{name} = nn.ModuleList(...)`, and build the model again."
    return found


@explains("optim.non_leaf")
def computed_parameter(case: Case) -> Explanation:
    given = next((each for each in case.tensors if not each.value.is_leaf), None)
    made = case.origin(given)
    is_assigned = given is not None and made is not given.node
    return Explanation(
        f"The optimizer cannot train {named(given, 'a tensor')}, because it is the result of an op",
        "Only leaves get a `.grad`. Scaling, reshaping or converting a tensor that requires grad makes a new one that is not a leaf.",
        "Do such steps first, and call `.requires_grad_()` last.",
        edits.as_leaf(made) if is_assigned else [],
        cause=case.made_here(given),
    )


@explains("optim.not_optimizer")
def schedule_without_optimizer(case: Case) -> Explanation:
    return Explanation(
        f"A scheduler takes the optimizer, but was given a {case['found']}",
        "It works by changing the optimizer's learning rate.",
        "Build the optimizer first, and pass it as the first argument.",
    )


@explains("optim.too_many_steps")
def schedule_used_up(case: Case) -> Explanation:
    return Explanation(
        f"The schedule was planned for {case['total']} steps, and they are used up",
        "It counts each call of its `step`, also those from an earlier run of this cell.",
        "Build it again before each training, with epochs times batches as its total.",
    )


@explains("optim.state_dict")
def state_of_another_optimizer(case: Case) -> Explanation:
    return Explanation(
        "The saved state belongs to an optimizer with other parameters",
        f"It has groups of {list(case['found'])} tensors, and this optimizer has {list(case['expected'])}.",
        "Build the optimizer from the same layers as when you saved it, or start it afresh.",
    )
