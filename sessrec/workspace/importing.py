"""Import a click log into the workspace."""

from typing import Any

from sessrec.data.dataset import Dataset
from sessrec.errors import SessrecError
from sessrec.ingest.formats.tables import Source
from sessrec.ingest.loading import Log, load_log
from sessrec.workspace.datasets import save_dataset
from sessrec.workspace.folders import DATASETS


def import_log(
    log: Log, *, name: str, catalog: Source | None = None, preset: str | None = None, **options: Any
) -> Dataset:
    """Store files or frames of clicks as the dataset `name`. Its `summary()` gives the account.

    The `options` are the command's, such as `item="sku"`, `gap="30m"` or `min_item_count=5`.
    """
    DATASETS.vacant(name)
    dataset = load_log(log, catalog, preset, **options)
    if not (dataset.sessions.lengths[~dataset.is_test] > 1).any():
        raise SessrecError(
            "No training session has two clicks. Check the session and split columns, "
            "or lower --test-days or --min-item-count."
        )
    save_dataset(dataset, name)
    return dataset
