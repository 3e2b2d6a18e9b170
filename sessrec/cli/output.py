"""Results go to stdout, as JSON or as tables; progress goes to stderr."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from sessrec.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

    from sessrec.workspace.run_info import RunInfo

_MOST_BARS = 16


def print_json(document: dict[str, Any]) -> None:
    """Print the `document` as strict JSON."""
    print(json.dumps(document, indent=2, allow_nan=False))


def result_header(run: str, info: "RunInfo", changes: dict[str, str]) -> dict[str, Any]:
    """What every JSON result says of its source: the `run`, its `info` and the `changes`."""
    return {
        "run": run,
        "model": info.model,
        "recipe": info.recipe,
        "dataset": info.dataset,
        "settings": info.config.for_scoring(changes).model_dump(),
    }


def records(frame: "pd.DataFrame") -> list[dict[Any, Any]]:
    """A frame's rows for JSON, with null where a value is missing."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def print_table(title: str, frame: "pd.DataFrame", decimals: int = 3) -> None:
    """Print the `frame` under a `title`, with so many `decimals`.

    Cells are `Text`, so that brackets in an item's name are not read as markup.
    """
    columns = [
        Column(str(name), justify="right" if dtype.kind in "if" else "left", overflow="fold")
        for name, dtype in frame.dtypes.items()
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1))
    for row in frame.itertuples(index=False):
        table.add_row(*(Text(f"{v:.{decimals}f}" if isinstance(v, float) else str(v)) for v in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(Text(title, style="bold"), table)


def print_results(title: str, frame: "pd.DataFrame", metrics: Sequence[str], format: str) -> None:
    """Print a `frame` of results under a `title`, in a `format` of `FormatName`.

    CSV has every column, as fractions. The others show these `metrics`, in percent.
    """
    from sessrec.evaluation.exporting import export
    from sessrec.evaluation.presenting import readable

    if format == "table":
        print_table(f"{title}, in % with 95% intervals", readable(frame, metrics))
        return
    print(title, file=sys.stderr)
    if format == "csv":
        print(export(frame, format), end="")
    else:
        print(export(readable(frame, metrics), format))


@contextmanager
def progress_bars(resumable: bool = False) -> Iterator[Progress]:
    """One bar for each step, with its time left. Off a terminal, one line as each step begins.

    If the work is `resumable`, Ctrl-C says how to go on.
    """
    console = Console(stderr=True)
    display = bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        disable=not console.is_terminal,
        redirect_stdout=False,
    )
    tasks: dict[str, bars.TaskID] = {}

    def report(step: str, done: int, total: int) -> None:
        if step not in tasks:
            tasks[step] = display.add_task(step, total=total)
            if not console.is_terminal:
                console.print(Text(step))
        # A sweep has thousands of steps: the finished ones make way.
        is_shown = done < total or len(tasks) < _MOST_BARS
        display.update(tasks[step], completed=done, total=total, visible=is_shown)

    try:
        with display:
            yield report
    except KeyboardInterrupt:
        console.print("Stopped. Run the same command to go on." if resumable else "Stopped.")
        raise
