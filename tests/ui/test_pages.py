"""Pages draw whatever a run holds, including runs with little to show."""

import json
import re
import shutil
import time
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import streamlit as st

import sessrec
from sessrec.experiments import jobs
from sessrec.experiments.item_map import item_map
from sessrec.models.registry import MODELS
from sessrec.ui.charts import predictions
from sessrec.ui.charts.neighbor_map import neighbor_map
from sessrec.ui.explorer import session_lookup, what_if_form
from sessrec.ui.explorer.tables import readable_neighbors
from sessrec.ui.explorer.what_if import WhatIf
from sessrec.ui.live.reasons import reasons
from sessrec.ui.state import resets
from sessrec.workspace.folders import RUNS
from tests import logs

TRAIN, TEST = logs.ring(40)
LOG = logs.frame(TRAIN, TEST)
LATEST = [f"train{number}" for number in range(150, 200)]
VIEWS = ["Prediction", "Neighbors", "Score", "Whole session", "What if", "Two runs"]


def labeled(widgets, label):
    return next(widget for widget in widgets if widget.label.startswith(label))


def charts(app):
    return len(app.get("plotly_chart"))


@pytest.mark.parametrize("model", MODELS)
def test_every_model_has_its_views(open_page, model):
    run = logs.trained(LOG, model)
    sessrec.train("run", name="z", model="pop")
    has_neighbors, has_intent = bool(run.config.neighbor_count), model.startswith(("icm", "intent"))
    has_ages = model.startswith(("tscia", "intent", "stan"))
    views = {view: open_page("explorer", view=view, rival="z", neighbor="1") for view in VIEWS}
    assert ("<svg" in views["Prediction"].markup["lists"]) == has_neighbors
    assert ("Intent" in views["Prediction"].markup["lists"]) == has_intent
    assert ("opened" in views["Neighbors"].markup) == has_neighbors
    assert charts(views["Neighbors"]) == 2 * (has_ages or model.startswith("icm"))
    assert charts(views["Score"]) == 1
    assert charts(views["Whole session"]) == 1 + has_intent
    assert "side-1" in views["What if"].markup and "z: rank" in views["Two runs"].markup["side-1"]
    assert open_page("live", cart="i1,i2").markup["recommended"].count("reason") == 8


@pytest.mark.parametrize("model", ["intent-vote", "icm-sr", "tscia-narm", "stan"])
def test_steps_with_little_to_show(open_page, model):
    logs.trained(LOG, model, "timed")
    logs.trained(LOG.drop(columns="time"), model, "untimed")
    for query in (
        {"run": "untimed"},
        {"run": "timed", "days": "-9", "equal_ages": "true"},
        {"run": "timed", "k-timed": "0", "without": "train1"},
        {"run": "timed", "source": "Type your own", "clicks": "unknown"},
    ):
        for view in VIEWS[:5]:
            assert open_page("explorer", view=view, **query).markup["verdict"]


def test_results_pages_show_stored_and_recorded_runs(open_page):
    assert charts(open_page("ablations")) == 1 and charts(open_page("compare")) == 2
    for vary in ("Neighbors (k)", "Intent items (K)", "Memory size", "Time encoding"):
        assert charts(open_page("ablations", vary=vary)) == 1
    logs.trained(LOG, "icm-sr")
    sessrec.train("run", name="z", model="sknn")
    for by in ("Session length", "Popularity"):
        assert len(open_page("compare", slice=by).dataframe) == 2
    assert "Start the sweep" in [b.label for b in open_page("ablations", vary="Memory size").button]
    assert "None of these" in open_page("ablations", vary="Time encoding").info[0].value
    assert charts(open_page("map")) == 1
    assert "no item vectors" in open_page("map", errors=1, run="z").error[0].value


@pytest.mark.parametrize("step", ["999", "0", "-1", "x", "9" * 5000])
def test_any_step_opens_the_session(open_page, step):
    logs.trained(LOG, "sknn")
    assert "Next came" in open_page("explorer", step=step).markup["verdict"]


def test_empty_states_say_what_to_do(open_page):
    for page in ("explorer", "live", "map"):
        assert "Train page" in open_page(page).info[0].value
    assert "no dataset" in open_page("train").info[0].value
    logs.trained(LOG[LOG["split"] == "train"], "sknn")
    assert "type your own" in open_page("explorer").info[0].value
    assert "no test session" in open_page("ablations", errors=1).error[0].value


def test_the_data_page_charts_any_dataset(open_page):
    logs_by_name = {
        "timed": LOG,
        "untimed": LOG.drop(columns="time"),
        "still": LOG[:9].assign(time=5),
    }
    for name, log in logs_by_name.items():
        sessrec.import_log(log, name=name)
        assert charts(open_page("data", data=name)) == 2 + ("time" in log)


def test_a_fault_is_a_message(open_page, monkeypatch):
    logs.trained(LOG, "sknn")
    monkeypatch.setattr(WhatIf, "answer", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in open_page("explorer", errors=1).error[0].value


def test_beyond_loopback_nothing_can_be_started(open_page, monkeypatch):
    logs.trained(LOG, "sknn")
    monkeypatch.setattr(st, "get_option", lambda _: "0.0.0.0")
    for allowed in (False, True):
        if allowed:
            monkeypatch.setenv("SESSREC_WRITES", "yes")
        for page in (open_page("train"), open_page("ablations", vary="Neighbors (k)")):
            assert any(button.label.startswith("Start") for button in page.button) == allowed
        assert bool(open_page("data").get("file_uploader")) == allowed


def test_a_visitor_is_refused_what_would_take_long(open_page, monkeypatch, home):
    logs.trained(LOG, "icm-sr")
    monkeypatch.setenv("SESSREC_WRITES", "no")
    monkeypatch.setattr(what_if_form, "_MOST_SHARED_MEMORY", 10)
    page = open_page("explorer", **{"k-run": "99999999", "memory-run": "all"})
    assert "from 0 to 200" in page.toast[0].value and "What if" not in page.markup["verdict"]
    for query, limit in (
        ({"source": resets.TYPED, "clicks": "i1," * 1001}, "has 1,001 items"),
        ({"edit": "i1," * 1001}, "has 1,001 items"),
        ({"edit": "x" * 200_000}, "Keep it to 50"),
        ({"k-run": "7", "outcome": resets.FLIPS}, "only server does not"),
    ):
        assert limit in open_page("explorer", errors=1, **query).error[0].value.replace("\\", "")
    assert not list(home.glob("scores/*"))


def test_a_long_session_is_mapped_in_stretches(open_page, monkeypatch):
    logs.trained(LOG, "narm")
    laid_out = []
    monkeypatch.setattr(
        "sessrec.experiments.item_map.item_map",
        lambda run, around: laid_out.append(len(around)) or item_map(run, around),
    )
    assert charts(open_page("map", source=resets.TYPED, clicks="i1,i2," * 25 + "i3")) == 1
    assert laid_out == [1]


def test_a_link_cannot_name_a_folder_outside_the_workspace(open_page, home):
    logs.trained(LOG, "sknn")
    for kind in ("runs", "datasets"):
        shutil.copytree(home / kind / "run", home.parent / kind)
    for run, dataset in (("../../runs", "../../datasets"), (str(home.parent / "runs"), "..")):
        page = open_page("explorer", run=run, rival=run)
        assert page.query_params["run"] == "run" and "rival" not in page.query_params
        assert ["not among the runs" in warning.value for warning in page.warning] == [True, True]
        assert open_page("compare", **{"compared-run": run}).multiselect[0].value == []
        for name in ("data", "train"):
            assert "run" in [box.value for box in open_page(name, data=dataset).selectbox]


def cut(folder):
    (folder / "weights.safetensors").write_bytes(b"cut")


def garble(folder):
    clicks = folder / "data" / "clicks.parquet"
    clicks.write_bytes(clicks.read_bytes()[::-1])


def make_newer(folder):
    manifest = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps({**manifest, "format": 99}))


@pytest.mark.parametrize(
    ("harm", "words", "is_listed"),
    [(cut, "is damaged", False), (garble, "is damaged", False), (make_newer, "Upgrade", False)],
)
def test_a_damaged_run_is_explained_and_the_others_open(open_page, harm, words, is_listed):
    logs.trained(LOG, "sknn")
    sessrec.train("run", name="a", model="sknn")
    harm(RUNS.existing("a"))

    def explained(name, **query):
        page = open_page(name, errors=int(is_listed), **query)
        assert words in (page.error if is_listed else page.warning)[0].value
        return page

    for name in ("explorer", "live"):
        page = explained(name, **{} if is_listed else {"run": "a"})
        labeled(page.selectbox, "Run").select("run").run()
        assert not page.exception and not page.error and page.get("download_button")
    assert "Next came" in explained("explorer", run="run", rival="a").markup["verdict"]
    assert charts(explained("ablations", **{"runs-run": "a,run"})) == 1
    assert charts(explained("compare", **{"compared-run": "a,run"})) == 2


def test_a_failed_training_can_be_resumed(open_page, monkeypatch):
    job = jobs.Job(id="1", title="T", verb="train", arguments={"name": "x"}, created=0)
    job.folder.mkdir(parents=True)
    job.model_copy(update={"state": "failed"}).write()
    started = []
    monkeypatch.setattr(jobs, "start", lambda *what, **how: started.append((what, how)))
    open_page("train", errors=1).button("resume-1").click().run()
    assert started == [(("T", "train"), {"name": "x"})] and not jobs.jobs("train")


def test_the_finder_opens_a_step_that_matches(open_page):
    logs.trained(logs.frame(*logs.ring(200)), "pop")
    ranks = sessrec.ranks("run").set_index(["session", "length"])["rank"]
    for outcome in ("Hit", "Miss"):
        found = open_page("explorer", outcome=outcome, length="2").query_params
        assert found["step"] == "2"
        assert (ranks[found["session"], 2] <= 20) == (outcome == "Hit")
    dataset = sessrec.load("run").dataset
    count, found = session_lookup.matching_sessions(
        dataset, session_lookup.examples_with_item(dataset, "i3")
    )
    expected = {f"test{n}" for n, (_, items) in enumerate(logs.ring(200)[1]) if "i3" in items}
    assert set(found) == expected and count == len(expected) > 0


def test_a_typed_session_may_be_as_long_as_anywhere_else(open_page):
    logs.trained(LOG, "sknn")
    longest = "i1,i2," * 500
    assert (
        "1000. rank"
        in open_page("explorer", source=resets.TYPED, clicks=longest).markup["timeline"]
    )
    assert "Recommended for you" in open_page("live", cart=longest).markup["recommended"]
    page = open_page("live", errors=1, cart=longest + "i3")
    assert "has 1,001 items" in page.error[0].value.replace("\\", "")
    assert "Popular in this shop" in page.markup["recommended"] and "cart" not in page.query_params


def noise(items):
    """A session of five random clicks every hour, so that any edit moves some rank."""
    random = np.random.default_rng(0)
    sessions = [
        (logs.START + 3600 * hour, [f"i{item}" for item in random.integers(items, size=5)])
        for hour in range(240)
    ]
    return logs.frame(sessions[:200], sessions[200:])


def timeline_ranks(page):
    return [int(rank) for rank in re.findall(r"\d\. rank (\d+)", page.markup["timeline"])]


@pytest.mark.parametrize(
    ("query", "edits"),
    [
        ({"k-run": "30"}, WhatIf({"k": 30})),
        ({"days": "-5"}, WhatIf(days_later=-5)),
        ({"equal_ages": "true"}, WhatIf(equal_ages=True)),
        ({"edit": "i7,i8"}, WhatIf(clicks=["i7", "i8"])),
        ({"without": ",".join(LATEST)}, WhatIf(without=LATEST)),
    ],
    ids=["k", "days", "equal ages", "clicks", "neighbors"],
)
def test_a_what_if_gives_one_rank_for_each_item(open_page, monkeypatch, query, edits):
    run = logs.trained(noise(15), "stan")
    monkeypatch.setattr(predictions, "ranks", drawn := Mock(wraps=predictions.ranks))

    def ranks(session, here, elsewhere):
        viewed = session_lookup.stored_session(run.dataset, session)
        return [
            edit.answer(run, viewed.items[:step], viewed.time_at(step)).rank_of(viewed.items[step])
            for step, edit in enumerate([elsewhere, here, elsewhere, elsewhere], 1)
        ]

    for session in (f"test{number}" for number in range(40)):
        original = ranks(session, WhatIf(), WhatIf())
        expected = ranks(session, edits, replace(edits, clicks=(), without=()))
        if original[1] != expected[1]:
            break
    assert original[1] != expected[1]
    page = open_page("explorer", session=session, step="2", view="Whole session", **query)
    assert timeline_ranks(page) == expected
    assert f"ranks it <b>{expected[1]}</b> (originally {original[1]})" in page.markup["verdict"]
    assert [list(line) for line in drawn.call_args.args[0].values()] == [original, expected]


def test_the_item_map_shows_no_edits(open_page):
    logs.trained(noise(15), "narm")
    plain, edited = (open_page("map", step="2", edit=edit) for edit in ("", "i7,i8"))
    assert timeline_ranks(plain) == timeline_ranks(edited) and "edit" not in edited.query_params


def is_hit(page, run, **settings):
    session, step = page.query_params["session"], int(page.query_params["step"])
    run = sessrec.load(run)
    viewed = session_lookup.stored_session(run.dataset, session)
    answer = run.answer(viewed.items[:step], viewed.time_at(step), settings)
    return (answer.rank_of(viewed.items[step]) or np.inf) <= 20


def test_the_session_keeps_the_outcome_that_it_was_found_by(open_page):
    logs.trained(noise(50), "sknn")
    sessrec.train("run", name="pop", model="pop")
    sessrec.train("run", name="twin", model="sknn")

    page = open_page("explorer", run="run", rival="pop", outcome="The two runs disagree")
    assert is_hit(page, "run") != is_hit(page, "pop")
    labeled(page.selectbox, "Second run").select("twin").run()
    assert "session" not in page.query_params and "no session to show" in page.info[0].value

    page = open_page("explorer", run="run", outcome="Miss")
    for run in ("pop", "run"):
        labeled(page.selectbox, "Run").select(run).run()
        assert not is_hit(page, run)
        labeled(page.selectbox, "Outcome").select("Hit").run()
        labeled(page.selectbox, "Run").select("twin").run()
        assert is_hit(page, "twin")
        labeled(page.selectbox, "Outcome").select("Miss").run()

    flips = {"outcome": "The what-if settings flip it", "k-run": "1"}
    page = open_page("explorer", run="run", **flips)
    for k in (5, 20, 60):
        labeled(page.slider, "Neighbors").set_value(k).run()
        assert is_hit(page, "run") != is_hit(page, "run", k=k)

    labeled(page.text_input, "Session id").input("test0").run()
    assert page.query_params["session"] == "test0"
    assert labeled(page.selectbox, "Outcome").value == "Any"


def test_the_score_of_an_item_typed_by_name(open_page):
    names = {"i1": "Tent, large", "i2": "Twin", "i3": "Twin"}
    catalog = pd.DataFrame({"item_id": list(names), "name": list(names.values())})
    sessrec.import_log(LOG, name="shop", catalog=catalog)
    sessrec.train("shop", name="run", model="narm", settings={"dim": 8, "epochs": 1})
    by_id, by_name = (
        open_page("explorer", view="Score", item=typed) for typed in ("i1", "tent, LARGE")
    )
    assert by_name.get("plotly_chart")[0].proto.spec == by_id.get("plotly_chart")[0].proto.spec
    assert "Tent, large" in labeled(by_name.selectbox, "Where does").value
    for typed, words in (("twin", "Several items are called"), ("none", "No training session")):
        page = open_page("explorer", errors=1, view="Score", item=typed)
        assert words in page.error[0].value and labeled(page.selectbox, "Where does").value == typed


def test_a_sweep_keeps_its_lines_and_its_progress(open_page, monkeypatch):
    def start(title, verb, **arguments):
        job = jobs.Job(id="1", title=title, verb=verb, arguments=arguments, created=time.time())
        job.folder.mkdir(parents=True)
        job.write()

    monkeypatch.setattr(jobs, "start", start)
    monkeypatch.setattr(jobs, "_STARTING_SECONDS", 3600)
    logs.trained(LOG, "sknn", "z")
    page = open_page("ablations", vary="Neighbors (k)", method="retrained")
    labeled(page.button, "Start the sweep").click().run()
    for k in (3, 10, 30):
        sessrec.train("z", name=f"k={k}", model="sknn", settings={"k": k})
    link = dict(page.run().query_params)
    for tab in (page, open_page("ablations", **link)):
        assert tab.multiselect[0].value == ["z"]
        assert [button.label for button in tab.button] == ["Cancel"]
    fresh = open_page("ablations")
    assert "z" in fresh.multiselect[0].value and fresh.get("progress")
    labeled(fresh.button, "Cancel").click().run()
    assert (jobs.jobs("curves")[0].folder / "cancel").exists()


def test_a_link_holds_an_emptied_choice_of_runs(open_page):
    logs.trained(LOG, "sknn")
    page = open_page("compare").multiselect[0].set_value([]).run()
    assert open_page("compare", **page.query_params).multiselect[0].value == []


def test_what_if_equals_asking_that_way():
    run = logs.trained(LOG, "tscia-narm")
    start = TEST[0][0][0]
    edited = WhatIf({"k": 2}, -0.01, clicks=["i5", "i4"]).answer(run, ["i1"], start)
    asked = sessrec.explain(run, ["i5", "i4"], at=start - 864, settings={"k": 2})
    assert edited.recommendations.equals(asked.recommendations)
    first, second = asked.neighbors["session"]
    fewer = WhatIf({"k": 2}, without=[first]).answer(run, ["i5", "i4"], start - 864)
    assert fewer.neighbors["session"].tolist() == [second]


def test_reasons_quote_the_parts():
    run = logs.trained(logs.frame([(1, "ab"), (2, "abc"), (3, "d")]), "sknn")
    found = reasons(sessrec.explain(run, ["a"]).trace, run.dataset.items.numbers(list("bcd")))
    assert found[:2] == ["2 similar sessions (+1.3)", "1 similar session (+0.58)"]
    assert "fills the list" in found[2]


def test_the_neighbor_map_places_each_neighbor():
    run = logs.trained(logs.frame(*logs.ring()), "stan", k=30)
    table = readable_neighbors(sessrec.explain(run, ["i1", "i2"]), [], run.dataset.items.names)
    marks = re.findall(
        r'cx="(.*?)%" cy="(.*?)" r="(.*?)".*?data-value="(\d+)"', neighbor_map(table, "red")
    )
    x, y, radius, number = np.array(marks, float).T
    table = table.iloc[number.astype(int) - 1]
    for drawn, column in ((x, "age"), (-y, "similarity"), (radius**2, "weight")):
        assert np.corrcoef(drawn, table[column])[0, 1] > 0.995


def test_the_item_map_keeps_close_items_close():
    run = logs.trained(logs.frame(*logs.ring()), "icm-sr", epochs=4)
    places = item_map(run, np.array([0])).set_index("item").loc[[f"i{n}" for n in range(40)]]
    points = places[["x", "y"]].to_numpy()
    beside, across = (
        np.linalg.norm(points - np.roll(points, n, 0), axis=1).mean() for n in (1, 20)
    )
    assert beside < 0.6 * across
