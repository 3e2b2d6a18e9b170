"""The dashboard's server, as the `sessrec` command runs it."""

import gc
import os
import sys
import webbrowser
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import Any

import streamlit as st
from starlette.middleware import Middleware

from sessrec.errors import SessrecError
from sessrec.ui import internals
from sessrec.ui.server import access
from sessrec.ui.training import demo

_ALL_ADDRESSES = ("0.0.0.0", "::")


def _entry_script() -> Path:
    """In a wheel the pages sit inside the package; in a clone, beside it."""
    package = Path(__file__).parents[2]
    installed = package / "_app" / "app.py"
    return installed if installed.exists() else package.parent / "app.py"


def local_url() -> str:
    """Where a browser on this machine finds the running server."""
    host = st.get_option("server.address")
    if host in _ALL_ADDRESSES:
        host = "localhost"
    elif ":" in host:
        host = f"[{host}]"
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    path = st.get_option("server.baseUrlPath").strip("/")
    return f"{scheme}://{host}:{st.get_option('browser.serverPort')}/{path}"


@asynccontextmanager
async def _launch(_: st.App) -> AsyncIterator[None]:
    demo.start()  # The owner's launch may, even where visitors may not.
    if not st.get_option("server.headless"):
        Thread(target=webbrowser.open, args=[local_url()], daemon=True).start()
    gc.freeze()  # So that no collection walks through PyTorch's modules again.
    yield


def serve(host: str, port: int | None, added_names: Sequence[str], allow_writes: bool) -> None:
    """Run the dashboard until it is interrupted.

    Args:
        host: The address to listen on.
        port: The port, or None for Streamlit's default.
        added_names: Other host names to answer to, such as a proxy's.
        allow_writes: Whether visitors may change the workspace even if it is shared.
    """
    # Added names mean a proxy or a tunnel, which brings visitors to loopback too.
    is_private = host in access.LOOPBACK and not added_names
    os.environ[access.WRITES] = "yes" if is_private or allow_writes else "no"
    names = access.own_names(host, added_names)
    settings: dict[str, Any] = {
        "server.address": host,
        "server.port": port,
        "server.allowedHosts": ["*"],  # The guard has checked it by then.
        "server.corsAllowedOrigins": sorted(names),
    }
    if host in _ALL_ADDRESSES:
        # The address to tell the room. Left to itself, Streamlit asks a web service for one.
        settings["browser.serverAddress"] = internals.network_address()
    script = _entry_script()
    sys.argv = [str(script)]  # The other settings are in .streamlit/config.toml beside it.
    guard = Middleware(access.Guard, names)
    try:
        with suppress(KeyboardInterrupt):
            st.App(script, lifespan=_launch, middleware=[guard]).run(config=settings)
    except OSError as error:
        raise SessrecError(
            f"Cannot listen on {host} ({error}). "
            "Give --host an address of this machine, or 0.0.0.0 for all of them."
        ) from error
