"""A hub and its storage host on 127.0.0.1, which answer as Hugging Face's do and can misbehave."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "hf_madeUpForTests"
COMMIT = "c0" * 20
LARGE = 1000  # Larger files are kept on the storage host.


class MockHub:
    def __init__(self, files):
        self.files = files  # "owner/repository/path" to bytes
        self.requests = []  # (host, method, path, headers)
        self.status = None  # Answers every request to the hub, if set
        self.cuts = []  # How many bytes each of the next transfers from storage gets
        self.honours_ranges = True
        self.stalls = False  # Whether a cut transfer hangs, rather than ends
        self.damages = False
        self.closed = threading.Event()
        self.servers = {host: self._serve(host) for host in ("hub", "storage")}

    def url(self, host="hub"):
        return f"http://127.0.0.1:{self.servers[host].server_port}"

    def ranges(self):
        return [headers["Range"] for host, _, _, headers in self.requests if host == "storage"]

    def close(self):
        self.closed.set()
        for server in self.servers.values():
            server.shutdown()
            server.server_close()

    def _serve(self, host):
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.mock, server.host = self, host
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mock = self.server.mock
        mock.requests.append((self.server.host, self.command, self.path, self.headers))
        try:
            (self._hub if self.server.host == "hub" else self._storage)(mock)
        except ConnectionError:
            self.close_connection = True  # The client cancelled.

    do_HEAD = do_GET

    def _hub(self, mock):
        path = self.path.removeprefix("/api/resolve-cache")
        key = path.replace("/resolve/main", "").replace(f"/resolve/{COMMIT}", "")[1:]
        if mock.status or key not in mock.files:
            return self._send(mock.status or 404)
        if "dinov2" not in key and self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self._send(401, {"X-Error-Code": "GatedRepo"})
        data, headers = mock.files[key], {"X-Repo-Commit": COMMIT}
        if len(data) > LARGE:
            headers["X-Linked-Etag"] = f'"{hashlib.sha256(data).hexdigest()}"'
            headers["X-Linked-Size"] = len(data)
            return self._send(302, headers | {"Location": f"{mock.url('storage')}/{key}"})
        if path == self.path:
            return self._send(307, {"Location": f"/api/resolve-cache{path}"})
        tag = hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
        return self._send(200, headers | {"ETag": f'"{tag}"'}, data)

    def _storage(self, mock):
        data = mock.files[self.path[1:]]
        data = data[::-1] if mock.damages else data
        status, headers = 200, {}
        if self.headers["Range"] and mock.honours_ranges:
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
            status, data = 206, data[start:]
        cut = mock.cuts.pop(0) if mock.cuts else None
        self._send(status, headers, data, cut)
        if cut is not None and mock.stalls:
            mock.closed.wait(60)

    def _send(self, status, headers=None, data=b"", cut=None):
        self.send_response(status)
        for name, value in ((headers or {}) | {"Content-Length": len(data)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data[:cut])

    def log_message(self, *message):
        pass
