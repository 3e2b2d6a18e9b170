"""Twenty tabs at once beside a training: check every answer, and watch the server's memory.

    python benchmarks/crowd.py RUN... [--steps 1000]

The tabs step through different sessions with different k, on the first three runs, which need
neighbors and times. Then one tab goes round all the runs, and last each tab takes another run.
Give twenty runs for the full check. A wrong answer ends it with an error.
"""

import argparse
import itertools
from functools import cache
from time import perf_counter

from stage import browsing, dashboard, link, long_sessions, training

import sessrec
from sessrec.ui.explorer.session_lookup import stored_session

TABS, STEPS_OF_A_SESSION, LAPS = 20, 5, 4
# As the browser's Forward would, so that the tab keeps its session on the server.
FOLLOW = """(address) => {
  History.prototype.pushState.call(history, {}, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}"""
_SURFACE = """const surface = (key) => document
  .querySelector(`.st-key-${key} [data-testid=stBidiComponentIsolated]`)?.shadowRoot;"""
NEXT = f"() => {{ {_SURFACE} surface('timeline').querySelector('.primary').click(); }}"
SHOWS = f"""([names, scores, neighbors]) => {{
  {_SURFACE}
  const rows = [...surface("lists")?.querySelector("ol")?.children ?? []];
  return rows.length == names.length
    && rows.every((row, at) => row.children[1].textContent == names[at]
      && Math.abs(row.lastChild.textContent - scores[at]) <= 1e-3 * Math.abs(scores[at]))
    && surface("lists").querySelectorAll("circle").length == neighbors;
}}"""

load = cache(sessrec.load)


def expected(name, session, step, **settings):
    walk = stored_session(load(name).dataset, session)
    answer = sessrec.explain(
        load(name), walk.items[:step], at=walk.time_at(step), settings=settings
    )
    best = answer.recommendations
    return [best["name"].tolist(), best["score"].tolist(), len(answer.neighbors)]


def check(tab, answer):
    tab.wait_for_function(SHOWS, arg=answer, timeout=180_000, polling=200)


def visit(server, tab, name, session, **view):
    address = link(server, "explorer", run=name, session=session, step=1, **view)
    tab.goto(address) if tab.url == "about:blank" else tab.evaluate(FOLLOW, address)


def report(server, label, start):
    megabytes = server.process.memory_info().rss / 1e6
    print(f"| {label} | {megabytes:,.0f} MB | {perf_counter() - start:.0f} s |", flush=True)


def step_together(server, tabs, names, steps):
    sessions = {name: itertools.cycle(long_sessions(load(name))) for name in names}
    seats = list(zip(tabs, itertools.cycle(names), itertools.count(3, 4)))
    start, each_round = perf_counter(), TABS * STEPS_OF_A_SESSION
    for done in range(each_round, steps + 1, each_round):
        chosen = [(tab, name, k, next(sessions[name])) for tab, name, k in seats]
        for step in range(1, STEPS_OF_A_SESSION + 1):
            for tab, name, k, session in chosen:
                if step == 1:
                    visit(server, tab, name, session, **{f"k-{name}": k})
                else:
                    tab.evaluate(NEXT)
            for tab, name, k, session in chosen:
                check(tab, expected(name, session, step, k=k))
        report(server, f"{done:,} steps in {TABS} tabs", start)


def switch_runs(server, tabs, names):
    sessions = {name: next(long_sessions(load(name))) for name in names}
    answers = {name: expected(name, session, 1) for name, session in sessions.items()}
    load.cache_clear()
    start = perf_counter()
    for lap in range(1, LAPS + 1):
        for name in names:
            visit(server, tabs[0], name, sessions[name])
            check(tabs[0], answers[name])
        report(server, f"Lap {lap} of one tab through {len(names)} runs", start)
    start = perf_counter()
    for lap in range(1, LAPS + 1):
        seats = list(zip(tabs, itertools.islice(itertools.cycle(names), lap, None), strict=False))
        for tab, name in seats:
            visit(server, tab, name, sessions[name])
        for tab, name in seats:
            check(tab, answers[name])
        report(server, f"Switch {lap} of {TABS} tabs among {len(names)} runs", start)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--steps", type=int, default=1000)
    arguments = parser.parse_args()
    names = arguments.runs
    with dashboard() as server, browsing(1000, 600) as window:
        tabs = [window.new_page() for _ in range(TABS)]
        window.set_default_timeout(180_000)
        print("| After | Server's memory | Time |\n|---|---|---|")
        report(server, "Launch", perf_counter())
        with training(load(names[0]).info.dataset):
            step_together(server, tabs, names[:3], arguments.steps)
        switch_runs(server, tabs, names)
    print("\nEvery answer equals `sessrec.explain`'s.")


if __name__ == "__main__":
    main()
