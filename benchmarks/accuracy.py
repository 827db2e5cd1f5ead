"""AutoELM beside the models that people use, all at their defaults and on one thread.

The folder must hold NAME.csv for each table in benchmarks/tables.py, with a column `target`.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn import ensemble, linear_model, neural_network
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import growelm
from benchmarks import accuracy_report, peers
from benchmarks.accuracy_report import BOOSTING, CATBOOST, MLP, NODE_COUNTS, OURS, sized
from benchmarks.tables import CLASSIFICATION, REGRESSION, Split, load_split


class TunedHpelm:
    """hpelm with the size and ridge that are best on a held-back sixth."""

    def __init__(self, classes, seed):
        self.classes, self.seed = classes, seed

    def fit(self, X, y):
        np.random.seed(self.seed)  # noqa: NPY002  (hpelm draws from the global state)
        T = 2.0 * np.eye(y.max() + 1)[y] - 1 if self.classes else y[:, None]
        held, trials = len(X) // 6, {}
        for nodes in (64, 256, 1024):
            model = peers.fit_hpelm(X[held:], T[held:], nodes, 1000, alpha=1e-3)
            gram, right = model.nnet.get_corr()
            H = model.project(X[:held])
            for alpha in (1e-3, 0.1, 10):
                weights = model.nnet.solve_corr(gram + (alpha - 1e-3) * np.eye(nodes), right)
                trials[nodes, alpha] = np.mean((H @ weights - T[:held]) ** 2)
        nodes, alpha = min(trials, key=trials.get)
        self.model = peers.fit_hpelm(X, T, nodes, 1000, alpha)
        return self

    def predict(self, X):
        outputs = self.model.predict(X)
        return outputs.argmax(axis=1) if self.classes else outputs[:, 0]


def contenders(classes: bool, seed: int) -> dict[str, object]:
    def pick(module, name):
        return getattr(module, name.format("Classifier" if classes else "Regressor"))

    auto, plain = pick(growelm, "AutoELM{}"), pick(growelm, "ELM{}")
    ridge = linear_model.RidgeClassifierCV if classes else linear_model.RidgeCV
    catboost = CatBoostClassifier if classes else CatBoostRegressor
    models = {
        OURS: auto(random_state=seed),
        MLP: pick(neural_network, "MLP{}")(random_state=seed),
        BOOSTING: pick(ensemble, "HistGradientBoosting{}")(random_state=seed),
        "extra trees": pick(ensemble, "ExtraTrees{}")(random_state=seed),
        "Nystroem + ridge": make_pipeline(
            Nystroem(n_components=500, random_state=seed), ridge(np.logspace(-4, 2, 7))
        ),
        CATBOOST: catboost(random_seed=seed, thread_count=1, verbose=0, allow_writing_files=False),
        "tuned hpelm": TunedHpelm(classes, seed),
    }
    for nodes in NODE_COUNTS:
        models[sized("one AutoELM network", nodes)] = auto(1, max_nodes=nodes, random_state=seed)
        models[sized("uniform, k = 1", nodes)] = plain(
            nodes, n_candidates=1, sampler="uniform", random_state=seed
        )
        models[sized("plain defaults", nodes)] = plain(nodes, random_state=seed)
    return models


def measure(model, split: Split) -> dict[str, float]:
    """AutoELM gets the raw frames, so its time includes the encoding; the others' does not."""
    is_auto = isinstance(model, growelm.AutoELMRegressor | growelm.AutoELMClassifier)
    train, test = split.frames if is_auto else split.arrays
    start = time.perf_counter()
    model.fit(train, split.y_train)
    result = {"seconds": time.perf_counter() - start}
    result["error"] = split.error(np.ravel(model.predict(test)))
    if hasattr(model, "predict_proba"):
        result["log loss"] = log_loss(split.y_test, model.predict_proba(test))
    if hasattr(model, "predict_interval"):
        low, high = model.predict_interval(test).T
        result["coverage"] = np.mean((low <= split.y_test) & (split.y_test <= high))
    if is_auto:
        result |= {"nodes": model.n_nodes_, "estimate": model.validation_error_}
    return result


def run(folder: Path, splits: int) -> pd.DataFrame:
    records = []
    for table in REGRESSION + CLASSIFICATION:
        for seed in range(splits):
            split = load_split(folder, table, table in CLASSIFICATION, seed)
            for name, model in contenders(split.classes, seed).items():
                records.append({"table": table, "model": name, **measure(model, split)})
        print("measured", table, flush=True)
    return pd.DataFrame(records)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--records", type=Path, help="keep every measurement in this CSV file")
    parser.add_argument("--write", action="store_true", help="renew docs/accuracy.md and its plot")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        records = run(options.data, options.splits)
    if options.records:
        records.to_csv(options.records, index=False)
    accuracy_report.report(records, write=options.write)


if __name__ == "__main__":
    main()
