"""Warnings about data that was read, but perhaps not as it was meant."""

import inspect
import reprlib
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

Say = Callable[[str], object]  # takes what follows "Column 'price' "


class DataWarning(UserWarning):
    """Data was read, but perhaps not as meant. The message names the column and what to do.

    Examples
    --------
    >>> import warnings, growelm
    >>> warnings.simplefilter("error", growelm.DataWarning)  # stop at the first doubt
    """


class Notices:
    """Keeps one call's first notice about each column, and gives them at the end of a `with`."""

    def __init__(self) -> None:
        self._texts: dict[object, str] = {}

    def about(self, column: object) -> Say:
        """None stands for the table as a whole."""
        return partial(self._texts.setdefault, column)

    def __enter__(self) -> "Notices":
        return self

    def __exit__(self, error: object, *details: object) -> None:
        if not error:
            self.tell()

    def tell(self) -> None:
        for column, text in self._texts.items():
            warn(text if column is None else f"Column {column!r} {text}")


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Blames the nearest line outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("growelm."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 60


def shown(cell: object) -> str:
    return _SHORT.repr(cell.item() if isinstance(cell, np.generic) else cell)
