"""Text where numbers belong, and text that UTF-8 cannot hold."""

import io
from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import skl2onnx
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from telling import small

import growelm
from growelm import AutoELMClassifier, ELMClassifier, ELMRegressor
from growelm.baselines import BatchELMRegressor
from growelm.export import to_c, to_onnx

X = np.random.default_rng(0).normal(size=(60, 2))
PRICES = ["12.5"] * 7 + ["$512.01"] * 53
ODD = "a\udc80b"  # as os.listdir gives a byte that is not UTF-8


@pytest.mark.parametrize(
    "container",
    [
        *(list, np.array, partial(np.array, dtype=object), pd.Series, pd.DataFrame, pl.Series),
        *(pd.Categorical, lambda cells: dd.from_pandas(pd.Series(cells), npartitions=1)),
    ],
)
def test_text_for_y_or_the_weights_is_named_and_shown(container):
    text, model = container(PRICES), ELMRegressor(3).fit(X, X[:, 0])
    for call in model.fit, model.partial_fit, model.score, small().fit:
        with pytest.raises(ValueError, match=r"^y must hold numbers.*'\$512.01'"):
            call(X, text)
        with pytest.raises(ValueError, match=r"^sample_weight must hold numbers.*'\$512.01'"):
            call(X, X[:, 0], text)
    with pytest.raises(ValueError, match=r"^y must hold numbers.*'\$512.01'"):
        BatchELMRegressor(3).fit(X, X[:, 0]).score(X, text)
    with pytest.raises(ValueError, match=r"y_val: y must hold numbers.*'\$512.01'"):
        small().fit(X, X[:, 0], X_val=X, y_val=text)


@pytest.mark.parametrize("place", ["name", "category", "label"])
def test_a_lone_surrogate_works_or_is_refused_by_name(place, tmp_path):
    def words(where, chosen):
        return pd.Series(np.where(chosen, ODD if place == where else "u", "A"), dtype=object)

    frame = pd.DataFrame({"size": X[:, 0], "kind": words("category", X[:, 1] > 0)})
    frame.columns = pd.Index([ODD if place == "name" else "size", "kind"], dtype=object)
    y = words("label", X.sum(axis=1) > 0)
    auto = AutoELMClassifier(2, max_nodes=8, random_state=0).fit(frame, y)
    numbers = frame.assign(kind=X[:, 1])
    for model, rows in (auto, frame), (ELMClassifier(5, random_state=0).fit(numbers, y), numbers):
        growelm.save(model, tmp_path / "model")
        assert_array_equal(growelm.load(tmp_path / "model").predict(rows), model.predict(rows))
        assert ODD not in to_c(model)
        codes = np.float32(model.network_.codes(rows))
        for export in to_onnx, partial(skl2onnx.to_onnx, X=codes):
            if place == "label":
                with pytest.raises(ValueError, match=r"class 'a\\udc80b' has a lone surrogate"):
                    export(model)
            else:
                assert export(model).SerializeToString()
    assert str(auto.columns_).encode().count(rb"a\udc80b") == (place == "name")

    figure = Figure(dpi=20)
    axes = figure.subplots(3)
    growelm.plot_importances(auto, axes[0])
    growelm.plot_growth(auto, frame, y, axes[1])
    growelm.plot_explanation(auto, frame[X[:, 1] > 0][:1], axes[2])
    figure.savefig(io.BytesIO())
    drawn = [axes[2].get_xlabel(), *(label.get_text() for label in axes[2].get_yticklabels())]
    assert "a\\udc80b" in " ".join(drawn)
