"""Makes files of today's format. They stand for users' files, so this refuses to replace them."""

import json
import sys
from pathlib import Path

import numpy as np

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
    )
} | {"typed-parameters": typed_parameters(), "transformer": transformer()}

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
