"""Compare: which run is best, on which examples, and where two of them disagree."""

import pandas as pd
import streamlit as st

from sessrec.evaluation.metrics import metric_label
from sessrec.evaluation.presenting import readable
from sessrec.evaluation.results import COVERAGE
from sessrec.ui import finder, frame, linked, scored, sources, state, tables, terms, text, widgets
from sessrec.ui.charts import results as charts
from sessrec.ui.recorded import Recorded
from sessrec.ui.sources import Stored

SLICES = {"Repeat or new": "repeat", "Popularity": "popularity", "Session length": "length"}
MOST_SLICED = 6
MOST_NAMED = 5
P_VALUES = {
    Stored: "Paired t-test with Holm's correction, as `sessrec compare` gives it for these runs.",
    Recorded: "Paired t-test with Holm's correction, as `sessrec reproduce` gave it.",
}
Text = st.column_config.TextColumn


def report_unchosen(source: Stored | Recorded, runs: list[str]) -> None:
    """The best of some runs must not pass for the best of all."""
    if others := [run for run in source.offered if run not in runs]:
        more = len(others) - MOST_NAMED
        names = ", ".join(others[:MOST_NAMED]) + f" and {more} more" * (more > 0)
        st.info(
            f"This page compares **{len(runs)} of the {len(source.offered)} runs** on this "
            f"dataset, without {text.markdown(names)}. Add more in the sidebar."
        )


def leaderboard(source: Stored | Recorded, rows: pd.DataFrame, metric: str) -> None:
    st.subheader("Which run predicts best?", anchor=False)
    widgets.chart(charts.leaderboard(rows, metric), "leaderboard")
    best = rows["label"].iloc[0]
    leads = source.against(best, rows["label"].tolist(), metric)
    table = tables.leaderboard(rows, leads, metric)
    columns = {
        "label": Text("Run"),
        metric: Text(metric_label(metric), help="In percent, with its 95% interval."),
        "difference": Text(
            "Lead of the best", help="The best run minus this one, paired by example."
        ),
        "p_adjusted": Text("Adjusted p", help=P_VALUES[type(source)]),
        "significant": Text("Significant", help=terms.SIGNIFICANT),
        "seconds": Text("Training, s"),
        COVERAGE: Text("Coverage, %", help=terms.COVERAGE),
        "recipe": Text("Recipe", help=terms.RECIPE),
    }
    shown = readable(table, [metric])
    widgets.table(shown, "leaderboard-table", columns, saved=table, most_shown=20)


def slices(source: Stored | Recorded, runs: list[str], metric: str) -> None:
    st.subheader("Where does each one win?", anchor=False)
    by = SLICES[linked.tabs("Slice", SLICES, "slice")]
    rows, (across, about) = source.sliced(runs[:MOST_SLICED], by), terms.SLICES[by]
    st.caption(about + f" These are the best {MOST_SLICED} runs." * (len(runs) > MOST_SLICED))
    order = list(rows["group"].unique())
    figure = (
        charts.curves(rows, metric, across, order, True)
        if by == "length"
        else charts.dots(rows, metric, across, order)
    )
    widgets.chart(figure, "slices")
    widgets.download("slices", rows.copy)


def disagreements(runs: list[str]) -> None:
    st.subheader("Where do two runs disagree?", anchor=False)
    left, right = st.columns(2)
    winner = linked.choice("This run hits", runs, "winner", widget=left.selectbox)
    others = [run for run in runs if run != winner]
    loser = linked.choice("and this run misses", others, "loser", widget=right.selectbox)
    ranks = {run: scored.scores(run, {}).ranks for run in (winner, loser)}
    examples, names = scored.scores(winner, {}).examples, state.open_run(winner).dataset.items.names
    won, lost = tables.disagreements(examples, ranks, names)
    st.caption(
        f"That is so for **{len(won):,}** of {len(examples):,} examples, and the reverse for "
        f"**{len(lost):,}**. A hit is in the top 20, and a rank of Infinity means that the run "
        "cannot recommend the item there. Click a row to see both runs at that step."
    )
    columns = {"session": "Session", "length": "Clicks so far", "target": "Next item"}
    widgets.table(
        won,
        f"disagreements:{winner}:{loser}",
        columns,
        lambda row: st.session_state.update(row=row),
    )
    if (row := st.session_state.pop("row", None)) is not None:
        session, step = won.iloc[row][["session", "length"]]
        finder.explore(winner, session=session, step=step, rival=loser, view="Two runs")


with frame.page("Compare") as found:
    source, runs, metric = sources.pick(found.runs, "compared", None)
    if not runs:
        st.info("Choose runs in the sidebar.")
        st.stop()
    with st.container():  # Always there, so that the page below keeps its place.
        report_unchosen(source, runs)
    rows = source.overall(runs).sort_values(metric, ascending=False)
    leaderboard(source, rows, metric)
    slices(source, rows["label"].tolist(), metric)
    if isinstance(source, Stored) and len(runs) > 1:
        disagreements(rows["label"].tolist())
    else:
        st.info(
            "With two runs of your own, this page also lists the sessions on which they disagree."
        )
