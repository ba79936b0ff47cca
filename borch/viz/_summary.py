"""A model, layer by layer."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from borch.viz import _html
from borch.viz._picture import Picture
from borch.viz._values import (
    counted,
    is_model,
    libraries,
    random_streams_kept,
    shape_text,
    tensors_in,
)

_MAX_ROWS = 200
_BAR_WIDTH = 80


def _copy(value: Any, tensors: Iterable[Any]) -> Any:
    """A deep copy. It drops the history of the given tensors, which `deepcopy` would refuse."""
    return copy.deepcopy(value, {id(t): t.detach().clone() for t in tensors if not t.is_leaf})


def _shapes_text(value: Any) -> str:
    shapes = ", ".join(shape_text(each.shape) for each in tensors_in(value))
    return _html.label(shapes or type(value).__name__, 60)


def _traced(model: Any, args: Any, kwargs: Any) -> tuple[Any, dict[str, list[str]]]:
    """Run a copy of the model. Return it, and each layer's outputs in the order of the calls."""
    model = _copy(model, (t for layer in model.modules() for t in tensors_in(vars(layer))))
    args, kwargs = _copy((args, kwargs), tensors_in([*args, *kwargs.values()]))
    paths = {id(layer): path for path, layer in model.named_modules()}
    outputs: dict[str, list[str]] = defaultdict(list)

    def entered(layer: Any, _: Any) -> None:
        outputs.setdefault(paths[id(layer)], [])

    def returned(layer: Any, _: Any, output: Any) -> None:
        outputs[paths[id(layer)]].append(_shapes_text(output))

    for layer in model.modules():
        layer.register_forward_pre_hook(entered)
        layer.register_forward_hook(returned)
    library = next(each for each in libraries() if isinstance(model, each.nn.Module))
    with random_streams_kept(), library.no_grad():
        model.eval()
        model(*args, **kwargs)
    return model, outputs


def _in_call_order(paths: Iterable[str], called: Iterable[str]) -> list[str]:
    """Parents before their children, and siblings by the first call of anything inside them."""

    def lineage(path: str) -> list[str]:
        parts = path.split(".") if path else []
        return [".".join(parts[: length + 1]) for length in range(len(parts))]

    paths = list(paths)
    first: dict[str, int] = {}
    for path in (*called, *paths):
        for ancestor in lineage(path):
            first.setdefault(ancestor, len(first))
    return sorted(paths, key=lambda path: [first[each] for each in lineage(path)])


def _count(parameters: Iterable[Any]) -> int:
    """A lazy layer's parameters have no size until its first call."""
    return sum(each.numel() for each in parameters if "Uninitialized" not in type(each).__name__)


def _output_text(calls: list[str]) -> str:
    distinct = _html.label(" then ".join(dict.fromkeys(calls)), 60)
    return distinct + f" ({len(calls)} calls)" * (len(calls) > 1)


def _table(rows: list[list[str]], shares: list[float]) -> str:
    def line(cells: list[str], name: str, background: str, bar: str) -> str:
        aligned = zip(cells, ["left"] * (len(cells) - 1) + ["right"], strict=True)
        style = "padding:2px 10px;border:none;white-space:pre;max-width:none;text-align:"
        content = "".join(_html.tag(name, style + side, _html.text(c)) for c, side in aligned)
        return _html.tag("tr", background, content + _html.tag("td", style + "left", bar))

    content = line(rows[0], "th", "background:transparent;border-bottom:1px solid gray", "")
    for index, (cells, share) in enumerate(zip(rows[1:], shares, strict=True)):
        bar = f"width:{share * _BAR_WIDTH:.0f}px;height:9px;background-color:#2f7fe0"
        background = f"background:{_html.GREY}" if index % 2 else _html.PLAIN_ROW
        content += line(cells, "td", background, _html.tag("div", bar))
    return _html.tag("table", f"{_html.TABLE};{_html.MONO}", content)


def summary(model: Any, *inputs: Any, depth: int = 3, **keywords: Any) -> Picture:
    """List a model's layers, `depth` levels down, with their numbers of parameters.

    Given example inputs, it adds each layer's output shape. A copy of the model runs, in eval mode.
    """
    if not is_model(model):
        raise TypeError(f"summary takes an nn.Module, not {type(model).__name__}")
    if inputs and isinstance(inputs[0], tuple) and inputs[0] and isinstance(inputs[0][0], int):
        raise TypeError(f"summary takes an example input, such as torch.zeros{tuple(inputs[0])}")
    is_run = bool(inputs or keywords)
    model, outputs = _traced(model, inputs, keywords) if is_run else (model, {})
    layers = dict(model.named_modules())
    paths = [
        path for path in _in_call_order(layers, outputs) if not path or path.count(".") < depth
    ]
    total = _count(model.parameters())

    rows, shares = [["Layer", "Type", *["Output"] * is_run, "Parameters"]], []
    if is_run:
        rows.append(["(input)", "", _shapes_text([*inputs, *keywords.values()]), ""])
        shares.append(0.0)
    for path in paths[:_MAX_ROWS]:
        layer, level = layers[path], path.count(".") + bool(path)
        # A parameter counts in the deepest row that is shown for it.
        own = list(layer.parameters(recurse=level >= depth))
        count = _count(own)
        is_frozen = count and not any(each.requires_grad for each in own)
        rows.append(
            [
                "  " * level + (_html.label(path.rpartition(".")[2], 40) or "(model)"),
                _html.label(type(layer).__name__, 40),
                *[_output_text(outputs.get(path, []))] * is_run,
                ("frozen " * bool(is_frozen) + f"{count:,}") if count else "",
            ]
        )
        shares.append(count / (total or 1))
    frozen = _count(each for each in model.parameters() if not each.requires_grad)
    notes = [counted(total, "parameter") + f", of which {frozen:,} are frozen" * bool(frozen)]
    if len(paths) > _MAX_ROWS:
        notes.append(f"Showing the first {_MAX_ROWS} of {len(paths):,} layers.")
    return Picture(
        _html.figure("", _table(rows, shares), notes),
        _html.lines(_html.text_table(rows, left_columns=len(rows[0]) - 1), *notes),
    )
