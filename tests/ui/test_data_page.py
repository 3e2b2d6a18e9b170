"""The Data page in Chromium: what its form shows is what is imported."""

import os

import pandas as pd
import pytest
from playwright.sync_api import expect

import sessrec
from sessrec.experiments.demo import DATASET, DEMO_RUNS
from sessrec.workspace.datasets import load_dataset
from tests import logs
from tests.browsing import CHROMIUM, browsing, settled
from tests.servers import serve

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium on PATH"),
]
expect.set_options(timeout=30_000)

# Ten users, each with visits 1 to 3 only minutes apart.
VISITS = pd.DataFrame(
    [
        (f"u{user}", visit, f"i{user + click}", logs.START + 9000 * user + 300 * visit + click)
        for user in range(10)
        for visit in (1, 2, 3)
        for click in (0, 1)
    ],
    columns=["member", "session_id", "item_id", "time"],
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("data-page") / "workspace"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SESSREC_HOME", str(workspace))
        sessrec.import_log(VISITS, name=DATASET)
        for name in DEMO_RUNS:  # Or the first launch would build them meanwhile.
            sessrec.train(DATASET, name=name, model="pop")
    with serve(["sessrec", "--port"], workspace) as (address, _), browsing(1400, 1300) as window:
        yield address, workspace, window


@pytest.fixture
def page(server, home, monkeypatch):
    address, workspace, window = server
    monkeypatch.setenv("SESSREC_HOME", str(workspace))
    tab = window.new_page()
    tab.goto(f"{address}/data")
    settled(tab)
    yield tab
    tab.close()


def upload(page, path, place=0):
    page.locator("input[type=file]").nth(place).set_input_files(path)
    expect(page.get_by_text(path.name).first).to_be_visible()
    settled(page)


def imported(page, name):
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text(f"Imported {name}.")).to_be_visible()
    return load_dataset(name)


def test_a_session_and_a_user_are_both_used(page, tmp_path):
    VISITS.to_csv(tmp_path / "visits.csv", index=False)
    upload(page, tmp_path / "visits.csv")
    page.get_by_role("combobox", name="User", exact=True).click()
    page.get_by_role("option", name="member").click()
    settled(page)
    assert len(imported(page, "visits").sessions) == 30
    expect(page.get_by_text("train: 27 sessions")).to_be_visible()


def test_the_logs_encoding_leaves_a_unicode_catalog_alone(page, tmp_path):
    log = VISITS.rename(columns={"member": "user_id"}).assign(city="Тверь")
    log.to_csv(tmp_path / "tver.csv", index=False, encoding="cp1251")
    (tmp_path / "items.csv").write_text("item_id,name\ni1,Чайник\n", "utf-8")
    upload(page, tmp_path / "tver.csv")
    expect(page.get_by_role("alert")).to_contain_text("Cannot read tver.csv as Unicode")
    page.get_by_role("textbox", name="Encoding").fill("cp1251")
    page.keyboard.press("Enter")
    expect(page.get_by_role("combobox", name="User", exact=True)).to_have_value("user_id")
    page.get_by_text("Filters, the split and item names").click()
    upload(page, tmp_path / "items.csv", 1)
    assert imported(page, "tver").items.names["i1"] == "Чайник"
    expect(page.get_by_text("the catalog describes 1 of 11 items")).to_be_visible()


def test_a_folder_brings_its_split(page, tmp_path):
    log = VISITS.rename(columns={"member": "user_id"})
    for side, rows in (("train", log[:36]), ("test", log[36:])):
        (tmp_path / "parts" / f"split={side}").mkdir(parents=True)
        rows.to_parquet(tmp_path / "parts" / f"split={side}" / "part-0.parquet")
    (tmp_path / "parts" / "_SUCCESS").touch()
    page.get_by_text("Upload a whole folder").click()
    settled(page)
    page.locator("input[type=file]").first.set_input_files(tmp_path / "parts")
    expect(page.get_by_role("combobox", name="Split", exact=True)).to_have_value("split")
    settled(page)
    assert len(imported(page, "parts").test) == 12
