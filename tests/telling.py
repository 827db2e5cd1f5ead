"""What the tests of tables share."""

import contextlib
import io
import warnings

import pandas as pd

from growelm import AutoELMRegressor, DataWarning


def small(**changes):
    return AutoELMRegressor(**{"n_networks": 2, "max_nodes": 48, "random_state": 0} | changes)


@contextlib.contextmanager
def told(column, *phrases):
    """Exactly one warning: it names the column, has these phrases, and blames the caller."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    assert [each.category for each in caught] == [DataWarning], [str(w.message) for w in caught]
    assert "growelm" not in caught[0].filename.rpartition("tests")[2]
    for phrase in f"Column {column!r} ", *phrases:
        assert phrase in str(caught[0].message)


def through_csv(text, **options):
    return pd.read_csv(io.StringIO(text), **options)
