"""The dashboard in Chromium, from a wheel in an empty folder through the demo's first build."""

import csv
import json
import re
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlencode, urlparse

import pandas as pd
import pytest
from playwright.sync_api import expect

import sessrec
from sessrec.evaluation.presenting import with_interval
from sessrec.experiments import jobs
from sessrec.ui.explorer import session_lookup
from sessrec.workspace.folders import RUNS
from tests import logs
from tests.browsing import (
    MARKS,
    browsing,
    choose,
    expect_lists,
    in_url,
    plot,
    plotted,
    press,
    settled,
)
from tests.servers import ENTRY, accepts, install_wheel, serve

pytestmark = MARKS

VOTE, ICM, TSCIA = "demo-intent-vote", "demo-icm-sr", "demo-tscia"
SESSION = "38561"
ODD = "=<i>%{x}</i>[z](z.html) <a href=z.html>a</a> ![y](y.png) *w* :red[r] $v$ -> \"'><img src=x>"
THING = "=<i>*Thing*"
RENDERED = "img, i, em, .katex, a[*|href*='z.html'], tspan[style*=italic], .stMarkdownColoredText"


@pytest.fixture(scope="module")
def window():
    with browsing(1500, 2200) as opened:
        yield opened


@pytest.fixture
def page(window):
    """A tab. It and those beside it must meet no fault, and ask for nothing but the server."""
    asked = []

    def note(request):
        asked.append(urlparse(request.url).hostname)

    window.on("request", note)
    yield window.new_page()
    window.remove_listener("request", note)
    faults = [
        tab.get_by_test_id("stException").or_(tab.get_by_text("Something unexpected")).count()
        for tab in window.pages
    ]
    for tab in window.pages:
        tab.close()
    assert not any(faults) and set(asked) <= {"127.0.0.1", "127.0.0.2", None}


@pytest.fixture(scope="module")
def demo(window, tmp_path_factory):
    """The first launch: the address of its server, and its workspace."""
    site = install_wheel(tmp_path_factory.mktemp("wheel"))
    with (site / "sessrec" / "_app" / "app.py").open("a") as entry:
        entry.write('st.caption("This is the wheel.")\n')
    workspace = tmp_path_factory.mktemp("first-launch") / "workspace"
    with serve(["sessrec", "--port"], workspace, PYTHONPATH=str(site)) as (address, _):
        tab = window.new_page()
        tab.goto(f"{address}/ablations")
        expect(tab.get_by_text("Recorded with")).to_be_visible()
        expect(tab.get_by_text("Training intent-vote")).to_be_visible()
        tab.goto(address)
        expect(tab.get_by_text("This is the wheel.")).to_be_visible()
        expect(tab.get_by_text("Building the demo")).to_be_visible()
        expect(tab.get_by_text("Building the demo")).to_be_hidden(timeout=300_000)
        expect(tab.get_by_text("This shop is simulated")).to_be_visible()
        expect(tab.get_by_text(re.compile("Models run on the (CPU|GPU)"))).to_be_visible()
        tab.close()
        yield address, workspace


@pytest.fixture
def address(demo, home, monkeypatch):
    monkeypatch.setenv("SESSREC_HOME", str(demo[1]))
    return demo[0]


def reopened(page):
    """Its link in a new tab, which shares no state with it."""
    settled(page)
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def point_at(page, element, x=None, y=None):
    """Plotly and the tables listen to the mouse, and not to their elements."""
    settled(page)
    box = element.bounding_box()
    x, y = box["x"] + (x or box["width"] / 2), box["y"] + (y or box["height"] / 2)
    page.mouse.move(x, y, steps=3)
    return x, y


def click_at(page, element, x=None, y=None):
    place = point_at(page, element, x, y)
    settled(page)
    page.mouse.click(*place)


def click_row(page, table, row):
    expect(table.locator("canvas").first).to_be_visible()
    click_at(page, table, 30, 35 * (row + 1.5))


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path()


def answer_at(run, step, session=SESSION, **changes):
    run = sessrec.load(run)
    viewed = session_lookup.stored_session(run.dataset, session)
    return run.answer(viewed.items[:step], viewed.time_at(step), changes), viewed.items[step]


def expect_step(page, run, step, session=SESSION, **changes):
    answer, true_next = answer_at(run, step, session, **changes)
    expect(page.locator(".verdict b").nth(1)).to_have_text(str(answer.rank_of(true_next)))
    expect_lists(page, answer)
    return answer


def test_step_through_a_session_with_each_model(address, page):
    page.goto(address)
    press(page, "Explorer", "link")
    expect_step(page, VOTE, 1)
    press(page, "Next →")
    press(page, "Next →")
    expect_step(page, VOTE, 3)
    for run in (ICM, TSCIA):
        choose(page, "Run", run)
        answer = expect_step(page, run, 3)
    saved = pd.read_csv(downloaded(page, page.get_by_role("button", name="Neighbors").last))
    assert saved["time_weight"].tolist() == pytest.approx(answer.neighbors["time_weight"].tolist())
    assert downloaded(page, page.locator(".save")).read_text().count("<circle") == len(saved)

    press(page, "Home", "link")
    expect(page.get_by_text("What is loaded")).to_be_visible()
    press(page, "Explorer", "link")
    expect_step(page, TSCIA, 3)
    assert [in_url(page, key) for key in ("run", "session", "step")] == [TSCIA, SESSION, "3"]
    page.go_back()
    expect(page.get_by_text("What is loaded")).to_be_visible()
    settled(page)
    page.go_forward()
    expect_step(page, TSCIA, 3)
    press(page, "← Back")
    expect_step(page, TSCIA, 2)
    assert in_url(page, "step") == "2"
    page.go_back()
    expect_step(page, TSCIA, 3)
    press(page, "Play")
    expect_step(page, TSCIA, 5)
    expect(page.get_by_role("button", name="Play")).to_be_visible()

    press(page, "Whole session", "radio")
    ranks = sessrec.ranks(TSCIA).set_index("session")["rank"][SESSION]
    assert plotted(page, "ranks", "y") == ranks.tolist()
    click_at(page, plot(page, "ranks").locator(".point").nth(1))
    expect(page.get_by_text("After click 2 of")).to_be_visible()


def test_numbers_equal_the_commands(address, page):
    items = ["tent-basic", "headlamp-basic"]
    command = [sys.executable, "-m", "sessrec", "recommend", TSCIA, *items, "--explain", "--json"]
    printed = json.loads(subprocess.check_output([*command, "--set", "k=9"]))
    page.goto(f"{address}/explorer?run={TSCIA}&k-{TSCIA}=9")
    page.get_by_text("Type your own", exact=True).first.click()
    clicks = page.get_by_role("textbox", name="Clicks, oldest first")
    clicks.fill("basic tent, nothing")
    clicks.press("Enter")
    expect(page.get_by_text("no training session has them: 'nothing'")).to_be_visible()
    page.get_by_label("Add a click").fill("basic headl")
    page.locator(".card", has_text="Basic headlamp").click()
    scores = [f"{row['score']:#.4g}" for row in printed["recommendations"]]
    expect(page.locator(".st-key-lists li small:last-child")).to_have_text(scores)
    assert set(page.locator("circle title").all_text_contents()) == {
        f"No. {at}: weight {100 * row['weight']:.2f}%, similarity {row['similarity']:.3f}"
        for at, row in enumerate(printed["neighbors"], 1)
    }
    press(page, "Score", "radio")
    best = printed["recommendations"][0]
    shown = dict(zip(*(plotted(page, "waterfall", axis) for axis in "yx"), strict=True))
    assert shown["bias"] == pytest.approx(
        next(p["value"] for p in best["parts"] if p["label"] == "bias"), abs=1e-5
    )
    assert shown["score"] == pytest.approx(best["score"], abs=1e-3)
    plot(page, "waterfall").hover()
    image = downloaded(page, page.locator("[data-title^='Download plot']"))
    assert image.read_bytes().startswith(b"\x89PNG")


def test_open_a_neighbor_and_ask_what_if(address, page):
    page.goto(f"{address}/explorer?run={TSCIA}&session={SESSION}&step=3")
    answer = expect_step(page, TSCIA, 3)
    sessions = answer.neighbors["session"]
    top = page.locator("circle[data-action]").last
    number = int(top.get_attribute("data-value"))
    top.click()
    expect(page.get_by_text(f"Neighbor {number}: session {sessions[number - 1]}")).to_be_visible()
    click_row(page, page.get_by_test_id("stDataFrame"), 2)
    expect(page.get_by_text(f"Neighbor 3: session {sessions[2]}")).to_be_visible()
    press(page, "What if it were not there?")
    expect_lists(page, answer, "side-0", 10)
    expect_lists(page, answer.without([2]), "side-1", 10)

    press(page, "Back to the original")
    expect_lists(page, answer, "side-1", 10)
    run = sessrec.load(TSCIA)
    viewed = session_lookup.stored_session(run.dataset, SESSION)
    press(page, "Move click 3 earlier")
    swapped = [viewed.items[at] for at in (0, 2, 1)]
    expect_lists(page, run.answer(swapped, viewed.time_at(3), {}), "side-1", 10)
    page.locator("[class*=st-key-equal_ages] input").evaluate(
        "(toggle, button) => { button.click(); setTimeout(() => toggle.click(), 10); }",
        page.get_by_role("button", name="Remove click 1").element_handle(),
    )
    edited = run.answer(swapped[1:], viewed.time_at(3), {}).with_equal_ages()
    expect_lists(page, edited, "side-1", 10)
    settled(page)
    page.reload()
    expect_lists(page, edited, "side-1", 10)


def test_shop_in_the_live_demo(address, page):
    def expect_shop(clicks, run=VOTE, hidden=()):
        best = sessrec.recommend(run, clicks)
        names = best.loc[~best["item"].isin(hidden), "name"][:8].tolist()
        expect(page.locator(".large .card b")).to_have_text(names)
        return best["item"]

    page.goto(f"{address}/live")
    expect(page.get_by_text("Popular in this shop")).to_be_visible()
    page.get_by_label("Search the shop").fill("tent basic")
    expect(page.locator(".st-key-catalog .card")).to_have_count(1)
    page.locator(".st-key-catalog .card").click()
    clicks = ["tent-basic", expect_shop(["tent-basic"])[1]]
    page.locator(".large .card").nth(1).click()
    expect_shop(clicks)
    expect(page.locator(".reason").first).to_contain_text("(+")
    choose(page, "Run", ICM)
    page.get_by_text("Hide items already clicked").click()
    expect_shop(clicks, ICM, clicks)
    press(page, "Open in the explorer")
    expect_lists(page, sessrec.explain(ICM, clicks))
    with reopened(page) as again:
        expect_lists(again, sessrec.explain(ICM, clicks))
    page.go_back()
    expect_shop(clicks, ICM, clicks)
    press(page, "Undo")
    expect_shop(clicks[:1], ICM, clicks[:1])
    press(page, "Reset")
    expect(page.get_by_text("Popular in this shop")).to_be_visible()


def test_ablations_plot_a_sweep_and_lead_to_its_sessions(address, page):
    page.goto(f"{address}/ablations")
    by_length = sessrec.evaluate(VOTE, by="length")["mrr@20"]
    assert plotted(page, "curves", "y", VOTE)[:4] == pytest.approx(list(100 * by_length[:4]))
    click_at(page, plot(page, "curves").locator(".scatterlayer .point").nth(2))
    expect(page.get_by_text("After click 3 of")).to_be_visible()
    expect_step(page, in_url(page, "run") or VOTE, 3, in_url(page, "session"))

    press(page, "Ablations", "link")
    press(page, "Memory size", "radio")
    press(page, "Start the sweep")
    expect(page.get_by_text("Sweeping memory")).to_be_visible()
    points = plot(page, "curves").locator(".scatterlayer .point")
    expect(points).to_have_count(4, timeout=120_000)
    expected = 100 * sessrec.evaluate(ICM, settings={"memory": "all"})["mrr@20"].item()
    assert plotted(page, "curves", "y", ICM)[-1] == pytest.approx(expected)
    click_at(page, points.first)
    expect(page.get_by_text("memory=1000")).to_be_visible()
    session, step = in_url(page, "session"), int(in_url(page, "step"))
    ranks = [
        answer.rank_of(item)
        for m in (1000, 10_000)
        for answer, item in [answer_at(ICM, step, session, memory=m)]
    ]
    assert min(ranks) <= 20 < max(ranks)


def test_compare_leads_to_a_disagreement(address, page):
    page.goto(f"{address}/compare")
    board, wins = (page.get_by_test_id("stDataFrame").nth(at) for at in (0, 1))
    expect(board.get_by_test_id("glide-cell-1-0")).to_have_text(
        with_interval(sessrec.evaluate(VOTE), "mrr@20")
    )
    gap = with_interval(sessrec.compare(VOTE, TSCIA, metrics=["mrr@20"]), "difference", signed=True)
    expect(board.get_by_test_id("glide-cell-2-1")).to_have_text(gap)
    click_row(page, wins, 1)
    expect(page.locator(".st-key-side-1")).to_be_visible()
    session, step = in_url(page, "session"), int(in_url(page, "step"))
    (won, item), (lost, _) = (answer_at(run, step, session) for run in (VOTE, TSCIA))
    assert won.rank_of(item) <= 20 < lost.rank_of(item)
    with reopened(page) as again:
        expect_lists(again, won, "side-0", 10)
        expect_lists(again, lost, "side-1", 10)


def test_the_item_map_follows_the_session(address, page):
    page.goto(f"{address}/map?session={SESSION}&step=2")
    assert len(plotted(page, "item-map", "x", "clicks so far")) == 2
    press(page, "Next →")
    expect(plot(page, "item-map").get_by_text("3. ")).to_be_visible()
    intent = answer_at(VOTE, 3)[0].intent["name"][:10].tolist()
    assert [t.split(" · ")[0] for t in plotted(page, "item-map", "hovertext", "intent")] == intent


def expect_own_answers_in_a_crowd(window, address):
    sessions = sessrec.ranks(TSCIA).query("length == 3")["session"]
    seats = [(window.new_page(), run, k) for k, run in enumerate([TSCIA, TSCIA, ICM], 4)]
    for tab, run, k in seats:
        tab.goto(f"{address}/explorer?run={run}&session={sessions.iloc[k]}&step=2&k-{run}={k}")
    buttons = [tab.get_by_role("button", name="Next →").element_handle() for tab, *_ in seats]
    for button in buttons:
        button.evaluate("button => button.click()")
    for tab, run, k in seats:
        expect_step(tab, run, 3, sessions.iloc[k], k=k)
        tab.close()


def test_a_training_outlives_the_page_and_can_be_canceled_and_resumed(address, page):
    page.goto(f"{address}/train?data=demo&model=narm&narm-fast-patience=999&narm-fast-epochs=x")
    press(page, "Start training")
    expect(page.get_by_text("epochs=x will not do")).to_be_visible()
    page.get_by_role("textbox", name="Name of the run").fill("endless")
    page.get_by_role("textbox", name="epochs", exact=True).fill("999")
    press(page, "Start training")
    expect(page.get_by_text("Training endless")).to_be_visible()
    press(page, "Start training")
    expect(page.get_by_text("This very training is under way")).to_be_visible()
    expect(page.get_by_text("Validation Recall@20")).to_be_visible(timeout=90_000)
    press(page, "Compare", "link")
    expect_own_answers_in_a_crowd(page.context, address)
    page.goto(f"{address}/train?data=demo&model=stan")
    press(page, "Cancel")
    press(page, "Resume")
    expect(page.get_by_text("was canceled")).to_be_hidden()
    assert [job.is_active for job in jobs.jobs("train")] == [True]
    press(page, "Cancel")
    expect(page.get_by_text("was canceled")).to_be_visible()
    assert "endless" not in RUNS.names()
    press(page, "Start training")
    press(page, "Open in the explorer")
    expect_step(page, "demo-stan", 1)


def test_from_an_upload_to_an_explained_recommendation(address, page, tmp_path):
    log = (
        logs.frame(*logs.ring(100)).drop(columns="split").set_axis(["Trip", THING, "Date"], axis=1)
    )
    log["Date"] = pd.to_datetime(log["Date"] - 9 * 86_400, unit="s").dt.strftime(
        "%d/%m/%Y %H:%M:%S"
    )
    log["Position"] = -log.index
    log.to_csv(tmp_path / "*my* <i>clicks.csv", sep=";", index=False, encoding="utf-16")
    page.goto(f"{address}/data")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "*my* <i>clicks.csv")
    expect(page.get_by_test_id("glide-cell-1-0")).to_have_text(log[THING][0])
    choose(page, "Session", "Trip")
    choose(page, "Item", THING)
    press(page, "Import")
    expect(page.get_by_role("alert").filter(has_text="which part is the day")).to_have_text(
        re.compile(r"^\*my\* <i>clicks.csv")
    )
    page.get_by_role("textbox", name="Time format").fill("day-first")
    press(page, "Import")
    expect(page.get_by_text("go back in time")).to_be_visible()
    expect_plain(page)
    choose(page, "Order in the session", "(none)")
    press(page, "Import")
    expect(page.get_by_text(f"{len(log)} rows read = {len(log)} kept")).to_be_visible()
    expect(page.get_by_text("2023-11-05T")).to_be_visible()
    assert sum(plotted(page, "session-lengths", "y")) == 100
    press(page, "Train a model on it")
    press(page, "Start training")
    expect(page.get_by_text("Training my-i-clicks-intent-vote is done")).to_be_visible(
        timeout=90_000
    )
    press(page, "Open in the explorer")
    expect(page.locator(".verdict")).to_be_visible()
    settled(page)
    answer = expect_step(page, "my-i-clicks-intent-vote", 1, in_url(page, "session"))
    press(page, "Score", "radio")
    assert plotted(page, "waterfall", "x")[-1] == pytest.approx(
        answer.recommendations["score"][0], abs=1e-3
    )


def status(address, method="GET", path="/", **headers):
    connection = HTTPConnection(urlparse(address).netloc)
    connection.request(method, path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.status == 403 and response.read().decode()


def socket_status(address, **headers):
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade["Sec-WebSocket-Key"] = "A" * 22 + "=="
    return status(address, path="/_stcore/stream", **upgrade, **headers)[0]


def expect_deep_link(page, address):
    session = sessrec.ranks(TSCIA).query("length == 3")["session"].iloc[5]
    page.goto(f"{address}/explorer?run={TSCIA}&session={session}&step=3&k-{TSCIA}=7")
    expect_step(page, TSCIA, 3, session, k=7)
    expect(page.get_by_text("Building the demo")).to_be_hidden()


def test_the_clone_opens_a_deep_link_and_both_launchers_stay_private(demo, address, page):
    with serve(["streamlit", "run", ENTRY, "--server.port"], demo[1]) as (fresh, _):
        expect_deep_link(page, fresh)
        for server in (fresh, address):
            # Still loopback, but a server that listened on every interface would answer here.
            assert not accepts("127.0.0.2", urlparse(server).port)
            assert socket_status(server) == 101
            assert socket_status(server, Host="other.example") == 403


def test_a_shared_server_knows_its_names_and_only_shows(demo, address, page):
    command = ["sessrec", "--host", "127.0.0.2", "--allow-host", "Room.example", "--port"]
    with serve(command, demo[1], "127.0.0.2") as (shared, _):
        expect_deep_link(page, shared)
        press(page, "Data", "link")
        expect(page.get_by_text("This server is read-only")).to_be_visible()
        assert "read-only" in status(shared, "PUT", "/_stcore/upload_file/a/b")[1]
        assert socket_status(shared, Host="room.example:80", Origin="https://room.example") == 101
        assert socket_status(shared, Host="other.example") == 403
        assert socket_status(shared, Origin="http://other.example") == 403
        for path in ("/", "/media/a.csv", "/_stcore/health"):
            assert "--allow-host" in status(shared, path=path, Host="other.example")[1]


def expect_plain(page):
    """Nothing of a name was taken for markup, and no download holds a formula."""
    settled(page)
    expect(page.locator(".stMain, .stSidebar").locator(RENDERED)).to_have_count(0)
    for button in page.get_by_test_id("stDownloadButton").get_by_role("button").all():
        rows = csv.reader(downloaded(page, button).read_text("utf-8-sig").splitlines())
        assert not [cell for row in rows for cell in row if cell.startswith("=")]


def expect_hover(page, key, mark):
    point_at(page, mark)
    expect(plot(page, key).locator(".hovertext")).to_contain_text(ODD)


def test_names_stay_text_on_every_page(address, page):
    log = logs.frame(*logs.ring(60, 8))
    log[["session_id", "item_id"]] = ODD + log[["session_id", "item_id"]]
    items = log["item_id"].unique()
    catalog = pd.DataFrame({"item_id": items, "name": items, "category": ODD})
    sessrec.import_log(log, name="odd", catalog=catalog)
    sessrec.train("odd", name="odd", model="icm-sr", settings={"dim": 8, "epochs": 1})
    sessrec.train("odd", name="odd-too", model="sknn")
    page.goto(f"{address}/explorer?run=odd&rival=odd-too&neighbor=1")
    expect(page.locator(".verdict b").first).to_contain_text(f"★ {ODD}")
    saved = pd.read_csv(downloaded(page, page.get_by_role("button", name="Recommendations")))
    assert set(saved["name"]) == set("'" + items)
    for view in ("Neighbors", "Score", "Whole session", "What if", "Two runs"):
        expect_plain(page)
        press(page, view, "radio")
        if view == "Neighbors":
            expect(page.locator(".st-key-opened h4")).to_contain_text(ODD)
        elif view == "Score":
            expect(plot(page, "waterfall").locator(".yaxislayer-above")).to_contain_text(ODD)
        elif view == "Whole session":
            expect(plot(page, "intent-shift").locator(".ytick text").first).to_contain_text(
                ODD[:30]
            )
            expect_hover(page, "ranks", plot(page, "ranks").locator(".point").first)
    press(page, "Item map", "link")
    expect(plot(page, "item-map").locator(".legend")).to_contain_text(ODD[:25])
    expect(plot(page, "item-map").locator(".annotation-text")).to_contain_text([ODD[:20]])
    expect_hover(page, "item-map", plot(page, "item-map").locator(".scatterlayer .point").first)
    expect_plain(page)
    press(page, "Live demo", "link")
    page.locator(".large .card").first.click()
    expect(page.locator(".chip")).to_contain_text(ODD)
    expect_plain(page)
    page.goto(f"{address}/compare?{urlencode({'dataset': 'odd', 'compared-odd': 'odd,odd-too'})}")
    expect(page.get_by_text("Where do two runs disagree?")).to_be_visible()
    expect_plain(page)
    page.goto(f"{address}/explorer?{urlencode({'run': ODD, 'session': ODD})}")
    expect(page.get_by_text("is not in this dataset")).to_be_visible()
    assert ODD in page.get_by_role("alert").first.inner_text().replace("\u2060", "")
    expect_plain(page)


def test_neighbors_and_time_help_in_the_demo_shop(address):
    def mrr(run):
        return sessrec.evaluate(run)["mrr@20"].item()

    timeless = sessrec.train(
        "demo", name="te", model="tscia-narm", settings={"time_encoding": False}
    )
    bare = sessrec.train("demo", name="bare", model="tscia-narm", settings={"k": 0})
    assert mrr(TSCIA) > max(mrr(timeless), mrr(bare)) + 0.005
    assert mrr(VOTE) > max(mrr(TSCIA), mrr(ICM))
