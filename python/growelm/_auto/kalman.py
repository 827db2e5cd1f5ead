"""Forecasts many short series by a local linear trend: a Kalman filter for a level and a slope.

    z = level + noise of variance 1 / weight;  level += slope·dt + a shock;  slope += a shock

The shocks' variances are shared by the series. Each setting on a grid is tried by forecasts from
earlier origins, and the settings are averaged by their Akaike weights.
"""

import itertools
from typing import NamedTuple

import numpy as np

from growelm._base.types import Array, Floats

# Variances over a usual cell's noise: of the level's shocks; of the first slope, and its shocks.
_LEVELS = 0, 0.003, 0.03, 0.3, 3, 30
_SLOPES = (0, 0), (1e-4, 0), (0.01, 0), *((100, shock) for shock in (0, 1e-5, 1e-3, 0.1, 3))
DAMPINGS = np.array([1 / 16, 1 / 4, 1, 4])  # in spans: the distance at which a slope adds half
# Under half of the settings, a surprise of so many deviations is taken for a jump of the level.
_JUMP, _MIN_COUNT, _ODDS_OF_JUMPS = 5, 8, 3  # the last is their logarithm, before any trial
_MAX_CELLS = 2**13  # on which the settings are tried


class Cells(NamedTuple):
    times: Floats  # (B,), rising, about 1 apart
    values: Floats  # (B, S)
    weights: Floats  # likewise; 0 for an empty cell


class States(NamedTuple):
    """(B, S): what was known after each time."""

    levels: Floats
    slopes: Floats


def damped(distance: Floats, damping: float) -> Floats:
    return np.asarray(distance / (1 + distance / damping))


def first_origin(n_times: int) -> int:
    return max(n_times // 3, 1)


def _filtered(cells: Cells, settings: Floats) -> States:
    """(B, settings, S)."""
    (shock, first, turn, jumps), n = settings.T[:, :, None], len(cells.times)
    zeros = np.zeros((len(settings), cells.values.shape[1]))
    level, slope, squares, count, found = zeros, zeros, zeros, zeros, []
    a, b, c = zeros + shock * n + first * n**2, zeros, zeros + first  # their covariance
    for dt, z, w in zip(np.diff(cells.times, prepend=cells.times[0]), *cells[1:], strict=True):
        level = level + dt * slope
        a, b, c = a + dt * (2 * b + dt * c + shock), b + dt * c, c + dt * turn
        square = w / (1 + w * a) * (z - level) ** 2
        usual = (squares + 1e-300) / np.maximum(count, 1)
        is_jump = (square > _JUMP**2 * usual) & (count >= _MIN_COUNT) & (jumps > 0)
        a = np.where(is_jump, (a + 1 / np.maximum(w, 1e-6)) * _JUMP**4, a)
        squares, count = squares + np.where(is_jump, _JUMP**2 * usual, square), count + (w > 0)
        precision = w / (1 + w * a)
        surprise = precision * (z - level)
        level, slope = level + a * surprise, slope + b * surprise
        a, b, c = a / (1 + w * a), b / (1 + w * a), np.maximum(c - b * b * precision, 0)
        found.append((level, slope))
    return States(*np.swapaxes(found, 0, 1))


class Trial(NamedTuple):
    cells: Cells
    settings: Floats
    log_weights: Floats  # (dampings, settings)

    @classmethod
    def of(cls, cells: Cells, *, has_slope: bool) -> "Trial":
        grid = itertools.product(_LEVELS, _SLOPES[: None if has_slope else 1], (0, 1))
        settings, n = (
            np.array([(level, *slope, jump) for level, slope, jump in grid]),
            len(cells.times),
        )
        cells = cells._replace(weights=cells.weights / np.median(cells.weights[cells.weights > 0]))
        some = np.argsort(-cells.weights.sum(axis=0), kind="stable")[: _MAX_CELLS // n]
        times, z, w = cells.times, cells.values[:, some], cells.weights[:, some]
        (levels, slopes), start = _filtered(Cells(times, z, w), settings), first_origin(n)
        horizons, logs = 2 ** np.arange(int(np.log2(max(n / 6, 1))) + 1), []
        for h in horizons:
            misses, own = z[start + h :, None] - levels[start:-h], slopes[start:-h]
            sums = [
                np.einsum("bgs,bgs,bs->bg", *pair, w[start + h :])
                for pair in ((misses, misses), (misses, own), (own, own))
            ]
            reach = damped(times[start + h :] - times[start:-h], DAMPINGS[:, None] * n)
            losses = sums[0].sum(axis=0) - 2 * reach @ sums[1] + reach**2 @ sums[2]
            logs.append(np.log(np.maximum(losses, 1e-12 * losses.max() + 1e-300)))
        # Forecasts from near origins, and those of different series, are far from independent.
        n_trials = (n - start) / horizons.mean() * len(some) ** 0.5
        scores = -n_trials / 2 * np.mean(logs, axis=0) + _ODDS_OF_JUMPS * settings[:, 3]
        return cls(cells, settings, scores - scores.max())

    def states(self, damping: int) -> States:
        shares = np.exp(self.log_weights[damping] - self.log_weights[damping].max())
        kept: Array = np.argsort(-shares, kind="stable")[:8]
        times, values, weights = self.cells
        parts = np.array_split(np.arange(values.shape[1]), values.size // 2**17 + 1)
        each = (
            _filtered(Cells(times, values[:, s], weights[:, s]), self.settings[kept]) for s in parts
        )
        return States(*np.concatenate([np.average(own, 2, shares[kept]) for own in each], axis=2))
