"""In Chromium, each control shows the value that its page uses, however the page was reached."""

import json
import re
import shutil
import time
from functools import cache
from itertools import pairwise, permutations
from typing import NamedTuple
from urllib.parse import urlencode

import pandas as pd
import pytest
from filelock import FileLock
from playwright.sync_api import expect

import sessrec
from sessrec.evaluation.metrics import metric_label
from sessrec.experiments import jobs
from sessrec.experiments.demo import DEMO_RUNS
from sessrec.models.registry import MODELS
from sessrec.ui import layout
from sessrec.ui.explorer import session_lookup
from sessrec.workspace.folders import RUNS
from sessrec.workspace.listing import contents
from tests import logs
from tests.browsing import MARKS, browsing, choose, controls, in_url, plot, plotted, press, settled
from tests.servers import serve

pytestmark = MARKS

VOTE, ICM, TSCIA = DEMO_RUNS
RIVAL, PLOTTED = "sknn", [TSCIA, ICM]
LOGS = {"another": logs.frame(*logs.ring(30)), "demo": logs.frame(*logs.ring(200))}
LOGS["third"] = logs.frame(*logs.ring(40))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its runs are small, and have the demo's names so that no demo is built."""
    workspace = tmp_path_factory.mktemp("controls") / "workspace"
    items = pd.Series(range(40))
    catalog = pd.DataFrame(
        {"item_id": "i" + items.astype(str), "category": items.mod(2).map({0: "even", 1: "odd"})}
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SESSREC_HOME", str(workspace))
        for name, log in LOGS.items():
            sessrec.import_log(log, name=name, catalog=catalog)
        for name, model in DEMO_RUNS.items():
            sessrec.train("demo", name=name, model=model, settings={"dim": 8, "epochs": 1})
        sessrec.train("demo", name=RIVAL, model="sknn")
    with serve(["sessrec", "--port"], workspace) as (address, _), browsing(1500, 1200) as window:
        yield address, workspace, window


@pytest.fixture
def open_tab(server, home, monkeypatch):
    address, workspace, window = server
    monkeypatch.setenv("SESSREC_HOME", str(workspace))
    with window.new_page() as tab:

        def opened(path, script="", **query):
            tab.add_init_script(script or ";")
            tab.goto(f"{address}/{path}?{urlencode(query)}")
            expect(tab.get_by_role("link", name="Home")).to_be_visible()
            return tab

        yield opened


class View(NamedTuple):
    """The values that two pages share, and that the walk changes."""

    run: str = TSCIA
    metric: str = "mrr@20"
    data: str = "demo"


# No control is at its first option, which is what one shows that has lost its value.
SESSION, STEP, CART, K = "test1", 2, ["i3", "i4"], {TSCIA: 7, ICM: 9}
LINK = {
    **{"run": TSCIA, "rival": RIVAL, "session": SESSION, "step": STEP, "length": STEP},
    **{"holding": "i", "view": "Two runs", "days": 2, "equal_ages": "true"},
    **{f"k-{run}": k for run, k in K.items()},
    **{f"intent_items-{ICM}": 10, f"memory-{ICM}": "all"},
    **{"cart": ",".join(CART), "hide_seen": "true", "search": "i1", "category": "odd"},
    **{"runs-demo": ",".join(PLOTTED), "vary": "Neighbors (k)", "method": "retrained"},
    **{"compared-demo": f"{ICM},{RIVAL},{TSCIA}", "slice": "Session length"},
    **{"winner": TSCIA, "loser": ICM, "data": "demo", "model": "stan", "seed": 4},
    "stan-fast-k": "12",
}
load = cache(sessrec.load)


@cache
def percent(run, metric):
    return pytest.approx(100 * sessrec.evaluate(run)[metric].item())


def finder(view):
    dataset = load(view.run).dataset
    wanted = (load(view.run).described_examples["length"] == STEP).to_numpy()
    count, found = session_lookup.matching_sessions(dataset, wanted)
    return {
        "Run": view.run,
        "Session": "Test session",
        f"{count} sessions": found[SESSION][1],
        "Clicks so far": str(STEP),
        "With the item": "i",
        "Outcome": "Any",
        "Session id": "",
    }


def answer(run, days=0, **settings):
    viewed = session_lookup.stored_session(load(run).dataset, SESSION)
    at = viewed.time_at(STEP) + 86_400 * days
    return load(run).answer(viewed.items[:STEP], at, settings), viewed.items[STEP]


# Each checks that the page's results are those of the view, and gives what its controls must show.
def explorer(tab, view):
    more = {"intent_items": 10, "memory": "all"} if view.run == ICM else {}
    own = answer(view.run, 2, k=K[view.run], **more)[0].with_equal_ages()
    for side, shown in enumerate([own, answer(RIVAL, 2)[0]]):
        scores = tab.locator(f".st-key-side-{side} ol").first.locator("li small:last-child")
        assert scores.all_inner_texts() == [f"{s:#.4g}" for s in shown.recommendations.score[:10]]
    return {
        **finder(view),
        **({"Intent items (K)": "10", "Memory size": "all"} if more else {}),
        "Second run": RIVAL,
        "Neighbors (k)": str(K[view.run]),
        "Move the time by days": "2",
        "All neighbors the same age": True,
        "View": "Two runs",
    }


def live(tab, view):
    best = [item for item in sessrec.recommend(load(view.run), CART)["item"] if item not in CART]
    assert tab.locator(".large .card b").all_inner_texts() == best[:8]
    shelf = tab.locator(".st-key-catalog .card b").all_inner_texts()
    assert set(shelf) == {"i1", "i11", "i13", "i15", "i17", "i19"}
    return {
        "Run": view.run,
        "Hide items already clicked": True,
        "Search the shop": "i1",
        "Category": "odd",
    }


def ablations(tab, view):
    for run in PLOTTED:
        assert plotted(tab, "curves", "y", run) == [percent(run, view.metric)]
    assert tab.get_by_text("Each needs a training").count() == 1
    return {
        "Dataset": "demo",
        "Runs": PLOTTED,
        "Metric": metric_label(view.metric),
        "Vary": "Neighbors (k)",
        "Method": "retrained",
    }


def compare(tab, view):
    runs = [ICM, RIVAL, TSCIA]
    marks = "plot => plot._fullData.filter(t => t.mode == 'markers').map(t => [t.y[0], t.x[0]])"
    board = dict(plot(tab, "leaderboard").evaluate(marks))
    assert board == {run: percent(run, view.metric) for run in runs}
    assert tab.locator(".st-key-slices .xtitle").text_content().startswith("Clicks so far")
    assert tab.locator(f".st-key-disagreements-{TSCIA}-{ICM}").count() == 1
    return {
        "Dataset": "demo",
        "Runs": runs,
        "Metric": metric_label(view.metric),
        "Slice": "Session length",
        "This run hits": TSCIA,
        "and this run misses": ICM,
    }


def item_map(tab, view):
    found, target = answer(view.run)
    assert f"rank {found.rank_of(target)} ★" in tab.locator(".timeline .next").inner_text()
    return finder(view)


def data(tab, view):
    assert tab.get_by_role("heading", name=f"{len(LOGS[view.data]):,} clicks on").count() == 1
    return {"It comes from": "(my own log)", "Upload a whole folder": False, "Dataset": view.data}


def train(tab, view):
    name = tab.get_by_role("textbox", name="Name of the run").get_attribute("placeholder")
    assert name == f"{view.data}-stan-k=12-seed=4"
    config = MODELS["stan"].CONFIG
    return {
        **dict.fromkeys(config.model_fields.keys() - {"recipe"}, ""),
        **{"Dataset": view.data, "Model": "stan", "k": "12", "index": "train", "seed": "4"},
        "Name of the run": "",
    }


PAGES = {
    "Home": lambda tab, view: {},
    "Explorer": explorer,
    "Live demo": live,
    "Ablations": ablations,
    "Compare": compare,
    "Item map": item_map,
    "Data": data,
    "Train": train,
}


def check(tab, page, view):
    expect(tab).to_have_title(f"{page} · sessrec")
    shown = controls(tab)
    assert shown == PAGES[page](tab, view), page


def every_switch():
    """From Home, a walk that goes once from each page to each other one."""
    left = {page: [other for other in PAGES if other != page] for page in PAGES}
    path, walk = ["Home"], []
    while path:
        if left[path[-1]]:
            path.append(left[path[-1]].pop())
        else:
            walk.append(path.pop())
    return walk


def change(tab, page, view):
    """On some pages, change the value that another page shares."""
    if page == "Live demo":
        view = view._replace(run=ICM if view.run == TSCIA else TSCIA)
        choose(tab, "Run", view.run)
    elif page == "Compare":
        view = view._replace(metric="recall@10" if view.metric == "mrr@20" else "mrr@20")
        choose(tab, "Metric", metric_label(view.metric))
    elif page == "Data":
        view = view._replace(data="third" if view.data == "demo" else "demo")
        choose(tab, "Dataset", view.data)
    return view


def test_every_page_after_every_other(open_tab):
    walk = every_switch()
    assert sorted(pairwise(walk)) == sorted(permutations(layout.PAGES, 2))
    tab, view = open_tab("", **LINK), View()
    for before, page in pairwise(walk):
        press(tab, page, "link")
        check(tab, page, view)
        if before in ("Home", "Ablations", "Train"):
            view = change(tab, page, view)


@pytest.mark.parametrize("script", ["", "delete window.navigation"], ids=["new", "older browser"])
def test_back_and_forward_restore_each_view(open_tab, script):
    tab, visited = open_tab("explorer", script, **LINK), [("Explorer", View())]
    check(tab, *visited[0])
    assert tab.evaluate("'navigation' in window") == (not script)
    for page in ("Live demo", "Explorer", "Compare", "Ablations"):
        press(tab, page, "link")
        visited.append((page, view := visited[-1][1]))
        if (changed := change(tab, page, view)) != view:
            visited.append((page, changed))
    for move, views in ((tab.go_back, visited[-2::-1]), (tab.go_forward, visited[1:])):
        for page, view in views:
            move()
            check(tab, page, view)
            assert "visit" not in tab.url
    tab.reload()
    check(tab, *visited[-1])


def test_a_control_keeps_the_focus_and_takes_a_name(open_tab):
    tab = open_tab("explorer", run=TSCIA, session=SESSION, view="Score", **{f"k-{TSCIA}": 7})
    tab.get_by_role("slider").focus()
    for k in (8, 9):
        settled(tab)
        tab.keyboard.press("ArrowRight")
        expect(tab.locator(".st-key-verdict .note").first).to_contain_text(f"k={k}")
    question = "Where does this item's score come from?"
    tab.get_by_role("combobox", name=question).fill("I5")
    tab.get_by_role("option", name="Add: I5").click()
    assert controls(tab)[question].removesuffix(" ★ next").endswith("i5")
    expect(tab.get_by_role("alert")).to_have_count(0)


def test_a_run_that_appears_while_the_explorer_opens(open_tab, tmp_path):
    job = jobs.Job(id="1", title="Building", verb="demo", arguments={}, created=time.time())
    job.folder.mkdir(parents=True)
    for name in RUNS.names():
        shutil.move(RUNS.root / name, tmp_path / name)
    try:
        with FileLock(job.folder / "alive.lock"):
            job.write()
            tab, held = open_tab("explorer"), []
            expect(tab.get_by_text("once there is a trained run")).to_be_visible()
            # The browser has yet to load the code of its widgets when the second run arrives.
            tab.route("**/*.js", lambda request: held.append(request))
            shutil.move(tmp_path / TSCIA, RUNS.root / TSCIA)
            expect(tab).to_have_url(re.compile(f"run={TSCIA}"))
            shutil.move(tmp_path / VOTE, RUNS.root / VOTE)
            job.dismiss()
            expect(tab.get_by_text("Building")).to_be_hidden()
            assert held
            tab.unroute("**/*.js")
    finally:
        job.dismiss()
        for folder in tmp_path.iterdir():
            shutil.move(folder, RUNS.root / folder.name)
    assert controls(tab)["Run"] == in_url(tab, "run") == TSCIA
    expect(tab.get_by_text("tscia-narm on demo")).to_be_visible()


def test_home_lists_odd_and_edited_folders_as_text(open_tab):
    odd, edited = RUNS.root / "[m](m.html) $1$ (1)", RUNS.root / "edited"
    try:
        for folder in (odd, edited):
            shutil.copytree(RUNS.existing(RIVAL), folder)
        manifest = json.loads((edited / "run.json").read_text())
        (edited / "run.json").write_text(json.dumps({**manifest, "seed": 1}))
        problems, alerts = contents().problems, open_tab("").get_by_role("alert")
        assert len(problems) == 2 and odd.name in "".join(problems)
        expect(alerts).to_have_count(2)
        assert [shown.replace("\u2060", "") for shown in alerts.all_inner_texts()] == problems
    finally:
        for folder in (odd, edited):
            shutil.rmtree(folder)
