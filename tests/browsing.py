"""Chromium, and a way to know that a page has finished."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)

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
