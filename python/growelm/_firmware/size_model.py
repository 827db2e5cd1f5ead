"""The size model: what each part of a network costs in flash, before the network exists."""

from dataclasses import dataclass, replace

import numpy as np

from growelm._base.types import Array, Floats
from growelm._features.encoding import OFFSET, Encoding, Kind
from growelm._firmware.program import Program
from growelm._model.layers import Layers
from growelm._model.terms import Nodes
from growelm._targets.link import Link

MAX_FEATURES = 255  # so that a place and a count take a byte each
WEIGHT, PLACED_WEIGHT = 1, 2
_LIMIT = 8.0  # features saturate at about so many deviations
_GAIN_STEP, _OFFSET_STEP, _ENTRY_STEP = 1 / 8, 1 / 16, 1 / 32
_ARRAYS_OF_NODES = "weights", "places", "count", "bias", "coef"
_ARRAYS_OF_FEATURES = "kind", "column", "center", "center_rest", "width", "offset", "gain"


@dataclass(frozen=True)
class Economy:
    """An encoding whose constants take few bytes. Its features are about factor · old + shift."""

    encoding: Encoding
    factors: Floats
    shifts: Floats
    straightened: Floats  # a row a feature: offset and gain if it lost its asinh, or else zeros

    @classmethod
    def of(cls, old: Encoding, *, keeps_asinh: bool) -> "Economy":
        """Without its asinh a feature is the same in the bulk, and saturates in the tails."""
        whole = old.only(np.arange(len(old.features)))
        features, lookup = whole.features.copy(), whole.lookup.copy()
        kind, _, center, width, offset, gain = features.T
        loses_asinh = (kind == Kind.ASINH) & (not keeps_asinh)
        kind[loses_asinh], straightened = Kind.LINEAR, features[:, OFFSET:] * loses_asinh[:, None]
        stretch = np.where((kind == Kind.LINEAR) & (gain != 0), gain, 1)  # of g
        for j in np.flatnonzero(kind == Kind.LOOKUP).tolist():
            table = lookup[int(center[j]) :][: int(width[j])]
            stretch[j] = 127 * _ENTRY_STEP / (np.abs(table).max() or 1)
            table[:] = _on_grid(table * stretch[j], _ENTRY_STEP)
        width[kind == Kind.LINEAR] /= stretch[kind == Kind.LINEAR]
        with np.errstate(over="ignore"):
            for values in center, width:  # unless float32 is too coarse for that
                short = values.astype(np.float32)
                values[:] = np.where(np.abs(short - values) < width / 100, short, values)
        old_offset, old_gain = offset * stretch, gain / stretch
        offset[:] = _on_grid(old_offset, _OFFSET_STEP)
        gain[:] = np.maximum(_on_grid(old_gain, _GAIN_STEP), _GAIN_STEP) * (old_gain != 0)
        encoding = replace(whole, features=features, lookup=lookup, limit=_LIMIT)
        factors = gain / np.where(old_gain == 0, 1, old_gain)
        return cls(encoding, factors, (old_offset - offset) * gain, straightened)

    def only(self, places: Array) -> "Economy":
        encoding = self.encoding.only(places)
        return Economy(
            encoding, self.factors[places], self.shifts[places], self.straightened[places]
        )

    def converted(self, old_features: Array) -> Array:
        features, which = old_features.astype(np.float64), self.straightened[:, 1] != 0
        offset, gain = self.straightened[which].T
        features[:, which] = (np.sinh(features[:, which] / gain + offset) - offset) * gain
        return np.asarray((features * self.factors + self.shifts).clip(-_LIMIT, _LIMIT))


def _on_grid(values: Floats, step: float) -> Floats:
    return np.asarray(np.rint(values / step).clip(-127, 127) * step)


@dataclass(frozen=True)
class SizeModel:
    """For ReLU nodes with 8-bit weights on any of an encoding's features. None is too low."""

    fixed: int
    node: int
    features: Floats

    @classmethod
    def of(cls, encoding: Encoding, n_outputs: int, coef_bits: int, link: Link) -> "SizeModel":
        """Read off a network that needs all the code: a dense node, and a sparse one."""
        nodes = np.ones((len(encoding.features) + 1, 2))
        nodes[1:, 1] = 0
        # Values that differ this much cannot be stored in any shorter way.
        uneven = np.sqrt(2) * 1000.0 ** (np.arange(n_outputs) % 2)
        sample = Layers(
            encoding, [Nodes(np.outer([1, 1], uneven), nodes, "relu")], uneven, link=link
        )
        program = Program(sample, "int16", "", lambda: sample.synthetic_rows(2))
        arrays = program.arrays
        varying = set(arrays) & {*_ARRAYS_OF_NODES, *_ARRAYS_OF_FEATURES, "lookup"}
        each = sum(arrays[part].itemsize for part in varying & set(_ARRAYS_OF_FEATURES))
        kind, _, _, width, _, _ = encoding.features.T
        entry = arrays["lookup"].itemsize if "lookup" in arrays else 0
        return cls(
            program.flash - sum(arrays[part].nbytes for part in varying),
            3 + n_outputs * coef_bits // 8,  # a count, a bias and its output weights
            each + entry * width * (kind == Kind.LOOKUP),
        )

    @property
    def of_one_node(self) -> Floats:
        """The whole program, on each feature."""
        return self.fixed + self.node + PLACED_WEIGHT + self.features
