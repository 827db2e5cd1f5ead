"""Made-up rows that stand for the training rows, which explanations are measured against."""

from typing import Any

import numpy as np

from growelm._base.sampling import systematic_sample
from growelm._base.types import Floats
from growelm._data.containers import Rows
from growelm._data.sources import Chunk, ColumnMoments
from growelm._features.rounding import MANY_ROWS, local_steps, rounded, rounded_within

MAX_ROWS, _MIN_ROWS, _MAX_CELLS = 256, 16, 2**17
_FINENESS = 4  # rows that are read for each one made


def background_of(X: Rows, weights: Any, are_exact: Any = False) -> Floats:
    """`X` is a random sample of distinct rows, as an encoding takes it.

    Each column holds evenly spaced quantiles, rounded unless it is one of `are_exact`. They are
    dealt out by the ranks of random mixtures of the rows, which keeps about the columns'
    correlations, and none of the rows.
    """
    count = int(np.clip(_MAX_CELLS // X.shape[1], _MIN_ROWS, MAX_ROWS))
    drawn = systematic_sample(weights, _FINENESS * count)
    columns = np.asarray(X[drawn], np.float64).T.copy()
    quantiles = np.sort(columns)[:, _FINENESS // 2 :: _FINENESS]  # with the gaps last
    # A run of so many quantiles takes more than one row, and many, however they are weighted.
    runs = np.cumsum(np.sort(np.bincount(drawn))[::-1][: MANY_ROWS - 1]) // _FINENESS + 2
    steps = local_steps(quantiles, max(runs[0], min(runs[-1], count)))
    low, high = quantiles[:, :1] / 2, np.fmax.reduce(quantiles, axis=1, keepdims=True) / 2
    places = np.fmin(columns[:, ::_FINENESS] / 2, high).clip(low) - low
    places = np.nan_to_num(places / np.where(high > low, high - low, 1))
    # To turn each frequency by one angle in all columns is an orthogonal mixture of the rows.
    turns = np.exp(2j * np.pi * np.random.default_rng(0).random(count // 2 + 1))
    mixed = np.fft.irfft(np.fft.rfft(places) * turns, count)
    rows = np.empty_like(quantiles)
    quantiles = rounded(quantiles, steps * ~np.reshape(are_exact, (-1, 1)))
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
    values, ends = values.clip(moments.low, moments.high), (moments.low, moments.high)
    values = np.where(are_codes, side * np.ceil(side * values), rounded_within(values, *ends))
    lacking = np.flatnonzero(lack > 0.5)
    # In different rows, and last: paths start at the first.
    rows[count - 1 - lacking % (count // 2), lacking] = values[lacking]
    return rows


def renewed(
    background: Floats, batch: Chunk, moments: ColumnMoments, share: float, weight_so_far: float
) -> Floats:
    """After a batch, of which this is a sample, that holds this share of a stream's weight."""
    rng = np.random.default_rng(np.float64(weight_so_far).view(np.uint64))
    # A small share comes seldom and in a lump, since new rows cost the same however few are taken.
    lump = max(share, _MIN_ROWS / MAX_ROWS)
    is_new = (rng.random(len(background)) < lump) & (rng.random() < share / lump)
    if not is_new.any():
        return background
    if len(np.unique(systematic_sample(batch.weights, len(background)))) >= _MIN_ROWS:
        new = with_tails(background_of(batch.X, batch.weights), moments)
        return np.where(is_new[:, None], np.resize(new, background.shape), background)
    # Too few rows to mix. Their cells join the columns, which keep the ranks that they had.
    new = np.asarray(batch.X[systematic_sample(batch.weights, is_new.sum())], np.float64)
    pool = np.vstack([background, new]).T
    order, steps = np.argsort(pool), np.empty_like(pool)
    ordered = np.take_along_axis(pool, order, axis=1)
    np.put_along_axis(steps, order, local_steps(ordered, len(new) + MANY_ROWS), axis=1)
    rows = background.copy()
    rows[is_new] = rounded(pool, steps).T[len(background) :]
    ranked = np.lexsort([rng.random(rows.shape), background], axis=0)
    np.put_along_axis(rows, ranked, np.sort(rows, axis=0), axis=0)
    return rows
