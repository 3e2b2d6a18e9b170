"""Take the README's picture of the explorer on the demo shop.

python benchmarks/screenshot.py
"""

import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from sessrec.experiments.demo import build_demo
from sessrec.workspace.folders import home

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

if __name__ == "__main__":
    from tests.servers import CHROMIUM, serve

    build_demo()
    with serve(["sessrec", "--port"], home()) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        tab = browser.new_page(viewport={"width": 1440, "height": 930})
        tab.goto(f"{address}/explorer?run=demo-intent-vote&step=3")
        tab.wait_for_selector("figure circle", timeout=120_000)
        tab.wait_for_selector("[data-test-script-state=notRunning]")
        tab.wait_for_timeout(1000)
        tab.screenshot(path=ROOT / "docs" / "explorer.png")
