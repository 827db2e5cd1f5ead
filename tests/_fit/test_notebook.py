"""The tables that a notebook shows below scikit-learn's diagram."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import growelm
from growelm import AutoELMClassifier, AutoELMRegressor, ELMClassifier, ELMRegressor, ELMTransformer

START = '<div class="growelm-summary'
KINDS = [ELMRegressor, ELMClassifier, ELMTransformer, AutoELMRegressor, AutoELMClassifier]
X = np.random.default_rng(0).standard_normal((80, 3))
y = (X[:, 0] + X[:, 1] ** 2 > 1).astype(int)


def summary(model):
    html = model._repr_mimebundle_(include=None, exclude=None)["text/html"]
    diagram, start, rest = html.partition(START)
    assert "sk-estimator" in diagram
    assert model._repr_html_().endswith(start + rest)
    return start + rest


def tables(model):
    """The figures by name, and the columns' rows. The parser refuses markup that is not closed."""
    figures, columns = (
        [[cell.text or "" for cell in row] for row in table.iter("tr")]
        for table in ElementTree.fromstring(summary(model))
    )
    return dict(zip(*figures, strict=True)), columns[1:]


@pytest.mark.parametrize("kind", [AutoELMRegressor, AutoELMClassifier])
def test_an_automatic_model_shows_its_columns_and_validation_loss(kind):
    table = pd.DataFrame({"size": X[:, 0], "shop": np.where(y, "a", "b"), "same": 1})
    model = kind(1, random_state=0).fit(table.assign(size=table["size"][8:]), y)
    figures, columns = tables(model)
    loss, error, nodes, reason = figures.values()
    assert float(loss) == pytest.approx(model.validation_loss_, rel=1e-3)
    assert float(error) == pytest.approx(model.validation_error_, rel=1e-3)
    assert (nodes, reason) == (str(model.n_nodes_), model.stop_reason_)
    assert columns[0][:3] == ["size", "number", "10.0%"]
    assert columns[1][:4] == ["shop", "category", "0.0%", "2"]
    assert columns[2][-1] == model.columns_["same"].unused


@pytest.mark.parametrize("links", [False, True])
@pytest.mark.parametrize("n_nodes", [0, 30])
def test_a_plain_model_shows_the_error_of_its_own_predictions(n_nodes, links):
    model = ELMRegressor(30, direct_links=links, random_state=0).fit(X, 50 * y).truncate(n_nodes)
    figures, columns = tables(model)
    rmse = np.sqrt(np.mean((model.predict(X) - 50 * y) ** 2))
    assert float(figures["training RMSE"]) == pytest.approx(rmse, rel=1e-3)
    assert columns == [[str(j), "number"] for j in range(3)]


@pytest.mark.parametrize("kind", KINDS)
def test_names_are_escaped_and_shortened(kind):
    names = ["<script>alert(1)</script>", "a & 'b' </td>", "<" * 5000]
    model = kind(2, random_state=0).fit(pd.DataFrame(X, columns=names), y)
    assert [row[0] for row in tables(model)[1]] == [*names[:2], "<" * 100 + "…"]
    assert names[0] not in model._repr_html_()


@pytest.mark.parametrize("container", [pd.DataFrame, sparse.csr_matrix])
@pytest.mark.parametrize("kind", [ELMRegressor, AutoELMRegressor])
def test_thousands_of_columns_give_a_short_table(kind, container):
    model = kind(1, random_state=0).fit(container(np.pad(X, [(0, 0), (0, 1997)])), y)
    assert len(tables(model)[1]) == 30
    assert "30 of 2,000" in summary(model)
    assert len(summary(model)) < 12_000


@pytest.mark.parametrize("kind", KINDS)
def test_the_other_displays_are_scikit_learns_own(kind):
    model = kind(1, random_state=0)
    assert summary(model) == ""
    pipeline = make_pipeline(StandardScaler(), model).fit(X, y)
    assert kind.__name__ in pipeline._repr_html_()
    assert summary(pipeline) == ""
    with config_context(display="text"):
        assert not hasattr(model, "_repr_html_")
        assert model._repr_mimebundle_() == {"text/plain": repr(model)}


def test_an_old_file_without_a_validation_loss_shows_the_rest():
    model = growelm.load(Path(__file__).parents[1] / "data" / "format-1" / "auto-classifier.elm")
    assert list(tables(model)[0]) == ["validation misclassification rate", "nodes", "stop reason"]
