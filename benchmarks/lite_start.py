"""Times a classroom site's cold start against stock JupyterLite's, on the same Pyodide, in one run.

    python benchmarks/lite_start.py [--runs 5]

It needs the `lite` extra, playwright, and Chromium on the PATH or in $CHROMIUM. Each run opens a
one-cell notebook in a new browser profile, runs it as soon as it shows, and waits for its result:
from torch on our site, from numpy on the stock one. Exits 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

from borch_kernel.lite import downloads
from borch_kernel.lite.application import stock_extension
from borch_kernel.lite.build import build_site
from borch_kernel.lite.distribution import LOCK, find_distribution
from borch_kernel.lite.serve import SiteServer

MAX_RATIO, MAX_MEGABYTES = 0.7, 20
CELLS = {
    "ours": "float(torch.ones(3).sum()) * 14",
    "stock": "import numpy\nfloat(numpy.ones(3).sum()) * 14",
}
_LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
_NOTEBOOK = "window.jupyterapp?.shell.currentWidget"


class CountingServer(SiteServer):
    """Counts the bytes that it sends, which it gzips as a static host would."""

    sent = 0

    def get_request(self) -> Any:
        connection, address = super().get_request()
        return _Counted(connection, self), address


class _Counted:
    def __init__(self, connection: Any, server: CountingServer) -> None:
        self._connection, self._server = connection, server

    def sendall(self, data: bytes) -> None:
        self._server.sent += len(data)
        self._connection.sendall(data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)


def write_lesson(folder: Path, source: str) -> Path:
    kernel = {"name": "python", "display_name": "Python (Pyodide)", "language": "python"}
    cell = {"cell_type": "code", "source": source, "metadata": {}, "outputs": []}
    notebook = {"cells": [cell | {"execution_count": None}], "metadata": {"kernelspec": kernel}}
    folder.mkdir()
    (folder / "first.ipynb").write_text(json.dumps(notebook | {"nbformat": 4, "nbformat_minor": 4}))
    return folder


def build_stock(lessons: Path, site: Path, scratch: Path) -> None:
    """JupyterLite as it comes, with Pyodide and the same wheels beside it in place of a CDN."""
    distribution = find_distribution(None)
    wheels = distribution.startup_wheels()
    for name in ("jedi", "parso"):
        wheels[name] = downloads.from_pypi(f"{name}=={distribution.packages[name]['version']}")
    pyodide = shutil.copytree(distribution.core, scratch / "static/pyodide")
    entries = {}
    for name, wheel in wheels.items():
        shutil.copy(wheel, pyodide)
        entry = distribution.packages.get(name, distribution.packages["six"] | {"imports": [name]})
        facts = {"file_name": wheel.name, "version": wheel.name.split("-")[1]}
        entries[name] = entry | facts | {"name": name, "sha256": downloads.sha256(wheel)}
    (pyodide / LOCK).write_text(json.dumps({"info": distribution.info, "packages": entries}))
    config = {"jupyter-lite-schema-version": 0, "jupyter-config-data": {"exposeAppInBrowser": True}}
    (scratch / "jupyter-lite.json").write_text(json.dumps(config))
    options = ["--contents", str(lessons), "--output-dir", str(site), "--no-sourcemaps"]
    options += [
        "--ignore-sys-prefix",
        f"--LiteBuildConfig.federated_extensions={stock_extension()}",
    ]
    command = [sys.executable, "-m", "jupyterlite_core", "build", *options]
    downloads.run_tool(command, "build the stock site", scratch)


@contextlib.contextmanager
def first_result(browser: Browser, url: str) -> Iterator[tuple[Page, float]]:
    with contextlib.closing(browser.new_context()) as context:
        context.set_default_timeout(600_000)
        page = context.new_page()
        start = time.perf_counter()
        page.goto(f"{url}/lab/index.html?path=first.ipynb", wait_until="commit")
        page.wait_for_function(f"{_NOTEBOOK}?.sessionContext?.session?.kernel", polling=50)
        page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
        page.locator(".jp-OutputArea-output", has_text="42.0").wait_for()
        yield page, time.perf_counter() - start


def cnn_step(page: Page) -> str:
    code = (
        "import workloads; from borch._kernels.simd import describe\n"
        "print(round(workloads.best_milliseconds(workloads.cnn())), 'ms with', describe(), end='')"
    )
    script = f"""code => new Promise(resolve => {{
        const future = {_NOTEBOOK}.sessionContext.session.kernel.requestExecute({{code}});
        let printed = '';
        future.onIOPub = ({{content}}) => printed += content.text ?? content.evalue ?? '';
        future.done.then(() => resolve(printed));
    }})"""
    return str(page.evaluate(script, code))


def measure(folder: Path, runs: int) -> tuple[dict[str, list[tuple[float, float]]], str]:
    """For each site, each run's seconds and megabytes; and the time of a CNN's training step."""
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in CELLS}
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    with CountingServer(folder) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=chromium, args=[_LOOPBACK_ONLY])
        host = f"http://127.0.0.1:{server.server_port}"
        # The first round is not counted: the server compresses each file in it.
        with first_result(browser, f"{host}/stock"):
            pass
        with first_result(browser, f"{host}/ours") as (page, _):
            step = cnn_step(page)
        for _ in range(runs):
            for name, found in results.items():
                server.sent = 0
                with first_result(browser, f"{host}/{name}") as (_, seconds):
                    found.append((seconds, server.sent / 1e6))
        server.shutdown()
    return results, step


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as name, contextlib.redirect_stdout(sys.stderr):
        folder = Path(name)
        ours = write_lesson(folder / "our lessons", CELLS["ours"])
        shutil.copy(Path(__file__).with_name("workloads.py"), ours)
        build_site(ours, folder / "host/ours", offline=True)
        stock = write_lesson(folder / "stock lessons", CELLS["stock"])
        build_stock(stock, folder / "host/stock", folder / "stock")
        results, step = measure(folder / "host", runs)

    seconds, megabytes = {}, {}
    for site, found in results.items():
        times = sorted(each for each, _ in found)
        seconds[site], megabytes[site] = statistics.median(times), max(each for _, each in found)
        spread = f"{times[0]:.1f} to {times[-1]:.1f}"
        print(f"{site:<6}{seconds[site]:5.1f} s ({spread}), {megabytes[site]:.1f} MB fetched")
    ratio = seconds["ours"] / seconds["stock"]
    print(f"ratio {ratio:5.2f}   (target {MAX_RATIO}, with at most {MAX_MEGABYTES} MB)")
    print(f"CNN training step, batch of 64: {step}")
    return int(ratio > MAX_RATIO or megabytes["ours"] > MAX_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
