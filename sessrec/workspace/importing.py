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
    """Read a click log, split it, and store it as a dataset.

    Args:
        log: A file, a folder or a frame of clicks, or several of them.
        name: What to call the dataset. No other dataset may have it.
        catalog: A file or frame with names and categories of items.
        preset: The name of a public dataset whose files and published preparation to follow.
        **options: Those of `sessrec import`, such as `item="sku"`, `gap="30m"` or
            `min_item_count=5`. docs/data.md lists them.

    Returns:
        The dataset. Its `summary()` tells what was read, dropped and held out.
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
