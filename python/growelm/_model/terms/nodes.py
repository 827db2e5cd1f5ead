"""The term of smooth nodes: activation(w·x + b), or exp(−b·‖x − w‖²) if they are Gaussian."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from growelm._base.types import Array, Floats
from growelm._core import core
from growelm._model.terms import nodes_in_c
from growelm._model.terms.term import Grid, Quantised, Term

_OPERATORS = {"sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu", "sine": "Sin"}


@dataclass(frozen=True, eq=False)
class Nodes(Term):
    """Every network has this term, even with no nodes."""

    kind = "nodes"
    parameters: Floats  # [w; b], a column a node
    activation: str = "sigmoid"

    @property
    def weights(self) -> Floats:
        return self.parameters[:-1]

    @property
    def biases(self) -> Floats:
        return self.parameters[-1, :]

    @classmethod
    def sum_of(cls, parts: list[dict[str, Floats]]) -> Self:
        coef, parameters = ([part[name] for part in parts] for name in ("coef", "parameters"))
        return cls(np.vstack(coef), np.hstack(parameters))

    def only(self, nodes: Array | slice) -> Self:
        return replace(self, coef=self.coef[nodes], parameters=self.parameters[:, nodes])

    def summary(self) -> str:
        return f"{len(self)} {self.activation} nodes"

    def importances(self, sizes: Floats, n_features: int) -> Floats:
        """A sigmoid's slope is at most 1/4."""
        if self.activation == "gaussian":
            return np.full(n_features, sizes.sum())
        squares = np.square(np.abs(self.weights / 4).clip(1e-100, 1e100)) * (self.weights != 0)
        return np.asarray(squares @ sizes)

    def on_features(self, places: Array, units: Floats) -> Self:
        """Gaussian nodes need one unit for all."""
        factors = (
            np.r_[1 / units, units[0] ** 2] if self.activation == "gaussian" else np.r_[units, 1]
        )
        return replace(self, parameters=self.parameters[np.r_[places, -1]] * factors[:, None])

    def describe(self) -> dict[str, Any]:
        return {"activation": self.activation, "weights": self.weights, "biases": self.biases}

    @classmethod
    def restore(cls, fields: Any, coef: Floats, n_features: int) -> Self:
        activation = fields.choice("activation", core.ACTIVATIONS)
        biases = fields.array("biases", None, least=0 if activation == "gaussian" else -np.inf)
        weights = fields.array("weights", n_features, len(biases))
        fields.require(len(coef) >= len(biases), "coef", "of shape [nodes, outputs]")
        return cls(coef[: len(biases)], np.vstack([weights, biases]), activation)

    def to_onnx(self, graph: Any, features: str) -> str:
        if self.activation != "gaussian":
            inputs = graph("Gemm", features, self.weights, self.biases)
            return str(graph(_OPERATORS[self.activation], inputs))
        # −b·‖x − w‖² = 2b·w·x − b·‖w‖² − b·‖x‖², about the mean of the w: less cancels there.
        origin = graph.rounded(self.weights.mean(axis=1))
        x, w, b = graph("Sub", features, origin), self.weights - origin[:, None], self.biases
        square = graph("Gemm", graph("Mul", x, x), np.ones((len(w), 1)))
        linear = graph("Gemm", x, 2 * b * w, -b * np.square(w).sum(axis=0))
        return str(graph("Exp", graph("Min", graph("Sub", linear, graph("Mul", square, b)), 0.0)))

    def quantised(self, grid: Grid) -> Quantised:
        parameters, units, arrays = nodes_in_c.rounded(
            self.activation, self.weights, self.biases, grid
        )
        return Quantised.of(replace(self, parameters=parameters), units[:, None], grid, **arrays)

    def to_c(self, program: Any, integers: Quantised | None) -> Any:
        arrays = integers.arrays if integers else {"weights": self.weights, "biases": self.biases}
        return nodes_in_c.fragment(program, self.activation, (integers or self).coef, **arrays)
