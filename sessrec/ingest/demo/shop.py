"""A simulated shop's click log, in which intent, neighbors and time all matter.

A shopper has a mission and a favorite product line, and moves through the kinds of product that
the mission needs. Missions have seasons, products launch, and each week the shop shows every
mission another deal. Only recent sessions like the shopper's own can tell which deal is on.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from sessrec.data.arrays import Floats, Ints
from sessrec.data.dataset import Dataset
from sessrec.data.times import DAY
from sessrec.ingest.demo.products import CATEGORIES, LINES, MISSIONS
from sessrec.ingest.filters import SessionFilter
from sessrec.ingest.options import Filters, Reading
from sessrec.ingest.preparing import prepare
from sessrec.ingest.reading import read_clicks

_KINDS = [kind for kinds in CATEGORIES.values() for kind in kinds]
_OPENING = pd.Timestamp("2025-01-01", tz="UTC").timestamp()
_WEEKS = 44
_DAYS = 7 * _WEEKS
_TEST_DAYS = 3
_SALE_TRAFFIC = 4  # The log ends in a sale, so that there are enough test sessions.
_FEWEST_PRODUCTS, _MOST_CLICKS = 4, 16  # In a session.
_LAUNCHED_LATER = 0.2  # Share of products that are not there on the first day.

# Added to a product's log-odds within its kind.
_LAUNCH_APPEAL, _FAVORITE_LINE_APPEAL = 1.5, 1.5
# Chances at each click.
_TAKE_DEAL, _STRAY, _REPEAT, _MOVE_ON, _LEAVE = 0.4, 0.05, 0.08, 0.8, 0.6


def demo_dataset(seed: int = 0, sessions: int = 40_000) -> Dataset:
    """The shop's log, with so many `sessions`. The same `seed` gives the same shop."""
    random = np.random.default_rng(seed)
    traffic = np.where(np.arange(_DAYS) < _DAYS - _TEST_DAYS, 1, _SALE_TRAFFIC)
    days = np.sort(random.choice(_DAYS, sessions, p=traffic / traffic.sum()))
    items = _browse(random, days)

    is_new = ~np.tril(items[:, :, None] == items[:, None], -1).any(2)
    products_wanted = _FEWEST_PRODUCTS - 1 + random.geometric(_LEAVE, sessions)
    owners, places = np.nonzero(is_new.cumsum(1) - is_new < products_wanted[:, None])
    starts = np.sort(days + random.random(sessions)) * DAY
    seconds = starts[:, None] + random.lognormal(3.5, 0.7, items.shape).cumsum(1)
    catalog = _catalog()
    clicks = pd.DataFrame(
        {
            "session": (owners + 1).astype(str),
            "item": catalog["item_id"].to_numpy()[items[owners, places]],
            "time": _OPENING + seconds[owners, places].round(),
        }
    )
    return replace(
        prepare(SessionFilter(read_clicks([clicks], Reading()), Filters(_TEST_DAYS)), catalog),
        simulated=True,
        reading={},
    )


def _browse(random: np.random.Generator, days: Ints) -> Ints:
    """[sessions, clicks] the rows of the catalog that each shopper would go on clicking."""
    count = len(days)
    appeal = _appeal_by_day(random)
    routes, route_lengths = _routes()
    missions = _choose(random, _season(days))
    leaning = _FAVORITE_LINE_APPEAL * np.eye(len(LINES))[random.integers(len(LINES), size=count)]
    deals = random.integers(len(_KINDS), size=(_WEEKS, len(MISSIONS))) * len(LINES)
    deal = deals[days // 7, missions]
    stop = random.binomial(route_lengths[missions] - 1, 0.2)

    items = np.zeros((count, _MOST_CLICKS), np.int64)
    chances = np.array([_TAKE_DEAL, _STRAY, _REPEAT, _MOVE_ON])
    for click in range(_MOST_CLICKS):
        take_deal, stray, repeat, move_on = random.random((4, count)) < chances[:, None]
        take_deal &= (click > 0) & (items[:, :click] != deal[:, None]).all(1)
        kinds = routes[missions, stop % route_lengths[missions]]
        kinds = np.where(stray, random.integers(len(_KINDS), size=count), kinds)
        chosen = kinds * len(LINES) + _choose(random, appeal[days, kinds] + leaning)
        seen = items[np.arange(count), random.integers(max(click, 1), size=count)]
        items[:, click] = np.select([take_deal, repeat & (click > 0)], [deal, seen], chosen)
        stop += (move_on & ~take_deal) * random.choice([1, 2], count, p=[0.8, 0.2])
    return items


def _catalog() -> pd.DataFrame:
    rows = [
        (f"{kind}-{line}".lower().replace(" ", "-"), f"{line} {kind}", category)
        for category, kinds in CATEGORIES.items()
        for kind in kinds
        for line in LINES
    ]
    return pd.DataFrame(rows, columns=["item_id", "name", "category"])


def _routes() -> tuple[Ints, Ints]:
    """[missions, stops] the kinds along each mission, and how many stops each has."""
    lengths = np.array([len(mission.kinds) for mission in MISSIONS.values()])
    routes = np.zeros((len(MISSIONS), lengths.max()), np.int64)
    for route, mission in zip(routes, MISSIONS.values(), strict=True):
        route[: len(mission.kinds)] = [_KINDS.index(kind) for kind in mission.kinds]
    return routes, lengths


def _season(days: Ints) -> Floats:
    """[sessions, missions] log-odds of each mission on each session's day."""
    peaks = np.array([mission.peak_month or np.nan for mission in MISSIONS.values()]) - 0.5
    odds: Floats = np.cos(2 * np.pi * (days[:, None] / 365 - peaks / 12))
    return np.nan_to_num(odds)


def _appeal_by_day(random: np.random.Generator) -> Floats:
    """[days, kinds, lines] log-odds of each product within its kind."""
    shape = (len(_KINDS), len(LINES))
    later = random.random(shape) < _LAUNCHED_LATER
    later[:, 0] = False  # The first line, which the deals come from, is always on sale.
    launched = np.where(later, random.uniform(0, _DAYS - 7, shape), -np.inf)
    age = np.arange(_DAYS)[:, None, None] - launched
    appeal = random.normal(size=shape) + _LAUNCH_APPEAL * np.exp(-np.abs(age) / 14)
    return np.where(age >= 0, appeal, -np.inf)


def _choose(random: np.random.Generator, log_odds: Floats) -> Ints:
    """One draw from each row's softmax."""
    chosen: Ints = (log_odds + random.gumbel(size=log_odds.shape)).argmax(1)
    return chosen
