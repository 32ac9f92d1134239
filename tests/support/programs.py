"""Real programs on loopback: priorwatch itself, Prometheus, Alertmanager, and a webhook that records."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

PRIORWATCH = [sys.executable, "-m", "monitor"]
ROOT = Path(__file__).parents[2]
#: Where .ci/tools installs what Debian does not have.
_PATH = os.pathsep.join([str(ROOT / ".ci/conda/bin"), str(ROOT / ".ci/node_modules/.bin"), *os.get_exec_path()])


def program(*names):
    """The path of the first of these that is installed. With none, the test is skipped."""
    found = (shutil.which(name, path=_PATH) for name in names)
    return next(filter(None, found), None) or pytest.skip(f"{names[0]} is not installed")


def tool(name, *arguments, succeeds=True, **options):
    """Runs an outside program. Returns what it printed, or its complaint if it is expected to fail."""
    done = subprocess.run([program(name), *map(str, arguments)], capture_output=True, text=True, timeout=120, **options)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout if succeeds else done.stdout + done.stderr


def priorwatch(*arguments, status=0, **options):
    done = subprocess.run([*PRIORWATCH, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def eventually(condition, seconds=60):
    """The first true result of `condition`. A server that is not up yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if result := condition():
                return result
        time.sleep(0.1)
    raise AssertionError(f"still false after {seconds} s")


def get(url, **options):
    return httpx.get(url, trust_env=False, **({"verify": False} | options))


@contextmanager
def running(command, log):
    """Both output streams go to the file `log`."""
    with log.open("ab") as out, subprocess.Popen(list(map(str, command)), stdout=out, stderr=out) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def _server(command, folder, name, address, scheme="http"):
    with running(command, folder / f"{name}.log") as process:
        process.url, process.log = f"{scheme}://{address}", folder / f"{name}.log"
        eventually(lambda: process.poll() is not None or get(f"{process.url}/-/ready").is_success)
        assert process.poll() is None, process.log.read_text()
        yield process


def daemon(folder, *arguments, address=None, scheme="http"):
    """`priorwatch` with these arguments, once it is ready. The process has `url` and `log`."""
    address = address or free_address()
    return _server([*PRIORWATCH, *arguments, "--listen", address], folder, "priorwatch", address, scheme)


def prometheus(folder, config):
    address = free_address()
    (folder / "prometheus.yml").write_text(json.dumps(config))
    flags = {"config.file": folder / "prometheus.yml", "storage.tsdb.path": folder / "tsdb"}
    return _server([program("prometheus"), *_flags(flags, address)], folder, "prometheus", address)


def alertmanager(folder, config):
    address = free_address()
    (folder / "alertmanager.yml").write_text(json.dumps(config))
    flags = {"config.file": folder / "alertmanager.yml", "storage.path": folder / "am", "cluster.listen-address": ""}
    command = [program("prometheus-alertmanager", "alertmanager"), *_flags(flags, address)]
    return _server(command, folder, "alertmanager", address)


def _flags(flags, address):
    return [f"--{name}={value}" for name, value in (flags | {"web.listen-address": address}).items()]


def query(server, expression):
    return get(f"{server.url}/api/v1/query", params={"query": expression}).raise_for_status().json()["data"]["result"]


@contextmanager
def webhook():
    """Records each POST in `bodies`, `paths` and `headers`, and answers with `status`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.paths.append(self.path)
            server.headers.append(self.headers)
            server.bodies.append(body)
            self.send_response(server.status)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.paths, server.headers, server.status = [], [], [], 200
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
