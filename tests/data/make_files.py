"""Makes files of today's format. They stand for users' files, so this refuses to replace them."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import growelm
from growelm._file.migrations import FORMAT

FOLDER = Path(__file__).parent / f"format-{FORMAT}"
FOLDER.mkdir(exist_ok=True)
sys.path.insert(0, str(FOLDER.parent.parent))
from model_zoo import answers, fitted, rows, transformer  # noqa: E402


def typed_parameters():
    X, _, index = rows()
    model = growelm.ELMClassifier(
        np.int64(6),
        dtype=np.float64,
        random_state=np.random.RandomState(0),
        class_weight={0: 2.0, np.int64(1): np.float32(0.5)},
    )
    return model.fit(X, index), X


def words_and_units():
    rng, words = np.random.default_rng(0), ["slow", "good", "screen", "app", "crashes", "again"]
    notes, sizes = [" ".join(rng.choice(words, 5)) for _ in range(400)], rng.integers(1, 90, 400)
    X = pd.DataFrame({"note": notes, "size": [f"{size} kg" for size in sizes]})
    y = rng.poisson(np.exp(2 * X.note.str.contains("crashes") + sizes / 40 - 2))
    model = growelm.AutoELMRegressor(
        1, loss="poisson", column_kinds={"note": "text"}, monotonic_cst={"size": 1}, random_state=0
    ).fit(X, y)
    assert model.columns_["note"].words
    return model, X


def rare_class_and_empty_column():
    X, y, _ = rows()
    X = np.c_[X, 0 * y]
    return growelm.ELMClassifier(8, random_state=0).fit(X, y > np.quantile(y, 0.9)), X


MODELS = {
    name: fitted(name)
    for name in (
        "network-gaussian",
        "two-outputs",
        "three-classes",
        "booleans",
        "int16",
        "links",
        "labels",
        "sparse-stream",
        "regression-stream",
        "class-stream",
        "auto-regressor",
        "auto-poisson",
        "auto-classifier",
        "auto-times",
        "auto-boxes",
        "budget-classes",
        "auto-quantiles-new-gaps",
        "auto-amounts",
        "auto-tweedie",
        "auto-deep-poisson",
        "auto-pairs",
        "auto-labels",
        "auto-trends",
        "auto-class-new-gaps",
    )
} | {"typed-parameters": typed_parameters(), "transformer": transformer()}
MODELS |= {"auto-words": words_and_units(), "rare-class": rare_class_and_empty_column()}

for name, (model, table) in MODELS.items():
    X = table[:6]
    record = {
        "kind": type(model).__name__,
        "columns": list(X.columns) if hasattr(X, "columns") else None,
        "X": np.asarray(X).tolist(),
        "answers": {method: values.tolist() for method, values in answers(model, X).items()},
    }
    with (FOLDER / f"{name}.json").open("x") as file:
        growelm.save(model, FOLDER / f"{name}.elm", keep_rows=True)
        if hasattr(model, "staged_predict"):
            record["truncated"] = model.truncate(3).network_.predict(X).tolist()
            record["y"] = model.predict(X)[::-1].tolist()
            model.set_params(alpha=model.alpha_)
            record["learned"] = model.partial_fit(X, record["y"]).network_.predict(X).tolist()
        print(
            json.dumps(record, default=lambda time: None if time != time else str(time)), file=file
        )
