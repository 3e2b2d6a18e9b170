"""Time a step in the explorer and a click in the live demo, beside a bare Streamlit page.

    python benchmarks/clicks.py RUN...

A click's time runs, in the browser, until the lists have changed and the new chart has been
painted. The pages take turns, so that a slow spell of the machine hits them all.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

import numpy as np
from playwright.sync_api import sync_playwright

import sessrec
from sessrec.experiments.demo import build_demo
from sessrec.workspace.folders import home

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.servers import CHROMIUM, ENTRY, serve

CLICKS, WARM_UP = 30, 3
TIME_CLICK = """async (button) => {
  const frame = () => new Promise(requestAnimationFrame);
  const views = () => {
    const plot = document.querySelector(".js-plotly-plot");
    if (!button.matches("[data-action]"))
      return [plot?.querySelector(".point") && `${plot._fullData[0].y}`];
    const root = document.querySelector(".st-key-lists, .st-key-recommended")
      .querySelector("[data-testid=stBidiComponentIsolated]").shadowRoot;
    return [root.querySelector("ol, .cards")?.textContent, root.querySelector("svg")?.innerHTML];
  };
  const before = views();
  const start = performance.now();
  button.click();
  while (views().some((view, at) => !view || view === before[at])) {
    if (performance.now() > start + 30000) throw "the page did not change";
    await frame();
  }
  await frame();
  await new Promise(done => setTimeout(done));
  return performance.now() - start;
}"""


def long_sessions(run):
    """Test sessions of six different items, none of them new to the model."""
    test, known = run.dataset.test, run.dataset.items.known
    for row in np.flatnonzero(test.lengths >= 7):
        items = test.items[test.clicks_of(row)][:6]
        if len(set(items)) == 6 and items.max() < known:
            yield run.dataset.session_ids[test.numbers[row]]


def settle(tab):
    tab.wait_for_timeout(150)
    tab.wait_for_selector("[data-test-script-state=notRunning]", timeout=120_000)
    tab.wait_for_selector(".point, figure circle", timeout=120_000)
    tab.wait_for_timeout(150)


def timed(tab, button):
    tab.bring_to_front()
    settle(tab)
    return button.evaluate(TIME_CLICK)


def measure(browser, bare_address, address, name):
    run = sessrec.load(name)
    bare, explorer, live = (
        browser.new_page(viewport={"width": 1366, "height": 900}) for _ in "123"
    )
    bare.goto(bare_address)
    sessions, times = long_sessions(run), []
    for click in range(WARM_UP + CLICKS):
        if click % 5 == 0:
            explorer.goto(
                f"{address}/explorer?{urlencode({'run': name, 'session': next(sessions)})}"
            )
            first = run.dataset.items.ids(np.array([click]))[0]
            live.goto(
                f"{address}/live?{urlencode({'run': name, 'cart': first, 'hide_seen': 'true'})}"
            )
            for tab in (explorer, live):
                settle(tab)
        times.append(
            [
                timed(bare, bare.get_by_role("button", name="Next")),
                timed(explorer, explorer.get_by_role("button", name="Next →")),
                timed(live, live.locator(".large .card").nth(click % 3)),
            ]
        )
        settle(live)
    for tab in (bare, explorer, live):
        tab.close()
    return [median(column) for column in zip(*times[WARM_UP:], strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", nargs="+")
    runs = parser.parse_args().runs
    build_demo()  # Or the server would train it meanwhile.
    print("| Run | Bare page | Explorer step | Live demo click |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        # With the dashboard's own settings, which make the bare page quicker too.
        script = Path(folder, "bare.py")
        script.write_bytes(Path(__file__).with_name("bare_page.py").read_bytes())
        Path(folder, ".streamlit").symlink_to(ENTRY.with_name(".streamlit"))
        with (
            serve(["streamlit", "run", script, "--server.port"], home()) as bare,
            serve(["sessrec", "--port"], home()) as address,
            sync_playwright() as playwright,
        ):
            browser = playwright.chromium.launch(executable_path=CHROMIUM)
            for name in runs:
                least, *ours = measure(browser, bare, address, name)
                cells = [f"{time:.0f} ms ({time / least:.2f} times)" for time in ours]
                print(f"| {name} | {least:.0f} ms | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
