"""A Python package index and an npm registry on loopback, which serve what `make test` fetched into tools/."""

import base64
import gzip
import hashlib
import io
import json
import tarfile
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name

TOOLS = Path(__file__).with_name("tools")
LONG_AGO = "2020-01-01T00:00:00.000Z"  # some managers hold back a release that is only days old


class Registry(ThreadingHTTPServer):
    """`index` is for pip, uv and Poetry, and `npm` for Node's managers. `requests` lists the paths asked for."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        origin = f"http://127.0.0.1:{self.server_port}"
        self.index, self.npm, self.requests = f"{origin}/simple/", f"{origin}/npm/", []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.go_offline()

    def go_offline(self):
        """Refuse every connection from now on."""
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        self.server.requests.append(path)
        kind, body = self._find(*path.strip("/").partition("/")[::2])
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def _find(self, area, name):
        wheels = {path.name: path for path in (TOOLS / "wheels").iterdir()}
        if area == "simple":
            return "text/html", "".join(_link(path) for path in wheels.values() if _is_wheel_of(path, name)).encode()
        if area == "wheels" and name in wheels:
            return "application/octet-stream", wheels[name].read_bytes()
        name, _, tarball = name.partition("/-/")
        versions = _node_packages().get(name, {}) if area == "npm" else {}
        for version, folder in versions.items():
            if tarball == _tarball_name(name, version):
                return "application/octet-stream", _pack(folder)
        if versions and not tarball:
            return "application/json", json.dumps(_describe(self.server.npm, name, versions)).encode()
        return "text/plain", b""

    def log_message(self, *args):
        pass


def _is_wheel_of(path, name):
    return canonicalize_name(path.name.partition("-")[0]) == canonicalize_name(name)


def _link(wheel):
    return f'<a href="/wheels/{wheel.name}#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}">{wheel.name}</a>\n'


@cache
def _node_packages():
    """Each installed package's folder, by name and version."""
    found = {}
    for path, entry in json.loads((TOOLS / "node_modules" / ".package-lock.json").read_text())["packages"].items():
        name = entry.get("name") or path.rpartition("node_modules/")[2]
        found.setdefault(name, {})[entry["version"]] = TOOLS / path
    return found


def _tarball_name(name, version):
    return f"{name.rpartition('/')[2]}-{version}.tgz"


def _describe(registry, name, versions):
    described = {}
    for version, folder in versions.items():
        dist = {
            "tarball": f"{registry}{name}/-/{_tarball_name(name, version)}",
            "shasum": hashlib.sha1(_pack(folder)).hexdigest(),
            "integrity": "sha512-" + base64.b64encode(hashlib.sha512(_pack(folder)).digest()).decode(),
        }
        described[version] = json.loads((folder / "package.json").read_text()) | {"dist": dist}
    times = dict.fromkeys(versions, LONG_AGO)
    return {"name": name, "versions": described, "dist-tags": {"latest": max(versions)}, "time": times}


@cache
def _pack(folder):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT) as tar:
        tar.add(folder, "package", filter=lambda entry: None if entry.name == "package/node_modules" else entry)
    return gzip.compress(archive.getvalue(), compresslevel=1, mtime=0)
