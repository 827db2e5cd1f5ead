"""Targets that are sets of labels: y is a matrix with 1 where a row has a label, and else 0."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from growelm._base.types import Array, Floats
from growelm._data.arrays import numeric_array
from growelm._data.notices import shown
from growelm._data.sources import ColumnMoments
from growelm._targets.classes import check_labels


def is_matrix(shape: tuple[int, ...]) -> bool:
    """Of one row of y. A single column holds classes."""
    return len(shape) == 1 and shape[0] > 1


def check_classes_or_labels(y: Any) -> Array:
    cells = np.asarray(y, object if isinstance(y, list | tuple) else None)
    if cells.ndim == 1 and len(cells) and isinstance(cells[0], set | list | tuple | np.ndarray):
        raise ValueError(
            "y holds a collection of labels for each row. Make it a matrix of 0 and 1 with "
            "sklearn.preprocessing.MultiLabelBinarizer."
        )
    if not is_matrix(cells.shape[1:]):
        return check_labels(y)
    wanted = "A y of several columns must be a multi-label matrix of 0 and 1"
    advice = "For several columns of classes, use sklearn.multioutput.MultiOutputClassifier."
    try:
        matrix = np.asarray(numeric_array(y, "y"))
    except ValueError as error:
        raise ValueError(f"{wanted}: {str(error).rstrip('.')}. {advice}") from error
    if (is_other := (matrix != 0) & (matrix != 1)).any():
        row, column = np.unravel_index(is_other.argmax(), matrix.shape)
        raise ValueError(f"{wanted}; column {column} has {shown(matrix[row, column])}. {advice}")
    return matrix


@dataclass(frozen=True)
class Labels:
    """Each has an output with the code ±1, and a probability of its own."""

    n_outputs: int
    kind = "labels"

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.n_outputs,)

    @property
    def n_temperatures(self) -> int:
        return self.n_outputs

    def units(self, y: ColumnMoments, *, centred: bool) -> tuple[Floats, Floats]:
        return np.zeros(self.n_outputs), np.ones(self.n_outputs)

    def check_alike(self, y: Array) -> None:
        if y.shape[1:] != self.shape:
            raise ValueError(
                f"y must be a matrix of {self.n_outputs} labels, as before; "
                f"a row has shape {y.shape[1:]}."
            )

    def ideal_outputs(self, y: Array) -> Floats:
        return np.where(y > 0, 1.0, -1.0)

    def predictions(self, outputs: Floats) -> Array:
        return (outputs > 0).astype(np.int64)

    def error(self, outputs: Floats, y: Array, weights: Floats | None = None) -> float:
        """The share of rows with any label wrong."""
        return float(np.average((self.predictions(outputs) != y).any(axis=1), weights=weights))
