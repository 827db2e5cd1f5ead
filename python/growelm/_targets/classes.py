"""Targets that are classes, and the weights of classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, unique_labels

from growelm._base.checks import check_real
from growelm._base.types import Array, Floats, Record
from growelm._data.arrays import unmasked
from growelm._data.sources import Chunk, ColumnMoments

ClassWeight = dict[Any, float] | str | None
ClassTotals = tuple[Array, Floats]  # the sorted labels; for each, its rows' weight and number
_FEW_ROWS = 8


def check_labels(y: Any) -> Array:
    labels: Array = column_or_1d(unmasked(y), warn=True)
    if labels.dtype == object:
        kinds = set(map(type, labels))
        if not all(issubclass(kind, str) for kind in kinds):
            if not all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds):
                names = ", ".join(sorted(kind.__name__ for kind in kinds))
                raise ValueError(
                    f"Unknown label type in y ({names}): labels must be all text or all numbers, "
                    "with none missing."
                )
            labels = np.array(labels.tolist())
    assert_all_finite(labels, input_name="y")
    return labels


@dataclass(frozen=True, eq=False)
class Classes(Record):
    """Each class has an output with the code ±1. Up to two share one, positive for the second."""

    labels: Array  # sorted
    kind, n_temperatures = "classes", 1

    @property
    def n_outputs(self) -> int:
        return len(self.labels) if len(self.labels) > 2 else 1

    def units(self, y: ColumnMoments, *, centred: bool) -> tuple[Floats, Floats]:
        return np.zeros(self.n_outputs), np.ones(self.n_outputs)

    def check_alike(self, y: Array) -> None:
        if y.ndim > 1:
            raise ValueError("y is a matrix of labels, but the training rows had one class each.")
        if others := set(y.tolist()) - set(self.labels.tolist()):
            raise ValueError(f"y has the class {others.pop()!r}, which no training row has.")

    def ideal_outputs(self, y: Array) -> Floats:
        return np.where(y[:, None] == self.labels[-self.n_outputs :], 1.0, -1.0)

    def logits(self, outputs: Floats) -> Floats:
        """A column for each class."""
        return np.c_[np.zeros(len(outputs)), outputs] if len(self.labels) == 2 else outputs

    def predictions(self, outputs: Floats) -> Array:
        return self.labels.take(outputs[:, 0] > 0 if len(self.labels) == 2 else outputs.argmax(1))

    def error(self, outputs: Floats, y: Array, weights: Floats | None = None) -> float:
        return float(np.average(self.predictions(outputs) != y, weights=weights))

    def coded(self, factors: Floats | None, chunk: Chunk) -> Chunk:
        """With indices for labels, and each class's weights multiplied by its factor."""
        index = np.searchsorted(self.labels, chunk.y).astype(np.min_scalar_type(len(self.labels)))
        if factors is None:
            return Chunk(chunk.X, index, chunk.weights)
        return Chunk(
            chunk.X, index, factors[index] * (1 if chunk.weights is None else chunk.weights)
        )


def decision(outputs: Floats) -> Floats:
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs


def class_totals(chunk: Chunk, threads: int) -> ClassTotals:
    classes = np.unique(chunk.y)
    check_classification_targets(np.repeat(classes, 3))  # repeated, or it takes them for a target
    index, weights = np.searchsorted(classes, chunk.y), chunk.weights
    counts = None if weights is None else np.maximum(weights, weights > 0)
    totals = [np.bincount(index, each, len(classes)) for each in (weights, counts)]
    return classes, np.array(totals, np.float64).T


def merge_class_totals(a: ClassTotals, b: ClassTotals) -> ClassTotals:
    unique_labels(np.repeat(a[0], 3), np.repeat(b[0], 3))  # refuses a mix of text and numbers
    classes = np.union1d(a[0], b[0])
    totals = np.zeros((len(classes), 2))
    for labels, weights in (a, b):
        totals[np.searchsorted(classes, labels)] += weights
    return classes, totals


def check_class_weight(class_weight: ClassWeight) -> None:
    if isinstance(class_weight, dict):
        for label, weight in class_weight.items():
            check_real(weight, f"class_weight[{label!r}]")
    elif not isinstance(class_weight, str | None) or class_weight not in (None, "balanced"):
        raise ValueError(f"class_weight must be 'balanced', a dict or None; got {class_weight!r}.")


def class_factors(
    class_weight: ClassWeight, classes: Array, totals: Floats, *, more_may_come: bool
) -> Floats | None:
    """What each class's rows are weighted by."""
    if class_weight == "balanced":
        weights, counts = totals.T
        # A stray label would outweigh all its neighbours, so a class of few rows gets a part share.
        shares = np.minimum(counts / _FEW_ROWS, 1) ** 2
        shares = (weights > 0) * (shares if np.sum(shares == 1) > 1 else 1)
        return np.asarray(weights.sum() * shares / (shares.sum() * weights + (weights == 0)))
    if not isinstance(class_weight, dict):
        return None
    # As in scikit-learn, spare keys are harmless only if every class has its own.
    labels = classes.tolist()
    unknown = set(class_weight) - set(labels)
    if unknown and set(labels) - set(class_weight) and not more_may_come:
        raise ValueError(f"class_weight names {list(unknown)}, which are not among {labels}.")
    return np.array([class_weight.get(label, 1.0) for label in labels], np.float64)
