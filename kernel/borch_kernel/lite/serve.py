"""`borch lite serve`: a static file server with the types and compression that a site needs."""

from __future__ import annotations

import functools
import gzip
import io
import socket
import socketserver
import sys
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote, urlsplit

# Stated here because Windows takes types from its registry, where .js may be plain text.
_COMPRESSIBLE_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".ipynb": "application/json",
    ".js": "text/javascript",
    ".json": "application/json",
    ".mjs": "text/javascript",
    ".svg": "image/svg+xml",
    ".wasm": "application/wasm",
}


@functools.lru_cache(maxsize=512)
def _compressed(path: Path, version: str) -> bytes:
    return gzip.compress(path.read_bytes(), compresslevel=6)


class _Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def send_head(self) -> BinaryIO | None:
        address = urlsplit(self.path).path
        path = Path(self.translate_path(self.path))
        if path.is_dir():
            if not address.endswith("/"):
                return super().send_head()  # redirects
            path /= "index.html"
        is_hidden = any(part.startswith(".") for part in unquote(address).split("/"))
        if is_hidden or not path.is_file():
            self.send_error(HTTPStatus.NOT_FOUND)
            return None
        return self._send_file(path)

    def _send_file(self, path: Path) -> BinaryIO | None:
        status = path.stat()
        version, size = f'W/"{status.st_mtime_ns}-{status.st_size}"', status.st_size
        is_current = self.headers["If-None-Match"] == version
        self.send_response(HTTPStatus.NOT_MODIFIED if is_current else HTTPStatus.OK)
        self.send_header("ETag", version)
        self.send_header("Cache-Control", "no-cache")  # so that a rebuild shows at the next reload
        self.send_header("Vary", "Accept-Encoding")
        body: BinaryIO | None = None
        if not is_current:
            kind = _COMPRESSIBLE_TYPES.get(path.suffix)
            if kind and "gzip" in self.headers.get("Accept-Encoding", ""):
                content = _compressed(path, version)
                body, size = io.BytesIO(content), len(content)
                self.send_header("Content-Encoding", "gzip")
            else:
                body = path.open("rb")
            self.send_header("Content-Type", kind or self.guess_type(path))
            self.send_header("Content-Length", str(size))
        self.end_headers()
        return body

    def log_message(self, format: str, *args: Any) -> None:
        """A start is a hundred requests, for each student."""


class SiteServer(ThreadingHTTPServer):
    """Serves a folder, but for its hidden files. Port 0 takes any free port."""

    request_queue_size = 256  # a whole class opens the link at once

    def __init__(self, folder: Path, host: str = "127.0.0.1", port: int = 0) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), functools.partial(_Handler, directory=str(folder)))

    def server_bind(self) -> None:
        # Not HTTPServer's, which looks the host's name up and can stall without a network.
        socketserver.TCPServer.server_bind(self)
        self.server_port = self.server_address[1]

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a closed tab
            super().handle_error(request, client_address)
