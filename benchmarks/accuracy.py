"""AutoELM beside boosted trees, RealMLP and readers of words, at their defaults on one thread.

The folder must hold NAME.csv for each table in benchmarks/tables.py, with a column `target`.
Each result is kept as it comes, so a run that is stopped goes on from there.
"""

import argparse
import importlib
import importlib.util
import json
import time
import warnings
from pathlib import Path

import pandas as pd
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from benchmarks import accuracy_report
from benchmarks.accuracy_report import (
    BAGGED,
    CALENDAR,
    CATBOOST,
    LARGE,
    LIGHTGBM,
    LINEAR,
    ON_TFIDF,
    ONE,
    OURS,
    REALMLP,
    SKRUB,
    WORD_PEERS,
)
from benchmarks.strong_peers import BaggedCatBoost, LargeLightGBM, TooSlow
from benchmarks.tables import TABLES, WORDS, Split, load_split
from benchmarks.word_peers import tfidf_matrix, tuned_linear

ORDINARY = OURS, ONE, LIGHTGBM, CATBOOST, LIGHTGBM + CALENDAR, CATBOOST + CALENDAR, BAGGED, REALMLP
MODELS = *ORDINARY, SKRUB, LINEAR, ON_TFIDF


def contender(name: str, split: Split, seed: int):
    """The model, and the table in the form that suits it best."""

    def kind(module, prefix):
        suffix = "Classifier" if split.classes else "Regressor"
        return getattr(importlib.import_module(module), prefix + suffix)

    X = split.X
    if name in (OURS, ONE):
        return kind("growelm", "AutoELM")(1 if name == ONE else None, random_state=seed), X
    if name in (BAGGED, LARGE):
        model, X = contender(CATBOOST if name == BAGGED else LIGHTGBM + CALENDAR, split, seed)
        if name == BAGGED:
            return BaggedCatBoost(model, split.classes), X
        if "date" in X:
            date = split.X.date.dt
            X = X.assign(date_month=date.month, date_day=date.day, date_of_year=date.day_of_year)
        return LargeLightGBM(model, split.leaves), X
    if name == SKRUB:
        task = "classifier" if split.classes else "regressor"
        model = importlib.import_module("skrub").tabular_pipeline(task, n_jobs=1)
        return model.set_params(**{f"{model.steps[-1][0]}__random_state": seed}), X
    if "date" in X:
        if name.endswith(CALENDAR):
            X = X.assign(date_hour=X.date.dt.hour, date_weekday=X.date.dt.day_of_week)
        X = X.assign(date=(X.date - pd.Timestamp(0)).dt.total_seconds())
    text = X.columns.difference(X.select_dtypes(["number", "bool"]).columns).tolist()
    if name.startswith(LIGHTGBM):
        model = kind("lightgbm", "LGBM")(random_state=seed, n_jobs=1, verbose=-1)
        return model, X.astype(dict.fromkeys(text, "category"))
    X = X.fillna(dict.fromkeys(text, "missing"))
    if name in (LINEAR, ON_TFIDF):
        last = tuned_linear(split.classes) if name == LINEAR else contender(OURS, split, seed)[0]
        X = X.astype(dict.fromkeys(text, str))
        return make_pipeline(tfidf_matrix(X[: split.n_training], text), last), X
    if name.startswith(CATBOOST):
        quiet = {"verbose": 0, "allow_writing_files": False}
        model = kind("catboost", "CatBoost")(random_seed=seed, thread_count=1, **quiet)
        return model.set_params(cat_features=text), X
    # RealMLP takes no gaps in numbers. By default it stops on accuracy, not on the log loss.
    metric = {"val_metric_name": "cross_entropy", "use_ls": False} if split.classes else {}
    model = kind("pytabkit", "RealMLP_TD_")(random_state=seed, n_threads=1, device="cpu", **metric)
    X = X.fillna(X[: split.n_training].median(numeric_only=True))
    return model, X.astype(dict.fromkeys(text, "category"))


def measure(name: str, split: Split, seed: int) -> dict[str, float]:
    """Times are those of the processor, and include each library's reading of the frame."""
    model, X = contender(name, split, seed)
    training, test = X[: split.n_training], X[split.n_training :]
    start = time.process_time()
    try:
        model.fit(training, split.y[: split.n_training])
    except TooSlow:
        return {"seconds": time.process_time() - start, "loss": None}
    fitted = time.process_time()
    model.predict(test)
    result = {"seconds": fitted - start, "predict seconds": time.process_time() - fitted}
    result["loss"] = split.loss(model, test)
    return result | {"nodes": getattr(model, "n_nodes_", None)}


def read_records(path: Path) -> dict[tuple[str, str, int], dict]:
    """Of several results for one model, table and split, the last counts."""
    records = map(json.loads, path.read_text().splitlines() if path.exists() else ())
    return {(each["model"], each["table"], each["split"]): each for each in records}


def run(options: argparse.Namespace) -> None:
    done = {key for key in read_records(options.records) if key[0] not in options.again}
    realmlp_seconds = 60 * options.realmlp_minutes * bool(importlib.util.find_spec("pytabkit"))
    for seed in range(options.splits):
        splits = {table: load_split(options.data, table, seed) for table in options.tables}
        for table, split in sorted(splits.items(), key=lambda item: len(item[1].y)):
            for name in options.models:
                is_moot = name.endswith(CALENDAR) and "date" not in split.X
                is_moot |= name not in (
                    (OURS, ON_TFIDF, *WORD_PEERS) if table in WORDS else ORDINARY
                )
                if (name, table, seed) in done or is_moot:
                    continue
                if (name in (BAGGED, REALMLP) and seed > 0) or (
                    name == REALMLP and realmlp_seconds <= 0
                ):
                    continue
                record = {"model": name, "table": table, "split": seed} | measure(name, split, seed)
                realmlp_seconds -= record["seconds"] * (name == REALMLP)
                with options.records.open("a") as file:
                    print(json.dumps(record), file=file)
            print("measured", table, seed, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--records", type=Path, default=Path("build/accuracy.jsonl"))
    parser.add_argument("--models", nargs="*", choices=MODELS, default=MODELS)
    parser.add_argument("--tables", nargs="*", choices=TABLES + WORDS, default=TABLES + WORDS)
    parser.add_argument("--again", nargs="*", choices=MODELS, default=(), help="measure these anew")
    parser.add_argument("--realmlp-minutes", type=float, default=20, help="smallest tables first")
    parser.add_argument("--write", action="store_true", help="renew docs/accuracy.md and its plot")
    options = parser.parse_args()
    options.records.parent.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        run(options)
    accuracy_report.report(
        pd.DataFrame(read_records(options.records).values()), write=options.write
    )


if __name__ == "__main__":
    main()
