"""Filter sessions and split them into training and test: our way, and the papers'."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sessrec.data.arrays import Flags, Floats
from sessrec.data.dataset import Dataset, hold_out_latest
from sessrec.data.numbering import numbered
from sessrec.data.options import Cleaning
from sessrec.data.sieve import Sieve
from sessrec.data.times import DAY
from sessrec.errors import SessrecError

_TEST_SHARE = 0.1
_LONGEST_DEFAULT_TEST = 7 * DAY


def prepare(sieve: Sieve, catalog: pd.DataFrame | None = None) -> Dataset:
    """Split by time, and count items' clicks in the training period only."""
    rules = sieve.rules
    if sieve.is_prepared:
        if rules != Cleaning():
            raise SessrecError(
                "This log has a split column, so it is taken as prepared. "
                "Leave out the filters and --test-days, or ignore that column with --split ''."
            )
        return sieve.dataset(catalog)
    sieve.drop_unwanted()
    sieve.is_test[sieve.sessions.numbers] = _split_by_time(
        sieve.sessions.ended, sieve.timed, rules.test_days
    )
    if (least := rules.min_item_count or 1) > 1:
        sieve.drop_rare_items(
            sieve.train_clicks(), least, f"item with under {least} training clicks"
        )
    return sieve.dataset(catalog)


def prepare_as_papers(sieve: Sieve, catalog: pd.DataFrame | None, latest_share: float) -> Dataset:
    """As NARM, STAMP and SR-GNN do. Their item filter counts the test period's clicks too."""
    days, least = sieve.rules.test_days or 7, sieve.rules.min_item_count or 5
    if not sieve.timed:
        raise SessrecError("This preset splits by time. Name the column of times with --time.")
    sieve.drop_unwanted()
    sieve.drop_rare_items(
        np.bincount(sieve.sessions.items), least, f"item with under {least} clicks"
    )
    cut = sieve.sessions.ended[-1] - days * DAY
    sieve.drop_sessions(sieve.sessions.ended == cut, "session that ends on the split")
    sieve.is_test[sieve.sessions.numbers] = sieve.sessions.ended > cut
    if sieve.sessions.ended[0] > cut:
        raise SessrecError(
            f"The log spans under {days:g} days, so this preset leaves nothing to train on. "
            "Give it the whole file, or lower --test-days."
        )
    sieve.drop_rare_items(sieve.train_clicks(), 1, "test item unseen in training")
    examples = (sieve.sessions.lengths - 1) * (sieve.sessions.ended < cut)
    later = examples.sum() - examples.cumsum()
    is_old = (later >= max(int(examples.sum() * latest_share), 1)) & (examples > 0)
    sieve.drop_sessions(
        is_old, f"before the latest 1/{1 / latest_share:.0f} of the training examples"
    )
    return sieve.dataset(catalog)


def validation_split(dataset: Dataset) -> Dataset:
    """The training sessions alone, with their latest tenth as the test set."""
    is_held_out = np.zeros(len(dataset.sessions), bool)
    is_held_out[hold_out_latest(dataset.train)[1].numbers] = True
    catalog = dataset.items.table.drop(columns="train_clicks")
    codes, item_ids = pd.factorize(catalog["item_id"], sort=True)
    sessions = replace(dataset.train, items=codes[dataset.train.items])
    split = numbered(sessions, dataset.session_ids, is_held_out, item_ids, catalog, dataset.timed)
    return replace(split, simulated=dataset.simulated)


def _split_by_time(ended: Floats, timed: bool, test_days: float | None) -> Flags:
    end = float(ended[-1])
    if test_days is not None:
        if not timed:
            raise SessrecError("--test-days needs times. Name their column with --time.")
        return ended > end - test_days * DAY
    # By count, and from nearly the last session, so that stray dates cannot move the cut.
    last_trained = max(0, len(ended) - 1 - max(1, int(len(ended) * _TEST_SHARE)))
    cut = float(ended[last_trained])
    if timed:
        nearly_last = ended[max(0, len(ended) - 2 - len(ended) // 200)]
        cut = max(cut, float(nearly_last) - _LONGEST_DEFAULT_TEST)
    if cut < end:
        return ended > cut
    if ended[0] < cut:
        return ended >= cut
    return np.arange(len(ended)) > last_trained
