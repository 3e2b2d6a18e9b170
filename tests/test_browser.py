"""The dashboard in Chromium, from an empty workspace through the demo's first build."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode, urlparse

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import sessrec
from sessrec.ui import queries
from tests import logs

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium on PATH"),
]
expect.set_options(timeout=30_000)

ENTRY = Path(__file__).parents[1] / "app.py"
LAUNCHERS = {
    "sessrec": ["sessrec", "--port"],
    "streamlit": ["streamlit", "run", ENTRY, "--server.port"],
}


def accepts(address, port):
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((address, port)) == 0


@contextmanager
def serve(launcher, workspace):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    environment = {
        **os.environ,
        "SESSREC_HOME": str(workspace),
        "STREAMLIT_SERVER_HEADLESS": "true",
    }
    command = [sys.executable, "-m", *LAUNCHERS[launcher], str(port)]
    with subprocess.Popen(command, env=environment, cwd=workspace.parent) as server:
        try:
            deadline = time.monotonic() + 60
            while not accepts("127.0.0.1", port):
                assert server.poll() is None and time.monotonic() < deadline, "no server"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """A tab that must meet no traceback and ask for nothing but the server."""
    tab, outside = browser.new_page(viewport={"width": 1500, "height": 1800}), []

    def refuse(route):
        outside.append(route.request.url)
        route.abort()

    tab.route(lambda url: urlparse(url).hostname != "127.0.0.1", refuse)
    yield tab
    expect(tab.get_by_test_id("stException")).to_have_count(0)
    tab.close()
    assert outside == []


@pytest.fixture(scope="module")
def demo(browser, tmp_path_factory):
    """The first launch: the address of its server, and its workspace."""
    workspace = tmp_path_factory.mktemp("first-launch") / "workspace"
    with serve("sessrec", workspace) as address:
        tab = browser.new_page()
        tab.goto(address)
        expect(tab.get_by_text("Training intent-vote")).to_be_visible()
        tab.reload()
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


def metric(page, label):
    return page.get_by_test_id("stMetric").filter(has_text=label).get_by_test_id("stMetricValue")


def plotted(page, key, axis):
    """The values of a chart's first trace, as Plotly holds them."""
    plot = page.locator(f".st-key-{key} .js-plotly-plot")
    expect(plot.locator(".main-svg").first).to_be_visible()
    return plot.evaluate(f"plot => Array.from(plot._fullData[0].{axis})")


def choose(page, label, option):
    page.get_by_role("combobox", name=label).fill(option)
    page.get_by_role("option", name=option).first.click()


def settled(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    page.wait_for_timeout(300)


def expect_step(page, run, walk, step):
    answer = run.answer(walk.items[:step], walk.time_at(step), {})
    expect(metric(page, "True next item")).to_have_text(run.dataset.items.names[walk.items[step]])
    expect(metric(page, "Its rank")).to_have_text(str(answer.rank_of(walk.items[step])))
    expect(metric(page, "Neighbors")).to_have_text(str(len(answer.neighbors)))
    settled(page)
    *parts, score = plotted(page, "waterfall", "x")
    assert [sum(parts), score] == pytest.approx([answer.recommendations["score"][0]] * 2, abs=1e-3)
    return answer


def test_step_through_a_demo_session_with_each_model(address, page):
    vote, icm, tscia = map(sessrec.load, ["demo-intent-vote", "demo-icm-sr", "demo-tscia"])
    walk = queries.stored_walk(icm.dataset, next(iter(queries.suggested_sessions(icm.dataset))))
    page.goto(address)
    page.get_by_role("link", name="Session explorer").first.click()
    for step in (1, 2, 3):
        if step > 1:
            page.get_by_role("button", name="Next").click()
        answer = expect_step(page, vote, walk, step)
    shown = plotted(page, "time-weights", "y")
    np.testing.assert_allclose(shown, answer.neighbors["time_weight"], rtol=1e-3)
    assert plotted(page, "waterfall", "y")[:4] == ["encoder", "repeat", "popularity", "bias"]

    choose(page, "Run", "demo-icm-sr")
    answer = expect_step(page, icm, walk, 3)
    expect(page.get_by_role("heading", name="Intent items")).to_be_visible()
    first_intent = page.get_by_test_id("stDataFrame").nth(1).get_by_test_id("glide-cell-1-0")
    expect(first_intent).to_have_text(answer.intent["name"][0])

    choose(page, "Run", "demo-tscia")
    expect(page.get_by_role("heading", name="Intent items")).to_be_hidden()
    answer = expect_step(page, tscia, walk, 3)
    shown = plotted(page, "time-weights", "y")
    np.testing.assert_allclose(shown, answer.neighbors["time_weight"], rtol=1e-3)

    page.get_by_role("link", name="Home").click()
    expect(page.get_by_text("What is loaded")).to_be_visible()
    page.get_by_role("link", name="Session explorer").first.click()
    expect_step(page, tscia, walk, 3)
    page.get_by_role("button", name="Back").click()
    expect_step(page, tscia, walk, 2)


def test_type_a_session(address, page):
    page.goto(f"{address}/explorer")
    page.get_by_text("Type your own", exact=True).first.click()
    clicks = page.get_by_role("textbox", name="Clicks, oldest first")
    clicks.fill("basic tent, nothing")
    clicks.press("Enter")
    expect(page.get_by_text("no training session has them: 'nothing'")).to_be_visible()
    choose(page, "Add a click", "Basic headlamp")
    expect(clicks).to_have_value("basic tent, nothing, headlamp-basic")
    best = sessrec.recommend("demo-intent-vote", ["tent-basic", "headlamp-basic"])["name"][0]
    expect(metric(page, "Best guess")).to_have_text(best)
    expect(page.get_by_role("spinbutton")).to_have_value("3")


def test_ablations_plot_what_evaluate_reports(address, page):
    page.goto(f"{address}/ablations")
    by_length = sessrec.evaluate("demo-intent-vote", by="length")["mrr@20"]
    assert plotted(page, "by-length", "y")[:4] == pytest.approx(list(100 * by_length[:4]))
    by_k = dict(zip(plotted(page, "by-k", "x"), plotted(page, "by-k", "y"), strict=True))
    for k in (0, 10, 100):
        expected = sessrec.evaluate("demo-intent-vote", settings={"k": k})["mrr@20"].item()
        assert by_k[str(k)] == pytest.approx(100 * expected)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_fresh_server_opens_a_deep_link_and_only_on_loopback(demo, address, page, launcher):
    run = sessrec.load("demo-tscia")
    session = list(queries.suggested_sessions(run.dataset))[5]
    with serve(launcher, demo[1]) as fresh:
        page.goto(f"{fresh}/explorer?run=demo-tscia&session={session}&step=3")
        expect_step(page, run, queries.stored_walk(run.dataset, session), 3)
        expect(page.get_by_text("Building the demo")).to_be_hidden()
        # Still loopback, but a server that listened on every interface would answer here.
        assert not accepts("127.0.0.2", urlparse(fresh).port)


def test_names_stay_text_and_mistakes_get_a_message(address, page):
    name = "<b>x</b> ![y](y.png) **z** :red[w] $v$"
    sessrec.import_log(
        logs.frame([(1, "ab"), (2, "ab")], [(3, "ab")]),
        name="odd",
        catalog=pd.DataFrame({"item_id": ["b"], "name": [name]}),
    )
    sessrec.train("odd", name="odd", model="sknn")
    page.goto(f"{address}/explorer?run=odd")
    assert metric(page, "True next item").inner_text().replace("\u2060", "") == name
    page.goto(f"{address}/explorer?{urlencode({'run': 'odd', 'session': '*none*'})}")
    expect(page.get_by_text("Session '*none*' is not in this dataset")).to_be_visible()


def test_neighbors_and_time_help_in_the_demo_shop(address):
    def mrr(run):
        return sessrec.evaluate(run)["mrr@20"].item()

    timeless = sessrec.train(
        "demo", name="te", model="tscia-narm", settings={"time_encoding": False}
    )
    bare = sessrec.train("demo", name="bare", model="tscia-narm", settings={"k": 0})
    assert mrr("demo-tscia") > max(mrr(timeless), mrr(bare)) + 0.005
    assert mrr("demo-intent-vote") > max(mrr("demo-tscia"), mrr("demo-icm-sr"))
