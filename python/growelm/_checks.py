"""Checks of parameters and arrays, beyond what scikit-learn's validation does."""

import contextlib
import math
import mmap
import numbers
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_random_state, check_scalar

from growelm._types import Array, Floats, Seed

_LARGEST_COUNT = 2**31 - 1
_MOST_THREADS = 1024


def check_choice(value: object, name: str, valid: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in valid:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, valid))}; got {value!r}.")


def check_count(value: Any, name: str, least: int = 1, most: int = _LARGEST_COUNT) -> None:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool):
        raise ValueError(f"{name} must be an integer; got {value!r}.")
    check_scalar(value, name, numbers.Integral, min_val=least, max_val=most)


def check_real(value: Any, name: str, *, positive: bool = False, most: float | None = None) -> None:
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number; got {value!r}.")
    if value < 0 or (positive and value == 0):
        raise ValueError(f"{name} must be {'above' if positive else 'at least'} 0; got {value!r}.")
    check_scalar(value, name, numbers.Real, max_val=most)


def check_flag(value: object, name: str) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")


def check_threads(n_threads: int | None) -> None:
    if n_threads is not None:
        check_count(n_threads, "n_threads", -_MOST_THREADS, _MOST_THREADS)
    if n_threads == 0:
        raise ValueError("n_threads must not be 0: give a count, -1 for all CPUs, or None.")


def draw_seed(random_state: Seed) -> int:
    if isinstance(random_state, numbers.Integral) and 0 <= random_state < 2**32:
        return int(random_state)
    return int(check_random_state(random_state).randint(2**32, dtype=np.int64))


def unmasked(data: Any) -> Any:
    """NumPy drops a mask silently on conversion; a masked value is a missing one."""
    if np.ma.is_masked(data):
        return data.astype(np.float64 if data.dtype.kind in "fiub" else object).filled(np.nan)
    return data


def readable(array: Array, name: str) -> Array:
    """The array itself if the core can read it in place, or else a float64 copy."""
    kind = array.dtype.kind
    if array.dtype.isnative and (kind in "iub" or array.dtype.char in "fd"):
        return array
    if kind not in "fiuO":
        raise ValueError(f"{name} must hold real numbers; got dtype {array.dtype}.")
    return array.astype(np.float64)


def numeric_array(data: Any, name: str, **options: Any) -> Array:
    """As `check_array`. The core finds NaN and infinity as it reads, which spares a pass."""
    checked = check_array(unmasked(data), ensure_all_finite=False, input_name=name, **options)
    return readable(checked, name)


def is_mapped(array: Array) -> bool:
    """Whether the array lies in a file, so that the system may drop its pages once read."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    is_shared = isinstance(array, np.memmap) and array.mode in ("r", "r+", "w+")
    return is_shared and isinstance(array.base, mmap.mmap)


def check_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights: Floats = check_array(
        unmasked(sample_weight), ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}; expected ({n_rows},).")
    if weights.min() < 0:
        raise ValueError("Negative values in sample_weight: a weight must be at least zero.")
    return weights


def check_total_weight(total: float) -> None:
    if total == 0:
        raise ValueError("There is nothing to fit: every row's weight is zero.")
    if not 1e-300 < total < 1e300:
        raise ValueError(f"The sample weights sum to {total}; rescale them.")


@contextlib.contextmanager
def restored_on_failure(estimator: object) -> Iterator[None]:
    """Fitting replaces attributes and never changes them in place, so a shallow copy will do."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise
