"""Class labels, class weights, and the way from scores to labels and probabilities."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, unique_labels

from growelm._checks import check_real, unmasked
from growelm._problem import Chunk
from growelm._types import Array, Floats

ClassWeight = dict[Any, float] | str | None
ClassTotals = tuple[Array, Floats]  # the sorted labels, and the weight of each one's rows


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


def class_totals(chunk: Chunk, threads: int = 1) -> ClassTotals:
    classes = np.unique(chunk.y)
    check_classification_targets(np.repeat(classes, 3))  # repeated, or it takes them for a target
    totals = np.bincount(np.searchsorted(classes, chunk.y), chunk.weights, len(classes))
    return classes, totals.astype(np.float64)


def merge_class_totals(a: ClassTotals, b: ClassTotals) -> ClassTotals:
    classes = all_classes(a[0], b[0])
    totals = np.zeros(len(classes))
    for labels, weights in (a, b):
        totals[np.searchsorted(classes, labels)] += weights
    return classes, totals


def all_classes(first: Array, second: Array) -> Array:
    unique_labels(np.repeat(first, 3), np.repeat(second, 3))  # refuses a mix of text and numbers
    return np.union1d(first, second)


def check_class_weight(class_weight: ClassWeight) -> None:
    if isinstance(class_weight, dict):
        for label, weight in class_weight.items():
            check_real(weight, f"class_weight[{label!r}]")
    elif not isinstance(class_weight, str | None) or class_weight not in (None, "balanced"):
        raise ValueError(f"class_weight must be 'balanced', a dict or None; got {class_weight!r}.")


def class_factors(class_weight: ClassWeight, classes: Array, totals: Floats) -> Floats | None:
    """What each class's rows are weighted by."""
    if class_weight == "balanced":
        present = np.where(totals > 0, totals, np.inf)
        return np.asarray(totals.sum() / (max(np.count_nonzero(totals), 1) * present))
    if not isinstance(class_weight, dict):
        return None
    # As in scikit-learn, spare keys are harmless only if every class has its own.
    labels = classes.tolist()
    if (unknown := set(class_weight) - set(labels)) and set(labels) - set(class_weight):
        raise ValueError(f"class_weight names {list(unknown)}, which are not among {labels}.")
    return given_factors(class_weight, classes)


def given_factors(class_weight: dict[Any, float], classes: Array) -> Floats:
    return np.array([class_weight.get(label, 1.0) for label in classes.tolist()], np.float64)


def index_labels(classes: Array, factors: Floats | None, chunk: Chunk) -> Chunk:
    index = np.searchsorted(classes, chunk.y).astype(np.min_scalar_type(len(classes)))
    if factors is None:
        return Chunk(chunk.X, index, chunk.weights)
    return Chunk(chunk.X, index, factors[index] * (1 if chunk.weights is None else chunk.weights))


def output_count(classes: Array) -> int:
    return len(classes) if len(classes) > 2 else 1


def decision(scores: Floats) -> Floats:
    return scores[:, 0] if scores.shape[1] == 1 else scores


def labels_from(classes: Array, scores: Floats) -> Array:
    index = scores[:, 0] > 0 if len(classes) == 2 else scores.argmax(axis=1)
    labels: Array = classes[index.astype(np.intp)]
    return labels


def probabilities_from(classes: Array, sharpness: float, scores: Floats) -> Floats:
    """softmax(sharpness · scores); for two classes, of the pair (0, score)."""
    logits = np.column_stack([np.zeros(len(scores)), scores]) if len(classes) == 2 else scores
    probabilities: Floats = softmax(sharpness * logits, axis=1)
    # Scores a rounding error apart can give equal probabilities; the predicted class stays ahead.
    rows, predicted = np.arange(len(logits)), logits.argmax(axis=1)
    tied = rows[probabilities.argmax(axis=1) != predicted]
    probabilities[tied, predicted[tied]] = np.nextafter(probabilities[tied].max(axis=1), 1)
    return probabilities
