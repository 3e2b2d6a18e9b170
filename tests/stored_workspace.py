"""Freeze a tiny workspace of generated data, once for each new format.

SESSREC_HOME=tests/stored/format-N python -m tests.stored_workspace
"""

import json
import shutil

import pandas as pd

import sessrec
from sessrec.models.registry import MODELS
from sessrec.workspace.folders import RUNS, home
from tests import logs


def answers(name):
    answer = sessrec.explain(name, ["i3", "i4", "i6"], top=5, device="cpu")
    best, neighbors = answer.recommendations, answer.neighbors
    return {
        "items": best[["item", "name"]].to_numpy().tolist(),
        "scores": best["score"].tolist(),
        "neighbors": neighbors["session"][:3].tolist(),
        "hits": int((sessrec.ranks(name, device="cpu")["rank"] <= 2).sum()),
    }


def main():
    catalog = pd.DataFrame({"item_id": ["i7"], "name": ["Café table"], "category": ["Garden"]})
    sessrec.import_log(logs.frame(*logs.ring(400, 12)), name="shop", catalog=catalog)
    for model in MODELS:
        settings = {"dim": 16 if model == "gru4rec" else 8} if logs.is_neural(model) else {}
        sessrec.train("shop", name=model, model=model, settings=settings, device="cpu")
    later = logs.frame([(logs.START + 10**6, ["i3", "i4", "i6", "new"])]).assign(session_id="later")
    sessrec.extend("intent-vote", later, name="extended")
    lines = (f" {json.dumps(name)}: {json.dumps(answers(name))}" for name in RUNS.names())
    (home() / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    for derived in ("scores", "unfinished"):
        shutil.rmtree(home() / derived)
    for lock in home().glob(".*.lock"):
        lock.unlink()


if __name__ == "__main__":
    main()
