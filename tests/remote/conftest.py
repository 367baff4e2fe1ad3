"""Servers on the loopback interface, which stop with the test."""

import base64
import os
import re
import socket
import ssl
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from mvaflow.remote import files, servers


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    """No proxy, no long pauses, and no credentials left behind."""
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(files, "_PAUSES", (0.01,) * 4)
    yield
    for name in [name for name in os.environ if name.startswith("MVAFLOW_HIDDEN")]:
        del os.environ[name]


class _Handler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        web, url = self.server.web, urlsplit(self.path)
        path = Path(self.translate_path(url.path))
        login = web.login and "Basic " + base64.b64encode(web.login.encode()).decode()
        if self.headers.get("Authorization") != login or url.query != web.query:
            return self.send_error(403)
        if not path.is_file():
            return self.send_error(404)
        data, wanted = path.read_bytes(), re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        self.send_response(206 if wanted and web.ranges else 200)
        if wanted and web.ranges:
            self.send_header("Content-Range", f"bytes {wanted[1]}-{wanted[2]}/{len(data)}")
            data = data[int(wanted[1]) : int(wanted[2]) + 1]
        self.send_header("Content-Length", str(len(data)))
        if web.etag:
            self.send_header("ETag", f'"{path.stat().st_mtime_ns}"')
        self.end_headers()
        if self.command == "GET":
            if len(data) > 2000 and next(web.drops, False):
                data, web.n_dropped = data[: len(data) // 2], web.n_dropped + 1
            web.sent.append(len(data))
            with suppress(ConnectionError):
                self.wfile.write(data)


@contextmanager
def _web_server(folder, context=None):
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        url = f"{'https' if context else 'http'}://127.0.0.1:{server.server_port}"
        behaviour = {"ranges": True, "etag": True, "login": None, "query": "", "drops": iter(())}
        server.web = SimpleNamespace(url=url, folder=folder, sent=[], n_dropped=0, **behaviour)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.web
        finally:
            server.shutdown()


@pytest.fixture
def web(tmp_path):
    with _web_server(tmp_path / "served") as web:
        yield web


@pytest.fixture
def secure_web(tmp_path, program):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    arguments = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request.split(), *arguments], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with _web_server(tmp_path / "served", context) as web:
        web.certificate = certificate
        yield web
    servers._http_files.cache_clear()


@pytest.fixture
def xrootd(program):
    """xrootd has no option for its address, so it is handed a socket as systemd would do it."""
    command, running = [program("xrootd")], []
    with tempfile.TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as listening:
        home, port = Path(name), listening.getsockname()[1]
        home.chmod(0o777)  # It does not run as root.
        (home / "data").mkdir()
        (home / "config").write_text(
            f"xrd.port {port}\nxrd.network nodnr\nall.adminpath {home}/admin\nall.pidpath {home}/admin\n"
            f"oss.localroot {home}/data\nall.export / r/o\n"
        )
        command += ["-I", "v4", "-c", str(home / "config"), *["-R", "nobody"] * (os.getuid() == 0)]

        def stop():
            for process in running:
                process.kill()
                process.wait()

        def restart():
            stop()
            with (home / "log").open("w") as log:
                script = 'LISTEN_FDS=1 LISTEN_PID=$$ exec "$@" 3<&0 </dev/null'
                arguments = ["sh", "-c", script, "sh", *command]
                running[:] = [subprocess.Popen(arguments, stdin=listening, stdout=log, stderr=log, cwd=home)]

        restart()
        try:
            yield SimpleNamespace(url=f"root://127.0.0.1:{port}/", folder=home / "data", restart=restart)
        finally:
            stop()
