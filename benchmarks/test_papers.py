"""The papers command, on made-up data and with OpenML mocked."""

from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.pages import with_sections
from benchmarks.papers import __main__ as command
from benchmarks.papers import data


def made_up(name):
    _, rows, columns, _ = data.SOURCES[name]
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (rows, columns)))
    return X, pd.Series(np.where(X[0] > 5, "yes", "no"), dtype="category")


@pytest.fixture
def openml(monkeypatch):
    """What the mock holds, by OpenML id."""
    held = {}

    def fetch_openml(*, data_id, **options):
        if data_id not in held:
            raise URLError("no route")
        return held[data_id]

    monkeypatch.setattr(data, "fetch_openml", fetch_openml)
    return held


def test_it_runs_on_what_openml_has_and_names_the_rest(openml, tmp_path, capsys):
    openml[59] = made_up("ionosphere")
    openml[37] = made_up("wbcd")  # the wrong table
    with pytest.raises(SystemExit) as stop:
        command.main(["--trials", "1", "--figures", str(tmp_path)])
    named = {line.split()[3]: line for line in str(stop.value).splitlines()}
    assert set(named) == set(data.SOURCES) - {"ionosphere"}
    assert "OpenML id 531" in named["boston"] and "no route" in named["boston"]
    assert "expected 768 rows of 8 features" in named["pima"]
    assert "| **ionosphere** | EM-ELM | 100 | 0.8803 |" in capsys.readouterr().out
    assert [path.name for path in tmp_path.iterdir()] == ["papers-2016.png"]


def test_categories_and_empty_cells_follow_the_protocol(openml):
    X, _ = made_up("abalone")
    X[0] = pd.Categorical(np.resize(["M", "F", "I"], len(X)))
    X.loc[0, 1] = np.nan
    openml[183] = X, pd.Series(np.resize(["8", "9", "10", "11", "28"], len(X)), dtype="category")
    tables, _ = data.load(None)
    features, rings, _ = tables["abalone"]
    assert_array_equal(features[:3, 0], [1, -1, 0])
    assert_allclose(features[0, 1], np.median(features[1:, 1]))
    assert_allclose([features.min(axis=0), -features.max(axis=0)], -1)
    assert_allclose(rings[:5], [0, 0.05, 0.1, 0.15, 1], atol=1e-15)
    assert_array_equal(tables["abalone_classes"].y[:5], [0, 1, 1, 2, 2])


def test_the_page_is_not_written_from_part_of_the_data(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "DOCS", tmp_path / "docs")
    pd.concat(made_up("pima"), axis=1).to_csv(tmp_path / "pima.csv", index=False)
    with pytest.raises(SystemExit, match=r"wbcd\.csv") as stop:
        command.main(["--data", str(tmp_path), "--write"])
    assert "get pima" not in str(stop.value)
    assert not (tmp_path / "docs").exists()


def test_only_the_text_between_markers_is_replaced():
    page = "a\n<!-- begin x -->\n\n{}\n\n<!-- end x -->\nb"
    assert with_sections(page.format("old"), {"x": "new"}) == page.format("new")
    with pytest.raises(ValueError, match="begin y"):
        with_sections(page, {"y": "new"})
