"""Arrays that the core can read where they lie."""

import mmap
import numbers
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, check_array

from growelm._base.types import Array, Floats
from growelm._data.cells import as_number
from growelm._data.notices import shown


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
    is_ready = type(data) is np.ndarray and data.dtype == np.float64 and data.size > 0
    is_usual = options.keys() <= {"estimator", "ensure_2d"}
    if is_ready and is_usual and data.ndim in (2, 1 + options.get("ensure_2d", True)):
        return np.asarray(data)  # check_array would do the same, in a tenth of a small fit's time
    try:
        checked = check_array(unmasked(data), ensure_all_finite=False, input_name=name, **options)
        return readable(checked, name)
    except (TypeError, ValueError) as error:
        cells = np.asarray(data, object).flat if name != "X" else ()
        if not (texts := [cell for cell in cells if isinstance(cell, str | bytes)]):
            raise
        cell = next((text for text in texts if as_number(text) is None), texts[0])
        raise ValueError(f"{name} must hold numbers, but has the text {shown(cell)}.") from error


def is_mapped(array: Any) -> bool:
    """Whether the array lies in a file, so that the system may drop its pages once read."""
    while isinstance(getattr(array, "base", None), np.ndarray):
        array = array.base
    is_shared = isinstance(array, np.memmap) and array.mode in ("r", "r+", "w+")
    return is_shared and isinstance(array.base, mmap.mmap)


def check_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, numbers.Real) or getattr(sample_weight, "shape", None) == ():
        sample_weight = np.full(n_rows, sample_weight)
    weights: Floats = numeric_array(
        sample_weight, "sample_weight", ensure_2d=False, dtype=np.float64
    )
    assert_all_finite(weights, input_name="sample_weight")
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
