"""A dashboard on a free loopback port."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
ENTRY = Path(__file__).parents[1] / "app.py"


def accepts(address, port):
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((address, port)) == 0


@contextmanager
def serve(command, workspace):
    """`command` is a module with its arguments, and lacks only the port's number."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    environment = {
        **os.environ,
        "SESSREC_HOME": str(workspace),
        "STREAMLIT_SERVER_HEADLESS": "true",
    }
    command = [sys.executable, "-m", *command, str(port)]
    options = {"env": environment, "cwd": workspace.parent, "stdout": subprocess.DEVNULL}
    with subprocess.Popen(command, **options) as server:
        try:
            deadline = time.monotonic() + 60
            while not accepts("127.0.0.1", port):
                assert server.poll() is None and time.monotonic() < deadline, "no server"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
