"""A JupyterLab server with this checkout's kernel and extension, and a page that drives it."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import time

from borch_kernel import KERNEL_NAME
from support.browser import PATIENCE_MS, built_extension
from support.processes import ROOT

_USER = "lab/user-settings/@jupyterlab/{}.jupyterlab-settings"
_CONFIG = {
    _USER.format("apputils-extension/notification"): {"fetchNews": "false"},
    _USER.format("docmanager-extension/plugin"): {"renameUntitledFileOnSave": False},
    # It throws if a cell is deleted within a frame of its last change, as `Lab.fill` may do.
    "labconfig/page_config.json": {
        "disabledExtensions": {"@jupyterlab/cell-toolbar-extension": True}
    },
}
_NOTEBOOK = "jupyterapp.shell.currentWidget"
_SAVED_RIGHT_PANEL = """jupyterapp.serviceManager.workspaces.fetch('default')
    .then(({data}) => data['layout-restorer:data']?.right?.current)"""


@contextlib.contextmanager
def serve(home):
    """Yields the URL, with its token, of a server that keeps everything under `home`."""
    shutil.copytree(ROOT / "kernel/kernelspec", home / "kernels" / KERNEL_NAME)
    shutil.copytree(built_extension(), home / "labextensions/borch-labextension")
    (home / "work").mkdir()
    for name, settings in _CONFIG.items():
        file = home / "config" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(settings))
    token = secrets.token_hex(16)
    environment = {
        "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "kernel")]),
        "JUPYTER_PATH": str(home),
        "JUPYTER_TOKEN": token,
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "IPYTHONDIR": str(home / "ipython"),
    }
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        f"--LabApp.labextensions_path={home / 'labextensions'}",
        "--LabApp.extension_manager=readonly",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LanguageServerManager.autodetect=False",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=home / "work", env=os.environ | environment) as server:
        try:
            deadline = time.monotonic() + PATIENCE_MS / 1000
            # The page for opening a browser is written after the file with the address.
            while not list(home.glob("runtime/jpserver-*.html")):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            url = json.loads(next(home.glob("runtime/jpserver-*.json")).read_text())["url"]
            yield f"{url}lab?token={token}"
        finally:
            server.terminate()


class Lab:
    def __init__(self, page):
        self.page = page
        self.cells = page.locator(".jp-NotebookPanel:not(.lm-mod-hidden) .jp-Cell")
        self.card = self.cells.locator(".borch-card")
        self.panel = page.locator("#borch-panel")

    def command(self, name, **arguments):
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args); }"
        self.page.evaluate(script, [name, arguments])

    def notebook(self, expression):
        """Evaluate JavaScript in which `it` is the current notebook's panel."""
        return self.page.evaluate(f"(async it => {expression})({_NOTEBOOK})")

    def wait_for_kernel(self):
        kernel = f"window.{_NOTEBOOK.replace('.', '?.')}?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"{kernel}?.status === 'idle'")

    def launch(self, kernel):
        """Start a notebook from the launcher."""
        self.page.get_by_role("button", name="New Launcher").first.click()
        cards = self.page.locator(".jp-LauncherCard[data-category=Notebook]:visible")
        cards.filter(has_text=kernel).click()
        self.wait_for_kernel()

    def reload(self):
        """Reload the page, once the server has the layout that it should restore."""
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while self.page.evaluate(_SAVED_RIGHT_PANEL) != "borch-panel":
            assert time.monotonic() < deadline
            self.page.wait_for_timeout(100)
        self.page.reload()
        self.wait_for_kernel()

    def fill(self, *cells):
        """Replace the notebook's cells. Each is source text, or a cell as it is saved."""
        cells = [{"cell_type": "code", "source": c} if isinstance(c, str) else c for c in cells]
        model = "it.content.model.sharedModel"
        self.notebook(f"{{ {model}.insertCells(0, {json.dumps(cells)}); }}")
        self.notebook(f"{model}.deleteCellRange({len(cells)}, {model}.cells.length)")

    def run(self, *cells):
        self.fill(*cells)
        self.command("notebook:run-all-cells")

    def sources(self):
        return self.notebook("it.content.model.sharedModel.cells.map(cell => cell.getSource())")

    def row(self, name):
        return self.panel.locator(f'li[data-name="{name}"]')
