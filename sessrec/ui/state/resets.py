"""The parts of the view that stop making sense when another part changes."""

from contextlib import suppress

import streamlit as st

from sessrec.errors import SessrecError
from sessrec.ui.state import url
from sessrec.workspace.run_info import read_run_info

TEST, TYPED = "Test session", "Type your own"
# The outcomes by which sessions can be found.
HIT, MISS = "Hit", "Miss"
DISAGREE, FLIPS = "The two runs disagree", "The what-if settings flip it"


def reset_step(**kwargs: object) -> None:
    """Forget what belongs to the current step, and set the URL parameters in `kwargs`."""
    url.write(**{"step": "", "edit": "", "without": "", "neighbor": "", "item": "", **kwargs})
    st.session_state["playing"] = False


def drop_session_found_by(*outcomes: str) -> None:
    """Drop the session if it was found by one of these `outcomes`, which have changed."""
    if url.peek("outcome") in outcomes:
        url.write(session="")
        if url.peek("source") != TYPED:
            reset_step()


def on_run_change(old: str, new: str) -> None:
    """Forget what means nothing to the run `new` after the run `old`.

    That is the chosen neighbors and, if the two have different data, the session and its items.
    """
    url.write(without="", neighbor="")
    drop_session_found_by(HIT, MISS, DISAGREE, FLIPS)
    is_same_data = False
    with suppress(SessrecError):
        is_same_data = read_run_info(old).data_hash == read_run_info(new).data_hash
    if old and not is_same_data:
        url.write(session="", step="", edit="", item="", cart="", clicks="", holding="")
