"""Compare: which run is best, on which examples, and where two of them disagree."""

import pandas as pd
import streamlit as st

from sessrec.evaluation.metrics import metric_label
from sessrec.evaluation.presenting import readable
from sessrec.evaluation.results import COVERAGE
from sessrec.ui import layout, terms
from sessrec.ui.charts import results as charts
from sessrec.ui.components import text, url_widgets, widgets
from sessrec.ui.explorer import session_picker
from sessrec.ui.results import selection, tables
from sessrec.ui.results.recorded import RecordedResults
from sessrec.ui.results.workspace import WorkspaceResults
from sessrec.ui.state import cache, evaluations

SLICES = {"Repeat or new": "repeat", "Popularity": "popularity", "Session length": "length"}
MOST_SLICED = 6
MOST_NAMED = 5
P_VALUES = {
    WorkspaceResults: (
        "Paired t-test with Holm's correction, as `sessrec compare` gives it for these runs."
    ),
    RecordedResults: "Paired t-test with Holm's correction, as `sessrec reproduce` gave it.",
}
Text = st.column_config.TextColumn


def report_unchosen(results: WorkspaceResults | RecordedResults, runs: list[str]) -> None:
    """Name what the `results` hold beyond these `runs`, whose best may not be the best of all."""
    if others := [run for run in results.offered if run not in runs]:
        names = ", ".join(others[:MOST_NAMED])
        if len(others) > MOST_NAMED:
            names += f" and {len(others) - MOST_NAMED} more"
        st.info(
            f"This page compares **{len(runs)} of the {len(results.offered)} runs** on this "
            f"dataset, without {text.escape_markdown(names)}. Add more in the sidebar."
        )


def leaderboard(
    results: WorkspaceResults | RecordedResults, rows: pd.DataFrame, metric: str
) -> None:
    """Chart and list the `rows` of the `results`, which are sorted by `metric`, best first."""
    st.subheader("Which run predicts best?", anchor=False)
    widgets.chart(charts.leaderboard(rows, metric), "leaderboard")
    best = rows["label"].iloc[0]
    leads = results.leads(best, rows["label"].tolist(), metric)
    table = tables.leaderboard(rows, leads, metric)
    columns = {
        "label": Text("Run"),
        metric: Text(metric_label(metric), help="In percent, with its 95% interval."),
        "difference": Text(
            "Lead of the best", help="The best run minus this one, paired by example."
        ),
        "p_adjusted": Text("Adjusted p", help=P_VALUES[type(results)]),
        "significant": Text("Significant", help=terms.SIGNIFICANT),
        "seconds": Text("Training, s"),
        COVERAGE: Text("Coverage, %", help=terms.COVERAGE),
        "recipe": Text("Recipe", help=terms.RECIPE),
    }
    shown = readable(table, [metric])
    widgets.table(shown, "leaderboard-table", columns, saved=table, most_shown=20)


def slices(results: WorkspaceResults | RecordedResults, runs: list[str], metric: str) -> None:
    """Chart the `metric` of the first `runs` of the `results` by a slice that the user picks."""
    st.subheader("Where does each one win?", anchor=False)
    by = SLICES[url_widgets.tabs("Slice", SLICES, "slice")]
    rows, (x_title, about) = results.sliced(runs[:MOST_SLICED], by), terms.SLICES[by]
    if len(runs) > MOST_SLICED:
        about += f" These are the best {MOST_SLICED} runs."
    st.caption(about)
    order = list(rows["group"].unique())
    figure = (
        charts.curves(rows, metric, x_title, order, True)
        if by == "length"
        else charts.dot_plot(rows, metric, x_title, order)
    )
    widgets.chart(figure, "slices")
    widgets.download("slices", rows.copy)


def disagreements(runs: list[str]) -> None:
    """List the examples that one of the `runs` hits and another misses."""
    st.subheader("Where do two runs disagree?", anchor=False)
    left, right = st.columns(2)
    winner = url_widgets.select_one("This run hits", runs, "winner", widget=left.selectbox)
    others = [run for run in runs if run != winner]
    loser = url_widgets.select_one("and this run misses", others, "loser", widget=right.selectbox)
    ranks = {run: evaluations.evaluate(run, {}).ranks for run in (winner, loser)}
    examples, names = (
        evaluations.evaluate(winner, {}).examples,
        cache.open_run(winner).dataset.items.names,
    )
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
        session_picker.open_explorer(
            winner, session=session, step=step, rival=loser, view="Two runs"
        )


with layout.page("Compare") as found:
    results, runs, metric = selection.pick_results(found.runs, "compared", None)
    if not runs:
        st.info("Choose runs in the sidebar.")
        st.stop()
    with st.container():  # Always there, so that the page below keeps its place.
        report_unchosen(results, runs)
    rows = results.overall(runs).sort_values(metric, ascending=False)
    leaderboard(results, rows, metric)
    slices(results, rows["label"].tolist(), metric)
    if isinstance(results, WorkspaceResults) and len(runs) > 1:
        disagreements(rows["label"].tolist())
    else:
        st.info(
            "With two runs of your own, this page also lists the sessions on which they disagree."
        )
