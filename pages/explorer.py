"""Session explorer: step through a session and see each prediction's evidence."""

import streamlit as st

from sessrec.ui import frame, panels, pickers, text

with frame.page("Session explorer") as found:
    frame.require_runs(found)
    with st.sidebar:
        run = pickers.pick_run(found.runs)
        if run.dataset.simulated:
            st.caption(frame.SIMULATED)
        changes = pickers.pick_settings(run)
        walk = pickers.pick_walk(run.dataset)
    if walk is None:
        st.info("Choose **Type your own** in the sidebar, and add a click to start a session.")
        st.stop()

    names = run.dataset.items.names
    step = pickers.pick_step(walk, [names[item] for item in walk.items])
    seen, true_next = walk.items[:step], walk.next_after(step)
    answer = run.answer(seen, walk.time_at(step), changes)

    with st.container():
        if answer.notice:
            st.warning(text.markdown(answer.notice))
    panels.outcome(answer, true_next, names)
    panels.item_lists(answer, seen, true_next)
    panels.neighbors(answer, seen, names)
    panels.score_parts(answer, true_next, names)
