"""A network in integers.

Only the weights are coarse. Features and nodes have 30 bits and sums 64, so the integers compute an
ordinary network to about float32's precision. Every scale is a power of two, so a network that was
rounded once is found to be exact, and is never rounded again.
"""

from dataclasses import dataclass, replace

import numpy as np

from growelm._base.types import Array, Floats
from growelm._features import ranges
from growelm._firmware.output_weights import with_outputs_solved
from growelm._model.layers import NO_BOXES, Layers

FEATURE_BITS = 29  # a feature saturates at ±2²⁹
INPUT_BITS, NODE_BITS = 22, 30  # after the point, in an activation's argument and in its value
SQUARE_SHIFT, FACTOR_BITS = 14, 24  # of a radial node's squares, and after the point in its b
BIAS_BITS = 3  # by which a bias is finer than its node's weights
# Of 16-bit weights on 31-bit values, so many cannot overflow 64 bits.
MOST_TERMS = 2**16 - 1
_REACH = 64, 2**14  # the least and the most at which a feature saturates, in its usual sizes


def largest(bits: int) -> int:
    return int(2 ** (bits - 1) - 1)


def power_above(values: Array | float) -> Floats:
    """The least power of two that is not below; 1 for 0."""
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(1.0, exponents - (fractions == 0.5)))


def step_for(values: Floats, bits: int) -> Floats:
    """For each column: the finest grid on which it fits these bits."""
    return power_above(np.abs(values).max(axis=0, initial=0) / largest(bits))


def fewest_bits(values: Floats) -> int:
    return 16 if (values % step_for(values, 8)).any() else 8


@dataclass(frozen=True)
class FixedPoint:
    network: Layers  # what the integers compute. Its features saturate at its encoding's limit
    weights: Array
    biases: Array
    shifts: Array  # from each node's sum to its activation's argument
    coef: Array
    scales: Floats  # of each output's sum
    centre_step: float  # of radial nodes' weights
    links: Array
    link_scales: Floats  # the links have a sum of their own, since features have another unit

    @property
    def feature_unit(self) -> float:
        return self.network.encoding.limit / 2.0**FEATURE_BITS


def in_fixed_point(
    network: Layers, rows: Floats, weight_bits: int | None = None, coef_bits: int | None = None
) -> FixedPoint:
    """`rows` are typical ones. By default, weights get 8 bits if that loses nothing, or else 16."""
    if max(len(network.weights), len(network.coef)) > MOST_TERMS:
        raise ValueError(
            f"dtype='int16' takes at most {MOST_TERMS} nodes and as many features, so that no sum "
            "can overflow. Export this model in float32."
        )
    network = _saturating(network, rows).changed(dtype="float64")
    point = FEATURE_BITS - int(np.log2(network.encoding.limit))
    centre_step = 0.0
    if network.activation == "gaussian":
        nodes, weights, biases, shifts, centre_step = _radial_nodes(network, point)
        units = np.full(len(biases), 2.0**-NODE_BITS)
    else:
        nodes, weights, biases, shifts, units = _nodes(network, rows, point, weight_bits)
    units = np.append(units, np.full(len(network.boxes), 2.0**-NODE_BITS))[:, None]

    coef_bits = coef_bits or fewest_bits(network.coef * units)
    scales = step_for(network.coef * units, coef_bits)
    link_steps = step_for(network.links, 16)
    links = _whole(network.links / link_steps, 16)
    rounded = with_outputs_solved(
        network, nodes, links * link_steps, rows, scales / units, largest(coef_bits)
    )
    coef = np.rint(rounded.coef * units / scales).astype(f"int{coef_bits}")
    link_scales = link_steps * 2.0**-point
    return FixedPoint(
        rounded, weights, biases, shifts, coef, scales, centre_step, links, link_scales
    )


def _features(network: Layers, rows: Floats) -> Floats:
    bare = network.changed(nodes=network.nodes[:, :0], coef=network.coef[:0], boxes=NO_BOXES)
    return bare.run("encode", rows, 1)


def _saturating(network: Layers, rows: Floats) -> Layers:
    """With features of about unit size, and a limit for them well beyond all that training saw."""
    encoding, nodes = network.encoding, network.nodes.copy()
    if np.isfinite(encoding.limit):
        return network
    units = np.ones(len(encoding.features))
    if not encoding.takes_missing:  # it may have been fitted with scale_inputs=False
        units = power_above(np.abs(_features(network, network.typical_rows)).mean(axis=0))
    if network.activation == "gaussian":
        units[:] = units.max()
        nodes *= np.append(1 / units, units[0] ** 2)[:, None]
    else:
        nodes[:-1] *= units[:, None]
    if encoding.bounds is not None:
        seen = encoding.bounds[:, ranges.SEEN].T
        rows = np.vstack([rows, np.where(np.abs(seen) < np.finfo(float).max, seen, rows[0])])
    farthest = np.abs(_features(network, rows) / units).max()
    features = encoding.features.copy()
    features[:, 5] /= units
    limit = float(np.clip(power_above(4 * farthest), *_REACH))
    encoding = replace(encoding, features=features, limit=limit)
    links = network.links * units[: len(network.links), None]
    return network.changed(encoding=encoding, nodes=nodes, links=links)


def _nodes(
    network: Layers, rows: Floats, point: int, bits: int | None
) -> tuple[Floats, Array, Array, Array, Floats]:
    """The rounded nodes, their weights, biases and shifts, and the units of their values."""
    bits = bits or fewest_bits(network.weights)
    for_biases = step_for(network.biases[None] * 2**BIAS_BITS, 2 * bits) * (network.biases != 0)
    steps = np.maximum(step_for(network.weights, bits), for_biases)
    if network.activation != "relu":  # so that the shift is from 0 to 62
        steps = steps.clip(2.0 ** (point - INPUT_BITS - 62), 2.0 ** (point - INPUT_BITS))
    weights = _whole(network.weights / steps, bits)
    means = _features(network, rows).mean(axis=0)
    biases = network.biases + means @ (network.weights - weights * steps)
    biases = _whole(biases / steps * 2**BIAS_BITS, 2 * bits)
    nodes = np.vstack([weights, biases / 2**BIAS_BITS]) * steps
    if network.activation != "relu":
        shifts = point - INPUT_BITS - np.log2(steps)
        return nodes, weights, biases, shifts, np.full(len(steps), 2.0**-NODE_BITS)
    sums = np.abs(nodes[:-1]).sum(axis=0) * network.encoding.limit + np.abs(nodes[-1])
    shift = max(np.frexp((sums / steps).max(initial=0))[1] + point - 31, 0)
    return nodes, weights, biases, np.full(len(steps), shift), steps * 2.0 ** (shift - point)


def _radial_nodes(network: Layers, point: int) -> tuple[Floats, Array, Array, Array, float]:
    limit = network.encoding.limit
    step = float(np.clip(step_for(network.weights.ravel(), 16), 2.0**-point, limit / 2**15))
    weights = _whole(network.weights / step, 16)
    headroom = 2 * point - SQUARE_SHIFT - INPUT_BITS
    shifts = np.clip(headroom - np.log2(power_above(network.biases)), 0, 62)
    units = 2.0 ** (headroom - shifts - FACTOR_BITS)
    factors = _whole(network.biases / units, 32)
    return np.vstack([weights * step, factors * units]), weights, factors, shifts, step


def _whole(values: Floats, bits: int) -> Array:
    return np.asarray(np.rint(values).clip(-largest(bits), largest(bits)), f"int{bits}")
