"""Build a JupyterLite classroom, a static site that runs lessons in the browser, or serve one."""

from __future__ import annotations

import argparse
import contextlib
import importlib.metadata
import ipaddress
import shlex
import socket
from pathlib import Path

from borch_kernel.lite import BuildError, pins
from borch_kernel.lite.output import is_site
from borch_kernel.tutorials import tutorials

_SITE = Path("site")


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65535):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    summary = "turn a folder of notebooks and data into a static site"
    build = actions.add_parser("build", help=summary, description=summary)
    build.add_argument("lessons", nargs="?", type=_path, help="default: borch's tutorials")
    build.add_argument(
        "-o", "--output", metavar="SITE", type=_path, default=_SITE, help="default: %(default)s"
    )
    build.add_argument(
        "--offline", action="store_true", help="make a site that asks no other host for anything"
    )
    build.add_argument(
        "--pyodide",
        metavar="DIR_OR_URL",
        help=f"build from this full distribution of Pyodide {pins.PYODIDE}",
    )
    build.add_argument(
        "--with",
        metavar="PACKAGE",
        dest="packages",
        action="append",
        default=[],
        help="put a package or a wheel into the site, with its dependencies; may be repeated",
    )
    summary = "serve a built site"
    serve = actions.add_parser("serve", help=summary, description=summary)
    serve.add_argument("site", nargs="?", type=_path, default=_SITE, help="default: %(default)s")
    serve.add_argument(
        "--host", default="127.0.0.1", help="0.0.0.0 lets other computers in (default: %(default)s)"
    )
    serve.add_argument("--port", type=_port, default=8000, help="default: %(default)s")


def _require_jupyterlite() -> None:
    for name in ("jupyterlite-core", "jupyterlite-pyodide-kernel"):
        try:
            found = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            found = "none"
        if found != pins.JUPYTERLITE:
            raise BuildError(
                f"building needs {name} {pins.JUPYTERLITE}, and found {found}. It comes with the "
                "lite extra. In the project's folder, run: pip install '.[lite]'"
            )


def _build(arguments: argparse.Namespace) -> None:
    _require_jupyterlite()
    from borch_kernel.check import Site, as_text, check
    from borch_kernel.lite.build import build_site

    lessons, site = arguments.lessons or tutorials()[0].parent, arguments.output
    notebooks, imports = build_site(
        lessons,
        site,
        offline=arguments.offline,
        pyodide=arguments.pyodide,
        packages=arguments.packages,
    )
    if findings := check(notebooks, Site(imports=imports, offline=arguments.offline)):
        print(f"\nStudents may meet these problems:\n{as_text(findings)}\n")
    print(f"The site is in {site}. To try it, run: borch lite serve {shlex.quote(str(site))}")


def _serve(arguments: argparse.Namespace) -> None:
    from borch_kernel.lite.serve import SiteServer

    site, host, port = arguments.site, arguments.host, arguments.port
    # A copy of a site may have lost its hidden files.
    if not (is_site(site) or (site / "jupyter-lite.json").is_file()):
        raise OSError(
            f"{site} is not a built site. Make one with: borch lite build LESSONS -o SITE"
        )
    try:
        server = SiteServer(site.absolute(), host, port)
    except OSError as error:
        raise OSError(
            f"cannot listen on {host}, port {port}: {error.strerror}. See --host and --port."
        ) from None
    with server, contextlib.suppress(KeyboardInterrupt):
        if ipaddress.ip_address(server.socket.getsockname()[0]).is_unspecified:
            host = socket.gethostname()
            print("Other computers can open the site, by this one's name or IP address.")
        name = f"[{host}]" if ":" in host else host
        print(f"Serving {site} at http://{name}:{server.server_port}/ (Ctrl+C stops)", flush=True)
        server.serve_forever()


def run(arguments: argparse.Namespace) -> int:
    try:
        (_build if arguments.action == "build" else _serve)(arguments)
    except KeyboardInterrupt:
        return 130
    return 0
