"""Each paper's model against a plain transcription of its equations."""

import numpy as np
import pytest
import torch

from sessrec.ingest.loading import load_log
from tests import logs
from tests.transcriptions import Transcription, random_model

ICM = {"intent_items": 4, "memory": 90, "candidates": 20, "k": 12}
CASES = [
    ("icm-sr", "icm_sr", "gru_and_last_click", ICM),
    ("icm-sr", "icm_sr", "gru_and_last_click", {**ICM, "memory": "all", "candidates": 13}),
    ("icm-sr", "icm_sr", "gru_and_last_click", {**ICM, "intent_items": 0}),
    ("icm-sr-narm", "icm_sr", "narm", ICM),
    ("tscia-narm", "tscia", "narm", {"k": 5}),
    ("tscia-stamp", "tscia", "stamp", {"k": 5}),
    ("tscia-narm", "tscia", "narm", {"k": 5, "time_encoding": False}),
]


@pytest.fixture(scope="module")
def data():
    return load_log(logs.frame(*logs.ring(sessions=70, items=15)))


@pytest.mark.parametrize("recipe", ["paper", "fast"])
@pytest.mark.parametrize(("name", "paper", "encoder", "settings"), CASES)
def test_model_equals_its_equations(data, name, paper, encoder, settings, recipe):
    model = random_model(name, recipe, settings, data)
    equations = getattr(Transcription(model, encoder), paper)
    train = data.train
    log = [(train.ended[row], list(train.items[train.clicks_of(row)])) for row in range(len(train))]
    prefixes = data.sessions.examples().prefixes[::5]
    prediction = model.predict(prefixes)
    counts = set()
    for row in range(len(prefixes)):
        session = list(prefixes.items[prefixes.starts[row] : prefixes.stops[row]])
        expected = equations(session, prefixes.times[row], log)
        trace = prediction.trace(row)
        scores = expected.pop("scores")
        np.testing.assert_allclose(prediction.scores[row], scores, atol=2e-4)
        np.testing.assert_allclose(trace.values(np.arange(len(scores))).sum(1), scores, atol=2e-4)
        if "intent" in expected:
            assert trace.intent.items.tolist() == expected.pop("intent")
        for field, values in expected.items():
            np.testing.assert_allclose(getattr(trace.neighbors, field), values, atol=1e-4)
        counts.add(len(expected["sessions"]))
    assert {0, settings["k"]} < counts, "the queries should have no, some and k neighbors"


@pytest.mark.parametrize("name", ["gru4rec", "narm", "stamp"])
def test_baseline_equals_its_equations(data, name):
    model = random_model(name, "paper", {}, data)
    plain = Transcription(model, "narm")
    vector = {
        "gru4rec": lambda session: plain.linear("readout", plain.gru_states(session)[-1]),
        "narm": plain.current,
        "stamp": lambda session: np.multiply(*plain.stamp(session)),
    }[name]
    prefixes = data.test.examples().prefixes
    for scores, start, stop in zip(
        model.predict(prefixes).scores, prefixes.starts, prefixes.stops, strict=True
    ):
        expected = plain.scores(vector(list(prefixes.items[start:stop])))
        np.testing.assert_allclose(scores, expected, atol=1e-4)


def test_icm_sr_parts_are_the_terms_of_equation_9(data):
    model = random_model("icm-sr", "paper", ICM, data)
    plain = Transcription(model, "gru_and_last_click")
    prefix = data.test.examples().prefixes[-1:]
    trace = model.predict(prefix).trace(0)
    state, last = plain.encode(list(prefix.items[prefix.starts[0] : prefix.stops[0]]))
    of_state, of_last = np.hsplit(plain.w["readout.weight"], 2)
    own = [(1 - trace.neighbor_gate) * z for z in (of_state @ state, of_last @ last)]
    borrowed = [
        weight * trace.neighbor_gate * plain.current(data.train[[session]].items[:length])
        for session, length, weight in zip(
            trace.neighbors.sessions,
            trace.neighbors.prefix_lengths,
            trace.neighbors.weight,
            strict=True,
        )
    ]
    expected = np.array(own + borrowed) @ plain.items[3]
    np.testing.assert_allclose(trace.values(np.array([3]))[0], expected, atol=1e-5)


def test_tscia_parts_go_to_the_neighbor_and_term_that_they_name(data):
    model = random_model("tscia-stamp", "paper", {"k": 5}, data)
    with torch.no_grad():
        evidence = model.retrieve(data.test.examples().prefixes[-1:], model.config)
        evidence.bank[evidence.bank_rows[0, 1]] = 0  # The second neighbor has no content,
        model.head.time.bias.copy_(-model.head.time.weight[:, 0] * evidence.ages[0, 3].log1p())
        trace = model.score(evidence).trace(0)  # and the fourth has no time vector.
    sizes = np.abs(trace.values(np.arange(data.items.known))).max(0)
    empty = [part for part, size in zip(trace.parts, sizes, strict=True) if size < 1e-6]
    assert [part[:2] for part in empty] == [("content", 1), ("time", 3)]
