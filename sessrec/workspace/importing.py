"""Import a click log into the workspace."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from sessrec.data.dataset import Dataset
from sessrec.data.preparing import prepare
from sessrec.data.reading import Source, read_catalog, read_clicks
from sessrec.errors import SessrecError
from sessrec.workspace.datasets import save_dataset
from sessrec.workspace.folders import DATASETS


def import_log(
    log: Source | Iterable[Source],
    *,
    name: str,
    catalog: Source | None = None,
    session: str | None = None,
    item: str | None = None,
    time: str | None = None,
    order: str | None = None,
    split: str | None = None,
    test_days: float | None = None,
    min_item_count: int = 1,
) -> Dataset:
    """Store files or frames of clicks as the dataset `name`.

    `session`, `item`, `time`, `order` and `split` name the columns that are not called
    `session_id`, `item_id`, `time`, `position` and `split`.
    """
    DATASETS.vacant(name)
    clicks = read_log(log, session=session, item=item, time=time, order=order, split=split)
    items = None if catalog is None else read_catalog(catalog)
    dataset = prepare(clicks, items, test_days, min_item_count)
    if not dataset.train.example_count:
        raise SessrecError(
            "No training session has two clicks. Check the session and split columns, "
            "or lower --test-days or --min-item-count."
        )
    save_dataset(dataset, name)
    return dataset


def read_log(log: Source | Iterable[Source], **columns: str | None) -> pd.DataFrame:
    return read_clicks(
        [log] if isinstance(log, str | Path | pd.DataFrame) else list(log),
        {role: column for role, column in columns.items() if column is not None},
    )
