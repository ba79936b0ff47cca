import gzip
import http.client
import re
import socket
import subprocess
import sys

import pytest

from support.classroom import borch


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "site"
    for name in ("jupyter-lite.json", "lab/index.html", "a.mjs", "a.wasm", ".git/HEAD", "../key"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return folder


@pytest.fixture(scope="module")
def get(site):
    main = "import sys; from borch_kernel.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", main, "lite", "serve", site, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://(127\.0\.0\.1:\d+)/", server.stdout.readline())[1]

            def get(path, **headers):
                connection = http.client.HTTPConnection(address)
                connection.request("GET", path, headers=headers)
                return connection.getresponse()

            yield get
        finally:
            server.terminate()


def test_modules_have_their_types_and_no_isolation_headers(get):
    assert get("/a.mjs").headers["Content-Type"] == "text/javascript"
    assert get("/a.wasm").headers["Content-Type"] == "application/wasm"
    assert not [name for name in get("/lab/").headers if name.startswith("Cross-Origin")]
    assert get("/lab?path=a").headers["Location"] == "/lab/?path=a"


def test_files_are_compressed_and_sent_again_only_when_changed(get, site):
    first = get("/a.wasm", **{"Accept-Encoding": "gzip"})
    assert gzip.decompress(first.read()) == b"a.wasm"
    known = {"If-None-Match": first.headers["ETag"]}
    assert get("/a.wasm", **known).status == 304
    (site / "a.wasm").write_text("rebuilt")
    assert get("/a.wasm", **known).read() == b"rebuilt"


@pytest.mark.parametrize("path", ["/", "/.git/HEAD", "/%2egit/HEAD", "/../key", "/absent"])
def test_only_the_sites_own_files_are_served(get, path):
    assert get(path).status == 404


def test_a_busy_port_is_explained(site):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        done = borch("lite", "serve", site, "--port", busy.getsockname()[1])
    assert done.returncode == 1 and "cannot listen on 127.0.0.1" in done.stderr
