"""Chromium, a way to know that a page has finished, and ways to use and read one."""

import os
import shutil
from contextlib import contextmanager
from urllib.parse import parse_qs, urlparse

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
MARKS = [
    pytest.mark.browser,
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium on PATH"),
]
expect.set_options(timeout=30_000)

# `settled` gives the time from which the server had answered and every chart was drawn.
_WATCH = """
let sent = 0, heard = 0;
window.WebSocket = class extends WebSocket {
  constructor(...rest) {
    super(...rest);
    this.addEventListener("message", () => (heard = performance.now()));
  }
  send(data) {
    sent = performance.now();
    super.send(data);
  }
};
const awaited = () =>
  (heard < sent && performance.now() < sent + 10000 && "an answer") ||
  (!document.querySelector("[data-test-script-state=notRunning]") && "the script") ||
  [...document.querySelectorAll(`[data-testid$=Skeleton], .stPlotlyChart:not(:has(.main-svg)),
    .stDataFrame:not(:has(canvas))`)].find((part) =>
    !part.closest("details:not([open])"))?.className;
window.settled = async () => {
  const start = performance.now();
  for (let since = 0; performance.now() < start + 60000; ) {
    await new Promise(requestAnimationFrame);
    await new Promise((done) => setTimeout(done));
    if (awaited()) since = 0;
    else if (!since || since < heard) since = performance.now();
    else if (performance.now() > since + 100) return since;
  }
  throw `still waiting for ${awaited()}`;
};
"""


@contextmanager
def browsing(width, height):
    """A window whose tabs share their cache, and in which no name resolves."""
    with sync_playwright() as playwright:
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*"
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[rules])
        window = browser.new_context(viewport={"width": width, "height": height})
        window.add_init_script(_WATCH)
        yield window


def settled(tab):
    """Wait for the page. Returns the milliseconds from its opening until it was complete."""
    tab.bring_to_front()  # One behind gets a frame a second.
    return tab.evaluate("settled()")


_CONTROLS = """() => {
  const texts = (box, part) => [...box.querySelectorAll(part)].map((found) => found.textContent);
  const readers = {
    stSelectbox: (box) => box.querySelector("input").value,
    stMultiSelect: (box) => texts(box, "[data-tag]"),
    stTextInput: (box) => box.querySelector("input").value,
    stNumberInput: (box) => box.querySelector("input").value,
    stSlider: (box) => texts(box, "[data-testid=stSliderThumbValue]")[0],
    stCheckbox: (box) => box.querySelector("input").checked,
    stRadio: (box) => texts(box, "label:has(:checked) p")[0],
    stButtonGroup: (box) => texts(box, "[aria-checked=true]")[0],
  };
  return Object.fromEntries(Object.entries(readers).flatMap(([kind, read]) =>
    [...document.querySelectorAll(`[data-testid=${kind}]`)].map((box) =>
      [texts(box, "[data-testid=stWidgetLabel] p")[0], read(box)])));
}"""


def controls(tab):
    """What each control shows, by its label."""
    settled(tab)
    return tab.evaluate(_CONTROLS)


def in_url(page, key):
    settled(page)
    return parse_qs(urlparse(page.url).query).get(key, [""])[0]


def plot(page, key):
    found = page.locator(f".st-key-{key} .js-plotly-plot")
    expect(found.locator(".main-svg").first).to_be_visible()
    return found


def plotted(page, key, axis, name=None):
    """The values of a chart's trace, as Plotly holds them."""
    trace = f"find(trace => trace.name == '{name}')" if name else "at(0)"
    return plot(page, key).evaluate(f"plot => Array.from(plot._fullData.{trace}.{axis})")


def choose(page, label, option):
    page.get_by_role("combobox", name=label).first.fill(option)
    page.get_by_role("option", name=option).first.click()
    settled(page)


def press(page, name, role="button"):
    """And wait, as a person would, before whatever comes next."""
    page.get_by_role(role, name=name).first.click()
    settled(page)


def expect_lists(page, answer, key="lists", count=20):
    for at, items in enumerate(
        [answer.recommendations, answer.intent][: 1 + bool(len(answer.intent))]
    ):
        rows = page.locator(f".st-key-{key} ol").nth(at).locator("li")
        expect(rows.locator("small:last-child")).to_have_text(
            [f"{s:#.4g}" for s in items["score"][:count]]
        )
        expect(rows.locator("span")).to_have_text(items["name"][:count].tolist())
    expect(page.locator(f".st-key-{key} circle")).to_have_count(len(answer.neighbors))
