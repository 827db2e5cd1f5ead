"""Checks of parameters, beyond what scikit-learn's validation does."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_random_state, check_scalar

from growelm._base.types import Seed

_LARGEST_COUNT = 2**31 - 1
_MAX_THREADS = 1024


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


def check_share(value: Any, name: str) -> None:
    check_real(value, name, positive=True)
    if value >= 1:
        raise ValueError(f"{name} must be between 0 and 1, such as 0.9; got {value!r}.")


def check_flag(value: object, name: str) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")


def check_threads(n_threads: int | None) -> None:
    if n_threads is not None:
        check_count(n_threads, "n_threads", -_MAX_THREADS, _MAX_THREADS)
    if n_threads == 0:
        raise ValueError("n_threads must not be 0: give a count, -1 for all CPUs, or None.")


def draw_seed(random_state: Seed) -> int:
    if isinstance(random_state, numbers.Integral) and 0 <= random_state < 2**32:
        return int(random_state)
    return int(check_random_state(random_state).randint(2**32, dtype=np.int64))
