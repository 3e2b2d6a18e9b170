"""What can be done from a curve: compute its missing points, or open a mark's sessions."""

from typing import Any

import streamlit as st

from sessrec.experiments import jobs
from sessrec.ui.explorer import session_picker, what_if_form
from sessrec.ui.results import selection
from sessrec.ui.results.workspace import WorkspaceResults
from sessrec.ui.server import access
from sessrec.ui.state import cache, resets
from sessrec.ui.training import jobs as job_panels
from sessrec.workspace.run_info import read_run_info

RUNS_KEY = "runs"  # How the page's choice of runs begins in the URL.


def watch_sweeps() -> None:
    """Every sweep under way, whatever the page plots, so that each can always be canceled."""
    with st.container():  # Always there, so that the page below keeps its place.
        for job in jobs.jobs("curves"):
            if job.is_active:
                job_panels.show_progress(job)


def offer_sweep(results: WorkspaceResults, runs: list[str], setting: str, method: str) -> None:
    """Offer to compute the points that the curves of these `runs` of the `results` lack.

    The curves are over `setting`, varied by `method`.
    """
    points = results.points(runs, setting, method)
    missing = sum(not point.is_evaluated for own in points.values() for point in own)
    arguments = {
        "runs": list(points),
        "setting": setting,
        "method": method,
        "device": cache.device().type,
    }
    job = next((job for job in jobs.jobs("curves") if job.arguments == arguments), None)
    if missing and not (job and job.is_active):
        if job and job.state == "failed":
            job_panels.show_outcome(job)
        cost = "Each needs a training." if method == "retrained" else "Each takes seconds."
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(f"**{missing} points** have not been computed yet. {cost}", width="stretch")
            if not access.can_write():
                st.caption(access.READ_ONLY)
            elif st.button("Start the sweep", type="primary"):
                selection.pin_runs(
                    results, RUNS_KEY, runs
                )  # The runs that it trains are not new lines.
                job_panels.start(f"Sweeping {setting}", "curves", **arguments)
                st.rerun()


def open_sessions(
    results: WorkspaceResults, setting: str, method: str, run: str, group: str
) -> None:
    """Open the explorer on the sessions behind a clicked mark.

    Those are the sessions of that length, or those whose outcome that value flips, or at the run's
    own value its misses.

    Args:
        results: What the curves are drawn from.
        setting: What they vary: "length", or a setting's name.
        method: "rescored" or "retrained".
        run: The mark's line.
        group: Its value, as the axis spells it.
    """
    chosen: dict[str, Any] = {"length": group}
    if setting != "length":
        points = results.points([run], setting, method)[run]
        point = next(point for point in points if str(point.value).lower() == group)
        chosen = {"outcome": resets.MISS}
        if point.run != run:
            chosen = {"rival": point.run, "outcome": resets.DISAGREE, "view": "Two runs"}
        elif point.changes and point.value != getattr(read_run_info(run).config, setting):
            chosen = {
                what_if_form.setting_key(run, setting): point.value,
                "outcome": resets.FLIPS,
                "view": "What if",
            }
    session_picker.open_explorer(run, **chosen)
