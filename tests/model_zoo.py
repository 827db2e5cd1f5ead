"""Small fitted models of every kind, for the tests of files and exports."""

import dataclasses
import functools
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import KFold

import growelm
from growelm._data.sparse import SparseRows
from growelm._features.columns import Reading
from growelm._features.encoding import Encoding, Kind
from growelm._model.layers import Layers
from growelm._model.network import network_from
from growelm._model.terms import Nodes

ACTIVATIONS = growelm._core.core.ACTIVATIONS


def rows(n=240, seed=0):
    """Features in raw units, a smooth target, and three classes."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n, 3))
    y = np.sin(z[:, 0]) + z[:, 1] * z[:, 2] / 2 + rng.normal(0, 0.1, n)
    return z * [1e-3, 1, 1e4] + [0, 5, -2e4], y, np.digitize(y, [-0.4, 0.4])


def messy_table(n=400, seed=0):
    """A frame with text, a column of many categories, gaps, a flag and a heavy tail."""
    rng = np.random.default_rng(seed)
    town, colour, size = rng.integers(60, size=n), rng.integers(3, size=n), rng.normal(size=n)
    frame = pd.DataFrame(
        {
            "size": np.where(rng.random(n) < 0.1, np.nan, np.exp(size)),
            "colour": np.array(["red", "grün", None], object)[colour],
            "town": [f"town {index}" for index in town],
            "is_new": rng.random(n) < 0.5,
        }
    )
    y = size + colour + np.sin(town) + frame["is_new"].to_numpy() + rng.normal(0, 0.1, n)
    return frame, y, np.array(["low", "mid", "high"])[np.digitize(y, [1, 2])]


def timed_table(n=400):
    """Hourly stamps over two years with gaps, a postcode, a price and a column to ignore."""
    rng = np.random.default_rng(0)
    hours = pd.to_timedelta(rng.integers(2 * 8760, size=n), "h")
    when = (pd.Timestamp("2022-01-01", tz="UTC") + hours).tz_convert("Europe/Oslo")
    code, price = rng.choice([150, 5003, 7010], n), rng.uniform(1, 9, n).round(2)
    y = np.sin(when.hour / 4) + (when.day_of_week > 4) + (code > 200) + price / 9
    frame = pd.DataFrame({"when": when, "code": code, "price": price, "note": "any"})
    frame.loc[::17, "when"] = pd.NaT
    return frame, np.asarray(y)


def grid_table(n, cells, noise=1.0):
    """X, y and its mean: random levels on a fine grid of two columns, and a coarse one of three."""
    rng = np.random.default_rng(0)
    X, fine, coarse = (
        rng.random((n, 5)),
        rng.normal(0, 0.7, (cells, cells)),
        rng.normal(0, 0.7, (4, 4, 4)),
    )
    truth = fine[*(X[:, :2].T * cells).astype(int)] + coarse[*(X[:, 2:].T * 4).astype(int)]
    return X, truth + rng.normal(0, noise, n), truth


def _with_deep_trees(target, **parameters):
    """Clusters of close rows, each with a level of its own. Any gain at all keeps the trees."""
    rng = np.random.default_rng(0)
    own = rng.integers(60, size=520)
    X = rng.normal(size=(60, 3))[own] + rng.normal(0, 0.03, (520, 3))
    model = growelm.AutoELMRegressor(1, random_state=0, **parameters)
    with (
        mock.patch.multiple("growelm._auto.short_depth", _SURE=0, _MIN_GAIN=0),
        pytest.warns(growelm.DataWarning, match="near copies"),
    ):
        return model.fit(X, target(rng.normal(size=60)[own])), X


def _with_boxes(kind, target):
    frame, y, _ = messy_table(1500)
    y = y + 2 * (frame["size"].to_numpy() * 4 % 2 < 1)
    return kind(1, max_nodes=360, random_state=0).fit(frame, target(y)), frame


def _with_pairs(kind, target):
    """Each shop has a level, and another for each size. Shops and sizes have gaps."""
    rng = np.random.default_rng(0)
    shop, size = rng.integers(50, size=1500), rng.integers(5, size=1500)
    y = rng.normal(size=50)[shop] + rng.normal(size=(50, 5))[shop, size] + rng.normal(0, 0.1, 1500)
    frame = pd.DataFrame({"size": size, "shop": pd.Categorical.from_codes(shop - 1, range(49))})
    frame["size"] = frame["size"].where(size < 4)
    return kind(2, max_nodes=24, random_state=0).fit(frame, target(y)), frame


def _with_new_cells(kind, target, **parameters):
    """It is asked of gaps that training never had."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.random(300), "b": rng.random(300)})
    frame["kind"] = np.array(["x", "y", "z"], object)[code := rng.integers(3, size=300)]
    model = kind(2, max_nodes=24, random_state=0, **parameters).fit(
        frame, target(frame.a + frame.b + code / 2)
    )
    return model, frame.mask(rng.random(frame.shape) < 0.15)


def _with_twins(kind, target):
    rng = np.random.default_rng(0)
    own = np.arange(200) // 5
    X = rng.normal(size=(40, 4))[own] + rng.normal(0, 0.01, (200, 4))
    with pytest.warns(growelm.DataWarning, match="near copies"):
        return kind(1, random_state=0).fit(X, target(rng.normal(size=40)[own])), X


def _with_trend(kind, target, n_series=6, **parameters):
    """Two years of shops and items, each with a slope. It is asked of a third year too."""
    rng = np.random.default_rng(0)
    week, series = np.divmod(rng.permutation(150 * n_series), n_series)
    frame = pd.DataFrame({"shop": 10 + series // 2, "item": np.array(["a", "b"])[series % 2]})
    frame["week"] = pd.Timestamp("2021-01-04") + pd.to_timedelta(7 * week, "D")
    y = np.array([2, -1, -2, 3, 1, 0])[series] * week / 50 + np.sin(week / 8.3)
    y, is_past = target(y + rng.normal(0, 0.2, len(y))), week < 100
    model = kind(2, max_nodes=48, random_state=0, **parameters).fit(frame[is_past], y[is_past])
    frame.loc[::13, "shop"] = 13
    return model, frame


def _timed(**parameters):
    X, y = timed_table()
    kinds, cv = {"code": "category", 3: "ignore"}, KFold(2, shuffle=True, random_state=1)
    model = growelm.AutoELMRegressor(max_nodes=24, random_state=0, column_kinds=kinds, cv=cv)
    return model.set_params(**parameters).fit(X, y), X


def network_of_every_kind(activation, names=("a", "b", "c"), categories=("x", "y", "z")):
    """Built by hand, with the kinds out of order. Returns it with rows for every branch."""
    rng = np.random.default_rng(1)
    features = np.array(
        [
            (Kind.LOOKUP, 1, 3, 3, 0.1, 1.5),
            (Kind.ASINH, 0, 2.5, 0.7, 0.2, 0.8),
            (Kind.EQUALS, 1, 2, 1, 0.3, 2),
            (Kind.MISSING, 0, 0, 1, 0.1, 2),
            (Kind.LINEAR, 2, -4, 3, -0.2, 1.1),
            (Kind.LOOKUP, 1, 0, 3, 0, -1),
            (Kind.MISSING, 1, 0, 1, 0.2, 2),
        ],
        dtype=float,
    )
    readings = Reading(), Reading("category", "text", categories, unknown=0.5), Reading()
    encoding = Encoding(3, features, names, readings, rng.normal(size=6))
    nodes = np.vstack([rng.normal(size=(7, 9)), rng.uniform(0.02, 0.2, 9)])
    coef, intercept = rng.normal(size=(9, 2)), np.array([3.0, -1.0])
    text = np.array([*categories, "never seen", None], object)[rng.integers(5, size=60)]
    X = np.array([rng.normal(2, 3, 60), text, rng.normal(-4, 3, 60)], object).T
    X[::7, 0] = X[::11, 2] = np.nan
    return network_from(Layers(encoding, [Nodes(coef, nodes, activation)], intercept)), X


def _plain(kind, target, frame=False, **parameters):
    X, y, index = rows()
    X = pd.DataFrame(X, columns=["a", "b", "c"]) if frame else X
    return kind(**{"max_nodes": 12, "random_state": 0} | parameters).fit(X, target(y, index)), X


def _automatic(kind, target, X=None, **parameters):
    frame, y, labels = messy_table()
    X = frame if X is None else X
    return kind(2, max_nodes=24, random_state=0, **parameters).fit(X, target(y, labels)), X


def _without_nodes(model, X):
    return model.truncate(0), X


def _stream(kind, column):
    data = rows()
    return kind(8, random_state=0).partial_fit(data[0][:30], data[column][:30]), data[0]


def _sparse_stream():
    X, y, _ = rows()
    first = sparse.csr_array(X[:30] * (np.arange(90).reshape(30, 3) % 4 > 0))
    return growelm.ELMRegressor(8, random_state=0).partial_fit(first, y[:30]), X


_regressor = functools.partial(_plain, growelm.ELMRegressor)
_classifier = functools.partial(_plain, growelm.ELMClassifier)
_auto_regressor = functools.partial(_automatic, growelm.AutoELMRegressor)
_auto_classifier = functools.partial(_automatic, growelm.AutoELMClassifier)

MAKERS = {
    **{
        f"regressor-{name}": functools.partial(_regressor, lambda y, _: y, activation=name)
        for name in ACTIVATIONS
    },
    **{f"network-{name}": functools.partial(network_of_every_kind, name) for name in ACTIVATIONS},
    "two-outputs": lambda: _regressor(lambda y, _: np.c_[y, 100 * y**2], frame=True),
    "column-target": lambda: _regressor(lambda y, _: y[:, None], fit_intercept=False),
    "float32": lambda: _regressor(lambda y, _: y, dtype=np.float32),
    "int16": lambda: _regressor(lambda y, _: y, dtype=np.int16, alpha=0.1),
    "constant-target": lambda: _regressor(lambda y, _: 0 * y + 7.3),
    "no-nodes": lambda: _without_nodes(*_regressor(lambda y, _: y)),
    "nothing-at-all": lambda: _without_nodes(*_regressor(lambda y, _: y, fit_intercept=False)),
    "three-classes": lambda: _classifier(lambda _, i: np.array(["b", "ä", "cc"])[i], frame=True),
    "two-classes": lambda: _classifier(lambda _, i: 1 + (i > 0), class_weight={1: 2.0}),
    "booleans": lambda: _classifier(lambda _, i: i > 1, fit_intercept=False),
    "one-class": lambda: _classifier(lambda _, i: 0 * i + 4),
    "classes-no-nodes": lambda: _without_nodes(*_classifier(lambda _, i: i)),
    "links": lambda: _regressor(lambda y, _: np.c_[y, 100 * y**2], direct_links=True),
    "links-gaussian": lambda: _classifier(lambda _, i: i, direct_links=True, activation="gaussian"),
    "only-links": lambda: _without_nodes(*_regressor(lambda y, _: y, direct_links=True)),
    "labels": lambda: _classifier(lambda y, i: np.c_[y > 0, i == 1, y > 1]),
    "two-labels": lambda: _classifier(lambda y, i: np.c_[y > 0, i == 1], fit_intercept=False),
    "sparse-stream": _sparse_stream,
    "regression-stream": lambda: _stream(growelm.ELMRegressor, 1),
    "class-stream": lambda: _stream(growelm.ELMClassifier, 2),
    "auto-regressor": lambda: _auto_regressor(lambda y, _: y),
    "auto-two-outputs": lambda: _auto_regressor(lambda y, _: np.c_[y, y**2]),
    "auto-poisson": lambda: _auto_regressor(lambda y, _: np.exp(y / 2).round(), loss="poisson"),
    "auto-quantile": lambda: _auto_regressor(lambda y, _: y, loss="quantile", quantile=0.8),
    "auto-quantiles": lambda: _auto_regressor(
        lambda y, _: y.clip(0.7, 3.1), loss="quantile", quantile=[0.6, 0.4, 0.5]
    ),
    "auto-amounts": lambda: _auto_regressor(lambda y, _: np.exp(y)),
    "auto-tweedie": lambda: _auto_regressor(
        lambda y, _: y.clip(0), loss="tweedie", power=1.3, monotonic_cst=np.array([1, 0, 0, 0])
    ),
    "auto-classifier": lambda: _auto_classifier(lambda _, labels: labels),
    "auto-two-classes": lambda: _auto_classifier(lambda y, _: y > 1.5),
    "auto-boxes": lambda: _with_boxes(growelm.AutoELMRegressor, lambda y: np.c_[y, y > 2]),
    "auto-class-boxes": lambda: _with_boxes(growelm.AutoELMClassifier, lambda y: y // 2 % 3),
    "auto-deep": lambda: _with_deep_trees(lambda y: np.c_[y, 100 * y**2]),
    "auto-deep-poisson": lambda: _with_deep_trees(np.abs, loss="poisson"),
    "auto-pairs": lambda: _with_pairs(growelm.AutoELMRegressor, lambda y: y),
    "auto-class-pairs": lambda: _with_pairs(growelm.AutoELMClassifier, lambda y: y // 1.5 % 3),
    "auto-labels": lambda: _auto_classifier(lambda y, _: np.c_[y > 1, y % 2 < 1, y > 9]),
    "budget-labels": lambda: _auto_classifier(lambda y, _: np.c_[y > 1, y < 2], max_bytes=1300),
    "auto-times": _timed,
    "auto-trend": lambda: _with_trend(growelm.AutoELMRegressor, lambda y: y, 1),
    "auto-trends": lambda: _with_trend(growelm.AutoELMRegressor, lambda y: np.c_[y, 100 - 9 * y]),
    "auto-class-trends": lambda: _with_trend(growelm.AutoELMClassifier, lambda y: y > 1),
    "auto-new-gaps": lambda: _with_new_cells(growelm.AutoELMRegressor, np.exp),
    "auto-quantiles-new-gaps": lambda: _with_new_cells(
        growelm.AutoELMRegressor, lambda y: y.clip(0.8, 2.2), loss="quantile", quantile=[0.9, 0.1]
    ),
    "auto-class-new-gaps": lambda: _with_new_cells(growelm.AutoELMClassifier, lambda y: y > 1),
    "auto-classes-new-gaps": lambda: _with_new_cells(growelm.AutoELMClassifier, np.floor),
    "auto-class-twins": lambda: _with_twins(growelm.AutoELMClassifier, lambda y: y // 1 % 3),
    "budget-times": lambda: _timed(max_bytes=1900),
    "budget-poisson": lambda: _auto_regressor(
        lambda y, _: np.exp(y / 2).round(), loss="poisson", max_bytes=1500
    ),
    "budget-classes": lambda: _auto_classifier(lambda _, labels: labels, max_bytes=1300),
    "budget-ample": lambda: _auto_regressor(lambda y, _: np.c_[y, y**2], max_bytes=10**5),
    "auto-constant-columns": lambda: _auto_regressor(lambda y, _: y, np.ones((400, 2))),
}


@functools.cache
def fitted(name):
    """(model, X), shared between tests: copy the model before changing it."""
    return MAKERS[name]()


def transformer():
    """Not among the makers: it has no `predict`, and no export."""
    X = pd.DataFrame(rows()[0], columns=["a", "b", "c"])
    return growelm.ELMTransformer(9, random_state=0).fit(X), X


def network_of(model):
    return getattr(model, "network_", model)


def answers(model, X):
    methods = "predict", "predict_proba", "decision_function", "predict_interval", "transform"
    return {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}


def assert_same(a, b, place="model"):
    """Equal to the last bit, through every attribute, whether or not the file format knows it."""
    if isinstance(a, SparseRows):
        assert_same(vars(a), vars(b), place)
    elif isinstance(a, growelm.Network | Layers):
        assert_same(a.__reduce__()[1], b.__reduce__()[1], place)
    elif isinstance(a, np.random.RandomState):
        assert_same(a.get_state(), b.get_state(), place)
    elif not isinstance(a, type) and (
        dataclasses.is_dataclass(a) or hasattr(a, "get_params") or hasattr(a, "get_n_splits")
    ):
        assert type(a) is type(b), place
        assert_same(vars(a), vars(b), place)
    elif isinstance(a, dict):
        assert a.keys() == b.keys(), place
        for key in a:
            assert_same(a[key], b[key], f"{place}.{key}")
    elif isinstance(a, tuple):
        for index, pair in enumerate(zip(a, b, strict=True)):
            assert_same(*pair, f"{place}[{index}]")
    elif isinstance(a, np.ndarray):
        np.testing.assert_array_equal(b, a, err_msg=place, strict=True)
    else:
        assert a == b, place
