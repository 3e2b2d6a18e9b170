"""The parts of the view that stop making sense when another part changes."""

from contextlib import suppress

import streamlit as st

from sessrec.errors import SessrecError
from sessrec.ui import url
from sessrec.workspace.run_info import read_run_info

TEST, TYPED = "Test session", "Type your own"
# The outcomes by which sessions can be found.
HIT, MISS = "Hit", "Miss"
DISAGREE, FLIPS = "The two runs disagree", "The what-if settings flip it"


def start_over(**more: object) -> None:
    """Forget what belongs to one step of one session."""
    url.write(**{"step": "", "edit": "", "without": "", "neighbor": "", "item": "", **more})
    st.session_state["playing"] = False


def leave_session_found_by(*outcomes: str) -> None:
    """These outcomes have changed, so a session that was found by one may no longer have it."""
    if url.peek("outcome") in outcomes:
        url.write(session="")
        if url.peek("source") != TYPED:
            start_over()


def leave_run(old: str, new: str) -> None:
    """Its neighbors mean nothing to another run, nor its sessions and items to another dataset."""
    url.write(without="", neighbor="")
    leave_session_found_by(HIT, MISS, DISAGREE, FLIPS)
    is_same_data = False
    with suppress(SessrecError):
        is_same_data = read_run_info(old).data_hash == read_run_info(new).data_hash
    if old and not is_same_data:
        url.write(session="", step="", edit="", item="", cart="", clicks="", holding="")
