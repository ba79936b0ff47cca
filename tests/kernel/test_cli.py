import json
import os
import subprocess
import sys
import time
import urllib.request

import pytest

from borch_kernel.cli import main
from borch_kernel.tutorials import copy_tutorials, tutorials


def test_copying_never_overwrites(tmp_path):
    folder = tmp_path / "new" / "my lessons"
    first, second, *_ = copy_tutorials(folder)
    assert first.read_bytes() == tutorials()[0].read_bytes()
    first.write_text("my work")
    second.unlink()
    assert copy_tutorials(folder) == [second]
    assert first.read_text() == "my work"


def test_lab_refuses_a_file_as_its_folder(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(SystemExit, match="notes is a file"):
        main(["lab", str(tmp_path / "notes")])


def test_lab_serves_the_first_tutorial(tmp_path):
    script = "import sys; from borch_kernel.cli import main; sys.exit(main())"
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--IdentityProvider.token=test"]
    server = subprocess.Popen(
        [sys.executable, "-c", script, "lab", "--", *options],
        cwd=tmp_path,
        env=os.environ | {"JUPYTER_RUNTIME_DIR": str(tmp_path)},
    )
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    browser.addheaders = [("Authorization", "token test")]
    try:
        deadline = time.monotonic() + 120
        while not list(tmp_path.glob("jpserver-*.html")):
            assert server.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)
        url = json.loads(next(tmp_path.glob("jpserver-*.json")).read_text())["url"]
        while True:
            try:
                page = browser.open(url, timeout=120)
                break
            except urllib.error.URLError:
                assert time.monotonic() < deadline
                time.sleep(0.1)
        first = tutorials()[0].name
        assert f"/lab/tree/{first}" in page.url
        notebook = json.load(browser.open(f"{url}api/contents/{first}"))["content"]
        kernels = json.load(browser.open(f"{url}api/kernelspecs"))["kernelspecs"]
        name = notebook["metadata"]["kernelspec"]["name"]
        assert kernels[name]["spec"]["display_name"] == "PyTorch (lite)"
    finally:
        server.terminate()
        server.wait()
