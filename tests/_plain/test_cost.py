"""Work that could run on and on is refused, or bounded."""

from unittest import mock

import numpy as np
import pytest
import reference as ref

from growelm import ELMClassifier, ELMRegressor
from growelm._plain import stream

X, Y = ref.regression(300)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_too_many_candidates_are_refused_with_the_limit(method):
    with pytest.raises(ValueError, match="n_candidates must be at most 1,000,000"):
        getattr(ELMRegressor(n_candidates=10**9), method)(X, Y)


@pytest.mark.parametrize("max_nodes", [2000, 2**31 - 1])
def test_the_automatic_ridge_takes_no_more_nodes_than_distinct_rows(max_nodes):
    model = ELMRegressor(max_nodes, random_state=0).fit(X.repeat(2, axis=0), Y.repeat(2))
    assert (model.n_nodes_, model.stop_reason_) == (300, "rank")
    ref.assert_same_model(model, ELMRegressor(300, random_state=0).fit(X, Y, 2), X, 1e-6)


@pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier])
def test_a_stream_of_single_rows_chooses_nodes_on_a_few_times_its_rows(kind):
    y = Y if kind is ELMRegressor else np.sort(np.digitize(Y, [2, 3, 4]))
    model = kind(20, alpha=0.1, random_state=0)
    with mock.patch.object(stream, "grow", wraps=stream.grow) as grow:
        for n in range(1, 201):
            model.partial_fit(X[n - 1 : n], y[n - 1 : n])
            if n > 100:
                T = y[:n] if kind is ELMRegressor else ref.codes(y[:n], model.classes_)
                ref.assert_is_one_solve(model, X[:n], T)
    assert sum(len(call.args[1].chunk.X) for call in grow.call_args_list) < 7 * 200
    ref.assert_same_model(model, kind(20, alpha=0.1, random_state=0).fit(X[:200], y[:200]), X)


@pytest.mark.parametrize(
    "change",
    [{"max_nodes": 5}, {"max_nodes": 30}, {"activation": "relu"}, {"fit_intercept": False}],
)
def test_provisional_nodes_follow_a_changed_parameter_at_once(change):
    model = ELMRegressor(20, random_state=0).partial_fit(X[:100], Y[:100])
    model.set_params(**change).partial_fit(X[100:101], Y[100:101])
    ref.assert_same_model(model, ELMRegressor(**model.get_params()).fit(X[:101], Y[:101]), X)
