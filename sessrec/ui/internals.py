"""All that the dashboard relies on beyond Streamlit's public interfaces.

pyproject.toml caps its version for this file's sake. Before raising the cap, run `tests/ui/`.
"""

import socket
from pathlib import Path
from typing import TYPE_CHECKING, Any

# The type of a column or a container, which `streamlit.typing` lacks.
if TYPE_CHECKING:
    from streamlit.delta_generator import DeltaGenerator as DeltaGenerator
else:
    DeltaGenerator = Any

PAGE_STYLE = """<style>
.stMainBlockContainer { padding: 4rem 2.2rem 3rem }
.stMain h3 { font-size: 1.3rem; padding: 0.3rem 0 }
.stMain [data-stale] { opacity: 1 !important; transition: none !important }
.stMain .stElementContainer:has(> .stHtml > script) { display: none }
</style>"""
"""Uses Streamlit's class names. If they change, margins widen and pages fade during a rerun."""

HISTORY_SCRIPT = f"<script>{Path(__file__).with_name('history.js').read_text('utf-8')}</script>"
"""Relies on Streamlit calling `history.pushState`, and rerunning the page at a `popstate`."""

HIDDEN_OPTIONS = ("runner.postScriptGC",)
"""Those in .streamlit/config.toml that `streamlit config show` leaves out."""

UPLOAD_METHOD = "PUT"
"""The HTTP method by which `st.file_uploader` sends a file, and nothing else is sent."""


def table_height(rows: int) -> int:
    """The pixels that `st.dataframe` needs for its header and this many `rows`."""
    return 38 + 35 * rows


def network_address() -> str:
    """This machine's address on its network, as Streamlit finds it, or else its name."""
    try:
        from streamlit.net_util import get_internal_ip
    except ImportError:
        return socket.gethostname()
    return get_internal_ip() or socket.gethostname()
