"""Puts a network's program together, and reckons what it takes of a Cortex-M4."""

from collections.abc import Callable
from functools import cache
from string import Template

import numpy as np

from growelm._base.types import Array, Floats
from growelm._features.encoding import Encoding, Kind
from growelm._firmware import fixed_point, footprint, templates
from growelm._firmware.constants import Constants, whole_numbers
from growelm._firmware.essentials import essentials
from growelm._model.layers import Layers

# On [0, 1]. Polynomials of degree 7 follow them to about 1e-6.
_CURVES: dict[str, Callable[[Floats], Floats]] = {
    "halving": lambda t: 0.5**t,
    "reciprocal": lambda t: 1 / (1 + t),
    "sine": lambda t: np.sin(np.pi / 2 * t),
    "logarithm": np.log1p,
    "near": lambda t: np.arcsinh(np.sqrt(t)) / np.sqrt(t),
    "far": lambda t: np.log1p(np.sqrt(1 + t)),
}
_CURVES_OF = {
    "sigmoid": ["halving", "reciprocal"],
    "tanh": ["halving", "reciprocal"],
    "gaussian": ["halving"],
    "sine": ["sine"],
    "asinh": ["logarithm", "near", "far"],
    "log": ["halving"],
}
_FINE = 1e-4  # of a feature's width: a centre that rounds by more is held in two parts


class Program:
    """`network` is what it computes, to float rounding. `rows` guide the rounding to integers."""

    def __init__(self, network: Layers, dtype: str, name: str, rows: Callable[[], Floats]) -> None:
        self.constants = Constants(name, "float64" if dtype == "float64" else "float32")
        self.network, fixed = essentials(network), None
        if dtype == "int16":
            fixed = fixed_point.in_fixed_point(self.network, rows())
            self.network = fixed.network
        self.traits = {"integers"} if fixed else set()
        real, f = self.constants.real_type, "f" * (dtype != "float64")
        self._fields: dict[str, object] = {
            "name": name,
            "real": real,
            "f": f,
            "value": "int32_t" if fixed else real,
            "sum": "int64_t" if fixed else real,
            "asinh": f"{name}_asinh" if fixed else f"asinh{f}",
            "exp": f"{name}_exp" if fixed else f"exp{f}",
            "n_columns": network.encoding.n_columns,
            "n_features": len(self.network.weights),
            "n_nodes": len(self.network.biases),
            "n_boxes": len(network.boxes),
            "n_outputs": len(network.intercept),
        }
        self._add_outputs(fixed)
        if len(self.network.all_coef):
            self._add_features(self.network.encoding)
        if len(self.network.biases):
            self._add_nodes(fixed)
        if len(network.boxes):
            self._add_boxes(fixed)
        for trait in sorted(self.traits & set(_CURVES_OF)) if fixed else ():
            self.traits.add("curves")
            for curve in _CURVES_OF[trait]:
                self.constants.walked(curve, _polynomial(curve))

    def _index(self, index: str, **arrays: Array) -> None:
        for part, values in arrays.items():
            self._fields[part] = self.constants.indexed(part, values, index)

    def _note(self, **traits: object) -> None:
        self.traits |= {trait for trait, holds in traits.items() if holds}

    def _add_outputs(self, fixed: fixed_point.FixedPoint | None) -> None:
        network, encoding = self.network, self.network.encoding
        n_read = len(encoding.used_columns()) if len(network.all_coef) else 0
        self._note(
            log=network.link == "log",
            features=len(network.all_coef),
            sums=len(network.coef),
            links=len(network.links),
            outputs=len(network.intercept) > 1,
            unread=not encoding.takes_missing and n_read < encoding.n_columns,
        )
        self._index("i", intercept=network.intercept)
        if len(network.coef):
            coef = fixed.coef if fixed else network.coef
            self._fields["coef_type"] = self.constants.walked("coef", coef)
        if len(network.coef) and fixed:
            self._index("i", scale=fixed.scales * 2.0**32)
        if len(network.links):
            links = fixed.links if fixed else network.links
            self._fields["link_type"] = self.constants.walked("links", links.T)
        if len(network.links) and fixed:
            self._index("i", link_scale=fixed.link_scales * 2.0**32)
        if len(network.all_coef) and fixed:
            self._fields["feature_factor"] = self.constants.real_literal(1 / fixed.feature_unit)

    def _add_features(self, encoding: Encoding) -> None:
        kind, column, center, width, offset, gain = encoding.features.T
        rest = np.where(kind <= Kind.ASINH, center - self.constants.reals(center), 0)
        self._note(
            **{each.name.lower(): each in kind for each in Kind if each != Kind.LINEAR},
            numbers=(kind <= Kind.ASINH).any(),
            gaps=encoding.takes_missing,
            dials=len(encoding.dials),
            limit=np.isfinite(encoding.limit),
            scaled=offset.any() or (gain != 1).any(),
            fine_centers=(np.abs(rest) > _FINE * width).any(),
        )
        width = np.maximum(width, np.finfo(self.constants.real).tiny)
        self._index("i", kind=whole_numbers(kind), column=whole_numbers(column))
        self._index("i", offset=offset, gain=gain)
        if self.traits & {"numbers", "equals", "lookup"}:
            self._index("i", center=center)
        if self.traits & {"numbers", "lookup"}:
            self._index("i", width=width)
        if "fine_centers" in self.traits:
            self._index("i", center_rest=rest)
        if "lookup" in self.traits:
            self._index("entry", lookup=encoding.lookup)
        if "limit" in self.traits:
            self._fields["limit"] = self.constants.real_literal(encoding.limit)
        if "dials" in self.traits:
            column, origin, step, slots, wraps = encoding.dials.T
            self._index(
                "dial",
                dial_column=whole_numbers(column),
                dial_origin=np.where(wraps, origin % (step * slots), origin),
                dial_step=step,
                dial_slots=slots,
                dial_period=wraps * step * slots,
            )

    def _add_nodes(self, fixed: fixed_point.FixedPoint | None) -> None:
        network, source = self.network, fixed or self.network
        weights = source.weights.T if fixed else self.constants.reals(source.weights.T)
        n_features = weights.shape[1]
        places = np.broadcast_to(whole_numbers(np.arange(n_features)), weights.shape)
        is_kept = weights != 0
        is_kept[:, 0] |= ~is_kept.any(axis=1)
        # A node keeps its few zeros if the places of the rest would take more room.
        is_dense = is_kept.sum(axis=1) * (weights.itemsize + places.itemsize) >= weights[0].nbytes
        is_dense |= network.activation == "gaussian"
        is_kept[is_dense] = True
        self._note(nodes=True, dense=is_dense.any(), sparse=not is_dense.all())
        self._note(skips=network.activation == "relu" and "outputs" in self.traits)
        self.traits.add(network.activation)
        self._fields["weight_type"] = self.constants.walked("weights", weights[is_kept])
        if not is_dense.all():
            placed = places[is_kept & ~is_dense[:, None]]
            self._fields["place_type"] = self.constants.walked("places", placed)
        self._index("node", count=whole_numbers(is_kept.sum(axis=1)), bias=source.biases)
        if fixed:
            self._index("node", shift=whole_numbers(fixed.shifts))
            self._fields |= {
                "bias_factor": int(2.0**-fixed_point.BIAS_BITS / fixed.feature_unit),
                "centre_factor": int(fixed.centre_step / fixed.feature_unit),
                "square_shift": fixed_point.SQUARE_SHIFT,
                "factor_bits": fixed_point.FACTOR_BITS,
            }

    def _add_boxes(self, fixed: fixed_point.FixedPoint | None) -> None:
        place, parent, feature, threshold, above = self.network.boxes.T
        if fixed:
            threshold = np.floor(threshold / fixed.feature_unit).clip(-(2**30), 2**30)
            threshold = threshold.astype(np.int32)
        self._note(boxes=True)
        self._index(
            "node",
            box_place=whole_numbers(place),
            box_rule=whole_numbers(2 * parent + above),
            box_feature=whole_numbers(feature),
            box_threshold=threshold,
        )

    def source(self) -> str:
        has, integers = self.traits.__contains__, "integers" in self.traits
        name, real = self._fields["name"], self._fields["real"]
        code = [
            templates.INTEGER_MATHS * has("curves"),
            templates.DECAY * (integers and any(map(has, ("sigmoid", "tanh", "gaussian")))),
            templates.INTEGER_ASINH * (integers and has("asinh")),
            templates.INTEGER_EXP * (integers and has("log")),
            (templates.INTEGER_ACTIVATION if integers else templates.REAL_ACTIVATION)
            * has("nodes"),
            templates.DIALS * has("dials"),
            templates.ENCODE * has("features"),
            templates.PREDICT,
        ]
        return (
            "#include <math.h>\n" * (not integers)
            + f"#include <stdint.h>\n\nvoid {name}_predict(const {real} *x, {real} *out);\n\n"
            + self.constants.definitions()
            + Template(templates.lines_for("".join(code), self.traits)).substitute(self._fields)
        )

    @property
    def flash(self) -> int:
        data = sum(values.nbytes for values in self.constants.arrays.values())
        return footprint.code_bytes(self.traits, self.constants) + data

    @property
    def stack(self) -> int:
        n_features, n_outputs = len(self.network.weights), len(self.network.intercept)
        return footprint.stack_bytes(self.traits, self.constants, n_features, n_outputs)

    @property
    def multiply_adds(self) -> int:
        """Boxes only add."""
        weights = self.constants.arrays.get("weights", ())
        n_summed = len(self.network.biases) + len(self.network.links)
        return len(weights) + n_summed * len(self.network.intercept)


@cache
def _polynomial(curve: str) -> Array:
    near_best = np.polynomial.Chebyshev.interpolate(_CURVES[curve], 7, domain=[0, 1])
    coefficients = near_best.convert(kind=np.polynomial.Polynomial).coef[::-1]
    return np.asarray(np.rint(coefficients * 2**fixed_point.NODE_BITS), np.int32)
