"""Tiny wheels in place of the real libraries, an index that serves them, and a bare Python."""

import hashlib
import os
import random
import re
import threading
import venv
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distribution
from pathlib import Path

from meshflow_addon.meshflow_blender.libraries import requirements

TORCH = {
    "torch/__init__.py": "import helper\nfrom_numpy = list\n",
    "torch/lib/big.so": random.Random(0).randbytes(600_000),
    "torch/include/header.h": "",
}
TORCH_NEEDS = ("helper", "triton", "setuptools>=999", "absent; extra == 'unused'")


def make_wheel(folder, name, version, files, needs=()):
    stem = f"{name.replace('-', '_')}-{version}"
    path = folder / f"{stem}-py3-none-any.whl"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {line}\n" for line in needs)
    metadata += "".join(f"Provides-Extra: {x}\n" for x in re.findall(r"extra == '(\w+)'", metadata))
    with zipfile.ZipFile(path, "w") as wheel:
        for member, content in files.items():
            wheel.writestr(member, content)
        wheel.writestr(f"{stem}.dist-info/METADATA", metadata)
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    return path


def make_wheels(folder):
    """The oldest allowed version of each library, and some that must not be taken."""
    folder.mkdir()
    for line in requirements.wanted():
        name, module = requirements.package_name(line), requirements.module_name(line)
        files, needs = {f"{module}/__init__.py": "", f"{module}/spatial.py": ""}, ["numpy"]
        if name == "torch":
            files, needs = TORCH, TORCH_NEEDS
        make_wheel(folder, name, re.search(r">=([\d.]+)", line)[1], files, needs)
    make_wheel(folder, "helper", "1", {"helper-1.data/purelib/helper.py": ""})
    make_wheel(folder, "scipy", "1.99", {"scipy/__init__.py": "1 / 0"}, ["numpy>=99"])
    for name, version in (("numpy", "99"), ("triton", "3"), ("torch", "2.99")):
        make_wheel(folder, name, version, {f"{name}/__init__.py": "1 / 0"})
    return folder


def bare_python(folder):
    """Like Blender's own: it has bpy, NumPy and pip, and none of the engine's libraries."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    names = ["bpy", "numpy", "pip"]
    for name in names:
        package = distribution(name)
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            (site / top).symlink_to(package.locate_file(top))
        needs = (line for line in package.requires or () if ";" not in line)
        names += sorted(set(map(requirements.package_name, needs)) - set(names))
    return folder / "bin" / "python"


class MockIndex(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.requests = folder, []
        self.fault = None  # "stall" or "cut" torch's wheel, or "refuse" SciPy's
        self.resume = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def only_index(self, monkeypatch):
        for name in os.environ:
            if name.startswith("PIP_") or name.lower().endswith("_proxy"):
                monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        for name in ("PIP_INDEX_URL", "MESHFLOW_TORCH_INDEX"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{self.server_port}/simple")

    def downloads(self, name):
        return sum(path.startswith(f"/files/{name}-") for path in self.requests)

    def __exit__(self, *exception):
        self.resume.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index, name = self.server, Path(self.path).name
        index.requests.append(self.path)
        if index.fault == "refuse" and name.startswith("scipy-"):
            return self.send_error(403)
        is_page = self.path.startswith("/simple/")
        body = self._page(name) if is_page else (index.folder / name).read_bytes()
        self.send_response(200)
        self.send_header("Content-Type", "text/html" if is_page else "application/zip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body[:300_000])
            if name.startswith("torch-") and index.fault == "stall":
                index.resume.wait(30)
            if index.fault != "cut":
                self.wfile.write(body[300_000:])

    def _page(self, name):
        links = (
            f'<a href="/files/{path.name}#sha256={hashlib.sha256(path.read_bytes()).hexdigest()}">'
            f"{path.name}</a>"
            for path in self.server.folder.glob(f"{name.replace('-', '_')}-*.whl")
        )
        return f"<!DOCTYPE html>{''.join(links)}".encode()

    def log_message(self, *arguments):
        pass
