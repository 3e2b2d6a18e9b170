"""`sessrec app`."""

import os
from pathlib import Path

from sessrec.cli.options import AllowWrites, Device, DeviceName, Host, Port
from sessrec.ui import LOOPBACK


def _entry_script() -> Path:
    """In a wheel the pages sit inside the package; in a clone, beside it."""
    package = Path(__file__).parents[1]
    installed = package / "_app" / "app.py"
    return installed if installed.exists() else package.parent / "app.py"


def app(
    port: Port = None,
    host: Host = None,
    allow_writes: AllowWrites = False,
    device: Device = DeviceName.auto,
) -> None:
    """Open the dashboard."""
    from streamlit.web import cli as streamlit

    if device == DeviceName.cuda:
        from sessrec.models.devices import choose_device

        choose_device(device)  # Refuse here, where the user typed it, and not in the browser.
    os.environ["SESSREC_DEVICE"] = device
    if allow_writes:
        os.environ["SESSREC_ALLOW_WRITES"] = "1"
    # The rest of the server's settings are in .streamlit/config.toml beside the entry script.
    arguments = ["run", str(_entry_script())]
    if port:
        arguments += ["--server.port", str(port)]
    if host:
        arguments += ["--server.address", host]
        if host not in LOOPBACK:
            arguments += ["--server.allowedHosts", "*"]
    streamlit.main(arguments, prog_name="streamlit")
