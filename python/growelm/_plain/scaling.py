"""`scale_inputs`: one feature for each column that is not empty.

Under "auto" a column is standardised, unless the sample of rows shows it to be of one of two kinds:

- Its deviation is far above its quantiles' spread, through a long tail or wild cells. It then gets
  the asinh transform under which its quantiles look most nearly normal (a Johnson SU fit),
  unless y is clearly linear in it, tail and all.
- Most of its cells hold one value, as a rule zero. It is then scaled by the size of the others.

Every statistic moves with the column's unit and origin, unless it rests on so few cells that it
would give them away. It is then rounded.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import coo_array, hstack
from scipy.special import ndtri

from growelm._base.sampling import OFF_GRID, systematic_sample
from growelm._base.types import Array, Floats
from growelm._data.containers import with_columns
from growelm._data.sources import Chunk, ColumnMoments
from growelm._data.sparse import SparseRows
from growelm._features import ranges
from growelm._features.encoding import CENTER, COLUMN, KIND, OFFSET, WIDTH, Encoding, Kind
from growelm._features.rounding import MANY_ROWS, rounded
from growelm._targets import Reconstruction, Targets, Values

_N_ROWS = 1024
# The largest ordinary deviation: over the 5–95% range, but within these multiples of the
# interquartile range. A normal column has 0.30 and 0.74. Few rows get a margin.
_MAX_OVER_RANGE, _MAX_OVER_IQR = 0.38, (0.9, 1.15)
_LEVELS = np.arange(16, _N_ROWS, 32)
_SCORES = ndtri(_LEVELS / _N_ROWS)
_WIDTHS = 2.0 ** np.arange(2, -6, -1)  # in robust deviations
_WILD = 100  # robust deviations, past which a quantile has no say in the transform
_MILD = 2  # times the largest ordinary deviation
_MIN_T = 2  # the evidence that y is linear in a column with a mild tail. Longer ones need more
_MANY_COLUMNS = 100
_FEW_CELLS = 2  # a mean and a deviation can be solved for so many
_LONG_TAIL = 20  # the largest nonzero cell over the typical one


def initial_encoding(
    scale_inputs: bool | str, x: ColumnMoments, n_rows: int, names: tuple[str, ...] | None
) -> Encoding:
    """From the moments alone. True and False keep empty columns, unless those are the majority."""
    d, filled = len(x.mean), np.flatnonzero((x.low != 0) | (x.high != 0))
    if len(filled) == 0 or (scale_inputs != "auto" and 2 * len(filled) >= d):
        filled = np.arange(d if len(filled) else 1)
    x = x.of_columns(kept := filled if len(filled) < d else None)
    if scale_inputs:
        features = Encoding.standardising(x.mean, x.deviation).features.copy()
    else:
        features = Encoding.as_given(len(filled)).features.copy()
    features[:, COLUMN] = filled
    return Encoding(d, features, names, bounds=bounds_of(x, n_rows, len(filled)), filled=kept)


def bounds_of(x: ColumnMoments, n_rows: float, n_features: int) -> Floats:
    """Among many mostly-zero columns, such as words, some new cell is always far past its record.

    Those columns have no far bounds, so that only a majority of unusual rows is told.
    """
    bounds = ranges.of_numbers(x, n_rows)
    if n_features > _MANY_COLUMNS:
        is_sparse = (x.low == 0) & (x.deviation > x.mean)
        bounds[is_sparse, -1] = ranges.UNWATCHED[-1]
    return bounds


def robust_encoding(
    standardising: Encoding, x: ColumnMoments, sample: Chunk, targets: Targets
) -> Encoding:
    """`x` and `sample` have all columns. If all are ordinary, the result is `standardising`."""
    x, n_sampled = x.of_columns(standardising.filled), len(sample.X)
    rows = systematic_sample(sample.weights, _N_ROWS)
    X = with_columns(sample.X, standardising.filled)[rows]  # now of equal weight
    varies = is_dense = standardising.features[:, WIDTH] == x.deviation
    if isinstance(X, SparseRows):  # in the others, both quartiles are zero
        is_dense = varies & (np.bincount(X.places, minlength=len(varies)) >= _N_ROWS // 4)
    (dense,), (rare,) = is_dense.nonzero(), (varies != is_dense).nonzero()
    ordered = np.asarray(with_columns(X, None if len(dense) == len(varies) else dense)).T.copy()
    ordered.sort()
    low, lower, median, upper, high = ordered.T[[51, 255, 512, 768, 972]]  # 5%, 25%, …
    iqr, deviation = upper - lower, x.deviation[dense]
    limit = np.maximum(_MAX_OVER_RANGE * (high - low), _MAX_OVER_IQR[0] * iqr)
    limit = np.minimum(limit, _MAX_OVER_IQR[1] * iqr) * (1 + 3 / n_sampled**0.5)
    is_first = np.diff(rows, prepend=-1) > 0  # of a row's copies
    is_telling = np.full(len(varies), is_first.sum() <= MANY_ROWS)
    if not ((is_odd := deviation > limit).any() or len(rare) or is_telling[0]):
        return standardising

    is_spiked = is_odd & ((ordered == median[:, None]).mean(axis=1) > 0.5)
    is_tailed, is_mild, widths = is_odd & ~is_spiked, deviation / _MILD <= limit, _WIDTHS
    if isinstance(targets, Reconstruction):  # y is linear in every column
        is_tailed, widths = is_tailed & ~is_mild, _WIDTHS[:3]
    features = standardising.features.copy()
    for j, values in zip(dense[is_tailed], ordered[is_tailed], strict=True):
        features[j, KIND] = Kind.ASINH
        features[j, CENTER:] = _asinh_fit(values, x.high[j] - x.low[j], widths)
    # The sample can speak only for a tail that it shows.
    is_shown = (deviation < ordered[:, -1] / 2 - ordered[:, 0] / 2) & (deviation / _WILD < limit)
    tried = dense[is_tried := is_tailed & (is_mild | is_shown)]
    if isinstance(targets, Values) and 0 < 4 * len(tried) < n_sampled:
        cells, y = np.asarray(with_columns(X, tried)), sample.y[rows].reshape(_N_ROWS, -1)
        min_t = np.maximum(deviation[is_tried] / limit[is_tried], _MIN_T)
        straight = tried[_lead_of_line(cells, features[tried], y, n_sampled) > min_t**2]
        features[straight] = standardising.features[straight]
    if len(spiked := np.r_[dense[is_spiked], rare]):
        blocks = [coo_array(np.asarray(with_columns(X, dense[is_spiked])) - median[is_spiked])]
        blocks += [with_columns(X, rare).matrix] if len(rare) else []
        modes = np.r_[median[is_spiked], np.zeros(len(rare))]
        (others := coo_array(hstack(blocks))).eliminate_zeros()
        found = _spike_fit(others, modes, x.of_columns(spiked))
        features[spiked, KIND], features[spiked, CENTER], features[spiked, WIDTH] = found
        is_telling[spiked] |= (
            np.bincount(others.col, is_first[others.row], len(spiked)) <= _FEW_CELLS
        )
    centre, width = features[is_telling, CENTER:OFFSET].T
    width = rounded(width, width, _nearest)
    features[is_telling, CENTER:OFFSET] = np.c_[rounded(centre, width / 4, _nearest), width]
    is_same = np.array_equal(features, standardising.features)
    return standardising if is_same else replace(standardising, features=features)


def _nearest(values: Floats) -> Floats:
    return np.floor(values + OFF_GRID)


def _asinh_fit(ordered: Floats, span: float, widths: Array) -> tuple[Any, ...]:
    """Centre, width, offset and gain, by the probability plot's correlation over a grid."""
    half = ordered[_N_ROWS // 4 - 1 : 3 * _N_ROWS // 4 + 1]
    middle = half[0] + np.mean(half - half[0])
    unit = max(np.ptp(half) / 1.349, span * 1e-304)  # so that no cell overflows
    z = (ordered - middle) / unit
    is_tame = np.abs(z[_LEVELS]) < _WILD
    quantiles, scores = z[_LEVELS][is_tame], _SCORES[is_tame]
    # The transform is steepest at its centre: in the middle, or near the end with no tail.
    centres = np.array([0, 0.9 * quantiles[:3].mean(), 0.9 * quantiles[-3:].mean()])
    tried = np.arcsinh((quantiles - centres[:, None, None]) / widths[:, None])
    tried -= tried.mean(axis=2, keepdims=True)
    fit = tried @ scores / (np.linalg.norm(tried, axis=2) * np.linalg.norm(scores) + 1e-300)
    # Of those that fit about as well as the best, the straightest.
    is_good = fit >= fit.max() - 0.004
    width, centre = np.unravel_index(is_good.T.argmax(), is_good.T.shape)
    g = np.arcsinh((z - centres[centre]) / widths[width])
    first, last = g[[_N_ROWS // 4 - 1, 3 * _N_ROWS // 4]]
    g = g.clip(first - 2 * (last - first), last + 2 * (last - first))
    return middle + unit * centres[centre], unit * widths[width], g.mean(), 1 / g.std()


def _lead_of_line(cells: Floats, features: Floats, y: Array, n_rows: int) -> Floats:
    """Each column's t² less that of its asinh, in one least-squares fit of y to all of both."""
    z = (cells - features[:, CENTER]) / features[:, WIDTH]
    A = np.hstack([z, np.arcsinh(z), np.subtract(y, y[0], dtype=float)])
    A /= np.abs(A).max(axis=0) + np.finfo(float).tiny
    A, T = np.split(A - A.mean(axis=0), [2 * len(features)], axis=1)
    inverse = np.linalg.inv(A.T @ A + 1e-6 * np.eye(A.shape[1]))
    coef = inverse @ A.T @ T
    noise = np.square(T - A @ coef).sum(axis=0) / (n_rows - A.shape[1]) + 1e-12
    straight, bent = np.split((coef**2 / noise).max(axis=1) / inverse.diagonal(), 2)
    return np.asarray(straight - bent)


def _spike_fit(cells: Any, modes: Floats, x: ColumnMoments) -> tuple[Array, Floats, Floats]:
    """Kind, centre and width. `cells` is the sample less `modes`, as a COO matrix."""
    column, counts = cells.col, np.bincount(cells.col, minlength=len(modes))
    reach = np.maximum(x.high - modes, modes - x.low)
    logs = np.log(np.abs(cells.data)) - np.log(reach[column])
    # The geometric mean of the cells, winsorised. For a column that the sample lacks, the largest.
    typical = np.zeros(len(modes))
    for bound in (np.inf, 2, 2, 2):
        near = (logs - typical[column]).clip(-bound, bound)
        typical += np.bincount(column, near, len(modes)) / np.maximum(counts, 1)
    size = reach * np.exp(np.maximum(typical, -700))
    is_long = reach / _LONG_TAIL > size * (1 + 1e-9)
    return (
        np.where(is_long, Kind.ASINH, Kind.LINEAR),
        np.where(is_long, modes, x.mean),
        np.where(is_long, size, np.maximum(x.deviation, size)),
    )


def late_features(scale_inputs: bool | str, columns: Array, x: ColumnMoments) -> Floats:
    """For columns that were empty until these rows. Each feature is 0 where its column is."""
    features = Encoding.as_given(len(columns)).features.copy()
    features[:, COLUMN] = columns
    if scale_inputs:  # a power of two, since a few cells may be all that there is to go by
        features[:, WIDTH] = np.ldexp(0.25, np.frexp(np.maximum(x.high, -x.low))[1])
    if scale_inputs == "auto":
        features[:, KIND] = Kind.ASINH
    return features
