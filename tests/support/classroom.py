"""Builds classroom sites, serves them on loopback, and drives them as a student would."""

import contextlib
import json
import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from urllib.parse import quote

import pytest

from borch_kernel.lite.serve import SiteServer
from support.browser import built_extension
from support.processes import ROOT

CACHE = ROOT / ".cache"
CARD = "application/vnd.borch.explanation+json"
# Beside the trial lesson. The stock drive would change or lose each of the first four.
DATA = {
    "table.csv": b"\xef\xbb\xbfx;y\r\n1;2\r\n",
    "latin.txt": b"caf\xe9",
    "rows.jsonl": b'{"a": NaN}\n{"a": 9007199254740993}\n',
    "more/50% #1 \u00e9.bin": bytes(range(256)),
    "helper.py": b"ANSWER = 42\n",
}

_PANEL = "jupyterapp.shell.currentWidget"
_START = f"""code => {{
    const future = {_PANEL}.sessionContext.session.kernel.requestExecute({{code}});
    const outputs = (window.outputs = []);
    future.onIOPub = message => outputs.push(message.content);
    window.reply = future.done.then(reply => ({{reply: reply.content, outputs}}));
}}"""


def borch(*arguments, **environment):
    main = "import sys; from borch_kernel.cli import main; sys.exit(main())"
    defaults = {"BORCH_CACHE_DIR": CACHE, "PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'kernel'}"}
    return subprocess.run(
        [sys.executable, "-c", main, *map(str, arguments)],
        env=os.environ | {name: str(value) for name, value in (defaults | environment).items()},
        capture_output=True,
        text=True,
        timeout=1800,
    )


def build(lessons, site, *options, **environment):
    """Run `borch lite build`, and return what it printed."""
    pytest.importorskip("jupyterlite_core")
    built_extension()
    done = borch("lite", "build", lessons, "-o", site, *options, **environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def write_lesson(path, *sources, kernel="python3"):
    cells = [
        {
            "cell_type": "code",
            "source": each,
            "metadata": {},
            "outputs": [],
            "execution_count": None,
        }
        for each in sources
    ]
    metadata = {"kernelspec": {"name": kernel, "display_name": kernel, "language": "python"}}
    path.parent.mkdir(parents=True, exist_ok=True)
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
    path.write_text(json.dumps(notebook))
    return path


@contextlib.contextmanager
def serving(folder):
    """Yields the folder's URL."""
    with SiteServer(folder) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


@dataclass
class Result:
    reply: dict
    outputs: list

    @property
    def error(self):
        return self.reply.get("ename")

    @property
    def text(self):
        """What the cell printed and returned. It must not have failed."""
        assert self.reply["status"] == "ok", "\n".join(self.reply["traceback"])
        parts = (
            each.get("text") or each.get("data", {}).get("text/plain") for each in self.outputs
        )
        return "".join(filter(None, parts)).strip()

    @property
    def cards(self):
        return [each["data"][CARD] for each in self.outputs if CARD in each.get("data", {})]


class Tab:
    """A page with a notebook open on a running kernel."""

    def __init__(self, visitor, site_url, notebook, app="lab", wait=True):
        self.page = visitor.context.new_page()
        self.page.goto(f"{site_url}{app}/index.html?path={quote(notebook)}")
        if wait:
            self.wait_for_kernel()

    def wait_for_kernel(self):
        status = f"window.{_PANEL.replace('.', '?.')}?.sessionContext?.session?.kernel?.status"
        self.page.wait_for_function(f"{status} === 'idle'", polling=100)

    def reload(self):
        self.page.reload()
        self.wait_for_kernel()

    def start(self, code):
        self.page.evaluate(_START, code)

    def wait_for_output(self, text):
        script = "text => outputs.some(each => each.text?.includes(text))"
        self.page.wait_for_function(script, arg=text, polling=50)

    def finish(self):
        patience = "new Promise((_, fail) => setTimeout(fail, 300000, 'the cell did not finish'))"
        return Result(**self.page.evaluate(f"Promise.race([reply, {patience}])"))

    def run(self, code):
        self.start(code)
        return self.finish()

    def command(self, name, **arguments):
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments])

    def open(self, notebook):
        self.command("docmanager:open", path=notebook)
        self.page.wait_for_function(f"path => {_PANEL}?.context?.path === path", arg=notebook)
        self.wait_for_kernel()

    def close_notebook(self):
        """End its kernel, and close it without saving."""
        self.page.evaluate(f"{_PANEL}.sessionContext.shutdown()")
        self.page.evaluate(f"{_PANEL}.dispose()")

    def choose(self, menu, item):
        self.page.get_by_role("menuitem", name=menu, exact=True).click()
        self.page.locator(".lm-Menu-itemLabel", has_text=item).click()

    def cells(self):
        """The notebook's cells as they would be saved."""
        return self.page.evaluate(f"{_PANEL}.model.toJSON().cells")

    def edit(self, source):
        """Replace the first cell's source."""
        self.page.evaluate(
            f"text => {_PANEL}.model.cells.get(0).sharedModel.setSource(text)", source
        )
