"""A dashboard on a free loopback port, from the clone or from a wheel."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ENTRY = Path(__file__).parents[1] / "app.py"


class Server(NamedTuple):
    address: str
    process: psutil.Process


def install_wheel(folder):
    """Build the wheel, and install it under the folder. Returns its place for PYTHONPATH."""
    build = ["hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run([sys.executable, "-m", *build], cwd=ENTRY.parent, check=True)
    install = ["pip", "install", "--quiet", "--no-deps", "--no-index", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", *install, *folder.glob("*.whl")], check=True)
    return folder / "site"


def accepts(address, port):
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((address, port)) == 0


@contextmanager
def serve(command, workspace, host="127.0.0.1", **variables):
    """`command` is a module with its arguments, and lacks only the port's number."""
    with socket.socket() as free:
        free.bind((host, 0))
        port = free.getsockname()[1]
    environment = {
        **os.environ,
        "SESSREC_HOME": str(workspace),
        "STREAMLIT_SERVER_HEADLESS": "true",
        **variables,
    }
    command = [sys.executable, "-m", *command, str(port)]
    options = {"env": environment, "cwd": workspace.parent, "stdout": subprocess.DEVNULL}
    with subprocess.Popen(command, **options) as server:
        try:
            deadline = time.monotonic() + 120
            while not accepts(host, port):
                assert server.poll() is None and time.monotonic() < deadline, "no server"
                time.sleep(0.1)
            yield Server(f"http://{host}:{port}", psutil.Process(server.pid))
        finally:
            if server.poll() is None:
                for job in psutil.Process(server.pid).children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        job.kill()
            server.kill()
