"""A loopback package index, and small wheels for it. Its `torch` knows just enough to pass the trivial script."""

import hashlib
import io
import json
import sysconfig
import threading
import venv
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

TORCH = """
import types

__version__ = {version!r}
version = types.SimpleNamespace(cuda={cuda!r})


class Tensor:
    __matmul__ = sum = backward = numpy = lambda self, *others: self
    grad = property(lambda self: self)

    def tolist(self):
        return [[4, 4], [4, 4]]


ones = tensor = lambda *shape, **options: Tensor()
"""
TORCHVISION = "import types\nops = types.SimpleNamespace(nms=lambda *arguments: [0])\n"


def wheel(name, version, source="", requires=(), tag="py3-none-any", files=None):
    info = f"{name}-{version}.dist-info"
    metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"]
    files = {
        **(files or {}),
        f"{name}/__init__.py": source,
        f"{info}/METADATA": "".join([*metadata, *(f"Requires-Dist: {line}\n" for line in requires)]),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return f"{name}-{version}-{tag}.whl", packed.getvalue()


def torch_wheel(version, cuda=None, **options):
    return wheel("torch", version, TORCH.format(version=version, cuda=cuda), **options)


def make_venv(folder, *wheels):
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    unpack(site, *wheels)
    return site


def unpack(folder, *wheels):
    for _, packed in wheels:
        zipfile.ZipFile(io.BytesIO(packed)).extractall(folder)


class Index(ThreadingHTTPServer):
    def __init__(self, listener=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if listener:
            self.socket.close()
            self.socket = listener
        self.url = f"http://127.0.0.1:{self.server_port}/simple"
        self.files = {}
        # What the JSON form says of a file beside its name. With `speaks_json` off, pages are HTML.
        self.details = {}
        self.speaks_json = False
        # A status for every request, and the files that break off halfway.
        self.status = None
        self.cut_short = set()
        self.requests = []

    def add(self, *files):
        self.files.update(files)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index = self.server
        index.requests.append(self.path)
        name = unquote(self.path.strip("/").rpartition("/")[2])
        listed = [file for file in index.files if file.split("-")[0].replace("_", "-") == name]
        if index.status or not (listed or name in index.files):
            self.send_error(index.status or 404)
        elif name in index.files:
            self._send("application/octet-stream", index.files[name], is_cut=name in index.cut_short)
        elif index.speaks_json:
            files = [
                {"filename": file, "url": f"/files/{file}", "hashes": {}, **index.details.get(file, {})}
                for file in listed
            ]
            page = {"meta": {"api-version": "1.0"}, "name": name, "files": files}
            self._send("application/vnd.pypi.simple.v1+json", json.dumps(page).encode())
        else:
            self._send("text/html", "".join(map(self._link, listed)).encode())

    do_HEAD = do_GET

    def _link(self, file):
        checksum = hashlib.sha256(self.server.files[file]).hexdigest()
        yanked = " data-yanked" if self.server.details.get(file, {}).get("yanked") else ""
        return f'<a href="/files/{quote(file)}#sha256={checksum}"{yanked}>{file}</a>\n'

    def _send(self, kind, body, is_cut=False):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if is_cut else body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(listener=None):
    with Index(listener) as index:
        threading.Thread(target=index.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield index
        finally:
            index.shutdown()
