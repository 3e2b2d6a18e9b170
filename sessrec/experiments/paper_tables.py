"""The papers' tables, and the answers to their questions, as text. Figures are in percent."""

from pathlib import Path

import pandas as pd

from sessrec.evaluation.metrics import HEADLINE, metric_label
from sessrec.evaluation.presenting import with_interval
from sessrec.evaluation.results import COVERAGE
from sessrec.experiments.results import ReproductionResults, model_labels, rows_where
from sessrec.models.registry import MODELS

_ICM_BASELINES = [
    "s-pop",
    "item-knn",
    "fpmc",
    "gru4rec",
    "narm",
    "stamp",
    "sr-gnn",
    "rnn-knn",
    "csrm",
]
_TSCIA_NEURAL = ["narm", "stamp", "csrm", "tscia-narm", "tscia-stamp"]
_TSCIA_OTHERS = ["pop", "s-pop", "item-knn", "sknn", "gru4rec"]


def all_tables(results: ReproductionResults) -> dict[str, pd.DataFrame]:
    """Every table of the `results`, by the name of its file."""
    return {
        **{f"accuracy-{dataset}": accuracy(results, dataset) for dataset in results.datasets},
        "icm-sr-table-2": icm_sr_table_2(results),
        "tscia-table-2": _side_by_side(results, _TSCIA_OTHERS + _TSCIA_NEURAL, HEADLINE),
        "tscia-table-3": _side_by_side(
            results, _TSCIA_NEURAL, ("recall@10", "mrr@10", "recall@5", "mrr@5")
        ),
        "gain-from-neighbors": gain(results, "k", "0"),
        "gain-from-intent": gain(results, "intent_items", "0"),
        "gain-from-time": gain(results, "time_encoding", "false"),
        "enough-neighbors": enough_neighbors(results),
    }


def default_of(model: str, setting: str) -> str:
    """The default of a built-in `model` for the `setting`, spelled as in results."""
    return str(getattr(MODELS[model].CONFIG(), setting)).lower()


def published(results: ReproductionResults, dataset: str) -> pd.DataFrame:
    """The figures that ICM-SR's Table 2 prints, by model.

    There are none unless the `dataset` of the `results` has the very counts of one of the paper's.
    """
    counts = {
        f"{part}_examples": results.datasets[dataset][part]["examples"]
        for part in ("train", "test")
    }
    return rows_where(pd.read_csv(Path(__file__).with_name("published.csv")), **counts).set_index(
        "model"
    )


def accuracy(results: ReproductionResults, dataset: str) -> pd.DataFrame:
    """Every model of the `results` on one `dataset`, best first, with its training time."""
    rows = results.models(dataset).sort_values("recall@20", ascending=False)
    table = pd.DataFrame(
        {
            "Model": model_labels(rows),
            **{metric_label(metric): with_interval(rows, metric) for metric in HEADLINE},
            "Coverage": (100 * rows[COVERAGE]).map("{:.1f}".format),
            "Training": rows["seconds"].map("{:,.0f} s".format),
        }
    )
    printed = 100 * published(results, dataset)[list(HEADLINE)]
    texts = {model: f"{recall:.2f} / {mrr:.2f}" for model, recall, mrr in printed.itertuples()}
    if texts:
        table["ICM-SR's paper"] = rows["model"].map(texts).fillna("")
    return table


def _side_by_side(
    results: ReproductionResults, models: list[str], metrics: tuple[str, ...]
) -> pd.DataFrame:
    columns = {}
    for dataset in results.datasets:
        rows = rows_where(results.models(dataset), recipe="fast").set_index("model").reindex(models)
        for metric in metrics:
            columns[f"{dataset} {metric_label(metric)}"] = (
                (100 * rows[metric])
                .map("{:.2f}".format, na_action="ignore")
                .astype(object)
                .fillna("")
            )
    return pd.DataFrame(columns).rename_axis("Model").reset_index()


def icm_sr_table_2(results: ReproductionResults) -> pd.DataFrame:
    """ICM-SR's Table 2 from the `results`. The two last rows stand for its significance marks."""
    table = _side_by_side(results, [*_ICM_BASELINES, "icm-sr-narm", "icm-sr"], HEADLINE)
    marks: dict[str, dict[str, str]] = {}
    for dataset in results.datasets:
        for metric in HEADLINE:
            tests = rows_where(results.differences, dataset=dataset, value="icm-sr", metric=metric)
            baselines = tests[tests["against"].isin(_ICM_BASELINES)].nsmallest(1, "difference")
            rivals = {
                "the best baseline": baselines,
                "icm-sr-narm": rows_where(tests, against="icm-sr-narm"),
            }
            for rival, rows in rivals.items():
                label = f"icm-sr against {rival}"
                row = marks.setdefault(label, {"Model": label})
                row[f"{dataset} {metric_label(metric)}"] = "".join(_verdicts(rows))
    return pd.concat([table, pd.DataFrame(marks.values())], ignore_index=True)


def _verdicts(differences: pd.DataFrame) -> list[str]:
    texts = with_interval(differences, "difference", signed=True)
    return [
        f"{text} sig." if is_significant else text
        for text, is_significant in zip(texts, differences["significant"], strict=True)
    ]


def gain(results: ReproductionResults, setting: str, off: str) -> pd.DataFrame:
    """Each model of the `results` minus the same model trained with `off` for the `setting`."""
    rows = rows_where(results.differences, setting=setting, method="retrained", against=off)
    rows = rows[rows["value"] == [default_of(model, setting) for model in rows["model"]]]
    first = rows_where(rows, metric=HEADLINE[0])
    return pd.DataFrame(
        {
            "Dataset": first["dataset"],
            "Model": first["model"],
            **{
                metric_label(metric): _verdicts(rows_where(rows, metric=metric))
                for metric in HEADLINE
            },
        }
    )


def enough_neighbors(results: ReproductionResults) -> pd.DataFrame:
    """For each curve over k in the `results`, the smallest k that is enough.

    That is the first that no larger one beats significantly in Recall@20.
    """
    found = []
    tests = rows_where(results.differences, setting="k", metric=HEADLINE[0])
    for (dataset, model, method), curve in tests.groupby(
        ["dataset", "model", "method"], sort=False
    ):
        ks = list(dict.fromkeys([*curve["against"], *curve["value"]]))
        beaten = set(curve.loc[curve["significant"] & (curve["difference"] > 0), "against"])
        place = next(at for at, k in enumerate(ks) if k not in beaten)
        if len(ks) > 2:
            steps = [
                rows_where(curve, value=ks[place], against=ks[0]),
                rows_where(curve, value=ks[-1], against=ks[place]),
            ]
            found.append(
                [
                    dataset,
                    model,
                    method,
                    f"{ks[0]} to {ks[-1]}",
                    ks[place],
                    *("".join(_verdicts(step)) for step in steps),
                ]
            )
    return pd.DataFrame(
        found,
        columns=[
            "Dataset",
            "Model",
            "Method",
            "k tried",
            "Enough",
            "Gain up to it",
            "Gain beyond it",
        ],
    )
