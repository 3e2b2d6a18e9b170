"""Time every page's first and repeated load, and a step on each of the explorer's tabs.

    python benchmarks/loads.py RUN RUN...

The runs are of one dataset, and the first has item vectors. A time runs, in the browser, until the
server has finished and every chart is drawn; the server's CPU time is in brackets. The server is
fresh, and the browser has Streamlit's scripts already.
"""

import argparse
from time import perf_counter

import numpy as np
from stage import bare_page, browsing, dashboard, link, long_sessions, settled

import sessrec
from sessrec.workspace.listing import contents

VIEWS = ["Prediction", "Neighbors", "Score", "Whole session", "What if", "Two runs"]
REPEATS, STEPS = 2, 5
CLICK = """async (button) => {
  const start = performance.now();
  button.click();
  return await settled() - start;
}"""


def timed(server, tab, action):
    """Milliseconds in the browser, and of the server's CPU."""
    before = sum(server.process.cpu_times()[:2])
    elapsed = action()
    assert not tab.get_by_test_id("stAlertContentError").all_inner_texts(), tab.url
    return elapsed, 1000 * (sum(server.process.cpu_times()[:2]) - before)


def load(server, tab, address):
    return timed(server, tab, lambda: tab.goto(address) and settled(tab))


def steps(server, tab, address):
    load(server, tab, address)
    button = tab.get_by_role("button", name="Next")
    return np.median([timed(server, tab, lambda: button.evaluate(CLICK)) for _ in range(STEPS)], 0)


def cell(times):
    return "{:,.0f} ms ({:,.0f})".format(*times)


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def pages(names, dataset):
    runs, chosen = contents().runs, ",".join(names)
    every = runs.loc[runs["dataset"] == dataset, "name"]
    ablations = {"dataset": dataset, f"runs-{dataset}": chosen}
    return {
        "Home": ("", {}),
        "Explorer": ("explorer", {"run": names[0]}),
        "Live demo": ("live", {"run": names[0]}),
        "Ablations by length": ("ablations", ablations),
        "Ablations by k": ("ablations", {**ablations, "vary": "Neighbors (k)"}),
        "Compare": ("compare", {"dataset": dataset, f"compared-{dataset}": chosen}),
        f"Compare, {len(every)} runs": (
            "compare",
            {"dataset": dataset, f"compared-{dataset}": ",".join(every)},
        ),
        "Item map": ("map", {"run": names[0]}),
        "Data": ("data", {"data": dataset}),
        "Train": ("train", {}),
    }


def time_loads(bare, server, tab, names, dataset):
    print("| Page | First load | Again |\n|---|---|---|")
    addresses = {"Bare page": (bare, bare.address)}
    for title, (page, view) in pages(names, dataset).items():
        addresses[title] = server, link(server, page, **view)
    for title, (own, address) in addresses.items():
        first, *again = (load(own, tab, address) for _ in range(1 + REPEATS))
        row(title, cell(first), cell(min(again)))


def time_steps(bare, server, tab, names, sessions):
    print(f"\n| A step on | {' | '.join(names)} |\n|---|{'---|' * len(names)}")
    row("Bare page", *(cell(steps(bare, tab, bare.address)) for _ in names))
    for view, session in zip(VIEWS, sessions, strict=False):
        addresses = [
            link(server, "explorer", run=name, rival=names[at - 1], view=view, session=session)
            for at, name in enumerate(names)
        ]
        row(view, *(cell(steps(server, tab, address)) for address in addresses))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("first")
    parser.add_argument("others", nargs="+")
    arguments = parser.parse_args()
    names, run = [arguments.first, *arguments.others], sessrec.load(arguments.first)
    with browsing(1366, 900) as window, bare_page() as bare:
        launch, start = dashboard(), perf_counter()
        with launch as server:
            print(f"The server listens after {perf_counter() - start:.1f} s.\n")
            tab = window.new_page()
            for own, path in ((bare, ""), (server, "compare?dataset=diginetica+(recorded)")):
                load(own, tab, f"{own.address}/{path}")
            time_loads(bare, server, tab, names, run.info.dataset)
            time_steps(bare, server, tab, names, long_sessions(run))


if __name__ == "__main__":
    main()
