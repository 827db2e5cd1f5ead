"""Rows that belong together: groups, cv and X_val."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from model_zoo import assert_same
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection as splitters
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from telling import small

import growelm
from growelm import AutoELMClassifier, AutoELMRegressor
from growelm._file.splitters import SPLITTERS

pytestmark = pytest.mark.filterwarnings("error")


def people(count, seed=0, rows=25):
    """Near-equal rows for each person, who has an effect that no column explains."""
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(count), rows)
    traits, effects = rng.normal(size=(count, 4)), rng.normal(size=count)
    X = traits[who] + rng.normal(0, 0.02, (len(who), 4))
    return X, traits[who, 0] + effects[who] + rng.normal(0, 0.1, len(who)), who


def coverage(model, X, y):
    low, high = model.predict_interval(X).T
    return np.mean((low <= y) & (y <= high))


X, Y, WHO = people(200)
NEW = people(2000, seed=1, rows=1)[:2]


@pytest.mark.parametrize("cv", [None, GroupKFold(4)])
def test_intervals_hold_for_new_people(cv):
    model = AutoELMRegressor(random_state=0, cv=cv).fit(X, Y, groups=WHO)
    assert 0.84 < coverage(model, *NEW) < 0.97
    assert model.score(*NEW) > 0.35  # of 0.5 at best


def test_without_groups_the_people_are_found():
    with pytest.warns(growelm.DataWarning, match="groups"):
        assert coverage(small(max_nodes=400).fit(X, Y), *NEW) > 0.84


def test_probabilities_hold_for_new_people():
    model = AutoELMClassifier(random_state=0).fit(X, Y > 0, groups=WHO)
    stated = model.predict_proba(NEW[0]).max(axis=1).mean()
    assert stated == pytest.approx(model.score(NEW[0], NEW[1] > 0), abs=0.06)


@pytest.mark.parametrize("how", ["groups", "cv"])
def test_mean_targets_do_not_give_a_group_away(how):
    """Each pair of people shares a household, and all else is noise."""
    frame = pd.DataFrame({"person": [f"p{i}" for i in WHO], "home": [f"h{i // 2}" for i in WHO]})
    y = np.random.default_rng(0).normal(size=200)[WHO] + X[:, 0] % 0.01
    if how == "groups":
        model = small().fit(frame, y, groups=frame.person)
        assert model.columns_["person"].unused == "no value occurs in two groups"
    else:
        model = small(cv=list(GroupKFold(5).split(y, y, WHO)), n_networks=None).fit(frame, y)
    assert model.validation_error_ > 0.9 * y.std() > 3 * small().fit(frame, y).validation_error_


def test_any_labels_and_any_order_give_the_same_folds():
    order, expected = np.random.default_rng(0).permutation(len(Y)), small().fit(X, Y, groups=WHO)
    for groups in WHO.astype(str), WHO * 1.0, pd.Series(WHO, dtype="category"), WHO.tolist():
        shuffled = small().fit(X[order], Y[order], groups=pd.Series(groups)[order])
        assert_array_equal(shuffled.predict(X), expected.predict(X))


def test_a_time_series_split_sees_the_drift():
    rng, n = np.random.default_rng(0), 3000
    x, level = rng.normal(size=n), np.repeat(rng.normal(size=60), 50)
    frame, y = pd.DataFrame({"x": x, "week": [f"w{i // 50}" for i in range(n)]}), x + level
    new = pd.DataFrame({"x": x, "week": None}), x + rng.normal(size=n)
    models = [
        AutoELMRegressor(random_state=0, cv=cv).fit(frame, y) for cv in (None, TimeSeriesSplit(5))
    ]
    with pytest.warns(growelm.DataWarning, match="'week' is missing"):
        assert min(coverage(model, *new) for model in models) > 0.8
    assert models[0].validation_loss_ < 0.5 < 0.8 < models[1].validation_loss_


def test_each_split_gives_one_network_and_rows_in_none_are_not_used():
    splits = [(np.arange(0, 500), np.arange(500, 800)), (np.arange(300, 800), np.arange(300))] * 2
    model = small(n_networks=None, cv=splits).fit(X, Y)
    assert set(model._fitted.history.rounds[:, 0]) == {0, 1, 2, 3}
    assert_array_equal(
        model.predict(X), small(n_networks=4, cv=splits).fit(X[:800], Y[:800]).predict(X)
    )


@pytest.mark.parametrize("kind", [AutoELMRegressor, AutoELMClassifier])
def test_x_val_judges_and_is_never_trained_on(kind):
    """Only in X_val does one shop always have the target 1, so any training on it would show."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 900)
    frame = pd.DataFrame({"x": x, "shop": [f"s{i % 12}" for i in range(900)]})
    y = (x > 0) * 1
    shifted = np.where(frame.shop == "s3", 1, y)
    model = kind(random_state=0).fit(frame[:300], y[:300], X_val=frame[300:], y_val=shifted[300:])
    wrong = frame[(frame.shop == "s3") & (x < -0.3)]
    assert np.abs(model.predict(wrong)).mean() < 0.1
    assert model.validation_error_ > 0.03


def test_the_interval_is_that_of_the_errors_on_x_val():
    """Under 100 rows it has one width. Of 99 rows, the 90th error bounds 90% of new ones."""
    model = small().fit(X, Y, X_val=NEW[0][:99], y_val=NEW[1][:99])
    errors = np.sort(np.abs(model.predict(NEW[0][:99]) - NEW[1][:99]))
    assert_allclose(
        np.diff(model.predict_interval(X[:9])) / 2, errors[89] * (1 + 2 / 99), rtol=1e-4
    )


def test_metadata_is_routed_through_a_pipeline_and_a_search():
    scaled = StandardScaler().fit(X)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), small().set_fit_request(groups=True))
        search = GridSearchCV(pipeline, {"autoelmregressor__max_nodes": [48]}, cv=GroupKFold(2))
        search.fit(X, Y, groups=WHO)
        steps = [
            ("scale", StandardScaler()),
            ("elm", small().set_fit_request(X_val=True, y_val=True)),
        ]
        held = Pipeline(steps, transform_input=["X_val"]).fit(X, Y, X_val=NEW[0], y_val=NEW[1])
    Z = scaled.transform(X)
    assert_array_equal(search.predict(X), small().fit(Z, Y, groups=WHO).predict(Z))
    direct = small().fit(Z, Y, X_val=scaled.transform(NEW[0]), y_val=NEW[1])
    assert_array_equal(held.predict(X), direct.predict(Z))


def test_a_time_limit_samples_rows_with_their_groups():
    X, y, who = people(400, rows=250)
    model = AutoELMRegressor(time_limit=0.3, random_state=0).fit(X, y, groups=who)
    assert model.stop_reason_ == "time_limit"
    assert coverage(model, *NEW) > 0.84


@pytest.mark.parametrize(
    ("cv", "given", "cause"),
    [
        (None, {"groups": WHO[1:]}, r"groups has shape \(4999,\)"),
        (None, {"groups": np.where(WHO == 1, np.nan, WHO)}, "groups is missing in row 25"),
        (None, {"groups": 0 * WHO}, "at least two groups"),
        (list(splitters.ShuffleSplit().split(X)), {"groups": WHO}, "groups on both sides"),
        (GroupKFold(), {}, "'groups' parameter"),
        ([([0, 1], [1, 2])], {}, "row 1 on both sides"),
        ([([0, 1], [5000])], {}, "row numbers"),
        ([([0, 1], [])], {}, "split of cv"),
        ([], {}, "from 1 to 1000 splits"),
        (splitters.LeavePOut(3), {}, "from 1 to 1000 splits"),
        ("five", {}, "cv"),
        (None, {"X_val": X}, "together"),
        (3, {"X_val": X, "y_val": Y > 0}, "not with cv"),
        (None, {"X_val": X[:, 1:], "y_val": Y > 0}, "X_val.*3 features"),
        (None, {"X_val": X, "y_val": Y[1:] > 0}, "X_val.*inconsistent"),
        (None, {"X_val": X, "y_val": 2 * (Y > 0)}, "y_val.*class 2"),
    ],
)
def test_bad_arguments_are_refused(cv, given, cause):
    with pytest.raises(ValueError, match=cause):
        AutoELMClassifier(cv=cv).fit(X, Y > 0, **given)


@pytest.mark.parametrize("name", [*SPLITTERS, "list", "number"])
def test_a_file_keeps_the_splitter(name, tmp_path):
    arguments = {"PredefinedSplit": [[-1, 0, 1] * 4], "LeavePOut": [2], "LeavePGroupsOut": [2]}
    cv = {"list": list(KFold(2).split(X[:12])), "number": 3}.get(name)
    cv = cv or getattr(splitters, name)(*arguments.get(name, ()))
    model = small().fit(X[:50], Y[:50]).set_params(cv=cv)
    growelm.save(model, tmp_path / "model")
    loaded = growelm.load(tmp_path / "model").cv
    assert repr(loaded) == repr(cv)


def test_a_file_refuses_another_splitter_by_name(tmp_path):
    model = small(cv=type("KFold", (KFold,), {})()).fit(X[:50], Y[:50])
    with pytest.raises(ValueError, match=r"no way to hold cv=.*set_params"):
        growelm.save(model, tmp_path / "model")


def test_a_file_keeps_requests_for_metadata(tmp_path):
    with sklearn.config_context(enable_metadata_routing=True):
        automatic = small().set_fit_request(groups="person", sample_weight=True)
        plain = growelm.ELMClassifier(3).set_partial_fit_request(classes=True)
        plain.set_score_request(sample_weight=False)
    for model in automatic.fit(X[:50], Y[:50]), plain.fit(X, Y > 0):
        growelm.save(model, tmp_path / "model")
        loaded = growelm.load(tmp_path / "model")
        assert str(loaded.get_metadata_routing()) == str(model.get_metadata_routing())
        assert_same(loaded.get_params(), model.get_params())


@pytest.mark.parametrize("n_networks", [1, 2, None])
def test_a_class_of_one_group_does_not_upset_the_others(n_networks):
    rng, groups = np.random.default_rng(0), np.maximum(np.arange(1000) // 2, 19)
    X, is_rare = rng.normal(size=(2000, 2)), np.arange(2000) % 1000 < 40
    X[is_rare, 1] += 6
    y = np.where(is_rare, 2, X[:, 0] + rng.normal(0, 0.3, 2000) > 0)
    model = AutoELMClassifier(n_networks, random_state=0).fit(X[:1000], y[:1000], groups=groups)
    linear = LogisticRegression().fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > linear.score(X[1000:], y[1000:]) - 0.02
    assert np.sum(model.predict(X[1000:]) == 2) == pytest.approx(40, abs=4)
