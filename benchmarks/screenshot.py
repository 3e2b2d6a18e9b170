"""Take the README's picture of the explorer on the demo shop.

python benchmarks/screenshot.py
"""

from stage import ROOT, browsing, dashboard, link, settled

if __name__ == "__main__":
    with dashboard() as server, browsing(1440, 930) as window:
        tab = window.new_page()
        tab.goto(link(server, "explorer", run="demo-intent-vote", step=3))
        tab.wait_for_selector("figure circle", timeout=120_000)
        settled(tab)
        tab.screenshot(path=ROOT / "docs" / "explorer.png", animations="disabled")
