"""Who may reach the server, and whether they may change the workspace."""

import os
import socket
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from sessrec.errors import SessrecError
from sessrec.ui import internals

LOOPBACK = ("127.0.0.1", "localhost", "::1")
WRITES = "SESSREC_WRITES"
"""The variable through which the `sessrec` command says "yes" or "no"."""
READ_ONLY = "This server is read-only. Its owner can start it with `--allow-writes`."
_FOREIGN = "This server does not go by that name. Its owner can add one with --allow-host."


def can_write() -> bool:
    """Whether visitors may change the workspace. By default, only on a loopback server."""
    if WRITES in os.environ:
        return os.environ[WRITES] == "yes"
    return st.get_option("server.address") in LOOPBACK


def require_write() -> None:
    """Raise an error on a read-only server."""
    if not can_write():
        raise SessrecError(READ_ONLY)


def host_of(address: str) -> str:
    """The host in an `address`, a URL or a Host header, normalized. Empty if there is none.

    >>> [host_of(text) for text in ("Lab.example.:80", "https://[::1]/a", "::ffff:10.0.0.7", "[")]
    ['lab.example', '::1', '10.0.0.7', '']
    """
    if address.count(":") > 1 and not {"/", "["} & set(address):
        return address.lower().removeprefix("::ffff:")  # That is IPv4, seen by an IPv6 socket.
    try:
        return (urlsplit(address if "://" in address else f"//{address}").hostname or "").strip(".")
    except ValueError:
        return ""


def own_names(host: str, added: Iterable[str]) -> set[str]:
    """What a server that listens on `host` may be called, with the names its owner `added`."""
    names = [*LOOPBACK, host, *added]
    if host not in LOOPBACK:
        machine = socket.gethostname()
        names += [machine, f"{machine.partition('.')[0]}.local", socket.getfqdn()]
    return set(map(host_of, names)) - {""}


@dataclass
class Guard:
    """Refuses requests to or from a foreign name, and uploads to a read-only server.

    Streamlit checks the Host of its WebSocket only, and takes any open page's uploads into memory.
    Starlette's check needs a fixed list, which a laptop's address leaves with each new network.
    """

    app: ASGIApp
    names: Collection[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        if refusal is None:
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse(refusal, 403)(scope, receive, send)

    def _refusal(self, scope: Scope) -> str | None:
        headers, own = Headers(scope=scope), {*self.names, host_of(scope["server"][0])}
        if not own.issuperset(map(host_of, [headers.get("host", ""), *headers.getlist("origin")])):
            return _FOREIGN
        return (
            READ_ONLY
            if scope.get("method") == internals.UPLOAD_METHOD and not can_write()
            else None
        )
