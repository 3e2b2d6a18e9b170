"""`sessrec app`."""

import os

from sessrec.cli.options import AllowHost, AllowWrites, Device, DeviceName, Host, Port


def app(
    port: Port = None,
    host: Host = None,
    allow_host: AllowHost = None,
    allow_writes: AllowWrites = False,
    device: Device = DeviceName.auto,
) -> None:
    """Open the dashboard."""
    from sessrec.modeling.devices import choose_device
    from sessrec.ui.server.launch import serve

    choose_device(device)  # Refuse here, where the user typed it, and not in the browser.
    os.environ["SESSREC_DEVICE"] = device
    serve(host or "127.0.0.1", port, allow_host or [], allow_writes)
