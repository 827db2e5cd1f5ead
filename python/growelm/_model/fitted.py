"""The fitted state of an estimator: one immutable record, which a fit replaces whole."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from growelm._base.types import Array, Floats, Record
from growelm._core import core
from growelm._data.notices import Notices
from growelm._data.sources import Chunk
from growelm._model.explanation import Explanation, shares_of_variance
from growelm._model.head import ClassHead, Head, LabelHead, ValueHead
from growelm._model.layers import Layers, plain_terms
from growelm._model.network import network_from
from growelm._model.problem import Factor, Problem
from growelm._targets import Classes, Labels


@dataclass(frozen=True, eq=False)
class Growth(Record):
    """What a plain estimator needs to shrink, grow on and learn on. O(L²) in size."""

    problem: Problem
    factor: Factor  # under the ridge used while growing
    error_path: Floats  # likewise
    ridge: float  # of the output weights
    seed: int
    draws_used: Array  # the position in the stream of draws after each node
    hashes: Array  # the smallest of the distinct rows, which count them
    unforgotten_weight: float  # what the total weight would be without forgetting
    # Rows of (value, curvature): the targets' n_temperatures for each of core.calibrated_sizes.
    inverse_temperature: Floats
    stop_reason: str
    solver: str
    dtype: str  # in which the solver finished
    # A stream's first rows, kept until there are enough to fix the scaling and the nodes.
    provisional_rows: Chunk | None = None
    # If a class is rare: the rows of cpp/growelm/outputs/platt.hpp, m for each calibrated size.
    platt: Floats | None = None

    def output_units(self, n_nodes: int) -> tuple[Floats, Floats]:
        """The offsets and scales that make outputs of the least-squares fit with so many nodes."""
        if self.platt is None:
            return self.problem.target_offset, self.problem.target_scale
        by_size = self.platt.reshape(-1, self.problem.targets.n_outputs, 7)
        slopes, biases = by_size[len(core.calibrated_sizes(n_nodes)) - 1, :, :2].T
        return biases, slopes

    def fitted(
        self,
        activation: str,
        nodes: Floats,
        solution: Floats,
        dtype: str,
        background: Floats | None,
        names: tuple[str, ...] | None,
    ) -> "Fitted":
        """The model that has the core's weights, times the scales and plus the offsets."""
        problem, (offsets, scales) = self.problem, self.output_units(nodes.shape[1])
        if not np.isfinite(weights := solution * scales).all():
            raise ValueError("The output weights overflow: y is too large; rescale it.")
        terms = plain_terms(activation, nodes, weights[int(problem.intercept) :])
        intercept = offsets + (weights[0] if problem.intercept else 0)
        layers = Layers(problem.encoding, terms, intercept, dtype, background=background)
        return Fitted(layers, self.head(), self, names)

    def head(self) -> Head:
        """After Platt scaling, the outputs are the logits."""
        inverse_temperature = self.inverse_temperature[:, 0]
        if self.platt is not None:
            inverse_temperature = np.ones(len(inverse_temperature))
        if isinstance(targets := self.problem.targets, Classes):
            return ClassHead(targets, float(inverse_temperature[-1]))
        if isinstance(targets, Labels):
            return LabelHead(targets, inverse_temperature[-targets.n_outputs :])
        return ValueHead(targets)

    def final_factor(self) -> core.Factor:
        return self.factor.to_core(self.problem, self.ridge)

    def attributes(self) -> dict[str, Any]:
        alpha, path = self.ridge * self.problem.weight_unit, self.error_path.copy()
        return {
            "solver_": self.solver,
            "dtype_": self.dtype,
            "alpha_": alpha,
            "train_error_path_": path,
        }


@dataclass(frozen=True, eq=False)
class Validation(Record):
    """What an automatic estimator saw on its validation rows."""

    stop_reason: str
    error: float
    loss: float | None  # None for a classifier from a file of format 1
    rounds: Floats  # network, nodes, training error, validation error, whether this size was kept
    are_losses: bool = False  # in place of those errors
    deviations: Floats | None = None  # (d, m): of the columns' shares on the training rows

    def attributes(self) -> dict[str, Any]:
        return {
            "validation_error_": self.error,
            "validation_loss_": np.nan if self.loss is None else self.loss,
        }


@dataclass(frozen=True, eq=False)
class Fitted:
    layers: Layers
    head: Head
    history: Growth | Validation | None = None  # None for a bare Network
    feature_names: tuple[str, ...] | None = None

    @property
    def growth(self) -> Growth:
        assert isinstance(self.history, Growth)
        return self.history

    def explain(
        self, numbers: Array, n_threads: int | None, notices: Notices | None
    ) -> Explanation:
        return replace(
            self.layers.explain(numbers, n_threads, notices), feature_names=self.column_names
        )

    @property
    def column_names(self) -> list[str]:
        """An old file may have the names only in the estimator, or only in its network."""
        return list(self.feature_names or self.layers.encoding.column_names)

    def importances(self) -> Floats:
        found, errors = self.layers.compact.explain(self.layers.typical_rows, 1), None
        if isinstance(self.head, ValueHead):
            errors = np.zeros(len(found.base_values))  # a bare network knows of none
            if self.head.intervals:
                errors = self.head.intervals.usual_error(self.layers.link, found.base_values)
            elif isinstance(self.history, Growth):
                factor, scale = self.history.factor, self.history.problem.target_scale
                errors = scale * np.sqrt(factor.rss / factor.total_weight)
        encoding, values = self.layers.encoding, found.values / np.sqrt(len(found.values))
        deviations = np.zeros((encoding.n_columns, values.shape[2]))
        measured = self.history.deviations if isinstance(self.history, Validation) else None
        own = np.hypot.reduce(values) if measured is None else measured
        deviations[... if encoding.filled is None else encoding.filled] = own
        for term in self.layers.terms:
            deviations = np.hypot(deviations, term.other_deviations(encoding))
        return shares_of_variance(deviations, errors)

    def attributes(self) -> dict[str, Any]:
        """What scikit-learn's conventions show to users."""
        assert self.history is not None
        shown = {
            "network_": network_from(self.layers),
            "n_nodes_": self.layers.n_nodes,
            "n_features_in_": self.layers.encoding.n_columns,
            "stop_reason_": self.history.stop_reason,
        }
        if self.feature_names is not None:
            shown["feature_names_in_"] = np.array(self.feature_names, dtype=object)
        if self.layers.encoding.readings:
            shown["columns_"] = self.layers.encoding.columns()
        if isinstance(self.head, ClassHead):
            shown["classes_"] = self.head.targets.labels.copy()
        elif isinstance(self.head, LabelHead):
            shown["classes_"] = np.arange(self.head.targets.n_outputs)
        return shown | self.history.attributes()
