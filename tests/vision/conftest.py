import http.server
import threading
import urllib.request

import pytest


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if (body := self.server.files.get(self.path[1:])) is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        return self.wfile.write(body[: self.server.cut_after])

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves its dict `files` at `url`, on loopback. The test runs in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("TORCH_HOME", "cache")
    with http.server.HTTPServer(("127.0.0.1", 0), _Handler) as site:
        site.files, site.requests, site.cut_after = {}, [], None
        site.url = f"http://127.0.0.1:{site.server_port}/"
        real_open = urllib.request.urlopen

        def only_here(request, **options):
            assert request.full_url.startswith(site.url), "tests reach no other host"
            return real_open(request, **options)

        monkeypatch.setattr(urllib.request, "urlopen", only_here)
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        yield site
        site.shutdown()
