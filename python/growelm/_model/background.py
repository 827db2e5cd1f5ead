"""Made-up rows that stand for the training rows, which explanations are measured against."""

from typing import Any

import numpy as np

from growelm._base.types import Floats
from growelm._data.containers import Rows
from growelm._data.sources import Chunk, ColumnMoments

MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 256, 16, 2**17
_FINENESS = 4  # rows that are read for each one made


def background_of(X: Rows, weights: Any) -> Floats:
    """`X` is a random sample, as an encoding takes it.

    Each column holds evenly spaced quantiles. They are dealt out by the ranks of random mixtures of
    the rows, which keeps about the columns' correlations, and none of the rows.
    """
    count = int(np.clip(_MOST_CELLS // X.shape[1], _LEAST_ROWS, MOST_ROWS))
    levels, passed = (
        (np.arange(_FINENESS * count) + 0.4863) / (_FINENESS * count),
        np.cumsum(weights),
    )
    columns = np.asarray(X[np.searchsorted(passed, levels * passed[-1])], np.float64).T.copy()
    quantiles = np.sort(columns)[:, _FINENESS // 2 :: _FINENESS]  # with the gaps last
    low, high = quantiles[:, :1] / 2, np.fmax.reduce(quantiles, axis=1, keepdims=True) / 2
    places = np.fmin(columns[:, ::_FINENESS] / 2, high).clip(low) - low
    places = np.nan_to_num(places / np.where(high > low, high - low, 1))
    # To turn each frequency by one angle in all columns is an orthogonal mixture of the rows.
    turns = np.exp(2j * np.pi * np.random.default_rng(0).random(count // 2 + 1))
    mixed = np.fft.irfft(np.fft.rfft(places) * turns, count)
    rows = np.empty_like(quantiles)
    np.put_along_axis(rows, np.argsort(mixed.round(9)), quantiles, axis=1)
    return rows.T


def with_tails(background: Floats, moments: ColumnMoments, are_codes: Any = False) -> Floats:
    """Quantiles miss what is rare, such as a flag on one row in a thousand.

    Where that is most of a column's variance, one row moves out until the variance is all there.
    """
    rows, count = background.copy(), len(background)
    with np.errstate(all="ignore"):
        scores = np.nan_to_num((rows - moments.mean) / moments.deviation, nan=0)
        lack = np.where(moments.deviation > 0, 1 - np.square(scores).mean(axis=0), 0)
        side = np.where(moments.high - moments.mean > moments.mean - moments.low, 1, -1)
        values = moments.mean + side * moments.deviation * np.sqrt(count * lack)
    values = np.where(are_codes, side * np.ceil(side * values), values).clip(
        moments.low, moments.high
    )
    lacking = np.flatnonzero(lack > 0.5)
    # In different rows, and last: paths start at the first.
    rows[count - 1 - lacking % (count // 2), lacking] = values[lacking]
    return rows


def renewed(
    background: Floats, batch: Chunk, moments: ColumnMoments, share: float, weight_so_far: float
) -> Floats:
    """After a batch, of which this is a sample, that holds this share of a stream's weight."""
    seed = np.float64(weight_so_far).view(np.uint64)
    is_new = np.random.default_rng(seed).random(len(background)) < share
    if not is_new.any():
        return background
    new = np.resize(with_tails(background_of(batch.X, batch.weights), moments), background.shape)
    return np.where(is_new[:, None], new, background)
