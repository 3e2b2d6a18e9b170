"""`sessrec evaluate` and `compare`."""

from enum import StrEnum
from math import inf
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sessrec.cli.options import (
    Assignments,
    Device,
    DeviceName,
    Format,
    FormatName,
    Json,
    Metrics,
    RunName,
    parse_settings,
)
from sessrec.cli.output import print_json, print_results, progress_bars, records, result_header

if TYPE_CHECKING:
    import pandas as pd

# JSON has no infinity, and JavaScript and jq would take null for less than any cutoff.
_MISS_IN_JSON = 1e308


class SliceName(StrEnum):
    """The values of --by."""

    length = "length"
    repeat = "repeat"
    popularity = "popularity"


By = Annotated[
    SliceName | None,
    typer.Option(help="Split by the prefix's length, or the target's being a repeat or popular."),
]


def evaluate(
    name: RunName,
    by: By = None,
    assignments: Assignments = None,
    metrics: Metrics = None,
    ranks: Annotated[
        bool, typer.Option("--ranks", help="Print each example's rank as CSV instead.")
    ] = False,
    format: Format = FormatName.table,
    device: Device = DeviceName.auto,
    as_json: Json = False,
) -> None:
    """Score a run on its test sessions."""
    import pandas as pd

    from sessrec import api
    from sessrec.evaluation.exporting import export
    from sessrec.evaluation.metrics import HEADLINE, METRICS, checked_metrics
    from sessrec.evaluation.presenting import readable
    from sessrec.evaluation.results import COVERAGE
    from sessrec.workspace.run_info import read_run_info

    info, changes = read_run_info(name), parse_settings(assignments)
    shown = checked_metrics(metrics or [])
    with progress_bars() as progress:
        evaluation = api.evaluation_of(name, changes, device, progress)
    overall = evaluation.summary()
    title = f"{name} ({info.describe(changes)}), test set"
    if as_json:
        (row,) = records(overall)
        print_json(
            {
                **result_header(name, info, changes),
                "examples": row["examples"],
                "metrics": {metric: row[metric] for metric in METRICS},
                "intervals": {key: [row[f"{key}_low"], row[f"{key}_high"]] for key in METRICS},
                COVERAGE: row[COVERAGE],
                **({f"by_{by}": records(evaluation.summary(by))} if by else {}),
                **({"ranks": _rank_records(evaluation.table())} if ranks else {}),
            }
        )
    elif ranks:
        table = evaluation.table()
        print(export(table.assign(rank=table["rank"].map("{:.0f}".format)), "csv"), end="")
    elif by:
        groups = evaluation.summary(by.value)
        table = pd.concat([overall.assign(**{by.value: "all"}), groups])
        print_results(
            title, table[groups.columns].reset_index(drop=True), shown or HEADLINE, format
        )
    elif format == FormatName.table:  # One row would be too wide for a terminal.
        column = readable(overall, shown or METRICS).iloc[0]
        print_results(
            title, pd.DataFrame({"metric": column.index, "result": column.array}), [], format
        )
    else:
        print_results(title, overall, shown or METRICS, format)


def _rank_records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    return [
        {**row, "rank": _MISS_IN_JSON if row["rank"] == inf else int(row["rank"])}
        for row in records(table)
    ]


def compare(
    names: Annotated[list[str], typer.Argument(metavar="RUN RUN...", help="Runs of one test set.")],
    by: By = None,
    metrics: Metrics = None,
    format: Format = FormatName.table,
    device: Device = DeviceName.auto,
    as_json: Json = False,
) -> None:
    """Compare runs, example by example."""
    import pandas as pd

    from sessrec import api
    from sessrec.evaluation.comparing import paired_differences
    from sessrec.evaluation.metrics import HEADLINE
    from sessrec.workspace.run_info import read_run_info

    infos, shown = {name: read_run_info(name) for name in names}, metrics or HEADLINE
    with progress_bars() as progress:
        evaluations = api.evaluations_by_run(names, device, progress)
    differences = paired_differences(evaluations, metrics=shown, by=by and by.value)
    about = [
        {
            "run": name,
            "model": info.model,
            "recipe": info.recipe,
            "index": "rolling" if info.config.rolling else "train",
            "seconds": info.seconds,
        }
        for name, info in infos.items()
    ]
    results = pd.concat(
        [evaluation.summary() for evaluation in evaluations.values()], ignore_index=True
    )
    runs = pd.DataFrame(about).join(results)
    if as_json:
        print_json({"runs": records(runs), "differences": records(differences)})
        return
    if format != FormatName.csv:  # Its rows hold both runs' values, and a file is one table.
        print_results("Test set", runs, shown, format)
        differences = differences.drop(columns=["value", "against_value", "p"])
    print_results("Differences, paired by example", differences, shown, format)
