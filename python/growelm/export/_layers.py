"""A network's numbers in the form that an ONNX graph holds."""

from typing import NamedTuple

import numpy as np

from growelm._base.types import Floats
from growelm._features.encoding import Kind
from growelm._model.layers import Layers


class Padded(NamedTuple):
    features: Floats  # as in Encoding, sorted by kind
    lookup: Floats
    dials: Floats
    weights: Floats
    biases: Floats
    coef: Floats
    intercept: Floats
    boxes: Floats  # on the sorted features
    box_coef: Floats
    links: Floats  # likewise

    @classmethod
    def of(cls, network: Layers) -> "Padded":
        """Runtimes differ on empty arrays, so zeros stand in."""
        features, weights = network.encoding.features, network.weights
        biases, (coef, box_coef) = network.biases, np.split(network.coef, [len(network.biases)])
        if len(features) == 0:
            features = np.array([[Kind.MISSING, 0, 0, 1, 0, 0]], dtype=np.float64)
            weights = np.zeros((1, len(biases)))
        if len(biases) == 0:
            weights, biases = np.zeros((len(features), 1)), np.zeros(1)
            coef = np.zeros((1, len(network.intercept)))
        order = np.argsort(features[:, 0], kind="stable")
        boxes = network.boxes.copy()
        boxes[:, 2] = np.argsort(order)[boxes[:, 2].astype(np.intp)]
        lookup, dials = network.encoding.lookup, network.encoding.dials
        return cls(
            features[order],
            lookup,
            dials,
            weights[order],
            biases,
            coef,
            network.intercept,
            boxes,
            box_coef,
            network.links[order] if len(network.links) else network.links,
        )
