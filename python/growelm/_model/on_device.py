"""A plain network's hidden layer in PyTorch, as cpp/growelm/model/nodes.hpp defines it.

A tile lies transposed, with a column for each row, so that a run of nodes is contiguous.
"""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from growelm._base.types import Floats
from growelm._data.tensors import TensorRows
from growelm._features.encoding import CENTER, KIND, OFFSET, Encoding, Kind

_ACTIVATIONS = {"sigmoid": "sigmoid_", "tanh": "tanh_", "relu": "relu_", "sine": "sin_"}
# The networks on their devices. They are kept apart, so that predicting changes no pickle.
_COPIES = WeakKeyDictionary[Any, dict[Any, Any]]()


def working_type(X: TensorRows, precision: str) -> Any:
    """TF32 and autocast keep some 10 bits of a float32 in products. Under them, take float64."""
    import torch

    if precision != "float32":
        return torch.float64
    kind = X.tensor.device.type
    flags = getattr(
        torch.backends.cuda if kind == "cuda" else torch.backends.mkldnn, "matmul", None
    )
    # A trial product could miss it, since cuBLAS picks TF32 by shape. Old releases have one flag.
    mode = getattr(flags, "fp32_precision", None) or torch.get_float32_matmul_precision()
    is_kept = mode in ("none", "ieee", "highest") and not torch.is_autocast_enabled(kind)
    return torch.float32 if is_kept else torch.float64


def largest_feature(precision: str) -> float:
    """kLargestFeature in the core."""
    return 1e14 if precision == "float32" else 1e100


class DeviceInputs:
    """The encoding must be plain."""

    def __init__(self, encoding: Encoding, X: TensorRows) -> None:
        self._center, self._width, self._offset, self._gain = X.placed(
            encoding.features[:, CENTER:].T[:, :, None]
        )
        self._filled = slice(None) if encoding.filled is None else X.placed(encoding.filled)
        self._bent = X.placed(np.flatnonzero(encoding.features[:, KIND] == Kind.ASINH))
        self._is_shifted = bool((encoding.features[:, OFFSET:] != [0, 1]).any())

    def features(self, tile: Any) -> Any:
        """(features, rows) in float64, of some rows of X."""
        x = (tile[:, self._filled].T.double() - self._center).div_(self._width)
        if len(self._bent):
            x[self._bent] = x[self._bent].asinh()
        return x.sub_(self._offset).mul_(self._gain) if self._is_shifted else x


def lifted_nodes(activation: str, nodes: Floats) -> Floats:
    """[w; b] → the coefficients on [x, 1], or on [x, 1, ‖x‖²] for radial nodes."""
    if activation != "gaussian":
        return nodes
    w, b = nodes[:-1], nodes[-1]
    return np.vstack([2 * b * w, -b * np.square(w).sum(axis=0), -b])


def node_values(activation: str, lifted_t: Any, features: Any, out: Any = None) -> Any:
    """(nodes, rows), in the type of `lifted_t`, which has a row a node."""
    import torch

    x = features.to(lifted_t.dtype)
    inputs = [x, torch.ones_like(x[:1])]
    if activation != "gaussian":
        return getattr(torch.mm(lifted_t, torch.cat(inputs), out=out), _ACTIVATIONS[activation])()
    inputs.append(x.square().sum(0, keepdim=True))
    return torch.mm(lifted_t, torch.cat(inputs), out=out).clamp_(max=0).exp_()


def run_network(what: str, X: TensorRows, network: Any) -> tuple[Any, Any]:
    """`what` is "encode", "hidden" or "predict". Also gives a mask of the rows that are unusable.

    `network` is a `Layers`, whose `coef` has the links first.
    """
    import torch

    encoding, coef, intercept = network.encoding, network.coef, network.intercept
    activation, nodes = network.nodes.activation, network.nodes.parameters
    copies, dtype = _COPIES.setdefault(network, {}), working_type(X, network.dtype)
    if (key := (X.tensor.device, dtype)) not in copies:
        lifted_t = X.placed(lifted_nodes(activation, nodes).T).to(dtype)
        copies[key] = DeviceInputs(encoding, X), lifted_t, X.placed(coef), X.placed(intercept)
    (inputs, lifted_t, weights, offset), n_links = copies[key], len(coef) - nodes.shape[1]
    width = {"encode": len(nodes) - 1, "hidden": len(coef), "predict": len(intercept)}[what]
    result = weights.new_empty((len(X), width))
    is_unusable = weights.new_empty(len(X), dtype=torch.bool)
    largest = largest_feature(network.dtype)
    for rows in X.tiles(len(coef) + width):
        found = features = inputs.features(X.tensor[rows])
        if what != "encode":
            found = node_values(activation, lifted_t, features).double()
            found = torch.cat([features, found]) if n_links else found
        result[rows] = torch.addmm(offset, found.T, weights) if what == "predict" else found.T
        is_unusable[rows] = ~((features.abs() <= largest).all(0) & result[rows].isfinite().all(1))
        if encoding.filled is not None:
            is_unusable[rows] |= ~X.tensor[rows].isfinite().all(1)
    return result, is_unusable
