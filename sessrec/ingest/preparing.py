"""Filter sessions and split them into training and test: our way, and the papers'."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sessrec.data.arrays import Flags
from sessrec.data.dataset import Dataset, hold_out_latest
from sessrec.data.times import DAY, format_time
from sessrec.errors import SessrecError
from sessrec.ingest.filters import SessionFilter
from sessrec.ingest.numbering import numbered
from sessrec.ingest.options import Filters
from sessrec.ingest.splitting import split_by_time
from sessrec.ingest.times import clocks

_FEWEST_REUSED_IDS = 10
_SHORTEST_ROBOT, _ROBOT_FACTOR = 100, 10


def prepare(log: SessionFilter, catalog: pd.DataFrame | None = None) -> Dataset:
    """Filter the `log`, split it by time, and name its items from the `catalog`.

    Items' clicks are counted in the training period only.
    """
    filters = log.filters
    if log.is_prepared:
        if filters != Filters() or log.how.collapse_repeats:
            raise SessrecError(
                "This log comes with its split, so it is taken as prepared. "
                "Leave out the filters and --test-days, or split it by time with --split ''."
            )
        _drop_wrong_clocks(log)
        return log.dataset(catalog)
    _drop_wrong_clocks(log)
    log.drop_unwanted()
    if log.timed and not (log.how.session or log.how.gap):
        _check_ids_are_visits(log)
    is_test = split_by_time(log.sessions.ended, log.timed, filters.test_days)
    if filters.test_days and not log.how.trust_clocks:
        _check_test_days(log, is_test)
    if filters.max_session_length is None:
        _check_no_robots(log, is_test)
    log.is_test[log.sessions.numbers] = is_test
    if (least := filters.min_item_count or 1) > 1:
        log.drop_rare_items(log.train_clicks(), least, f"item with under {least} training clicks")
    return log.dataset(catalog)


def _drop_wrong_clocks(log: SessionFilter) -> None:
    if not log.timed or log.how.trust_clocks:
        return
    if clocks.is_future(middle := float(np.median(log.sessions.ended))) and not log.how.time_format:
        raise SessrecError(
            f"The log's times are in {format_time(middle)[:4]}. If that is right, add "
            "--trust-clocks. If not, name their column with --time, or their form "
            "with --time-format."
        )
    log.drop_clicks(clocks.is_early(log.sessions), clocks.REASON)
    # A given test set may lie as far ahead as it likes.
    if (is_dropped := ~log.is_test[log.sessions.numbers]).any():
        is_dropped[is_dropped] = clocks.is_late(log.sessions.ended[is_dropped])
        log.drop_sessions(is_dropped, clocks.REASON)


def _check_test_days(log: SessionFilter, is_test: Flags) -> None:
    """A few sessions that are only days late may be real, but must not be all that is tested."""
    if (clocks.is_late(log.sessions.ended, shortest_pause=DAY) >= is_test).all():
        raise SessrecError(
            f"The test days hold only {is_test.sum():,} sessions, which end days after all others. "
            "If their clock is wrong, delete them or raise --test-days. If not, add --trust-clocks."
        )


def _check_ids_are_visits(log: SessionFilter) -> None:
    """Some logs number their sessions anew each day, and some call a cookie a session."""
    if clocks.pause_for_long(log.sessions, _FEWEST_REUSED_IDS):
        name = log.reading["files"][0]["columns"]["session"]
        raise SessrecError(
            f"Many sessions of column {name!r} pause for over {clocks.LONG_PAUSE / 3600:g} hours, "
            "so its ids may be users', or be used again. Cut them at idle gaps with --gap 30m, "
            f"or keep them whole with --session {name}."
        )


def _check_no_robots(log: SessionFilter, is_test: Flags) -> None:
    """Every click is an example, so a few endless sessions can decide all metrics."""
    lengths, tested = log.sessions.lengths, log.sessions.lengths[is_test]
    usual = max(_SHORTEST_ROBOT, _ROBOT_FACTOR * int(np.quantile(lengths, 0.9, method="lower")))
    if (robots := tested[tested > usual]).sum() > tested.sum() / 3:
        name = log.ids[log.sessions.numbers[is_test][tested.argmax()]]
        raise SessrecError(
            f"{robots.sum() / tested.sum():.0%} of the test clicks are in sessions so long that "
            f"they may be robots', such as {name!r} with {tested.max():,}. Drop them with "
            f"--max-session-length {usual}, or keep them with --max-session-length {lengths.max()}."
        )


def prepare_as_papers(
    log: SessionFilter, catalog: pd.DataFrame | None, latest_share: float
) -> Dataset:
    """Filter and split the `log` as NARM, STAMP and SR-GNN do, with names from the `catalog`.

    Their item filter counts the test period's clicks too. Of the training examples, only the
    `latest_share` is kept.
    """
    days, least = log.filters.test_days or 7, log.filters.min_item_count or 5
    if not log.timed:
        raise SessrecError("This preset splits by time. Name the column of times with --time.")
    log.drop_unwanted()
    log.drop_rare_items(np.bincount(log.sessions.items), least, f"item with under {least} clicks")
    cut = log.sessions.ended[-1] - days * DAY
    log.drop_sessions(log.sessions.ended == cut, "session that ends on the split")
    log.is_test[log.sessions.numbers] = log.sessions.ended > cut
    if log.sessions.ended[0] > cut:
        raise SessrecError(
            f"The log spans under {days:g} days, so this preset leaves nothing to train on. "
            "Give it the whole file, or lower --test-days."
        )
    log.drop_rare_items(log.train_clicks(), 1, "test item unseen in training")
    examples = (log.sessions.lengths - 1) * (log.sessions.ended < cut)
    later = examples.sum() - examples.cumsum()
    is_old = (later >= max(int(examples.sum() * latest_share), 1)) & (examples > 0)
    log.drop_sessions(
        is_old, f"before the latest 1/{1 / latest_share:.0f} of the training examples"
    )
    return log.dataset(catalog)


def validation_split(dataset: Dataset) -> Dataset:
    """The `dataset`'s training sessions alone, with their latest tenth as the test set."""
    is_held_out = np.zeros(len(dataset.sessions), bool)
    is_held_out[hold_out_latest(dataset.train)[1].numbers] = True
    catalog = dataset.items.table.drop(columns="train_clicks")
    codes, item_ids = pd.factorize(catalog["item_id"], sort=True)
    sessions = replace(dataset.train, items=codes[dataset.train.items])
    split = numbered(sessions, dataset.session_ids, is_held_out, item_ids, catalog, dataset.timed)
    return replace(split, simulated=dataset.simulated)
