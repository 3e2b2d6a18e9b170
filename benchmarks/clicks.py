"""Time a step in the explorer and a click in the live demo, beside a bare Streamlit page.

    python benchmarks/clicks.py RUN... [--beside DATASET]

A click's time runs, in the browser, until the lists have changed and the new chart has been
painted. The pages take turns, so that a slow spell of the machine hits them all.
"""

import argparse
from contextlib import nullcontext
from statistics import median

import numpy as np
from stage import bare_page, browsing, dashboard, link, long_sessions, settled, training

import sessrec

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


def settle(tab):
    tab.wait_for_selector(".point, figure circle", timeout=120_000)
    settled(tab)


def timed(tab, button):
    settle(tab)
    return button.evaluate(TIME_CLICK)


def measure(window, bare_server, server, name):
    run = sessrec.load(name)
    bare, explorer, live = (window.new_page() for _ in range(3))
    bare.goto(bare_server.address)
    sessions, times = long_sessions(run), []
    for click in range(WARM_UP + CLICKS):
        if click % 5 == 0:
            explorer.goto(link(server, "explorer", run=name, session=next(sessions)))
            first = run.dataset.items.ids(np.array([click]))[0]
            live.goto(link(server, "live", run=name, cart=first, hide_seen="true"))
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
    parser.add_argument("--beside", metavar="DATASET", help="train on it all the while")
    arguments = parser.parse_args()
    print("| Run | Bare page | Explorer step | Live demo click |\n|---|---|---|---|")
    with (
        dashboard() as server,
        bare_page() as bare,
        browsing(1366, 900) as window,
        training(arguments.beside) if arguments.beside else nullcontext(),
    ):
        for name in arguments.runs:
            least, *ours = measure(window, bare, server, name)
            cells = [f"{time:.0f} ms ({time / least:.2f} times)" for time in ours]
            print(f"| {name} | {least:.0f} ms | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
