"""Saving and loading."""

from __future__ import annotations

import difflib
import os
from pathlib import PurePath

from borch import nn
from borch_kernel.cards import Table
from borch_kernel.cards.model import shape_text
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
from borch_kernel.explain.site import Argument, is_a
from borch_kernel.explain.source import shortened

_MAX_ROWS = 8


def _state(case: Case) -> Argument | None:
    node = edits.argument(case.node, 0, "state_dict")
    return next((each for each in case.arguments if each.node is node), None)


def _rekeyed(case: Case, missing: tuple[str, ...], found: Explanation) -> None:
    """Recognise the weights inside a larger checkpoint, or under a wrapper's prefix."""
    given = _state(case)
    if given is None or given.node is None or not is_a(given.value, dict):
        return
    for key, value in given.value.items():
        if type(key) is str and is_a(value, dict) and set(value) == set(missing):
            found.why = f"This is a whole checkpoint, with the weights under the key {shortened(repr(key))}."
            found.fix = f"Pass {code(given, f'[{key!r}]')}."
            found.edits = edits.append(given.node, f"[{key!r}]")
            return
    prefix = str(next(iter(given.value), "")).partition(".")[0] + "."
    if {str(key).removeprefix(prefix) for key in given.value} == set(missing):
        found.why = (
            f"The saved names all start with {prefix!r}: the model was saved inside a wrapper."
        )
        found.fix = "Remove that prefix from each key."
        text = f"{{k.removeprefix({prefix!r}): v for k, v in {edits.as_atom(given.node)}.items()}}"
        found.edits = edits.replace(given.node, text)


@explains("state_dict.mismatch")
def other_architecture(case: Case) -> Explanation:
    missing, unexpected, shapes = case["missing"], case["unexpected"], case["shapes"]
    groups = (
        [(key, shape_text(saved), shape_text(own)) for key, saved, own in shapes],
        [(key, "absent", "present") for key in missing],
        [(key, "present", "absent") for key in unexpected],
    )
    rows = [("key", "saved", "in the model")]
    for group in groups:
        rows += [(shortened(str(key)), *rest) for key, *rest in group[:_MAX_ROWS]]  # type: ignore[misc]
        rows += [(f"… {len(group) - _MAX_ROWS} more", "", "")] * (len(group) > _MAX_ROWS)
    labels = ("of another shape", "missing", "unexpected")
    counts = [
        f"{counted(len(g), 'key')} {label}" for g, label in zip(groups, labels, strict=True) if g
    ]
    found = Explanation(
        "The saved weights do not fit this model" + (f": {', '.join(counts)}" if counts else ""),
        "A state dict holds only tensors, by name. The model must have the same layers, with the same names and sizes, as the one that was saved.",
        "Build the model as it was when it was saved. To load just the layers that fit, drop the other keys and pass `strict=False`.",
        figures=[Table("Keys that differ", tuple(rows))],
    )
    if missing and not shapes:
        _rekeyed(case, missing, found)
    return found


@explains("state_dict.type")
def not_a_state_dict(case: Case) -> Explanation:
    given = _state(case)
    found = Explanation(
        f"`load_state_dict` takes a dict of tensors, but {named(given, 'its argument')} is a {case['found']}",
        "It copies weights that are already in memory, and does not read files.",
        "Pass what `model.state_dict()` returns, or what `torch.load(path)` reads.",
    )
    if given and is_a(given.value, nn.Module):
        found.edits = edits.append(given.node, ".state_dict()")
    elif given and is_a(given.value, str | PurePath) and os.path.isfile(given.value):
        found.edits = edits.wrap(node_of(given), "torch.load")
    return found


@explains("checkpoint.weights_only")
def more_than_weights(case: Case) -> Explanation:
    return Explanation(
        f"The file holds more than tensors: it refers to `{shortened(case['name'], 80)}`",
        "Loading other objects can run any code that the file's author chose, so `torch.load` refuses them by default.",
        "Save `model.state_dict()` in place of the model. Only if you trust this file, pass `weights_only=False`.",
    )


@explains("checkpoint.device")
def saved_on_a_gpu(case: Case) -> Explanation:
    return Explanation(
        f"The checkpoint was saved on `{shortened(case['location'])}`, and there is only the CPU here",
        "`torch.load` puts each tensor back on the device that it came from.",
        'Pass `map_location="cpu"`.',
        edits.set_argument(case.node, 1, "map_location", '"cpu"') if case.op == "load" else [],
    )


@explains("checkpoint.damaged")
def damaged(case: Case) -> Explanation:
    return Explanation(
        "The file is not a whole checkpoint",
        f"It could not be read: {shortened(case['cause'], 200)}",
        "Save or download it again. A failed download often leaves a web page, or part of the file, under the right name.",
    )


@explains("checkpoint.folder")
def no_folder(case: Case) -> Explanation:
    return Explanation(
        f"The folder `{shortened(case['folder'], 80)}` does not exist",
        "`torch.save` makes the file, but not the folders on the way to it.",
        "Make the folder first.",
        edits.insert_before(
            case.statement, f"import os\nos.makedirs({case['folder']!r}, exist_ok=True)"
        ),
    )


@explains(ANY)
def missing_file(case: Case) -> Explanation | None:
    path = case.error.filename if type(case.error) is FileNotFoundError else None
    if not isinstance(path, str | os.PathLike) or case.facts.rule:
        return None
    folder, name = os.path.split(os.fspath(path))
    beside = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
    close = difflib.get_close_matches(name, beside, 1)
    return Explanation(
        f"There is no file or folder `{os.fspath(path)}`",
        f"A path that is not absolute starts from the kernel's folder, `{os.getcwd()}`.",
        f"Did you mean `{os.path.join(folder, close[0])}`?"
        if close
        else "Check the spelling, and run the cell that saves it first.",
        id="file.missing",
    )
