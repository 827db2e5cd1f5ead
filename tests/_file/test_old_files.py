"""Files written in each format give the answers recorded then."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import growelm
from growelm._file import migrations

RELEASED_FORMATS = 1, 2, 3
FOLDER = Path(__file__).parents[1] / "data"
RECORDS = {
    f"{path.parent.name}/{path.stem}": json.loads(path.read_text())
    for path in sorted(FOLDER.glob("format-*/*.json"))
}


def opened(name):
    record = RECORDS[name]
    X = pd.DataFrame(record["X"], columns=record["columns"]) if record["columns"] else record["X"]
    return growelm.load(FOLDER / f"{name}.elm"), X, record


@pytest.mark.parametrize("version", RELEASED_FORMATS)
def test_every_kind_of_model_has_a_file(version):
    estimators = {name for name in growelm.__all__ if name.endswith(("Regressor", "Classifier"))}
    estimators |= {"ELMTransformer"} if version > 1 else set()
    kinds = {record["kind"] for name, record in RECORDS.items() if f"-{version}/" in name}
    assert kinds == {"Network", *estimators}


@pytest.mark.parametrize("name", RECORDS)
def test_an_old_file_predicts_as_it_did(name):
    model, X, record = opened(name)
    assert type(model).__name__ == record["kind"]
    for method, expected in record["answers"].items():
        found = getattr(model, method)(X)
        if found.dtype.kind == "f":
            np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-11)
        else:
            assert found.tolist() == expected


@pytest.mark.parametrize("name", [name for name in RECORDS if "learned" in RECORDS[name]])
def test_an_old_file_shrinks_and_learns_on(name):
    model, X, record = opened(name)
    np.testing.assert_allclose(model.truncate(3).network_.predict(X), record["truncated"], 1e-8)
    model.set_params(alpha=model.alpha_)  # the automatic choice may improve
    model.partial_fit(X, record["y"])
    if "stream" in name:  # its nodes are drawn again, by a sampler that may improve
        assert len(model._fitted.growth.provisional_rows.X) == 30 + len(X)
    else:
        np.testing.assert_allclose(model.network_.predict(X), record["learned"], 1e-6, 1e-8)


def test_a_model_of_format_1_goes_on_with_exact_gains():
    model = opened("format-1/two-outputs")[0]
    assert (model.screening, model.dtype_) == (None, "float64")
    assert opened("format-2/two-outputs")[0].screening == "auto"


def test_a_model_of_format_1_reads_its_columns_as_it_did():
    """Its times are plain seconds, and its text is categories whatever it looks like."""
    X = pd.read_csv(FOLDER / "format-1" / "columns.csv", dtype={"price": str})
    expected = X.pop("prediction")
    X["when"] = pd.to_datetime(X.when, utc=True).dt.tz_convert("Asia/Tokyo")
    X["wait"], X["shop"] = pd.to_timedelta(X.wait), X.shop.astype("category")
    model = growelm.load(FOLDER / "format-1" / "columns.elm")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        np.testing.assert_allclose(model.predict(X), expected, rtol=1e-10)
    kinds = {column.name: column.kind for column in model.columns_}
    assert kinds == dict.fromkeys(X, "category") | {"when": "number", "wait": "number"}


def test_an_old_file_goes_through_each_later_migration_in_turn(monkeypatch):
    def append(text):
        def migrate(document, arrays):
            document["feature_names"][0] += text
            return document, arrays

        return migrate

    monkeypatch.setattr(
        migrations, "MIGRATIONS", [*migrations.MIGRATIONS, append("2"), append("3")]
    )
    assert opened("format-1/two-outputs")[0].feature_names_in_[0] == "a23"
