"""Type aliases, and the base of the immutable records."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Seed = int | np.random.RandomState | None


# Protocols, because a name from a library that is not installed would match every argument.
class Tensor(Protocol):
    def is_contiguous(self) -> bool: ...


class DaskCollection(Protocol):
    def __dask_graph__(self) -> Any: ...


class Record:
    """For a frozen dataclass that owns its arrays: they become read-only too."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
