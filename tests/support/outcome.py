"""Runs a snippet on one library and describes what happened in plain values.

Needs only numpy, so that the same snippets run in Pyodide. A snippet sees `torch`, `nn`, `F`, `np`,
`math`, `copy`, `pickle` and these, whose values are the same on every library:

    data(*shape, dtype=None)    normal values
    leaf(*shape, dtype=None)    the same, requiring grad; its gradients join the outcome
    ints(high, *shape)          int64 values from 0 up to `high`
    history(tensor)             the names in the whole graph behind a tensor
"""

import ast
import contextlib
import copy
import io
import math
import pickle
import re
import textwrap
import warnings

import numpy as np


class _Late:
    """A submodule that is imported only if the snippet uses it."""

    def __init__(self, find):
        self._find = find

    def __getattr__(self, name):
        return getattr(self._find(), name)


def history(tensor):
    def walk(node):
        if node is None:
            return "-"
        inputs = ", ".join(f"{walk(each)}:{output}" for each, output in node.next_functions)
        return f"{type(node).__name__}({inputs})"

    return walk(tensor.grad_fn)


def _scope(torch, leaves):
    rng = np.random.default_rng(0)

    def data(*shape, dtype=None):
        real, imaginary = rng.normal(size=(2, *shape))
        values = real + 1j * imaginary if dtype is not None and dtype.is_complex else real
        return torch.tensor(np.array(values)).to(dtype or torch.float32)

    def leaf(*shape, dtype=None):
        leaves.append(data(*shape, dtype=dtype).requires_grad_())
        return leaves[-1]

    def ints(high, *shape):
        return torch.tensor(np.array(rng.integers(0, high, shape, dtype=np.int64)))

    modules = {"nn": _Late(lambda: torch.nn), "F": _Late(lambda: torch.nn.functional)}
    modules |= {"torch": torch, "np": np, "math": math, "copy": copy, "pickle": pickle}
    return modules | {"data": data, "leaf": leaf, "ints": ints, "history": history}


def _evaluate(source, scope):
    tree = ast.parse(textwrap.dedent(source).strip())
    last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, "<snippet>", "exec"), scope)
    return last and eval(compile(ast.Expression(last.value), "<snippet>", "eval"), scope)


def _values(torch, tensor):
    tensor = tensor.detach().clone()  # PyTorch has zero tensors without storage
    if tensor.dtype == torch.bfloat16:
        tensor = tensor.float()
    return {"dtype": str(tensor.dtype), "shape": tuple(tensor.shape), "values": tensor.tolist()}


def describe(torch, value, found):
    """Reduce `value` to plain data, collecting its tensors in `found`."""
    if isinstance(value, torch.Tensor):
        found.append(value)
        steps = [step for step, size in zip(value.stride(), value.shape, strict=True) if size > 1]
        return _values(torch, value) | {
            "class": type(value).__name__,
            "dtype": str(value.dtype),
            "strides": steps if value.numel() else [],
            "requires_grad": value.requires_grad,
            "grad_fn": type(value.grad_fn).__name__,
        }
    if isinstance(value, np.ndarray | np.generic):
        return {"dtype": f"numpy {value.dtype}", "shape": value.shape, "values": value.tolist()}
    if isinstance(value, dict):
        return {"dict": [[repr(key), describe(torch, each, found)] for key, each in value.items()]}
    if isinstance(value, list | tuple):
        kind = [type(value).__name__, *getattr(value, "__match_args__", ())]
        return {"kind": kind, "items": [describe(torch, each, found) for each in value]}
    if isinstance(value, bool | int | float | complex | None):
        return value
    return re.sub(r"0x[0-9a-f]+", "0x", value if isinstance(value, str) else repr(value))


def _gradients(torch, outputs, leaves, order):
    """Differentiate under fixed random cotangents, `order` times over."""
    rng, stages = np.random.default_rng(1), []
    for remaining in reversed(range(order)):
        outputs = [each for each in outputs if each is not None and each.requires_grad]
        if not outputs:
            break
        seeds = [
            torch.tensor(np.array(rng.normal(size=tuple(o.shape)))).to(o.dtype) for o in outputs
        ]
        options = {"allow_unused": True, "retain_graph": True}
        try:
            # The plain pass comes first because it may take a faster route than the recorded one.
            passes = [torch.autograd.grad(outputs, leaves, seeds, **options)]
            if remaining:
                passes.append(
                    torch.autograd.grad(outputs, leaves, seeds, create_graph=True, **options)
                )
        except Exception as error:
            return [*stages, type(error).__name__]
        outputs = passes[-1]
        for grads in passes:
            pairs = zip(grads, leaves, strict=True)
            stages.append(
                [_values(torch, torch.zeros_like(x) if g is None else g) for g, x in pairs]
            )
    return stages


def outcome(torch, source, order=2):
    """The snippet's last expression or its exception, with its output, warnings and gradients."""
    leaves, outputs, printed = [], [], io.StringIO()
    torch.manual_seed(0)
    try:
        with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stdout(printed):
            warnings.simplefilter("always")
            value = _evaluate(source, _scope(torch, leaves))
    except Exception as error:
        return {"error": type(error).__name__, "message": str(error).partition("\n")[0]}
    finally:
        torch.set_grad_enabled(True)
        torch.set_default_dtype(torch.float32)
        torch.set_printoptions(profile="default")
    result = {"value": describe(torch, value, outputs), "printed": printed.getvalue()}
    result["numpy warnings"] = [str(w.message) for w in caught if w.category is RuntimeWarning]
    leaves = [each for each in leaves if each.requires_grad]
    return result | {"gradients": _gradients(torch, outputs, leaves, order) if leaves else []}
