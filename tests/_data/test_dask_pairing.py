"""X, y and the weights stay paired through Dask's shuffles, or are refused."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client
from reference import assert_same_model
from sklearn.base import clone
from telling import small

from growelm import ELMRegressor

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(600, 2)), columns=["a", "b"])
TABLE = TABLE.assign(key=RNG.integers(12, size=600), y=TABLE.a - TABLE.b, w=1 + (TABLE.a > 0))
NAMES = ["a", "b"]
KEYS = pd.DataFrame({"key": range(12), "more": 1.0})
STEPS = {
    "set_index": lambda frame: frame.set_index("key"),
    "sort_values": lambda frame: frame.sort_values("key"),
    "shuffle": lambda frame: frame.shuffle("key"),
    "merge": lambda frame: frame.merge(dd.from_pandas(KEYS, npartitions=4), broadcast=False),
    "a function": lambda frame: frame.map_partitions(lambda part: part.sample(frac=1)),
    "then more": lambda frame: frame.set_index("key").query("w > 0").repartition(npartitions=3),
}


@pytest.fixture(scope="module", params=["disk", "tasks", "p2p"])
def frame(request):
    with dask.config.set({"dataframe.shuffle.method": request.param}):
        if request.param != "p2p":
            yield dd.from_pandas(TABLE, npartitions=5)
            return
        with Client(
            processes=False,
            n_workers=2,
            threads_per_worker=2,
            dashboard_address=None,
            protocol="inproc",
        ):
            yield dd.from_pandas(TABLE, npartitions=5)


@pytest.mark.parametrize("step", STEPS)
def test_rows_stay_paired(frame, step):
    lazy = STEPS[step](frame)
    given, local = (lazy[NAMES], lazy.y, lazy.w), (TABLE[NAMES], TABLE.y, TABLE.w)
    plain = ELMRegressor(8, n_candidates=1, random_state=0)
    expected = clone(plain).fit(*local)
    assert_same_model(clone(plain).fit(*given), expected, local[0])
    assert_same_model(clone(plain).partial_fit(*given), expected, local[0])
    for model in expected, small().fit(*given, groups=lazy.w + lazy.a.round()):
        assert model.score(*given) == pytest.approx(model.score(*local))
        assert model.score(*local) > 0.98


def test_a_shuffle_that_only_feeds_a_number_is_no_obstacle(frame):
    X = frame[NAMES].fillna(frame.key.value_counts().max())
    assert ELMRegressor(8, random_state=0).fit(X, frame.y).score(X, frame.y) > 0.98


def test_rows_that_cannot_be_paired_are_refused(frame):
    lazy = frame.set_index("key")
    model = ELMRegressor(8, random_state=0).fit(TABLE[NAMES], TABLE.y)
    for X, y in (
        (lazy[NAMES], lazy.y.compute()),
        (lazy[NAMES].compute(), lazy.y),
        (lazy[NAMES], frame.y),
        (lazy[NAMES].to_dask_array(), lazy.y.to_dask_array()),
    ):
        for call in clone(model).fit, clone(model).partial_fit, model.score, small().fit:
            with pytest.raises(ValueError, match=r"X and y cannot be paired.*persist"):
                call(X, y)
    kept = lazy.persist()
    assert_same_model(clone(model).fit(kept[NAMES], kept.y.compute()), model, TABLE[NAMES])
