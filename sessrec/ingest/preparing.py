"""Filter sessions and split them into training and test: our way, and the papers'."""

from dataclasses import astuple, replace

import numpy as np
import pandas as pd

from sessrec.data.arrays import Flags
from sessrec.data.dataset import Dataset, hold_out_latest
from sessrec.data.times import DAY
from sessrec.errors import SessrecError
from sessrec.ingest.filters import SessionFilter
from sessrec.ingest.numbering import numbered
from sessrec.ingest.splitting import split_by_time
from sessrec.ingest.times import clocks

_FEWEST_REUSED_IDS = 10
_SHORTEST_ROBOT, _ROBOT_FACTOR = 100, 10


def prepare(sieve: SessionFilter, catalog: pd.DataFrame | None = None) -> Dataset:
    """Split by time, and count items' clicks in the training period only."""
    rules = sieve.rules
    if sieve.is_prepared:
        if any(astuple(rules)):
            raise SessrecError(
                "This log comes with its split, so it is taken as prepared. "
                "Leave out the filters and --test-days, or split it by time with --split ''."
            )
        _drop_strays(sieve)
        return sieve.dataset(catalog)
    sieve.drop_unwanted()
    _drop_strays(sieve)
    if sieve.timed and not (sieve.how.session or sieve.how.gap):
        _check_ids_are_visits(sieve)
    is_test = split_by_time(sieve.sessions.ended, sieve.timed, rules.test_days)
    if rules.max_session_length is None:
        _check_no_robots(sieve, is_test)
    sieve.is_test[sieve.sessions.numbers] = is_test
    if (least := rules.min_item_count or 1) > 1:
        sieve.drop_rare_items(
            sieve.train_clicks(), least, f"item with under {least} training clicks"
        )
    return sieve.dataset(catalog)


def _drop_strays(sieve: SessionFilter) -> None:
    """A given test set may lie as far ahead as it likes."""
    if sieve.timed:
        is_stray = ~sieve.is_test[sieve.sessions.numbers]
        is_stray[is_stray] = clocks.is_stray(sieve.sessions.ended[is_stray])
        sieve.drop_sessions(is_stray, clocks.REASON)


def _check_ids_are_visits(sieve: SessionFilter) -> None:
    """Some logs number their sessions anew each day, and some call a cookie a session."""
    if clocks.pause_for_long(sieve.sessions, _FEWEST_REUSED_IDS):
        name = sieve.reading["files"][0]["columns"]["session"]
        raise SessrecError(
            f"Many sessions of column {name!r} pause for over {clocks.LONG_PAUSE / 3600:g} hours, "
            "so its ids may be users', or be used again. Cut them at idle gaps with --gap 30m, "
            f"or keep them whole with --session {name}."
        )


def _check_no_robots(sieve: SessionFilter, is_test: Flags) -> None:
    """Every click is an example, so a few endless sessions can decide all metrics."""
    lengths, tested = sieve.sessions.lengths, sieve.sessions.lengths[is_test]
    usual = max(_SHORTEST_ROBOT, _ROBOT_FACTOR * int(np.quantile(lengths, 0.9, method="lower")))
    if (robots := tested[tested > usual]).sum() > tested.sum() / 3:
        name = sieve.ids[sieve.sessions.numbers[is_test][tested.argmax()]]
        raise SessrecError(
            f"{robots.sum() / tested.sum():.0%} of the test clicks are in sessions so long that "
            f"they may be robots', such as {name!r} with {tested.max():,}. Drop them with "
            f"--max-session-length {usual}, or keep them with --max-session-length {lengths.max()}."
        )


def prepare_as_papers(
    sieve: SessionFilter, catalog: pd.DataFrame | None, latest_share: float
) -> Dataset:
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
