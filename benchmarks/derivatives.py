"""Measures per-sample gradients, jets and the compact one-hot against their targets.

    python benchmarks/derivatives.py

Run it from the project's root, with torch and omnibias-torch installed. Each measurement gets one
thread and its own process. Times are the best CPU time of many runs. Exits 1 if a target is missed.
"""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
SECONDS = 2.0
Figures = dict[str, float]


def best_ms(step: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < SECONDS:
        start = time.process_time()
        step()
        times.append(time.process_time() - start)
    return min(times) * 1e3


def per_sample_gradients(torch: Any) -> Figures:
    """Each of 256 samples' gradient in a 32-64-64-10 network: with vmap, and in two loops."""
    nn, func = torch.nn, torch.func
    model = nn.Sequential(
        nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10)
    )
    weights = {name: each.detach() for name, each in model.named_parameters()}
    xs, ys = torch.randn(256, 32), torch.randint(10, (256,))

    def loss(weights: Any, x: Any, y: Any) -> Any:
        return nn.functional.cross_entropy(func.functional_call(model, weights, x[None]), y[None])

    def by_autograd(x: Any, y: Any) -> Any:
        value = nn.functional.cross_entropy(model(x[None]), y[None])
        return torch.autograd.grad(value, list(model.parameters()))

    slope = func.grad(loss)
    routes: dict[str, Callable[[], Any]] = {
        "vmap": lambda: list(func.vmap(slope, (None, 0, 0))(weights, xs, ys).values()),
        "loop": lambda: stacked(
            [slope(weights, *each).values() for each in zip(xs, ys, strict=True)]
        ),
        "autograd loop": lambda: stacked(list(map(by_autograd, xs, ys))),
    }

    def stacked(rows: list[Any]) -> list[Any]:
        return [torch.stack(column) for column in zip(*rows, strict=True)]

    for first, *others in zip(*[route() for route in routes.values()], strict=True):
        assert all(torch.allclose(first, other, atol=1e-5) for other in others)
    return {name: best_ms(route) for name, route in routes.items()}


def jet_loss(torch: Any) -> Figures:
    """An order-6 loss and its backward pass, for a 1-32-32-1 tanh network on 128 points."""
    jets = import_module("borch.jet" if torch.__name__ == "borch" else "omnibias.torch.jet")
    linears = [torch.nn.Linear(*sizes) for sizes in ((1, 32), (32, 32), (32, 1))]
    names = ("tanh", "tanh", None)
    layers = [(each.weight, each.bias, name) for each, name in zip(linears, names, strict=True)]
    x = torch.linspace(-1, 1, 128)[:, None]

    def step(riccati: bool) -> float:
        loss = jets.mlp_jet(x, torch.ones_like(x), layers, 6, riccati=riccati).square().mean()
        loss.backward()
        return float(loss.item())

    times = {f"riccati={flag}": best_ms(lambda flag=flag: step(flag)) for flag in (False, True)}  # type: ignore[misc]
    return times | {"loss": step(False)}


def one_hot_product(torch: Any) -> Figures:
    """100,000 indices into a 50,000 x 16 table, forward and backward."""
    import resource

    indices, table = torch.randint(50_000, (100_000,)), torch.randn(50_000, 16, requires_grad=True)
    ms = best_ms(
        lambda: (
            (torch.nn.functional.one_hot(indices, 50_000).float() @ table).square().sum().backward()
        )
    )
    unit = 1 if sys.platform == "darwin" else 1024
    return {"ms": ms, "MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6}


def measured(benchmark: Callable[[Any], Figures], library: str) -> Figures:
    env = os.environ | ONE_THREAD | {"PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, __file__, benchmark.__name__, library]
    output = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(output)


def shown(times: Figures) -> str:
    return ", ".join(f"{name} {ms:.2f} ms" for name, ms in times.items())


def main() -> int:
    times = measured(per_sample_gradients, "borch")
    gain = min(times["loop"], times["autograd loop"]) / times["vmap"]
    print(f"per-sample gradients: {shown(times)}: {gain:.1f}x the faster loop (target 5)")

    ours, theirs = measured(jet_loss, "borch"), measured(jet_loss, "torch")
    same = math.isclose(ours.pop("loss"), theirs.pop("loss"), rel_tol=1e-4)
    ratio = max(ours.values()) / min(theirs.values())
    print(f"order-6 jet loss: borch {shown(ours)}; omnibias-torch {shown(theirs)}")
    print(f"  {'same' if same else 'DIFFERENT'} loss, in {ratio:.2f} of its best time (target 1)")

    product = measured(one_hot_product, "borch")
    print(
        f"one-hot product: {product['ms']:.1f} ms, process peak {product['MB']:.0f} MB (target 200)"
    )
    return 0 if gain >= 5 and same and ratio <= 1 and product["MB"] < 200 else 1


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.exit(main())
    library = import_module(sys.argv[2])
    library.manual_seed(0)
    print(json.dumps(globals()[sys.argv[1]](library)))
