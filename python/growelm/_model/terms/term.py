"""A fitted term: named arrays, and how they are saved and exported. The core predicts from them.

Its methods are handed the `Fields` of a file, an ONNX `Graph` or a C `Program`.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from growelm._base.fixed_point import FEATURE_BITS, fewest_bits, signed, step_for
from growelm._base.types import Array, Floats


def frozen(values: Array) -> Floats:
    """Read-only for good. It is copied to a bytes object, unless no one can write to it already."""
    try:
        values.view().flags.writeable = True
    except ValueError:
        if values.dtype == np.float64:
            return values
    return np.frombuffer(np.asarray(values, np.float64).tobytes()).reshape(values.shape)


class Grid(NamedTuple):
    """What a term is rounded to. Bits of None mean 8 if that loses nothing, and otherwise 16."""

    limit: float  # at which the features saturate
    means: Floats  # of the features
    weight_bits: int | None
    coef_bits: int | None

    @property
    def unit(self) -> float:
        """Of a feature."""
        return self.limit / 2.0**FEATURE_BITS

    def threshold(self, on_features: Floats) -> Array:
        return np.floor(on_features / self.unit).clip(-(2**30), 2**30).astype("int32")


class Quantised(NamedTuple):
    """A term in integers. An output is `scales` times the sum of their products."""

    term: "Term"  # what they compute
    steps: Floats  # of its coef
    scales: Floats
    bits: int  # of its coef
    arrays: dict[str, Any]  # the rest of its integers

    @classmethod
    def of(cls, term: "Term", units: Floats | float, grid: Grid, **arrays: Any) -> Self:
        """The term's columns count in these `units`."""
        bits = grid.coef_bits or fewest_bits(term.coef * units)
        scales = step_for(term.coef * units, bits)
        steps = np.broadcast_to(scales / units, term.coef.shape)
        return cls(
            replace(term, coef=np.rint(term.coef / steps) * steps), steps, scales, bits, arrays
        )

    @property
    def coef(self) -> Array:
        return signed(self.term.coef / self.steps, self.bits)


@dataclass(frozen=True, eq=False)
class Term:
    """It adds its columns of the hidden layer, times `coef`, to the outputs."""

    kind: ClassVar[str]  # its name in the core
    are_nodes: ClassVar[bool] = True  # whether its columns are nodes
    coef: Floats  # (columns, m)

    def __post_init__(self) -> None:
        vars(self).update({name: frozen(array) for name, array in self.arrays.items()})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(vars(self).values())

    def __len__(self) -> int:
        return len(self.coef)

    @property
    def n_nodes(self) -> int:
        """Its part of `n_nodes_`."""
        return len(self) * self.are_nodes

    @property
    def arrays(self) -> dict[str, Floats]:
        """As the core takes and gives them."""
        return {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}

    @classmethod
    def sum_of(cls, parts: list[dict[str, Floats]]) -> Self:
        """From the arrays of several networks' terms."""
        raise NotImplementedError

    def scaled(self, factors: Floats | float) -> Self:
        """With each output multiplied by its factor."""
        return replace(self, coef=self.coef * factors)

    # A term that reads X itself, and not only its features, overrides the next three.

    def on_columns(self, filled: Array) -> Self:
        """The term for rows that have only these columns."""
        return self

    def add_other_shares(self, rows: Any, filled: Array, values: Floats, base: Floats) -> None:
        """To an explanation: those of the columns that `on_columns` leaves out."""

    def other_deviations(self, encoding: Any) -> Floats | float:
        """(d, m): of the columns' shares, as far as the background cannot show them."""
        return 0.0

    def summary(self) -> str:
        raise NotImplementedError

    def importances(self, sizes: Floats, n_features: int) -> Floats:
        """Roughly, given each column's squared weights. With sizes of 1, it is 0 only if unread."""
        raise NotImplementedError

    def on_features(self, places: Array, units: Floats) -> Self:
        """The same term on only these features, each divided by its unit. `places` ascend."""
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """Its fields of a file. The file's "coef" holds that of all terms that are nodes."""
        raise NotImplementedError

    @classmethod
    def restore(cls, fields: Any, coef: Floats, n_features: int) -> Self | None:
        """`coef` is what the earlier terms left of the file's."""
        raise NotImplementedError

    def to_onnx(self, graph: Any, features: str) -> str:
        """Adds operators that give its columns."""
        raise NotImplementedError

    def quantised(self, grid: Grid) -> Quantised:
        raise NotImplementedError

    def to_c(self, program: Any, integers: Quantised | None) -> Any:
        """A block that reads `features` and adds to `sums`. It may use `i` for its loops."""
        raise NotImplementedError
