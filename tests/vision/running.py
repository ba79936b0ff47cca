"""Runs a snippet on borch.vision or on torchvision, and sums up what happened in plain values.

A snippet runs in an empty folder. It sees `torch`, `nn`, `vision`, `io`, `tv` (tv_tensors), `T` and
`v2` with their functions `TF` and `F2`, the module `files`, and one 12x16 image in several forms:
`pil`, `gray`, `array`, `u8`, `f32`, and `batch` of two. `large` has enough pixels to equalise.
"""

import contextlib
import copy
import hashlib
import importlib
import os
import pickle
import random
import re
import tempfile
import warnings
from unittest import mock

import numpy as np
from PIL import Image

from support.outcome import _evaluate
from vision import files


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _scope(torch, vision):
    def module(name):
        return importlib.import_module(f"{vision.__name__}.{name}")

    def structure(model):
        state = model.state_dict()
        layout = str([(key, tuple(value.shape)) for key, value in state.items()])
        found = {"printed": digest(repr(model)), "keys": digest(layout)}
        if not hasattr(model, "undrawn"):
            found["weights"] = torch.cat([value.flatten()[-3:].float() for value in state.values()])
        return found

    def undrawn(builder):
        with contextlib.ExitStack() as stack:
            for name in ("normal_", "uniform_", "kaiming_normal_", "kaiming_uniform_"):
                stack.enter_context(mock.patch.object(torch.nn.init, name, lambda x, *_, **__: x))
            model = builder()
        model.undrawn = True
        return model

    array = files.noise(12, 16, 3)
    u8 = torch.tensor(array.transpose(2, 0, 1).copy())
    return {
        "torch": torch, "nn": torch.nn, "vision": vision, "files": files, "Image": Image,
        "np": np, "os": os, "copy": copy, "pickle": pickle,
        "T": module("transforms"), "TF": module("transforms.functional"), "io": module("io"),
        "v2": module("transforms.v2"), "F2": module("transforms.v2.functional"),
        "tv": module("tv_tensors"), "structure": structure, "undrawn": undrawn,
        "pil": Image.fromarray(array), "gray": Image.fromarray(array[..., 0]), "array": array,
        "u8": u8, "f32": u8 / 255, "batch": torch.stack([u8, u8.flip(0, 1)]) / 256,
        "large": torch.tensor(files.noise(3, 40, 40) // 3),
    }  # fmt: skip


def _describe(torch, value, arrays):
    """The text of a value, with its arrays and floats moved to `arrays`."""
    if isinstance(value, list | tuple | dict):
        items = value.items() if isinstance(value, dict) else value
        return f"{type(value).__name__}({', '.join(_describe(torch, v, arrays) for v in items)})"
    if isinstance(value, torch.Tensor):
        arrays.append(value.detach().numpy())
        return f"{type(value).__name__} {value.dtype} {tuple(value.shape)}"
    if isinstance(value, Image.Image | np.ndarray | float):
        arrays.append(np.array(value))
        return f"{getattr(value, 'mode', '')} {arrays[-1].dtype} {arrays[-1].shape}"
    return value if isinstance(value, str) else repr(value)


def run(torch, vision, source):
    """The snippet's text and its arrays. The text ends with the generator's next number."""
    arrays, scope = [], _scope(torch, vision)
    torch.manual_seed(0)
    random.seed(0)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        try:
            text = _describe(torch, _evaluate(source, scope), arrays)
        except Exception as error:
            message = re.sub(r"^\w+, \S+\.cpp:\d+, ", "", str(error))  # where its C++ raised it
            return f"{type(error).__name__}: {message}".partition("\n")[0], []
        finally:
            torch.set_default_dtype(torch.float32)
    return f"{text} then {torch.randint(10**6, ()).item()}", arrays


def _fingerprint(array):
    """A sum with random weights, in which every element and its place count."""
    weights = np.random.RandomState(0).uniform(-1, 1, array.size)
    return float(f"{array.ravel() @ weights / np.sqrt(array.size or 1):.6g}")


def answer(torch, vision, source):
    """What is recorded of a snippet: its text, shortened if long, and a number for each array."""
    text, arrays = run(torch, vision, source)
    short = text if len(text) < 200 else f"{text[:60]}...{digest(text)}"
    return [short, *map(_fingerprint, arrays)], arrays
